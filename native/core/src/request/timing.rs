//! The fields of a task that do not depend on its target: when it runs, for how long and how often.
//! Each has here its option, its rule, its encoding both ways and its form in a dead letter.

use std::time::Duration;

use prost::Message;
use serde_json::{Value, json};

use super::fault::Fault;
use crate::api::RetryConfig;
use crate::settings::{Names, Options};
use crate::text;
use crate::wire::{Field, TaskRecord};

pub const MAX_SCHEDULE_AHEAD: Duration = Duration::from_secs(720 * 3600);

/// What the service fills in on a default queue.
const DEFAULT_BACKOFF_MILLIS: (i64, i64) = (100, 3_600_000);
/// The end of protobuf's `Duration`.
const LONGEST_MILLIS: i64 = 315_576_000_000_000;

/// These fields of Google's `Task`.
#[derive(Clone, Message)]
pub struct Timing {
    #[prost(message, optional, tag = "4")]
    schedule_time: Option<prost_types::Timestamp>,
    #[prost(message, optional, tag = "6")]
    dispatch_deadline: Option<prost_types::Duration>,
    #[prost(message, optional, tag = "12")]
    retry: Option<RetryConfig>,
}

impl Timing {
    pub fn read_options(options: &Options, fixed: &mut TaskRecord) {
        for (key, field) in [
            ("dispatch-deadline", &mut fixed.dispatch_deadline_millis),
            ("task.retry.max-attempts", &mut fixed.retry_max_attempts),
            ("task.retry.max-duration", &mut fixed.retry_max_duration_millis),
            ("task.retry.min-backoff", &mut fixed.retry_min_backoff_millis),
            ("task.retry.max-backoff", &mut fixed.retry_max_backoff_millis),
            ("task.retry.max-doublings", &mut fixed.retry_max_doublings),
        ] {
            *field = options.given(key).or(*field);
        }
    }

    /// What messages call the options of a field, if it is one of these.
    pub fn option(field: Field, names: &Names) -> Option<String> {
        match field {
            Field::DispatchDeadline => Some(names.option("dispatch-deadline")),
            Field::Retry => {
                Some(names.option("task.retry.max-attempts").replace("max-attempts", "*"))
            }
            _ => None,
        }
    }

    pub fn of(row: &TaskRecord, fixed: &TaskRecord) -> Self {
        let deadline = row.dispatch_deadline_millis.or(fixed.dispatch_deadline_millis);
        let part = |read: fn(&TaskRecord) -> Option<i64>| read(row).or(read(fixed));
        let retry = RetryConfig {
            max_attempts: part(|r| r.retry_max_attempts).unwrap_or(0) as i32,
            max_retry_duration: part(|r| r.retry_max_duration_millis).map(duration),
            min_backoff: part(|r| r.retry_min_backoff_millis).map(duration),
            max_backoff: part(|r| r.retry_max_backoff_millis).map(duration),
            max_doublings: part(|r| r.retry_max_doublings).unwrap_or(0) as i32,
        };
        Self {
            schedule_time: schedule_micros(row).map(timestamp),
            dispatch_deadline: deadline.map(duration),
            retry: (retry != RetryConfig::default()).then_some(retry),
        }
    }

    pub fn check(&self, app_engine: bool) -> Result<(), Fault> {
        let max_seconds = if app_engine { 24 * 3600 + 15 } else { 30 * 60 };
        match self.dispatch_deadline.map(millis) {
            Some(deadline) if !(15_000..=max_seconds * 1000).contains(&deadline) => {
                let (deadline, max) = (signed(deadline), signed(max_seconds * 1000));
                let rule = format!("the dispatch deadline is {deadline}; use 15 s to {max}");
                Err(Fault::new(Field::DispatchDeadline, rule))
            }
            _ => self.retry.map_or(Ok(()), check_retry).map_err(Fault::of(Field::Retry)),
        }
    }

    pub fn write_back(&self, record: &mut TaskRecord) {
        record.schedule_seconds = self.schedule_time.map(|time| time.seconds);
        record.schedule_nanos = self.schedule_time.map_or(0, |time| time.nanos.unsigned_abs());
        record.dispatch_deadline_millis = self.dispatch_deadline.map(millis);
        let retry = self.retry.unwrap_or_default();
        record.retry_max_attempts = unless_zero(retry.max_attempts);
        record.retry_max_duration_millis = retry.max_retry_duration.map(millis);
        record.retry_min_backoff_millis = retry.min_backoff.map(millis);
        record.retry_max_backoff_millis = retry.max_backoff.map(millis);
        record.retry_max_doublings = unless_zero(retry.max_doublings);
    }

    /// The members of Google's JSON form.
    pub fn json(&self) -> impl Iterator<Item = (&'static str, Value)> {
        let text = |duration: Option<prost_types::Duration>| json!(duration.map(|d| d.to_string()));
        let retry = self.retry.map(|retry| {
            let mut members = json!({
                "maxAttempts": unless_zero(retry.max_attempts),
                "maxRetryDuration": text(retry.max_retry_duration),
                "minBackoff": text(retry.min_backoff),
                "maxBackoff": text(retry.max_backoff),
                "maxDoublings": unless_zero(retry.max_doublings),
            });
            members.as_object_mut().into_iter().for_each(|all| all.retain(|_, v| !v.is_null()));
            members
        });
        [
            ("retryConfig", json!(retry)),
            ("scheduleTime", json!(self.schedule_time.map(|time| time.to_string()))),
            ("dispatchDeadline", text(self.dispatch_deadline)),
        ]
        .into_iter()
    }
}

fn check_retry(retry: RetryConfig) -> Result<(), String> {
    let [total, min, max] = [retry.max_retry_duration, retry.min_backoff, retry.max_backoff]
        .map(|duration| duration.map_or(0, millis));
    let durations = [("max-duration", total), ("min-backoff", min), ("max-backoff", max)];
    let or = |millis, default| if millis == 0 { default } else { millis };
    let (first, longest) = (or(min, DEFAULT_BACKOFF_MILLIS.0), or(max, DEFAULT_BACKOFF_MILLIS.1));
    Err(if retry.max_attempts < -1 {
        format!("max-attempts is {}; use 1 or more, or -1 for no limit", retry.max_attempts)
    } else if retry.max_doublings < 0 {
        format!("max-doublings is {}; it must not be negative", retry.max_doublings)
    } else if let Some((name, millis)) =
        durations.iter().find(|(_, millis)| !(0..=LONGEST_MILLIS).contains(millis))
    {
        format!("{name} is {}; use 0 s to 10,000 years", signed(*millis))
    } else if total % 1000 != 0 {
        format!("max-duration is {}; use whole seconds", signed(total))
    } else if first > longest {
        let fix = if min == 0 || max == 0 {
            "set both, since one is the service's default"
        } else {
            "swap or change them"
        };
        format!("min-backoff ({}) is above max-backoff ({}); {fix}", signed(first), signed(longest))
    } else {
        return Ok(());
    })
}

fn unless_zero(count: i32) -> Option<i64> {
    (count != 0).then_some(count.into())
}

/// The schedule time in epoch microseconds, which is all that the service keeps of it.
pub fn schedule_micros(record: &TaskRecord) -> Option<i128> {
    let seconds = record.schedule_seconds?;
    Some(i128::from(seconds) * 1_000_000 + i128::from(record.schedule_nanos / 1000))
}

/// The same for Java's clocks: 0 without a time, and bounded, so that no sum with it overflows.
pub fn due_micros(record: &TaskRecord) -> i64 {
    const BOUND: i128 = 1 << 60;
    schedule_micros(record).unwrap_or(0).clamp(-BOUND, BOUND) as i64
}

/// Any past time means now, so one before 1970 can be sent as 1970.
pub fn timestamp(micros: i128) -> prost_types::Timestamp {
    const END_OF_9999: i128 = 253_402_300_799_999_999;
    let micros = micros.clamp(0, END_OF_9999) as i64;
    prost_types::Timestamp {
        seconds: micros / 1_000_000,
        nanos: (micros % 1_000_000) as i32 * 1000,
    }
}

pub fn check_horizon(record: &TaskRecord, was_held: bool, now_millis: i64) -> Result<(), Fault> {
    let latest = i128::from(now_millis) * 1000 + MAX_SCHEDULE_AHEAD.as_micros() as i128;
    let Some(micros) = schedule_micros(record).filter(|&micros| micros > latest) else {
        return Ok(());
    };
    let advice = match was_held {
        true => {
            "it was held until the input ended or the job was drained, so keep the job running, or stop it without \
                 --drain"
        }
        false => "'sink.schedule.lead-time' holds such a task in Flink for as long as the job runs",
    };
    let rule = format!(
        "{} is more than 30 days ahead, which the service refuses; {advice}",
        timestamp(micros)
    );
    Err(Fault::new(Field::ScheduleTime, rule))
}

fn duration(millis: i64) -> prost_types::Duration {
    prost_types::Duration { seconds: millis / 1000, nanos: (millis % 1000) as i32 * 1_000_000 }
}

fn millis(duration: prost_types::Duration) -> i64 {
    duration.seconds.saturating_mul(1000).saturating_add(i64::from(duration.nanos / 1_000_000))
}

fn signed(millis: i64) -> String {
    let sign = if millis < 0 { "-" } else { "" };
    format!("{sign}{}", text::duration(Duration::from_millis(millis.unsigned_abs())))
}
