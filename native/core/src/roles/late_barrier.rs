//! Notices that a barrier is late because the rows ahead of it wait for the rate limit.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::settings::{Queue, Settings};
use crate::text;

const LONGEST_PATIENCE: Duration = Duration::from_secs(60);
/// A queue that gets this part of its limit is taken to be held back by it.
const NEAR_THE_LIMIT: f64 = 0.8;

pub struct LateBarrier {
    interval: Duration,
    patience: Duration,
    tasks_per_second: f64,
    /// None once it has been said.
    due: Option<Instant>,
    tasks_since_due: HashMap<Arc<Queue>, usize>,
}

impl LateBarrier {
    pub fn new(settings: &Settings, now: Instant) -> Option<Self> {
        let (rate, interval) = settings.rate_limit.zip(settings.checkpoints.interval)?;
        let timeout = settings.checkpoints.timeout;
        // Exactly-once stages no more than a commit can send in a third of the timeout.
        let staged_part =
            (settings.staged.as_ref()).map_or(1.0, |_| timeout.div_duration_f64(3 * interval));
        settings.checkpoints.are_periodic.then(|| Self {
            interval,
            patience: (timeout / 2).min(LONGEST_PATIENCE),
            tasks_per_second: rate * staged_part.min(1.0),
            due: Some(now + interval),
            tasks_since_due: HashMap::new(),
        })
    }

    pub fn barrier(&mut self, now: Instant) {
        (self.due, self.tasks_since_due) = (Some(now + self.interval), HashMap::new());
    }

    /// Returns the warning, once for each barrier.
    pub fn task(
        &mut self,
        queue: &Arc<Queue>,
        settings: &Settings,
        now: Instant,
    ) -> Option<String> {
        let late = now.checked_duration_since(self.due?)?;
        let tasks = self.tasks_since_due.entry(queue.clone()).or_default();
        *tasks += 1;
        let allowed = self.tasks_per_second * late.as_secs_f64();
        if late < self.patience || (*tasks as f64) < NEAR_THE_LIMIT * allowed {
            return None;
        }
        self.due = None;
        Some(format!(
            "A checkpoint is {} late, because the rows ahead of its barrier wait for {}, and it expires after {}. That \
             limit paces the creation of tasks. To pace a handler, remove it and set the queue's own rate: gcloud \
             tasks queues update {} --max-dispatches-per-second=RATE.",
            text::duration(Duration::from_secs(late.as_secs())),
            settings.names.option("sink.rate-limit.tasks-per-second"),
            text::duration(settings.checkpoints.timeout),
            queue.id(),
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::settings;

    /// The seconds at which 1,700 rows that come at this pace cause a warning.
    fn warnings(rows_per_second: f64, barrier_every: usize) -> Vec<u64> {
        let mut settings = settings(&[("sink.rate-limit.tasks-per-second", "0.75")]);
        settings.checkpoints.interval = Some(Duration::from_secs(60));
        settings.checkpoints.are_periodic = true;
        let (start, queue) = (Instant::now(), settings.queues.queue.clone().unwrap());
        let mut watch = LateBarrier::new(&settings, start).unwrap();
        let row = |row: usize| {
            let at = Duration::from_secs_f64(row as f64 / rows_per_second);
            if row.is_multiple_of(barrier_every) {
                watch.barrier(start + at);
            }
            watch.task(&queue, &settings, start + at).map(|_| at.as_secs())
        };
        (0..1700).filter_map(row).collect()
    }

    #[test]
    fn only_a_late_barrier_behind_rows_at_the_limit_is_blamed_on_it() {
        assert_eq!(warnings(0.75, 1700), [120]);
        assert_eq!(warnings(0.75, 45), [0; 0]);
        assert_eq!(warnings(0.1, 1700), [0; 0]);
    }
}
