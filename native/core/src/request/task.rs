use std::sync::Arc;

use bytes::Bytes;
use prost::Message;

use super::bad_row::{FailedTask, Place};
use super::encoding::{self, Outline};
use super::fixed::Fixed;
use super::id;
use crate::settings::{Queue, QueueDefaults, Queues};
use crate::wire::TaskRecord;
use crate::wire::envelope::{StoredTask, damaged};

/// A checked request on its way to the service.
#[derive(Clone, Debug)]
pub struct Task {
    pub queue: Arc<Queue>,
    /// An encoded `CreateTaskRequest`, without secret headers.
    pub request: Bytes,
    pub app_engine: bool,
    pub named: bool,
    pub queue_choice: QueueChoice,
    /// Of its token, if it has one.
    pub account: Option<Source>,
    /// Its place among the records of this writer, from 1. A batch has none, nor has a restored task.
    pub record_number: Option<u64>,
    /// How many rows the body holds, or 0 if it is no batch.
    pub batch_rows: u32,
    /// The id before hashing.
    pub task_id: Option<Vec<u8>>,
    pub key: Option<Vec<u8>>,
}

/// What the row said about its queue.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum QueueChoice {
    Nothing,
    Id,
    FullName,
}

/// Who gave a part of a task.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    Job,
    Row,
    /// The job did, before a restore, and it no longer has that setting.
    FormerJob,
}

#[derive(Clone, Copy, Debug)]
pub struct Sources {
    pub project: Source,
    pub location: Source,
    pub queue: Source,
    pub account: Option<Source>,
}

impl Task {
    pub fn rows(&self) -> u32 {
        self.batch_rows.max(1)
    }

    /// The bytes that it counts against the in-flight limit.
    pub fn size(&self) -> usize {
        let labels = self.task_id.as_ref().map_or(0, Vec::len);
        self.request.len() + labels + self.key.as_ref().map_or(0, Vec::len)
    }

    pub fn sources(&self, job: &QueueDefaults) -> Sources {
        let choice = match self.queue_choice {
            // The first release stored no more than that the row chose.
            QueueChoice::Id if job.project.is_none() => QueueChoice::FullName,
            choice => choice,
        };
        let source = |jobs: &Option<String>, own| match choice {
            _ if jobs.as_deref() == Some(own) => Source::Job,
            QueueChoice::FullName => Source::Row,
            _ => Source::FormerJob,
        };
        let project = source(&job.project, self.queue.project());
        let location = source(&job.location, self.queue.location());
        let queue = match choice {
            _ if job.is_fixed(&self.queue) => Source::Job,
            QueueChoice::FullName => Source::Row,
            QueueChoice::Id if (project, location) == (Source::Job, Source::Job) => Source::Row,
            _ => Source::FormerJob,
        };
        Sources { project, location, queue, account: self.account }
    }

    /// Decodes the request again, for a message or a dead letter.
    pub fn failed(&self) -> FailedTask {
        let (name, request) = encoding::decode(&self.request);
        let queue = self.queue.name.clone();
        let (task_id, key) = (self.task_id.clone(), self.key.clone());
        let batch_rows = self.batch_rows;
        let record = TaskRecord { queue: Some(queue.clone()), task_id, key, batch_rows, ..request };
        FailedTask { queue, name, record, place: self.record_number.map(Place::Record) }
    }

    /// Gives it a random name if it has none.
    pub fn into_named(mut self) -> Self {
        if !std::mem::replace(&mut self.named, true) {
            let name = id::name(&self.queue.name, &id::random()).concat();
            self.request = encoding::with_name(&self.request, &name);
        }
        self
    }

    pub fn into_stored(self, taken_at_millis: i64, deadline_millis: i64) -> StoredTask {
        StoredTask {
            request: self.request,
            taken_at_millis,
            deadline_millis,
            row_chose_queue: self.queue_choice != QueueChoice::Nothing,
            row_gave_full_name: self.queue_choice == QueueChoice::FullName,
            task_id: self.task_id,
            key: self.key,
            batch_rows: self.batch_rows,
        }
    }

    /// A stored task goes to the queue that it was meant for: in another, it could double.
    pub fn restore(stored: StoredTask, queues: &mut Queues, fixed: &Fixed) -> Result<Self, String> {
        let Outline { parent, task } = Outline::decode(stored.request.clone()).map_err(damaged)?;
        let account = task.http.as_ref().and_then(|http| http.account());
        Ok(Self {
            queue: queues.find(Some(&parent)).map_err(damaged)?,
            request: stored.request,
            app_engine: task.http.is_none(),
            named: !task.name.is_empty(),
            queue_choice: match (stored.row_chose_queue, stored.row_gave_full_name) {
                (false, _) => QueueChoice::Nothing,
                (true, false) => QueueChoice::Id,
                (true, true) => QueueChoice::FullName,
            },
            account: account.map(|account| match fixed.rules_out(account) {
                true => Source::FormerJob,
                false => Source::Job,
            }),
            record_number: None,
            batch_rows: stored.batch_rows,
            task_id: stored.task_id,
            key: stored.key,
        })
    }
}
