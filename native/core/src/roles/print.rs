//! The writer of a dry run: prints each request and bad row, and opens no socket.

use std::collections::HashSet;
use std::mem::take;
use std::time::Duration;

use super::intake::Intake;
use super::sink::Sink;
use super::writer::Writer;
use crate::Error;
use crate::request::{Body, FailedTask, Task, as_delivered, heading};
use crate::sender::{Goal, Status};
use crate::wire::{HoldEvent, HoldNews, Report, Series, decode, envelope};

const COMING_TIMES: usize = 4;
const REMEMBERED_NAMES: usize = 10_000;

pub struct PrintRole {
    sink: Sink,
    intake: Intake,
    names: HashSet<String>,
    printed: Vec<String>,
    warnings: Vec<String>,
    has_given_mark: bool,
}

impl PrintRole {
    pub fn open(mut sink: Sink) -> Self {
        let names = &sink.settings.names;
        let mut warnings = vec![format!(
            "{} is a dry run ({}): it prints its requests to standard output, and creates no task.",
            names.sink.as_deref().unwrap_or("The sink"),
            names.option("sink.dry-run")
        )];
        let obstacles =
            take(&mut sink.obstacles).into_iter().filter(|_| sink.settings.is_first_subtask);
        warnings.extend(obstacles.map(|obstacle| format!("A real run would fail. {obstacle}")));
        Self {
            intake: Intake::new(&sink),
            sink,
            names: HashSet::new(),
            printed: warnings[1..].iter().map(|obstacle| format!("-- {obstacle}\n")).collect(),
            warnings,
            has_given_mark: false,
        }
    }

    /// Prints the task, and the batches that have closed.
    fn print(&mut self, task: Option<Task>) -> Status {
        let tasks =
            Vec::from_iter(task.into_iter().chain(std::iter::from_fn(|| self.intake.next_batch())));
        for task in tasks.iter().map(Task::failed) {
            let heading = heading(&task.queue, &task.record, &self.sink.settings);
            if self.names.len() == REMEMBERED_NAMES {
                self.names.clear();
            }
            self.printed.push(match task.name.clone().is_none_or(|name| self.names.insert(name)) {
                true => format!("-- {heading}\n{}", self.request(&task)),
                false => format!("-- Duplicate, so not created: {heading}\n"),
            });
        }
        self.status()
    }

    fn request(&self, task: &FailedTask) -> String {
        as_delivered(task, &self.sink.secrets, &self.sink.settings)
    }

    fn status(&self) -> Status {
        self.intake.add_to(Status { busy: false, must_poll: !self.printed.is_empty() })
    }
}

fn coming_times(series: &Series, after_micros: i64) -> String {
    let next = |time: &i64| series.next(time + 1, i64::MIN).ok()?;
    let times = std::iter::successors(next(&after_micros), next).take(COMING_TIMES + 1).enumerate();
    let text = |(place, micros)| match (place, jiff::Timestamp::from_microsecond(micros)) {
        (0, Ok(time)) => format!("; then {time}"),
        (..COMING_TIMES, Ok(time)) => format!(", {time}"),
        _ => ", ...".into(),
    };
    times.map(text).collect()
}

impl Writer for PrintRole {
    fn write(
        &mut self,
        record: &[u8],
        body: Option<&dyn Body>,
        now_millis: i64,
    ) -> Result<Status, Error> {
        let task = self.intake.row(record, body, now_millis)?;
        Ok(self.print(task))
    }

    fn write_held(&mut self, record: Vec<u8>, now_millis: i64) -> Result<Status, Error> {
        let task = self.intake.held(record, now_millis)?;
        Ok(self.print(task))
    }

    /// A held task shows its request at once, unless the end of the input is about to release it.
    fn note(&mut self, news: &[u8], _: i64) -> Result<Status, Error> {
        let news: HoldNews = decode(news)?;
        let (held, series) = news.task()?;
        let heading = heading(&self.intake.checker.queue_name(&held), &held, &self.sink.settings);
        let text = match news.event() {
            HoldEvent::Held => {
                let coming = series.map(|series| coming_times(&series, news.schedule_micros));
                let task = (!self.sink.has_bounded_input)
                    .then(|| self.intake.checker.release(held, news.schedule_micros / 1000).ok());
                let request = task.flatten().map(|task| self.request(&task.failed()));
                format!(
                    "-- Held: {heading}{}\n{}",
                    coming.unwrap_or_default(),
                    request.unwrap_or_default()
                )
            }
            HoldEvent::Replaced => format!("-- Replaced: {heading}\n"),
            HoldEvent::Cancelled => format!("-- Cancelled: {heading}\n"),
            HoldEvent::Skipped => format!("-- Skipped, as too late or sent before: {heading}\n"),
        };
        self.printed.push(text);
        Ok(self.status())
    }

    fn restore(&mut self, envelope: &[u8], _: i64) -> Result<(), Error> {
        self.sink.unpack(envelope).map(drop)
    }

    fn start_drain(&mut self, _: u64) {}

    fn close_batches(&mut self, now_millis: i64) {
        self.intake.close_batches(now_millis);
        self.print(None);
    }

    fn wait(&mut self, _: Goal, _: Duration) -> Status {
        self.status()
    }

    fn poll(&mut self, now_millis: i64) -> Report {
        let mut report = Report { warnings: take(&mut self.warnings), ..Report::default() };
        let heap_bytes = self.sink.settings.heap_bytes.unwrap_or(usize::MAX);
        let limit = self.sink.settings.max_bytes.most.min(heap_bytes / 64);
        self.intake.close_due_batches(limit, now_millis, &mut report);
        self.print(None);
        self.intake.report(&mut report);
        report.printed = take(&mut self.printed);
        let bad_rows = report.bad_rows.drain(..);
        report
            .printed
            .extend(bad_rows.map(|row| format!("-- Bad row ({}): {}\n", row.code, row.reason)));
        report
    }

    /// Marks each checkpoint, so that no real run takes these rows for done.
    fn take_envelope(&mut self) -> Option<Vec<u8>> {
        self.has_given_mark = !self.has_given_mark;
        self.has_given_mark.then(envelope::of_dry_run)
    }
}

#[cfg(test)]
mod tests;
