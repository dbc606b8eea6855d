//! The headers that a sink gives all of its tasks.

use super::headers;
use super::token::Token;
use crate::Error;
use crate::settings::{Options, Settings};
use crate::text::quoted;
use crate::wire::{Pair, TaskRecord};

/// Adds a table's headers to those that its format sets.
pub fn read(options: &Options, map: &str, headers: &mut Vec<Pair>) -> Result<(), Error> {
    let same = |one: &str, other: &str| one.trim().eq_ignore_ascii_case(other.trim());
    let formats_own = headers.len();
    for (key, name, value) in options.under(map) {
        let earlier = headers.iter().enumerate().rfind(|(_, header)| same(header.name(), name));
        let mistake = match earlier {
            Some((at, other)) if at >= formats_own => format!(
                "Options '{map}.{}' and '{key}' name the same header. Keep one.",
                other.name()
            ),
            Some((_, own)) if !same(value.split(';').next().unwrap_or_default(), own.value()) => {
                format!(
                    "Option '{key}' contradicts the format, which writes {} and says so itself. Remove the option.",
                    own.value()
                )
            }
            _ => {
                headers.push(Pair::new(name, value));
                continue;
            }
        };
        return Err(Error::Settings(mistake));
    }
    Ok(())
}

/// Refuses a header that no handler would get as it was meant.
pub fn check(fixed: &TaskRecord, columns: &[String], settings: &Settings) -> Result<(), Error> {
    let plain = fixed.headers.iter().map(|header| (header.name(), header.value().is_empty()));
    let secret = settings.secret_headers.iter().map(|header| &header.name);
    let added = secret.chain(settings.signature.as_ref().map(|signature| &signature.header));
    let has_token = Token::of(fixed).is_some();
    let lost = (plain.chain(added.map(|name| (name.as_str(), false))))
        .find_map(|(name, empty)| headers::loss(name, empty, has_token, fixed.app_engine));
    let unfilled = || {
        fixed.headers.iter().find_map(|header| {
            let column = columns.iter().find(|c| header.value().contains(&format!("{{{c}}}")))?;
            Some(format!(
                "Header {} would be sent with {{{column}}} in it, since only a URL has placeholders. Give each \
                 row its own with {}.",
                quoted(header.name()),
                if settings.names.data_stream { "withHeaders()" } else { "METADATA FROM 'headers'" }
            ))
        })
    };
    lost.or_else(unfilled).map_or(Ok(()), |mistake| Err(Error::Settings(mistake)))
}
