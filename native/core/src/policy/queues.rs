//! Whose turn it is. A queue that is limited or has lately failed has a record, and such queues
//! take turns with the tasks of all others, for which nothing is kept by queue.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::mem::replace;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tracing::info;

use super::pace::{Pace, RecentCount};
use super::queue::{GivenUp, QueueRecord};
use super::verdict::refusal_without_call;
use super::working::Working;
use super::{Amount, Answer, Cause, CircuitBreaker, Limits, Now, Pending, Refusal, Scope};
use crate::settings::{Queue, Settings};

const SWEEP_EVERY: Duration = Duration::from_secs(1);
const SLOTS_OF_SUCCESSES: usize = 256;

enum Timer {
    Backoff(Box<Pending>),
    Turn(Arc<Queue>),
}

pub struct Queues {
    rate_limit: Option<f64>,
    pub limits: Limits,
    pub breaker: CircuitBreaker,
    working: Working,
    records: HashMap<Arc<Queue>, QueueRecord>,
    /// Tasks that need no turn: their queue has no record, or is given up.
    ready: VecDeque<Pending>,
    /// What queues without a record have lately taken, from which a new record finds its pace.
    successes: Vec<RecentCount>,
    turns: VecDeque<Arc<Queue>>,
    turns_go_first: bool,
    timers: BTreeMap<(Instant, u64), Timer>,
    timers_set: u64,
    buffer_claims: Amount,
    /// Tasks in backoff.
    pub parked: usize,
    last_unpaced_call: Option<Instant>,
    swept: Instant,
}

impl Queues {
    pub fn new(settings: &Settings, now: Instant) -> Self {
        Self {
            rate_limit: settings.rate_limit,
            limits: Limits::new(settings),
            breaker: CircuitBreaker::new(settings),
            working: Working::default(),
            records: HashMap::new(),
            ready: VecDeque::new(),
            successes: vec![RecentCount::new(now); SLOTS_OF_SUCCESSES],
            turns: VecDeque::new(),
            turns_go_first: false,
            timers: BTreeMap::new(),
            timers_set: 0,
            buffer_claims: Amount::default(),
            parked: 0,
            last_unpaced_call: None,
            swept: now,
        }
    }

    pub fn add(&mut self, pending: Pending, now: Instant) {
        if !self.needs_turn(&pending.task.queue) {
            return self.ready.push_back(pending);
        }
        self.update(&pending.task.queue.clone(), now, |record| {
            record.waiting += Amount::of(&pending.task);
            record.due.push_back(pending);
        });
    }

    pub fn park(&mut self, pending: Pending, until: Instant, now: Instant) {
        self.parked += 1;
        self.update(&pending.task.queue, now, |record| record.waiting += Amount::of(&pending.task));
        self.set_timer(until, Timer::Backoff(Box::new(pending)));
    }

    /// Ends the waits that are over, and now and then lets idle queues go.
    pub fn advance(&mut self, now: Instant) {
        while let Some(timer) = self.timers.first_entry().filter(|timer| timer.key().0 <= now) {
            match timer.remove() {
                Timer::Turn(queue) => self.turns.push_back(queue),
                Timer::Backoff(pending) => {
                    self.parked -= 1;
                    // Its recovery timeout is running, so it goes before tasks not yet tried.
                    let queue = pending.task.queue.clone();
                    self.update(&queue, now, |record| record.due.push_front(*pending));
                }
            }
        }
        if now >= self.swept + SWEEP_EVERY {
            self.swept = now;
            self.records.retain(|_, record| {
                record.due.shrink_to(2 * record.due.len());
                !record.may_be_forgotten(now)
            });
            self.records.shrink_to(2 * self.records.len());
            self.ready.shrink_to(self.limits.in_flight.tasks.saturating_mul(2));
        }
    }

    pub fn has_next(&self) -> bool {
        !self.ready.is_empty() || !self.turns.is_empty()
    }

    /// The caller must call for this task, unless it comes with a refusal or is past its deadline.
    pub fn next(&mut self, now: Now) -> Option<(Pending, Option<Arc<Refusal>>)> {
        self.turns_go_first = !self.turns_go_first;
        if self.turns_go_first
            && let Some(pending) = self.next_in_turn(now)
        {
            return Some((pending, None));
        }
        self.next_ready(now.instant).or_else(|| Some((self.next_in_turn(now)?, None)))
    }

    pub fn created(&mut self, queue: &Arc<Queue>, now: Instant) {
        self.breaker.created(queue);
        self.working.created(queue, now);
        let Some(record) = self.records.get_mut(queue) else {
            return self.successes[queue.slot(SLOTS_OF_SUCCESSES)].add(now);
        };
        record.pace.succeeded(now);
        record.faulty_since = None;
        if record.refusing.take().is_some() {
            self.update(queue, now, |record| record.pace.recover(now));
            info!("Queue {} takes tasks again.", queue.name);
        }
    }

    /// Notes an answer with the task, its queue and the circuit breaker.
    pub fn answered(&mut self, pending: &mut Pending, answer: Answer, now: Instant) {
        let (queue, tasks_created) = (&pending.task.queue, self.breaker.tasks_created());
        match answer {
            Answer::Duplicate => return self.created(queue, now),
            Answer::Refused(Scope::Row, _) if !self.needs_turn(queue) => {}
            _ => self.update(queue, now, |record| record.failed(answer, tasks_created, now)),
        }
        let refusing = self.records.get(queue).and_then(|record| record.refusing.as_ref());
        match (answer, refusing) {
            (Answer::Refused(Scope::Row, Cause::Unknown), _) => self.breaker.count_unknown(pending),
            (Answer::Refused(Scope::Queue, _), Some(refusing)) => {
                self.breaker.count_queue(pending, refusing);
            }
            _ => {}
        }
        pending.attempts.count(answer, now);
    }

    pub fn refusing_since(&self, queue: &Arc<Queue>) -> Option<Instant> {
        Some(self.records.get(queue)?.refusing.as_ref()?.since)
    }

    pub fn faulty_since(&self, queue: &Arc<Queue>) -> Option<Instant> {
        self.records.get(queue)?.faulty_since
    }

    /// Whether a queue's faults are its own. A success from that time on would prove it.
    pub fn others_work(&self, queue: &Arc<Queue>, proof_from: Instant) -> bool {
        let is_sound = |other: &Arc<Queue>| other != queue && self.faulty_since(other).is_none();
        let failing = || self.records.values().filter(|r| r.faulty_since.is_some()).count();
        self.working.is_service_up(is_sound, proof_from, failing)
    }

    /// Returns whether that is new.
    pub fn give_up(
        &mut self,
        queue: &Arc<Queue>,
        cause: Cause,
        given_up: GivenUp,
        now: Instant,
    ) -> bool {
        let tasks_created = self.breaker.tasks_created();
        self.update(queue, now, |record| {
            record.pace.recover(now);
            record.refuses(cause, tasks_created, now).given_up.replace(given_up).is_none()
        })
    }

    pub fn next_wake(&self) -> Option<Instant> {
        self.timers.first_key_value().map(|((at, _), _)| *at)
    }

    /// The tasks in the retry buffer.
    pub fn buffered(&self) -> Amount {
        self.limits.buffered(self.buffer_claims)
    }

    /// Calls a second over all queues, if every one that is in use is paced.
    pub fn total_rate(&mut self, now: Instant) -> Option<f64> {
        if self.last_unpaced_call.is_some_and(|at| now < at + SWEEP_EVERY) {
            return None;
        }
        let rates = (self.records.values_mut())
            .filter_map(|record| (!record.is_idle(now)).then(|| record.pace.rate(now)));
        rates.reduce(|a, b| Some(a? + b?))?
    }

    #[cfg(test)]
    pub fn records(&self) -> usize {
        self.records.len()
    }

    fn needs_turn(&self, queue: &Arc<Queue>) -> bool {
        self.rate_limit.is_some() || self.records.contains_key(queue)
    }

    fn next_ready(&mut self, now: Instant) -> Option<(Pending, Option<Arc<Refusal>>)> {
        loop {
            let pending = self.ready.pop_front()?;
            if !self.needs_turn(&pending.task.queue) {
                self.last_unpaced_call = Some(now);
                return Some((pending, None));
            }
            let record = self.records.get_mut(&pending.task.queue);
            if let Some(refusing) = record.and_then(|record| record.refusing.as_mut())
                && let Some(why) = refusal_without_call(&pending, refusing, &mut self.breaker, now)
            {
                return Some((pending, Some(why)));
            }
            self.add(pending, now);
        }
    }

    fn next_in_turn(&mut self, now: Now) -> Option<Pending> {
        loop {
            let queue = self.turns.pop_front()?;
            let next = self.update(&queue, now.instant, |record| {
                record.has_turn = false;
                let pending = record.due.pop_front()?;
                record.waiting -= Amount::of(&pending.task);
                if !pending.is_past_deadline(now) {
                    record.called(now.instant);
                }
                Some(pending)
            });
            if next.is_some() {
                return next;
            }
        }
    }

    /// Changes a queue's record, and then sees to its claim on the retry buffer and its turn.
    fn update<T>(
        &mut self,
        queue: &Arc<Queue>,
        now: Instant,
        change: impl FnOnce(&mut QueueRecord) -> T,
    ) -> T {
        let record = self.records.entry(queue.clone()).or_insert_with(|| {
            let successes = self.successes[queue.slot(SLOTS_OF_SUCCESSES)].clone();
            QueueRecord::new(Pace::new(self.rate_limit, successes, now))
        });
        let outcome = change(record);
        if record.given_up().is_some_and(|given_up| now < given_up.probe_at) {
            record.due.iter().for_each(|pending| record.waiting -= Amount::of(&pending.task));
            self.ready.append(&mut record.due);
        }
        let claim = self.limits.buffer_claim(record.waiting, record.pace.drain_rate(now));
        self.buffer_claims += claim;
        self.buffer_claims -= replace(&mut record.buffer_claim, claim);
        let awaits_probe = record.given_up().is_some_and(|given_up| given_up.is_probing);
        if !record.due.is_empty() && !awaits_probe && !replace(&mut record.has_turn, true) {
            match record.pace.next_call() {
                at if at <= now => self.turns.push_back(queue.clone()),
                at => self.set_timer(at, Timer::Turn(queue.clone())),
            }
        }
        outcome
    }

    fn set_timer(&mut self, at: Instant, timer: Timer) {
        self.timers_set += 1;
        self.timers.insert((at, self.timers_set), timer);
    }
}
