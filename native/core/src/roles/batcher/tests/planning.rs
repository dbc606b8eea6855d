use super::*;
use crate::fixtures::rows_supply;
use crate::roles::plan;
use crate::wire::Field;

fn outcome(description: Description) -> String {
    plan(&description.encode_to_vec()).map_or_else(|error| error.to_string(), |_| "planned".into())
}

#[track_caller]
fn assert_says(description: Description, words: &str) {
    let outcome = outcome(description);
    assert!(outcome.contains(words), "expected {words:?} in {outcome:?}");
}

#[test]
fn what_names_a_task_is_refused_and_points_to_exactly_once() {
    let fix = "set 'sink.delivery-guarantee' = 'exactly-once'";
    assert_says(
        Description { row_fields: vec![rows_supply(Field::TaskId)], ..json_table(&[HUNDRED]) },
        fix,
    );
    assert_says(json_table(&[HUNDRED, ("sink.schedule.lead-time", "1000")]), fix);
}

#[test]
fn a_format_decides_which_framings_there_are() {
    let array = ("sink.batch.framing", "json-array");
    for (kind, framing, words) in [
        (BodyKind::Text, None, "planned"),
        (BodyKind::Text, Some(array), "writes no JSON"),
        (BodyKind::AnyBytes, None, "Set 'sink.batch.framing' to 'json-array' if"),
        (BodyKind::AnyBytes, Some(array), "planned"),
        (BodyKind::Unframable, Some(LINES), "cannot go with format 'f'"),
    ] {
        let options = Vec::from_iter([HUNDRED, ("format", "f")].into_iter().chain(framing));
        assert_says(Description { body_kind: kind.into(), ..json_table(&options) }, words);
    }
}

#[test]
fn a_wrapper_that_rows_could_change_or_that_is_a_slip_is_refused() {
    for (framing, wrapper, words) in [
        ("json-array", "{\"events\":{ROWS}}", "write {rows} in it once"),
        ("json-array", "[{rows},{rows}]", "write {rows} in it once"),
        ("json-array", "{\"events\":[{rows}]}", "an array already"),
        ("json-array", "{\"events\": [\n  {rows}\n]}", "an array already"),
        ("json-array", "{\"params\":[1, {rows}]}", "planned"),
        (
            "json-array",
            "{\"of\":\"{tenant}\",\"events\":{rows}}",
            "{tenant} would be sent as it is",
        ),
        ("lines", "{rows}\\n", "ends its line already"),
        ("lines", "{rows} ", "ends its line already"),
        ("json-array", "{\"key\":\"hunter2\",\"events\":\"{rows}\"}", "it must be JSON"),
        ("json-array", "{events:{rows}}", "it must be JSON"),
        ("json-array", "events={rows}", "it must be JSON"),
        ("lines", "id,name\\n{rows}", "must start a line"),
        ("lines", "id,name\r\n{rows}", "planned"),
    ] {
        let table = json_table(&[
            HUNDRED,
            ("sink.batch.framing", framing),
            ("sink.batch.wrapper", wrapper),
        ]);
        let table = Description { columns: vec!["tenant".into(), "rows".into()], ..table };
        assert!(!outcome(table.clone()).contains("hunter2"));
        assert_says(table, words);
    }
}

#[test]
fn options_that_cannot_work_are_refused() {
    let encoding = ("http.headers.content-encoding", "gzip");
    for (options, words) in [
        (&[LINES][..], "no effect without 'sink.batch.max-rows'"),
        (&[("sink.batch.max-rows", "0")], "1 or more"),
        (&[HUNDRED, ("sink.batch.max-bytes", "2")], "at least 3 bytes"),
        (&[HUNDRED, ("sink.batch.max-bytes", "16777217")], "use 1 to 16 MiB"),
        (&[HUNDRED, ("http.method", "GET")], "needs tasks with a body"),
        (&[GZIP, ("http.method", "GET")], "needs tasks with a body"),
        (&[GZIP, encoding], "Remove the header"),
        (&[HUNDRED, encoding], "Remove the header"),
        (&[encoding], "planned"),
    ] {
        assert_says(json_table(options), words);
    }
}

#[test]
fn batch_mode_is_not_pointed_back_to_task_ids() {
    let job = Some(Job { batch: true, ..Default::default() });
    let refusal = outcome(Description { job, ..json_table(&[HUNDRED, EXACTLY_ONCE]) });
    assert!(refusal.contains("STREAMING") && !refusal.contains("task id"), "{refusal}");
}
