//! A task that does not exist yet, and its failed attempts.

use std::time::Instant;

use super::{Answer, Failure};
use crate::request::Task;

#[derive(Debug)]
pub struct Pending {
    pub task: Task,
    pub attempts: Attempts,
    /// When the sink first took it, restarts included, in epoch milliseconds.
    pub taken_at_millis: i64,
    /// No attempt starts after this time, in epoch milliseconds.
    pub deadline_millis: Option<i64>,
    /// Set where the task is listed for checkpoints.
    pub ticket: Option<u64>,
    /// Whether the metrics have it already.
    pub counted: bool,
}

impl Pending {
    pub fn new(task: Task, deadline_millis: Option<i64>) -> Self {
        Self {
            task,
            attempts: Attempts::default(),
            taken_at_millis: 0,
            deadline_millis,
            ticket: None,
            counted: false,
        }
    }

    pub fn taken_at(self, taken_at_millis: i64) -> Self {
        Self { taken_at_millis, ..self }
    }

    pub fn is_past_deadline(&self, now: Now) -> bool {
        self.deadline_millis.is_some_and(|deadline| now.epoch_millis > deadline)
    }
}

#[derive(Clone, Copy)]
pub struct Now {
    pub instant: Instant,
    pub epoch_millis: i64,
}

#[derive(Debug, Default)]
pub struct Attempts {
    pub(super) refusals: u32,
    /// Refused tokens count here too.
    pub(super) faults: u32,
    pub(super) refused_tokens: u32,
    /// Faults that were no attempts. They still lengthen the backoff and start the timeout.
    pub turned_away: u32,
    pub(super) first_fault: Option<Instant>,
}

impl Attempts {
    pub fn total(&self) -> u32 {
        self.faults.saturating_sub(self.turned_away).saturating_add(self.refusals)
    }

    pub(super) fn count(&mut self, answer: Answer, now: Instant) {
        if let Answer::Refused(..) = answer {
            self.refusals = self.refusals.saturating_add(1);
        } else {
            self.faults = self.faults.saturating_add(1);
            self.refused_tokens += u32::from(answer == Answer::TokenRefused);
            self.first_fault.get_or_insert(now);
        }
    }
}

#[derive(Debug)]
pub struct FailedCall {
    pub pending: Pending,
    pub failure: Failure,
    pub answer: Answer,
}

impl FailedCall {
    /// The failure, without any secret or private text of the task's.
    pub fn safe_text(&self) -> String {
        self.failure.hiding(self.pending.task.failed().private_texts())
    }
}
