use super::*;

fn with_retry([attempts, total, min, max, doublings]: [Option<i64>; 5]) -> TaskRecord {
    TaskRecord {
        retry_max_attempts: attempts,
        retry_max_duration_millis: total,
        retry_min_backoff_millis: min,
        retry_max_backoff_millis: max,
        retry_max_doublings: doublings,
        ..record(HOOK)
    }
}

#[test]
fn retry_settings_meet_the_services_ranges() {
    for (parts, words) in [
        ([Some(-2), None, None, None, None], "max-attempts is -2"),
        ([None, Some(1500), None, None, None], "use whole seconds"),
        ([None, Some(-1000), None, None, None], "max-duration is -1 s"),
        ([None, None, Some(-1), None, None], "min-backoff is -1 ms"),
        ([None, None, None, Some(i64::MAX), None], "10,000 years"),
        (
            [None, None, Some(2000), Some(1000), None],
            "min-backoff (2 s) is above max-backoff (1 s)",
        ),
        ([None, None, Some(7_200_000), None, None], "set both"),
        ([None, None, None, Some(99), None], "set both"),
        ([None, None, None, None, Some(-1)], "max-doublings is -1"),
    ] {
        assert_refused(check(with_retry(parts)), words);
    }
    check(with_retry([Some(-1), Some(0), Some(1), Some(1), Some(0)])).unwrap();
}

#[test]
fn a_rows_retry_settings_beat_the_options_part_by_part_and_reach_a_dead_letter() {
    let options =
        [("http.url", HOOK), ("task.retry.max-attempts", "5"), ("task.retry.min-backoff", "1500")];
    let failed = check_with(&options, with_retry([Some(3), None, None, None, None])).unwrap();
    let row = failed.into_bad_row("refused", "No", &crate::fixtures::settings(&[]), NOW_MILLIS);
    let letter: serde_json::Value = serde_json::from_str(&row.dead_letter).unwrap();
    let expected = serde_json::json!({"maxAttempts": 3, "minBackoff": "1.500s"});
    assert_eq!(letter["request"]["task"]["retryConfig"], expected);
}
