//! Checks a row as it comes to be held, so that a bad one meets the failure policy at once and
//! replaces no good one, and answers what Java asks about a held task.

use bytes::Bytes;
use prost::Message;

use super::sink::Sink;
use super::unreadable::UnreadableRows;
use crate::Error;
use crate::request::{Body, Checker, due_micros};
use crate::wire::{Checked, Series, TaskRecord, decode};

pub struct CheckRole(Checker, UnreadableRows);

impl CheckRole {
    pub fn open(description: &[u8]) -> Result<Self, Error> {
        Ok(Self(Sink::open(description)?.checker(), UnreadableRows::default()))
    }

    pub fn check(&mut self, record: &[u8], body: Option<&dyn Body>) -> Result<Checked, Error> {
        let mut row: TaskRecord = decode(record)?;
        self.1.count(&mut row);
        if self.0.cancels(&row) {
            return Ok(Checked { cancels: true, ..Default::default() });
        }
        let series = self.0.take_series(&mut row);
        let checked = match self.0.hold(row, body) {
            Ok(held) => Checked {
                record: held.encode_to_vec(),
                schedule_micros: due_micros(&held),
                repeats: series.as_ref().is_some_and(|series| series.repeat.is_some()),
                series: series.map(|series| series.encode_to_vec()),
                ..Default::default()
            },
            Err(bad) => Checked { record: bad.encode_to_vec(), bad: true, ..Default::default() },
        };
        Ok(Checked { warnings: self.0.take_warnings(), ..checked })
    }
}

/// The schedule time of a record that an earlier release held.
pub fn schedule_micros(record: Vec<u8>) -> Result<i64, Error> {
    Ok(due_micros(&decode(Bytes::from(record))?))
}

/// A series' first time from `from_micros` on or, if that is past, its latest that is past.
pub fn next_time(series: &[u8], from_micros: i64, now_micros: i64) -> Result<Option<i64>, Error> {
    decode::<Series>(series)?.next(from_micros, now_micros).map_err(|fault| {
        Error::Failed(format!(
            "Cannot go on with a series in Flink's state: {}. If a newer release of the connector \
             wrote it, use that one.",
            fault.rule
        ))
    })
}

/// The record of a series' task for one of its times.
pub fn task_at(series: &[u8], record: &[u8], micros: i64) -> Result<Vec<u8>, Error> {
    let mut task = decode(record)?;
    decode::<Series>(series)?.schedule(&mut task, micros);
    Ok(task.encode_to_vec())
}
