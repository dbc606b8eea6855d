//! The HTTP request of one attempt.

use std::fmt::{self, Display};
use std::time::{Duration, UNIX_EPOCH};

use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, Method, header};
use url::Url;

use super::record::{Answer, Record};
use super::settings::Settings;
use super::task_rules::{Target, takes_body};
use super::tokens::{self, Token};
use super::{headers, names};
use crate::api::v2::{HttpMethod, HttpTarget};
use crate::clock::between;

#[derive(Clone)]
pub struct Outgoing {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Bytes,
    pub token: Option<Token>,
    pub deadline: Duration,
    pub follows_redirects: bool,
}

impl Outgoing {
    /// The record already counts this attempt.
    pub fn new(url: Url, record: &Record, queue: &Settings) -> Self {
        let (method, headers, body) = match &record.task.target {
            Target::HttpRequest(task) => (task.http_method(), &task.headers, &task.body),
            Target::AppEngineHttpRequest(task) => (task.http_method(), &task.headers, &task.body),
        };
        let mut request = Self {
            method: http_method(method),
            url,
            headers: HeaderMap::new(),
            body: Bytes::copy_from_slice(body),
            token: None,
            deadline: record.task.deadline(),
            follows_redirects: !record.for_app_engine(),
        };
        for (name, value) in headers {
            request.set(name, value);
        }
        match &record.task.target {
            Target::HttpRequest(task) => {
                let token = task.authorization_header.clone();
                request.token = token.map(|token| tokens::with_defaults(token, &task.url));
                if let Some(target) = &queue.http_target {
                    request.apply_overrides(target);
                }
            }
            Target::AppEngineHttpRequest(task) => {
                if let Some(routing) =
                    queue.app_engine_routing.as_ref().or(task.app_engine_routing.as_ref())
                {
                    request.set("Host", &routing.host);
                }
            }
        }
        request.describe_attempt(record);
        if takes_body(request.method.as_str()) {
            let _ = request.headers.try_insert(header::CONTENT_LENGTH, body.len().into());
        }
        request
    }

    /// A queue's method may take no body although the task has one.
    pub fn is_sendable(&self) -> bool {
        self.body.is_empty() || takes_body(self.method.as_str())
    }

    fn apply_overrides(&mut self, target: &HttpTarget) {
        if let Some(method) = HttpMethod::try_from(target.http_method)
            .ok()
            .filter(|method| *method != HttpMethod::Unspecified)
        {
            self.method = http_method(method);
        }
        for header in target.header_overrides.iter().filter_map(|entry| entry.header.as_ref()) {
            if let Ok(value) = headers::clean_value(&header.key, &header.value) {
                self.set(&header.key, &value);
            }
        }
    }

    fn describe_attempt(&mut self, record: &Record) {
        let app_engine = record.for_app_engine();
        let eta = between(UNIX_EPOCH, record.due);
        let eta = format!("{}.{:06}", eta.as_secs(), eta.subsec_micros());
        let previous = record.ended_attempts.back().and_then(|attempt| attempt.end.as_ref());
        let (status, reason) = previous
            .map(|(_, answer)| match answer {
                _ if !app_engine => (answer.http_status(), ""),
                Answer::Http { status, .. } => (*status, "App Error"),
                _ => (0, "Instance Unavailable"),
            })
            .unzip();
        let prefix = if app_engine { "X-AppEngine-" } else { "X-CloudTasks-" };
        for (suffix, value) in [
            ("QueueName", Some(names::id(record.queue()).to_owned())),
            ("TaskName", Some(names::id(&record.task.name).to_owned())),
            ("TaskETA", Some(eta.trim_end_matches('0').trim_end_matches('.').to_owned())),
            ("TaskRetryCount", Some((record.dispatch_count - 1).to_string())),
            ("TaskExecutionCount", Some(record.execution_count.to_string())),
            ("TaskPreviousResponse", status.map(|status| status.to_string())),
            ("TaskRetryReason", reason.map(str::to_owned)),
        ] {
            let name = format!("{prefix}{suffix}");
            match value {
                Some(value) => self.set(&name, &value),
                None => drop(self.headers.remove(name)),
            }
        }
    }

    fn set(&mut self, name: &str, value: &str) {
        if let (Ok(name), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) {
            // Fails only beyond some 24,000 headers.
            let _ = self.headers.try_insert(name, value);
        }
    }
}

/// Leaves out the query and the user, which may hold secrets.
impl Display for Outgoing {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}{}", self.method, self.url.origin().ascii_serialization(), self.url.path())
    }
}

fn http_method(method: HttpMethod) -> Method {
    method.as_str_name().parse().unwrap_or(Method::POST)
}
