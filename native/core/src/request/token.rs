//! The token that Cloud Tasks adds to a request as it calls the handler.

use url::{Host, Url};

use crate::settings::{Settings, check_account};
use crate::text::quoted;
use crate::wire::TaskRecord;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Oidc,
    OAuth,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Token<'a> {
    pub kind: Kind,
    pub account: &'a str,
    /// The audience or the scope. Empty means the default.
    pub purpose: &'a str,
}

impl<'a> Token<'a> {
    pub fn of(record: &'a TaskRecord) -> Option<Self> {
        let (kind, account, purpose) = if has_oidc(record) {
            (Kind::Oidc, record.oidc_email(), record.oidc_audience())
        } else if has_oauth(record) {
            (Kind::OAuth, record.oauth_email(), record.oauth_scope())
        } else {
            return None;
        };
        Some(Self { kind, account: account.trim(), purpose: purpose.trim() })
    }

    pub fn checked(record: &'a TaskRecord, app_engine: bool) -> Result<Option<Self>, String> {
        let Some(token) = Self::of(record) else { return Ok(None) };
        if app_engine {
            return Err("an App Engine task carries no token; remove it".into());
        }
        if has_oidc(record) && has_oauth(record) {
            return Err("a task carries an OIDC token or an OAuth token, not both; keep OIDC for \
                        Cloud Run or your own endpoint, and OAuth for a Google API"
                .into());
        }
        check_account(token.account)
            .map_err(|rule| format!("the account is {}; {rule}", quoted(token.account)))?;
        Ok(Some(token))
    }

    /// The service's default audience is the whole URL, which Cloud Run refuses if it has a query.
    pub fn purpose_for(self, url: &'a str) -> &'a str {
        match (self.kind, self.purpose) {
            (Kind::Oidc, "") => url.split_once(['?', '#']).map_or("", |(resource, _)| resource),
            (_, given) => given,
        }
    }

    /// Takes a URL that is well-formed. An emulator may call a local handler with either kind.
    pub fn check_url(&self, url: &str, settings: &Settings) -> Result<(), String> {
        let emulated = settings.service.is_emulator();
        if url.starts_with("http:") && !emulated {
            return Err("a task with a token needs an https:// URL".into());
        }
        if self.kind == Kind::Oidc {
            return Ok(());
        }
        let url = Url::parse(url).map_err(|error| error.to_string())?;
        let may_get_it = url.host().is_some_and(|host| match host {
            Host::Domain(name) => {
                name.ends_with(".googleapis.com") || (emulated && name == "localhost")
            }
            Host::Ipv4(address) => emulated && address.is_loopback(),
            Host::Ipv6(address) => emulated && address.is_loopback(),
        });
        may_get_it.then_some(()).ok_or_else(|| {
            format!(
                "Cloud Tasks sends an OAuth token only to a host that ends in .googleapis.com, and \
                 this is {}; use an OIDC token ({})",
                quoted(url.host_str().unwrap_or_default()),
                settings.names.option("http.oidc.service-account-email")
            )
        })
    }

    /// A held task takes the job's present token, unless its URL cannot. An audience belongs to
    /// that URL, so the task keeps its own.
    pub fn at_release(
        held: Option<Self>,
        present: Option<Self>,
        url: &str,
        settings: &Settings,
    ) -> Option<Self> {
        let mut token = present?;
        if let Some(held) = held.filter(|held| held.kind == token.kind && !held.purpose.is_empty())
        {
            token.purpose = held.purpose;
        }
        token.check_url(url, settings).map_or(held, |()| Some(token))
    }
}

pub fn has_oidc(record: &TaskRecord) -> bool {
    record.oidc_email.is_some() || record.oidc_audience.is_some()
}

pub fn has_oauth(record: &TaskRecord) -> bool {
    record.oauth_email.is_some() || record.oauth_scope.is_some()
}
