//! Reads `schema/options.txt`, which declares every option.

use std::sync::LazyLock;
use std::time::Duration;

use crate::text::{self, quoted};

/// Large enough for any setting, and small enough to be multiplied.
const LARGEST: f64 = 1e18;

static TABLE: LazyLock<Vec<Declared>> = LazyLock::new(|| {
    let lines = include_str!("../../../../schema/options.txt").lines();
    lines.filter(|line| !line.is_empty() && !line.starts_with('#')).map(Declared::parse).collect()
});

#[derive(Debug)]
pub struct Declared {
    pub key: &'static str,
    kind: &'static str,
    /// As Java would hand it over.
    pub default: Option<String>,
    range: &'static str,
    pub data_stream_name: &'static str,
    /// The option that must be set beside this one, and the value that gives this one an effect.
    pub goes_with: Option<(&'static str, &'static str)>,
}

/// The option with this key, or the map that the key lies under.
pub fn find(key: &str) -> Option<&'static Declared> {
    TABLE.iter().find(|option| {
        (key.strip_prefix(option.key))
            .is_some_and(|rest| rest.is_empty() || (option.kind == "map" && rest.starts_with('.')))
    })
}

impl Declared {
    fn parse(line: &'static str) -> Self {
        let cells: Vec<_> = line.split('|').map(str::trim).collect();
        let [key, kind, default, range, data_stream_name, marks, _meaning] = cells[..] else {
            panic!("an option has seven cells: {line}")
        };
        let default = (!default.is_empty()).then(|| match kind {
            "duration" | "size" => amount(default).to_string(),
            _ => default.into(),
        });
        let goes_with =
            marks.split(' ').find_map(|mark| mark.strip_prefix("with:")?.split_once('='));
        Self { key, kind, default, range, data_stream_name, goes_with }
    }

    /// Java has read its spelling, as Flink does. Returns the value, or how to show it and what fixes it.
    pub fn check(&self, value: &str) -> Result<String, (String, String)> {
        let value = if self.kind == "verbatim" { value } else { value.trim() };
        let refuse = |rule: String| Err((quoted(value), rule));
        match self.kind {
            "choice" | "flag" => {
                let words = if self.kind == "flag" { "true, false" } else { self.range };
                match words.split(", ").any(|known| known == value) {
                    true => Ok(value.into()),
                    false => refuse(format!("use one of {words}")),
                }
            }
            "integer" | "size" | "number" | "duration" => {
                let (low, high) = self.range.split_once("..").unwrap_or_default();
                let end = |end: &str, open| if end.is_empty() { open } else { amount(end) };
                let number = match self.kind {
                    "number" => value.parse().ok(),
                    _ => value.parse::<i64>().ok().map(|whole| whole as f64),
                };
                match (number, self.kind) {
                    (Some(n), _) if (end(low, -LARGEST)..=end(high, LARGEST)).contains(&n) => {
                        Ok(value.into())
                    }
                    (Some(millis @ 0.0..), "duration") => Err((
                        text::duration(Duration::from_millis(millis as u64)),
                        format!("use {low} to {high}"),
                    )),
                    (_, "duration") => refuse("it must not be negative".into()),
                    _ if high.is_empty() => refuse(format!("it must be {low} or more")),
                    _ => refuse(format!("use {low} to {high}")),
                }
            }
            _ => Ok(value.into()),
        }
    }
}

/// A number of the table, in milliseconds or bytes.
fn amount(literal: &str) -> f64 {
    let (number, unit) = literal.split_once(' ').unwrap_or((literal, ""));
    let factor = match unit {
        "" | "ms" => 1,
        "s" => 1000,
        "min" => 60_000,
        "h" => 3_600_000,
        "d" => 86_400_000,
        "MiB" => 1 << 20,
        _ => panic!("the table of options has no unit {unit}"),
    };
    number.parse::<f64>().expect("the table of options holds numbers") * f64::from(factor)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{description, settings};
    use crate::settings::Settings;

    #[test]
    fn an_unknown_key_is_an_error() {
        let error = Settings::parse(&description(&[("sink.in-flight.max-task", "1")])).unwrap_err();
        assert!(error.to_string().contains("'sink.in-flight.max-task'"), "{error}");
    }

    #[test]
    fn every_default_is_in_its_range() {
        for option in TABLE.iter() {
            if let Some(default) = &option.default {
                assert_eq!(option.check(default).as_ref(), Ok(default), "{}", option.key);
            }
        }
    }

    #[test]
    fn every_option_of_sending_is_read() {
        let read_by_java = ["sink.parallelism", "sink.failure-policy", "sink.dead-letter.path"];
        let sending = TABLE.iter().filter(|option| option.key.starts_with("sink."));
        for option in sending.filter(|option| !read_by_java.contains(&option.key)) {
            if option.key.starts_with("sink.schedule.") || option.key.starts_with("sink.batch.") {
                continue;
            }
            let mut options = Vec::from_iter(option.goes_with);
            if option.key == "sink.staged.verify-queue-retention" {
                options.push(("sink.staged.name-retention", "7200000"));
            }
            let parsed = |options: &[_]| {
                format!("{:?}", Settings { names: Default::default(), ..settings(options) })
            };
            let another = match (option.default.as_deref(), option.kind) {
                (Some(default), "flag") => (default == "false").to_string(),
                (_, "choice") => option.range.rsplit(", ").next().unwrap().into(),
                (default, _) => (default.map_or(0, |n| n.parse().unwrap()) + 1).to_string(),
            };
            let changed = [&options[..], &[(option.key, &another)]].concat();
            assert_ne!(parsed(&changed), parsed(&options), "{} is not read", option.key);
        }
    }
}
