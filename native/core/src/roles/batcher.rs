//! Rows in, and a task for each batch out. A row that can join none goes alone.

use std::collections::VecDeque;
use std::mem::take;
use std::time::Instant;

use crate::policy::{Batch, Batches, Now};
use crate::request::{Body, Checker, Group, LARGEST_PLAIN_BODY, Task};
use crate::sender::Summary;
use crate::settings::{Batching, Settings};
use crate::wire::{BadRow, Measure, Report, TaskRecord, decode};

pub type Outcomes = VecDeque<Result<Task, Box<BadRow>>>;

pub struct Batcher {
    limits: Batching,
    gzip: bool,
    pub batches: Batches,
    rows_per_batch: Summary,
}

/// A record as it came, and decoded.
pub struct Row<'a> {
    pub encoded: &'a [u8],
    pub record: TaskRecord,
    pub body: Option<&'a dyn Body>,
}

impl Batcher {
    pub fn new(settings: &Settings, now: Instant) -> Option<Self> {
        let limits = settings.batching.clone()?;
        Some(Self {
            batches: Batches::new(limits.clone(), settings),
            limits,
            gzip: settings.gzip,
            rows_per_batch: Summary::new("rowsPerBatch", 3, now),
        })
    }

    /// Returns what has become of the row, unless it has joined a batch.
    pub fn add(
        &mut self,
        checker: &mut Checker,
        Row { encoded, mut record, body }: Row,
        now: Now,
    ) -> Option<Result<Task, Box<BadRow>>> {
        let (group, size) = (checker.group(&record, now.epoch_millis), body.map_or(0, Body::size));
        if size > LARGEST_PLAIN_BODY || (size == 0 && group.is_none()) {
            return Some(checker.check(record, body, now.epoch_millis));
        }
        let framing = &self.limits.framing;
        let bytes = body
            .map(|body| body.start(size))
            .ok_or_else(|| "it is NULL, so it cannot be a row of a batch".into());
        let bytes = match bytes.and_then(|bytes| framing.check(&bytes).map(|()| bytes)) {
            Ok(bytes) => bytes,
            Err(rule) => {
                return Some(Err(checker.refuse_unframable(&record, body, rule, now.epoch_millis)));
            }
        };
        let alone = framing.size(1, size);
        if let Some(limit) = self.limits.max_bytes.filter(|&limit| alone > limit) {
            checker.mark_too_large(&mut record, alone, limit);
        } else if let Some(group) = group.filter(|group| alone <= group.room) {
            checker.count_record();
            let max_body_bytes = self.max_body_bytes(&group);
            self.batches.add(group, max_body_bytes, encoded, &bytes, now.instant);
            return None;
        }
        // Compression may make it fit. Otherwise its dead letter is a request that the handler knows.
        let (record, body) = (TaskRecord { batch_rows: 1, ..record }, framing.frame(&[&bytes]));
        let outcome = checker.check(record, Some(&body), now.epoch_millis);
        Some(outcome.inspect(|_| self.rows_per_batch.record(1)))
    }

    fn max_body_bytes(&self, group: &Group) -> usize {
        match self.limits.max_bytes {
            Some(limit) if self.gzip => limit,
            limit => limit.unwrap_or(usize::MAX).min(group.room),
        }
    }

    /// Makes tasks of the batches that have closed.
    pub fn finish(&mut self, checker: &mut Checker, now_millis: i64, out: &mut Outcomes) {
        for batch in take(&mut self.batches.closed) {
            self.finish_rows(checker, &batch, &batch.rows(), now_millis, out);
        }
    }

    /// Only compression shows whether they fit in one task. Rows that do not are halved.
    fn finish_rows(
        &mut self,
        checker: &mut Checker,
        batch: &Batch,
        rows: &[&[u8]],
        now_millis: i64,
        out: &mut Outcomes,
    ) {
        let first = decode(&batch.record[..]).expect("it was decoded as it came");
        let record = TaskRecord { batch_rows: rows.len() as u32, ..first };
        match checker.check_batch(record, &self.limits.framing.frame(rows), now_millis) {
            Err(_) if rows.len() > 1 => {
                for half in rows.chunks(rows.len().div_ceil(2)) {
                    self.finish_rows(checker, batch, half, now_millis, out);
                }
            }
            outcome => {
                out.push_back(outcome.inspect(|_| self.rows_per_batch.record(rows.len() as u64)));
            }
        }
    }

    pub fn report(&mut self, now: Instant, report: &mut Report) {
        let open = self.batches.amount();
        report.gauges.push(Measure::new(&["openBatches"], open.tasks));
        report.gauges.push(Measure::new(&["openBatchBytes"], open.bytes));
        let early = take(&mut self.batches.closed_early);
        report.counters.push(Measure::new(&["batchesClosedEarly"], early));
        self.rows_per_batch.report(now, report);
    }
}

#[cfg(test)]
mod tests;
