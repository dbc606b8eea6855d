//! The first half of either writer: records in, tasks out, and bad rows kept for the next poll.
//! After each row, and after it has closed batches, the writer takes their tasks.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;

use super::batcher::{Batcher, Outcomes, Row};
use super::late_barrier::LateBarrier;
use super::sink::Sink;
use super::unreadable::{UnreadableRows, check_count};
use crate::policy::{Amount, Now};
use crate::request::{AuditLog, Body, Checker, Task};
use crate::sender::Status;
use crate::settings::Settings;
use crate::wire::{BadRow, Field, HoldNews, Report, decode};
use crate::{Error, text};

pub struct Intake {
    settings: Arc<Settings>,
    pub checker: Checker,
    audit: Option<AuditLog>,
    batcher: Option<Batcher>,
    closed_batches: Outcomes,
    unreadable: UnreadableRows,
    late_barrier: Option<LateBarrier>,
    bad_rows: Vec<BadRow>,
    warnings: Vec<String>,
}

impl Intake {
    pub fn new(sink: &Sink) -> Self {
        Self {
            settings: sink.settings.clone(),
            checker: sink.checker(),
            audit: AuditLog::of(&sink.settings),
            batcher: Batcher::new(&sink.settings, Instant::now()),
            closed_batches: Outcomes::new(),
            unreadable: UnreadableRows::default(),
            late_barrier: LateBarrier::new(&sink.settings, Instant::now()),
            bad_rows: Vec::new(),
            warnings: Vec::new(),
        }
    }

    /// Returns the row's own task, unless it is bad or has joined a batch.
    pub fn row(
        &mut self,
        encoded: &[u8],
        body: Option<&dyn Body>,
        now_millis: i64,
    ) -> Result<Option<Task>, Error> {
        let mut record = decode(encoded)?;
        self.unreadable.count(&mut record);
        check_count(&record, &self.settings)?;
        let Some(batcher) = &mut self.batcher else {
            let checked = self.checker.check(record, body, now_millis);
            return Ok(self.sort(checked));
        };
        let now = Now { instant: Instant::now(), epoch_millis: now_millis };
        let alone = batcher.add(&mut self.checker, Row { encoded, record, body }, now);
        batcher.finish(&mut self.checker, now_millis, &mut self.closed_batches);
        Ok(alone.and_then(|checked| self.sort(checked)))
    }

    pub fn held(&mut self, record: Vec<u8>, now_millis: i64) -> Result<Option<Task>, Error> {
        // From `Bytes`, prost copies a body once; from a slice, twice.
        let held = decode(Bytes::from(record))?;
        check_count(&held, &self.settings)?;
        let checked = self.checker.release(held, now_millis);
        Ok(self.sort(checked))
    }

    pub fn note(&mut self, news: &[u8], now_millis: i64) -> Result<(), Error> {
        let Some(log) = &mut self.audit else { return Ok(()) };
        let news: HoldNews = decode(news)?;
        let (held, _) = news.task()?;
        log.add_held(news.event().into(), &held, &self.checker.queue_name(&held), now_millis);
        Ok(())
    }

    /// None for a sink without batches.
    pub fn open_batches(&self) -> Option<Amount> {
        self.batcher.as_ref().map(|batcher| batcher.batches.amount())
    }

    /// Closes the batches that have waited long enough, and keeps the others within `max_bytes` from now on.
    pub fn close_due_batches(&mut self, max_bytes: usize, now_millis: i64, report: &mut Report) {
        let (Some(batcher), now) = (&mut self.batcher, Instant::now()) else { return };
        batcher.batches.max_bytes = max_bytes;
        let next = batcher.batches.close_due(now);
        report.next_poll_millis = next.map(|next| next.as_micros().div_ceil(1000) as i64);
        batcher.finish(&mut self.checker, now_millis, &mut self.closed_batches);
        batcher.report(now, report);
    }

    pub fn close_batches(&mut self, now_millis: i64) {
        if let Some(batcher) = &mut self.batcher {
            batcher.batches.close_all();
            batcher.finish(&mut self.checker, now_millis, &mut self.closed_batches);
        }
    }

    pub fn next_batch(&mut self) -> Option<Task> {
        loop {
            let checked = self.closed_batches.pop_front()?;
            if let Some(task) = self.sort(checked) {
                return Some(task);
            }
        }
    }

    fn sort(&mut self, checked: Result<Task, Box<BadRow>>) -> Option<Task> {
        let task = checked.map_err(|row| self.bad_rows.push(*row)).ok()?;
        if let Some(watch) = &mut self.late_barrier {
            self.warnings.extend(watch.task(&task.queue, &self.settings, Instant::now()));
        }
        Some(task)
    }

    pub fn barrier(&mut self) {
        if let Some(watch) = &mut self.late_barrier {
            watch.barrier(Instant::now());
        }
    }

    /// Warns if the savepoint that ends a drain will have expired by then.
    pub fn start_drain(&mut self, tasks: u64) {
        self.late_barrier = None;
        let Settings { names, rate_limit: Some(rate), checkpoints, .. } = &*self.settings else {
            return;
        };
        let takes = Duration::from_secs((tasks as f64 / rate).ceil() as u64);
        if takes >= checkpoints.timeout {
            self.warnings.push(format!(
                "Releasing this subtask's {tasks} held tasks takes {}{} at the pace of {}, and a savepoint expires \
                 after {}. To stop with a drain, set 'execution.checkpointing.timeout' to {} or more, or raise the limit.",
                if names.rows_supply(Field::Queue) { "up to " } else { "" },
                text::duration(takes),
                names.option("sink.rate-limit.tasks-per-second"),
                text::duration(checkpoints.timeout),
                text::duration(Duration::from_secs(takes.as_secs().saturating_mul(5) / 4 + 5)),
            ));
        }
    }

    pub fn add_to(&self, status: Status) -> Status {
        let has_lines = self.audit.as_ref().is_some_and(|log| log.lines.needs_poll());
        Status { must_poll: status.must_poll || has_lines || !self.bad_rows.is_empty(), ..status }
    }

    pub fn report(&mut self, report: &mut Report) {
        report.warnings.append(&mut self.warnings);
        report.warnings.extend(self.checker.take_warnings());
        report.bad_rows.append(&mut self.bad_rows);
    }

    /// Completes a report that has all its bad rows.
    pub fn audit(&mut self, now_millis: i64, report: &mut Report) {
        self.audit.iter_mut().for_each(|log| log.report(now_millis, report));
    }
}
