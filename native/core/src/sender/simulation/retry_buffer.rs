use rand::RngExt;
use rand::seq::IndexedRandom;

use super::faults::random_service;
use super::load::{quota, reply};
use super::*;

const MAX_WAIT: (&str, &str) = ("sink.flush.max-wait", "200");

fn is_sick(task: &Task) -> bool {
    task.queue.name.ends_with("sick")
}

/// When the last of these records got its task, in seconds.
fn last_created(run: &Run, records: impl Iterator<Item = u64>) -> f64 {
    records.map(|record| run.created[&record]).max().unwrap().as_secs_f64()
}

#[test]
fn at_random_checkpoints_and_restores_every_row_is_settled_or_carried_and_the_bounds_hold() {
    let mut carried_in_all = 0;
    for seed in 0..500 {
        let mut rng = SmallRng::seed_from_u64(seed);
        let [tasks, bytes, buffer, wait] =
            [20, 5000, 20_000, 500].map(|most| rng.random_range(1..most).to_string());
        let options = [
            ("sink.flush.max-wait", &*wait),
            ("sink.flush.max-carried-bytes", &*buffer),
            ("sink.in-flight.max-tasks", &*tasks),
            ("sink.in-flight.max-bytes", &*bytes),
            ("sink.rate-limit.tasks-per-second", "2.5"),
        ];
        let service = random_service(SmallRng::seed_from_u64(rng.random()), false);
        let mut run = Run::fanned_out(&options[..rng.random_range(1..=5)], service);
        for _ in 0..rng.random_range(1..8) {
            for _ in 0..rng.random_range(0..20) {
                run.write([FIXED, "b", "c"].choose(&mut rng).unwrap(), rng.random_range(0..500))
                    .unwrap();
            }
            let began = run.elapsed;
            let carried = run.checkpoint().unwrap();
            assert!(Some(run.elapsed - began) <= run.settings.flush_max_wait, "seed {seed}");
            let is_carried = |record| carried.iter().any(|task| task.record_number == Some(record));
            assert!(
                (1..=run.written).all(|record| run.is_settled(record) || is_carried(record)),
                "seed {seed}"
            );
            carried_in_all += carried.len();
            if rng.random_bool(0.4) {
                run.idle_until(run.elapsed + SECOND.mul_f64(rng.random())).unwrap();
                run.restore(&carried);
            }
        }
        run.flush().unwrap();
        assert!((1..=run.written).all(|record| run.is_settled(record)), "seed {seed}");
    }
    assert!(carried_in_all > 5000, "the schedules are too mild: {carried_in_all}");
}

#[test]
fn healthy_queues_keep_their_rate_beside_one_that_is_exhausted_and_past_a_call_without_an_answer() {
    let mut run = Run::fanned_out(&[MAX_WAIT], |task, at| match task.record_number {
        Some(1001) if at < 10 * SECOND => {
            Reply { outcome: Err(Failure::unreachable("silence")), after: 20 * SECOND }
        }
        _ => reply(!is_sick(task) || at > 40 * SECOND, 50),
    });
    for row in 0..8000 {
        let due = SECOND * row / 200;
        run.idle_until(due).unwrap();
        assert!(run.elapsed < due + SECOND / 4, "the stream stalls at {due:?}");
        run.write(["a", "b", "c", "sick"][row as usize % 4], 300).unwrap();
        if row % 400 == 399 {
            run.checkpoint().unwrap();
        }
    }
    assert!(run.created.len() >= 5990);
    run.flush().unwrap();
    assert_eq!(run.created.len(), 8000);
}

#[test]
fn a_queue_under_a_quota_does_not_hold_up_the_one_whose_rows_alternate_with_its_own() {
    let mut admits = quota(100.0);
    let mut run =
        Run::fanned_out(&[MAX_WAIT], move |task, at| reply(!is_sick(task) || admits(at), 50));
    (0..6000).try_for_each(|row| run.write(["a", "sick"][row % 2], 300)).unwrap();
    run.flush().unwrap();
    assert!(
        last_created(&run, (1..6000).step_by(2)) < 1.0 && run.seconds() < 35.0,
        "{}",
        run.seconds()
    );
}

#[test]
fn a_rate_limit_holds_up_only_the_queue_that_is_at_it() {
    for max_wait in [&[MAX_WAIT][..], &[]] {
        let limited = |rate| {
            Run::fanned_out(
                &[max_wait, &[("sink.rate-limit.tasks-per-second", rate)]].concat(),
                |_, _| Reply::ok(100),
            )
        };
        let mut run = limited("200");
        (1..=4000)
            .try_for_each(|row| run.write(if row % 100 == 0 { "quiet" } else { "busy" }, 300))
            .unwrap();
        run.flush().unwrap();
        assert!(last_created(&run, (100..=4000).step_by(100)) < 1.0);

        let mut run = limited("0.5");
        (0..200)
            .try_for_each(|row| run.write(&format!("q{row}"), 300))
            .and_then(|()| run.flush())
            .unwrap();
        assert!(run.seconds() < 0.2);
    }
}

#[test]
fn a_full_retry_buffer_pushes_back_and_drops_nothing() {
    let options =
        [MAX_WAIT, ("sink.flush.max-carried-bytes", "1000000"), ("sink.in-flight.max-tasks", "10")];
    let mut run = Run::fanned_out(&options, |_, at| reply(at > 100 * SECOND, 50));
    while run.seconds() < 100.0 {
        run.write("sick", 9744).unwrap();
    }
    assert_eq!(run.written, 100 + 10);
    run.flush().unwrap();
    assert_eq!(run.created.len(), 110);
}

#[test]
fn where_a_barrier_waits_the_retry_buffer_takes_only_what_drains_well_within_the_checkpoint_timeout()
 {
    let mut description = description(&[("sink.in-flight.max-tasks", "100")]);
    description.row_fields.push(rows_supply(Field::Queue));
    let mut settings = Settings::parse(&description).unwrap();
    settings.checkpoints.timeout = 20 * SECOND;
    let mut admits = quota(100.0);
    let mut run = Run::of(settings, Box::new(move |_, at| reply(admits(at), 50)));
    (0..5000).try_for_each(|_| run.write("sick", 300)).unwrap();
    let barrier = run.seconds();
    assert!(run.checkpoint().unwrap().is_empty() && run.created.len() == 5000);
    assert!((3.0..10.0).contains(&(run.seconds() - barrier)), "{}", run.seconds() - barrier);
}

#[test]
fn nothing_is_kept_for_a_healthy_queue_or_for_an_idle_one() {
    let mut run = Run::fanned_out(&[], |_, _| Reply::ok(1));
    (0..5000).try_for_each(|row| run.write(&format!("q{row}"), 0)).unwrap();
    assert_eq!(run.engine.queues_kept(), 0);

    let mut run = Run::fanned_out(&[("sink.rate-limit.tasks-per-second", "5")], |_, at| {
        reply(at > SECOND, 1)
    });
    (0..500)
        .try_for_each(|row| run.write(&format!("q{row}"), 0))
        .and_then(|()| run.flush())
        .unwrap();
    assert_eq!(run.engine.queues_kept(), 500);
    run.idle_until(15 * SECOND).unwrap();
    assert_eq!(run.engine.queues_kept(), 0);
}
