use rand::RngExt;
use rand::seq::IndexedRandom;

use super::scopes::{TENANTS, is_for, stream};
use super::*;

const MAX_WAIT: (&str, &str) = ("sink.flush.max-wait", "200");
const FAULTS: [Code; 2] = [Code::ResourceExhausted, Code::Unavailable];

fn dead_lettering(
    options: &[(&str, &str)],
    service: impl FnMut(&Task, Duration) -> Reply + 'static,
) -> Run {
    let mut description = description(options);
    description.row_fields.push(rows_supply(Field::Queue));
    description.keeps_bad_rows = true;
    Run::of(Settings::parse(&description).unwrap(), Box::new(service))
}

fn down(queues: &'static [&str], code: Code) -> impl FnMut(&Task, Duration) -> Reply {
    move |task, _| match queues.iter().any(|queue| is_for(task, queue)) {
        true => Reply::status(5, code),
        false => Reply::ok(50),
    }
}

#[test]
fn one_queue_that_is_down_costs_its_own_rows_and_one_timeout() {
    for (code, options) in FAULTS.into_iter().zip([&[][..], &[MAX_WAIT]]) {
        let mut run = dead_lettering(options, down(&["a"], code));
        stream(&mut run, &TENANTS, 8, 400).and_then(|()| run.flush()).unwrap();
        assert_eq!((run.bad_rows.len(), run.created.len()), (800, 2400));
        assert!(run.bad_rows.iter().all(|record| record % 4 == 1));
        assert!(run.seconds() < 730.0, "{}", run.seconds());
    }
}

#[test]
fn the_last_queue_that_works_shows_that_the_service_is_up() {
    let mut run = dead_lettering(&[MAX_WAIT], down(&["a", "b", "c"], Code::Unavailable));
    stream(&mut run, &TENANTS, 4, 400).and_then(|()| run.flush()).unwrap();
    assert_eq!((run.bad_rows.len(), run.created.len()), (1200, 400));
}

#[test]
fn a_queue_that_was_given_up_comes_back_by_itself() {
    let mut run = dead_lettering(&[MAX_WAIT], |task, at| match at.as_secs() {
        ..400 if is_for(task, "a") => Reply::status(5, Code::Unavailable),
        _ => Reply::ok(50),
    });
    stream(&mut run, &TENANTS, 4, 230).unwrap();
    assert!(run.bad_rows.is_empty());
    stream(&mut run, &TENANTS, 4, 130).unwrap();
    let bad_rows = run.bad_rows.len();
    stream(&mut run, &TENANTS, 4, 100).and_then(|()| run.flush()).unwrap();
    assert!(bad_rows > 250 && run.bad_rows.len() == bad_rows, "{bad_rows}");
}

#[test]
fn a_queue_that_takes_other_tasks_loses_only_the_one_that_ran_out_of_time() {
    let mut run = dead_lettering(&[MAX_WAIT], |task, _| match task.record_number {
        Some(1) => Reply::status(5, Code::ResourceExhausted),
        _ => Reply::ok(50),
    });
    stream(&mut run, &TENANTS, 4, 400).and_then(|()| run.flush()).unwrap();
    assert_eq!(Vec::from_iter(run.bad_rows), [1]);
}

#[test]
fn the_job_fails_if_no_letter_would_be_kept_or_the_fault_may_not_be_the_queues() {
    let no_answer = |task: &Task, _| match is_for(task, "a") {
        true => Reply { outcome: Err(Failure::unreachable("reset")), ..Reply::ok(5) },
        false => Reply::ok(50),
    };
    for (mut run, queues) in [
        (Run::fanned_out(&[], down(&["a"], Code::Unavailable)), &TENANTS[..]),
        (dead_lettering(&[], down(&[FIXED], Code::Unavailable)), &[FIXED, "a", "b"]),
        (dead_lettering(&[], down(&["a"], Code::Unavailable)), &["a"]),
        (dead_lettering(&[], no_answer), &TENANTS),
    ] {
        let reason = stream(&mut run, queues, 4, 10).unwrap_err();
        assert!(reason.contains("Gave up after 5 min") && run.bad_rows.is_empty(), "{reason}");
    }
}

#[test]
fn an_outage_of_the_whole_service_fails_the_job_however_it_spreads() {
    let names = Vec::from_iter((0..300).map(|n| format!("tenant-{n}")));
    let names = Vec::from_iter(names.iter().map(String::as_str));
    for seed in 0..12 {
        let mut rng = SmallRng::seed_from_u64(seed);
        let queues = &names[..*[2, 4, 20, 300].choose(&mut rng).unwrap()];
        let options = &[MAX_WAIT][..rng.random_range(0..=1)];
        let (code, spread) = (*FAULTS.choose(&mut rng).unwrap(), rng.random_range(1..5000));
        let mut run = dead_lettering(options, move |_, at| {
            match at.as_millis() < 3000 + rng.random_range(0..spread) {
                true => Reply::ok(rng.random_range(1..100)),
                false => Reply::status(rng.random_range(1..100), code),
            }
        });
        let outcome = stream(&mut run, queues, 10, 400);
        // A barrier that blocks as the outage begins hides that the other queues are down too.
        let most_letters = if options.is_empty() { 10 } else { 0 };
        assert!(
            outcome.is_err() && run.bad_rows.len() <= most_letters,
            "seed {seed}: {}",
            run.bad_rows.len()
        );
    }
}
