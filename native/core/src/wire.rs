//! The schema of what crosses JNI. The build generates a Java class from each message and enum
//! here (`gradle/wire.gradle`), so they keep to the field types that are in use.

pub(crate) mod envelope;

use prost::{Enumeration, Message};

use crate::Error;

pub(crate) fn decode<M: Message + Default>(bytes: impl bytes::Buf) -> Result<M, Error> {
    M::decode(bytes).map_err(|error| {
        Error::Failed(format!(
            "The native runtime got damaged bytes ({error}). If they are from Flink's state, restore from an earlier checkpoint."
        ))
    })
}

/// A header, a URL variable or an option.
#[derive(Clone, PartialEq, Message)]
pub struct Pair {
    #[prost(string, optional, tag = "1")]
    pub name: Option<String>,
    #[prost(string, optional, tag = "2")]
    pub value: Option<String>,
}

impl Pair {
    pub fn new(name: impl Into<String>, value: impl Into<String>) -> Self {
        Self { name: Some(name.into()), value: Some(value.into()) }
    }
}

/// What one row says about its task. A field that it leaves out is the sink's fixed one. Held tasks
/// keep these bytes in state, so a field's number and meaning never change.
#[derive(Clone, PartialEq, Message)]
pub struct TaskRecord {
    /// An id or a full name.
    #[prost(string, optional, tag = "1")]
    pub queue: Option<String>,
    /// Before hashing.
    #[prost(bytes = "vec", optional, tag = "2")]
    pub task_id: Option<Vec<u8>>,
    #[prost(bool, tag = "3")]
    pub app_engine: bool,
    /// The URL or relative URI. Braces in it are not placeholders.
    #[prost(string, optional, tag = "4")]
    pub url: Option<String>,
    #[prost(string, optional, tag = "5")]
    pub url_template: Option<String>,
    #[prost(message, repeated, tag = "6")]
    pub url_variables: Vec<Pair>,
    #[prost(string, optional, tag = "7")]
    pub method: Option<String>,
    /// Of two names that differ only in case, the later wins.
    #[prost(message, repeated, tag = "8")]
    pub headers: Vec<Pair>,
    #[prost(bytes = "vec", optional, tag = "9")]
    pub body: Option<Vec<u8>>,
    #[prost(string, optional, tag = "10")]
    pub oidc_email: Option<String>,
    #[prost(string, optional, tag = "11")]
    pub oidc_audience: Option<String>,
    #[prost(string, optional, tag = "12")]
    pub oauth_email: Option<String>,
    #[prost(string, optional, tag = "13")]
    pub oauth_scope: Option<String>,
    #[prost(string, optional, tag = "14")]
    pub service: Option<String>,
    #[prost(string, optional, tag = "15")]
    pub version: Option<String>,
    #[prost(string, optional, tag = "16")]
    pub instance: Option<String>,
    #[prost(int64, optional, tag = "17")]
    pub schedule_seconds: Option<i64>,
    #[prost(uint32, tag = "18")]
    pub schedule_nanos: u32,
    #[prost(int64, optional, tag = "19")]
    pub dispatch_deadline_millis: Option<i64>,
    /// The key of a held task, in an encoding that is the same in every release.
    #[prost(bytes = "vec", optional, tag = "20")]
    pub key: Option<Vec<u8>>,
    /// Why this is a bad row already. Safe to log.
    #[prost(string, optional, tag = "21")]
    pub problem: Option<String>,
    /// More about the problem, such as the row itself. Only dead letters show it.
    #[prost(string, optional, tag = "22")]
    pub problem_detail: Option<String>,
    /// The problem's code, if it is not that the row could not be read.
    #[prost(string, optional, tag = "23")]
    pub problem_code: Option<String>,
    /// The size of a bad row's body, where `body` holds only its start.
    #[prost(int64, optional, tag = "24")]
    pub whole_body_bytes: Option<i64>,
    /// Whether a held task has met the rules, and holds its final URL and headers.
    #[prost(bool, tag = "25")]
    pub checked: bool,
    #[prost(int64, optional, tag = "26")]
    pub retry_max_attempts: Option<i64>,
    #[prost(int64, optional, tag = "27")]
    pub retry_max_duration_millis: Option<i64>,
    #[prost(int64, optional, tag = "28")]
    pub retry_min_backoff_millis: Option<i64>,
    #[prost(int64, optional, tag = "29")]
    pub retry_max_backoff_millis: Option<i64>,
    #[prost(int64, optional, tag = "30")]
    pub retry_max_doublings: Option<i64>,
    /// Used at the check, and in no record that is kept.
    #[prost(bytes = "vec", optional, tag = "31")]
    pub signing_key: Option<Vec<u8>>,
    /// The table or sink that the key belongs to, if the task's name is to depend on that.
    #[prost(string, optional, tag = "32")]
    pub key_owner: Option<String>,
}

/// A part of a task, as messages name it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Enumeration)]
pub enum Field {
    Queue = 0,
    TaskId = 1,
    Key = 2,
    Url = 3,
    UrlVariable = 4,
    Method = 5,
    Headers = 6,
    Body = 7,
    Token = 8,
    Routing = 9,
    Service = 10,
    Version = 11,
    Instance = 12,
    ScheduleTime = 13,
    DispatchDeadline = 14,
    Retry = 15,
    SigningKey = 16,
}

/// A field that rows supply.
#[derive(Clone, PartialEq, Message)]
pub struct RowField {
    #[prost(enumeration = "Field", tag = "1")]
    pub field: i32,
    /// What messages call its column or function.
    #[prost(string, tag = "2")]
    pub source: String,
}

/// How much of a bad row the failure policy uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Enumeration)]
pub enum Detail {
    Everything = 0,
    DeadLetter = 1,
    Reason = 2,
}

/// Where a role panics on purpose, so that tests can see the shipped library survive it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Enumeration)]
pub enum PanicIn {
    NoThread = 0,
    TaskThread = 1,
    IoThread = 2,
}

/// All that a builder or a table says about its sink, unchecked.
#[derive(Clone, PartialEq, Message)]
pub struct Description {
    /// By their keys in `schema/options.txt`. Durations are in milliseconds and sizes in bytes.
    #[prost(message, repeated, tag = "1")]
    pub options: Vec<Pair>,
    /// Whether messages name the builder's methods, and not SQL's options.
    #[prost(bool, tag = "2")]
    pub data_stream: bool,
    #[prost(message, repeated, tag = "3")]
    pub row_fields: Vec<RowField>,
    /// The names that a URL placeholder may use.
    #[prost(string, repeated, tag = "4")]
    pub columns: Vec<String>,
    /// The fixed parts, beside those that options give. A user's own schema has none at all.
    #[prost(message, optional, tag = "5")]
    pub fixed: Option<TaskRecord>,
    #[prost(bool, tag = "6")]
    pub format_missing: bool,
    /// The table's name, or the sink's.
    #[prost(string, optional, tag = "7")]
    pub name: Option<String>,
    #[prost(enumeration = "Detail", tag = "8")]
    pub detail: i32,
    /// Known once the sink has joined a job.
    #[prost(message, optional, tag = "9")]
    pub job: Option<Job>,
    /// Known once it runs.
    #[prost(message, optional, tag = "10")]
    pub subtask: Option<Subtask>,
    #[prost(enumeration = "PanicIn", tag = "11")]
    pub panic_in: i32,
}

/// How the job checkpoints.
#[derive(Clone, PartialEq, Message)]
pub struct Job {
    /// The usual time between checkpoints, if there are any.
    #[prost(int64, optional, tag = "1")]
    pub interval_millis: Option<i64>,
    /// The same during a backlog, if that is longer.
    #[prost(int64, tag = "2")]
    pub longest_interval_millis: i64,
    #[prost(int64, tag = "3")]
    pub timeout_millis: i64,
    /// Whether a checkpoint outlives a job that fails.
    #[prost(bool, tag = "4")]
    pub retained: bool,
    #[prost(bool, tag = "5")]
    pub batch: bool,
    /// Whether all that flows into the sink has an end.
    #[prost(bool, tag = "6")]
    pub bounded: bool,
    /// Whether checkpoints are written anywhere but to the JobManager's memory.
    #[prost(bool, tag = "7")]
    pub has_folder: bool,
    #[prost(bool, tag = "8")]
    pub at_least_once_mode: bool,
    #[prost(bool, tag = "9")]
    pub none_after_tasks_finish: bool,
    #[prost(bool, tag = "10")]
    pub none_during_backlog: bool,
}

#[derive(Clone, PartialEq, Message)]
pub struct Subtask {
    /// The same for a writer and its committer, and for nothing else in the process.
    #[prost(string, tag = "1")]
    pub id: String,
    #[prost(uint32, tag = "2")]
    pub parallelism: u32,
}

/// A row that is to be held, after its check.
#[derive(Clone, PartialEq, Message)]
pub struct Checked {
    /// An encoded `TaskRecord`, for the writer.
    #[prost(bytes = "vec", tag = "1")]
    pub record: Vec<u8>,
    /// Whether it is a bad row, which the writer must get at once.
    #[prost(bool, tag = "2")]
    pub bad: bool,
    #[prost(string, repeated, tag = "3")]
    pub warnings: Vec<String>,
}

/// What has happened since the last poll.
#[derive(Clone, PartialEq, Message)]
pub struct Report {
    #[prost(string, repeated, tag = "1")]
    pub infos: Vec<String>,
    #[prost(string, repeated, tag = "2")]
    pub warnings: Vec<String>,
    #[prost(message, repeated, tag = "3")]
    pub bad_rows: Vec<BadRow>,
    /// Growth since the last report.
    #[prost(message, repeated, tag = "4")]
    pub counters: Vec<Measure>,
    #[prost(message, repeated, tag = "5")]
    pub gauges: Vec<Measure>,
    /// Why the job must fail. Every later report repeats it.
    #[prost(string, optional, tag = "6")]
    pub fatal: Option<String>,
    /// Whether there are more bad rows than fitted.
    #[prost(bool, tag = "7")]
    pub more: bool,
}

/// A metric's groups followed by its name, and a number.
#[derive(Clone, PartialEq, Message)]
pub struct Measure {
    #[prost(string, repeated, tag = "1")]
    pub path: Vec<String>,
    #[prost(int64, tag = "2")]
    pub value: i64,
}

impl Measure {
    pub fn new(path: &[&str], value: impl TryInto<i64>) -> Self {
        Self {
            path: path.iter().map(|&part| part.into()).collect(),
            value: value.try_into().unwrap_or(i64::MAX),
        }
    }
}

/// A row that cannot become a task, in the `Detail` that was asked for.
#[derive(Clone, PartialEq, Message)]
pub struct BadRow {
    /// The source, the rule and how to find the row. Safe to log.
    #[prost(string, tag = "1")]
    pub reason: String,
    /// The queue's full name, or what the row gave if that is no name.
    #[prost(string, tag = "2")]
    pub queue: String,
    #[prost(message, optional, tag = "3")]
    pub record: Option<TaskRecord>,
    /// One line of JSON.
    #[prost(string, tag = "4")]
    pub dead_letter: String,
    #[prost(string, tag = "5")]
    pub code: String,
}

#[cfg(test)]
mod tests;
