use super::*;

const NO_GRACE: (&str, &str) = ("sink.recovery.queue-grace", "0");

fn missing_for_ten_seconds(_: &Task, at: Duration) -> Reply {
    if at < 10 * SECOND { Reply::status(50, Code::NotFound) } else { Reply::ok(50) }
}

#[test]
fn rows_of_a_queue_that_is_given_up_do_not_wait_for_its_rate_limit() {
    let options = [NO_GRACE, ("sink.rate-limit.tasks-per-second", "0.1")];
    let mut run = Run::fanned_out(&options, missing_for_ten_seconds);
    (0..50).try_for_each(|_| run.write("a", 0)).and_then(|()| run.flush()).unwrap();
    assert_eq!((run.bad_rows.len(), run.calls.len()), (50, 1));
    assert!(run.elapsed < SECOND, "{}", run.seconds());
}

#[test]
fn a_queue_that_is_still_missing_gets_one_probe_for_a_whole_burst() {
    let mut run = Run::fanned_out(&[NO_GRACE], missing_for_ten_seconds);
    run.write("a", 0).and_then(|()| run.idle_until(6 * SECOND)).unwrap();
    (0..50).try_for_each(|_| run.write("a", 0)).and_then(|()| run.flush()).unwrap();
    assert_eq!((run.bad_rows.len(), run.calls.len()), (51, 2));
}

#[test]
fn a_task_past_its_deadline_leaves_the_probe_to_the_next() {
    let mut run = Run::fanned_out(&[NO_GRACE], missing_for_ten_seconds);
    run.write("a", 0).and_then(|()| run.idle_until(20 * SECOND)).unwrap();
    let late = run.task("a", 0);
    run.submit(Pending::new(late, Some(NOW_MILLIS))).unwrap();
    run.write("a", 0).and_then(|()| run.flush()).unwrap();
    assert_eq!((run.past_deadline, run.created.len()), (1, 1));
}
