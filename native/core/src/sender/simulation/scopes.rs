use rand::RngExt;
use rand::seq::IndexedRandom;

use super::*;
use crate::request::Source;

const DENIED: &str = "The principal lacks IAM permission \"cloudtasks.tasks.create\"";
pub const TENANTS: [&str; 4] = ["a", "b", "c", "d"];

pub fn is_for(task: &Task, queue: &str) -> bool {
    task.queue.name.rsplit('/').next() == Some(queue)
}

/// Writes to the queues in turn at this rate, with a checkpoint each second.
pub fn stream(run: &mut Run, queues: &[&str], per_second: u32, seconds: u32) -> Result<(), String> {
    for _ in 0..seconds {
        for _ in 0..per_second {
            run.write(queues[run.written as usize % queues.len()], 0)?;
            run.idle_until(run.elapsed + SECOND / per_second)?;
        }
        run.checkpoint()?;
    }
    Ok(())
}

#[test]
fn no_fault_of_the_sink_ever_discards_a_row() {
    let faults = [
        (Code::InvalidArgument, "Location 'us-central' is not a valid location"),
        (Code::InvalidArgument, "Invalid resource field value in the request."),
        (Code::InvalidArgument, "Missing x-goog-request-params"),
        (Code::InvalidArgument, "service_account_email must be set"),
        (Code::PermissionDenied, "lacks IAM permission \"iam.serviceAccounts.actAs\""),
        (Code::PermissionDenied, "Permission denied on resource project shop."),
        (Code::PermissionDenied, DENIED),
        (Code::NotFound, "Requested entity was not found."),
        (Code::NotFound, "Queue does not exist."),
        (Code::Unauthenticated, ""),
        (Code::Unavailable, ""),
    ];
    for seed in 0..300 {
        let mut rng = SmallRng::seed_from_u64(seed);
        let (code, text) = *faults.choose(&mut rng).unwrap();
        let begins = SECOND * rng.random_range(0..4);
        let queues = [&TENANTS[..], &TENANTS[..2], &[FIXED], &["a", FIXED]][rng.random_range(0..4)];
        let options = &[("sink.flush.max-wait", "200")][..rng.random_range(0..=1)];
        let mut run = Run::fanned_out(options, move |_, at| match rng.random_range(1..100) {
            millis if at < begins => Reply::ok(millis),
            millis => Reply::refusal(millis, code, text),
        });
        let outcome = (0..400).try_for_each(|second| {
            for _ in 0..[4, 20][seed as usize % 2] {
                let queue = queues[run.written as usize % queues.len()];
                let task = Task { account: Some(Source::Job), ..run.task(queue, 0) };
                run.submit(Pending::new(task, None))?;
            }
            run.idle_until(SECOND * second)?;
            run.checkpoint().map(drop)
        });
        assert!(outcome.is_err() && run.bad_rows.is_empty(), "seed {seed}: {text} {outcome:?}");
    }
}

#[test]
fn a_text_that_we_do_not_know_fails_the_job_at_the_hundredth_unless_the_limit_is_lifted() {
    let unknown = |_: &Task, _| Reply::refusal(1, Code::InvalidArgument, "Something new");
    let mut run = Run::new(&[], unknown);
    let reason = stream(&mut run, &[FIXED], 50, 10).unwrap_err();
    assert!(
        reason.contains("100 times") && reason.contains("'sink.recovery.max-consecutive-refusals'")
    );
    assert_eq!(run.calls.len(), 100);

    let mut run = Run::new(&[("sink.recovery.max-consecutive-refusals", "0")], unknown);
    stream(&mut run, &[FIXED], 50, 10).unwrap();
    assert_eq!(run.bad_rows.len(), 500);

    let mut run = Run::new(&[], move |task, at| match task.record_number.unwrap() % 100 {
        0 => Reply::ok(1),
        _ => unknown(task, at),
    });
    stream(&mut run, &[FIXED], 50, 10).unwrap();
    assert_eq!(run.bad_rows.len(), 495);
}

#[test]
fn new_queues_that_are_missing_for_a_while_lose_no_row() {
    for queues in [&TENANTS[..1], &TENANTS] {
        let mut run = Run::fanned_out(&[], |_, at| match at.as_secs() {
            ..60 => Reply::status(50, Code::NotFound),
            _ => Reply::ok(50),
        });
        stream(&mut run, queues, 300, 1).unwrap();
        assert_eq!(run.created.len(), 300);
        assert!(
            run.seconds() < 63.0 && run.calls.len() < 600 + queues.len() * 700,
            "{}",
            run.calls.len()
        );
    }
}

#[test]
fn one_tenants_burst_into_a_queue_that_is_gone_costs_only_its_rows() {
    for (code, text) in
        [(Code::NotFound, ""), (Code::FailedPrecondition, ""), (Code::PermissionDenied, DENIED)]
    {
        let mut run =
            Run::fanned_out(&[], move |task, at| match is_for(task, "a") && at >= SECOND {
                true => Reply::refusal(50, code, text),
                false => Reply::ok(50),
            });
        stream(&mut run, &TENANTS, 4, 2).unwrap();
        let (began, calls) = (run.elapsed, run.calls.len());
        assert!((91.0..93.0).contains(&run.seconds()), "{}", run.seconds());
        stream(&mut run, &["a"], 500, 10).unwrap();
        assert_eq!((run.bad_rows.len(), run.created.len()), (5001, 7));
        assert!(run.elapsed - began < 11 * SECOND && run.calls.len() - calls <= 2);
    }
}

#[test]
fn a_queue_that_is_repaired_after_its_grace_comes_back_by_itself() {
    let options = [("sink.recovery.queue-grace", "2000")];
    let mut run = Run::fanned_out(&options, |_, at| match at.as_secs() {
        ..10 => Reply::status(50, Code::NotFound),
        _ => Reply::ok(50),
    });
    stream(&mut run, &["a"], 10, 30).unwrap();
    assert!(run.created.values().min().unwrap().as_secs() < 16 && run.created.len() > 140);

    let mut run = Run::fanned_out(&options, |_, at| match at.as_secs() {
        ..10 => Reply::status(50, Code::NotFound),
        _ => Reply::ok(50),
    });
    run.write("a", 0).and_then(|()| run.idle_until(60 * SECOND)).unwrap();
    (0..100).try_for_each(|_| run.write("a", 0)).and_then(|()| run.flush()).unwrap();
    assert_eq!(
        (run.bad_rows.len(), run.created.len()),
        (1, 100),
        "a burst must wait for its probe"
    );
}

#[test]
fn a_role_that_is_revoked_from_the_only_queue_in_use_fails_the_job() {
    let mut run = Run::fanned_out(&[], |_, at| match at.as_secs() {
        ..2 => Reply::ok(50),
        _ => Reply::refusal(50, Code::PermissionDenied, DENIED),
    });
    assert!(stream(&mut run, &["a"], 10, 200).unwrap_err().contains("roles/cloudtasks.enqueuer"));
    assert!(run.bad_rows.is_empty());
}

#[test]
fn a_role_that_is_revoked_while_calls_still_succeed_fails_the_job() {
    for seed in 0..100 {
        let mut rng = SmallRng::seed_from_u64(seed);
        let queues = &TENANTS[..rng.random_range(2..=4)];
        let options = &[("sink.flush.max-wait", "200")][..rng.random_range(0..=1)];
        let mut run = Run::fanned_out(options, move |_, at| {
            match at.as_millis() < rng.random_range(1100..1900) {
                true => Reply::ok(rng.random_range(30..100)),
                false => Reply::refusal(10, Code::PermissionDenied, DENIED),
            }
        });
        let outcome = stream(&mut run, queues, 100, 100);
        assert!(outcome.is_err() && run.bad_rows.is_empty(), "seed {seed}");
    }
}

#[test]
fn until_a_task_exists_one_denied_queue_trips_the_circuit_breaker_by_its_rows_and_not_its_retries()
{
    for (rows, fails) in [(99, false), (100, true)] {
        let mut run =
            Run::fanned_out(&[], |_, _| Reply::refusal(50, Code::PermissionDenied, DENIED));
        let outcome = (0..rows).try_for_each(|_| run.write("a", 0)).and_then(|()| run.flush());
        assert_eq!((outcome.is_err(), run.bad_rows.is_empty()), (fails, fails));
    }
}

#[test]
fn refusals_that_overtake_successes_do_not_trip_the_circuit_breaker() {
    for (code, text) in [(Code::InvalidArgument, "Something new"), (Code::PermissionDenied, DENIED)]
    {
        let mut run =
            Run::fanned_out(&[], move |task, _| match is_for(task, "a") || is_for(task, "b") {
                true => Reply::refusal(5, code, text),
                false => Reply::ok(50),
            });
        (0..800).try_for_each(|n| run.write(TENANTS[n % 4], 0)).and_then(|()| run.flush()).unwrap();
        assert_eq!((run.bad_rows.len(), run.created.len()), (400, 400));
    }
}

#[test]
fn rows_that_are_refused_without_a_call_count_towards_the_circuit_breaker() {
    let mut run = Run::fanned_out(&[("sink.recovery.queue-grace", "0")], |_, _| {
        Reply::status(1, Code::NotFound)
    });
    assert!(stream(&mut run, &TENANTS, 100, 3).unwrap_err().contains("100 times"));
    assert!(run.bad_rows.len() < 100);
}

#[test]
fn a_chosen_queue_that_is_late_keeps_its_grace_whichever_not_found_option_is_set() {
    for (option, value) in
        [("max-attempts", "3"), ("initial-backoff", "500"), ("max-backoff", "2000")]
    {
        let key = format!("sink.recovery.not-found.{option}");
        let mut run = Run::fanned_out(&[(&key, value)], |_, at| match at.as_secs() {
            ..20 => Reply::status(1, Code::NotFound),
            _ => Reply::ok(1),
        });
        run.write("a", 0).and_then(|()| run.flush()).unwrap();
        assert_eq!((run.created.len(), run.bad_rows.len()), (1, 0), "{key}");
    }
}

#[test]
fn any_number_of_tasks_for_a_former_queue_are_bad_rows() {
    let mut run = Run::new(&[], |_, _| Reply::status(1, Code::NotFound));
    for _ in 0..600 {
        let task = Task { queue_choice: QueueChoice::Nothing, ..run.task("emials", 0) };
        run.submit(Pending::new(task, None)).unwrap();
    }
    run.flush().unwrap();
    assert_eq!(run.bad_rows.len(), 600);
    assert!(run.calls.iter().all(|(_, queue)| queue.ends_with("/emials")));
}

#[test]
fn a_new_grant_gets_seven_minutes_where_no_barrier_waits_for_it() {
    const MAX_WAIT: (&str, &str) = ("sink.flush.max-wait", "200");
    for (options, code, given_up_after) in [
        (&[MAX_WAIT][..], Code::PermissionDenied, 420),
        (&[MAX_WAIT], Code::NotFound, 90),
        (&[], Code::PermissionDenied, 90),
        (&[MAX_WAIT, ("sink.recovery.queue-grace", "30000")], Code::PermissionDenied, 30),
    ] {
        let mut run = Run::fanned_out(options, move |task, _| match is_for(task, "a") {
            true => Reply::status(1, code),
            false => Reply::ok(1),
        });
        stream(&mut run, &TENANTS, 4, 1).and_then(|()| run.flush()).unwrap();
        assert_eq!((run.elapsed.as_secs(), run.bad_rows.len()), (given_up_after, 1));
    }
}

#[test]
fn a_failed_precondition_is_called_a_missing_queue_only_if_it_says_so() {
    for (text, is_missing) in [("Queue does not exist", true), ("The key is disabled", false)] {
        let mut run = Run::new(&[], move |_, _| Reply::refusal(1, Code::FailedPrecondition, text));
        let reason = run.write(FIXED, 0).and_then(|()| run.flush()).unwrap_err();
        assert!(reason.contains(text), "{reason}");
        assert_eq!(reason.contains("not found"), is_missing, "{reason}");
        assert_eq!(reason.contains("Create the queue"), is_missing, "{reason}");
    }
}

#[test]
fn the_circuit_breaker_counts_a_batchs_rows_unless_they_are_kept() {
    for (keeps_bad_rows, refused_before_it_opens) in [(false, 2), (true, 99)] {
        let settings = Settings { keeps_bad_rows, ..crate::fixtures::settings(&[]) };
        let refuse = |_: &Task, _| Reply::refusal(1, Code::InvalidArgument, "Something new");
        let mut run = Run::of(settings, Box::new(refuse));
        let failure = (0..200).try_for_each(|_| {
            let batch = Task { batch_rows: 40, ..run.task(FIXED, 0) };
            run.submit(Pending::new(batch, None))?;
            run.flush()
        });
        assert!(failure.unwrap_err().contains("the circuit breaker"));
        assert_eq!(run.bad_rows.len(), refused_before_it_opens);
    }
}
