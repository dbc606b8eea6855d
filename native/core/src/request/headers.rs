//! Header names, values and sizes. No message here shows a value.
//!
//! The service refuses no header. It drops or rewrites one that it dislikes, and says nothing.

use std::cmp::Ordering;

use crate::settings::check_header_name;
use crate::text::quoted;
use crate::wire::Pair;

/// The service wants "under 80 KB", and adds a few headers of its own.
const MAX_HTTP_BYTES: usize = 80 * 1024 - 256;
const MAX_NAME_AND_VALUE_BYTES: usize = 8188;

const SERVICES_OWN: [&str; 15] = [
    "accept-encoding",
    "connection",
    "content-length",
    "from",
    "host",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "transfer-encoding",
    "upgrade",
    "user-agent",
    "via",
    "x-forwarded-for",
    "x-google",
];
const SERVICES_OWN_PREFIXES: [&str; 3] = ["x-google-", "x-appengine-", "x-cloudtasks-"];

pub fn check_header_value<'a>(name: &str, value: &'a str) -> Result<&'a str, String> {
    let value = value.trim_matches([' ', '\t']);
    let why = match value.chars().find(|&c| !matches!(c, ' '..='~' | '\t')) {
        Some(c) if c.is_control() || matches!(c, '\u{2028}' | '\u{2029}') => {
            "holds a line break or another control character; remove it".into()
        }
        Some(_) => "is not ASCII, so Cloud Tasks would drop the header; percent-encode it, or \
                    move it into the body"
            .into(),
        None if name.len() + value.len() > MAX_NAME_AND_VALUE_BYTES => format!(
            "takes {} bytes with its name, and Cloud Tasks would drop a header over \
             {MAX_NAME_AND_VALUE_BYTES}; move it into the body",
            name.len() + value.len()
        ),
        None => return Ok(value),
    };
    Err(format!("the value of header {} {why}", quoted(name)))
}

/// Says so if the handler will not get this header.
pub fn loss(name: &str, is_empty: bool, has_token: bool, app_engine: bool) -> Option<String> {
    let starts =
        |prefix: &&str| name.get(..prefix.len()).is_some_and(|s| s.eq_ignore_ascii_case(prefix));
    let is = |other: &&str| name.eq_ignore_ascii_case(other);
    let is_extended = app_engine && is(&"user-agent");
    if (SERVICES_OWN.iter().any(is) && !is_extended)
        || SERVICES_OWN_PREFIXES.iter().any(starts)
        || (has_token && is(&"authorization"))
    {
        Some(format!("Cloud Tasks ignores or replaces header {}. Remove it.", quoted(name)))
    } else {
        is_empty.then(|| {
            format!(
                "Cloud Tasks drops header {} where it is empty. Give it a value, or remove it.",
                quoted(name)
            )
        })
    }
}

/// The headers that are added to an HTTP task at the moment of sending.
#[derive(Default)]
pub struct Reserved {
    pub names: Vec<String>,
    pub bytes: usize,
}

impl Reserved {
    pub fn has(&self, name: &str) -> bool {
        self.names.iter().any(|reserved| reserved.eq_ignore_ascii_case(name))
    }
}

/// Checks the given headers and adds them to those that are checked. The last of each name stays.
pub fn merge(checked: &[Pair], given: &[Pair], reserved: &Reserved) -> Result<Vec<Pair>, String> {
    let mut headers = Vec::with_capacity(checked.len() + given.len());
    headers.extend_from_slice(checked);
    for header in given {
        let name = check_header_name(header.name.as_deref().ok_or("a header name is NULL")?)?;
        let value = (header.value.as_deref()).ok_or_else(|| {
            format!("the value of header {} is NULL; leave the header out", quoted(name))
        })?;
        if !reserved.has(name) {
            headers.push(Pair::new(name, check_header_value(name, value)?));
        }
    }
    headers.reverse();
    headers.sort_by(|a, b| compare_names(a.name(), b.name()));
    headers.dedup_by(|a, b| a.name().eq_ignore_ascii_case(b.name()));
    Ok(headers)
}

/// For an HTTP task. App Engine states no such limit.
pub fn check_size(headers: &[Pair], reserved: &Reserved) -> Result<(), String> {
    let own: usize = headers.iter().map(|h| h.name().len() + h.value().len() + 4).sum();
    match reserved.bytes + own {
        bytes if bytes > MAX_HTTP_BYTES => Err(format!(
            "the headers take {bytes} bytes, and must stay under 80 KB; move data into the body"
        )),
        _ => Ok(()),
    }
}

fn compare_names(a: &str, b: &str) -> Ordering {
    a.bytes().map(|c| c.to_ascii_lowercase()).cmp(b.bytes().map(|c| c.to_ascii_lowercase()))
}
