//! Puts a record and the fixed parts together, and checks what the record has added.

use std::borrow::Cow;
use std::sync::Arc;

use super::address::Addresses;
use super::encoding::Request;
use super::fault::Fault;
use super::fixed::Fixed;
use super::headers::{self, Reserved};
use super::method;
use super::routing::Routing;
use super::timing::Timing;
use super::token::Token;
use crate::settings::Settings;
use crate::wire::{Field, Pair, TaskRecord};

pub struct Rules {
    settings: Arc<Settings>,
    pub addresses: Addresses,
    pub reserved: Reserved,
}

impl Rules {
    pub fn new(settings: Arc<Settings>, reserved: Reserved) -> Self {
        Self { addresses: Addresses::new(&settings), settings, reserved }
    }

    pub fn check<'a>(
        &mut self,
        row: &'a TaskRecord,
        fixed: &'a Fixed,
        has_body: bool,
    ) -> Result<Request<'a>, Fault> {
        let app_engine = row.app_engine || fixed.record.app_engine;
        let url = match &fixed.url {
            Some(url) if row.url.is_none() => Cow::Borrowed(url.as_str()),
            _ => {
                let mut url = self.addresses.assemble(row, &fixed.record)?;
                self.addresses.check(app_engine, &mut url).map_err(Fault::of(Field::Url))?;
                Cow::Owned(url)
            }
        };
        let method = method::parse(row.method.as_deref().or(fixed.record.method.as_deref()))
            .map_err(Fault::of(Field::Method))?;
        let headers = (self.headers(&fixed.record.headers, &row.headers, app_engine))
            .map_err(Fault::of(Field::Headers))?;
        let own_token = Token::checked(row, app_engine).map_err(Fault::of(Field::Token))?;
        let token = own_token.or_else(|| fixed.token());
        let routing = Routing::of(row, &fixed.record);
        routing.check_ids(app_engine)?;
        routing.check_instance()?;
        // No placeholder can change a scheme or a host.
        if let Some(token) = token.filter(|_| own_token.is_some() || row.url.is_some()) {
            token.check_url(&url, &self.settings).map_err(Fault::of(Field::Url))?;
        }
        if has_body && !method::allows_body(method) {
            let method = method.as_str_name();
            let rule = format!(
                "a {method} task carries no body; use POST, PUT or PATCH, or leave the body out"
            );
            return Err(Fault::new(Field::Method, rule));
        }
        let timing = Timing::of(row, &fixed.record);
        timing.check(app_engine)?;
        Ok(Request { app_engine, url, method, headers, token, routing, timing })
    }

    /// The request of a held task. It met the rules when it came, so it meets only those that
    /// guard the job's present secrets.
    pub fn release<'a>(
        &mut self,
        held: &'a TaskRecord,
        present: &'a Fixed,
        none: &'a Fixed,
        has_body: bool,
    ) -> Result<Request<'a>, Fault> {
        // The first release held records as they came.
        let mut request = match held.checked {
            true => self.trust(held, &none.record)?,
            false => self.check(held, none, has_body)?,
        };
        if present.exists && !present.record.app_engine && !request.app_engine {
            let (held, url) = (request.token, &request.url);
            request.token = Token::at_release(held, present.token(), url, &self.settings);
        }
        Ok(request)
    }

    fn trust<'a>(
        &mut self,
        held: &'a TaskRecord,
        none: &'a TaskRecord,
    ) -> Result<Request<'a>, Fault> {
        let mut headers = Cow::Borrowed(&held.headers[..]);
        if !held.app_engine {
            self.addresses.check_allowed(held.url()).map_err(Fault::of(Field::Url))?;
            if held.headers.iter().any(|header| self.reserved.has(header.name())) {
                headers.to_mut().retain(|header| !self.reserved.has(header.name()));
            }
        }
        Ok(Request {
            app_engine: held.app_engine,
            url: held.url().into(),
            method: method::parse(held.method.as_deref()).map_err(Fault::of(Field::Method))?,
            headers,
            token: Token::of(held),
            routing: Routing::of(held, none),
            timing: Timing::of(held, none),
        })
    }

    fn headers<'a>(
        &self,
        fixed: &'a [Pair],
        rows: &[Pair],
        app_engine: bool,
    ) -> Result<Cow<'a, [Pair]>, String> {
        if rows.is_empty() {
            return Ok(fixed.into());
        }
        if app_engine {
            return headers::merge(fixed, rows, &Reserved::default()).map(Cow::Owned);
        }
        let headers = headers::merge(fixed, rows, &self.reserved)?;
        headers::check_size(&headers, &self.reserved)?;
        Ok(headers.into())
    }
}
