use super::*;

/// A token bucket that holds a second's worth.
pub fn quota(per_second: f64) -> impl FnMut(Duration) -> bool {
    let (mut tokens, mut filled) = (per_second, Duration::ZERO);
    move |at| {
        tokens = (tokens + (at - filled).as_secs_f64() * per_second).min(per_second);
        filled = at;
        let admitted = tokens >= 1.0;
        tokens -= f64::from(admitted);
        admitted
    }
}

pub fn reply(admitted: bool, millis: u64) -> Reply {
    if admitted { Reply::ok(millis) } else { Reply::status(millis, Code::ResourceExhausted) }
}

#[test]
fn a_healthy_service_gets_the_whole_in_flight_limit_each_round_trip() {
    let mut run = Run::new(&[], |_, _| Reply::ok(100));
    (0..10_000).try_for_each(|_| run.write("a", 0)).unwrap();
    run.flush().unwrap();
    assert!(run.seconds() <= 1.02, "{}", run.seconds());
}

#[test]
fn a_quota_is_used_with_few_wasted_calls_at_any_latency() {
    for millis in [1, 50, 400] {
        let mut admits = quota(200.0);
        let mut run = Run::new(&[], move |_, at| reply(admits(at), millis));
        (0..8000).try_for_each(|_| run.write("a", 0)).unwrap();
        run.flush().unwrap();
        let (rate, calls_a_task) = (8000.0 / run.seconds(), run.calls.len() as f64 / 8000.0);
        assert!(
            rate > 170.0 && calls_a_task < 1.25,
            "{millis} ms: {rate} a second, {calls_a_task} calls a task"
        );
    }
}

#[test]
fn a_queue_under_a_quota_is_called_at_its_former_rate_after_a_pause() {
    let mut admits = quota(200.0);
    let mut run = Run::new(&[], move |_, at| reply(admits(at), 50));
    (0..4000).try_for_each(|_| run.write("a", 0)).unwrap();
    run.flush().unwrap();
    run.idle_until(run.elapsed + 3 * SECOND).unwrap();
    (0..400).try_for_each(|_| run.write("a", 0)).unwrap();
    run.idle_until(run.elapsed + SECOND).unwrap();
    assert!(run.created.len() >= 4160, "{}", run.created.len());
}

#[test]
fn the_tail_of_each_flush_costs_little_of_a_quota() {
    let mut admits = quota(500.0);
    let mut run = Run::new(&[], move |_, at| reply(admits(at), 50));
    while run.seconds() < 120.0 {
        let barrier = run.elapsed + SECOND;
        while run.elapsed < barrier {
            run.write("a", 0).unwrap();
        }
        run.flush().unwrap();
    }
    let tasks = run.created.len() as f64;
    let (rate, calls_a_task) = ((tasks - 500.0) / run.seconds(), run.calls.len() as f64 / tasks);
    assert!(rate > 497.5 && calls_a_task < 1.25, "{rate} a second, {calls_a_task} calls a task");
}

#[test]
fn the_in_flight_limit_gauge_falls_under_a_quota_and_rises_when_it_is_lifted() {
    let mut admits = quota(200.0);
    let mut run = Run::new(&[], move |_, at| reply(at.as_secs() >= 10 || admits(at), 100));
    let mut window_at = |seconds| {
        while run.seconds() < seconds {
            run.write("a", 0).unwrap();
        }
        run.shared.lock().gauges.in_flight_limit
    };
    // 200 calls a second, each of a tenth of a second.
    assert!((15..=45).contains(&window_at(9.0)));
    assert_eq!(window_at(17.0), 1000);
}

#[test]
fn full_speed_returns_once_the_quota_is_lifted() {
    let mut admits = quota(200.0);
    let mut run = Run::new(&[], move |_, at| reply(at.as_secs() >= 10 || admits(at), 100));
    while run.seconds() < 20.0 {
        run.write("a", 0).unwrap();
    }
    assert!(run.calls.iter().filter(|(at, _)| at.as_secs() == 19).count() > 9000);
}

#[test]
fn a_throttled_queue_does_not_slow_another_while_the_in_flight_limit_has_room() {
    let mut run = Run::new(&[], |task, _| reply(task.queue.name.ends_with("free"), 10));
    (0..500).try_for_each(|_| run.write("throttled", 0)).unwrap();
    (0..20_000).try_for_each(|_| run.write("free", 0)).unwrap();
    assert!(run.created.len() >= 19_500 && run.seconds() < 0.5, "{}", run.seconds());
}

#[test]
fn the_rate_limit_holds_for_each_queue_with_retries_and_a_flush_stays_short() {
    let mut calls = 0;
    let mut run = Run::new(&[("sink.rate-limit.tasks-per-second", "20")], move |_, _| {
        calls += 1;
        if calls % 7 == 0 { Reply::status(5, Code::Internal) } else { Reply::ok(5) }
    });
    (0..1000).try_for_each(|n| run.write(["a", "b"][n % 2], 0)).unwrap();
    let barrier = run.seconds();
    run.flush().unwrap();
    assert!(run.seconds() - barrier < 4.0 && run.seconds() < 32.0, "{barrier} {}", run.seconds());
    let mut per_second = BTreeMap::new();
    for (at, queue) in &run.calls {
        *per_second.entry((at.as_secs(), queue)).or_insert(0) += 1;
    }
    assert!(per_second.values().all(|&calls| calls <= 21), "{per_second:?}");
}
