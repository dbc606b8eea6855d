use proptest::prelude::*;
use url::Url;

use super::*;
use crate::fixtures::{EXACTLY_ONCE, NOW_MILLIS, QUEUE, checker, pairs, record, seeded};
use crate::wire::{BadRow, TaskRecord};

mod bad_rows;
mod compression;
mod held;
mod retries;
mod series;
mod service_rules;
mod signatures;
mod urls;

const HOOK: &str = "https://api.example.com/hook";
const ALLOWED: &[(&str, &str)] = &[("http.allowed-hosts", "API.example.com, *.partner.test")];

/// Hands over the body apart, as Java does.
fn write(checker: &mut Checker, mut record: TaskRecord) -> Result<Task, Box<BadRow>> {
    let body = record.body.take();
    checker.check(record, body.as_ref().map(|body| body as &dyn Body), NOW_MILLIS)
}

/// The request as it would be sent, or the reason why it is a bad row.
fn check_with(options: &[(&str, &str)], record: TaskRecord) -> Result<FailedTask, String> {
    write(&mut checker(options), record).map(|task| task.failed()).map_err(|row| row.reason)
}

fn check(record: TaskRecord) -> Result<FailedTask, String> {
    check_with(&[], record)
}

#[track_caller]
fn assert_refused(outcome: Result<FailedTask, String>, words: &str) {
    let reason = outcome.expect_err(words);
    assert!(reason.contains(words), "expected {words:?} in {reason:?}");
}

fn templated(template: &str, variables: &[(&str, &str)]) -> TaskRecord {
    TaskRecord {
        url_template: Some(template.into()),
        url_variables: pairs(variables),
        ..Default::default()
    }
}

fn with_headers(headers: &[(&str, &str)]) -> TaskRecord {
    TaskRecord { headers: pairs(headers), ..record(HOOK) }
}

#[test]
fn a_task_id_becomes_the_sha256_of_its_utf8() {
    let sent = check(TaskRecord { task_id: Some("abc".into()), ..record(HOOK) }).unwrap();
    let id = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    assert_eq!(sent.name, Some(format!("{QUEUE}/tasks/{id}")));
    assert_refused(check(TaskRecord { task_id: Some(Vec::new()), ..record(HOOK) }), "it is empty");
}

#[test]
fn a_keyed_id_is_pinned_and_follows_key_target_and_time_alone() {
    let keyed = TaskRecord {
        key: Some(b"cart-7".into()),
        schedule_seconds: Some(1_800_000_060),
        ..record(HOOK)
    };
    let name = |record| check(record).unwrap().name.unwrap();
    let pinned =
        format!("{QUEUE}/tasks/3d1b81ff4a19c382f5a6058e75999fd2ba1096d654a1f3e87260b03447c14aef");
    assert_eq!(name(keyed.clone()), pinned);
    assert_eq!(name(TaskRecord { body: Some(b"{}".into()), ..keyed.clone() }), pinned);
    for other in [
        TaskRecord { key: Some(b"cart-8".into()), ..keyed.clone() },
        TaskRecord { schedule_nanos: 1000, ..keyed.clone() },
        TaskRecord { method: Some("PUT".into()), ..keyed.clone() },
        TaskRecord { url: Some(format!("{HOOK}s")), ..keyed.clone() },
    ] {
        assert_ne!(name(other), pinned);
    }
    assert_refused(check(TaskRecord { schedule_seconds: None, ..keyed }), "it is NULL");
}

#[test]
fn a_keyed_id_with_an_owner_is_pinned_too() {
    let keyed = TaskRecord {
        key: Some(b"cart-7".into()),
        key_owner: Some("reminders".into()),
        schedule_seconds: Some(1_800_000_060),
        ..record(HOOK)
    };
    let id = "8943ae473c8413b6673f3d365de9e0f73ab63ff68f2154a5387d6e5b6e273889";
    assert_eq!(check(keyed).unwrap().name, Some(format!("{QUEUE}/tasks/{id}")));
}

#[test]
fn only_a_staged_task_gets_a_random_name() {
    let mut staging = checker(&[EXACTLY_ONCE]);
    let mut name = || write(&mut staging, record(HOOK)).unwrap().failed().name.unwrap();
    let (first, second) = (name(), name());
    assert_eq!(first.rsplit('/').next().unwrap().len(), 32);
    assert_ne!(first, second);
    assert_eq!(check(record(HOOK)).unwrap().name, None);
}

#[test]
fn limits_are_met_at_their_edges() {
    let sized = |bytes| check(TaskRecord { body: Some(vec![7; bytes]), ..record(HOOK) });
    assert_eq!(sized(1_047_000).unwrap().record.body().len(), 1_047_000);
    assert_refused(sized(1_047_545), "the limit is 1047545");

    let scheduled = |ahead| {
        check(TaskRecord { schedule_seconds: Some(NOW_MILLIS / 1000 + ahead), ..record(HOOK) })
    };
    assert!(scheduled(720 * 3600).is_ok());
    assert_refused(scheduled(720 * 3600 + 1), "more than 30 days ahead");

    let deadline =
        |millis| check(TaskRecord { dispatch_deadline_millis: Some(millis), ..record(HOOK) });
    assert!(deadline(15_000).is_ok() && deadline(1_800_000).is_ok());
    assert_refused(deadline(14_999), "use 15 s to 30 min");
    assert_refused(deadline(1_800_001), "use 15 s to 30 min");

    let long =
        |tail: &str| check(record(&format!("{HOOK}{}{tail}", "a".repeat(2082 - HOOK.len()))));
    assert!(long("a").is_ok());
    assert_refused(long("é"), "longer than 2083");
    let names = Vec::from_iter((0..11).map(|n| format!("X-{n}")));
    let large = "v".repeat(8000);
    let headers = Vec::from_iter(names.iter().map(|name| (name.as_str(), large.as_str())));
    assert!(check(with_headers(&headers[..10])).is_ok());
    assert_refused(check(with_headers(&headers)), "under 80 KB");
}

#[test]
fn a_url_error_names_the_fault() {
    for (url, fault) in [
        ("", "the URL is empty"),
        ("api.example.com/hook", "must start with http://"),
        ("ftp://api.example.com/", "must start with http://"),
        ("https:///hook", "has no host"),
        ("https://api.example.com:99999/", "invalid port"),
        ("https://api.example.com/a b", "character 26 of the URL is a space"),
        ("https://api.example.com/a\nb", "a line break"),
    ] {
        assert_refused(check(record(url)), fault);
    }
    assert_eq!(check(record(" HTTPS://api.example.com/hook\n")).unwrap().record.url(), HOOK);
}

#[test]
fn a_token_needs_https_except_against_an_emulator() {
    let plain = TaskRecord {
        oidc_email: Some("bot@shop.iam.gserviceaccount.com".into()),
        ..record("HTTP://localhost/")
    };
    assert_refused(check(plain.clone()), "needs an https:// URL");
    assert!(check_with(&[("emulator-endpoint", "localhost:8123")], plain).is_ok());
}

#[test]
fn the_later_of_two_headers_wins_whatever_their_case() {
    let sent =
        check(with_headers(&[("X-Tenant", "fixed"), ("Accept", " a "), ("x-tenant", "row")]));
    assert_eq!(sent.unwrap().record.headers, pairs(&[("Accept", "a"), ("x-tenant", "row")]));
}

#[test]
fn a_refusal_shows_no_header_value_query_password_or_body() {
    for header in
        [("X-Key", "hunter2\r\nHost: x"), ("X-Key: hunter2", "v"), ("X-Key", "hunter2\u{2028}")]
    {
        let row = TaskRecord {
            headers: pairs(&[header]),
            body: Some(b"hunter2".into()),
            ..record("https://me:hunter2@api.example.com/hook?key=hunter2")
        };
        let reason = check(row).unwrap_err();
        assert!(
            reason.contains("'X-Key'") && reason.contains(HOOK) && !reason.contains("hunter2"),
            "{reason}"
        );
    }
}

#[test]
fn a_dead_letter_holds_the_whole_request() {
    let row = TaskRecord {
        task_id: Some("abc".into()),
        method: Some("get".into()),
        body: Some(vec![0, 255]),
        headers: pairs(&[("X-Key", "k")]),
        ..templated("https://a.test/{id}?q=1", &[("id", "a/b")])
    };
    let line = write(&mut checker(&[]), row).unwrap_err().dead_letter;
    assert!(line.starts_with("{\"version\":1,"), "{line}");
    let letter: serde_json::Value = serde_json::from_str(&line).unwrap();
    assert_eq!(letter["time"], "2027-01-15T08:00:00Z");
    assert_eq!(letter["request"]["parent"], QUEUE);
    assert_eq!(letter["request"]["task"]["name"], format!("{QUEUE}/tasks/{}", id::hashed(b"abc")));
    assert_eq!(
        letter["request"]["task"]["httpRequest"],
        serde_json::json!({ "url": "https://a.test/a%2Fb?q=1", "httpMethod": "GET", "headers": { "X-Key": "k" }, "body": "AP8=" })
    );
}

#[test]
fn a_value_is_encoded_once_and_cannot_leave_its_segment() {
    let url = |value| check(templated("https://a.test/o/{id}/%7Bx%7D", &[("id", value)]));
    for (value, encoded) in [
        ("a/b", "a%2Fb"),
        ("50%", "50%25"),
        ("東京 1?x", "%E6%9D%B1%E4%BA%AC%201%3Fx"),
        ("...", "..."),
    ] {
        assert_eq!(url(value).unwrap().record.url(), format!("https://a.test/o/{encoded}/%7Bx%7D"));
    }
    for value in ["", ".", ".."] {
        assert_refused(url(value), "would reach another path");
    }
    assert_refused(
        check(templated("https://a.test/{a}{b}", &[("a", "."), ("b", ".")])),
        "another path",
    );
    assert_refused(check(templated("https://a.test/{id}", &[])), "{id} is NULL");
}

#[test]
fn a_placeholder_may_not_choose_the_host_or_a_query_key() {
    for template in [
        "{x}://a.test/",
        "https://{x}/",
        "https://a.test{x}/",
        "https://a.test:{x}/",
        "https://a.test/?{x}=1",
        "https://a.test/?a=1&{x}",
    ] {
        assert_refused(check(templated(template, &[("x", "1")])), "placeholder {x} is in");
    }
}

#[test]
fn a_path_template_is_appended_to_the_rows_url() {
    let appended = |base: &str| {
        check(TaskRecord { url: Some(base.into()), ..templated("/o/{id}", &[("id", "7")]) })
    };
    assert_eq!(appended("https://a.test/v1/").unwrap().record.url(), "https://a.test/v1/o/7");
    assert_refused(appended("https://"), "has no host");
}

#[test]
fn the_allow_list_passes_only_hosts_on_which_parsers_agree() {
    for url in [
        "https://api.example.com",
        "https://API.Example.com:8443/x",
        "http://a.b.partner.test/?u=@x",
    ] {
        assert!(check_with(ALLOWED, record(url)).is_ok(), "{url}");
    }
    for url in [
        "https://api.example.com@other.test/",
        "https://other.test@api.example.com/",
        "https://api.example.com:x@other.test/",
        "https://api.example.com.other.test/",
        "https://api.example.com\\@other.test/",
        "https://other.test#@api.example.com/",
        "https://other.test?.partner.test/",
        "https://api%2Eexample.com/",
        "https://api。example.com/",
        "https://partner.test/",
        "https://.partner.test/",
        "https://xpartner.test/",
        "https://other.test;.partner.test/",
    ] {
        assert!(check_with(ALLOWED, record(url)).is_err(), "{url}");
    }
}

#[test]
fn a_rows_queue_is_an_id_or_a_full_name() {
    let queue = |queue: &str| check(TaskRecord { queue: Some(queue.into()), ..record(HOOK) });
    assert_eq!(queue(" sms ").unwrap().queue, "projects/shop/locations/us-east1/queues/sms");
    let scoped = "projects/example.com:app/locations/l/queues/q";
    assert_eq!(queue(scoped).unwrap().queue, scoped);
    for bad in ["", "a_b", "../x", "projects/p/locations/l/queues/q/tasks/t"] {
        assert_refused(queue(bad), "is no queue");
    }
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn no_value_changes_the_host_the_segments_or_the_query_keys(
        values in prop::array::uniform4(prop_oneof![any::<String>(), "([./\\\\?#&=%@:; {}]|2e|2F|東){0,4}"])
    ) {
        let [a, b, c, d] = &values;
        let template = "https://api.example.com/{a}/x/{b}{c}?k={d}&last={a}";
        let is_dots = |segment: &str| ["", ".", ".."].contains(&segment);
        let outcome = check(templated(template, &[("a", a), ("b", b), ("c", c), ("d", d)]));
        prop_assert_eq!(outcome.is_err(), is_dots(a) || is_dots(&format!("{b}{c}")));
        if let Ok(sent) = outcome {
            let url = Url::parse(sent.record.url()).unwrap();
            let decode = |segment| percent_encoding::percent_decode_str(segment).decode_utf8().unwrap();
            prop_assert_eq!(url.host_str(), Some("api.example.com"));
            prop_assert_eq!(url.path_segments().unwrap().map(decode).collect::<Vec<_>>(), [a, "x", &format!("{b}{c}")]);
            prop_assert_eq!(url.query_pairs().collect::<Vec<_>>(), [("k".into(), d.into()), ("last".into(), a.into())]);
            prop_assert_eq!(url.fragment(), None);
        }
    }
}
