//! Checks a row as it comes to be held, so that a bad one meets the failure policy at once and
//! replaces no good one.

use bytes::Bytes;
use prost::Message;

use super::sink::Sink;
use super::unreadable::UnreadableRows;
use crate::Error;
use crate::request::{Body, Checker, due_micros};
use crate::wire::{Checked, decode};

pub struct CheckRole(Checker, UnreadableRows);

impl CheckRole {
    pub fn open(description: &[u8]) -> Result<Self, Error> {
        Ok(Self(Sink::open(description)?.checker(), UnreadableRows::default()))
    }

    pub fn check(&mut self, record: &[u8], body: Option<&dyn Body>) -> Result<Checked, Error> {
        let mut row = decode(record)?;
        self.1.count(&mut row);
        let outcome = self.0.hold(&row, body);
        let bad = outcome.is_err();
        let record = outcome.unwrap_or_else(|bad_row| *bad_row);
        let (schedule_micros, warnings) = (due_micros(&record), self.0.take_warnings());
        Ok(Checked { record: record.encode_to_vec(), bad, warnings, schedule_micros })
    }
}

/// The schedule time of a record that was checked, in this release or an earlier one.
pub fn schedule_micros(record: Vec<u8>) -> Result<i64, Error> {
    Ok(due_micros(&decode(Bytes::from(record))?))
}
