//! The checks of a row that is to join a batch, and of a batch that has closed.

use std::sync::Arc;

use super::{Checker, MAX_TASK_BYTES};
use crate::request::body::Body;
use crate::request::fault::{Fault, UNFRAMABLE};
use crate::request::task::Task;
use crate::request::{compression, timing};
use crate::settings::Queue;
use crate::wire::{BadRow, Field, TaskRecord};

/// Beside its queue: a random name, `Content-Encoding`, and the lengths that grow with the body.
const BYTES_ADDED_AT_CLOSE: usize = 96;

/// What rows must have in common to share a batch.
pub struct Group {
    pub queue: Arc<Queue>,
    /// Their request without a body. Its signature stands for the signing key.
    pub request: Vec<u8>,
    /// The largest body that their task can have.
    pub room: usize,
}

impl Checker {
    /// None if the row is bad whatever its body, or if its method carries none.
    pub fn group(&mut self, row: &TaskRecord, now_millis: i64) -> Option<Group> {
        if row.problem.is_some() || compression::has_content_encoding(row) {
            return None;
        }
        let (queue, fixed) = (self.queue(row).ok()?, self.fixed.clone());
        let mut request = self.rules.check(row, &fixed, true).ok()?;
        self.sign(row, &mut request, None).ok()?;
        timing::check_horizon(row, false, now_millis).ok()?;
        let bytes = self.encoder.start(&request, &[], 0) + self.rules.reserved.bytes;
        let room = MAX_TASK_BYTES.saturating_sub(bytes + queue.name.len() + BYTES_ADDED_AT_CLOSE);
        Some(Group { request: self.encoder.finish(&queue.name, None), queue, room })
    }

    /// Takes the record of any of its rows.
    pub fn check_batch(
        &mut self,
        record: TaskRecord,
        body: &dyn Body,
        now_millis: i64,
    ) -> Result<Task, Box<BadRow>> {
        self.record_number = None;
        self.check_counted(record, Some(body), now_millis)
    }

    /// Makes a bad row of one whose batch would be past the limit that the user set.
    pub fn mark_too_large(&self, row: &mut TaskRecord, bytes: usize, limit: usize) {
        let option = self.settings.names.option("sink.batch.max-bytes");
        let rule = format!(
            "a batch of this row alone takes {bytes} bytes, and {option} is {limit}; raise that, or shorten the row"
        );
        self.mark(row, Fault::new(Field::Body, rule));
    }

    /// The dead letter has the body as the row gave it. That is no request, so it is not signed.
    pub fn refuse_unframable(
        &mut self,
        row: &TaskRecord,
        body: Option<&dyn Body>,
        rule: String,
        now_millis: i64,
    ) -> Box<BadRow> {
        self.count_record();
        let (_, reason) = Fault::new(Field::Body, rule).problem(&self.settings.names);
        let reason = row.problem.iter().fold(reason, |reason, other| format!("{reason}. {other}"));
        self.bad_row(self.marked(row, &self.fixed, body, (UNFRAMABLE.into(), reason)), now_millis)
    }
}
