//! The checked values of a sink's options.

mod batch;
mod byte_limit;
mod cron;
mod framing;
mod hosts;
mod names;
mod options;
mod queue;
mod recovery;
mod secrets;
mod series;
mod service;
mod staged;
mod syntax;
mod table;

use std::time::Duration;

pub use batch::Batching;
pub use byte_limit::ByteLimit;
pub use cron::{Recurrence, parse_cron, parse_zone};
pub use hosts::AllowedHosts;
pub use names::{Names, words};
pub use options::Options;
pub use queue::{Queue, QueueDefaults, Queues, is_queue_name};
pub use recovery::{Backoff, Recovery};
pub use secrets::{SecretHeader, SecretSource, Signature};
pub use series::SeriesOptions;
pub use service::Service;
pub use staged::{DEFAULT_RETENTION, ExpiryPolicy, Staged};
pub use syntax::{ALL_BUT_UNRESERVED, check_account, check_header_name};

use crate::Error;
use crate::wire::{Description, Detail, Field, Job};

const CALL_TIMEOUT: Duration = Duration::from_secs(20);
/// Longer than any sensible setting, and short enough that adding it to a time cannot overflow.
const LONGEST: Duration = Duration::from_secs(3650 * 86_400);

#[derive(Clone, Debug)]
pub struct Settings {
    pub names: Names,
    pub queues: QueueDefaults,
    pub allowed_hosts: Option<AllowedHosts>,
    pub secret_headers: Vec<SecretHeader>,
    pub signature: Option<Signature>,
    /// A user's own schema may make tasks of either kind.
    pub may_use_app_engine: bool,
    pub gzip: bool,
    pub batching: Option<Batching>,
    pub service: Service,
    pub max_tasks: usize,
    pub max_bytes: ByteLimit,
    pub max_carried_bytes: ByteLimit,
    /// Known once the sink runs.
    pub heap_bytes: Option<usize>,
    /// Set where a barrier leaves tasks to the checkpoint.
    pub flush_max_wait: Option<Duration>,
    pub max_connections: Option<usize>,
    pub parallelism: usize,
    /// For what the sink does once.
    pub is_first_subtask: bool,
    /// This subtask's share of each queue's tasks a second.
    pub rate_limit: Option<f64>,
    pub recovery: Recovery,
    pub per_destination_metrics: bool,
    pub dry_run: bool,
    pub audits: bool,
    pub detail: Detail,
    pub keeps_bad_rows: bool,
    pub checkpoints: Checkpoints,
    /// Set where tasks are held.
    pub lead_time: Option<Duration>,
    pub max_lateness: Option<Duration>,
    pub state_name: Option<String>,
    pub shared_task_names: bool,
    pub ignores_update_before: bool,
    pub series: SeriesOptions,
    /// Set under exactly-once.
    pub staged: Option<Staged>,
    #[cfg(debug_assertions)]
    pub panic_in: crate::wire::PanicIn,
}

#[derive(Clone, Copy, Debug)]
pub struct Checkpoints {
    pub interval: Option<Duration>,
    pub longest_interval: Duration,
    /// It bounds a savepoint too.
    pub timeout: Duration,
    /// Whether barriers come at that interval, which they never do in batch mode.
    pub are_periodic: bool,
}

impl Settings {
    pub fn parse(description: &Description) -> Result<Self, Error> {
        let options = &Options::new(description)?;
        let parallelism = description.subtask.as_ref().map_or(1, |s| s.parallelism.max(1)) as usize;
        let rate_limit: Option<f64> = options.get("sink.rate-limit.tasks-per-second");
        let dry_run = options.get("sink.dry-run");
        let checkpoints = Checkpoints::of(description.job.as_ref());
        Ok(Self {
            names: options.names.clone(),
            queues: queue_defaults(options)?,
            allowed_hosts: options.parse("http.allowed-hosts", AllowedHosts::parse)?,
            secret_headers: SecretHeader::parse_all(options)?,
            signature: Signature::parse(options)?,
            may_use_app_engine: options.get::<&str>("target.type") == "app-engine"
                || description.fixed.as_ref().is_none_or(|fixed| fixed.app_engine),
            gzip: options.get::<&str>("body.compression") == "gzip",
            batching: Batching::parse(options, description)?,
            service: Service::parse(options)?,
            max_tasks: options.get("sink.in-flight.max-tasks"),
            max_bytes: ByteLimit::parse(options, "sink.in-flight.max-bytes"),
            max_carried_bytes: ByteLimit::parse(options, "sink.flush.max-carried-bytes"),
            heap_bytes: (description.subtask.as_ref()).and_then(|subtask| {
                (subtask.heap_bytes > 0).then_some(subtask.heap_bytes as usize)
            }),
            flush_max_wait: options.get("sink.flush.max-wait"),
            max_connections: options.get("sink.channel-pool-size"),
            parallelism,
            is_first_subtask: description
                .subtask
                .as_ref()
                .is_some_and(|subtask| subtask.index == 0),
            rate_limit: rate_limit.map(|rate| rate / parallelism as f64),
            recovery: Recovery::parse(options, checkpoints)?,
            per_destination_metrics: options.get("sink.metrics.per-destination"),
            dry_run,
            audits: has_audit_log(options)? && !dry_run,
            detail: description.detail(),
            keeps_bad_rows: description.keeps_bad_rows,
            checkpoints,
            lead_time: options.get("sink.schedule.lead-time"),
            max_lateness: options.get("sink.schedule.max-lateness"),
            state_name: options.get("sink.schedule.state-name"),
            shared_task_names: options.get("sink.schedule.shared-task-names"),
            ignores_update_before: options.get("sink.schedule.ignore-update-before"),
            series: SeriesOptions::parse(options, description)?,
            staged: Staged::parse(options, checkpoints.longest_interval)?,
            #[cfg(debug_assertions)]
            panic_in: description.panic_in(),
        })
    }

    /// The headers that join an HTTP task only as it is sent.
    pub fn reserved_headers(&self) -> impl Iterator<Item = String> {
        self.secret_headers.iter().map(|header| header.name.clone())
    }

    /// The option that makes a task's body another than its row's, if there is one.
    pub fn body_changer(&self) -> Option<String> {
        let batching = self.batching.as_ref().map(|_| "sink.batch.max-rows");
        batching.or(self.gzip.then_some("body.compression")).map(|key| self.names.option(key))
    }

    pub fn call_timeout(&self) -> Duration {
        self.staged.as_ref().map_or(CALL_TIMEOUT, |staged| staged.request_timeout)
    }
}

impl Checkpoints {
    fn of(job: Option<&Job>) -> Self {
        const FLINKS_TIMEOUT: Duration = Duration::from_secs(600);
        let duration = |millis: i64| Duration::from_millis(millis.max(1) as u64).min(LONGEST);
        Self {
            interval: job.and_then(|job| job.interval_millis).map(duration),
            longest_interval: job
                .map_or(Duration::ZERO, |job| duration(job.longest_interval_millis)),
            timeout: job.map_or(FLINKS_TIMEOUT, |job| duration(job.timeout_millis)),
            are_periodic: job.is_some_and(|job| job.interval_millis.is_some() && !job.batch),
        }
    }
}

fn has_audit_log(options: &Options) -> Result<bool, Error> {
    let folder = |path: &str| format!("{}/", path.trim_end_matches('/'));
    let letters = options.get::<Option<&str>>("sink.dead-letter.path").map(folder);
    let checked = options.parse("sink.audit.path", |path| match (folder(path), letters) {
        (log, Some(letters)) if log.starts_with(&letters) || letters.starts_with(&log) => {
            Err("a reader would mix its lines with the dead letters; give each a folder of its own"
                .into())
        }
        _ => Ok(()),
    });
    Ok(checked?.is_some())
}

fn queue_defaults(options: &Options) -> Result<QueueDefaults, Error> {
    let defaults = QueueDefaults {
        project: options.parse("project", QueueDefaults::project)?,
        location: options.parse("location", QueueDefaults::location)?,
        queue: None,
    };
    match options.parse("queue", |queue| defaults.with_queue(queue))? {
        Some(with_queue) => Ok(with_queue),
        None if options.names.rows_supply(Field::Queue) => Ok(defaults),
        None => Err(Error::Settings(format!(
            "The sink has no queue. Set {}, or give each row its own.",
            options.names.option("queue")
        ))),
    }
}
