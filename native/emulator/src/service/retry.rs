use std::time::Duration;

use tonic::Status;

use crate::api::v2;
use crate::clock::{HOUR, read_duration, write_duration};
use crate::status::require;

#[derive(Clone, Copy)]
pub struct RetryPolicy {
    max_attempts: i32,
    pub max_retry_duration: Duration,
    min_backoff: Duration,
    max_backoff: Duration,
    max_doublings: i32,
}

impl RetryPolicy {
    pub const DEFAULT: Self = Self {
        max_attempts: 100,
        max_retry_duration: Duration::ZERO,
        min_backoff: Duration::from_millis(100),
        max_backoff: HOUR,
        max_doublings: 16,
    };

    /// Returns this policy with the fields that `config` sets replaced. Zero counts as unset.
    pub fn with(self, config: v2::RetryConfig) -> Result<Self, Status> {
        require!(
            config.max_retry_duration.is_none_or(|span| span.nanos == 0),
            "RetryConfig.max_retry_duration.nanos cannot be set: give whole seconds."
        );
        let span = |field, given: Option<prost_types::Duration>, default| {
            let given = given.filter(|span| *span != Default::default());
            given.map_or(Ok(default), |given| read_duration(field, given))
        };
        let count = |given, default| if given == 0 { default } else { given };
        let policy = Self {
            max_attempts: count(config.max_attempts, self.max_attempts),
            max_retry_duration: span(
                "RetryConfig.maxRetryDuration",
                config.max_retry_duration,
                self.max_retry_duration,
            )?,
            min_backoff: span("RetryConfig.minBackoff", config.min_backoff, self.min_backoff)?,
            max_backoff: span("RetryConfig.maxBackoff", config.max_backoff, self.max_backoff)?,
            max_doublings: count(config.max_doublings, self.max_doublings),
        };
        let Self { max_attempts, min_backoff, max_backoff, max_doublings, .. } = policy;
        require!(
            max_attempts >= -1,
            "RetryConfig.maxAttempts must be -1 or more, but is {max_attempts}."
        );
        require!(
            max_doublings >= 0,
            "RetryConfig.maxDoublings cannot be negative, but is {max_doublings}."
        );
        require!(
            min_backoff <= max_backoff,
            "RetryConfig.minBackoff ({min_backoff:?}) cannot exceed maxBackoff ({max_backoff:?})."
        );
        Ok(policy)
    }

    pub fn to_config(self) -> v2::RetryConfig {
        v2::RetryConfig {
            max_attempts: self.max_attempts,
            max_retry_duration: Some(self.max_retry_duration)
                .filter(|span| !span.is_zero())
                .map(write_duration),
            min_backoff: Some(write_duration(self.min_backoff)),
            max_backoff: Some(write_duration(self.max_backoff)),
            max_doublings: self.max_doublings,
        }
    }

    /// The wait after so many failed attempts, or `None` to give up.
    pub fn wait(&self, attempts: i32, since_first: Duration) -> Option<Duration> {
        let unlimited = self.max_attempts == -1 && self.max_retry_duration.is_zero();
        if !unlimited && attempts >= self.max_attempts && since_first >= self.max_retry_duration {
            return None;
        }
        let doublings = (attempts - 1).min(self.max_doublings);
        let steps = (attempts - doublings) as u128;
        let factor = 2u128.saturating_pow(doublings as u32).saturating_mul(steps);
        let nanos =
            self.min_backoff.as_nanos().saturating_mul(factor).min(self.max_backoff.as_nanos());
        Some(Duration::from_nanos(nanos as u64))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wait_stays_at_its_cap_however_many_attempts_and_doublings() {
        let policy =
            RetryPolicy { max_attempts: -1, max_doublings: i32::MAX, ..RetryPolicy::DEFAULT };
        for attempts in [17, 64, 129, i32::MAX] {
            assert_eq!(policy.wait(attempts, Duration::ZERO), Some(HOUR));
        }
    }
}
