//! The options that give a key several times, or bound how far its time moves.

use std::time::Duration;

use super::cron::{parse_cron, parse_zone};
use super::{LONGEST, Options};
use crate::wire::{Description, Field};
use crate::{Error, text};

const BEFORE: &str = "sink.schedule.before";
const REPEAT: &str = "sink.schedule.repeat";
const TIME_ZONE: &str = "sink.schedule.time-zone";
const MAX_DELAY: &str = "sink.schedule.max-delay";

#[derive(Clone, Debug)]
pub struct SeriesOptions {
    pub before_seconds: Vec<i64>,
    pub repeat: Option<String>,
    pub time_zone: String,
    /// Whether any row may repeat.
    pub repeats: bool,
    /// What messages call the one of these features that is in use.
    pub feature: Option<String>,
}

impl SeriesOptions {
    pub fn parse(options: &Options, description: &Description) -> Result<Self, Error> {
        let names = &options.names;
        let option = |key| options.is_set(key).then(|| names.option(key));
        let column = |field| names.rows_supply(field).then(|| names.source(field));
        let repeat = option(REPEAT).or_else(|| column(Field::Repeat));
        let repeats = repeat.is_some();
        if let Some(zone) = option(TIME_ZONE).or_else(|| column(Field::TimeZone))
            && !repeats
        {
            return Err(Error::Settings(format!(
                "{zone} has no effect without {}. Set that, or remove it.",
                names.option(REPEAT)
            )));
        }
        let mut features = [option(BEFORE), repeat, option(MAX_DELAY)].into_iter().flatten();
        let feature = features.next();
        if let Some((one, other)) = feature.as_ref().zip(features.next()) {
            return Err(Error::Settings(format!(
                "{one} cannot go with {other}: each says in its own way when a key's tasks are due. \
                 Remove one of them, or give each a sink of its own."
            )));
        }
        if options.is_set(MAX_DELAY) && description.job.as_ref().is_some_and(|job| job.batch) {
            return Err(Error::Settings(format!(
                "{} has no meaning in batch mode, where no task is held. Remove it, or run the job in \
                 streaming mode.",
                names.option(MAX_DELAY)
            )));
        }
        options.parse(REPEAT, parse_cron)?;
        options.parse(TIME_ZONE, parse_zone)?;
        Ok(Self {
            before_seconds: before_seconds(options)?,
            repeat: options.get(REPEAT),
            time_zone: options.get(TIME_ZONE),
            repeats,
            feature,
        })
    }
}

fn before_seconds(options: &Options) -> Result<Vec<i64>, Error> {
    let seconds = |millis: &str| match millis.parse().map(Duration::from_millis) {
        Ok(each) if each <= LONGEST && each.subsec_millis() == 0 => Ok(each.as_secs() as i64),
        Ok(each) => Err(options.invalid(
            BEFORE,
            text::duration(each),
            "use whole seconds from 0 s to 3650 d, such as 24 h",
        )),
        Err(_) => Err(options.invalid(
            BEFORE,
            text::quoted(millis),
            "give at least one duration, and none that is negative",
        )),
    };
    options.given::<&str>(BEFORE).iter().flat_map(|list| list.split(',')).map(seconds).collect()
}
