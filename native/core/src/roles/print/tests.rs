use prost::Message;

use super::*;
use crate::fixtures::{GZIP, NOW_MILLIS, QUEUE, description, pairs, record};
use crate::roles::open_writer;
use crate::wire::{Description, Subtask, TaskRecord};

fn dry_run(options: &[(&str, &str)]) -> Box<dyn Writer> {
    let options = [options, &[("sink.dry-run", "true")]].concat();
    let first = Description { subtask: Some(Subtask::default()), ..description(&options) };
    open_writer(&first.encode_to_vec()).unwrap()
}

fn printed(writer: &mut dyn Writer, row: TaskRecord, body: &[u8]) -> String {
    let status = writer.write(&row.encode_to_vec(), Some(&body.to_vec()), NOW_MILLIS).unwrap();
    assert_eq!(status, Status { busy: false, must_poll: true });
    let report = writer.poll(NOW_MILLIS);
    assert_eq!(report.bad_rows, []);
    report.printed.concat()
}

fn shown_body(options: &[(&str, &str)], body: &[u8]) -> String {
    let text = printed(&mut *dry_run(options), record("https://a.test/"), body);
    text.split_once("\n\n").unwrap().1.into()
}

#[test]
fn credentials_are_masked_and_headers_that_the_service_drops_are_left_out() {
    let row = TaskRecord {
        headers: pairs(&[
            ("Authorization", "Basic hunter2"),
            ("Idempotency-Key", "7"),
            ("Via", "me"),
            ("X-Auth-Key", "hunter2"),
            ("X-Empty", ""),
        ]),
        schedule_seconds: Some(NOW_MILLIS / 1000),
        ..record("https://me:hunter2@a.test/in?to=a@b&api_key=hunter2#top")
    };
    assert_eq!(
        printed(&mut *dry_run(&[]), row, b"hi"),
        format!(
            "-- {QUEUE}, due 2027-01-15T08:00:00Z\nPOST https://***@a.test/in?to=a@b&api_key=***\nAuthorization: ***\n\
             Content-Length: 2\nIdempotency-Key: 7\nUser-Agent: Google-Cloud-Tasks\nX-Auth-Key: ***\n\
             X-CloudTasks-QueueName: emails\n\nhi\n"
        )
    );
}

#[test]
fn a_binary_long_or_compressed_body_is_summarised() {
    assert_eq!(shown_body(&[], &[0xff, 0, 1]), "(3 binary bytes, starting ff0001)\n");
    assert_eq!(shown_body(&[], b"\x1b[2J"), "(4 binary bytes, starting 1b5b324a)\n");
    assert_eq!(shown_body(&[], "a,é\r\n".as_bytes()), "a,é\r\n\n");
    let long = format!("x{}", "é".repeat(3000));
    assert_eq!(
        shown_body(&[], long.as_bytes()),
        format!("{}\n(and 1906 more bytes)\n", &long[..4095])
    );
    assert!(shown_body(&[GZIP], b"plain").ends_with(" bytes of gzip, which hold:)\nplain\n"));
}

#[test]
fn a_second_row_with_one_task_id_and_a_bad_row_print_no_request() {
    let writer = &mut *dry_run(&[]);
    let row = TaskRecord { task_id: Some("o-1".into()), ..record("https://a.test/") };
    assert!(printed(writer, row.clone(), b"").contains("\nPOST "));
    assert_eq!(
        printed(writer, row, b""),
        format!("-- Duplicate, so not created: {QUEUE}, due now, task id 'o-1'\n")
    );
    assert!(printed(writer, record("ftp://a.test/"), b"").starts_with("-- Bad row (bad-url): "));
}

#[test]
fn a_secret_that_is_not_set_is_named_and_stops_nothing() {
    let options =
        [("http.secret-headers.X-Pass", "env:NOT_SET_ANYWHERE"), ("http.allowed-hosts", "*")];
    let text = printed(&mut *dry_run(&options), record("https://a.test/"), b"");
    assert!(
        text.starts_with("-- A real run would fail. Cannot read secret header 'X-Pass'"),
        "{text}"
    );
    assert!(text.contains("\nX-Pass: ***\n"), "{text}");
}
