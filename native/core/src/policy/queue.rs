//! All that is known of one queue: its pace, since when and how it refuses, and its waiting tasks.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::pace::{Load, Pace};
use super::{Amount, Answer, Cause, Pending, Scope};

/// A queue that is forgotten gets a new grace, during which a checkpoint may wait for it.
const REMEMBER_REFUSAL_FOR: Duration = Duration::from_secs(3600);

pub struct QueueRecord {
    pub pace: Pace,
    /// Set from a refusal by a queue that rows chose, until it takes a task.
    pub refusing: Option<Refusing>,
    /// Set from a fault, until the queue gives any other answer.
    pub faulty_since: Option<Instant>,
    pub due: VecDeque<Pending>,
    /// The tasks that are due, and those in backoff.
    pub waiting: Amount,
    pub buffer_claim: Amount,
    /// Whether it is in line for a call, or has a timer that will put it there.
    pub has_turn: bool,
}

pub struct Refusing {
    pub since: Instant,
    /// How many tasks the sender had created by then, in any queue.
    pub tasks_created_before: u64,
    latest: Instant,
    pub cause: Cause,
    pub given_up: Option<GivenUp>,
}

/// The queue's grace is over.
pub struct GivenUp {
    pub refusal: Arc<Refusal>,
    /// Until then its rows are bad rows with no call. Then one task probes it, and the others wait.
    pub probe_at: Instant,
    pub is_probing: bool,
}

/// Why a task is a bad row.
#[derive(Debug)]
pub struct Refusal {
    pub code: &'static str,
    /// Safe to log.
    pub reason: String,
}

impl QueueRecord {
    pub fn new(pace: Pace) -> Self {
        Self {
            pace,
            refusing: None,
            faulty_since: None,
            due: VecDeque::with_capacity(1),
            waiting: Amount::default(),
            buffer_claim: Amount::default(),
            has_turn: false,
        }
    }

    pub fn called(&mut self, now: Instant) {
        self.pace.called(now);
        if let Some(given_up) = self.given_up() {
            given_up.is_probing = true;
        }
    }

    pub fn failed(&mut self, answer: Answer, tasks_created: u64, now: Instant) {
        if let Some(given_up) = self.given_up() {
            given_up.is_probing = false;
        }
        self.faulty_since =
            matches!(answer, Answer::Fault(_)).then(|| self.faulty_since.unwrap_or(now));
        match answer {
            Answer::Fault(Some(load)) => self.pace.overloaded(load, now),
            Answer::Refused(Scope::Queue, cause) => {
                self.pace.overloaded(Load::Unwell, now);
                self.refuses(cause, tasks_created, now);
            }
            _ => {}
        }
    }

    pub fn refuses(&mut self, cause: Cause, tasks_created: u64, now: Instant) -> &mut Refusing {
        let refusing = self.refusing.get_or_insert(Refusing {
            since: now,
            tasks_created_before: tasks_created,
            latest: now,
            cause,
            given_up: None,
        });
        (refusing.latest, refusing.cause) = (now, cause);
        refusing
    }

    pub fn given_up(&mut self) -> Option<&mut GivenUp> {
        self.refusing.as_mut()?.given_up.as_mut()
    }

    pub fn is_idle(&mut self, now: Instant) -> bool {
        !self.has_turn && self.waiting.tasks == 0 && self.pace.is_at_rest(now)
    }

    pub fn may_be_forgotten(&mut self, now: Instant) -> bool {
        let is_old = |refusing: &Refusing| now >= refusing.latest + REMEMBER_REFUSAL_FOR;
        self.is_idle(now) && self.refusing.as_ref().is_none_or(is_old)
    }
}
