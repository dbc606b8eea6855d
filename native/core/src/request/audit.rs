//! The audit log's lines. Users keep these, so a member is never removed or changed.

use serde::Serialize;

use super::encoding;
use super::key::key_text;
use super::task::Task;
use super::timing::{schedule_micros, timestamp};
use crate::settings::{Names, Settings};
use crate::text;
use crate::wire::{HoldEvent, Report, TaskRecord};

const VERSION: u32 = 1;
const BYTES_A_POLL: usize = 256 << 10;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Event {
    Held,
    Replaced,
    Cancelled,
    Skipped,
    Created,
    Duplicate,
    Refused,
}

impl From<HoldEvent> for Event {
    fn from(event: HoldEvent) -> Self {
        match event {
            HoldEvent::Held => Self::Held,
            HoldEvent::Replaced => Self::Replaced,
            HoldEvent::Cancelled => Self::Cancelled,
            HoldEvent::Skipped => Self::Skipped,
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Line<'a> {
    version: u32,
    time: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    sink: Option<&'a str>,
    event: Event,
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    task_id: Option<String>,
    queue: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    schedule_time: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    task: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    code: Option<&'a str>,
}

#[derive(Default)]
struct Subject<'a> {
    key: Option<&'a [u8]>,
    task_id: Option<&'a [u8]>,
    queue: &'a str,
    schedule_micros: Option<i128>,
    task: Option<&'a str>,
    code: Option<&'a str>,
}

impl<'a> Subject<'a> {
    fn of(record: &'a TaskRecord, queue: &'a str) -> Self {
        let (key, task_id) = (record.key.as_deref(), record.task_id.as_deref());
        Self { key, task_id, queue, schedule_micros: schedule_micros(record), ..Self::default() }
    }
}

/// Whole lines that Java has not taken yet.
#[derive(Default)]
pub struct Lines(Vec<u8>);

impl Lines {
    pub fn append(&mut self, others: &mut Self) {
        self.0.append(&mut others.0);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn needs_poll(&self) -> bool {
        self.0.len() >= BYTES_A_POLL
    }

    /// A whole retry buffer may be created at once, and its lines must not reach the heap at once.
    pub fn report(&mut self, report: &mut Report) {
        let limit = self.0.len().min(4 * BYTES_A_POLL);
        let end = memchr::memchr(b'\n', &self.0[limit..]).map_or(limit, |at| limit + at + 1);
        if end > 0 {
            report.audit_lines.get_or_insert_default().extend_from_slice(&self.0[..end]);
            self.0 = self.0.split_off(end);
        }
        report.more |= !self.is_empty();
    }
}

pub struct AuditLog {
    names: Names,
    latest_micros: i64,
    pub lines: Lines,
}

impl AuditLog {
    pub fn of(settings: &Settings) -> Option<Self> {
        let log =
            || Self { names: settings.names.clone(), latest_micros: 0, lines: Lines::default() };
        settings.audits.then(log)
    }

    pub fn add_held(&mut self, event: Event, held: &TaskRecord, queue: &str, now_millis: i64) {
        self.add(event, Subject::of(held, queue), now_millis);
    }

    /// Takes the name that the service gave, if the task had none.
    pub fn add_task(&mut self, event: Event, task: &Task, given: Option<&str>, now_millis: i64) {
        let (own, schedule_micros) = encoding::name_and_time(&task.request);
        let (key, task_id) = (task.key.as_deref(), task.task_id.as_deref());
        // Only this sink can have taken a random name.
        let is_own = event == Event::Duplicate && key.or(task_id).is_none();
        let name = own.as_deref().or(given).filter(|_| event != Event::Skipped);
        let subject = Subject {
            key,
            task_id,
            queue: &task.queue.name,
            schedule_micros,
            task: name,
            code: None,
        };
        self.add(if is_own { Event::Created } else { event }, subject, now_millis);
    }

    /// Completes a report that has its bad rows.
    pub fn report(&mut self, now_millis: i64, report: &mut Report) {
        for row in &mut report.bad_rows {
            let (record, queue) =
                (row.audited.take().unwrap_or_default(), text::one_line(&row.queue, 400));
            let subject = Subject { code: Some(&row.code), ..Subject::of(&record, &queue) };
            self.add(Event::Refused, subject, now_millis);
        }
        self.lines.report(report);
    }

    fn add(&mut self, event: Event, subject: Subject, now_millis: i64) {
        // Files have no order, so the time must tell which of a key's lines is the later.
        self.latest_micros = now_millis.saturating_mul(1000).max(self.latest_micros + 1);
        let time = jiff::Timestamp::from_microsecond(self.latest_micros).unwrap_or_default();
        let line = Line {
            version: VERSION,
            time: format!("{time:.6}"),
            sink: self.names.sink.as_deref(),
            event,
            key: subject.key.map(|key| key_text(key, &self.names)),
            task_id: subject.task_id.map(text::or_hex),
            queue: subject.queue,
            schedule_time: subject.schedule_micros.map(|micros| timestamp(micros).to_string()),
            task: subject.task,
            code: subject.code,
        };
        serde_json::to_writer(&mut self.lines.0, &line).expect("a Vec grows");
        self.lines.0.push(b'\n');
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{NOW_MILLIS, QUEUE, checker, record, settings};

    const AUDIT: (&str, &str) = ("sink.audit.path", "gs://bucket/audit");

    fn take(log: &mut AuditLog, mut report: Report) -> (String, bool) {
        log.report(NOW_MILLIS, &mut report);
        (String::from_utf8(report.audit_lines.unwrap_or_default()).unwrap(), report.more)
    }

    #[test]
    fn a_line_has_its_version_first_a_later_time_than_the_last_and_nothing_of_the_request() {
        let row = |url| TaskRecord {
            task_id: Some("o\n1".into()),
            schedule_seconds: Some(NOW_MILLIS / 1000 + 60),
            ..record(url)
        };
        let (mut checker, mut log) =
            (checker(&[AUDIT]), AuditLog::of(&settings(&[AUDIT])).unwrap());
        let unnamed = checker.check(record("https://a.test/?secret"), None, NOW_MILLIS).unwrap();
        log.add_task(Event::Created, &unnamed, Some("Q/tasks/123"), NOW_MILLIS);
        let bad = checker.check(row("ftp://a.test/?secret"), None, NOW_MILLIS).unwrap_err();
        let expected = format!(
            r#"{{"version":1,"time":"2027-01-15T08:00:00.000000Z","event":"created","queue":"{QUEUE}","task":"Q/tasks/123"}}
{{"version":1,"time":"2027-01-15T08:00:00.000001Z","event":"refused","taskId":"o\n1","queue":"{QUEUE}","scheduleTime":"2027-01-15T08:01:00Z","code":"bad-url"}}
"#
        );
        assert_eq!(
            take(&mut log, Report { bad_rows: vec![*bad], ..Report::default() }),
            (expected, false)
        );
    }

    #[test]
    fn many_lines_reach_java_whole_and_a_mebibyte_at_a_time() {
        let mut log = AuditLog::of(&settings(&[AUDIT])).unwrap();
        (0..10_000)
            .for_each(|_| log.add_held(Event::Held, &TaskRecord::default(), QUEUE, NOW_MILLIS));
        assert!(log.lines.needs_poll());
        let [(first, more), (rest, still_more)] =
            [(); 2].map(|()| take(&mut log, Report::default()));
        assert!(more && !still_more && first.len() < (1 << 20) + 200 && first.ends_with("}\n"));
        assert_eq!(first.lines().count() + rest.lines().count(), 10_000);
    }
}
