//! The queues that rows chose and that refuse tasks: in their grace, or given up but for probes.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Cause;
use crate::settings::Queue;

const PROBE_EVERY: Duration = Duration::from_secs(5);
/// A queue that is forgotten gets a new grace, during which a checkpoint may wait for it.
const REMEMBER_FOR: Duration = Duration::from_secs(3600);

/// Why a task is a bad row.
#[derive(Debug)]
pub struct Refusal {
    pub cause: Cause,
    pub code: &'static str,
    /// Safe to log.
    pub reason: String,
}

#[derive(Debug)]
pub enum Admission {
    Call,
    /// The queue may have been repaired, so no row is given up before the probe has its answer.
    AwaitProbe,
    Refuse(Arc<Refusal>),
}

struct Sickness {
    began: Instant,
    /// How many tasks the sender had created by then.
    created_before: u64,
    last_refusal: Instant,
    is_denied: bool,
    /// Set once the grace is over.
    given_up: Option<Arc<Refusal>>,
    probing: bool,
}

#[derive(Default)]
pub struct Health {
    sick: HashMap<Arc<Queue>, Sickness>,
    created: u64,
    last_to_take: Option<Arc<Queue>>,
}

impl Health {
    /// Returns whether the queue has just recovered.
    pub fn created(&mut self, queue: &Arc<Queue>) -> bool {
        self.created += 1;
        if self.last_to_take.as_ref() != Some(queue) {
            self.last_to_take = Some(queue.clone());
        }
        !self.sick.is_empty() && self.sick.remove(queue).is_some()
    }

    pub fn has_created(&self) -> bool {
        self.created > 0
    }

    /// Returns when the queue began to refuse.
    pub fn refused(&mut self, queue: &Arc<Queue>, cause: Cause, now: Instant) -> Instant {
        let sickness = self.sick.entry(queue.clone()).or_insert(Sickness {
            began: now,
            created_before: self.created,
            last_refusal: now,
            is_denied: false,
            given_up: None,
            probing: false,
        });
        sickness.last_refusal = now;
        sickness.is_denied = cause == Cause::QueueDenied;
        sickness.began
    }

    /// Whether no task was created, in any queue, since this one began to refuse. As a role is
    /// revoked, some calls still succeed, so a queue that has since been denied too proves nothing.
    pub fn may_be_everywhere(&self, queue: &Arc<Queue>) -> bool {
        let is_denied = |queue| self.sick.get(queue).is_some_and(|sickness| sickness.is_denied);
        self.sick.get(queue).is_some_and(|sickness| sickness.created_before == self.created)
            || (is_denied(queue) && self.last_to_take.as_ref().is_some_and(is_denied))
    }

    /// Returns whether that is new.
    pub fn give_up(&mut self, queue: &Arc<Queue>, refusal: Arc<Refusal>) -> bool {
        self.sick
            .get_mut(queue)
            .is_some_and(|sickness| sickness.given_up.replace(refusal).is_none())
    }

    /// Lets the queue's tasks have calls again, with no new grace.
    pub fn doubt(&mut self, queue: &Arc<Queue>) {
        if let Some(sickness) = self.sick.get_mut(queue) {
            sickness.given_up = None;
        }
    }

    /// A call has failed, however.
    pub fn end_probe(&mut self, queue: &Arc<Queue>) {
        if let Some(sickness) = self.sick.get_mut(queue) {
            sickness.probing = false;
        }
    }

    /// Why the queue's rows are bad rows at once, if they are.
    pub fn refusal(&self, queue: &Arc<Queue>, now: Instant) -> Option<Arc<Refusal>> {
        let sickness = self.sick.get(queue)?;
        sickness.given_up.clone().filter(|_| now < sickness.last_refusal + PROBE_EVERY)
    }

    /// `Call` commits the caller to a call.
    pub fn admit(&mut self, queue: &Arc<Queue>, now: Instant) -> Admission {
        if let Some(refusal) = self.refusal(queue, now) {
            return Admission::Refuse(refusal);
        }
        match self.sick.get_mut(queue).filter(|sickness| sickness.given_up.is_some()) {
            Some(sickness) if sickness.probing => Admission::AwaitProbe,
            Some(sickness) => {
                sickness.probing = true;
                Admission::Call
            }
            None => Admission::Call,
        }
    }

    pub fn forget_idle(&mut self, now: Instant) {
        self.sick.retain(|_, sickness| now < sickness.last_refusal + REMEMBER_FOR);
        self.sick.shrink_to(2 * self.sick.len());
    }
}
