//! Batches behind the writers, which are called as Java calls them.

use super::*;
use crate::roles::{Writer, open_writer};
use crate::wire::envelope;

fn writer(options: &[(&str, &str)]) -> Box<dyn Writer> {
    let job = Job {
        interval_millis: Some(600_000),
        timeout_millis: 600_000,
        bounded: true,
        ..Default::default()
    };
    let options = [&[HUNDRED, ("emulator-endpoint", "127.0.0.1:1")], options].concat();
    let mut writer =
        open_writer(&Description { job: Some(job), ..json_table(&options) }.encode_to_vec())
            .unwrap();
    writer.poll(NOW_MILLIS);
    writer
}

/// Returns whether the writer is busy.
fn write(writer: &mut Box<dyn Writer>, tenant: usize, bytes: usize) -> bool {
    writer
        .write(&to_tenant(tenant).encode_to_vec(), Some(&vec![b'1'; bytes]), NOW_MILLIS)
        .unwrap()
        .busy
}

fn rows_in_checkpoint(writer: &mut Box<dyn Writer>) -> Vec<u32> {
    writer.close_batches(NOW_MILLIS);
    let tasks = std::iter::from_fn(|| writer.take_envelope())
        .flat_map(|each| envelope::unpack(&each).unwrap().tasks);
    tasks.map(|task| task.batch_rows).collect()
}

#[test]
fn open_batches_count_against_what_exactly_once_may_stage() {
    let mut writer = writer(&[EXACTLY_ONCE, ("sink.staged.max-tasks", "40")]);
    assert!(!(0..50).any(|_| write(&mut writer, 0, 1)));
    let tenants = (1..40).find(|&tenant| write(&mut writer, tenant, 1)).unwrap();
    assert_eq!(rows_in_checkpoint(&mut writer), [vec![50], vec![1; tenants]].concat());
}

#[test]
fn one_open_batch_never_takes_more_than_half_of_the_staged_bytes() {
    let mut writer = writer(&[EXACTLY_ONCE, GZIP, ("sink.staged.max-bytes", "100000")]);
    (0..99).for_each(|_| _ = write(&mut writer, 0, 10_000));
    let rows = rows_in_checkpoint(&mut writer);
    assert!(rows.iter().sum::<u32>() == 99 && rows.iter().all(|&rows| rows <= 5), "{rows:?}");
}

#[test]
fn a_poll_is_due_with_the_next_batch_but_never_under_exactly_once() {
    let soon = ("sink.batch.max-wait", "20");
    assert_eq!(writer(&[soon]).poll(NOW_MILLIS).next_poll_millis, Some(20));
    assert_eq!(writer(&[soon, EXACTLY_ONCE]).poll(NOW_MILLIS).next_poll_millis, None);
}

#[test]
fn open_batches_keep_to_the_limits_on_what_a_checkpoint_carries() {
    let mut writer = writer(&[
        ("sink.flush.max-wait", "0"),
        ("sink.flush.max-carried-bytes", "65536"),
        ("sink.in-flight.max-bytes", "65536"),
    ]);
    let tenants = 1 + (0..5000).find(|&tenant| write(&mut writer, tenant, 2000)).unwrap();
    assert!(tenants < 4 * 65536 / 2000, "{tenants}");
    assert_eq!(rows_in_checkpoint(&mut writer), vec![1; tenants]);
}
