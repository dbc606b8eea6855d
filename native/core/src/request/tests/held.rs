//! A task that one job holds and a later one, with other options, releases.

use super::*;
use crate::fixtures::{checker_of, description, rows_supply};
use crate::wire::Field;

const OIDC: &str = "http.oidc.service-account-email";

/// Releases both what this release holds and what the first one did.
fn released(then: &[(&str, &str)], now: &mut Checker) -> Result<FailedTask, String> {
    let held = checker(then).hold(TaskRecord::default(), Some(&b"{}".to_vec())).unwrap();
    let unchecked =
        TaskRecord { checked: false, url: None, url_template: held.url.clone(), ..held.clone() };
    let [held, unchecked] = [held, unchecked].map(|record| {
        now.release(record, NOW_MILLIS).map(|task| task.failed()).map_err(|row| row.code)
    });
    assert_eq!(held.as_ref().map(|task| &task.record), unchecked.as_ref().map(|task| &task.record));
    held
}

#[test]
fn it_keeps_its_request_and_takes_the_present_queue_and_account() {
    let then = [
        ("http.url", HOOK),
        ("http.headers.X-A", "then"),
        (OIDC, "old@p"),
        ("http.oidc.audience", "then"),
    ];
    let now = [
        ("queue", "projects/p/locations/l/queues/new"),
        ("http.url", "https://new.test/"),
        ("http.headers.X-A", "now"),
        (OIDC, "new@p"),
        ("http.oidc.audience", "now"),
    ];
    let FailedTask { queue, record, .. } = released(&then, &mut checker(&now)).unwrap();
    assert_eq!((&*queue, record.oidc_email()), (now[0].1, "new@p"));
    assert_eq!((record.url(), record.oidc_audience(), record.body()), (HOOK, "then", &b"{}"[..]));
    assert_eq!(record.headers, pairs(&[("X-A", "then")]));
    assert_eq!(released(&then, &mut checker(&now[..2])).unwrap().record.oidc_email, None);
}

#[test]
fn an_option_that_it_could_not_have_met_does_not_make_it_a_bad_row() {
    let mut now =
        description(&[("http.url", HOOK), (OIDC, "new@p"), ("http.secret-headers.x-a", "env:A")]);
    now.row_fields.push(rows_supply(Field::TaskId));
    let then = [("http.url", "http://plain.test/"), ("http.headers.X-A", "then")];
    let sent = released(&then, &mut checker_of(&now)).unwrap();
    assert_eq!((sent.name, sent.record.oidc_email, sent.record.headers), (None, None, vec![]));
}

#[test]
fn it_goes_to_no_host_that_the_job_has_since_ruled_out() {
    let now = [("http.url", "https://new.test/"), ("http.allowed-hosts", "new.test")];
    assert_eq!(released(&[("http.url", HOOK)], &mut checker(&now)).unwrap_err(), "bad-url");
}

#[test]
fn a_row_that_is_bad_on_arrival_reaches_the_policy_with_its_reason_and_its_fixed_parts() {
    let mut checker = checker(&[("http.url", HOOK)]);
    let bad = checker.hold(TaskRecord { method: Some("FETCH".into()), ..Default::default() }, None);
    let row = checker.release(*bad.unwrap_err(), NOW_MILLIS).unwrap_err();
    assert_eq!((&*row.code, row.record.unwrap().url()), ("bad-method", HOOK));
}
