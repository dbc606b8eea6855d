//! A task's URL or relative URI. No message here shows a query or a password.

use url::Url;

use super::fault::Fault;
use super::template::{MAX_URL_LENGTH, Template};
use crate::settings::{AllowedHosts, Settings};
use crate::text::quoted;
use crate::wire::{Field, TaskRecord};

pub struct Addresses {
    allowed: Option<AllowedHosts>,
    allowed_option: String,
    last_template: Template,
    last_good_authority: String,
}

impl Addresses {
    pub fn new(settings: &Settings) -> Self {
        Self {
            allowed: settings.allowed_hosts.clone().filter(|hosts| !hosts.is_any()),
            allowed_option: settings.names.option("http.allowed-hosts"),
            last_template: Template::default(),
            last_good_authority: String::new(),
        }
    }

    /// Puts together the address that a record asks for, without checking it.
    pub fn assemble(&mut self, record: &TaskRecord, fixed: &TaskRecord) -> Result<String, Fault> {
        let app_engine = record.app_engine || fixed.app_engine;
        let url = record.url.as_deref().map(str::trim);
        let template =
            record.url_template.as_deref().or(fixed.url_template.as_deref()).map(str::trim);
        let fault = |rule: &str| Fault::new(Field::Url, rule);
        match (url, template) {
            (_, Some(path)) if is_appended(app_engine, path) => {
                let base =
                    url.ok_or_else(|| fault("it is NULL, and the fixed URL is only a path"))?;
                // Without a host of its own, the base would take one from the path.
                split_http(base).map_err(|rule| fault(&rule))?;
                Ok(append(base, &self.render(path, record)?))
            }
            (Some(url), _) => Ok(url.into()),
            (None, Some(template)) => self.render(template, record),
            (None, None) => Err(fault("it is NULL, and the sink has no fixed one to fall back on")),
        }
    }

    fn render(&mut self, template: &str, record: &TaskRecord) -> Result<String, Fault> {
        if self.last_template.source != template {
            self.last_template =
                Template::parse(template).map_err(|rule| Fault::new(Field::Url, rule))?;
        }
        (self.last_template.render(&record.url_variables))
            .map_err(|rule| Fault::new(Field::UrlVariable, rule))
    }

    /// Checks an address, and writes its scheme in lower case.
    pub fn check(&mut self, app_engine: bool, address: &mut str) -> Result<(), String> {
        check_characters(address)?;
        if app_engine {
            return match address.bytes().next() {
                None | Some(b'/') => Ok(()),
                _ => Err("a relative URI starts with '/' and has no scheme or host".into()),
            };
        }
        let (scheme, authority) = split_http(address)?;
        self.check_new_authority(authority)?;
        let scheme = scheme.len();
        address[..scheme].make_ascii_lowercase();
        Ok(())
    }

    /// For a URL that is well-formed.
    pub fn check_allowed(&mut self, url: &str) -> Result<(), String> {
        match self.allowed {
            Some(_) => self.check_new_authority(split_http(url)?.1),
            None => Ok(()),
        }
    }

    fn check_new_authority(&mut self, authority: &str) -> Result<(), String> {
        if authority != self.last_good_authority {
            self.check_authority(authority)?;
            self.last_good_authority = authority.into();
        }
        Ok(())
    }

    fn check_authority(&self, authority: &str) -> Result<(), String> {
        let parsed = Url::parse(&format!("http://{authority}/"))
            .map_err(|error| format!("the URL's host or port is wrong ({error})"))?;
        let (Some(allowed), Some(host)) = (&self.allowed, parsed.host_str()) else { return Ok(()) };
        let option = &self.allowed_option;
        if !allowed.allows(host) {
            return Err(format!(
                "host {} is not allowed: {option} lists only {}. Add it there if it is yours",
                quoted(host),
                allowed.list()
            ));
        }
        // URL parsers agree on a host only when it is written as this one writes it back.
        let written = authority.to_ascii_lowercase();
        let plain = host.chars().all(|c| c.is_ascii_alphanumeric() || "-._[]:".contains(c));
        let port = written.strip_prefix(host).filter(|_| plain && !written.contains('@'));
        if port.is_some_and(|port| port.is_empty() || port.starts_with(':')) {
            return Ok(());
        }
        Err(format!(
            "{option} needs host {} written plainly: in ASCII, with no user name and no escapes",
            quoted(host)
        ))
    }
}

/// Whether a template is a path that goes after the row's URL.
pub fn is_appended(app_engine: bool, template: &str) -> bool {
    !app_engine && template.starts_with('/')
}

/// Puts the paths together, and the queries.
fn append(base: &str, end: &str) -> String {
    fn parts(url: &str) -> (&str, &str, &str) {
        let (rest, fragment) = url.split_at(url.find('#').unwrap_or(url.len()));
        let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
        (path, query, fragment)
    }
    if !base.contains(['?', '#']) {
        return [base.strip_suffix('/').unwrap_or(base), end].concat();
    }
    let ((base, first_query, first_fragment), (path, query, fragment)) = (parts(base), parts(end));
    let mut url = append(base, path);
    let queries = [first_query.trim_end_matches('&'), query].into_iter().filter(|q| !q.is_empty());
    url.extend(["?", "&"].into_iter().zip(queries).flat_map(<[_; 2]>::from));
    url + if fragment.is_empty() { first_fragment } else { fragment }
}

/// The first release held templates, in which braces round anything but an identifier were text.
pub fn fill_as_first_release(held: &mut TaskRecord) {
    let source = held.url_template().trim();
    let base = held.url.as_deref().map(str::trim);
    if held.url_template.is_none() || base.is_some() != is_appended(held.app_engine, source) {
        return;
    }
    let template = Template::with_identifiers_only(source);
    if let Ok(filled) = template.and_then(|template| template.render(&held.url_variables))
        && base.is_none_or(|base| split_http(base).is_ok())
    {
        held.url = Some(base.map_or_else(|| filled.clone(), |base| append(base, &filled)));
        held.url_template = None;
        held.url_variables.clear();
    }
}

/// The address without its user name, query and fragment.
pub fn without_secrets(address: &str) -> String {
    let end = address.find(['?', '#']).unwrap_or(address.len());
    let (scheme, rest) = address[..end].split_at(address[..end].find("://").map_or(0, |at| at + 3));
    let authority = rest.split('/').next().unwrap_or_default();
    let host_at = authority.rfind('@').map_or(0, |at| at + 1);
    format!("{scheme}{}{}", &rest[host_at..], if end < address.len() { "?..." } else { "" })
}

fn split_http(url: &str) -> Result<(&str, &str), String> {
    let is_http = |scheme: &str| ["http", "https"].iter().any(|s| s.eq_ignore_ascii_case(scheme));
    match url.split_once("://") {
        Some((scheme, rest)) if is_http(scheme) => match rest.split(['/', '?', '#']).next() {
            None | Some("") => Err("the URL has no host".into()),
            Some(authority) => Ok((scheme, authority)),
        },
        _ if url.is_empty() => Err("the URL is empty".into()),
        _ => Err("the URL must start with http:// or https://".into()),
    }
}

pub fn check_characters(address: &str) -> Result<(), String> {
    let mut escaped_length = 0;
    let mut in_query = false;
    for (index, c) in address.chars().enumerate() {
        in_query |= c == '?';
        let what = match c {
            ' ' => "a space; write %20",
            '\\' if !in_query => "a backslash; write '/' or %5C",
            _ if c.is_control() || c.is_whitespace() => {
                "a line break or another invisible character; remove it"
            }
            _ => {
                let is_escaped = !c.is_ascii()
                    || matches!(c, '"' | '<' | '>' | '\\' | '^' | '`' | '{' | '|' | '}');
                escaped_length += if is_escaped { 3 * c.len_utf8() } else { 1 };
                if escaped_length > MAX_URL_LENGTH {
                    return Err(format!(
                        "the URL is longer than {MAX_URL_LENGTH} characters once escaped; move data into the body"
                    ));
                }
                continue;
            }
        };
        return Err(format!("character {} of the URL is {what}", index + 1));
    }
    Ok(())
}
