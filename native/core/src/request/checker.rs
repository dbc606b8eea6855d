//! Takes each record to its next form: a task, a held task or a bad row.

mod batches;

use std::sync::Arc;

pub use batches::Group;

use super::bad_row::{self, FailedTask, Place};
use super::body::Body;
use super::encoding::{Encoder, Request};
use super::fault::{Fault, UNREADABLE};
use super::fixed::Fixed;
use super::headers::Reserved;
use super::rules::Rules;
use super::signature::SinkKey;
use super::task::{QueueChoice, Source, Task};
use super::warnings::RowWarnings;
use super::{address, compression, id, signature, timing};
use crate::settings::{Queue, Queues, Settings};
use crate::wire::{BadRow, Field, Series, TaskRecord};

/// The service's limit on a stored task, less 1 KiB for what it adds.
const MAX_TASK_BYTES: usize = 1_048_569 - 1024;

pub struct Checker {
    settings: Arc<Settings>,
    fixed: Arc<Fixed>,
    /// For a held task, which is whole.
    nothing_fixed: Arc<Fixed>,
    rules: Rules,
    queues: Queues,
    encoder: Encoder,
    warnings: RowWarnings,
    sink_key: Box<dyn SinkKey>,
    needs_task_id: bool,
    records: u64,
    /// Of the row that is being checked. A batch has none.
    record_number: Option<u64>,
}

/// A request that is encoded but for its body.
struct Started {
    queue: Arc<Queue>,
    app_engine: bool,
    named: bool,
    has_token: bool,
}

impl Checker {
    pub fn new(
        settings: Arc<Settings>,
        fixed: Arc<Fixed>,
        reserved: Reserved,
        sink_key: impl SinkKey + 'static,
    ) -> Self {
        Self {
            rules: Rules::new(settings.clone(), reserved),
            queues: Queues::new(settings.queues.clone()),
            needs_task_id: settings.names.rows_supply(Field::TaskId),
            settings,
            fixed,
            nothing_fixed: Arc::default(),
            encoder: Encoder::default(),
            warnings: RowWarnings::default(),
            sink_key: Box::new(sink_key),
            records: 0,
            record_number: None,
        }
    }

    pub fn take_warnings(&mut self) -> Vec<String> {
        std::mem::take(&mut self.warnings.unsaid)
    }

    /// For a row that is not held.
    pub fn check(
        &mut self,
        row: TaskRecord,
        body: Option<&dyn Body>,
        now_millis: i64,
    ) -> Result<Task, Box<BadRow>> {
        self.count_record();
        self.check_counted(row, body, now_millis)
    }

    fn check_counted(
        &mut self,
        mut row: TaskRecord,
        body: Option<&dyn Body>,
        now_millis: i64,
    ) -> Result<Task, Box<BadRow>> {
        let compressed = self.compress(&mut row, body);
        let body = compressed.as_ref().map(|body| body as &dyn Body).or(body);
        let fixed = self.fixed.clone();
        let started = self.unless_bad(&row, |this| {
            let (_, started) = this.start_row(&row, &fixed, body)?;
            timing::check_horizon(&row, false, now_millis)?;
            Ok(started)
        });
        match started {
            Ok(started) => Ok(self.finish(row, started, body)),
            Err(problem) => {
                Err(self.bad_row(self.marked_and_signed(&row, body, problem), now_millis))
            }
        }
    }

    /// Whether the row has a key and no time, which says that the key is to have no task.
    pub fn cancels(&self, row: &TaskRecord) -> bool {
        let repeats = row.repeat.is_some() || self.settings.series.repeat.is_some();
        row.key.is_some() && row.schedule_seconds.is_none() && !repeats && row.problem.is_none()
    }

    /// For a row that is to be held. If its series is wrong, the row gets that as its problem.
    pub fn take_series(&self, row: &mut TaskRecord) -> Option<Series> {
        Series::take(row, &self.settings.series).unwrap_or_else(|fault| {
            self.mark(row, fault);
            None
        })
    }

    /// The whole record that is to be held, or that of a bad row. Both are for `release`.
    pub fn hold(
        &mut self,
        mut row: TaskRecord,
        body: Option<&dyn Body>,
    ) -> Result<TaskRecord, Box<TaskRecord>> {
        let compressed = self.compress(&mut row, body);
        let (row, body) = (&row, compressed.as_ref().map(|body| body as &dyn Body).or(body));
        let fixed = self.fixed.clone();
        match self.unless_bad(row, |this| this.start_row(row, &fixed, body)) {
            Ok((request, _)) => Ok(TaskRecord {
                url: Some(request.url.into_owned()),
                url_template: None,
                url_variables: Vec::new(),
                headers: request.headers.into_owned(),
                body: body.map(|body| body.start(usize::MAX)),
                checked: true,
                ..fixed.complete(row)
            }),
            Err(problem) => Err(Box::new(self.marked_and_signed(row, body, problem))),
        }
    }

    pub fn release(&mut self, mut held: TaskRecord, now_millis: i64) -> Result<Task, Box<BadRow>> {
        self.count_record();
        if !held.checked && held.problem.is_none() {
            address::fill_as_first_release(&mut held);
        }
        let body = held.body.take();
        let body = body.as_ref().map(|body| body as &dyn Body);
        let (present, none) = (self.fixed.clone(), self.nothing_fixed.clone());
        let started = self.unless_bad(&held, |this| {
            let queue = this.queue(&held)?;
            let request = this.rules.release(&held, &present, &none, size(body) > 0)?;
            timing::check_horizon(&held, true, now_millis)?;
            this.start(&held, &request, queue, body)
        });
        match started {
            Ok(started) => Ok(self.finish(held, started, body)),
            Err(problem) => {
                let mut bad = self.marked(&held, &none, body, problem);
                if held.problem.is_none() {
                    signature::sign_as_if_sent(&mut bad, &*self.sink_key, &self.settings);
                }
                let mut row = self.bad_row(bad, now_millis);
                // It was never held. With a time, its line would pass for the end of the key's task.
                if let (Some(audited), Some(_), Some(_)) =
                    (&mut row.audited, held.problem, held.key)
                {
                    audited.schedule_seconds = None;
                }
                Err(row)
            }
        }
    }

    /// The queue's full name, or what the record gives if that is no name.
    pub fn queue_name(&mut self, record: &TaskRecord) -> String {
        self.queue(record).map_or_else(|_| record.queue().into(), |queue| queue.name.clone())
    }

    pub fn count_record(&mut self) {
        self.records += 1;
        self.record_number = Some(self.records);
    }

    /// Makes it a bad row, unless it is one.
    fn mark(&self, row: &mut TaskRecord, fault: Fault) {
        if row.problem.is_none() {
            (row.problem_code, row.problem) = Some(fault.problem(&self.settings.names)).unzip();
        }
    }

    /// A bad row's body too, so that its dead letter can be corrected and sent.
    fn compress(&self, row: &mut TaskRecord, body: Option<&dyn Body>) -> Option<Vec<u8>> {
        let Settings { gzip, batching, names, .. } = &*self.settings;
        if !gzip && batching.is_none() {
            return None;
        }
        let body = body.filter(|body| *gzip && body.size() > 0);
        let compressed = compression::refuse_content_encoding(row, names)
            .and_then(|()| body.map(|body| compression::gzip(row, body)).transpose());
        compressed.map_err(|fault| self.mark(row, fault)).ok()?
    }

    /// Runs the checks unless the record is bad already. An error is a code and a reason.
    fn unless_bad<T>(
        &mut self,
        record: &TaskRecord,
        checks: impl FnOnce(&mut Self) -> Result<T, Fault>,
    ) -> Result<T, (String, String)> {
        if let Some(problem) = &record.problem {
            let code = record.problem_code.as_deref().unwrap_or(UNREADABLE);
            return Err((code.into(), problem.clone()));
        }
        checks(self).map_err(|fault| fault.problem(&self.settings.names))
    }

    fn start_row<'a>(
        &mut self,
        row: &'a TaskRecord,
        fixed: &'a Fixed,
        body: Option<&dyn Body>,
    ) -> Result<(Request<'a>, Started), Fault> {
        let queue = self.queue(row)?;
        let mut request = self.rules.check(row, fixed, size(body) > 0)?;
        self.sign(row, &mut request, body)?;
        if self.needs_task_id && row.task_id.is_none() {
            return Err(Fault::new(Field::TaskId, "it is NULL; give each row an id"));
        }
        let started = self.start(row, &request, queue, body)?;
        self.warnings.look_at(&request, row, size(body) > 0);
        Ok((request, started))
    }

    fn sign(
        &self,
        row: &TaskRecord,
        request: &mut Request,
        body: Option<&dyn Body>,
    ) -> Result<(), Fault> {
        let signature = self.settings.signature.as_ref().filter(|_| !request.app_engine);
        signature.map_or(Ok(()), |signature| {
            let key = row.signing_key.as_deref();
            signature::sign_row(signature, key, request, body, MAX_TASK_BYTES)
        })
    }

    fn queue(&mut self, record: &TaskRecord) -> Result<Arc<Queue>, Fault> {
        self.queues.find(record.queue.as_deref()).map_err(Fault::of(Field::Queue))
    }

    fn start(
        &mut self,
        record: &TaskRecord,
        request: &Request,
        queue: Arc<Queue>,
        body: Option<&dyn Body>,
    ) -> Result<Started, Fault> {
        let id = match record.key.is_some() && record.schedule_seconds.is_none() {
            // A series gets its times, and so its names, at each release. This one is as long.
            true if self.settings.series.repeats => Some(id::hashed(&[])),
            _ => task_id(record, request)?,
        };
        let id = id.or_else(|| self.settings.staged.is_some().then(id::random));
        let name = id.as_ref().map_or([""; 3], |id| id::name(&queue.name, id));
        let bytes = self.encoder.start(request, &name, size(body)) + self.rules.reserved.bytes;
        if bytes > MAX_TASK_BYTES {
            let rule = format!(
                "the task takes {bytes} bytes, and the limit is {MAX_TASK_BYTES}; send a reference to the data instead"
            );
            return Err(Fault::new(Field::Body, rule));
        }
        let (app_engine, has_token) = (request.app_engine, request.token.is_some());
        Ok(Started { queue, app_engine, named: id.is_some(), has_token })
    }

    fn finish(&self, record: TaskRecord, started: Started, body: Option<&dyn Body>) -> Task {
        let Started { queue, app_engine, named, has_token } = started;
        Task {
            request: self.encoder.finish(&queue.name, body).into(),
            app_engine,
            named,
            queue_choice: match &record.queue {
                Some(given) if !self.settings.queues.is_fixed(&queue) => {
                    match given.contains('/') {
                        true => QueueChoice::FullName,
                        false => QueueChoice::Id,
                    }
                }
                _ => QueueChoice::Nothing,
            },
            queue,
            account: has_token.then_some(Source::Job),
            record_number: self.record_number,
            batch_rows: record.batch_rows,
            task_id: record.task_id,
            key: record.key,
        }
    }

    /// For a row as it came, which alone has its signing key.
    fn marked_and_signed(
        &self,
        row: &TaskRecord,
        body: Option<&dyn Body>,
        problem: (String, String),
    ) -> TaskRecord {
        let mut bad = self.marked(row, &self.fixed, body, problem);
        signature::sign_bad_row(
            &mut bad,
            row.signing_key.as_deref(),
            &*self.sink_key,
            &self.settings,
        );
        bad
    }

    /// The whole record of a bad row, with its problem.
    fn marked(
        &self,
        record: &TaskRecord,
        fixed: &Fixed,
        body: Option<&dyn Body>,
        (code, reason): (String, String),
    ) -> TaskRecord {
        let mut whole = fixed.complete(record);
        let names = &self.settings.names;
        // A table's text has no metadata. An element's may have the key in any form.
        if names.data_stream && names.rows_supply(Field::SigningKey) {
            whole.problem_detail = None;
        }
        bad_row::keep_start(&mut whole, body, self.settings.detail);
        TaskRecord { problem: Some(reason), problem_code: Some(code), ..whole }
    }

    /// Has as much of the request as the record allows.
    fn bad_row(&mut self, mut record: TaskRecord, now_millis: i64) -> Box<BadRow> {
        let none = self.nothing_fixed.clone();
        let queue = self.queue_name(&record);
        let id = match &record.key {
            Some(_) => (self.rules.check(&record, &none, false).ok())
                .and_then(|request| task_id(&record, &request).ok()?),
            None => record.task_id.as_deref().filter(|id| !id.is_empty()).map(id::hashed),
        };
        if let Ok(url) = self.rules.addresses.assemble(&record, &none.record) {
            record.url = Some(url);
            record.url_template = None;
            record.url_variables.clear();
        }
        let (reason, code) = (record.problem.take(), record.problem_code.take());
        let name = id.map(|id| id::name(&queue, &id).concat());
        let failed =
            FailedTask { name, queue, record, place: self.record_number.map(Place::Record) };
        let (reason, code) = (reason.unwrap_or_default(), code.unwrap_or_default());
        Box::new(failed.into_bad_row(&code, &reason, &self.settings, now_millis))
    }
}

fn size(body: Option<&dyn Body>) -> usize {
    body.map_or(0, Body::size)
}

fn task_id(record: &TaskRecord, request: &Request) -> Result<Option<String>, Fault> {
    if let Some(key) = &record.key {
        let rule =
            "it is NULL, and a task with a key needs one, since the time is part of its name";
        let micros = timing::schedule_micros(record);
        let micros = micros.ok_or_else(|| Fault::new(Field::ScheduleTime, rule))?;
        return Ok(Some(id::keyed(key, record.key_owner.as_deref(), request, micros)));
    }
    match record.task_id.as_deref() {
        Some([]) => Err(Fault::new(
            Field::TaskId,
            "it is empty, so all such rows would count as one task; give each row an id",
        )),
        given => Ok(given.map(id::hashed)),
    }
}
