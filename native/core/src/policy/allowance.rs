//! How much an exactly-once writer may have staged that is not committed yet.
//!
//! A commit holds up the next checkpoint, so it must be short. But the writer cannot stop at a
//! limit, since the next barrier may be behind further records. So it spreads the limit over the
//! interval, and goes on past it while the barrier is overdue.

use std::collections::{HashMap, VecDeque};
use std::mem::take;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Amount;
use super::staged_bytes::{CEILING, StagedBytes};
use crate::settings::{Queue, Settings, Staged};

/// The part of a limit that is not paced at all.
const BURST: f64 = 0.25;
/// What the whole sink counts on until it has seen a commit.
const ASSUMED_TASKS_PER_SECOND: f64 = 100.0;
/// What Google advises a queue to start with. A writer that will never see a commit counts on it.
pub const ADVISED_TASKS_PER_SECOND: f64 = 500.0;
const LEAST_CAPACITY: f64 = 10.0;
/// The fewest records that a writer past its limits takes in one checkpoint timeout.
const LEAST_TRICKLE: f64 = 32.0;

/// What was staged between two barriers.
#[derive(Default)]
struct Period {
    amount: Amount,
    /// What compression has taken off its bytes.
    saved: usize,
    most_in_one_queue: usize,
    last_envelope: u32,
    opened: Option<Instant>,
}

/// All times are in seconds.
pub struct Allowance {
    interval: f64,
    longest_interval: f64,
    timeout: f64,
    parallelism: f64,
    /// How long a commit may take.
    commit_time: f64,
    max_tasks: usize,
    pub bytes: StagedBytes,
    tasks_per_queue: Option<f64>,
    /// The tasks that can be committed in that time, as far as is known.
    capacity: f64,
    blind_capacity: f64,
    /// Whether that was measured on a commit that the service slowed.
    capacity_is_tight: bool,
    /// The batches that rows still join. They will be staged, so they are paced like staged tasks.
    unclosed: Amount,
    open: Period,
    per_queue: HashMap<Arc<Queue>, usize>,
    sealed: VecDeque<Period>,
    sealed_amount: Amount,
    sealed_in_one_queue: usize,
    /// The first staging since the last commit, and since the last barrier.
    started: Option<Instant>,
    opened: Option<Instant>,
    last_staged: Option<Instant>,
    /// Until then the last checkpoint may still wait for another subtask's commit.
    no_barrier_until: Option<Instant>,
    /// When the commit of the last barrier's checkpoint began, once that commit has ended.
    checkpoint_completed: Option<Instant>,
    last_period_was_large: bool,
    draining: bool,
}

impl Allowance {
    pub fn new(settings: &Settings, staged: &Staged, interval: Duration) -> Self {
        let (interval, timeout) =
            (interval.as_secs_f64(), settings.checkpoints.timeout.as_secs_f64());
        let commit_time = timeout / 4.0 + interval / 2.0;
        let share =
            |rate: f64| (rate * commit_time / settings.parallelism as f64).max(LEAST_CAPACITY);
        Self {
            interval,
            longest_interval: interval.max(settings.checkpoints.longest_interval.as_secs_f64()),
            timeout,
            parallelism: settings.parallelism as f64,
            commit_time,
            max_tasks: staged.max_tasks,
            bytes: StagedBytes::new(staged.max_bytes),
            tasks_per_queue: settings.rate_limit.map(|rate| rate * interval.min(timeout / 3.0)),
            capacity: share(ASSUMED_TASKS_PER_SECOND),
            blind_capacity: share(ADVISED_TASKS_PER_SECOND),
            capacity_is_tight: false,
            unclosed: Amount::default(),
            open: Period::default(),
            per_queue: HashMap::new(),
            sealed: VecDeque::new(),
            sealed_amount: Amount::default(),
            sealed_in_one_queue: 0,
            started: None,
            opened: None,
            last_staged: None,
            no_barrier_until: None,
            checkpoint_completed: None,
            last_period_was_large: false,
            draining: false,
        }
    }

    /// After each row, and after a barrier has closed them.
    pub fn count_open_batches(&mut self, open: Amount, now: Instant) {
        self.unclosed = open;
        if open.tasks > 0 {
            self.took_row(now);
        }
    }

    fn took_row(&mut self, now: Instant) {
        self.started.get_or_insert(now);
        self.opened.get_or_insert(now);
        self.last_staged = Some(now);
    }

    pub fn stage(&mut self, queue: &Arc<Queue>, bytes: usize, now: Instant) {
        self.took_row(now);
        self.open.amount += Amount { tasks: 1, bytes };
        if self.tasks_per_queue.is_some() {
            let count = self.per_queue.entry(queue.clone()).or_default();
            *count += 1;
            self.open.most_in_one_queue = self.open.most_in_one_queue.max(*count);
        }
    }

    /// Notes that staged tasks have gone into an envelope that is so much smaller.
    pub fn packed(&mut self, saved: usize) {
        if self.bytes.counts_compressed() {
            self.open.saved += saved;
        }
        self.bytes.follow_share(self.uncommitted().bytes);
    }

    pub fn has_envelope(&self, envelopes: &[u32]) -> bool {
        self.sealed.iter().any(|period| envelopes.contains(&period.last_envelope))
    }

    /// Ends the open period with this envelope.
    pub fn barrier(&mut self, last_envelope: Option<u32>, now: Instant) {
        let mut period = take(&mut self.open);
        period.amount.bytes -= period.saved;
        period.opened = self.opened;
        (self.opened, self.checkpoint_completed, self.per_queue) = (None, None, HashMap::new());
        // An empty period gets no commit, which would tell when its checkpoint is complete.
        let timeouts = last_envelope.map(|_| 0.75).or(self.last_period_was_large.then_some(0.25));
        self.no_barrier_until =
            timeouts.map(|part| now + Duration::from_secs_f64(part * self.timeout));
        self.last_period_was_large = period.amount.tasks as f64 >= BURST * self.capacity;
        if let Some(last_envelope) = last_envelope {
            self.sealed_amount += period.amount;
            self.sealed_in_one_queue += period.most_in_one_queue;
            self.sealed.push_back(Period { last_envelope, ..period });
        }
    }

    /// For a writer whose committer runs in another process, right after a barrier.
    pub fn assume_committed(&mut self, now: Instant) {
        self.capacity = self.blind_capacity;
        self.forget(self.sealed.len(), now);
    }

    /// The envelopes may be restored ones, which were never counted here.
    pub fn committed(&mut self, envelopes: &[u32], tasks: usize, took: Duration, now: Instant) {
        let last = self.sealed.iter().rposition(|period| envelopes.contains(&period.last_envelope));
        self.forget(last.map_or(0, |last| last + 1), now);
        if last.is_some() && self.sealed.is_empty() {
            self.checkpoint_completed = now.checked_sub(took);
        }
        if tasks == 0 {
            return;
        }
        let (tasks, took) = (tasks as f64, took.as_secs_f64());
        let fits = (tasks * self.commit_time / took.max(1e-3)).max(LEAST_CAPACITY);
        let was_slow = took > self.commit_time / 4.0;
        if tasks >= BURST * self.capacity {
            self.capacity_is_tight = was_slow;
        }
        // A quick commit proves little: it may have met a burst allowance, or no other subtask.
        let leap = (4.0 * tasks).min(fits / self.parallelism);
        let grown = self.capacity.max(leap).max((1.5 * tasks).min(fits));
        self.capacity = if was_slow { grown.min(fits) } else { grown };
    }

    /// No barrier comes until the input has ended, so waiting for one gains nothing.
    pub fn start_drain(&mut self) {
        self.draining = true;
    }

    pub fn since_barrier(&self, now: Instant) -> (Amount, Duration) {
        (self.open.amount, self.opened.map_or(Duration::ZERO, |opened| now - opened))
    }

    pub fn age_of_oldest_uncommitted(&self, now: Instant) -> Duration {
        let oldest = self.sealed.front().map_or(self.opened, |period| period.opened);
        oldest.map_or(Duration::ZERO, |opened| now.saturating_duration_since(opened))
    }

    pub fn uncommitted(&self) -> Amount {
        let mut all = self.sealed_amount;
        all += Amount { bytes: self.open.amount.bytes - self.open.saved, ..self.open.amount };
        all
    }

    pub fn is_past_ceiling(&self) -> bool {
        self.uncommitted().bytes > CEILING * self.bytes.limit
    }

    /// Whether one more task may follow.
    pub fn has_room(&self, now: Instant) -> bool {
        let Some(started) = self.started.filter(|_| !self.draining) else { return true };
        let since = |then: Instant| now.saturating_duration_since(then).as_secs_f64();
        let intervals = since(started) / self.interval;
        let steady = (BURST + (1.0 - BURST) * intervals).max(intervals);
        // A blocked writer takes no barrier, so it gets a trickle however far past a limit it is.
        let trickles = |records: f64| {
            self.last_staged.is_none_or(|last| since(last) * records >= self.timeout)
        };
        let limit = self.capacity.min(self.max_tasks as f64);
        let overdue =
            since(self.opened.map_or(started, |opened| opened.max(started))) - self.interval;
        let expected_for = self.no_barrier_until.map_or(f64::MAX, since);
        let mut taken = self.uncommitted();
        taken += self.unclosed;
        let Amount { tasks, bytes } = taken;
        let in_one_queue = self.sealed_in_one_queue + self.open.most_in_one_queue;
        ((tasks as f64) < self.task_limit(overdue, expected_for) * steady.min(1.0)
            || self.way_for_barrier(now).is_some_and(|times| (tasks as f64) < limit * times)
            || trickles(limit.max(LEAST_TRICKLE)))
            && ((bytes as f64) < self.byte_limit(steady, since(started), overdue, expected_for)
                || trickles(self.byte_trickle()))
            // Staging faster than the rate limit would only make the commit longer.
            && self.tasks_per_queue.is_none_or(|each| (in_one_queue as f64) < each * steady)
    }

    /// Flink begins a checkpoint within an interval of completing the last. The records ahead of its
    /// barrier belong to it however slowly they are read, so this multiple of the limit may pass.
    /// It grows with time since Flink may be late, and ends once that checkpoint may have expired.
    fn way_for_barrier(&self, now: Instant) -> Option<f64> {
        let since = now.saturating_duration_since(self.checkpoint_completed?).as_secs_f64();
        (self.longest_interval..self.timeout)
            .contains(&since)
            .then(|| ((since - self.longest_interval) / (self.timeout / 16.0)).exp2())
    }

    /// Doubling lets any number of buffered records through well inside the checkpoint timeout.
    /// Where that is known to make too long a commit, it is the last resort.
    fn task_limit(&self, overdue: f64, expected_for: f64) -> f64 {
        let doubled = |limit: f64, after: f64, every: f64| {
            limit * ((overdue - after).clamp(0.0, expected_for) / every).exp2()
        };
        let step = self.interval.min(self.timeout / 16.0);
        let capacity = match self.capacity_is_tight {
            true => doubled(self.capacity, self.timeout / 3.0, self.timeout / 48.0),
            false => doubled(self.capacity, 0.0, step),
        };
        capacity.min(doubled(self.max_tasks as f64, 0.0, step))
    }

    /// Bytes reach their ceiling only once a whole checkpoint timeout has passed with no commit.
    /// Up to one limit short of that, they make way for an overdue barrier as tasks do.
    fn byte_limit(&self, steady: f64, since_start: f64, overdue: f64, expected_for: f64) -> f64 {
        let spare = (CEILING - 1) as f64;
        let late = (since_start - self.interval).max(0.0) / self.timeout;
        let step = self.interval.min(self.timeout / 16.0);
        let doubled = (overdue.clamp(0.0, expected_for) / step).exp2().min(spare);
        self.bytes.limit as f64 * (steady.min(1.0) + spare * late).max(steady.min(1.0) * doubled)
    }

    /// Records for each checkpoint timeout, but no more bytes than the limit lets through anyway.
    fn byte_trickle(&self) -> f64 {
        let Amount { tasks, bytes } = self.uncommitted();
        let in_limit = self.bytes.limit as f64 * tasks as f64 / bytes.max(1) as f64;
        (in_limit * (self.timeout / self.interval).min(1.0)).min(LEAST_TRICKLE)
    }

    fn forget(&mut self, periods: usize, now: Instant) {
        for period in self.sealed.drain(..periods) {
            self.sealed_amount -= period.amount;
            self.sealed_in_one_queue -= period.most_in_one_queue;
        }
        if periods > 0 {
            self.started = (self.uncommitted().tasks > 0).then_some(now);
            self.no_barrier_until.take_if(|_| self.sealed.is_empty());
            self.bytes.follow_share(self.uncommitted().bytes);
        }
    }
}

#[cfg(test)]
mod tests;
