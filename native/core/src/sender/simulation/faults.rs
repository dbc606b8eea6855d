use rand::RngExt;
use rand::seq::IndexedRandom;

use super::*;

const TRANSIENT: [Code; 6] = [
    Code::Unavailable,
    Code::DeadlineExceeded,
    Code::ResourceExhausted,
    Code::Internal,
    Code::Unknown,
    Code::Aborted,
];

/// Has outages and a share of faults. Only a hostile one gives answers that may fail the job.
pub fn random_service(mut rng: SmallRng, hostile: bool) -> impl FnMut(&Task, Duration) -> Reply {
    let faults = rng.random_range(0.0..0.4);
    let outage_start = SECOND.mul_f64(rng.random_range(0.0..5.0));
    let outage =
        outage_start..outage_start + SECOND * rng.random_range(0..if hostile { 600 } else { 60 });
    move |_, at| {
        let millis = rng.random_range(0..200);
        if !outage.contains(&at) && !rng.random_bool(faults) {
            return Reply::ok(millis);
        }
        match rng.random_range(0..20) {
            0 => Reply { outcome: Err(Failure::unreachable("silence")), after: 20 * SECOND },
            1 | 2 => Reply { outcome: Err(Failure::unreachable("reset")), ..Reply::ok(millis) },
            3 if !outage.contains(&at) => Reply::status(millis, Code::AlreadyExists),
            4 if !outage.contains(&at) => {
                Reply::refusal(millis, Code::InvalidArgument, "Task size too large")
            }
            5 if hostile => Reply::status(millis, Code::from_i32(rng.random_range(1..=16))),
            _ => Reply::status(millis, *TRANSIENT.choose(&mut rng).unwrap()),
        }
    }
}

fn write_and_flush_at_random(run: &mut Run, rng: &mut SmallRng) -> Result<(), String> {
    for _ in 0..rng.random_range(1..4) {
        for _ in 0..rng.random_range(0..12) {
            run.write([FIXED, "b", "c"].choose(rng).unwrap(), rng.random_range(0..500))?;
        }
        run.flush()?;
        assert!((1..=run.written).all(|record| run.is_settled(record)), "a flush passed a task");
    }
    Ok(())
}

#[test]
fn under_random_faults_no_flush_passes_a_task_the_bounds_hold_and_every_wait_ends() {
    let mut failed_jobs = 0;
    for seed in 0..3000 {
        let mut rng = SmallRng::seed_from_u64(seed);
        let hostile = seed % 4 == 0;
        let (tasks, bytes) =
            (rng.random_range(1..20).to_string(), rng.random_range(1..5000).to_string());
        let options = [
            ("sink.in-flight.max-tasks", &*tasks),
            ("sink.in-flight.max-bytes", &*bytes),
            ("sink.rate-limit.tasks-per-second", "2.5"),
        ];
        let service = random_service(SmallRng::seed_from_u64(rng.random()), hostile);
        let mut run = Run::fanned_out(&options[..rng.random_range(0..=3)], service);
        println!("seed {seed}");
        let outcome = write_and_flush_at_random(&mut run, &mut rng);
        assert!(hostile || outcome.is_ok(), "{outcome:?}");
        if outcome.is_err() {
            assert_eq!(run.flush(), outcome, "a failed client stays failed");
            failed_jobs += 1;
        }
    }
    assert!(failed_jobs > 100, "the hostile schedules are too mild: {failed_jobs}");
}

#[test]
fn a_one_minute_outage_fails_nothing_and_is_probed_gently() {
    let mut run = Run::new(&[], |_, at| match at.as_secs() {
        1..=60 => Reply::status(50, Code::Unavailable),
        _ => Reply::ok(50),
    });
    (0..40_000).try_for_each(|_| run.write(FIXED, 0)).unwrap();
    run.flush().unwrap();
    assert!(run.calls.iter().filter(|(at, _)| (5..60).contains(&at.as_secs())).count() < 600);
    assert!(run.seconds() < 75.0, "{}", run.seconds());
}

#[test]
fn an_endless_outage_fails_the_job_at_the_recovery_timeout() {
    let mut run = Run::new(&[], |_, _| Reply::status(0, Code::Internal));
    run.write(FIXED, 0).unwrap();
    let reason = run.flush().unwrap_err();
    assert!(
        reason.contains("Gave up after 5 min") && reason.contains("'sink.recovery.timeout'"),
        "{reason}"
    );
    assert_eq!(run.elapsed, 300 * SECOND);
}

#[test]
fn attempts_are_counted_as_the_options_say() {
    for (code, options, attempts) in [
        (Code::Unavailable, &[("sink.recovery.max-attempts", "4")][..], 4),
        (Code::NotFound, &[], 3),
        (Code::FailedPrecondition, &[("sink.recovery.not-found.max-attempts", "1")], 1),
        (Code::PermissionDenied, &[], 1),
    ] {
        let mut run = Run::new(options, move |_, _| Reply::status(1, code));
        run.write(FIXED, 0).unwrap();
        assert!(run.flush().is_err());
        assert_eq!((run.calls.len(), run.bad_rows.len()), (attempts, 0), "{code:?}");
    }
}

#[test]
fn a_retry_waits_as_long_as_the_service_asks() {
    let asks = Failure {
        retry_after: Some(42 * SECOND),
        ..Failure::new(Origin::Service, Code::ResourceExhausted, "")
    };
    let mut outcomes = vec![Ok(()), Err(asks)];
    let mut run = Run::new(&[], move |_, _| Reply {
        outcome: outcomes.pop().unwrap(),
        after: Duration::ZERO,
    });
    run.write(FIXED, 0).unwrap();
    run.flush().unwrap();
    assert_eq!(run.calls[1].0, 42 * SECOND);
}

#[test]
fn no_attempt_starts_after_a_tasks_deadline() {
    let mut run = Run::new(&[], |_, _| Reply::status(1, Code::Internal));
    let task = run.task(FIXED, 0);
    run.submit(Pending::new(task, Some(NOW_MILLIS + 30_000))).unwrap();
    run.flush().unwrap();
    assert_eq!(run.past_deadline, 1);
    assert!(run.calls.len() > 5 && run.calls.iter().all(|(at, _)| at.as_millis() <= 30_000));
}
