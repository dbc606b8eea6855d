//! Puts other people's text into messages.

use std::error::Error;
use std::time::Duration;

/// The text in single quotes, on one line and of bounded length.
pub fn quoted(text: &str) -> String {
    format!("'{}'", one_line(text, 200))
}

pub fn one_line(text: &str, max_chars: usize) -> String {
    let mut line = String::new();
    let mut chars = text.chars();
    for c in chars.by_ref().take(max_chars) {
        match c {
            '\'' | '"' | '\\' => line.push(c),
            _ => line.extend(c.escape_debug()),
        }
    }
    if chars.next().is_some() {
        line.push_str("...");
    }
    line
}

/// An id or a key as its text, or in hex if it is binary.
pub fn or_hex(bytes: &[u8]) -> String {
    match str::from_utf8(bytes) {
        Ok(text) if !text.contains('\0') => text.to_owned(),
        _ => hex::encode(bytes),
    }
}

/// The text with each of the secrets blotted out.
pub fn hide<'a>(text: &str, secrets: impl Iterator<Item = &'a str>) -> String {
    // A shorter one is too likely to be an ordinary word of the text.
    const SHORTEST_HIDDEN: usize = 4;
    (secrets.filter(|secret| (SHORTEST_HIDDEN..=text.len()).contains(&secret.len())))
        .fold(text.to_owned(), |text, secret| text.replace(secret, "***"))
}

/// An error followed by each of its causes that says something new.
pub fn with_causes(error: &(dyn Error + 'static)) -> String {
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |&cause| cause.source()) {
        let cause = cause.to_string();
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    text
}

/// A duration as Flink's options write it, such as `54 min 40 s`.
pub fn duration(duration: Duration) -> String {
    let units = [("d", 86_400_000), ("h", 3_600_000), ("min", 60_000), ("s", 1000), ("ms", 1)];
    let mut rest = duration.as_millis();
    let mut parts = Vec::new();
    for (unit, millis) in units {
        if rest >= millis {
            parts.push(format!("{} {unit}", rest / millis));
            rest %= millis;
        }
    }
    if parts.is_empty() { "0 s".into() } else { parts.join(" ") }
}
