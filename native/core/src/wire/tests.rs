//! These bytes lie in users' checkpoints, so they never change.

use super::envelope::{StoredTask, unpack, wrap};
use super::*;

fn text<T: From<&'static str>>(text: &'static str) -> Option<T> {
    Some(text.into())
}

#[track_caller]
fn assert_stored_as(record: TaskRecord, fields: &[&[u8]]) {
    assert_eq!(record.encode_to_vec(), fields.concat());
    assert_eq!(TaskRecord::decode(&*fields.concat()).unwrap(), record);
}

#[test]
fn a_held_records_request_keeps_its_bytes() {
    let record = TaskRecord {
        queue: text("q"),
        task_id: text("id"),
        app_engine: true,
        url: text("/u"),
        url_template: text("/t"),
        url_variables: vec![Pair::new("a", "b")],
        method: text("PUT"),
        headers: vec![Pair::new("h", ""), Pair { name: text("i"), value: None }],
        body: Some(vec![0, 255]),
        oidc_email: text("oe"),
        oidc_audience: text("oa"),
        oauth_email: text("ae"),
        oauth_scope: text("as"),
        service: text("s"),
        version: text("v"),
        instance: text("i"),
        ..Default::default()
    };
    assert_stored_as(
        record,
        &[
            b"\x0a\x01q\x12\x02id\x18\x01\x22\x02/u\x2a\x02/t",
            b"\x32\x06\x0a\x01a\x12\x01b\x3a\x03PUT",
            b"\x42\x05\x0a\x01h\x12\x00\x42\x03\x0a\x01i\x4a\x02\x00\xff",
            b"\x52\x02oe\x5a\x02oa\x62\x02ae\x6a\x02as\x72\x01s\x7a\x01v\x82\x01\x01i",
        ],
    );
}

#[test]
fn a_held_records_times_key_and_problem_keep_their_bytes() {
    let record = TaskRecord {
        schedule_seconds: Some(0),
        schedule_nanos: 300,
        dispatch_deadline_millis: Some(3),
        key: Some(vec![1]),
        problem: text("p"),
        problem_detail: text("d"),
        problem_code: text("c"),
        whole_body_bytes: Some(4),
        checked: true,
        retry_max_attempts: Some(-1),
        retry_max_duration_millis: Some(5),
        retry_min_backoff_millis: Some(6),
        retry_max_backoff_millis: Some(7),
        retry_max_doublings: Some(8),
        ..Default::default()
    };
    assert_stored_as(
        record,
        &[
            b"\x88\x01\x00\x90\x01\xac\x02\x98\x01\x03\xa2\x01\x01\x01",
            b"\xaa\x01\x01p\xb2\x01\x01d\xba\x01\x01c\xc0\x01\x04\xc8\x01\x01",
            b"\xd0\x01\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01",
            b"\xd8\x01\x05\xe0\x01\x06\xe8\x01\x07\xf0\x01\x08",
        ],
    );
}

#[test]
fn a_series_keeps_its_bytes() {
    let series = Series {
        time_micros: 300,
        before_seconds: vec![60, 0],
        repeat: text("r"),
        time_zone: "z".into(),
    };
    let stored = b"\x08\xac\x02\x12\x02\x3c\x00\x1a\x01r\x22\x01z";
    assert_eq!(series.encode_to_vec(), stored);
    assert_eq!(Series::decode(&stored[..]).unwrap(), series);
}

#[test]
fn the_tasks_of_an_envelope_keep_their_bytes() {
    let staged = StoredTask {
        request: "r".into(),
        taken_at_millis: 300,
        deadline_millis: 3,
        row_chose_queue: true,
        ..Default::default()
    };
    let carried = StoredTask {
        row_gave_full_name: true,
        task_id: text("id"),
        key: Some(vec![]),
        ..Default::default()
    };
    let stored = wrap(
        b"\x0a\x0a\x0a\x01r\x10\xac\x02\x18\x03\x20\x01\
          \x0a\x08\x28\x01\x32\x02id\x3a\x00",
    );
    let tasks = [staged, carried];
    assert_eq!(crate::fixtures::pack(&tasks), stored);
    assert_eq!(unpack(&stored).unwrap().tasks, tasks);
}

#[test]
fn a_stored_batch_keeps_its_count() {
    let batch = StoredTask { batch_rows: 100, ..Default::default() };
    assert_eq!(unpack(&wrap(b"\x0a\x02\x40\x64")).unwrap().tasks, [batch]);
    assert!(unpack(&wrap(b"\x10\x01")).unwrap().dry_run);
}
