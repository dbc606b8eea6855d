//! The options of exactly-once creation.

use std::time::Duration;

use super::ByteLimit;
use super::options::Options;
use crate::{Error, text};

/// How long every queue remembers a name, whatever its `tombstone_ttl`.
pub const DEFAULT_RETENTION: Duration = Duration::from_secs(3600);

#[derive(Clone, Debug)]
pub struct Staged {
    /// How long after its staging an attempt to create a task may start.
    pub replay_budget: Duration,
    pub request_timeout: Duration,
    /// The `tombstone_ttl` that a queue must show before it gets a task.
    pub retention_to_verify: Option<Duration>,
    pub max_tasks: usize,
    pub max_bytes: ByteLimit,
    pub expiry: ExpiryPolicy,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ExpiryPolicy {
    Fail,
    AssumeCommitted,
    CreateAnyway,
    Drop,
}

impl Staged {
    pub(super) fn parse(options: &Options, interval: Duration) -> Result<Option<Self>, Error> {
        if options.get::<&str>("sink.delivery-guarantee") != "exactly-once" {
            return Ok(None);
        }
        let why = "under exactly-once each commit must finish before the next can start, so it \
                   waits for all its tasks";
        options.refuse_both("sink.flush.max-wait", "sink.delivery-guarantee", why)?;
        let name = |key| options.names.option(key);
        let retention: Duration = options.get("sink.staged.name-retention");
        let skew: Duration = options.get("sink.staged.clock-skew-allowance");
        let request_timeout = options.get("sink.staged.request-timeout");
        let replay_budget = retention.saturating_sub(skew + request_timeout);
        if replay_budget.is_zero() {
            let rule = format!(
                "it must be above {} plus {} ({})",
                name("sink.staged.clock-skew-allowance"),
                name("sink.staged.request-timeout"),
                text::duration(skew + request_timeout)
            );
            let shown = text::duration(retention);
            return Err(options.invalid("sink.staged.name-retention", shown, rule));
        }
        if interval > replay_budget / 2 {
            return Err(Error::Settings(format!(
                "The checkpoint interval of {} is too near the deadline for exactly-once: a task must \
                 be created within {} of its staging. Checkpoint every {} or less, or raise {} and \
                 the queue's tombstone_ttl.",
                text::duration(interval),
                text::duration(replay_budget),
                text::duration(replay_budget / 2),
                name("sink.staged.name-retention"),
            )));
        }
        let verify: bool = options.get("sink.staged.verify-queue-retention");
        Ok(Some(Self {
            replay_budget,
            request_timeout,
            retention_to_verify: (verify && retention > DEFAULT_RETENTION).then_some(retention),
            max_tasks: options.get("sink.staged.max-tasks"),
            max_bytes: ByteLimit::parse(options, "sink.staged.max-bytes"),
            expiry: match options.get("sink.staged.expired-envelope-policy") {
                "assume-committed" => ExpiryPolicy::AssumeCommitted,
                "create-anyway" => ExpiryPolicy::CreateAnyway,
                "drop" => ExpiryPolicy::Drop,
                _ => ExpiryPolicy::Fail,
            },
        }))
    }
}
