//! The lane holds the tasks that wait for their queue, so that they take no place in the window.
//! Its room is one pool: no queue has a part that another cannot use.

use std::ops::{AddAssign, SubAssign};
use std::time::Duration;

use crate::request::Task;
use crate::settings::Settings;
use crate::wire::Field;

/// What a waiting task takes in memory beside its request.
const BYTES_OF_BOOKKEEPING: usize = 256;
/// Without a lane, a flush waits this long for a queue at its rate limit.
const DRAIN_WITHOUT_LANE: Duration = Duration::from_secs(2);
/// No row is read while a barrier waits for the lane.
const LONGEST_DRAIN: Duration = Duration::from_secs(30);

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
    pub fn at_most(self, tasks: usize) -> Self {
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

#[derive(Clone, Copy)]
pub struct LaneLimits {
    max_bytes: usize,
    /// How soon a queue must be able to take all that waits for it, if a barrier waits too.
    pub drain: Option<Duration>,
    window: usize,
}

impl LaneLimits {
    pub fn new(settings: &Settings) -> Self {
        let (max_bytes, drain) = match settings.flush_max_wait {
            Some(_) => (settings.max_carried_bytes, None),
            None if settings.names.rows_supply(Field::Queue) && settings.max_carried_bytes > 0 => {
                let drain = (settings.checkpoints.timeout / 4).min(LONGEST_DRAIN);
                (settings.max_carried_bytes, Some(drain))
            }
            // With one queue, a lane would help no other, and only make the barrier wait longer.
            None => (0, Some(DRAIN_WITHOUT_LANE)),
        };
        Self { max_bytes, drain, window: settings.max_tasks }
    }

    /// How many of one queue's tasks may be in the lane, by the rate at which it takes them. Nothing
    /// but the window slows the retries of a queue that is not paced, so that gets one window more.
    pub fn for_queue(&self, tasks_per_second: Option<f64>) -> usize {
        match (tasks_per_second, self.drain) {
            (None, _) => self.window,
            (Some(rate), Some(drain)) => (rate * drain.as_secs_f64()) as usize,
            (Some(_), None) => usize::MAX,
        }
    }

    /// As much of what all queues ask for as fits.
    pub fn for_all(&self, asked: Amount) -> Amount {
        let each = asked.bytes.div_ceil(asked.tasks.max(1)) + BYTES_OF_BOOKKEEPING;
        asked.at_most(self.max_bytes / each)
    }
}
