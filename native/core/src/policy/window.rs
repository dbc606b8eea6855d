//! Counts the tasks that were admitted and are not settled, and says whether another fits.

use std::collections::HashMap;
use std::sync::Arc;

use super::lane::{Amount, LaneLimits};
use crate::request::Task;
use crate::settings::{Queue, Settings};

pub struct Window {
    limit: Amount,
    /// Every unsettled task, in the window or in the lane.
    pub unsettled: Amount,
    pub in_lane: Amount,
    /// A flush waits for what was admitted, so a queue under a rate limit gets only so much.
    max_per_queue: Option<usize>,
    per_queue: HashMap<Arc<Queue>, usize>,
    full_queues: usize,
}

impl Window {
    pub fn new(settings: &Settings) -> Self {
        let pace = settings.rate_limit.zip(LaneLimits::new(settings).drain);
        Self {
            limit: Amount { tasks: settings.max_tasks, bytes: settings.max_bytes },
            unsettled: Amount::default(),
            in_lane: Amount::default(),
            max_per_queue: pace.map(|(rate, drain)| (rate * drain.as_secs_f64()).ceil() as usize),
            per_queue: HashMap::new(),
            full_queues: 0,
        }
    }

    /// The next task's size is not known yet, so it may take the bytes past their limit.
    pub fn has_room(&self) -> bool {
        self.unsettled.tasks < self.limit.tasks + self.in_lane.tasks
            && self.unsettled.bytes < self.limit.bytes + self.in_lane.bytes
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
