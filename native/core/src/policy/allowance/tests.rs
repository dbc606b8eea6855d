use super::*;
use crate::fixtures::settings;
use crate::policy::Budget;

const SECOND: Duration = Duration::from_secs(1);
const RATE_LIMIT: (&str, &str) = ("sink.rate-limit.tasks-per-second", "50");

/// A writer with a backlog, in a job that checkpoints every 10 s.
struct Writer {
    allowance: Allowance,
    queue: Arc<Queue>,
    task_bytes: usize,
    now: Instant,
    barriers: u32,
}

impl Writer {
    fn new(timeout_seconds: u32, task_bytes: usize, options: &[(&str, &str)]) -> Self {
        let mut settings =
            settings(&[&[("sink.delivery-guarantee", "exactly-once")], options].concat());
        settings.checkpoints.timeout = timeout_seconds * SECOND;
        Self {
            allowance: Allowance::new(&settings, settings.staged.as_ref().unwrap(), 10 * SECOND),
            queue: settings.queues.queue.unwrap(),
            task_bytes,
            now: Instant::now(),
            barriers: 0,
        }
    }

    /// Returns all that is not committed.
    fn stage_for(&mut self, seconds: u32) -> usize {
        for end in [self.now, self.now + seconds * SECOND] {
            self.now = end;
            while self.allowance.has_room(end) {
                self.allowance.stage(&self.queue, self.task_bytes, end);
            }
        }
        self.allowance.uncommitted().tasks
    }

    fn barrier(&mut self) {
        self.barriers += 1;
        self.allowance.barrier(Some(self.barriers), self.now);
    }

    fn commit_in(&mut self, tasks: usize, took: Duration) {
        self.now += took;
        self.allowance.committed(&[self.barriers], tasks, took, self.now);
    }

    /// Stages for an interval, commits at this rate, and takes a barrier that has come meanwhile.
    /// Returns how many tasks that was.
    fn checkpoint(&mut self, tasks_per_second: f64) -> usize {
        let tasks = self.stage_for(10);
        self.barrier();
        self.commit_in(tasks, SECOND.mul_f64(tasks as f64 / tasks_per_second));
        self.allowance.barrier(None, self.now);
        tasks
    }
}

#[test]
fn an_interval_stages_what_the_tightest_limit_allows() {
    let few = ("sink.staged.max-tasks", "1000");
    assert_eq!(Writer::new(600, 100, &[few]).stage_for(0), 250);
    assert_eq!(Writer::new(600, 100, &[few]).stage_for(10), 1000);
    assert_eq!(Writer::new(600, 1 << 20, &[]).stage_for(10), 64);
    assert_eq!(Writer::new(600, 100, &[RATE_LIMIT]).stage_for(10), 500);
    assert_eq!(Writer::new(20, 100, &[]).stage_for(10), 1000);
}

#[test]
fn staging_follows_the_rate_that_commits_reach() {
    let mut writer = Writer::new(20, 100, &[]);
    let quick = [(); 5].map(|()| writer.checkpoint(1e6));
    assert_eq!(quick, [1000, 4000, 16_000, 64_000, 100_000]);

    let mut writer = Writer::new(20, 100, &[]);
    let slow = [(); 6].map(|()| writer.checkpoint(500.0));
    assert!(slow.iter().all(|&tasks| tasks <= 5001) && slow[5] >= 4999, "{slow:?}");
    writer.checkpoint(50.0);
    assert!((499..=501).contains(&writer.checkpoint(50.0)));
}

#[test]
fn an_overdue_barrier_is_let_through_but_not_past_the_rate_limit() {
    assert!(Writer::new(600, 100, &[("sink.staged.max-tasks", "100")]).stage_for(80) >= 12_800);
    assert_eq!(Writer::new(600, 100, &[RATE_LIMIT]).stage_for(80), 4000);
}

/// Its limit of 1,000 tasks doubles every 10 s for a barrier that Flink has sent.
fn writer_after_a_commit_of(seconds: u32) -> Writer {
    let mut writer = Writer::new(160, 100, &[("sink.staged.max-tasks", "1000")]);
    (0..5000).for_each(|_| writer.allowance.stage(&writer.queue, 100, writer.now));
    writer.barrier();
    writer.commit_in(5000, seconds * SECOND);
    writer
}

#[test]
fn records_ahead_of_a_barrier_that_was_sent_during_the_commit_pass_at_once() {
    let at_once = [9, 10, 30].map(|seconds| writer_after_a_commit_of(seconds).stage_for(0));
    assert_eq!(at_once, [250, 1000, 4000]);
}

#[test]
fn no_way_is_made_for_a_barrier_that_has_passed_or_may_have_expired_or_may_not_be_due() {
    let mut passed = writer_after_a_commit_of(30);
    passed.allowance.barrier(None, passed.now);
    let mut with_a_longer_interval_during_backlog = writer_after_a_commit_of(30);
    with_a_longer_interval_during_backlog.allowance.longest_interval = 60.0;
    let expired = writer_after_a_commit_of(160);
    for mut writer in [passed, with_a_longer_interval_during_backlog, expired] {
        assert_eq!(writer.stage_for(0), 250);
    }
}

#[test]
fn no_barrier_is_overdue_while_the_last_checkpoint_is_incomplete() {
    let mut writer = Writer::new(600, 100, &[("sink.staged.max-tasks", "100")]);
    writer.stage_for(10);
    writer.barrier();
    assert!((101..150).contains(&writer.stage_for(100)));
}

#[test]
fn checkpoints_that_fail_free_nothing_and_end_at_the_ceiling_after_a_whole_timeout() {
    let mut writer = Writer::new(600, 1 << 20, &[]);
    for _ in 0..61 {
        assert!(!writer.allowance.is_past_ceiling());
        writer.stage_for(10);
        writer.barrier();
    }
    assert_eq!(writer.allowance.uncommitted().tasks, 64 * CEILING);
    writer.stage_for(10);
    assert!(writer.allowance.is_past_ceiling());
}

#[test]
fn by_default_a_writer_stages_half_its_share_of_the_budget_as_it_is_compressed() {
    let staged = |options: &[(&str, &str)], saved: usize| {
        let budget: &Budget = Box::leak(Box::default());
        let mut writer = Writer::new(600, 1 << 20, options);
        let _others = [(); 3].map(|()| budget.join(960 << 20));
        writer.allowance.bytes.keep_within(budget.join(960 << 20));
        writer.allowance.stage(&writer.queue, 0, writer.now);
        while writer.allowance.has_room(writer.now + 10 * SECOND) {
            writer.allowance.stage(&writer.queue, 1 << 20, writer.now + 10 * SECOND);
            writer.allowance.packed(saved);
        }
        writer.allowance.uncommitted().tasks - 1
    };
    assert_eq!([staged(&[], 0), staged(&[], 3 << 18)], [10, 40]);
    assert_eq!(staged(&[("sink.staged.max-bytes", "20971520")], 3 << 18), 20);
}

#[test]
fn a_share_that_shrinks_takes_no_writer_past_its_ceiling() {
    let budget: &Budget = Box::leak(Box::default());
    let mut writer = Writer::new(600, 1 << 20, &[]);
    writer.allowance.bytes.keep_within(budget.join(480 << 20));
    assert_eq!(writer.stage_for(10), 20);
    let _others = [(); 7].map(|()| budget.join(480 << 20));
    writer.allowance.packed(0);
    assert!(!writer.allowance.is_past_ceiling());
    writer.checkpoint(1e6);
    assert_eq!(writer.stage_for(10), 3);
}

#[test]
fn a_drain_is_not_paced() {
    let mut writer = Writer::new(600, 100, &[RATE_LIMIT]);
    writer.stage_for(0);
    writer.allowance.start_drain();
    assert!(writer.allowance.has_room(writer.now));
}

#[test]
fn a_writer_that_is_far_past_a_lowered_limit_still_takes_the_next_barrier_soon() {
    for task_bytes in [100, 1 << 20] {
        let mut writer = Writer::new(20, task_bytes, &[]);
        writer.stage_for(10);
        writer.barrier();
        (0..3000).for_each(|_| writer.allowance.stage(&writer.queue, task_bytes, writer.now));
        writer.allowance.committed(&[1], 1000, 20 * SECOND, writer.now);
        assert!(writer.allowance.has_room(writer.now + SECOND));
    }
}
