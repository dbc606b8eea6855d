//! Scripted trouble for calls.

use std::time::{Duration, SystemTime};

use serde::Deserialize;
use tokio::sync::watch;
use tonic::Status;

use crate::api::{any, rpc};
use crate::clock::write_duration;
use crate::service::{Bucket, names};
use crate::status::with_detail;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Script {
    #[serde(default)]
    action: Action,
    status: Option<String>,
    message: Option<String>,
    #[serde(default, with = "humantime_serde")]
    retry_after: Option<Duration>,
    method: Option<String>,
    queue: Option<String>,
    #[serde(default)]
    skip_first: u64,
    times: Option<u64>,
    share: Option<f64>,
    #[serde(default)]
    seed: i64,
    above_per_second: Option<f64>,
    #[serde(default)]
    after_storing: bool,
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Action {
    #[default]
    Fail,
    Hold,
    Drop,
}

pub struct Hit {
    pub effect: Effect,
    pub after_storing: bool,
}

#[derive(Clone)]
pub enum Effect {
    Fail(Status),
    /// Until the sender is dropped.
    Hold(watch::Receiver<()>),
    DropConnection,
}

struct Fault {
    script: Script,
    status: Status,
    random: fastrand::Rng,
    quota: Bucket,
}

#[derive(Default)]
pub struct Faults {
    pub latency: Duration,
    active: Vec<Fault>,
    held: watch::Sender<()>,
}

impl Faults {
    pub fn add(&mut self, script: Script, methods: &[&str]) -> Result<(), Status> {
        script.check(methods)?;
        self.active.push(Fault {
            status: script.to_status()?,
            random: fastrand::Rng::with_seed(script.seed as u64),
            quota: Bucket::default(),
            script,
        });
        Ok(())
    }

    pub fn clear(&mut self) {
        self.active.clear();
        self.release();
    }

    pub fn release(&mut self) {
        self.active.retain(|fault| fault.script.action != Action::Hold);
        self.held = watch::Sender::new(());
    }

    pub fn held_replies(&self) -> usize {
        self.held.receiver_count()
    }

    pub fn meet(&mut self, method: &str, resource: &str, now: SystemTime) -> Option<Hit> {
        self.active.retain(|fault| fault.script.times != Some(0));
        let fault = self
            .active
            .iter_mut()
            .find_map(|fault| fault.fires(method, resource, now).then_some(fault))?;
        let effect = match fault.script.action {
            Action::Fail => Effect::Fail(fault.status.clone()),
            Action::Hold => Effect::Hold(self.held.subscribe()),
            Action::Drop => Effect::DropConnection,
        };
        Some(Hit { effect, after_storing: fault.script.after_storing })
    }
}

impl Fault {
    fn fires(&mut self, method: &str, resource: &str, now: SystemTime) -> bool {
        let script = &mut self.script;
        let in_queue = |queue: &String| {
            resource
                .strip_prefix(queue.as_str())
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        if script.method() != method || !script.queue.as_ref().is_none_or(in_queue) {
            return false;
        }
        if script.skip_first > 0 {
            script.skip_first -= 1;
            return false;
        }
        let spared = script.share.is_some_and(|share| self.random.f64() >= share)
            || script
                .above_per_second
                .is_some_and(|rate| self.quota.take(rate, rate.max(1.0), now).is_ok());
        if !spared {
            script.times = script.times.map(|times| times - 1);
        }
        !spared
    }
}

impl Script {
    fn method(&self) -> &str {
        self.method.as_deref().unwrap_or("CreateTask")
    }

    fn check(&self, methods: &[&str]) -> Result<(), Status> {
        if let Some(queue) = &self.queue {
            names::queue(queue)?;
        }
        let problem = if !methods.contains(&self.method()) {
            format!("method {:?} is not one of {}.", self.method(), methods.join(", "))
        } else if let Some(share) = self.share.filter(|share| !(0.0..=1.0).contains(share)) {
            format!("share must be from 0 to 1, but is {share}.")
        } else if let Some(rate) = self.above_per_second.filter(|rate| *rate <= 0.0) {
            format!("abovePerSecond must be positive, but is {rate}.")
        } else {
            return Ok(());
        };
        Err(Status::invalid_argument(problem))
    }

    fn to_status(&self) -> Result<Status, Status> {
        let default =
            if self.above_per_second.is_some() { "RESOURCE_EXHAUSTED" } else { "UNAVAILABLE" };
        let name = self.status.as_deref().unwrap_or(default);
        let code = rpc::Code::from_str_name(name).filter(|code| *code != rpc::Code::Ok).ok_or_else(
            || {
                Status::invalid_argument(format!(
                    "status {name:?} is not a gRPC error such as UNAVAILABLE."
                ))
            },
        )? as i32;
        let message = self
            .message
            .clone()
            .unwrap_or_else(|| "A fault injected into the emulator.".to_owned());
        let Some(delay) = self.retry_after else {
            return Ok(Status::new(code.into(), message));
        };
        let retry_info = rpc::RetryInfo { retry_delay: Some(write_duration(delay)) };
        Ok(with_detail(code.into(), message, any("google.rpc.RetryInfo", &retry_info)))
    }
}
