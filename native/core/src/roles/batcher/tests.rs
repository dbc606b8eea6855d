use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use prost::Message;
use serde_json::{Value, json};

use super::*;
use crate::api::{self, task::MessageType};
use crate::fixtures::{EXACTLY_ONCE, GZIP, NOW_MILLIS, checker_of, description, gunzip, pairs};
use crate::wire::{BodyKind, Description, Job};

mod model;
mod planning;
mod writers;

const HOOK: (&str, &str) = ("http.url", "https://api.example.com/hook");
const HUNDRED: (&str, &str) = ("sink.batch.max-rows", "100");
const LINES: (&str, &str) = ("sink.batch.framing", "lines");
/// What the service stores of one task.
const LARGEST_TASK: usize = 1_048_569;

fn json_table(options: &[(&str, &str)]) -> Description {
    Description { body_kind: BodyKind::Json.into(), ..description(&[&[HOOK], options].concat()) }
}

struct Rig {
    batcher: Batcher,
    checker: Checker,
    now: Instant,
    out: Outcomes,
}

impl Rig {
    fn new(options: &[(&str, &str)]) -> Self {
        Self::of(&json_table(options))
    }

    fn of(description: &Description) -> Self {
        let now = Instant::now();
        let batcher = Batcher::new(&Settings::parse(description).unwrap(), now).unwrap();
        Self { batcher, checker: checker_of(description), now, out: Outcomes::new() }
    }

    fn write(&mut self, record: TaskRecord, body: Option<Vec<u8>>) {
        let (encoded, body) = (&record.encode_to_vec(), body.as_ref().map(|b| b as &dyn Body));
        let now = Now { instant: self.now, epoch_millis: NOW_MILLIS };
        self.out.extend(self.batcher.add(&mut self.checker, Row { encoded, record, body }, now));
        self.finish();
    }

    fn row(&mut self, body: impl Into<Vec<u8>>) {
        self.write(TaskRecord::default(), Some(body.into()));
    }

    fn pass(&mut self, time: Duration) -> Duration {
        self.now += time;
        let next = self.batcher.batches.close_due(self.now);
        self.finish();
        next.unwrap()
    }

    fn barrier(&mut self) {
        self.batcher.batches.close_all();
        self.finish();
    }

    fn finish(&mut self) {
        self.batcher.finish(&mut self.checker, NOW_MILLIS, &mut self.out);
    }

    fn take(&mut self) -> (Vec<Task>, Vec<BadRow>) {
        let (mut tasks, mut bad) = (Vec::new(), Vec::new());
        for outcome in self.out.drain(..) {
            outcome.map_or_else(|row| bad.push(*row), |task| tasks.push(task));
        }
        (tasks, bad)
    }

    fn bodies(&mut self) -> Vec<String> {
        let (tasks, bad) = self.take();
        assert_eq!(bad, []);
        tasks.iter().map(text).collect()
    }
}

/// By Google's generated types.
fn http(task: &Task) -> api::HttpRequest {
    let task = api::CreateTaskRequest::decode(task.request.clone()).unwrap().task.unwrap();
    assert!(task.encoded_len() <= LARGEST_TASK - 1024);
    let Some(MessageType::HttpRequest(request)) = task.message_type else { panic!() };
    request
}

fn text(task: &Task) -> String {
    let request = http(task);
    let zipped = request.headers.get("Content-Encoding").is_some_and(|value| value == "gzip");
    String::from_utf8(if zipped { gunzip(&request.body) } else { request.body }).unwrap()
}

fn letter(row: &BadRow) -> (Value, Vec<u8>) {
    let letter: Value = serde_json::from_str(&row.dead_letter).unwrap();
    let body = letter["request"]["task"]["httpRequest"]["body"].as_str().unwrap_or_default();
    let body = BASE64_STANDARD.decode(body).unwrap();
    (letter, body)
}

/// A JSON string that gzip shortens by a quarter at most.
fn noise(bytes: usize, seed: u64) -> String {
    use rand::{Rng, SeedableRng};
    let mut random = vec![0; bytes / 4 * 3];
    rand::rngs::StdRng::seed_from_u64(seed).fill_bytes(&mut random);
    json!(BASE64_STANDARD.encode(random)).to_string()
}

#[test]
fn rows_are_framed_and_wrapped() {
    let framed = |options: &[_]| {
        let mut rig = Rig::new(&[&[("sink.batch.max-rows", "2")], options].concat());
        [r#"{"a":1}"#, "2", r#""{rows}""#].into_iter().for_each(|row| rig.row(row));
        rig.barrier();
        rig.bodies()
    };
    assert_eq!(framed(&[]), [r#"[{"a":1},2]"#, r#"["{rows}"]"#]);
    assert_eq!(
        framed(&[("sink.batch.wrapper", r#"{"events":{rows}}"#), GZIP]),
        [r#"{"events":[{"a":1},2]}"#, r#"{"events":["{rows}"]}"#]
    );
    assert_eq!(
        framed(&[LINES, ("sink.batch.wrapper", "head\n{rows}")]),
        ["head\n{\"a\":1}\n2\n", "head\n\"{rows}\"\n"]
    );
}

#[test]
fn a_batch_waits_from_its_first_row() {
    let (mut rig, millis) = (Rig::new(&[HUNDRED]), Duration::from_millis);
    assert_eq!(rig.pass(millis(5000)), millis(1000));
    rig.row("1");
    assert_eq!(rig.pass(millis(600)), millis(400));
    rig.row("2");
    rig.pass(millis(399));
    assert_eq!(rig.bodies(), [""; 0]);
    rig.pass(millis(1));
    assert_eq!(rig.bodies(), ["[1,2]"]);
}

#[test]
fn any_part_but_the_body_keeps_rows_apart() {
    let signed = [("http.signature.header", "X-Sig"), ("http.signature.key", "env:KEY")];
    let mut rig = Rig::new(&[&[HUNDRED], &signed[..]].concat());
    let none = TaskRecord::default;
    let groups = [
        none(),
        TaskRecord { queue: Some("other".into()), ..none() },
        TaskRecord { url: Some("https://api.example.com/other".into()), ..none() },
        TaskRecord { method: Some("PUT".into()), ..none() },
        TaskRecord { headers: pairs(&[("X-Tenant", "a")]), ..none() },
        TaskRecord { headers: pairs(&[("X-Tenant", "b")]), ..none() },
        TaskRecord { schedule_seconds: Some(1_800_000_060), ..none() },
        TaskRecord { schedule_seconds: Some(1_800_000_060), schedule_nanos: 1000, ..none() },
        TaskRecord { signing_key: Some("a".into()), ..none() },
        TaskRecord { signing_key: Some("b".into()), ..none() },
        TaskRecord { oidc_email: Some("a@b.test".into()), ..none() },
        TaskRecord { dispatch_deadline_millis: Some(15_000), ..none() },
        TaskRecord { retry_max_attempts: Some(3), ..none() },
    ];
    for (group, record) in groups.iter().enumerate().cycle().take(2 * groups.len()) {
        rig.write(record.clone(), Some(group.to_string().into()));
    }
    rig.barrier();
    assert_eq!(rig.bodies(), Vec::from_iter((0..groups.len()).map(|n| format!("[{n},{n}]"))));
}

#[test]
fn rows_that_spell_one_request_differently_share_a_batch() {
    let mut rig = Rig::new(&[HUNDRED]);
    let headers = pairs(&[("A", "1"), ("B", "2")]);
    let spelt_out = TaskRecord {
        queue: Some("emails".into()),
        url: Some(HOOK.1.into()),
        method: Some("post".into()),
        headers: headers.iter().rev().cloned().collect(),
        ..Default::default()
    };
    rig.write(TaskRecord { headers, ..Default::default() }, Some("1".into()));
    rig.write(spelt_out, Some("2".into()));
    rig.barrier();
    assert_eq!(rig.bodies(), ["[1,2]"]);
}

#[test]
fn a_row_that_could_break_end_or_add_another_is_bad_and_alone() {
    let not_json: [&[u8]; 10] = [
        b"",
        b" ",
        b"1,2",
        b"1 2",
        b"1],[2",
        b"{\"a\":",
        b"\"secret",
        b"\"\xff\"",
        b"\xef\xbb\xbf1",
        b"\"\n\"",
    ];
    let not_a_line: [&[u8]; 3] = [b"secret\nb", b"a\r", b"\n"];
    for (framing, rows, good) in
        [("json-array", &not_json[..], "[1,2]"), ("lines", &not_a_line[..], "1\n2\n")]
    {
        for row in rows.iter().map(|row| Some(row.to_vec())).chain([None]) {
            let mut rig = Rig::new(&[HUNDRED, GZIP, ("sink.batch.framing", framing)]);
            rig.row("1");
            rig.write(TaskRecord::default(), row.clone());
            rig.row("2");
            rig.barrier();
            let (tasks, bad) = rig.take();
            assert_eq!(Vec::from_iter(tasks.iter().map(text)), [good], "{row:?}");
            let [bad] = &bad[..] else { panic!("{row:?}") };
            assert_eq!((&*bad.code, letter(bad).1), ("bad-body", row.unwrap_or_default()));
            assert!(bad.reason.contains("record 2 of") && !bad.reason.contains("secret"));
        }
    }
}

#[test]
fn json_with_white_space_or_deep_nesting_is_one_value() {
    let mut rig = Rig::new(&[HUNDRED]);
    let deep = "[".repeat(100_000) + &"]".repeat(100_000);
    rig.row(" {\n\"a\": 1e999\r\n} ");
    rig.row(deep.clone());
    rig.barrier();
    assert_eq!(rig.bodies(), [format!("[ {{\n\"a\": 1e999\r\n}} ,{deep}]")]);
}

#[test]
fn a_bad_rows_letter_is_a_batch_of_one_that_its_handler_can_read() {
    let mut rig = Rig::new(&[HUNDRED, GZIP]);
    rig.write(
        TaskRecord { queue: Some("no queue".into()), ..Default::default() },
        Some("7".into()),
    );
    let (letter, body) = letter(&rig.take().1[0]);
    assert_eq!((&letter["code"], &letter["rows"]), (&json!("bad-queue"), &json!(1)));
    assert_eq!(letter["request"]["task"]["httpRequest"]["headers"]["Content-Encoding"], "gzip");
    assert_eq!(gunzip(&body), b"[7]");
}

#[test]
fn each_row_without_a_body_is_a_task_of_its_own() {
    let mut rig = Rig::new(&[HUNDRED, GZIP]);
    let delete = TaskRecord { method: Some("DELETE".into()), ..Default::default() };
    rig.write(delete.clone(), None);
    rig.write(delete, None);
    let requests = Vec::from_iter(rig.take().0.iter().map(http));
    assert_eq!(requests.len(), 2);
    assert!(requests.iter().all(|sent| sent.body.is_empty() && sent.headers.is_empty()));
}

#[test]
fn a_batch_stops_at_what_fits_a_task_whatever_the_limit() {
    for limit in [&[][..], &[("sink.batch.max-bytes", "1048576")], &[GZIP]] {
        let mut rig = Rig::new(&[&[("sink.batch.max-rows", "1000")], limit].concat());
        (0..200).for_each(|_| rig.row(json!("x".repeat(9997)).to_string()));
        rig.barrier();
        assert_eq!(Vec::from_iter(rig.take().0.iter().map(|task| task.batch_rows)), [104, 96]);
    }
}

#[test]
fn the_tasks_limit_counts_compressed_bytes_and_a_batch_past_it_is_halved() {
    let rows_of_tasks = |row: fn(u64) -> String| {
        let mut rig = Rig::new(&[HUNDRED, GZIP, ("sink.batch.max-bytes", "4000000")]);
        let rows = Vec::from_iter((0..7).map(row));
        rows.iter().for_each(|row| rig.row(row.clone()));
        rig.barrier();
        let batches = rig.bodies().into_iter().map(|body| serde_json::from_str(&body).unwrap());
        let batches: Vec<Vec<Value>> = batches.collect();
        assert!(batches.concat().iter().map(Value::to_string).eq(rows));
        Vec::from_iter(batches.iter().map(Vec::len))
    };
    assert_eq!(rows_of_tasks(|n| json!(n.to_string().repeat(400_000)).to_string()), [7]);
    assert_eq!(rows_of_tasks(|n| noise(400_000, n)), [2, 2, 3]);
}

#[test]
fn a_row_that_is_too_large_by_itself_costs_no_other() {
    let plain = json!("x".repeat(2 << 20)).to_string();
    let cases = [
        (&[][..], plain.clone(), Some("the limit is 1047545")),
        (&[GZIP], plain, None),
        (&[GZIP], noise(2 << 20, 0), Some("the limit is 1047545")),
        (&[GZIP], "1".repeat((16 << 20) + 1), Some("before compression")),
        (
            &[("sink.batch.max-bytes", "10")],
            "123456789".into(),
            Some("'sink.batch.max-bytes' is 10"),
        ),
    ];
    for (options, row, refusal) in cases {
        let mut rig = Rig::new(&[&[HUNDRED], options].concat());
        ["1", &row, "2"].into_iter().for_each(|row| rig.row(row));
        rig.barrier();
        let (tasks, bad) = rig.take();
        assert_eq!(text(tasks.last().unwrap()), "[1,2]");
        assert_eq!((tasks.len() + bad.len(), bad.len()), (2, usize::from(refusal.is_some())));
        assert!(
            bad.iter().all(|row| row.code == "too-large" && row.reason.contains(refusal.unwrap()))
        );
    }
}

#[test]
fn a_refused_batch_says_how_many_rows_it_holds_also_after_a_checkpoint() {
    let mut rig = Rig::new(&[HUNDRED]);
    ["1", "2", "3"].into_iter().for_each(|row| rig.row(row));
    rig.barrier();
    let stored = rig.take().0.remove(0).into_stored(0, 0);
    let mut queues = crate::settings::Queues::new(Default::default());
    let task = Task::restore(stored, &mut queues, &Default::default()).unwrap();
    let bad = task.failed().into_bad_row("refused", "no", &crate::fixtures::settings(&[]), 0);
    let (letter, body) = letter(&bad);
    assert_eq!((bad.rows, &letter["rows"], &body[..]), (3, &json!(3), &b"[1,2,3]"[..]));
    assert!(bad.reason.contains("a batch of 3 rows"), "{}", bad.reason);
}

fn to_tenant(tenant: usize) -> TaskRecord {
    TaskRecord { headers: pairs(&[("X-Tenant", &tenant.to_string())]), ..Default::default() }
}

#[test]
fn many_groups_close_the_oldest_batches_early_and_stay_within_the_share() {
    let mut rig = Rig::new(&[HUNDRED]);
    rig.batcher.batches.max_bytes = 100_000;
    for tenant in 0..5000 {
        rig.write(to_tenant(tenant), Some(tenant.to_string().into()));
        assert!(rig.batcher.batches.amount().bytes <= 100_000);
    }
    let (early, open) = (rig.bodies(), rig.batcher.batches.amount().tasks);
    assert!(open > 100 && rig.batcher.batches.closed_early == early.len() as u64);
    assert_eq!(early, Vec::from_iter((0..5000 - open).map(|tenant| format!("[{tenant}]"))));
}

#[test]
fn no_more_of_a_queues_batches_are_open_than_a_barrier_can_send_and_others_stay_open() {
    let open = |options: &[_]| {
        let limited = [HUNDRED, ("sink.rate-limit.tasks-per-second", "2")];
        let job = Job { interval_millis: Some(1000), timeout_millis: 40_000, ..Default::default() };
        let mut rig =
            Rig::of(&Description { job: Some(job), ..json_table(&[&limited, options].concat()) });
        for tenant in 0..50 {
            rig.write(
                TaskRecord { queue: Some("quiet".into()), ..Default::default() },
                Some("1".into()),
            );
            rig.write(to_tenant(tenant), Some("1".into()));
        }
        assert!(rig.take().0.iter().all(|task| task.queue.id() == "emails"));
        rig.batcher.batches.amount().tasks - 1
    };
    assert_eq!(open(&[]), 20);
    assert_eq!(open(&[("sink.flush.max-wait", "0")]), 50);
}

#[test]
fn a_batch_that_is_full_to_the_byte_fits_with_its_name_and_signature() {
    let signed = [("http.signature.header", "X-Sig"), ("http.signature.key", "env:KEY")];
    let record = TaskRecord { signing_key: Some("key".into()), ..Default::default() };
    let mut rig = Rig::new(&[&[HUNDRED, EXACTLY_ONCE], &signed[..]].concat());
    let room = rig.checker.group(&record, NOW_MILLIS).unwrap().room;
    for bytes in [room - "[,1]".len(), 1, 1] {
        rig.write(record.clone(), Some(vec![b'1'; bytes]));
    }
    let (tasks, _) = rig.take();
    assert_eq!((tasks[0].batch_rows, http(&tasks[0]).body.len()), (2, room));
    assert!(tasks[0].named && room > 1_047_000);
}

#[test]
fn a_row_with_an_encoding_of_its_own_is_bad() {
    let mut rig = Rig::new(&[HUNDRED]);
    let headers = pairs(&[("Content-Encoding", "gzip")]);
    rig.write(TaskRecord { headers, ..Default::default() }, Some("1".into()));
    assert_eq!(rig.take().1[0].code, "bad-headers");
}

#[test]
fn an_unframable_rows_letter_is_not_signed_and_keeps_its_other_problem() {
    let mut rig =
        Rig::new(&[HUNDRED, ("http.signature.header", "X-Sig"), ("http.signature.key", "env:KEY")]);
    rig.write(
        TaskRecord { problem: Some("It threw".into()), ..Default::default() },
        Some("1],[".into()),
    );
    let bad = rig.take().1.remove(0);
    assert!(bad.code == "bad-body" && bad.reason.contains("It threw"), "{}", bad.reason);
    assert_eq!(letter(&bad).0["request"]["task"]["httpRequest"]["headers"], Value::Null);
}

#[test]
fn app_engine_tasks_are_batched_by_their_routing() {
    let options =
        [HUNDRED, LINES, ("target.type", "app-engine"), ("app-engine.relative-uri", "/in")];
    let mut rig = Rig::of(&description(&options));
    for service in ["a", "b", "a"] {
        rig.write(
            TaskRecord { service: Some(service.into()), ..Default::default() },
            Some(service.into()),
        );
    }
    rig.barrier();
    let bodies = Vec::from_iter(rig.take().0.iter().map(|task| task.failed().record.body.unwrap()));
    assert_eq!(bodies, [&b"a\na\n"[..], b"b\n"]);
}
