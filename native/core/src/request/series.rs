//! The times of a key that has several, and its task for each.

use jiff::Timestamp;

use super::fault::Fault;
use super::timing::{due_micros, timestamp};
use crate::Error;
use crate::settings::{Recurrence, SeriesOptions, parse_cron, parse_zone};
use crate::text::quoted;
use crate::wire::{Field, HoldNews, Pair, Series, TaskRecord, decode};

const TIME_HEADER: &str = "X-Schedule-Time";
const BEFORE_HEADER: &str = "X-Schedule-Before";
const SECOND: i64 = 1_000_000;

impl Series {
    /// Takes what a row says about its series out of it. A row with one time has none.
    pub(super) fn take(
        row: &mut TaskRecord,
        options: &SeriesOptions,
    ) -> Result<Option<Self>, Fault> {
        let repeat = row.repeat.take().or_else(|| options.repeat.clone());
        let zone = row.time_zone.take();
        let time_micros = due_micros(row);
        if repeat.is_none() {
            let before_seconds = options.before_seconds.clone();
            let is_series = !before_seconds.is_empty();
            return Ok(is_series.then(|| Self { time_micros, before_seconds, ..Self::default() }));
        }
        let time_zone = zone.unwrap_or_else(|| options.time_zone.clone());
        let series = Self { time_micros, repeat, time_zone, before_seconds: Vec::new() };
        match series.next(0, i64::MIN)? {
            Some(_) => Ok(Some(series)),
            None => Err(Fault::new(
                Field::Repeat,
                "it names no time from the row's schedule time on; give an earlier start",
            )),
        }
    }

    /// The first time from `from` on. If that is past, it is the latest one that is past.
    pub(crate) fn next(&self, from: i64, now: i64) -> Result<Option<i64>, Fault> {
        let Some(recurrence) = self.recurrence()? else {
            let all = self.before_seconds.iter().map(|seconds| self.time_micros - seconds * SECOND);
            let left = all.filter(|&time| time >= from);
            return Ok(left.clone().filter(|&time| time <= now).max().or(left.min()));
        };
        let instant = |micros| Timestamp::from_microsecond(micros).ok();
        let first = instant(from.max(self.time_micros).max(0));
        let next = match first.and_then(|from| recurrence.first_from(from)) {
            Some(first) if first.as_microsecond() <= now => {
                instant(now).and_then(|now| recurrence.last_until(now))
            }
            first => first,
        };
        Ok(next.map(Timestamp::as_microsecond))
    }

    /// Makes a held record the task for one of these times.
    pub(crate) fn schedule(&self, held: &mut TaskRecord, micros: i64) {
        let event = if self.repeat.is_some() { micros } else { self.time_micros };
        held.schedule_seconds = Some(micros.div_euclid(SECOND));
        held.schedule_nanos = micros.rem_euclid(SECOND) as u32 * 1000;
        for (name, value) in [
            (TIME_HEADER, timestamp(event.into()).to_string()),
            (BEFORE_HEADER, ((event - micros) / SECOND).to_string()),
        ] {
            held.headers.retain(|header| !header.name().eq_ignore_ascii_case(name));
            held.headers.push(Pair::new(name, value));
        }
    }

    fn recurrence(&self) -> Result<Option<Recurrence>, Fault> {
        let Some(text) = &self.repeat else { return Ok(None) };
        let fault =
            |field, value| move |rule| Fault::new(field, format!("{}: {rule}", quoted(value)));
        Ok(Some(Recurrence {
            cron: parse_cron(text).map_err(fault(Field::Repeat, text))?,
            zone: parse_zone(&self.time_zone).map_err(fault(Field::TimeZone, &self.time_zone))?,
        }))
    }
}

impl HoldNews {
    /// The record of the task that it is about, and that task's series.
    pub(crate) fn task(&self) -> Result<(TaskRecord, Option<Series>), Error> {
        let mut record = decode(&self.record[..])?;
        let series: Option<Series> = self.series.as_deref().map(decode).transpose()?;
        if let Some(series) = series.as_ref().filter(|_| self.schedule_micros != 0) {
            series.schedule(&mut record, self.schedule_micros);
        }
        Ok((record, series))
    }
}
