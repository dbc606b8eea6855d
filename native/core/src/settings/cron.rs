//! A cron text and a zone, and the instants that they name.
//!
//! The library finds wall-clock times only. It would move one that a clock change skips, and name
//! some twice that a change repeats.

use std::sync::LazyLock;

use croner::parser::CronParser;
use croner::{Cron, Direction};
use jiff::civil::DateTime;
use jiff::tz::{AmbiguousOffset, TimeZone, TimeZoneDatabase};
use jiff::{SignedDuration, Timestamp};

use crate::text::{one_line, quoted};

/// Never the machine's, so that all TaskManagers agree.
static ZONES: LazyLock<TimeZoneDatabase> = LazyLock::new(TimeZoneDatabase::bundled);

const NAMES: [&str; 19] = [
    "JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC", "SUN",
    "MON", "TUE", "WED", "THU", "FRI", "SAT",
];
const FORM: &str = "give five fields: minute, hour, day of the month, month and day of the week, such as '0 9 * * MON'";

pub struct Recurrence {
    pub cron: Cron,
    pub zone: TimeZone,
}

pub fn parse_cron(text: &str) -> Result<Cron, String> {
    let fields = text.split_whitespace().count();
    if fields != 5 {
        return Err(format!("it has {fields} field{}; {FORM}", if fields == 1 { "" } else { "s" }));
    }
    // The library also takes Quartz's additions, and Cloud Scheduler does not.
    let mut words =
        text.split(|c: char| c.is_whitespace() || c.is_ascii_digit() || "*,-/".contains(c));
    let is_name = |word: &str| NAMES.iter().any(|name| name.eq_ignore_ascii_case(word));
    if let Some(word) = words.find(|word| !word.is_empty() && !is_name(word)) {
        return Err(format!(
            "{} has no meaning in it; use numbers, names such as JAN or MON, and * , - /",
            quoted(word)
        ));
    }
    let cron = CronParser::builder().sloppy_ranges(true).build().parse(text).map_err(|error| {
        format!("{}; {FORM}", one_line(error.to_string().trim_end_matches('.'), 200))
    })?;
    match cron.find_next_occurrence(&jiff::civil::date(2000, 1, 1).at(0, 0, 0, 0), true) {
        Ok(_) => Ok(cron),
        Err(_) => Err("no month that it names has such a day; correct the day or the month".into()),
    }
}

pub fn parse_zone(name: &str) -> Result<TimeZone, String> {
    (ZONES.get(name.trim()).ok().filter(|zone| !zone.is_unknown())).ok_or_else(|| {
        "no IANA time zone has that name; use one such as Europe/Berlin or UTC".into()
    })
}

impl Recurrence {
    pub fn first_from(&self, from: Timestamp) -> Option<Timestamp> {
        let start = from.as_second() + i64::from(from.subsec_nanosecond() > 0);
        let start = self.zone.to_datetime(Timestamp::from_second(start).ok()?);
        self.instants(start, Direction::Forward).find(|time| *time >= from)
    }

    pub fn last_until(&self, until: Timestamp) -> Option<Timestamp> {
        // If clocks have just gone back, later wall-clock times than the present one are past.
        let day_before = until.checked_sub(SignedDuration::from_hours(24)).ok()?;
        let offset = self.zone.to_offset(until).max(self.zone.to_offset(day_before));
        let start = offset.to_datetime(Timestamp::from_second(until.as_second()).ok()?);
        self.instants(start, Direction::Backward).find(|time| *time <= until)
    }

    fn instants(&self, start: DateTime, direction: Direction) -> impl Iterator<Item = Timestamp> {
        self.cron.iter_from(start, direction).filter_map(|time| {
            match self.zone.to_ambiguous_timestamp(time).offset() {
                AmbiguousOffset::Unambiguous { offset }
                | AmbiguousOffset::Fold { before: offset, .. } => offset.to_timestamp(time).ok(),
                AmbiguousOffset::Gap { .. } => None,
            }
        })
    }
}
