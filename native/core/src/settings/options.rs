//! A sink's options, checked against the table and read by type.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::time::Duration;

use super::{Names, table};
use crate::Error;
use crate::text::quoted;
use crate::wire::Description;

pub struct Options {
    values: BTreeMap<String, String>,
    pub names: Names,
}

impl Options {
    pub fn new(description: &Description) -> Result<Self, Error> {
        let mut options = Self { values: BTreeMap::new(), names: Names::new(description) };
        let is_set = |key| description.options.iter().any(|option| option.name() == key);
        for (key, value) in description.options.iter().map(|pair| (pair.name(), pair.value())) {
            let declared = table::find(key)
                .ok_or_else(|| Error::Settings(format!("Unknown option {}.", quoted(key))))?;
            if let Some((other, word)) = declared.goes_with
                && !is_set(other)
            {
                return Err(Error::Settings(format!(
                    "'{key}' has no effect without '{other}' = '{word}'. Set that, or remove it."
                )));
            }
            let value = (declared.check(value))
                .map_err(|(shown, rule)| options.invalid(key, shown, rule))?;
            options.values.insert(key.into(), value);
        }
        Ok(options)
    }

    /// The option's value or its default. Ask for an `Option` where the table has no default.
    pub fn get<'a, T: FromOption<'a>>(&'a self, key: &str) -> T {
        let declared = table::find(key).unwrap_or_else(|| panic!("there is no option {key}"));
        let text = self.values.get(key).or(declared.default.as_ref());
        T::read(text.map(String::as_str)).unwrap_or_else(|| panic!("{key} has another type"))
    }

    /// The option's value, only if the user set it.
    pub fn given<'a, T: FromOption<'a>>(&'a self, key: &str) -> Option<T> {
        self.values.contains_key(key).then(|| self.get(key))
    }

    pub fn is_set(&self, key: &str) -> bool {
        self.given::<&str>(key).is_some()
    }

    /// Each entry of a map, as its whole key, its name and its value.
    pub fn under(&self, map: &str) -> impl Iterator<Item = (&str, &str, &str)> {
        self.values.iter().filter_map(move |(key, value)| {
            Some((key.as_str(), key.strip_prefix(map)?.strip_prefix('.')?, value.as_str()))
        })
    }

    /// Reads a text through a function whose error says what is wrong and what fixes it.
    pub fn parse<'a, T>(
        &'a self,
        key: &str,
        parse: impl FnOnce(&'a str) -> Result<T, String>,
    ) -> Result<Option<T>, Error> {
        let value: Option<&str> = self.get(key);
        value.map(|v| parse(v).map_err(|rule| self.invalid(key, quoted(v), rule))).transpose()
    }

    pub fn invalid(&self, key: &str, value: impl Display, rule: impl Display) -> Error {
        Error::Settings(format!("Invalid value {value} for {}: {rule}.", self.names.option(key)))
    }

    pub fn refuse_both(&self, one: &str, other: &str, why: &str) -> Result<(), Error> {
        if !self.is_set(one) || !self.is_set(other) {
            return Ok(());
        }
        let (one, other) = (self.names.option(one), self.names.option(other));
        Err(Error::Settings(format!("{one} cannot go with {other}: {why}. Remove one of them.")))
    }
}

pub trait FromOption<'a>: Sized {
    fn read(text: Option<&'a str>) -> Option<Self>;
}

impl<'a, T: FromOption<'a>> FromOption<'a> for Option<T> {
    fn read(text: Option<&'a str>) -> Option<Self> {
        text.map_or(Some(None), |text| T::read(Some(text)).map(Some))
    }
}

impl<'a> FromOption<'a> for &'a str {
    fn read(text: Option<&'a str>) -> Option<Self> {
        text
    }
}

impl FromOption<'_> for Duration {
    fn read(text: Option<&str>) -> Option<Self> {
        text?.parse().ok().map(Self::from_millis)
    }
}

macro_rules! parsed {
    ($($kind:ty),*) => {$(
        impl FromOption<'_> for $kind {
            fn read(text: Option<&str>) -> Option<Self> {
                text?.parse().ok()
            }
        }
    )*};
}

parsed!(String, bool, usize, i64, f64);
