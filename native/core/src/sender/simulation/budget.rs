use super::*;
use crate::policy::Budget;

const MIB: usize = 1 << 20;
const MAX_WAIT: (&str, &str) = ("sink.flush.max-wait", "200");

/// Subtasks on a heap of 512 MiB, whose service is down for a minute.
fn subtasks(count: usize, options: &[(&str, &str)]) -> Vec<Run> {
    let budget: &Budget = Box::leak(Box::default());
    let subtask = |_| {
        let run = Run::new(options, |_, at| match at.as_secs() {
            ..60 => Reply::status(5, Code::Unavailable),
            _ => Reply::ok(5),
        });
        run.shared.lock().capacity.keep_within(budget.join(512 * MIB));
        run
    };
    (0..count).map(subtask).collect()
}

/// Writes until the subtask pushes back for ten seconds, and returns what it then holds.
fn fill(run: &mut Run, body_bytes: usize) -> usize {
    while !run.shared.lock().status(Goal::Room).busy {
        let task = run.task(FIXED, body_bytes);
        run.shared.submit(Pending::new(task, None), true);
        run.wait(Goal::Room, Some(10 * SECOND)).unwrap();
    }
    run.shared.lock().capacity.unsettled.bytes
}

#[test]
fn in_an_outage_any_number_of_subtasks_hold_one_budget_and_then_go_on() {
    for (count, body_bytes) in [(1, 10_000), (4, 10_000), (8, 10_000), (1, 900_000), (8, 900_000)] {
        let mut runs = subtasks(count, &[MAX_WAIT]);
        runs.iter_mut().for_each(|run| run.idle_until(SECOND).unwrap());
        let held: usize = runs.iter_mut().map(|run| fill(run, body_bytes)).sum();
        assert!((30 * MIB..44 * MIB + count * body_bytes).contains(&held), "{count}: {held}");
        for run in &mut runs {
            run.flush().unwrap();
            assert_eq!(run.created.len() as u64, run.written);
        }
    }
}

#[test]
fn limits_that_the_user_sets_hold_whatever_the_budget() {
    let limits = [
        MAX_WAIT,
        ("sink.in-flight.max-bytes", "9000000"),
        ("sink.flush.max-carried-bytes", "60000000"),
    ];
    for run in &mut subtasks(2, &limits) {
        assert!((67_000_000..70_000_000).contains(&fill(run, 900_000)));
    }
}
