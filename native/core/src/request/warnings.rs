//! What is worth a warning about a request, which is still sent.

use std::collections::HashSet;

use super::encoding::Request;
use super::fixed::Fixed;
use super::headers;
use super::token::Kind;
use crate::settings::Settings;
use crate::wire::{Field, Pair};

/// Rows may make up any number of header names.
const MAX_NAMED_HEADERS: usize = 100;

pub fn of_fixed_parts(fixed: &Fixed, settings: &Settings) -> Vec<String> {
    let (names, token) = (&settings.names, fixed.token());
    let mut warnings = Vec::new();
    if names.rows_supply(Field::Url)
        && (token.is_some() || !settings.secret_headers.is_empty())
        && settings.allowed_hosts.is_none()
    {
        warnings.push(format!(
            "Tasks carry a token or a secret header to whichever host {} names. Set {} to the hosts that may have it.",
            names.source(Field::Url),
            names.option("http.allowed-hosts"),
        ));
    }
    if token.is_some_and(|token| token.kind == Kind::Oidc && token.purpose.is_empty())
        && fixed.record.url_template().contains('?')
    {
        warnings.push(format!(
            "{} has a query and the OIDC token has no audience, so its audience is the whole URL, which \
             handlers often answer with 401. Set {} to the service's root URL.",
            fixed.option(Field::Url, settings),
            names.option("http.oidc.audience"),
        ));
    }
    let own = fixed.record.headers.iter().map(|h| (h.name().to_owned(), h.value().is_empty()));
    let signature = settings.signature.as_ref().map(|signature| signature.header.clone());
    let all = own.chain(settings.reserved_headers().chain(signature).map(|name| (name, false)));
    warnings
        .extend(all.filter_map(|(name, empty)| headers::warning(&name, empty, token.is_some())));
    warnings
}

/// Says each thing about rows once.
#[derive(Default)]
pub struct RowWarnings {
    pub unsaid: Vec<String>,
    named_headers: HashSet<String>,
    missed_content_type: bool,
}

impl RowWarnings {
    pub fn look_at(&mut self, request: &Request, rows_headers: &[Pair], has_body: bool) {
        for header in rows_headers {
            let (name, is_empty) = (header.name().trim(), header.value().trim().is_empty());
            if self.named_headers.len() < MAX_NAMED_HEADERS
                && let Some(warning) = headers::warning(name, is_empty, request.token.is_some())
                && self.named_headers.insert(name.to_ascii_lowercase())
            {
                self.unsaid.push(format!("{warning} The task is sent. This is said once."));
            }
        }
        if has_body
            && !self.missed_content_type
            && !request.headers.iter().any(|h| h.name().eq_ignore_ascii_case("content-type"))
        {
            self.missed_content_type = true;
            self.unsaid.push(
                "A task has a body and no Content-Type header, so its handler may not read it. Add \
                 one, such as 'http.headers.Content-Type' = 'application/json'. This is said once."
                    .into(),
            );
        }
    }
}
