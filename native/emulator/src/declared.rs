//! A queue as the command line, a file or the control API describes it: the service's own JSON,
//! to which some short keys may be added.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Map, Value};
use tonic::Status;

use crate::api::v2::uri_override::Scheme;
use crate::api::{same_fields, schema, v2};
use crate::clock::{read_duration, write_duration};
use crate::hosts::BaseUrl;
use crate::service::Settings;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a queue as a JSON object")]
struct Declared {
    #[serde(default)]
    paused: bool,
    max_dispatches_per_second: Option<f64>,
    max_concurrent_dispatches: Option<i32>,
    max_attempts: Option<i32>,
    #[serde(default, with = "humantime_serde")]
    max_retry_duration: Option<Duration>,
    #[serde(default, with = "humantime_serde")]
    min_backoff: Option<Duration>,
    #[serde(default, with = "humantime_serde")]
    max_backoff: Option<Duration>,
    max_doublings: Option<i32>,
    #[serde(default, with = "humantime_serde")]
    tombstone_ttl: Option<Duration>,
    uri_override: Option<BaseUrl>,
    #[serde(flatten)]
    service_keys: Map<String, Value>,
}

/// From a name or from JSON.
pub fn from_argument(text: &str) -> Result<Settings, String> {
    match text.trim() {
        json if json.starts_with('{') => from_json(serde_json::from_str(json).map_err(describe)?),
        name => from_json(name.into()),
    }
}

/// A file holds queues, arrays of them or replies of ListQueues, one after the other.
pub fn from_file(path: &str) -> Result<Vec<Settings>, String> {
    let text = std::fs::read_to_string(path).map_err(describe)?;
    let mut queues = Vec::new();
    for json in serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}')).into_iter()
    {
        let mut json: Value = json.map_err(|error| format!("it is not JSON: {error}"))?;
        match json.get_mut("queues").map(Value::take).unwrap_or(json) {
            Value::Array(several) => queues.extend(several),
            one => queues.push(one),
        }
    }
    if text.trim().is_empty() {
        return Err("it is empty".to_owned());
    }
    let numbered = queues.into_iter().zip(1..);
    numbered
        .map(|(json, n)| from_json(json).map_err(|cause| format!("queue {n}: {cause}")))
        .collect()
}

pub fn from_json(json: Value) -> Result<Settings, String> {
    let json = if json.is_string() { serde_json::json!({"name": json}) } else { json };
    let mut declared: Declared = serde_path_to_error::deserialize(json).map_err(describe)?;
    let service_keys = Value::from(std::mem::take(&mut declared.service_keys));
    let queue = same_fields(&schema::from_json(schema::message(schema::QUEUE), service_keys)?);
    declared.added_to(queue).map_err(|status| status.message().to_owned())
}

impl Declared {
    fn added_to(self, mut queue: v2::Queue) -> Result<Settings, Status> {
        let limits = queue.rate_limits.get_or_insert_default();
        set(&mut limits.max_dispatches_per_second, self.max_dispatches_per_second);
        set(&mut limits.max_concurrent_dispatches, self.max_concurrent_dispatches);
        let retry = queue.retry_config.get_or_insert_default();
        set(&mut retry.max_attempts, self.max_attempts);
        set(&mut retry.max_doublings, self.max_doublings);
        retry.min_backoff = self.min_backoff.map(write_duration).or(retry.min_backoff);
        retry.max_backoff = self.max_backoff.map(write_duration).or(retry.max_backoff);

        let paused = self.paused || queue.state() == v2::queue::State::Paused;
        let mut settings = Settings::new(queue)?;
        settings.paused = paused;
        // The short keys allow what the service does not: a fraction of a second here, and a URI
        // override beside App Engine routing.
        if let Some(span) = self.max_retry_duration {
            settings.retry.max_retry_duration =
                read_duration("maxRetryDuration", write_duration(span))?;
        }
        if let Some(BaseUrl(url)) = self.uri_override {
            let uri =
                settings.http_target.get_or_insert_default().uri_override.get_or_insert_default();
            uri.set_scheme(if url.scheme() == "https" { Scheme::Https } else { Scheme::Http });
            uri.host = url.host_str().map(str::to_owned);
            uri.port = Some(url.port().unwrap_or(0).into());
        }
        if let Some(ttl) = self.tombstone_ttl {
            settings.set_tombstone_ttl(ttl)?;
        }
        Ok(settings)
    }
}

fn set<T>(field: &mut T, given: Option<T>) {
    if let Some(given) = given {
        *field = given;
    }
}

fn describe(error: impl ToString) -> String {
    error.to_string()
}
