//! How the names that both options and rows give are written.

use std::path::PathBuf;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC};
use url::Url;

use crate::text::quoted;

pub const ALL_BUT_UNRESERVED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub fn check_account(email: &str) -> Result<&str, String> {
    let email = email.trim();
    let plain = |part: &str| {
        !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "-._+".contains(c))
    };
    match email.split_once('@') {
        Some((user, domain)) if plain(user) && plain(domain) => Ok(email),
        _ => {
            Err("give a service account's email, such as NAME@PROJECT.iam.gserviceaccount.com"
                .into())
        }
    }
}

/// Reads what follows `file:`, which is a path or the rest of a file URL.
pub fn file_path(place: &str) -> PathBuf {
    let url = Url::parse(&format!("file:{place}")).ok().filter(|_| place.starts_with("//"));
    url.and_then(|url| url.to_file_path().ok()).unwrap_or_else(|| place.into())
}

pub fn check_header_name(name: &str) -> Result<&str, String> {
    let name = name.trim();
    let allowed = |c: char| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c);
    match name.char_indices().find(|&(_, c)| !allowed(c)) {
        None if name.is_empty() => Err("a header name is empty".into()),
        None => Ok(name),
        // What follows may be a value that was written into the name.
        Some((at, c)) => Err(format!(
            "the header name that starts {} goes on with {c:?}; use letters, digits and hyphens",
            quoted(&name[..at])
        )),
    }
}
