//! What CreateTask refuses, and what it fills in.

use std::time::{Duration, SystemTime};

use prost::Message;
use tonic::Status;
use url::Url;

use super::headers::{self, Dropped};
use super::retry::RetryPolicy;
use super::settings::Settings;
use super::tokens::{self, Token, TokenRules};
use super::{http_target, names, routing};
use crate::api::v2::{self, HttpMethod};
use crate::clock::{DAY, HOUR, read_time, rfc3339, to_micros, write_duration};
use crate::status::require;

pub use crate::api::v2::task::MessageType as Target;

const MAX_TASK_BYTES: usize = 1_048_569;
const MAX_URL_CHARS: usize = 2083;
const MIN_DEADLINE: Duration = Duration::from_secs(15);
const DEFAULT_DEADLINE: Duration = Duration::from_secs(600);
const HTTP_AGENT: &str = "Google-Cloud-Tasks";
const APP_ENGINE_AGENT: &str = "AppEngine-Google; (+http://code.google.com/appengine)";

/// A task as the service stores it, but for the token's defaults and the routing, which stay as
/// they were given until a reply shows them.
pub struct Accepted {
    pub name: String,
    pub named: bool,
    pub target: Target,
    pub create_time: SystemTime,
    pub schedule_time: SystemTime,
    pub requested_schedule_time: Option<prost_types::Timestamp>,
    pub own_retry: Option<RetryPolicy>,
    dispatch_deadline: Option<Duration>,
}

/// Where and when a task is being created.
pub struct Context<'a> {
    pub queue: &'a str,
    /// A missing queue is reported only for a task that is otherwise right.
    pub settings: Option<&'a Settings>,
    pub tokens: &'a TokenRules,
    pub now: SystemTime,
}

impl Accepted {
    pub fn new(task: v2::Task, context: &Context) -> Result<(Self, Vec<Dropped>), Status> {
        let &Context { queue, settings, now, .. } = context;
        let named = !task.name.is_empty();
        if named {
            names::task_in(queue, &task.name)?;
        }
        let mut target = task.message_type.ok_or_else(|| {
            Status::invalid_argument(
                "Task.payload_type is not set: give an httpRequest or an appEngineHttpRequest.",
            )
        })?;
        let given_deadline =
            |longest| task.dispatch_deadline.map(|d| deadline(d, longest)).transpose();
        let (dropped, dispatch_deadline) = match &mut target {
            Target::HttpRequest(request) => (
                accept_http(request, context)?,
                given_deadline(HOUR / 2)?.or(Some(DEFAULT_DEADLINE)),
            ),
            Target::AppEngineHttpRequest(request) => {
                (accept_app_engine(queue, request)?, given_deadline(DAY + MIN_DEADLINE)?)
            }
        };
        let queue_retry = settings.map_or(RetryPolicy::DEFAULT, |settings| settings.retry);
        let accepted = Self {
            name: match named {
                true => task.name,
                false => format!("{queue}/tasks/{}", fastrand::u64(10u64.pow(19)..)),
            },
            named,
            target,
            create_time: now,
            schedule_time: schedule_time(task.schedule_time, now)?,
            requested_schedule_time: task.schedule_time,
            own_retry: task.retry_config.map(|config| queue_retry.with(config)).transpose()?,
            dispatch_deadline,
        };
        let size = accepted.to_v2().encoded_len();
        require!(
            size <= MAX_TASK_BYTES,
            "Task size too large: {size} bytes as stored, over {MAX_TASK_BYTES}."
        );
        Ok((accepted, dropped))
    }

    pub fn deadline(&self) -> Duration {
        self.dispatch_deadline.unwrap_or(DEFAULT_DEADLINE)
    }

    pub fn to_v2(&self) -> v2::Task {
        let mut target = self.target.clone();
        match &mut target {
            Target::HttpRequest(request) => {
                let token = request.authorization_header.take();
                request.authorization_header =
                    token.map(|token| tokens::with_defaults(token, &request.url));
            }
            Target::AppEngineHttpRequest(request) => {
                request.app_engine_routing =
                    request.app_engine_routing.as_ref().map(routing::split_from_host);
            }
        }
        let created = prost_types::Timestamp::from(self.create_time);
        v2::Task {
            name: self.name.clone(),
            message_type: Some(target),
            create_time: Some(prost_types::Timestamp { nanos: 0, ..created }),
            schedule_time: Some(self.schedule_time.into()),
            dispatch_deadline: self.dispatch_deadline.map(write_duration),
            retry_config: self.own_retry.map(RetryPolicy::to_config),
            ..Default::default()
        }
    }
}

pub fn takes_body(method: &str) -> bool {
    matches!(method, "POST" | "PUT" | "PATCH")
}

fn schedule_time(
    given: Option<prost_types::Timestamp>,
    now: SystemTime,
) -> Result<SystemTime, Status> {
    let time =
        to_micros(given.map_or(Ok(now), |time| read_time("Task.scheduleTime", time))?.max(now));
    require!(
        time <= now + 720 * HOUR,
        "Task.scheduleTime, {}, is too far in the future: it must be within 720h.",
        rfc3339(time)
    );
    Ok(time)
}

fn deadline(given: prost_types::Duration, longest: Duration) -> Result<Duration, Status> {
    let exact = Duration::try_from(given).unwrap_or_default();
    let deadline = Duration::new(exact.as_secs(), exact.subsec_millis() * 1_000_000);
    require!(
        (MIN_DEADLINE..=longest).contains(&deadline),
        "Task.dispatchDeadline must be between {MIN_DEADLINE:?} and {longest:?}, but is {given}."
    );
    Ok(deadline)
}

fn accept_http(request: &mut v2::HttpRequest, context: &Context) -> Result<Vec<Dropped>, Status> {
    require!(!request.url.is_empty(), "HttpRequest.url is required.");
    require!(
        request.url.starts_with("https://") || request.url.starts_with("http://"),
        "HttpRequest.url must start with http:// or https://."
    );
    let url = Url::parse(&request.url).map_err(|error| {
        Status::invalid_argument(format!("HttpRequest.url is invalid: {error}."))
    })?;
    let length = escaped_length(&request.url);
    require!(
        length <= MAX_URL_CHARS,
        "HttpRequest.url has {length} characters when escaped, over {MAX_URL_CHARS}."
    );
    request.authorization_header = token(request.authorization_header.take(), &url, context)?;
    request.http_method = method(request.http_method, &request.body)?;

    let mut dropped = headers::clean(&mut request.headers);
    if headers::take(&mut request.headers, "User-Agent").is_some_and(|(_, own)| own != HTTP_AGENT) {
        dropped
            .push(Dropped { name: "User-Agent".to_owned(), reason: "the service sends its own" });
    }
    request.headers.insert("User-Agent".to_owned(), HTTP_AGENT.to_owned());
    Ok(dropped)
}

fn token(own: Option<Token>, url: &Url, context: &Context) -> Result<Option<Token>, Status> {
    own.iter().try_for_each(tokens::check_email)?;
    let target = context.settings.and_then(|settings| settings.http_target.as_ref());
    let token = target.and_then(http_target::token).or(own);
    token.iter().try_for_each(|token| context.tokens.check(token, url))?;
    Ok(token)
}

fn accept_app_engine(
    queue: &str,
    request: &mut v2::AppEngineHttpRequest,
) -> Result<Vec<Dropped>, Status> {
    let uri = &mut request.relative_uri;
    if uri.is_empty() {
        uri.push('/');
    }
    require!(
        uri.starts_with('/')
            && !uri.contains(|c: char| c == ' ' || c.is_ascii_control())
            && uri.chars().count() <= MAX_URL_CHARS,
        "Invalid relative uri: it must start with a slash, and have no space and at most {MAX_URL_CHARS} characters."
    );
    request.http_method = method(request.http_method, &request.body)?;
    routing::set_host(queue, request.app_engine_routing.get_or_insert_default())?;

    let stored = &mut request.headers;
    let dropped = headers::clean(stored);
    match headers::take(stored, "User-Agent") {
        Some((spelling, own)) => stored.insert(spelling, format!("{own} {APP_ENGINE_AGENT}")),
        None => stored.insert("User-Agent".to_owned(), APP_ENGINE_AGENT.to_owned()),
    };
    if !request.body.is_empty() {
        stored.insert("Content-Length".to_owned(), request.body.len().to_string());
        if !stored.keys().any(|name| name.eq_ignore_ascii_case("Content-Type")) {
            stored.insert("Content-Type".to_owned(), "application/octet-stream".to_owned());
        }
    }
    Ok(dropped)
}

fn method(number: i32, body: &[u8]) -> Result<i32, Status> {
    let method = match HttpMethod::try_from(number) {
        Ok(HttpMethod::Unspecified) | Err(_) => HttpMethod::Post,
        Ok(method) => method,
    };
    require!(
        body.is_empty() || takes_body(method.as_str_name()),
        "Body can only be set for POST, PUT or PATCH, but the method is {}.",
        method.as_str_name()
    );
    Ok(method.into())
}

fn escaped_length(url: &str) -> usize {
    url.bytes()
        .map(|byte| if byte.is_ascii_graphic() && !b"\"<>".contains(&byte) { 1 } else { 3 })
        .sum()
}
