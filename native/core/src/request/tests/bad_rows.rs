use serde_json::Value;

use super::*;
use crate::fixtures::{checker_of, description};
use crate::wire::{Description, Detail};

fn bad_row(description: Description, row: TaskRecord) -> BadRow {
    *write(&mut checker_of(&description), row).unwrap_err()
}

fn letter(description: Description, row: TaskRecord) -> Value {
    serde_json::from_str(&bad_row(description, row).dead_letter).unwrap()
}

#[test]
fn only_what_the_policy_uses_is_built() {
    let built = |detail: Detail| {
        let row =
            bad_row(Description { detail: detail.into(), ..description(&[]) }, record("nowhere"));
        (!row.dead_letter.is_empty(), row.record.is_some())
    };
    assert_eq!(
        [Detail::Reason, Detail::DeadLetter, Detail::Everything].map(built),
        [(false, false), (true, false), (true, true)]
    );
}

#[test]
fn past_two_mebibytes_a_letter_holds_the_start_the_length_and_a_mark() {
    let with_body =
        |bytes| letter(description(&[]), TaskRecord { body: Some(vec![0; bytes]), ..record(HOOK) });
    let (whole, cut) = (with_body(2 << 20), with_body(40_000_000));
    assert_eq!(cut["request"], whole["request"]);
    assert_eq!((&whole["bodyTruncated"], &whole["code"]), (&Value::Null, &"too-large".into()));
    assert_eq!((&cut["bodyTruncated"], &cut["bodyBytes"]), (&true.into(), &40_000_000.into()));

    let line =
        bad_row(description(&[]), with_headers(&[("X-A", &"é".repeat(2_000_000)), ("X-B", "b")]))
            .dead_letter;
    assert!(
        line.len() < 2 << 20
            && line.contains("[cut from 4000000 bytes]")
            && line.contains("\"X-B\":\"b\"")
    );
}

#[test]
fn a_letter_names_its_sink_and_shows_its_key_as_text() {
    let key_in = |data_stream, key: &[u8]| {
        let description =
            Description { data_stream, name: Some("reminders".into()), ..description(&[]) };
        let letter = letter(description, TaskRecord { key: Some(key.into()), ..record(HOOK) });
        assert_eq!(
            (&letter["sink"], &letter["code"]),
            (&"reminders".into(), &"bad-schedule-time".into())
        );
        letter["key"].clone()
    };
    assert_eq!(key_in(true, b"cart-7"), "cart-7");
    assert_eq!(key_in(false, b"\x01\0\0\0\x02ab"), "ab");
    assert_eq!(
        key_in(false, b"\x01\0\0\0\x017\xff\xff\xff\xff\0\0\0\x01\x80"),
        r#"["7",null,"80"]"#
    );
}

#[test]
fn a_letter_has_a_binary_task_id_in_base64() {
    let with_id = |id: &[u8]| {
        let row = TaskRecord { task_id: Some(id.into()), ..record("nowhere") };
        let letter = letter(description(&[]), row);
        (letter["taskId"].clone(), letter["taskIdBytes"].clone())
    };
    assert_eq!(with_id(b"\x00\x80"), (Value::Null, "AIA=".into()));
    assert_eq!(with_id("é".as_bytes()), ("é".into(), Value::Null));
}
