//! The parts that all of a sink's tasks share, checked once by the rules that a row would meet.

use prost::Message;

use super::address::{self, Addresses, without_secrets};
use super::fault::Fault;
use super::headers::{self, Reserved};
use super::routing::Routing;
use super::template::Template;
use super::timing::Timing;
use super::token::{self, Token};
use super::{compression, fixed_headers, method};
use crate::Error;
use crate::settings::{Options, Settings};
use crate::text::quoted;
use crate::wire::{Description, Field, TaskRecord};

#[derive(Debug, Default)]
pub struct Fixed {
    pub(super) record: TaskRecord,
    /// The address, where it is the same for every row that has none of its own.
    pub(super) url: Option<String>,
    /// False for a user's own schema, whose every record is whole.
    pub(super) exists: bool,
}

impl Fixed {
    pub fn new(description: &Description, settings: &Settings) -> Result<Self, Error> {
        let Some(record) = description.fixed.clone() else {
            fixed_headers::check(&TaskRecord::default(), &[], settings)?;
            return Self::default().check_who_gets_credentials(settings);
        };
        let mut fixed = Self { record, url: None, exists: true };
        fixed.read_options(&Options::new(description)?)?;
        fixed.check_address(&description.columns, settings)?;
        fixed.check_the_rest(settings).map_err(|Fault { field, rule }| {
            Error::Settings(format!("Invalid value for {}: {rule}.", fixed.option(field, settings)))
        })?;
        fixed_headers::check(&fixed.record, &description.columns, settings)?;
        if description.format_missing {
            fixed.check_bodiless(settings)?;
        }
        fixed.check_body_can_change(description, settings)?;
        fixed.check_who_gets_credentials(settings)
    }

    fn check_body_can_change(
        &self,
        description: &Description,
        settings: &Settings,
    ) -> Result<(), Error> {
        let (Some(option), names) = (settings.body_changer(), &settings.names) else {
            return Ok(());
        };
        let may_carry_body =
            names.rows_supply(Field::Method) || method::carries_body(self.record.method.as_deref());
        let has_source = match names.data_stream {
            true => names.rows_supply(Field::Body),
            false => !description.format_missing,
        };
        Err(Error::Settings(if !may_carry_body || !has_source {
            format!("{option} needs tasks with a body, and these have none. Remove it.")
        } else if compression::has_content_encoding(&self.record) {
            format!(
                "{option} cannot go with a Content-Encoding header. Remove the header, and leave compression to {}, \
                 which sets it.",
                names.option("body.compression")
            )
        } else {
            return Ok(());
        }))
    }

    fn check_who_gets_credentials(self, settings: &Settings) -> Result<Self, Error> {
        let is_authorization = |name: &str| name.eq_ignore_ascii_case("authorization");
        let credential = if self.token().is_some() {
            "the token"
        } else if !settings.secret_headers.is_empty() {
            "the secret header"
        } else if self.record.headers.iter().any(|header| is_authorization(header.name())) {
            "the Authorization header"
        } else {
            return Ok(self);
        };
        let names = &settings.names;
        let rows_choose_host =
            !self.exists || (names.rows_supply(Field::Url) && !self.record.app_engine);
        if settings.allowed_hosts.is_some() || !rows_choose_host {
            return Ok(self);
        }
        Err(Error::Settings(format!(
            "Any row could send {credential} to any host, since the URL comes from {}. Set {} to the \
             hosts that may have it, such as 'api.example.com', or to '*' for all.",
            if self.exists { names.source(Field::Url) } else { "the serializer".into() },
            names.option("http.allowed-hosts"),
        )))
    }

    /// Whether no task of this job can have a token of this account.
    pub fn rules_out(&self, account: &str) -> bool {
        self.exists && self.token().is_none_or(|token| token.account != account)
    }

    pub(super) fn token(&self) -> Option<Token<'_>> {
        Token::of(&self.record)
    }

    /// The row as it may be kept: with each fixed part that it does not replace, and without its
    /// signing key.
    pub(super) fn complete(&self, row: &TaskRecord) -> TaskRecord {
        let mut whole = self.record.clone();
        whole.merge(&row.encode_to_vec()[..]).expect("what was just encoded can be decoded");
        TaskRecord { signing_key: None, ..whole }
    }

    fn target(&self) -> &'static str {
        if self.record.app_engine { "app-engine" } else { "http" }
    }

    fn read_options(&mut self, options: &Options) -> Result<(), Error> {
        self.record.app_engine |= options.get::<&str>("target.type") == "app-engine";
        if self.record.app_engine && options.under("http").next().is_some() {
            let rule = "signature(), allowedHosts() or secretHeader() needs an httpTarget(). Use both or neither.";
            return Err(Error::Settings(rule.into()));
        }
        let (target, record) = (self.target(), &mut self.record);
        let address = if record.app_engine { "app-engine.relative-uri" } else { "http.url" };
        for (key, field) in [
            (address, &mut record.url_template),
            (&format!("{target}.method"), &mut record.method),
            ("http.oidc.service-account-email", &mut record.oidc_email),
            ("http.oidc.audience", &mut record.oidc_audience),
            ("http.oauth.service-account-email", &mut record.oauth_email),
            ("http.oauth.scope", &mut record.oauth_scope),
            ("app-engine.service", &mut record.service),
            ("app-engine.version", &mut record.version),
            ("app-engine.instance", &mut record.instance),
        ] {
            *field = options.given(key).or(field.take());
        }
        Timing::read_options(options, record);
        fixed_headers::read(options, &format!("{target}.headers"), &mut record.headers)
    }

    pub(super) fn option(&self, field: Field, settings: &Settings) -> String {
        let (record, target) = (&self.record, self.target());
        let name = |key: &str| settings.names.option(key);
        Timing::option(field, &settings.names).unwrap_or_else(|| match field {
            Field::Method => name(&format!("{target}.method")),
            Field::Headers => name(&format!("{target}.headers")),
            Field::Token => {
                [(token::has_oidc(record), "oidc"), (token::has_oauth(record), "oauth")]
                    .iter()
                    .filter(|(set, _)| *set)
                    .map(|(_, kind)| name(&format!("http.{kind}.service-account-email")))
                    .collect::<Vec<_>>()
                    .join(" and ")
            }
            Field::Service => name("app-engine.service"),
            Field::Version => name("app-engine.version"),
            Field::Instance => name("app-engine.instance"),
            _ if record.app_engine => name("app-engine.relative-uri"),
            _ => name("http.url"),
        })
    }

    fn check_address(&mut self, columns: &[String], settings: &Settings) -> Result<(), Error> {
        let option = self.option(Field::Url, settings);
        let Some(source) = self.record.url_template.as_deref().map(str::trim) else {
            return settings.names.rows_supply(Field::Url).then_some(()).ok_or_else(|| {
                Error::Settings(format!(
                    "The tasks have no address. Set {option}, or give each row its own."
                ))
            });
        };
        self.url = self.check_template(source, columns, settings).map_err(|rule| {
            let shown = quoted(&without_secrets(source));
            Error::Settings(format!("Invalid value {shown} for {option}: {rule}."))
        })?;
        Ok(())
    }

    /// Returns the address if no row has a part in it.
    fn check_template(
        &self,
        source: &str,
        columns: &[String],
        settings: &Settings,
    ) -> Result<Option<String>, String> {
        let template = Template::parse(source)?;
        template.check_names(columns)?;
        address::check_characters(&template.sample())?;
        if address::is_appended(self.record.app_engine, source) {
            return settings.names.rows_supply(Field::Url).then_some(None).ok_or_else(|| {
                "a URL that starts with '/' is appended to the row's url, and rows have none; \
                 start it with https://, or give each row a url"
                    .into()
            });
        }
        let mut sample = template.sample();
        Addresses::new(settings).check(self.record.app_engine, &mut sample)?;
        // Two kinds of token are a mistake with a message of its own.
        if let Ok(Some(token)) = Token::checked(&self.record, self.record.app_engine) {
            token.check_url(&sample, settings)?;
        }
        Ok(template.placeholders().next().is_none().then_some(sample))
    }

    fn check_the_rest(&mut self, settings: &Settings) -> Result<(), Fault> {
        let (record, none) = (&self.record, &TaskRecord::default());
        let app_engine = record.app_engine;
        method::parse(record.method.as_deref()).map_err(Fault::of(Field::Method))?;
        Token::checked(record, app_engine).map_err(Fault::of(Field::Token))?;
        let routing = Routing::of(record, none);
        routing.check_ids(app_engine)?;
        if ![Field::Service, Field::Version].iter().any(|&part| settings.names.rows_supply(part)) {
            routing.check_instance()?;
        }
        Timing::of(record, none).check(app_engine)?;
        let reserved = Reserved { names: settings.reserved_headers().collect(), bytes: 0 };
        let checked = headers::merge(&[], &record.headers, &reserved);
        self.record.headers = checked.map_err(Fault::of(Field::Headers))?;
        if !app_engine {
            headers::check_size(&self.record.headers, &reserved)
                .map_err(Fault::of(Field::Headers))?;
        }
        Ok(())
    }

    /// Released tables of this kind have no format.
    fn is_app_engine_patch(&self) -> bool {
        self.record.app_engine && self.record.method().trim().eq_ignore_ascii_case("PATCH")
    }

    fn check_bodiless(&self, settings: &Settings) -> Result<(), Error> {
        let (names, method) = (&settings.names, self.record.method.as_deref());
        let why = if names.rows_supply(Field::Method) {
            format!("{} may choose a method that carries a body", names.source(Field::Method))
        } else if method::carries_body(method) && !self.is_app_engine_patch() {
            let option = self.option(Field::Method, settings);
            format!("{option} is {}, which carries a body", method.unwrap_or("POST"))
        } else {
            return Ok(());
        };
        Err(Error::Settings(format!(
            "The table needs a 'format', such as 'json': {why}. Only a fixed method without a body, such as GET, needs none."
        )))
    }
}
