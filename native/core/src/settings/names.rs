//! What messages call an option or a row's field, in the API that the user chose.

use super::table;
use crate::text::quoted;
use crate::wire::{Description, Field, Pair, RowField};

#[derive(Clone, Debug, Default)]
pub struct Names {
    pub data_stream: bool,
    /// The table's name, or the sink's.
    pub sink: Option<String>,
    row_fields: Vec<RowField>,
    /// Those of 'project', 'location' and 'queue' that are set.
    queue_options: Vec<Pair>,
}

impl Names {
    pub fn new(description: &Description) -> Self {
        let about_queue =
            |option: &&Pair| ["project", "location", "queue"].contains(&option.name());
        Self {
            data_stream: description.data_stream,
            sink: description.name.clone(),
            row_fields: description.row_fields.clone(),
            queue_options: description.options.iter().filter(about_queue).cloned().collect(),
        }
    }

    pub fn option(&self, key: &str) -> String {
        let declared = table::find(key).unwrap_or_else(|| panic!("there is no option {key}"));
        match declared.data_stream_name {
            name if self.data_stream && !name.is_empty() => name.into(),
            _ => quoted(key),
        }
    }

    /// The options that give these parts of a queue's name, with their values. A full name in
    /// 'queue' gives all three.
    pub fn queue_options(&self, keys: &[&str]) -> String {
        let show = |key: &&str| {
            let option = self.queue_options.iter().find(|option| option.name() == *key)?;
            Some(format!("{} = {}", self.option(key), quoted(option.value().trim())))
        };
        let set: Vec<_> = keys.iter().filter_map(show).collect();
        match set.is_empty() {
            true => show(&"queue").unwrap_or_else(|| self.source(Field::Queue)),
            false => set.join(", "),
        }
    }

    pub fn rows_supply(&self, field: Field) -> bool {
        self.sources(field).next().is_some()
    }

    /// The columns or functions that a field comes from.
    pub fn source(&self, field: Field) -> String {
        let mut sources: Vec<_> = self.sources(field).collect();
        sources.dedup();
        match sources.is_empty() {
            true => format!("the task's {}", words(field, ' ')),
            false => sources.join(" or "),
        }
    }

    fn sources(&self, field: Field) -> impl Iterator<Item = &str> {
        let is_routing = matches!(field, Field::Service | Field::Version | Field::Instance);
        let gives = move |given: Field| given == field || (is_routing && given == Field::Routing);
        self.row_fields.iter().filter(move |given| gives(given.field())).map(|given| &*given.source)
    }
}

/// A field's name in lower case.
pub fn words(field: Field, between: char) -> String {
    let mut words = String::new();
    for letter in format!("{field:?}").chars() {
        if letter.is_uppercase() && !words.is_empty() {
            words.push(between);
        }
        words.push(letter.to_ascii_lowercase());
    }
    words
}
