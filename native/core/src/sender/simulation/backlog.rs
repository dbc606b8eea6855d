//! Exactly-once subtasks that share one quota, and whose rows never run out.

use std::cell::RefCell;
use std::mem::take;
use std::rc::Rc;

use rand::seq::SliceRandom;

use super::load::{quota, reply};
use super::*;
use crate::fixtures::{EXACTLY_ONCE, settings};
use crate::policy::Allowance;

const TICK: Duration = Duration::from_millis(10);
const SECONDS: usize = 80;
const WORST_SECONDS: usize = 20;
const TIMEOUT: Duration = Duration::from_secs(20);
const LATENCY_MILLIS: u64 = 50;
const BENCHMARK: Job =
    Job { parallelism: 4, interval: Duration::from_secs(2), quota: 500.0, buffered: 0, seed: 0 };

#[derive(Clone, Copy, Debug)]
struct Job {
    parallelism: usize,
    interval: Duration,
    quota: f64,
    /// The records that a subtask must read before it comes to a barrier.
    buffered: usize,
    seed: u64,
}

#[derive(Debug)]
struct Outcome {
    used: f64,
    used_at_worst: f64,
    calls_a_task: f64,
    longest_checkpoint: Duration,
}

/// A writer and its committer, which take turns on one thread.
struct Subtask {
    committer: Run,
    allowance: Allowance,
    open: usize,
    sealed: usize,
    /// So many records from now.
    barrier_in: Option<usize>,
    is_notified: bool,
    /// When the commit began, and its tasks.
    commit: Option<(Instant, usize)>,
}

impl Subtask {
    /// A writer without room yields to Flink's notification, but not to a barrier.
    fn work(&mut self) {
        let now = self.committer.now().instant;
        if let Some((began, tasks)) = self.commit {
            if self.committer.shared.lock().status(Goal::Flushed).busy {
                return;
            }
            self.allowance.committed(&[0], tasks, now - began, now);
            self.commit = None;
        }
        if take(&mut self.is_notified) && self.sealed > 0 {
            return self.begin_commit(now);
        }
        while self.allowance.has_room(now) {
            if self.barrier_in == Some(0) {
                self.allowance.barrier((self.open > 0).then_some(0), now);
                self.sealed += take(&mut self.open);
            }
            self.allowance.stage(self.committer.settings.queues.queue.as_ref().unwrap(), 100, now);
            self.open += 1;
            self.barrier_in = self.barrier_in.and_then(|records| records.checked_sub(1));
        }
    }

    fn begin_commit(&mut self, now: Instant) {
        self.commit = Some((now, self.sealed));
        for _ in 0..take(&mut self.sealed) {
            let task = self.committer.task(FIXED, 0);
            self.committer.shared.submit(Pending::new(task, None), false);
        }
    }
}

impl Job {
    fn subtasks(self) -> Vec<Subtask> {
        let shared_quota = Rc::new(RefCell::new(quota(self.quota)));
        let subtask = |_| {
            let mut settings = settings(&[EXACTLY_ONCE, ("sink.staged.max-tasks", "3333")]);
            (settings.checkpoints.timeout, settings.parallelism) = (TIMEOUT, self.parallelism);
            let admits = shared_quota.clone();
            // Within a tick each subtask has its own time, and the quota's must not go back.
            let service = move |_: &Task, at: Duration| {
                let tick = TICK * at.div_duration_f64(TICK) as u32;
                reply(admits.borrow_mut()(tick), LATENCY_MILLIS)
            };
            let staged = settings.staged.as_ref().unwrap();
            Subtask {
                allowance: Allowance::new(&settings, staged, self.interval),
                committer: Run::of(settings, Box::new(service)),
                open: 0,
                sealed: 0,
                barrier_in: None,
                is_notified: false,
                commit: None,
            }
        };
        (0..self.parallelism).map(subtask).collect()
    }

    fn run(self) -> Outcome {
        let (mut subtasks, mut rng) = (self.subtasks(), SmallRng::seed_from_u64(self.seed));
        let (mut now, mut longest_checkpoint) = (Duration::ZERO, Duration::ZERO);
        let (mut next_trigger, mut triggered) = (self.interval, None);
        while now < self.interval + SECOND * SECONDS as u32 {
            if let Some(at) = triggered {
                longest_checkpoint = longest_checkpoint.max(now - at);
                if subtasks.iter().all(|subtask| subtask.barrier_in.is_none()) {
                    subtasks.iter_mut().for_each(|subtask| subtask.is_notified = true);
                    triggered = None;
                }
            } else if now >= next_trigger {
                subtasks.iter_mut().for_each(|subtask| subtask.barrier_in = Some(self.buffered));
                // Flink makes up for the triggers that a long checkpoint has held back.
                (next_trigger, triggered) = (next_trigger + self.interval, Some(now));
            }
            now += TICK;
            subtasks.shuffle(&mut rng);
            for subtask in &mut subtasks {
                subtask.work();
                subtask.committer.idle_until(now).unwrap();
            }
        }
        self.outcome(&subtasks, longest_checkpoint)
    }

    /// Counts from the first checkpoint, before which no task can be created.
    fn outcome(self, subtasks: &[Subtask], longest_checkpoint: Duration) -> Outcome {
        let runs = || subtasks.iter().map(|subtask| &subtask.committer);
        let mut created = [0.0; SECONDS + 1];
        for at in runs().flat_map(|run| run.created.values()) {
            created[(*at - self.interval).as_secs() as usize] += 1.0;
        }
        let used =
            |seconds: &[f64]| seconds.iter().sum::<f64>() / seconds.len() as f64 / self.quota;
        let calls: usize = runs().map(|run| run.calls.len()).sum();
        Outcome {
            used: used(&created[..SECONDS]),
            used_at_worst: created[..SECONDS].windows(WORST_SECONDS).map(used).fold(1.0, f64::min),
            calls_a_task: calls as f64 / created.iter().sum::<f64>(),
            longest_checkpoint,
        }
    }
}

fn assert_uses_quota_with_short_checkpoints(job: Job) -> Outcome {
    let outcome = job.run();
    let is_fast = outcome.used >= 0.8 && outcome.calls_a_task < 1.6;
    assert!(is_fast && outcome.longest_checkpoint < TIMEOUT * 3 / 5, "{job:?}: {outcome:?}");
    outcome
}

#[test]
fn four_subtasks_use_80_percent_of_a_quota_with_or_without_records_ahead_of_the_barrier() {
    let mut worst =
        Vec::from_iter((0..).zip([0, 0, 100, 100, 400, 400, 1000]).map(|(seed, buffered)| {
            assert_uses_quota_with_short_checkpoints(Job { buffered, seed, ..BENCHMARK })
                .used_at_worst
        }));
    // One long backoff at the end of a commit can spoil a run's worst stretch, hence the median.
    worst.sort_by(f64::total_cmp);
    assert!(worst[worst.len() / 2] >= 0.8, "{worst:?}");
}

#[test]
fn a_quota_is_used_by_1_to_16_subtasks_and_with_a_short_interval_or_a_low_rate() {
    for job in [
        Job { parallelism: 1, ..BENCHMARK },
        Job { parallelism: 2, buffered: 400, ..BENCHMARK },
        Job { parallelism: 16, buffered: 100, ..BENCHMARK },
        Job { interval: SECOND / 5, ..BENCHMARK },
        Job { quota: 50.0, ..BENCHMARK },
    ] {
        assert_uses_quota_with_short_checkpoints(job);
    }
}
