//! The first half of either writer: records in, tasks out, and bad rows kept for the next poll.

use std::mem::take;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;

use super::late_barrier::LateBarrier;
use super::sink::Sink;
use super::unreadable::{UnreadableRows, check_count};
use crate::request::{Body, Checker, Task};
use crate::sender::Status;
use crate::settings::Settings;
use crate::wire::{BadRow, Field, Report, decode};
use crate::{Error, text};

pub struct Intake {
    settings: Arc<Settings>,
    checker: Checker,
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
            unreadable: UnreadableRows::default(),
            late_barrier: LateBarrier::new(&sink.settings, Instant::now()),
            bad_rows: Vec::new(),
            warnings: Vec::new(),
        }
    }

    pub fn row(
        &mut self,
        record: &[u8],
        body: Option<&dyn Body>,
        now_millis: i64,
    ) -> Result<Option<Task>, Error> {
        let mut row = decode(record)?;
        self.unreadable.count(&mut row);
        check_count(&row, &self.settings)?;
        let checked = self.checker.check(row, body, now_millis);
        Ok(self.sort(checked))
    }

    pub fn held(&mut self, record: Vec<u8>, now_millis: i64) -> Result<Option<Task>, Error> {
        // From `Bytes`, prost copies a body once; from a slice, twice.
        let held = decode(Bytes::from(record))?;
        check_count(&held, &self.settings)?;
        let checked = self.checker.release(held, now_millis);
        Ok(self.sort(checked))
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
        Status { must_poll: status.must_poll || !self.bad_rows.is_empty(), ..status }
    }

    pub fn start_report(&mut self) -> Report {
        let warnings = [take(&mut self.warnings), self.checker.take_warnings()].concat();
        Report { bad_rows: take(&mut self.bad_rows), warnings, ..Default::default() }
    }
}
