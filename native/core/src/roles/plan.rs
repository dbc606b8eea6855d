//! Checks a sink before it runs, without reading a file or opening a socket.

use crate::Error;
use crate::request::{self, Fixed};
use crate::settings::Settings;
use crate::text;
use crate::wire::{Description, Field, Job, Report, decode};

/// The report holds the warnings: about the job where the description has one, else about the sink.
pub fn plan(description: &[u8]) -> Result<Report, Error> {
    let description: Description = decode(description)?;
    let (settings, fixed) = check(&description)?;
    let warnings = match &description.job {
        Some(job) => warnings_of_job(job, &settings),
        None => [request::of_fixed_parts(&fixed, &settings), warnings_of_keys(&settings)].concat(),
    };
    Ok(Report { warnings, ..Default::default() })
}

pub fn check(description: &Description) -> Result<(Settings, Fixed), Error> {
    let settings = Settings::parse(description)?;
    check_holding(&settings, description.fixed.is_some()).map_err(Error::Settings)?;
    let fixed = Fixed::new(description, &settings)?;
    Ok((settings, fixed))
}

fn check_holding(settings: &Settings, knows_row_fields: bool) -> Result<(), String> {
    let (names, holds) = (&settings.names, settings.lead_time.is_some());
    if holds && knows_row_fields && !names.rows_supply(Field::ScheduleTime) {
        return Err(match names.data_stream {
            true => "leadTime() needs a target withScheduleTime(). Use both or neither.".into(),
            false => "'sink.schedule.lead-time' holds a task until shortly before its schedule time, and rows have \
                      none. Add a column such as: due TIMESTAMP_LTZ(6) METADATA FROM 'schedule-time'."
                .into(),
        });
    }
    if settings.max_lateness.is_some() && !holds_by_key(settings) {
        return Err(format!(
            "{} has no effect without {} and {}. Set both, or remove it.",
            names.option("sink.schedule.max-lateness"),
            names.option("sink.schedule.lead-time"),
            if names.data_stream { "keyExtractor()" } else { "a PRIMARY KEY" },
        ));
    }
    if settings.state_name.is_some() && !holds {
        return Err("'sink.schedule.state-name' has no effect without 'sink.schedule.lead-time'. Set that, or \
                    remove it."
            .into());
    }
    if !names.rows_supply(Field::Key) {
        return Ok(());
    }
    if !holds && names.data_stream {
        return Err("keyExtractor() needs leadTime(). Use both or neither.".into());
    }
    if holds && names.rows_supply(Field::TaskId) {
        return Err(format!(
            "{} cannot go with {}: a held task is named after its key, target and schedule time. Remove the task id.",
            names.source(Field::TaskId),
            names.source(Field::Key),
        ));
    }
    Ok(())
}

fn holds_by_key(settings: &Settings) -> bool {
    settings.lead_time.is_some() && settings.names.rows_supply(Field::Key)
}

fn warnings_of_keys(settings: &Settings) -> Vec<String> {
    let names = &settings.names;
    let mut warnings = Vec::new();
    if names.rows_supply(Field::Key)
        && settings.lead_time.is_none()
        && !names.rows_supply(Field::TaskId)
    {
        warnings.push(format!(
            "The PRIMARY KEY of table {} does not de-duplicate: every row becomes a task. For one task a key, write \
             the key to a column with METADATA FROM 'task-id'. To replace or cancel tasks by key, set \
             'sink.schedule.lead-time'.",
            names.sink.as_deref().unwrap_or_default()
        ));
    }
    if holds_by_key(settings) && settings.max_lateness.is_none() {
        warnings.push(format!(
            "A row that changes after its task has run makes that task again, once the queue has forgotten its name, \
             and so does a row that was due long ago. Set {}, such as to one day, for one task for each key and time.",
            names.option("sink.schedule.max-lateness"),
        ));
    }
    warnings
}

fn warnings_of_job(job: &Job, settings: &Settings) -> Vec<String> {
    let (names, checkpoints) = (&settings.names, settings.checkpoints);
    let mut warnings = Vec::new();
    if job.batch {
        return warnings;
    }
    warnings.extend(warnings_of_lead_time(job, settings));
    if checkpoints.interval.is_none() {
        return warnings;
    }
    if settings.staged.is_some() && !job.retained {
        warnings.push(
            "Checkpoints are not retained, so if this job fails for good or is cancelled, the Cloud Tasks it has staged \
             are deleted with them. Set 'execution.checkpointing.externalized-checkpoint-retention' to \
             RETAIN_ON_CANCELLATION."
                .into(),
        );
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

fn warnings_of_lead_time(job: &Job, settings: &Settings) -> Vec<String> {
    let Some(lead_time) = settings.lead_time else { return Vec::new() };
    let (option, checkpoints) =
        (settings.names.option("sink.schedule.lead-time"), settings.checkpoints);
    let mut warnings = Vec::new();
    if checkpoints.interval.is_none() {
        warnings.push(format!(
            "{option} holds tasks in Flink's state, and this job takes no checkpoints, so a restart loses them. Set \
             'execution.checkpointing.interval'."
        ));
    } else if !job.retained {
        warnings.push(format!(
            "{option} holds tasks in Flink's state, and no checkpoint is retained, so they are lost if this job fails \
             for good or is cancelled. Set 'execution.checkpointing.externalized-checkpoint-retention' to \
             RETAIN_ON_CANCELLATION."
        ));
    }
    let twice_the_interval = checkpoints.longest_interval * 2;
    if settings.staged.is_some() && lead_time < twice_the_interval {
        warnings.push(format!(
            "Tasks may be late: exactly-once creates a task at the first checkpoint after its hand-over, checkpoints \
             come every {}, and {option} is {}. Raise it to {} or more, or lower 'execution.checkpointing.interval'.",
            text::duration(checkpoints.longest_interval),
            text::duration(lead_time),
            text::duration(twice_the_interval),
        ));
    }
    warnings
}
