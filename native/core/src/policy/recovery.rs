//! How long a task waits before its next attempt, and when it has had its last.

use std::time::{Duration, Instant};

use rand::{Rng, RngExt};

use crate::settings::{Backoff, Recovery};

/// A metadata server may hand out the refused token again, so one new token is not always enough.
const MAX_REFUSED_TOKENS: u32 = 5;

/// A task's failed attempts.
#[derive(Debug, Default)]
pub struct History {
    faults: u32,
    refusals: u32,
    refused_tokens: u32,
    first_fault: Option<Instant>,
}

/// The limit that a task has reached.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Exhausted {
    Attempts,
    Time,
    Tokens,
}

impl History {
    pub fn attempts(&self) -> u32 {
        self.faults.saturating_add(self.refusals)
    }

    pub fn was_refused(&self) -> bool {
        self.refusals > 0
    }

    /// Notes a fault that may pass, and returns how long to wait.
    pub fn after_fault(
        &mut self,
        refused_token: bool,
        asked_to_wait: Option<Duration>,
        recovery: &Recovery,
        now: Instant,
        rng: &mut impl Rng,
    ) -> Result<Duration, Exhausted> {
        self.faults = self.faults.saturating_add(1);
        self.refused_tokens += u32::from(refused_token);
        let ends = *self.first_fault.get_or_insert(now) + recovery.timeout;
        if self.refused_tokens >= MAX_REFUSED_TOKENS {
            Err(Exhausted::Tokens)
        } else if now >= ends {
            Err(Exhausted::Time)
        } else if self.faults as usize >= recovery.backoff.max_attempts {
            Err(Exhausted::Attempts)
        } else {
            let wait = backoff(recovery.backoff, self.faults, rng);
            Ok(wait.max(asked_to_wait.unwrap_or_default()).min(ends - now))
        }
    }

    /// Notes a refusal by the task's queue, and returns how long to wait if it gets another try.
    pub fn after_refusal(&mut self, recovery: &Recovery, rng: &mut impl Rng) -> Duration {
        self.refusals = self.refusals.saturating_add(1);
        backoff(recovery.not_found, self.refusals, rng)
    }

    pub fn may_miss_queue_again(&self, recovery: &Recovery) -> bool {
        (self.refusals as usize) < recovery.not_found.max_attempts
    }
}

/// Doubles with each failure. The jitter takes off up to half.
fn backoff(limits: Backoff, failures: u32, rng: &mut impl Rng) -> Duration {
    let doubled = limits.initial.saturating_mul(1 << (failures - 1).min(31));
    doubled.min(limits.max).mul_f64(rng.random_range(0.5..=1.0))
}
