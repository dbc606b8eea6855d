//! Tasks in a checkpoint, staged or carried: a version byte (1), a protobuf `Envelope` in an LZ4
//! frame, and the CRC-32 of both as four big-endian bytes. Flink keeps two copies on the heap from
//! checkpoint to commit, and the tasks in one repeat their queue, URL and headers.

use std::io::{Read, Write};

use lz4_flex::frame::{FrameDecoder, FrameEncoder};
use prost::Message;

include!(concat!(env!("OUT_DIR"), "/envelope.rs"));

const VERSION: u8 = 1;
/// Large enough that the heap's overhead is small, and below what G1 treats as humongous.
const FULL_BYTES: usize = 256 * 1024;

/// An envelope that is being filled.
#[derive(Default)]
pub struct Packer(Vec<u8>);

impl Packer {
    /// Returns the envelope if this task has filled it, and starts the next.
    pub fn add(&mut self, task: &StoredTask) -> Option<Vec<u8>> {
        prost::encoding::message::encode(1, task, &mut self.0);
        if self.0.len() < FULL_BYTES { None } else { self.seal() }
    }

    /// Returns the envelope unless it is empty, and starts the next.
    pub fn seal(&mut self) -> Option<Vec<u8>> {
        let payload = std::mem::take(&mut self.0);
        (!payload.is_empty()).then(|| wrap(&payload))
    }
}

pub fn wrap(payload: &[u8]) -> Vec<u8> {
    let mut frame = FrameEncoder::new(vec![VERSION]);
    frame.write_all(payload).expect("a Vec grows");
    let mut bytes = frame.finish().expect("a Vec grows");
    bytes.extend(crc32fast::hash(&bytes).to_be_bytes());
    bytes.shrink_to_fit();
    bytes
}

/// Tells an envelope from the others of its subtask.
pub fn id(envelope: &[u8]) -> u32 {
    envelope.last_chunk().map_or(0, |checksum| u32::from_be_bytes(*checksum))
}

pub fn of_dry_run() -> Vec<u8> {
    wrap(&Envelope { dry_run: true, tasks: Vec::new() }.encode_to_vec())
}

pub fn unpack(bytes: &[u8]) -> Result<Envelope, String> {
    let content = match (bytes.first(), bytes.split_last_chunk::<4>()) {
        (Some(&VERSION), Some((content @ [_, ..], _))) => content,
        (Some(&version), _) if version != VERSION => {
            return Err(format!(
                "Cannot read tasks from Flink's state: the envelope has version {version}, and this release reads \
                 version {VERSION}. Either a newer release of the connector wrote it, so use that one, or the state is damaged."
            ));
        }
        _ => return Err(damaged("it is cut short")),
    };
    if crc32fast::hash(content) != id(bytes) {
        return Err(damaged("its checksum is wrong"));
    }
    let mut payload = Vec::new();
    FrameDecoder::new(&content[1..]).read_to_end(&mut payload).map_err(damaged)?;
    // From a slice, so that a task which waits long keeps no other's bytes.
    Envelope::decode(&payload[..]).map_err(damaged)
}

pub fn damaged(why: impl std::fmt::Display) -> String {
    format!(
        "Cannot read tasks from Flink's state: the envelope is damaged ({why}). Restore from an earlier checkpoint or savepoint."
    )
}

#[cfg(test)]
mod tests {
    use bytes::Bytes;
    use proptest::prelude::*;

    use super::*;
    use crate::fixtures::{pack, seeded};

    fn task(request: impl Into<Bytes>) -> StoredTask {
        StoredTask { request: request.into(), ..Default::default() }
    }

    #[test]
    fn what_the_tasks_have_in_common_is_stored_once() {
        let common = "projects/shop/locations/us-east1/queues/emails https://a.test/";
        let tasks = Vec::from_iter((0..100).map(|n| task(format!("{common}{n}"))));
        assert!(pack(&tasks).len() < 100 * common.len() / 2);
    }

    #[test]
    fn every_flipped_bit_and_every_cut_is_reported() {
        let envelope = pack(&[task("request")]);
        for at in 0..envelope.len() {
            assert!(unpack(&envelope[..at]).unwrap_err().contains("damaged"));
            for bit in 0..8 {
                let mut flipped = envelope.clone();
                flipped[at] ^= 1 << bit;
                assert!(unpack(&flipped).unwrap_err().contains("damaged"));
            }
        }
        assert!(unpack(&[2]).unwrap_err().contains("a newer release"));
    }

    proptest! {
        #![proptest_config(seeded(100))]

        #[test]
        fn an_envelope_gives_back_its_tasks(requests in prop::collection::vec(any::<Vec<u8>>(), 1..8)) {
            let tasks = Vec::from_iter(requests.into_iter().map(task));
            prop_assert_eq!(unpack(&pack(&tasks)).unwrap().tasks, tasks);
        }
    }
}
