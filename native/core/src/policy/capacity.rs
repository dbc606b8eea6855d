//! How many tasks a subtask holds.
//!
//! Tasks in a call, or about to be, count against the in-flight limit. Those that wait for their
//! queue count against the retry buffer instead, so that other queues keep the whole limit.

use std::collections::HashMap;
use std::ops::{AddAssign, SubAssign};
use std::sync::Arc;
use std::time::Duration;

use super::Share;
use crate::request::Task;
use crate::settings::{ByteLimit, Queue, Settings};
use crate::wire::Field;

/// What a waiting task takes in memory beside its request.
const BYTES_OF_BOOKKEEPING: usize = 256;
/// Without a retry buffer, a flush waits this long for a queue at its rate limit.
const DRAIN_WITHOUT_BUFFER: Duration = Duration::from_secs(2);
/// No row is read while a barrier waits for the retry buffer.
const LONGEST_DRAIN: Duration = Duration::from_secs(30);

pub struct Capacity {
    limits: Limits,
    share: Option<Share>,
    /// Every task that was admitted and is not settled.
    pub unsettled: Amount,
    /// Those of them in the retry buffer.
    pub buffered: Amount,
    /// A flush waits for what was admitted, so a queue under a rate limit gets only so much.
    max_per_queue: Option<usize>,
    per_queue: HashMap<Arc<Queue>, usize>,
    full_queues: usize,
}

impl Capacity {
    pub fn new(settings: &Settings) -> Self {
        let limits = Limits::new(settings);
        let pace = settings.rate_limit.zip(limits.drain);
        Self {
            limits,
            share: None,
            unsettled: Amount::default(),
            buffered: Amount::default(),
            max_per_queue: pace.map(|(rate, drain)| (rate * drain.as_secs_f64()).ceil() as usize),
            per_queue: HashMap::new(),
            full_queues: 0,
        }
    }

    pub fn keep_within(&mut self, share: Share) {
        self.share = Some(share);
        self.follow_share();
    }

    /// Returns the limits as they are now.
    pub fn follow_share(&mut self) -> Limits {
        if let Some(share) = &mut self.share {
            let provided = self.limits.max_bytes.provided() + self.limits.max_buffer.provided();
            self.limits.fit(share.holding(self.unsettled.bytes.saturating_sub(provided)));
        }
        self.limits
    }

    /// The next task's size is not known yet, so it may take the bytes past their limit.
    pub fn has_room(&self) -> bool {
        self.unsettled.tasks < self.limits.in_flight.tasks + self.buffered.tasks
            && self.unsettled.bytes < self.limits.in_flight.bytes + self.buffered.bytes
            && self.full_queues == 0
    }

    pub fn admit(&mut self, task: &Task) {
        self.unsettled += Amount::of(task);
        if let Some(max) = self.max_per_queue {
            let count = self.per_queue.entry(task.queue.clone()).or_default();
            *count += 1;
            self.full_queues += usize::from(*count == max);
        }
    }

    pub fn release(&mut self, task: &Task) {
        self.unsettled -= Amount::of(task);
        if let Some(max) = self.max_per_queue {
            let count = self.per_queue.get_mut(&task.queue).expect("the task was admitted");
            self.full_queues -= usize::from(*count == max);
            *count -= 1;
            if *count == 0 {
                self.per_queue.remove(&task.queue);
            }
        }
    }
}

/// The part of `Capacity` of which the I/O thread keeps a copy, to read it without a lock.
#[derive(Clone, Copy)]
pub struct Limits {
    pub(super) in_flight: Amount,
    /// One pool: no queue has a part that another cannot use.
    buffer_bytes: usize,
    /// How soon a queue must be able to take all that waits for it, if a barrier waits too.
    drain: Option<Duration>,
    max_bytes: ByteLimit,
    max_buffer: ByteLimit,
}

impl Limits {
    pub fn new(settings: &Settings) -> Self {
        let (max_bytes, carried) = (settings.max_bytes, settings.max_carried_bytes);
        let (max_buffer, drain) = match settings.flush_max_wait {
            Some(_) => (carried, None),
            None if settings.names.rows_supply(Field::Queue) && carried.most > 0 => {
                (carried, Some((settings.checkpoints.timeout / 4).min(LONGEST_DRAIN)))
            }
            // With one queue, a buffer would help no other, and only make the barrier wait longer.
            None => (ByteLimit { most: 0, is_set: true }, Some(DRAIN_WITHOUT_BUFFER)),
        };
        let in_flight = Amount { tasks: settings.max_tasks, bytes: max_bytes.most };
        Self { in_flight, buffer_bytes: max_buffer.most, drain, max_bytes, max_buffer }
    }

    /// The retry buffer gets most, since its tasks wait for minutes and a call takes milliseconds.
    fn fit(&mut self, share: usize) {
        self.buffer_bytes = self.max_buffer.within(share / 4 * 3);
        let left = if self.max_buffer.is_set { share } else { share - self.buffer_bytes };
        self.in_flight.bytes = self.max_bytes.within(left.max(1));
    }

    /// Tasks that come back from the retry buffer could otherwise be more calls than the limit.
    pub fn allow_call_beside(&self, in_calls: Amount) -> bool {
        in_calls.tasks < self.in_flight.tasks && in_calls.bytes < self.in_flight.bytes
    }

    /// What one queue may put in the retry buffer, by the rate at which it takes tasks. Only the
    /// in-flight limit slows the retries of a queue that is not paced, so it gets that many.
    pub fn buffer_claim(&self, waiting: Amount, tasks_per_second: Option<f64>) -> Amount {
        waiting.at_most(match (tasks_per_second, self.drain) {
            (None, _) => self.in_flight.tasks,
            (Some(rate), Some(drain)) => (rate * drain.as_secs_f64()) as usize,
            (Some(_), None) => usize::MAX,
        })
    }

    /// As much of all queues' claims as fits in the retry buffer.
    pub fn buffered(&self, claims: Amount) -> Amount {
        let each = claims.bytes.div_ceil(claims.tasks.max(1)) + BYTES_OF_BOOKKEEPING;
        claims.at_most(self.buffer_bytes / each)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Amount {
    pub tasks: usize,
    pub bytes: usize,
}

impl Amount {
    pub fn of(task: &Task) -> Self {
        Self { tasks: 1, bytes: task.size() }
    }

    /// At most so many of the tasks, taken to be of one size.
    fn at_most(self, tasks: usize) -> Self {
        if tasks >= self.tasks {
            return self;
        }
        Self { tasks, bytes: (self.bytes as u128 * tasks as u128 / self.tasks as u128) as usize }
    }
}

impl AddAssign for Amount {
    fn add_assign(&mut self, more: Self) {
        self.tasks += more.tasks;
        self.bytes += more.bytes;
    }
}

impl SubAssign for Amount {
    fn sub_assign(&mut self, less: Self) {
        self.tasks -= less.tasks;
        self.bytes -= less.bytes;
    }
}
