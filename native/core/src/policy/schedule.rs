//! Which task goes next. A queue that is limited or has lately failed gets a line of its own, and
//! the lines take turns with all other tasks, for which nothing is kept by queue.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::mem::{replace, take};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::History;
use super::capacity::{Amount, Limits};
use super::pace::{Load, Pace, RecentCount};
use crate::request::Task;
use crate::settings::{Queue, Settings};

const SWEEP_EVERY: Duration = Duration::from_secs(1);
const SLOTS_OF_SUCCESSES: usize = 256;

#[derive(Debug)]
pub struct Pending {
    pub task: Task,
    pub history: History,
    /// No attempt starts after this time, in epoch milliseconds.
    pub deadline_millis: Option<i64>,
    /// Set where the task is listed for checkpoints.
    pub ticket: Option<u64>,
    /// Whether the metrics have it already.
    pub counted: bool,
}

impl Pending {
    pub fn new(task: Task, deadline_millis: Option<i64>) -> Self {
        Self { task, history: History::default(), deadline_millis, ticket: None, counted: false }
    }
}

struct Line {
    due: VecDeque<Pending>,
    /// Whether it is in `turns` or in `timers`.
    has_turn: bool,
    pace: Pace,
    /// Those that are due, and those in backoff.
    waiting: Amount,
    buffer_claim: Amount,
}

enum Timer {
    Backoff(Box<Pending>),
    Turn(Arc<Queue>),
}

pub struct Schedule {
    rate_limit: Option<f64>,
    pub limits: Limits,
    /// The tasks of queues without a line.
    ready: VecDeque<Pending>,
    /// What such queues have lately taken, from which a new line finds its pace.
    successes: Vec<RecentCount>,
    lines: HashMap<Arc<Queue>, Line>,
    turns: VecDeque<Arc<Queue>>,
    lines_go_first: bool,
    timers: BTreeMap<(Instant, u64), Timer>,
    timers_set: u64,
    buffer_claims: Amount,
    parked: usize,
    last_unpaced_call: Option<Instant>,
    swept: Instant,
}

impl Schedule {
    pub fn new(settings: &Settings, now: Instant) -> Self {
        Self {
            rate_limit: settings.rate_limit,
            limits: Limits::new(settings),
            ready: VecDeque::new(),
            successes: vec![RecentCount::new(now); SLOTS_OF_SUCCESSES],
            lines: HashMap::new(),
            turns: VecDeque::new(),
            lines_go_first: false,
            timers: BTreeMap::new(),
            timers_set: 0,
            buffer_claims: Amount::default(),
            parked: 0,
            last_unpaced_call: None,
            swept: now,
        }
    }

    pub fn add(&mut self, pending: Pending, now: Instant) {
        if self.rate_limit.is_none() && !self.lines.contains_key(&pending.task.queue) {
            return self.ready.push_back(pending);
        }
        self.with_line(&pending.task.queue.clone(), now, |line| {
            line.waiting += Amount::of(&pending.task);
            line.due.push_back(pending);
        });
    }

    pub fn park(&mut self, pending: Pending, until: Instant, now: Instant) {
        self.parked += 1;
        self.with_line(&pending.task.queue, now, |line| line.waiting += Amount::of(&pending.task));
        self.set_timer(until, Timer::Backoff(Box::new(pending)));
    }

    /// Ends the waits that are over. Returns true now and then, when it has let idle queues go.
    pub fn advance(&mut self, now: Instant) -> bool {
        while let Some(timer) = self.timers.first_entry().filter(|timer| timer.key().0 <= now) {
            match timer.remove() {
                Timer::Turn(queue) => self.turns.push_back(queue),
                Timer::Backoff(pending) => {
                    self.parked -= 1;
                    // Its recovery timeout is running, so it goes before tasks not yet tried.
                    let queue = pending.task.queue.clone();
                    self.with_line(&queue, now, |line| line.due.push_front(*pending));
                }
            }
        }
        if now < self.swept + SWEEP_EVERY {
            return false;
        }
        self.swept = now;
        self.lines.retain(|_, line| {
            line.due.shrink_to(2 * line.due.len());
            line.has_turn || line.waiting.tasks > 0 || !line.pace.is_at_rest(now)
        });
        self.lines.shrink_to(2 * self.lines.len());
        true
    }

    pub fn has_next(&self) -> bool {
        !self.ready.is_empty() || !self.turns.is_empty()
    }

    pub fn next(&mut self, now: Instant) -> Option<Pending> {
        self.lines_go_first = !self.lines_go_first;
        if self.lines_go_first {
            self.next_of_a_line(now).or_else(|| self.next_ready(now))
        } else {
            self.next_ready(now).or_else(|| self.next_of_a_line(now))
        }
    }

    /// Takes out a queue's tasks, but for those in backoff, and ends its slowing.
    pub fn take_all(&mut self, queue: &Arc<Queue>, now: Instant) -> VecDeque<Pending> {
        self.with_line(queue, now, |line| {
            line.pace.recover(now);
            line.due.iter().for_each(|pending| line.waiting -= Amount::of(&pending.task));
            take(&mut line.due)
        })
    }

    pub fn succeeded(&mut self, queue: &Arc<Queue>, now: Instant) {
        match self.lines.get_mut(queue) {
            Some(line) => line.pace.succeeded(now),
            None => self.successes[queue.slot(SLOTS_OF_SUCCESSES)].add(now),
        }
    }

    pub fn overloaded(&mut self, queue: &Arc<Queue>, load: Load, now: Instant) {
        self.with_line(queue, now, |line| line.pace.overloaded(load, now));
    }

    pub fn recovered(&mut self, queue: &Arc<Queue>, now: Instant) {
        self.with_line(queue, now, |line| line.pace.recover(now));
    }

    pub fn next_wake(&self) -> Option<Instant> {
        self.timers.first_key_value().map(|((at, _), _)| *at)
    }

    /// Tasks in backoff.
    pub fn parked(&self) -> usize {
        self.parked
    }

    pub fn buffered(&self) -> Amount {
        self.limits.buffered(self.buffer_claims)
    }

    /// Calls a second over all queues, if every one that is in use is paced.
    pub fn total_rate(&mut self, now: Instant) -> Option<f64> {
        if self.last_unpaced_call.is_some_and(|at| now < at + SWEEP_EVERY) {
            return None;
        }
        self.lines.values_mut().map(|line| line.pace.rate(now)).reduce(|a, b| Some(a? + b?))?
    }

    #[cfg(test)]
    pub fn lines(&self) -> usize {
        self.lines.len()
    }

    fn next_ready(&mut self, now: Instant) -> Option<Pending> {
        loop {
            let pending = self.ready.pop_front()?;
            if !self.lines.contains_key(&pending.task.queue) {
                self.last_unpaced_call = Some(now);
                return Some(pending);
            }
            self.add(pending, now);
        }
    }

    fn next_of_a_line(&mut self, now: Instant) -> Option<Pending> {
        loop {
            let queue = self.turns.pop_front()?;
            let next = self.with_line(&queue, now, |line| {
                line.has_turn = false;
                let pending = line.due.pop_front()?;
                line.waiting -= Amount::of(&pending.task);
                line.pace.called(now);
                Some(pending)
            });
            if next.is_some() {
                return next;
            }
        }
    }

    /// Changes a queue's line, and then sees to its turn and its claim on the retry buffer.
    fn with_line<T>(
        &mut self,
        queue: &Arc<Queue>,
        now: Instant,
        change: impl FnOnce(&mut Line) -> T,
    ) -> T {
        let line = self.lines.entry(queue.clone()).or_insert_with(|| {
            let successes = self.successes[queue.slot(SLOTS_OF_SUCCESSES)].clone();
            Line {
                due: VecDeque::with_capacity(1),
                has_turn: false,
                pace: Pace::new(self.rate_limit, successes, now),
                waiting: Amount::default(),
                buffer_claim: Amount::default(),
            }
        });
        let outcome = change(line);
        let asks = self.limits.buffer_claim(line.waiting, line.pace.drain_rate(now));
        self.buffer_claims += asks;
        self.buffer_claims -= replace(&mut line.buffer_claim, asks);
        if !line.due.is_empty() && !replace(&mut line.has_turn, true) {
            match line.pace.next_call() {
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
