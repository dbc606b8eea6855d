//! What Flink's task thread and the I/O thread share.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::{Condvar, Mutex, MutexGuard};
use tokio::sync::Notify;

use super::carried::Carried;
use super::metrics::{Counters, Latencies};
use super::waiting::Waiting;
use crate::policy::{Capacity, Now, Pending, Refusal};
use crate::request::AuditLines;
use crate::settings::Settings;
use crate::wire::{Measure, Report};

/// A whole retry buffer may be refused at once, and must not reach the heap at once.
const UNSENT_TASKS_A_POLL: usize = 256;
const UNSENT_BYTES_A_POLL: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Goal {
    /// Another task fits.
    Room,
    /// Every task so far exists, or has been taken back as unsent.
    Flushed,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Status {
    /// The goal is not met.
    pub busy: bool,
    /// A poll has a bad row, a fatal error, or lines to write.
    pub must_poll: bool,
}

/// Why a task comes back.
#[derive(Debug)]
pub enum Unsent {
    Refused(Arc<Refusal>),
    PastDeadline,
}

pub struct Shared {
    state: Mutex<State>,
    /// Wakes the task thread.
    pub progress: Condvar,
    /// Wakes the I/O thread.
    pub work: Notify,
}

pub struct State {
    /// A task counts here until it exists or is taken back; otherwise a flush could pass it.
    pub capacity: Capacity,
    /// Tasks for which there is no room yet.
    outside: VecDeque<Pending>,
    /// Admitted tasks that the I/O thread has not seen.
    pub inbox: Vec<Pending>,
    /// Whether the I/O thread will look at the inbox without being woken.
    pub inbox_watched: bool,
    pub closing: bool,
    pub fatal: Option<String>,
    pub blames_rows: bool,
    pub has_created: bool,
    pub unsent: VecDeque<(Pending, Unsent)>,
    pub carried: Carried,
    waiting: Waiting,
    pub audit_lines: AuditLines,
    pub counters: Counters,
    pub latencies: Latencies,
    pub gauges: Gauges,
}

#[derive(Clone, Copy, Default)]
pub struct Gauges {
    pub parked: usize,
    pub connections: usize,
    pub in_flight_limit: usize,
}

impl Shared {
    pub fn new(settings: &Settings, now: Instant) -> Self {
        let state = State {
            capacity: Capacity::new(settings),
            outside: VecDeque::new(),
            inbox: Vec::new(),
            inbox_watched: false,
            closing: false,
            fatal: None,
            blames_rows: false,
            has_created: false,
            unsent: VecDeque::new(),
            carried: Carried::default(),
            waiting: Waiting::default(),
            audit_lines: AuditLines::default(),
            counters: Counters::new(settings),
            latencies: Latencies::new(now),
            gauges: Gauges { in_flight_limit: settings.max_tasks, ..Default::default() },
        };
        Self { state: Mutex::new(state), progress: Condvar::new(), work: Notify::new() }
    }

    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    pub fn submit(&self, mut pending: Pending, may_be_carried: bool) -> Status {
        let mut state = self.lock();
        pending.ticket =
            may_be_carried.then(|| state.carried.list(&pending.task, pending.taken_at_millis));
        state.waiting.add(&pending);
        state.outside.push_back(pending);
        state.admit();
        let status = state.status(Goal::Room);
        let wake = !std::mem::replace(&mut state.inbox_watched, true);
        drop(state);
        if wake {
            self.work.notify_one();
        }
        status
    }

    /// Returns when the goal is met, a poll is due, or the deadline has come.
    pub fn wait(&self, goal: Goal, deadline: Instant) -> Status {
        let mut state = self.lock();
        if !state.inbox.is_empty() {
            self.work.notify_one();
        }
        loop {
            let status = state.status(goal);
            if !status.busy || status.must_poll || state.closing || Instant::now() >= deadline {
                return status;
            }
            self.progress.wait_until(&mut state, deadline);
        }
    }

    /// Takes back some of the tasks that were not created.
    pub fn take_unsent(&self) -> Vec<(Pending, Unsent)> {
        let mut state = self.lock();
        let (mut taken, mut bytes) = (Vec::new(), 0);
        while taken.len() < UNSENT_TASKS_A_POLL
            && bytes < UNSENT_BYTES_A_POLL
            && let Some((pending, why)) = state.unsent.pop_front()
        {
            state.settle(&pending);
            bytes += pending.task.size();
            taken.push((pending, why));
        }
        if !taken.is_empty() {
            state.admit();
            self.work.notify_one();
        }
        taken
    }

    /// Keeps the first reason.
    pub fn fail(&self, reason: String) {
        self.lock().fatal.get_or_insert(reason);
        self.progress.notify_all();
    }

    pub fn close(&self) {
        self.lock().closing = true;
        self.work.notify_one();
        self.progress.notify_all();
    }
}

impl State {
    pub fn admit(&mut self) {
        while self.capacity.has_room()
            && let Some(pending) = self.outside.pop_front()
        {
            self.capacity.admit(&pending.task);
            if !pending.counted {
                self.counters.count_task(&pending.task);
            }
            self.inbox.push(pending);
        }
    }

    pub fn settle(&mut self, pending: &Pending) {
        self.capacity.release(&pending.task);
        self.waiting.remove(pending);
        if let Some(ticket) = pending.ticket {
            self.carried.strike(ticket);
        }
    }

    pub fn status(&self, goal: Goal) -> Status {
        let met = self.outside.is_empty()
            && match goal {
                Goal::Room => self.capacity.has_room(),
                Goal::Flushed => self.capacity.unsettled.tasks == 0,
            };
        let failed = self.fatal.is_some();
        let must_poll = failed || !self.unsent.is_empty() || self.audit_lines.needs_poll();
        Status { busy: !met || failed, must_poll }
    }

    /// Completes a report that has its bad rows.
    pub fn report(&mut self, report: &mut Report, now: Now) {
        (report.fatal, report.blames_rows) = (self.fatal.clone(), self.blames_rows);
        report.more |= !self.unsent.is_empty();
        self.audit_lines.report(report);
        self.counters.report(report);
        self.latencies.report(now.instant, report);
        self.waiting.report(now.epoch_millis, report);
        let outside: usize = self.outside.iter().map(|pending| pending.task.size()).sum();
        let gauges = [
            ("inFlightTasks", self.capacity.unsettled.tasks),
            ("parkedTasks", self.gauges.parked),
            ("nativeBytes", self.capacity.unsettled.bytes + outside),
            ("connections", self.gauges.connections),
            ("currentWindow", self.gauges.in_flight_limit),
        ];
        report.gauges.extend(gauges.map(|(name, value)| Measure::new(&[name], value)));
    }
}
