//! What a sink needs of its job's checkpoints.

use crate::settings::Settings;
use crate::text;
use crate::wire::{Field, Job};

pub fn check(job: &Job, settings: &Settings) -> Result<(), String> {
    if settings.staged.is_some()
        && let Some(lack) = lack_for_exactly_once(job, settings)
    {
        return Err(format!("An exactly-once Cloud Tasks sink {lack}"));
    }
    check_state_outlives_job(job, settings)
}

fn lack_for_exactly_once(job: &Job, settings: &Settings) -> Option<&'static str> {
    Some(if job.batch && settings.batching.is_some() {
        "cannot run in batch mode, where a writer that runs again would give its tasks new names. Set \
         'execution.runtime-mode' to STREAMING, which also reads a bounded input to its end."
    } else if job.batch {
        "cannot run in batch mode, where a writer that runs again would give its tasks new names. Use at-least-once \
         with task ids ('task-id' metadata or taskIdExtractor), or set 'execution.runtime-mode' to STREAMING."
    } else if job.interval_millis.is_none() {
        "needs checkpointing, since tasks are created when a checkpoint completes. Set \
         'execution.checkpointing.interval'."
    } else if job.at_least_once_mode {
        "needs exactly-once checkpoints, or a restore would stage some records twice. Set \
         'execution.checkpointing.mode' to EXACTLY_ONCE."
    } else if job.none_after_tasks_finish {
        "needs a checkpoint after the last record, or that record's task is never created. Set \
         'execution.checkpointing.checkpoints-after-tasks-finish' to true."
    } else if job.none_during_backlog {
        "needs checkpoints during a backlog too, or staged tasks pile up and expire. Remove \
         'execution.checkpointing.interval-during-backlog', or set it above zero."
    } else {
        return None;
    })
}

/// A bounded input can be read again, so its tasks do not depend on a checkpoint.
fn check_state_outlives_job(job: &Job, settings: &Settings) -> Result<(), String> {
    let keeper = if settings.lead_time.is_some() {
        settings.names.option("sink.schedule.lead-time")
    } else if settings.flush_max_wait.is_some() {
        settings.names.option("sink.flush.max-wait")
    } else if settings.staged.is_some() {
        "Exactly-once".into()
    } else {
        return Ok(());
    };
    let needs = [
        (job.interval_millis.is_some(), "'execution.checkpointing.interval' = '1 min'"),
        (job.has_folder, "'execution.checkpointing.dir' = 'gs://BUCKET/checkpoints'"),
        (
            job.retained,
            "'execution.checkpointing.externalized-checkpoint-retention' = 'RETAIN_ON_CANCELLATION'",
        ),
    ];
    let missing: Vec<_> = needs.iter().filter(|(met, _)| !met).map(|(_, line)| *line).collect();
    if job.batch || job.bounded || missing.is_empty() {
        return Ok(());
    }
    Err(format!(
        "{keeper} keeps tasks in Flink's state and nowhere else, and {}. Set {}.",
        match job.interval_millis {
            None => "this job takes no checkpoints",
            Some(_) => "this job's checkpoints would go with it if it failed",
        },
        missing.join(" and "),
    ))
}

pub fn warnings(job: &Job, settings: &Settings) -> Vec<String> {
    let (names, checkpoints) = (&settings.names, settings.checkpoints);
    let mut warnings = Vec::new();
    if job.batch || checkpoints.interval.is_none() {
        return warnings;
    }
    let twice_the_interval = checkpoints.longest_interval * 2;
    if let Some(lead_time) = settings.lead_time
        && settings.staged.is_some()
        && lead_time < twice_the_interval
    {
        warnings.push(format!(
            "Tasks may be late: exactly-once creates a task at the first checkpoint after its release, checkpoints \
             come every {}, and {} is {}. Raise it to {} or more, or lower 'execution.checkpointing.interval'.",
            text::duration(checkpoints.longest_interval),
            names.option("sink.schedule.lead-time"),
            text::duration(lead_time),
            text::duration(twice_the_interval),
        ));
    }
    if names.rows_supply(Field::Queue)
        && settings.flush_max_wait.is_none()
        && settings.recovery.queue_grace >= checkpoints.timeout
    {
        warnings.push(format!(
            "A checkpoint waits for a queue that refuses its tasks for {} ({}), and expires after {}. So one missing \
             queue would restart the job again and again. Lower that option or raise 'execution.checkpointing.timeout'.",
            names.option("sink.recovery.queue-grace"),
            text::duration(settings.recovery.queue_grace),
            text::duration(checkpoints.timeout),
        ));
    }
    warnings
}
