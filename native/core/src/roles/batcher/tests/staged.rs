use super::*;
use crate::fixtures::EXACTLY_ONCE;
use crate::roles::open_writer;
use crate::wire::{Job, envelope};

#[test]
fn open_batches_count_against_what_exactly_once_may_stage() {
    let job = Job {
        interval_millis: Some(600_000),
        timeout_millis: 600_000,
        bounded: true,
        ..Default::default()
    };
    let options =
        [HUNDRED, EXACTLY_ONCE, ("sink.staged.max-tasks", "40"), ("sink.batch.max-wait", "600000")];
    let description = Description { job: Some(job), ..json_table(&options) };
    let mut writer = open_writer(&description.encode_to_vec()).unwrap();
    let mut is_busy_after = |tenant| {
        writer
            .write(&to_tenant(tenant).encode_to_vec(), Some(&b"1".to_vec()), NOW_MILLIS)
            .unwrap()
            .busy
    };
    assert!(!(0..50).any(|_| is_busy_after(0)));
    let tenants = 1 + (1..40).find(|&tenant| is_busy_after(tenant)).unwrap();

    writer.close_batches(NOW_MILLIS);
    let staged = envelope::unpack(&writer.take_envelope().unwrap()).unwrap();
    let rows = Vec::from_iter(staged.iter().map(|task| task.batch_rows));
    assert_eq!(rows, [vec![50], vec![1; tenants - 1]].concat());
}
