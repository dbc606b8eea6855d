//! The circuit breaker. The service's texts change, and a fault of the sink may look like one of a
//! row or a queue. So it counts, since the last task was created, the refusals that might be about
//! every row, and opens at `sink.recovery.max-consecutive-refusals`.

use std::collections::HashMap;
use std::sync::Arc;

use super::queue::Refusing;
use super::{Cause, Pending};
use crate::settings::{Queue, Settings};

#[derive(Default)]
pub struct CircuitBreaker {
    limit: Option<usize>,
    /// Where refused rows are lost, each row of a batch counts, so that no more are.
    counts_rows: bool,
    tasks_created: u64,
    last_to_work: Option<Arc<Queue>>,
    last_to_work_is_denied: bool,
    several_worked: bool,
    unknown_refusals: usize,
    by_cause: HashMap<Cause, Streak>,
}

struct Streak {
    first_queue: Arc<Queue>,
    /// One queue alone is one tenant's trouble, unless it was all that the sink had.
    is_widespread: bool,
    refusals: usize,
    /// The refusals but for those of retries.
    rows: usize,
}

impl CircuitBreaker {
    pub fn new(settings: &Settings) -> Self {
        let limit = settings.recovery.max_consecutive_refusals;
        Self { limit, counts_rows: !settings.keeps_bad_rows, ..Self::default() }
    }

    fn weight(&self, pending: &Pending) -> usize {
        if self.counts_rows { pending.task.rows() as usize } else { 1 }
    }

    pub fn tasks_created(&self) -> u64 {
        self.tasks_created
    }

    pub fn is_open(&self) -> bool {
        let of_queues = self.by_cause.iter().map(|(cause, streak)| match self.tasks_created {
            _ if streak.is_widespread => streak.refusals,
            // Nothing has shown that the role, the project and the location are right.
            0 if !cause.is_missing_queue() => streak.rows,
            _ => 0,
        });
        self.limit.is_some_and(|limit| self.unknown_refusals + of_queues.sum::<usize>() >= limit)
    }

    pub(super) fn created(&mut self, queue: &Arc<Queue>) {
        self.tasks_created += 1;
        self.unknown_refusals = 0;
        self.by_cause.clear();
        self.last_to_work_is_denied = false;
        if self.last_to_work.as_ref() != Some(queue) {
            self.several_worked |= self.last_to_work.replace(queue.clone()).is_some();
        }
    }

    pub(super) fn count_unknown(&mut self, pending: &Pending) {
        self.unknown_refusals += self.weight(pending);
    }

    /// Counts a refusal by the task's queue unless another has worked since this one began to
    /// refuse, and returns whether it did.
    pub(super) fn count_queue(&mut self, pending: &Pending, refusing: &Refusing) -> bool {
        if refusing.cause == Cause::QueueUnavailable {
            return false;
        }
        let (queue, is_denied) = (&pending.task.queue, refusing.cause == Cause::QueueDenied);
        let worked_last = self.last_to_work.as_ref() == Some(queue);
        if worked_last {
            self.last_to_work_is_denied = is_denied;
        }
        // As a role is revoked some calls still succeed, so a queue denied since proves nothing.
        let may_be_revoked = is_denied && self.last_to_work_is_denied;
        if self.tasks_created > refusing.tasks_created_before && !may_be_revoked {
            return false;
        }
        let weight = self.weight(pending);
        let streak = self.by_cause.entry(refusing.cause).or_insert_with(|| Streak {
            first_queue: queue.clone(),
            is_widespread: is_denied && worked_last && !self.several_worked,
            refusals: 0,
            rows: 0,
        });
        streak.is_widespread |= streak.first_queue != *queue;
        streak.refusals += weight;
        streak.rows += if pending.attempts.refusals == 0 { weight } else { 0 };
        true
    }
}
