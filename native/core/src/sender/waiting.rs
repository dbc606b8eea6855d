//! How many tasks do not exist yet in each queue, and how old the oldest is.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::mem::take;
use std::sync::Arc;

use super::metrics::{MAX_DESTINATIONS, OTHER_DESTINATIONS};
use crate::policy::Pending;
use crate::settings::Queue;
use crate::wire::{Measure, Report};

/// Only so many queues can have a name, so one that is merely in use takes none.
const SHOW_AFTER_MILLIS: i64 = 1000;
const REPORT_EVERY_MILLIS: u64 = 100;

#[derive(Default)]
pub struct Waiting {
    tasks: usize,
    /// A queue without tasks stays until the next report, so that its next task allocates nothing.
    queues: HashMap<Arc<Queue>, InQueue>,
    /// The queues that have gauges.
    shown: HashMap<String, Gauges>,
    reported_millis: i64,
}

#[derive(Default)]
struct InQueue {
    tasks: usize,
    tasks_taken_at: BTreeMap<i64, usize>,
    /// A staged or restored task is old before its queue has had a call.
    first_seen_millis: Option<i64>,
}

#[derive(Default)]
struct Gauges {
    tasks: usize,
    age_millis: i64,
    had_tasks: bool,
}

impl Waiting {
    pub fn add(&mut self, pending: &Pending) {
        let queue = self.queues.entry(pending.task.queue.clone()).or_default();
        self.tasks += 1;
        queue.tasks += 1;
        *queue.tasks_taken_at.entry(pending.taken_at_millis).or_default() += 1;
    }

    pub fn remove(&mut self, pending: &Pending) {
        let Some(queue) = self.queues.get_mut(&pending.task.queue) else { return };
        self.tasks -= 1;
        queue.tasks -= 1;
        queue.first_seen_millis.take_if(|_| queue.tasks == 0);
        if let Entry::Occupied(mut tasks) = queue.tasks_taken_at.entry(pending.taken_at_millis) {
            *tasks.get_mut() -= 1;
            if *tasks.get() == 0 {
                tasks.remove();
            }
        }
    }

    /// The report that finds no task is never left out, since a committer's next may be far off.
    pub fn report(&mut self, now_millis: i64, report: &mut Report) {
        if self.tasks > 0 && now_millis.abs_diff(self.reported_millis) < REPORT_EVERY_MILLIS {
            return;
        }
        self.reported_millis = now_millis;
        self.queues.retain(|_, queue| queue.tasks > 0);
        let mut oldest = 0;
        for (queue, waiting) in &mut self.queues {
            let taken = waiting.tasks_taken_at.keys().next();
            let age = taken.map_or(0, |&taken| now_millis.saturating_sub(taken).max(0));
            oldest = oldest.max(age);
            let seen_for = now_millis - *waiting.first_seen_millis.get_or_insert(now_millis);
            let name = match self.shown.contains_key(&queue.name) {
                true => &queue.name,
                false if age.min(seen_for) < SHOW_AFTER_MILLIS => continue,
                false if self.shown.len() < MAX_DESTINATIONS => &queue.name,
                false => OTHER_DESTINATIONS,
            };
            let gauges = self.shown.entry(name.into()).or_default();
            gauges.tasks += waiting.tasks;
            gauges.age_millis = gauges.age_millis.max(age);
        }
        report.gauges.push(Measure::new(&["oldestTaskAgeMillis"], oldest));
        for (queue, gauges) in &mut self.shown {
            let Gauges { tasks, age_millis, had_tasks } = take(gauges);
            gauges.had_tasks = tasks > 0;
            if tasks > 0 || had_tasks {
                report.gauges.extend([
                    Measure::new(&["destination", queue, "waitingTasks"], tasks),
                    Measure::new(&["destination", queue, "oldestTaskAgeMillis"], age_millis),
                ]);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{NOW_MILLIS, checker, record};
    use crate::wire::TaskRecord;

    fn task(queue: &str, taken_at_millis: i64) -> Pending {
        let row = TaskRecord { queue: Some(queue.into()), ..record("https://a.test/") };
        let task = checker(&[]).check(row, None, NOW_MILLIS).unwrap();
        Pending::new(task, None).taken_at(taken_at_millis)
    }

    fn gauges(waiting: &mut Waiting, now_millis: i64) -> Vec<String> {
        let mut report = Report::default();
        waiting.report(now_millis, &mut report);
        let line = |gauge: &Measure| {
            format!("{} {}", gauge.path.join(".").rsplit('/').next().unwrap(), gauge.value)
        };
        report.gauges.iter().map(line).collect()
    }

    #[test]
    fn a_queue_shows_from_a_second_of_waiting_until_it_is_back_at_zero() {
        let mut waiting = Waiting::default();
        let [first, second, third] = [1000, 1500, 1500].map(|taken| task("missing", taken));
        [&second, &first, &third].into_iter().for_each(|task| waiting.add(task));
        assert_eq!(gauges(&mut waiting, 60_000), ["oldestTaskAgeMillis 59000"]);
        let healthy = task("healthy", 60_900);
        waiting.add(&healthy);
        assert_eq!(
            gauges(&mut waiting, 61_000),
            [
                "oldestTaskAgeMillis 60000",
                "missing.waitingTasks 3",
                "missing.oldestTaskAgeMillis 60000"
            ]
        );
        [&first, &third, &healthy].into_iter().for_each(|task| waiting.remove(task));
        assert_eq!(
            gauges(&mut waiting, 62_000),
            [
                "oldestTaskAgeMillis 60500",
                "missing.waitingTasks 1",
                "missing.oldestTaskAgeMillis 60500"
            ]
        );
        waiting.remove(&second);
        assert_eq!(
            gauges(&mut waiting, 62_001),
            ["oldestTaskAgeMillis 0", "missing.waitingTasks 0", "missing.oldestTaskAgeMillis 0"]
        );
    }

    #[test]
    fn queues_after_the_first_hundred_share_one_name() {
        let mut waiting = Waiting::default();
        (0..103).for_each(|queue| waiting.add(&task(&format!("q{queue}"), 0)));
        gauges(&mut waiting, 1000);
        let all = gauges(&mut waiting, 2000);
        assert_eq!(all.len(), 1 + 2 * 101);
        assert!(all.contains(&"destination.other.waitingTasks 3".into()));
    }
}
