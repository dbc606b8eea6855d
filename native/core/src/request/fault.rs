use crate::settings::{Names, words};
use crate::wire::Field;

/// The code of a row for which the format or a user's function threw.
pub const UNREADABLE: &str = "unreadable-row";
/// The code of a row whose body cannot stand among others in a batch.
pub const UNFRAMABLE: &str = "bad-body";

/// A rule that a record breaks, and the field that breaks it.
#[derive(Debug)]
pub struct Fault {
    pub field: Field,
    pub rule: String,
}

impl Fault {
    pub fn new(field: Field, rule: impl Into<String>) -> Self {
        Self { field, rule: rule.into() }
    }

    pub fn of(field: Field) -> impl Fn(String) -> Self {
        move |rule| Self { field, rule }
    }

    /// A bad row's code and reason.
    pub fn problem(&self, names: &Names) -> (String, String) {
        (self.code(), format!("Bad value from {}: {}", names.source(self.field), self.rule))
    }

    /// What dead letters are picked by, so it never changes.
    pub fn code(&self) -> String {
        match self.field {
            Field::Body => "too-large".into(),
            Field::TimeZone => "bad-repeat".into(),
            Field::UrlVariable => "bad-url".into(),
            Field::Service | Field::Version | Field::Instance => "bad-routing".into(),
            field => format!("bad-{}", words(field, '-')),
        }
    }
}
