//! Values that the unit tests share.

use std::io::Read;
use std::sync::Arc;

use proptest::test_runner::{Config as ProptestConfig, RngSeed};

use crate::request::{Checker, Fixed, Reserved};
use crate::settings::Settings;
use crate::wire::envelope::{Packer, StoredTask};
use crate::wire::{Description, Field, Pair, RowField, TaskRecord};

pub const QUEUE: &str = "projects/shop/locations/us-east1/queues/emails";
/// 2027-01-15T08:00:00Z.
pub const NOW_MILLIS: i64 = 1_800_000_000_000;
pub const SINK_KEY: &str = "key";
pub const EXACTLY_ONCE: (&str, &str) = ("sink.delivery-guarantee", "exactly-once");
pub const GZIP: (&str, &str) = ("body.compression", "gzip");

pub fn pairs(pairs: &[(&str, &str)]) -> Vec<Pair> {
    pairs.iter().map(|(name, value)| Pair::new(*name, *value)).collect()
}

/// A sink with a fixed address is a table, and any other has a schema of its own.
pub fn description(options: &[(&str, &str)]) -> Description {
    let is_table = options.iter().any(|(key, _)| key.ends_with(".url") || key.ends_with("-uri"));
    Description {
        options: pairs(&[&[("queue", QUEUE)], options].concat()),
        fixed: is_table.then(TaskRecord::default),
        ..Default::default()
    }
}

pub fn rows_supply(field: Field) -> RowField {
    RowField { field: field.into(), source: "the column".into() }
}

pub fn settings(options: &[(&str, &str)]) -> Settings {
    Settings::parse(&description(options)).unwrap()
}

pub fn checker_of(description: &Description) -> Checker {
    let settings = Settings::parse(description).unwrap();
    let fixed = Fixed::new(description, &settings).unwrap();
    let reserved = Reserved { names: settings.reserved_headers().collect(), bytes: 0 };
    Checker::new(Arc::new(settings), Arc::new(fixed), reserved, Some(SINK_KEY.to_owned()))
}

pub fn checker(options: &[(&str, &str)]) -> Checker {
    checker_of(&description(options))
}

pub fn record(url: &str) -> TaskRecord {
    TaskRecord { url: Some(url.into()), ..Default::default() }
}

/// The tasks must fit in one envelope.
pub fn pack(tasks: &[StoredTask]) -> Vec<u8> {
    let mut packer = Packer::default();
    tasks.iter().for_each(|task| assert!(packer.add(task).is_none()));
    packer.seal().unwrap()
}

pub fn gunzip(bytes: &[u8]) -> Vec<u8> {
    let mut plain = Vec::new();
    flate2::read::GzDecoder::new(bytes).read_to_end(&mut plain).unwrap();
    plain
}

pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}
