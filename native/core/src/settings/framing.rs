//! How rows are joined into one body, and which rows can be. No message here shows a row.

use serde::de::IgnoredAny;

use super::options::Options;
use crate::Error;
use crate::text::quoted;
use crate::wire::{BodyKind, Description};

const ROWS: &str = "{rows}";

#[derive(Clone, Debug)]
pub struct Framing {
    is_json_array: bool,
    before: String,
    after: String,
}

impl Framing {
    pub(super) fn parse(options: &Options, description: &Description) -> Result<Self, Error> {
        let is_json_array = is_json_array(options, description.body_kind())?;
        let wrapper: &str = options.get("sink.batch.wrapper");
        let (before, after) =
            split_wrapper(wrapper, is_json_array, &description.columns).map_err(|rule| {
                let option = options.names.option("sink.batch.wrapper");
                // A wrapper may hold a partner's key.
                Error::Settings(format!("Invalid value for {option}: {rule}."))
            })?;
        Ok(Self { is_json_array, before: before.into(), after: after.into() })
    }

    /// Refuses a row that could break, end or add another.
    pub fn check(&self, row: &[u8]) -> Result<(), String> {
        if self.is_json_array {
            return check_json(row).map_err(|why| {
                format!("it is not a single JSON value ({why}), so it cannot be an element of a batch's array")
            });
        }
        match memchr::memchr2(b'\n', b'\r', row) {
            Some(at) => Err(format!(
                "byte {} is a line break, so it cannot be one line of a batch; remove or escape it",
                at + 1
            )),
            None => Ok(()),
        }
    }

    /// The size of a body of so many rows, at least one, that have so many bytes together.
    pub fn size(&self, rows: usize, bytes: usize) -> usize {
        self.before.len() + usize::from(self.is_json_array) + rows + bytes + self.after.len()
    }

    pub fn frame(&self, rows: &[&[u8]]) -> Vec<u8> {
        let bytes = rows.iter().map(|row| row.len()).sum();
        let mut body = Vec::with_capacity(self.size(rows.len(), bytes));
        body.extend_from_slice(self.before.as_bytes());
        let (start, between, end): (&[u8], _, _) =
            if self.is_json_array { (b"[", b',', b']') } else { (b"", b'\n', b'\n') };
        body.extend_from_slice(start);
        for (row, left) in rows.iter().zip((0..rows.len()).rev()) {
            body.extend_from_slice(row);
            body.push(if left > 0 { between } else { end });
        }
        body.extend_from_slice(self.after.as_bytes());
        body
    }
}

fn is_json_array(options: &Options, body: BodyKind) -> Result<bool, Error> {
    let name = |key| options.names.option(key);
    let format = quoted(options.get::<Option<_>>("format").unwrap_or_default());
    Err(Error::Settings(match (body, options.get("sink.batch.framing")) {
        (BodyKind::Unframable, _) => format!(
            "{} cannot go with format {format}, which writes neither a JSON value nor a line of text for each row. \
             Use 'json' or 'csv', or build each row's text in the query and use 'raw' with a STRING column in UTF-8.",
            name("sink.batch.max-rows")
        ),
        (BodyKind::Text, Some("json-array")) => format!(
            "Format {format} writes no JSON, so its rows cannot go in a JSON array. Set {} to 'lines'.",
            name("sink.batch.framing")
        ),
        (BodyKind::AnyBytes, None) => format!(
            "The sink cannot know how to join these rows into a batch. Set {} to {}.",
            name("sink.batch.framing"),
            match options.names.data_stream {
                true => "JSON_ARRAY if each is a JSON value, or to LINES",
                false => "'json-array' if each is a JSON value, or to 'lines'",
            }
        ),
        (_, Some(framing)) => return Ok(framing == "json-array"),
        (_, None) => return Ok(body == BodyKind::Json),
    }))
}

/// A row must not be able to change what the wrapper says.
fn split_wrapper<'a>(
    wrapper: &'a str,
    is_json_array: bool,
    columns: &[String],
) -> Result<(&'a str, &'a str), String> {
    let (before, after) = (wrapper.split_once(ROWS))
        .filter(|(_, after)| !after.contains(ROWS))
        .ok_or(r#"write {rows} in it once, as in {"events":{rows}}"#)?;
    let placeholders = columns.iter().map(|column| format!("{{{column}}}"));
    if let Some(unfilled) =
        placeholders.filter(|each| each != ROWS).find(|each| wrapper.contains(each))
    {
        return Err(format!(
            "{unfilled} would be sent as it is, since only a URL has placeholders; put it there or in each row"
        ));
    }
    match is_json_array {
        true => check_round_array(before, after)?,
        false => check_round_lines(before, after)?,
    }
    Ok((before, after))
}

fn check_round_array(before: &str, after: &str) -> Result<(), String> {
    if before.trim_end().ends_with('[') && after.trim_start().starts_with(']') {
        return Err("{rows} is an array already; remove the brackets round it".into());
    }
    // Inside a string, the quotes of this stand-in end it. It is as long as what it stands for.
    check_json(format!(r#"{before}[" a"]{after}"#).as_bytes()).map_err(|why| {
        format!(r#"it must be JSON with {{rows}} as a value, as in {{"events":{{rows}}}} ({why})"#)
    })
}

fn check_round_lines(before: &str, after: &str) -> Result<(), &'static str> {
    if !before.is_empty() && !before.ends_with('\n') {
        return Err(
            "the first row must start a line; remove the wrapper, or put a line break before {rows}, in SQL as in U&'header\\000A{rows}'",
        );
    }
    if after.starts_with("\\n") || (!after.is_empty() && after.trim().is_empty()) {
        return Err("each row ends its line already; remove the line break or space after {rows}");
    }
    Ok(())
}

/// The parser does not look at the encoding of a string that it skips.
fn check_json(bytes: &[u8]) -> Result<(), String> {
    let text = str::from_utf8(bytes)
        .map_err(|error| format!("byte {} is not UTF-8", error.valid_up_to() + 1))?;
    serde_json::from_str::<IgnoredAny>(text).map(drop).map_err(|error| error.to_string())
}
