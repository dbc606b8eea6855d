//! A queue's settings: their limits, defaults and forms in the API.

use std::time::{Duration, SystemTime};

use tonic::Status;

use super::retry::RetryPolicy;
use super::{http_target, mask, names, routing};
use crate::api::{same_fields, v2, v2beta3};
use crate::clock::{DAY, HOUR, write_duration};
use crate::status::require;

pub const TASK_TTL: Duration = DAY.saturating_mul(31);

#[derive(Clone)]
pub struct Settings {
    pub name: String,
    pub paused: bool,
    pub limits: v2::RateLimits,
    pub retry: RetryPolicy,
    pub app_engine_routing: Option<v2::AppEngineRouting>,
    pub http_target: Option<v2::HttpTarget>,
    pub tombstone_ttl: Duration,
    pub purge_time: Option<SystemTime>,
    logging: Option<v2::StackdriverLoggingConfig>,
}

impl Settings {
    /// Ignores the fields that are output only.
    pub fn new(mut queue: v2::Queue) -> Result<Self, Status> {
        names::queue(&queue.name)?;
        queue.http_target.iter_mut().try_for_each(http_target::accept)?;
        let ratio = queue.stackdriver_logging_config.unwrap_or_default().sampling_ratio;
        require!(
            (0.0..=1.0).contains(&ratio),
            "samplingRatio must be from 0 to 1, but is {ratio}."
        );
        let mut app_engine_routing = queue.app_engine_routing_override;
        if let Some(routing) = &mut app_engine_routing {
            routing::set_host(&queue.name, routing)?;
        }
        Ok(Self {
            name: queue.name,
            paused: false,
            limits: limits(queue.rate_limits.unwrap_or_default())?,
            retry: RetryPolicy::DEFAULT.with(queue.retry_config.unwrap_or_default())?,
            http_target: queue.http_target.filter(|_| app_engine_routing.is_none()),
            app_engine_routing,
            tombstone_ttl: HOUR,
            purge_time: None,
            logging: queue.stackdriver_logging_config.filter(|_| ratio != 0.0),
        })
    }

    pub fn set_tombstone_ttl(&mut self, ttl: Duration) -> Result<(), Status> {
        require!(
            (HOUR..=9 * DAY).contains(&ttl),
            "tombstoneTtl must be from 1 hour to 9 days, but is {ttl:?}."
        );
        self.tombstone_ttl = ttl;
        Ok(())
    }

    /// Takes the masked fields from `given`, or without a mask all of them.
    pub fn updated(&self, given: v2::Queue, paths: Option<&[String]>) -> Result<Self, Status> {
        let queue = match paths {
            Some(paths) => mask::apply(paths, &given, &self.to_v2())?,
            None => given,
        };
        Ok(Self {
            paused: self.paused,
            tombstone_ttl: self.tombstone_ttl,
            purge_time: self.purge_time,
            ..Self::new(queue)?
        })
    }

    pub fn to_v2(&self) -> v2::Queue {
        let state = if self.paused { v2::queue::State::Paused } else { v2::queue::State::Running };
        v2::Queue {
            name: self.name.clone(),
            app_engine_routing_override: self.app_engine_routing.clone(),
            rate_limits: Some(self.limits),
            retry_config: Some(self.retry.to_config()),
            state: state.into(),
            purge_time: self.purge_time.map(Into::into),
            stackdriver_logging_config: self.logging,
            http_target: self.http_target.clone(),
        }
    }

    pub fn to_v2beta3(&self) -> v2beta3::Queue {
        let queue = self.to_v2();
        let routing = queue.app_engine_routing_override.as_ref().map(same_fields);
        v2beta3::Queue {
            http_target: self.http_target.clone(),
            rate_limits: queue.rate_limits.as_ref().map(same_fields),
            retry_config: queue.retry_config.as_ref().map(same_fields),
            stackdriver_logging_config: queue.stackdriver_logging_config.as_ref().map(same_fields),
            task_ttl: Some(write_duration(TASK_TTL)),
            tombstone_ttl: Some(write_duration(self.tombstone_ttl)),
            r#type: v2beta3::queue::Type::Push.into(),
            stats: None,
            queue_type: routing.map(|routing| {
                let app_engine_routing_override = Some(routing);
                v2beta3::queue::QueueType::AppEngineHttpQueue(v2beta3::AppEngineHttpQueue {
                    app_engine_routing_override,
                })
            }),
            state: queue.state,
            purge_time: queue.purge_time,
            name: queue.name,
        }
    }
}

fn limits(given: v2::RateLimits) -> Result<v2::RateLimits, Status> {
    let (rate, concurrent) = (given.max_dispatches_per_second, given.max_concurrent_dispatches);
    require!(
        (0.0..=500.0).contains(&rate),
        "RateLimits.maxDispatchesPerSecond must be from 0 to 500, but is {rate}."
    );
    require!(
        (0..=5000).contains(&concurrent),
        "RateLimits.maxConcurrentDispatches must be from 0 to 5000, but is {concurrent}."
    );
    let rate = if rate == 0.0 { 500.0 } else { rate };
    Ok(v2::RateLimits {
        max_dispatches_per_second: rate,
        max_burst_size: ((rate / 5.0) as i32).max(10),
        max_concurrent_dispatches: if concurrent == 0 { 1000 } else { concurrent },
    })
}
