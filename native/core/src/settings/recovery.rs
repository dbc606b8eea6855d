//! The options that say how long a task, or its queue, may fail.

use std::time::Duration;

use super::Checkpoints;
use super::options::Options;
use crate::{Error, text};

/// How long Google says that a new role can take to work.
const LONGEST_GRANT: Duration = Duration::from_secs(7 * 60);

#[derive(Clone, Copy, Debug)]
pub struct Recovery {
    pub backoff: Backoff,
    pub timeout: Duration,
    /// Its attempts are for a fixed queue. One that rows chose has `queue_grace` instead.
    pub not_found: Backoff,
    pub queue_grace: Duration,
    pub denied_queue_grace: Duration,
    pub max_consecutive_refusals: Option<usize>,
}

#[derive(Clone, Copy, Debug)]
pub struct Backoff {
    pub initial: Duration,
    pub max: Duration,
    pub max_attempts: usize,
}

impl Recovery {
    pub(super) fn parse(options: &Options, checkpoints: Checkpoints) -> Result<Self, Error> {
        let grace: Duration = options.get("sink.recovery.queue-grace");
        let (queue_grace, denied_queue_grace) = if options.is_set("sink.recovery.queue-grace") {
            (grace, grace)
        } else if options.is_set("sink.flush.max-wait") {
            (grace, LONGEST_GRANT)
        } else {
            // A checkpoint that expires restarts the job, and with it the grace.
            let grace = checkpoints.interval.map_or(grace, |_| grace.min(checkpoints.timeout / 2));
            (grace, grace)
        };
        let refusals: usize = options.get("sink.recovery.max-consecutive-refusals");
        Ok(Self {
            backoff: Backoff::parse(options, "sink.recovery")?,
            timeout: options.get("sink.recovery.timeout"),
            not_found: Backoff::parse(options, "sink.recovery.not-found")?,
            queue_grace,
            denied_queue_grace,
            max_consecutive_refusals: (refusals > 0).then_some(refusals),
        })
    }
}

impl Backoff {
    /// A default gives way to the other end, where only that is set.
    fn parse(options: &Options, prefix: &str) -> Result<Self, Error> {
        let [initial_key, max_key, attempts_key] =
            ["initial-backoff", "max-backoff", "max-attempts"].map(|key| format!("{prefix}.{key}"));
        let (initial, max): (Duration, Duration) =
            (options.get(&initial_key), options.get(&max_key));
        let (initial, max) = match (options.is_set(&initial_key), options.is_set(&max_key)) {
            (true, true) if initial > max => {
                let (other, max) = (options.names.option(&max_key), text::duration(max));
                let rule = format!("it is above {other} ({max})");
                return Err(options.invalid(&initial_key, text::duration(initial), rule));
            }
            (true, _) => (initial, max.max(initial)),
            (false, _) => (initial.min(max), max),
        };
        let max_attempts = options.get::<Option<usize>>(&attempts_key).unwrap_or(usize::MAX);
        Ok(Self { initial, max, max_attempts })
    }
}
