//! Checks a sink before it runs, without reading a file or opening a socket.

mod job;

use crate::Error;
use crate::policy::ADVISED_TASKS_PER_SECOND;
use crate::request::{Fixed, MAX_SCHEDULE_AHEAD};
use crate::settings::Settings;
use crate::wire::{Description, Field, Planned, decode};

pub fn plan(description: &[u8]) -> Result<Planned, Error> {
    let description: Description = decode(description)?;
    let (settings, _) = check(&description)?;
    let queue = settings.queues.queue.as_ref();
    let rate_limit = settings.rate_limit.map(|share| share * settings.parallelism as f64);
    Ok(Planned {
        warnings: description.job.map(|job| job::warnings(&job, &settings)).unwrap_or_default(),
        project: queue.map(|queue| queue.project().into()),
        location: queue.map(|queue| queue.location().into()),
        queue_id: queue.map(|queue| queue.id().into()),
        refusal_of_state: refusal_of_state(&settings),
        horizon_millis: MAX_SCHEDULE_AHEAD.as_millis() as i64,
        nanos_per_task: (1e9 / rate_limit.unwrap_or(ADVISED_TASKS_PER_SECOND)) as i64,
    })
}

pub fn check(description: &Description) -> Result<(Settings, Fixed), Error> {
    let settings = Settings::parse(description)?;
    check_holding(&settings, description.fixed.is_some()).map_err(Error::Settings)?;
    let fixed = Fixed::new(description, &settings)?;
    match lack_of_job(description, &settings) {
        Some(lack) if !settings.dry_run => Err(Error::Settings(lack)),
        _ => Ok((settings, fixed)),
    }
}

pub fn lack_of_job(description: &Description, settings: &Settings) -> Option<String> {
    job::check(description.job.as_ref()?, settings).err()
}

pub fn refusal_of_state(settings: &Settings) -> String {
    let option = settings.names.option("sink.dry-run");
    match settings.dry_run {
        true => format!(
            "A dry run cannot restore state that holds tasks, since it would use them up and create none. Start it \
             without state, or remove {option}."
        ),
        false => format!(
            "Cannot restore the state of a dry run ({option}): the rows that it has read would never become tasks. \
             Restore from a savepoint taken before the dry run, or start without state."
        ),
    }
}

fn check_holding(settings: &Settings, knows_row_fields: bool) -> Result<(), String> {
    let (names, holds) = (&settings.names, settings.lead_time.is_some());
    let keyed = names.rows_supply(Field::Key);
    let has_time = names.rows_supply(Field::ScheduleTime) || settings.series.repeats;
    if holds && knows_row_fields && !has_time {
        return Err(match names.data_stream {
            true => "leadTime() needs a target withScheduleTime(). Use both or neither.".into(),
            false => "'sink.schedule.lead-time' holds a task until shortly before its schedule time, and rows have \
                      none. Add a column such as: due TIMESTAMP_LTZ(6) METADATA FROM 'schedule-time'."
                .into(),
        });
    }
    let for_keys = [
        ("sink.schedule.max-lateness", settings.max_lateness.is_some()),
        ("sink.schedule.shared-task-names", settings.shared_task_names),
        ("sink.schedule.ignore-update-before", settings.ignores_update_before),
    ];
    let for_keys = for_keys.iter().find(|(_, set)| *set).map(|(key, _)| names.option(key));
    if let Some(option) = settings.series.feature.clone().or(for_keys)
        && !(holds && keyed)
    {
        return Err(format!(
            "{option} has no effect without {} and {}. Set both, or remove it.",
            names.option("sink.schedule.lead-time"),
            if names.data_stream { "keyExtractor()" } else { "a PRIMARY KEY" },
        ));
    }
    if settings.state_name.is_some() && !holds {
        return Err("'sink.schedule.state-name' has no effect without 'sink.schedule.lead-time'. Set that, or \
                    remove it."
            .into());
    }
    if keyed { check_key(settings) } else { Ok(()) }
}

fn check_key(settings: &Settings) -> Result<(), String> {
    let names = &settings.names;
    Err(match (settings.lead_time, names.rows_supply(Field::TaskId)) {
        (None, _) if names.data_stream => "keyExtractor() needs leadTime(). Use both or neither.".into(),
        (None, false) => "The PRIMARY KEY would not de-duplicate: every row becomes a task. If that is meant, remove \
                          the key. For one task a key, write the key to a column with METADATA FROM 'task-id' too. To \
                          replace or cancel tasks by key, set 'sink.schedule.lead-time'."
            .into(),
        (Some(_), true) => format!(
            "{} cannot go with {}: a held task is named after its key, target and schedule time. Remove the task id.",
            names.source(Field::TaskId),
            names.source(Field::Key),
        ),
        (Some(_), false) if settings.max_lateness.is_none() => format!(
            "A row that was due long ago would make a task, and again each time that it changes or is read again. \
             Choose how late a task is still worth sending, more than your longest outage, and set it: {}.",
            match names.data_stream {
                true => "maxLateness(Duration.ofDays(1))",
                false => "'sink.schedule.max-lateness' = '1 d'",
            }
        ),
        _ => return Ok(()),
    })
}
