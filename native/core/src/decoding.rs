//! Gives the same bytes to every decoder, for the fuzz target and the property tests. A decoder may
//! refuse them, and may not panic.

use std::sync::Arc;

use prost::Message;

use crate::request::{Body, Checker, Fixed, Reserved, Task};
use crate::roles::plan;
use crate::settings::{Queues, Settings};
use crate::wire::{BadRow, Description, Pair, TaskRecord, envelope};

pub fn try_every_decoder(bytes: &[u8]) {
    let _ = plan(bytes);
    as_record(bytes);
    as_envelope(bytes);
    // Chance would never get past the checksum, and seldom past the compression.
    as_envelope(&envelope::wrap(bytes));
    let content = [&[1], bytes].concat();
    as_envelope(&[&content[..], &crc32fast::hash(&content).to_be_bytes()].concat());
}

fn description() -> Description {
    let options = [("queue", "projects/p/locations/l/queues/q"), ("http.allowed-hosts", "*.a, a")];
    Description {
        options: options.map(|(key, value)| Pair::new(key, value)).into(),
        ..Default::default()
    }
}

fn settings() -> Settings {
    Settings::parse(&description()).expect("the options are valid")
}

fn refused(task: &Task) -> BadRow {
    task.failed().into_bad_row("refused", "refused", &settings(), 0)
}

fn as_record(bytes: &[u8]) {
    let Ok(mut record) = TaskRecord::decode(bytes) else { return };
    let _ = plan(&Description { fixed: Some(record.clone()), ..description() }.encode_to_vec());
    let mut checker = Checker::new(Arc::new(settings()), Arc::default(), Reserved::default(), None);
    let released = checker.release(record.clone(), 0);
    let body = record.body.take();
    let checked = checker.check(record, body.as_ref().map(|body| body as &dyn Body), 0);
    for outcome in [released, checked] {
        let row = outcome.map_or_else(|row| *row, |task| refused(&task));
        assert!(!row.reason.contains(['\r', '\n']) && !row.dead_letter.contains(['\r', '\n']));
        serde_json::from_str::<serde_json::Value>(&row.dead_letter).expect("a dead letter is JSON");
    }
}

fn as_envelope(bytes: &[u8]) {
    for stored in envelope::unpack(bytes).unwrap_or_default().tasks {
        let task = Task::restore(stored, &mut Queues::new(Default::default()), &Fixed::default());
        let _ = task.map(|task| refused(&task.into_named()));
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use proptest::prelude::*;
    use proptest::sample::Index;

    use super::*;
    use crate::fixtures::{self, EXACTLY_ONCE, NOW_MILLIS, checker, pack, pairs, record, seeded};

    fn valid_messages() -> Vec<Vec<u8>> {
        let record = TaskRecord {
            task_id: Some("東京".into()),
            url_template: Some("/{id}?q={id}".into()),
            url_variables: pairs(&[("id", "7")]),
            headers: pairs(&[("Accept", "*/*")]),
            body: Some(b"{}".into()),
            oidc_email: Some("a@b".into()),
            schedule_seconds: Some(-1),
            dispatch_deadline_millis: Some(15_000),
            ..record("https://x.a:1/")
        };
        let task = checker(&[EXACTLY_ONCE]).release(record.clone(), NOW_MILLIS).unwrap();
        let envelope = pack(&[task.into_stored(NOW_MILLIS, NOW_MILLIS)]);
        let frame = &envelope[1..envelope.len() - 4];
        let mut payload = Vec::new();
        lz4_flex::frame::FrameDecoder::new(frame).read_to_end(&mut payload).unwrap();
        let options = [
            ("sink.delivery-guarantee", "exactly-once"),
            ("sink.recovery.timeout", "9"),
            ("endpoint", "[::1]:1"),
        ];
        vec![
            record.encode_to_vec(),
            fixtures::description(&options).encode_to_vec(),
            frame.into(),
            payload,
        ]
    }

    proptest! {
        #![proptest_config(seeded(3000))]

        #[test]
        fn no_bytes_make_a_decoder_panic(bytes in any::<Vec<u8>>()) {
            try_every_decoder(&bytes);
        }

        #[test]
        fn no_damage_to_a_valid_message_makes_a_decoder_panic(
            mut bytes in prop::sample::select(valid_messages()),
            damage in prop::collection::vec((any::<Index>(), prop_oneof![0u8..128, any::<u8>()]), 1..4),
        ) {
            for (at, byte) in damage {
                *at.get_mut(&mut bytes) = byte;
            }
            try_every_decoder(&bytes);
        }
    }
}
