//! URL templates. A value fills its place and cannot change the URL's shape.

use percent_encoding::{percent_decode_str, utf8_percent_encode};

use crate::settings::ALL_BUT_UNRESERVED;
use crate::wire::Pair;

pub const MAX_URL_LENGTH: usize = 2083;

#[derive(Debug, Default)]
pub struct Template {
    pub source: String,
    /// Each placeholder, with the text in front of it.
    slots: Vec<Slot>,
    tail: String,
}

#[derive(Debug)]
struct Slot {
    before: String,
    name: String,
    in_path: bool,
}

impl Template {
    pub fn parse(source: &str) -> Result<Self, String> {
        let mut slots = Vec::new();
        let mut done = 0;
        for (open, _) in source.match_indices('{') {
            let Some(name) = identifier_in_braces(&source[open..]) else { continue };
            let in_path = check_place(&source[..open])
                .map_err(|place| format!("placeholder {{{name}}} is {place}"))?;
            slots.push(Slot { before: source[done..open].into(), name: name.into(), in_path });
            done = open + name.len() + 2;
        }
        Ok(Self { source: source.into(), slots, tail: source[done..].into() })
    }

    pub fn placeholders(&self) -> impl Iterator<Item = &str> {
        self.slots.iter().map(|slot| slot.name.as_str())
    }

    pub fn render(&self, variables: &[Pair]) -> Result<String, String> {
        let mut url = String::with_capacity(self.source.len());
        let mut in_path = Vec::new();
        for Slot { before, name, in_path: is_in_path } in &self.slots {
            let value = (variables.iter().find(|variable| variable.name() == name))
                .and_then(|variable| variable.value.as_deref())
                .ok_or_else(|| {
                    format!(
                        "placeholder {{{name}}} is NULL; filter such rows out, or give it a value"
                    )
                })?;
            if value.len() > MAX_URL_LENGTH {
                return Err(format!(
                    "placeholder {{{name}}} makes the URL longer than {MAX_URL_LENGTH} characters"
                ));
            }
            url.push_str(before);
            if *is_in_path {
                in_path.push((url.len(), name));
            }
            url.extend(utf8_percent_encode(value, ALL_BUT_UNRESERVED));
        }
        url.push_str(&self.tail);
        for (at, name) in in_path {
            let start = url[..at].rfind('/').map_or(0, |slash| slash + 1);
            // Some servers drop what follows a semicolon before they resolve dots.
            let segment = url[start..].split(['/', '?', '#', ';']).next().unwrap_or_default();
            let mut decoded = percent_decode_str(segment);
            if decoded.clone().count() <= 2 && decoded.all(|byte| byte == b'.') {
                return Err(format!(
                    "placeholder {{{name}}} makes a path segment that is empty, '.' or '..', which would reach another path"
                ));
            }
        }
        Ok(url)
    }
}

fn identifier_in_braces(text: &str) -> Option<&str> {
    let inner = text.strip_prefix('{')?;
    let (name, rest) = inner.split_at(inner.find(|c: char| !c.is_alphanumeric() && c != '_')?);
    (rest.starts_with('}') && name.starts_with(|c: char| !c.is_ascii_digit())).then_some(name)
}

/// Says whether a placeholder after this text is in the path, or why it cannot stand there.
fn check_place(before: &str) -> Result<bool, &'static str> {
    let past_host = before.starts_with('/')
        || before.split_once("://").is_some_and(|(_, rest)| rest.contains(['/', '?', '#']));
    if !past_host {
        return Err(
            "in the scheme or host; give each row its own url, and start the template with '/'",
        );
    }
    let last_two =
        before.rsplit(['/', '?', '&', '=']).next().unwrap_or_default().bytes().rev().take(2);
    if last_two.into_iter().any(|byte| byte == b'%') {
        return Err("inside a percent escape; write %25 for a percent sign");
    }
    match before.split_once(['?', '#']) {
        None => Ok(true),
        Some((_, query))
            if before.contains('#')
                || query.rsplit('&').next().is_some_and(|p| p.contains('=')) =>
        {
            Ok(false)
        }
        Some(_) => Err("in a query key; put it after the '=', since a row may choose only values"),
    }
}
