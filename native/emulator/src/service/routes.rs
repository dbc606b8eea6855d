//! Where a task goes, and whether it may.

use url::Url;

use super::record::Record;
use super::settings::Settings;
use super::task_rules::Target;
use crate::api::v2::UriOverride;
use crate::api::v2::uri_override::{Scheme, UriOverrideEnforceMode};
use crate::hosts::{BaseUrl, HostPattern, may_reach};

pub struct Routes {
    pub allowed_hosts: Vec<HostPattern>,
    pub app_engine: Option<BaseUrl>,
}

impl Routes {
    /// The error says why the task stays undelivered.
    pub fn url(&self, record: &Record, queue: &Settings) -> Result<Url, String> {
        let url = match &record.task.target {
            Target::HttpRequest(request) => {
                let uri_override =
                    queue.http_target.as_ref().and_then(|target| target.uri_override.as_ref());
                Url::parse(&request.url).ok().and_then(|url| overridden(url, uri_override))
            }
            Target::AppEngineHttpRequest(request) => {
                let BaseUrl(base) = self.app_engine.as_ref().ok_or(
                    "App Engine tasks go only to a base URL; set one with --app-engine-base-url",
                )?;
                Url::parse(&format!(
                    "{}{}",
                    base.origin().ascii_serialization(),
                    request.relative_uri
                ))
                .ok()
            }
        };
        let url = url.ok_or("its URL, with the queue's overrides, is not valid")?;
        if may_reach(&self.allowed_hosts, &url) {
            return Ok(url);
        }
        let host = url.host_str().unwrap_or_default();
        Err(format!("{host} is not a loopback host; allow it with --allow-host={host}"))
    }
}

fn overridden(mut url: Url, parts: Option<&UriOverride>) -> Option<Url> {
    let Some(parts) = parts else {
        return Some(url);
    };
    let always = parts.uri_override_enforce_mode() != UriOverrideEnforceMode::IfNotExists;
    match parts.scheme() {
        Scheme::Http if always => url.set_scheme("http").ok()?,
        Scheme::Https if always => url.set_scheme("https").ok()?,
        _ => {}
    }
    if let Some(host) = parts.host.as_ref().filter(|_| always) {
        url.set_host(Some(host)).ok()?;
    }
    if let Some(port) = parts.port.filter(|_| always || url.port().is_none()) {
        url.set_port(Some(u16::try_from(port).ok()?).filter(|port| *port != 0)).ok()?;
    }
    if let Some(path) = parts.path_override.as_ref().filter(|_| always || url.path() == "/") {
        url.set_path(&path.path);
    }
    // Against its definition, the service was seen to add no query that was missing.
    if let Some(query) = parts.query_override.as_ref().filter(|_| always) {
        url.set_query(Some(query.query_params.as_str()).filter(|query| !query.is_empty()));
    }
    Some(url)
}
