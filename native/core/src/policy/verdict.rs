//! What becomes of a task after a failed call.

use std::sync::Arc;
use std::time::{Duration, Instant};

use rand::{Rng, RngExt};

use super::Answer::{Duplicate, Fault, Refused, TokenRefused};
use super::queue::Refusing;
use super::{Cause, CircuitBreaker, FailedCall, Origin, Pending, Refusal, Scope};
use crate::settings::{Backoff, Recovery};

/// A metadata server may hand out the refused token again, so one new token is not always enough.
const MAX_REFUSED_TOKENS: u32 = 5;
/// An outage reaches some queues before others, so successes in the first tenth of the timeout
/// prove nothing.
const OUTAGE_SPREADS_IN_PART: u32 = 10;
const PROBE_EVERY: Duration = Duration::from_secs(5);

pub enum Verdict {
    Done,
    RetryAt(Instant),
    /// The failure policy decides.
    BadRow(Scope, Cause),
    /// The same, and for its queue's other rows too, until a probe finds the queue repaired.
    GiveUpQueue {
        cause: Cause,
        probe_at: Instant,
    },
    /// A refusal may overtake a success, which would close the circuit breaker. So start no call,
    /// and ask again when it has closed or no call is left.
    AwaitOtherCalls,
    /// Under every failure policy.
    FailJob(Why),
}

#[derive(Clone, Copy, Debug)]
pub enum Why {
    Refused(Cause),
    CircuitBreaker(Cause),
    RefusedTokens,
    MaxAttempts,
    Timeout,
}

/// What the verdict depends on besides the call.
pub struct Situation<'a> {
    pub now: Instant,
    /// Of the task's queue.
    pub refusing_since: Option<Instant>,
    pub faulty_since: Option<Instant>,
    /// Whether rows chose the queue, and the failure policy would keep them.
    pub can_set_aside: bool,
    /// As `Queues::others_work`.
    pub others_work: &'a dyn Fn(Instant) -> bool,
    pub breaker_is_open: bool,
    pub has_other_calls: bool,
}

/// The first arm that matches decides.
pub fn verdict(
    call: &FailedCall,
    situation: &Situation,
    recovery: &Recovery,
    rng: &mut impl Rng,
) -> Verdict {
    let Situation { now, breaker_is_open, has_other_calls, .. } = *situation;
    let next_attempt = Budget::of(call, situation, recovery).next_attempt(now, rng);
    let queue_fails_alone = |since: Instant| {
        situation.can_set_aside
            && call.failure.origin == Origin::Service
            && (situation.others_work)(since + recovery.timeout / OUTAGE_SPREADS_IN_PART)
    };
    let is_long_down = |since: Instant| now >= since + recovery.timeout && queue_fails_alone(since);
    match (call.answer, next_attempt) {
        (Duplicate, _) => Verdict::Done,
        (TokenRefused, _) if call.pending.attempts.refused_tokens >= MAX_REFUSED_TOKENS => {
            Verdict::FailJob(Why::RefusedTokens)
        }
        // Many queues may be new at once, so their absence stops the job only before it costs a row.
        (Refused(Scope::Queue, cause), Ok(at)) if cause.is_missing_queue() => Verdict::RetryAt(at),
        (Refused(Scope::Queue, cause) | Refused(Scope::Row, cause @ Cause::Unknown), _)
            if breaker_is_open =>
        {
            match has_other_calls {
                true => Verdict::AwaitOtherCalls,
                false => Verdict::FailJob(Why::CircuitBreaker(cause)),
            }
        }
        (Fault(_), _) if situation.faulty_since.is_some_and(is_long_down) => {
            Verdict::GiveUpQueue { cause: Cause::QueueUnavailable, probe_at: now + PROBE_EVERY }
        }
        (_, Ok(at)) => Verdict::RetryAt(at),
        // The queue takes some tasks, or this one has used up its attempts early.
        (Fault(_), Err(_)) if call.pending.attempts.first_fault.is_some_and(queue_fails_alone) => {
            Verdict::BadRow(Scope::Queue, Cause::QueueUnavailable)
        }
        (Fault(_) | TokenRefused, Err(limit)) => Verdict::FailJob(limit),
        (Refused(Scope::Sink, cause), Err(_)) => Verdict::FailJob(Why::Refused(cause)),
        (Refused(Scope::Queue, cause), Err(_)) => {
            Verdict::GiveUpQueue { cause, probe_at: now + PROBE_EVERY }
        }
        (Refused(scope @ (Scope::Row | Scope::FormerSetting), cause), Err(_)) => {
            Verdict::BadRow(scope, cause)
        }
    }
}

/// How long a queue that rows chose may refuse for a cause that may pass.
pub fn grace(cause: Cause, recovery: &Recovery) -> Duration {
    if cause == Cause::QueueDenied { recovery.denied_queue_grace } else { recovery.queue_grace }
}

/// Why a task of a queue that is given up is a bad row with no call, if it is. Once such rows open
/// the circuit breaker, the queue gets calls again with no new grace, and its refusal fails the job.
pub(super) fn refusal_without_call(
    pending: &Pending,
    refusing: &mut Refusing,
    breaker: &mut CircuitBreaker,
    now: Instant,
) -> Option<Arc<Refusal>> {
    let given_up = refusing.given_up.as_ref().filter(|given_up| now < given_up.probe_at)?;
    if breaker.count_queue(pending, refusing) && breaker.is_open() {
        refusing.given_up = None;
        return None;
    }
    Some(given_up.refusal.clone())
}

/// How long and how often a task may be tried, which the cause of its latest failure sets.
struct Budget {
    deadline: Option<Instant>,
    backoff: Backoff,
    spent: u32,
    asked_to_wait: Option<Duration>,
}

impl Budget {
    fn of(call: &FailedCall, situation: &Situation, recovery: &Recovery) -> Self {
        let (attempts, now) = (&call.pending.attempts, situation.now);
        let for_refusal = |deadline, max_attempts| Self {
            deadline,
            backoff: Backoff { max_attempts, ..recovery.not_found },
            spent: attempts.refusals,
            asked_to_wait: None,
        };
        match call.answer {
            Fault(_) | TokenRefused => Self {
                deadline: attempts.first_fault.map(|first| first + recovery.timeout),
                backoff: Backoff {
                    max_attempts: (recovery.backoff.max_attempts)
                        .saturating_add(attempts.turned_away as usize),
                    ..recovery.backoff
                },
                spent: attempts.faults,
                asked_to_wait: call.failure.retry_after,
            },
            Refused(Scope::Queue, cause) if cause.may_pass() => {
                let grace_ends = situation.refusing_since.unwrap_or(now) + grace(cause, recovery);
                for_refusal(Some(grace_ends), usize::MAX)
            }
            Refused(_, cause) if cause.is_missing_queue() || cause == Cause::Precondition => {
                for_refusal(None, recovery.not_found.max_attempts)
            }
            Refused(..) | Duplicate => for_refusal(None, 0),
        }
    }

    /// The wait doubles with each failure, and the jitter takes off up to half.
    fn next_attempt(&self, now: Instant, rng: &mut impl Rng) -> Result<Instant, Why> {
        if self.deadline.is_some_and(|deadline| now >= deadline) {
            return Err(Why::Timeout);
        }
        if self.spent as usize >= self.backoff.max_attempts {
            return Err(Why::MaxAttempts);
        }
        let doubled = self.backoff.initial.saturating_mul(1 << (self.spent - 1).min(31));
        let wait = doubled.min(self.backoff.max).mul_f64(rng.random_range(0.5..=1.0));
        let left = self.deadline.map_or(Duration::MAX, |deadline| deadline - now);
        Ok(now + wait.max(self.asked_to_wait.unwrap_or_default()).min(left))
    }
}
