//! URL templates. A value fills its place and cannot change the URL's shape.

use percent_encoding::{percent_decode_str, utf8_percent_encode};

use crate::settings::ALL_BUT_UNRESERVED;
use crate::wire::Pair;

pub const MAX_URL_LENGTH: usize = 2083;
const FOR_A_BRACE: &str = "or write %7B and %7D for braces";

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
    /// Every brace must belong to a placeholder, so that none with a slip in it is ever sent.
    pub fn parse(source: &str) -> Result<Self, String> {
        if source.chars().nth(MAX_URL_LENGTH).is_some() {
            return Err(format!(
                "the URL is longer than {MAX_URL_LENGTH} characters; move data into the body"
            ));
        }
        if let Some(slip) = slip_in_braces(source) {
            return Err(slip);
        }
        Self::with_names(source, |_| true)
    }

    pub fn with_identifiers_only(source: &str) -> Result<Self, String> {
        Self::with_names(source, |name| {
            name.chars().all(|c| c.is_alphanumeric() || c == '_')
                && name.starts_with(|c: char| !c.is_ascii_digit())
        })
    }

    fn with_names(source: &str, is_name: fn(&str) -> bool) -> Result<Self, String> {
        let mut template = Self { source: source.into(), ..Self::default() };
        let mut done = 0;
        for (open, _) in source.match_indices('{') {
            let name = in_braces(&source[open..]).filter(|name| is_name(name));
            let Some(name) = name else { continue };
            let before = source[done..open].to_owned();
            let in_path = check_place(&(template.sample() + &before))
                .map_err(|place| format!("placeholder {{{}}} is {place}", shown(name)))?;
            template.slots.push(Slot { before, name: name.into(), in_path });
            done = open + name.len() + 2;
        }
        Ok(Self { tail: source[done..].into(), ..template })
    }

    /// The source with a letter for each character of a placeholder.
    pub fn sample(&self) -> String {
        let filled = |slot: &Slot| slot.before.clone() + &"x".repeat(slot.name.chars().count() + 2);
        self.slots.iter().map(filled).collect::<String>() + &self.tail
    }

    /// Refuses a name that is none of these, and one of these that is spelt as in other tools.
    pub fn check_names(&self, known: &[String]) -> Result<(), String> {
        if let Some(name) = self.placeholders().find(|name| !known.iter().any(|k| k == name)) {
            let plain =
                |name: &str| name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
            let fix = match (known.iter().find(|known| plain(known) == plain(name)), known) {
                (Some(meant), _) => format!("write {{{meant}}}"),
                (None, []) => format!("there are none, {FOR_A_BRACE}"),
                (None, _) => format!("use one of {}, {FOR_A_BRACE}", known.join(", ")),
            };
            return Err(format!(
                "placeholder {{{}}} names no column or variable; {fix}",
                shown(name)
            ));
        }
        let values = self.source.split(['/', '?', '&', '#']);
        for value in values.map(|part| part.split_once('=').map_or(part, |(_, value)| value)) {
            let name = (value.strip_prefix([':', '$']))
                .or_else(|| value.strip_prefix('<')?.strip_suffix('>'));
            if let Some(name) = name.filter(|name| known.iter().any(|known| known == name)) {
                return Err(format!(
                    "{value} is no placeholder; write {{{name}}}, or percent-encode its first character"
                ));
            }
        }
        Ok(())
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
                        "placeholder {{{}}} is NULL; filter such rows out, or give it a value",
                        shown(name)
                    )
                })?;
            if value.len() > MAX_URL_LENGTH {
                return Err(format!(
                    "placeholder {{{}}} makes the URL longer than {MAX_URL_LENGTH} characters",
                    shown(name)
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
                    "placeholder {{{}}} makes a path segment that is empty, '.' or '..', which would reach another path",
                    shown(name)
                ));
            }
        }
        Ok(url)
    }
}

/// For a text that starts with a brace.
fn in_braces(text: &str) -> Option<&str> {
    let (name, rest) = text[1..].split_at(text[1..].find(['{', '}'])?);
    rest.starts_with('}').then_some(name)
}

/// What stands in braces may be a query's JSON, which no message shows.
fn shown(name: &str) -> &str {
    if name.chars().all(|c| c.is_alphanumeric() || "_-.` ".contains(c)) { name } else { "..." }
}

fn slip_in_braces(source: &str) -> Option<String> {
    let mut rest = source;
    while let Some(at) = rest.find(['{', '}']) {
        let (before, brace) = rest.split_at(at);
        let doubled = brace.strip_prefix('{').filter(|inner| inner.starts_with('{'));
        if let Some(name) = doubled.and_then(in_braces) {
            let name = shown(name.trim());
            return Some(format!("a placeholder has single braces; write {{{name}}}"));
        }
        let Some(name) = in_braces(brace).filter(|_| brace.starts_with('{')) else {
            let place = source[..source.len() - brace.len()].chars().count() + 1;
            return Some(format!(
                "character {place} is a brace without its pair; write a placeholder as {{name}}, {FOR_A_BRACE}"
            ));
        };
        if before.ends_with('$') {
            let name = shown(name);
            return Some(format!(
                "a placeholder has no '$'; write {{{name}}}, or %24{{{name}}} for a dollar sign"
            ));
        }
        rest = &brace[name.len() + 2..];
    }
    None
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
