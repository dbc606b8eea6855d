//! Writes a `CreateTaskRequest` from borrowed parts, with the body last, and reads one back.
//! Google's generated types would copy every part twice.

use std::borrow::Cow;

use bytes::Bytes;
use prost::Message;
use prost::encoding::{WireType, encode_key, encode_varint, encoded_len_varint, int32};

use super::body::Body;
use super::routing::Routing;
use super::timing::Timing;
use super::token::{Kind, Token};
use crate::api::{self, HttpMethod, http_request::AuthorizationHeader, task::MessageType};
use crate::wire::{Pair, TaskRecord};

const PARENT: u32 = 1;
const TASK: u32 = 2;
const TASK_NAME: u32 = 1;
const ROUTING: u32 = 2;
const OAUTH_TOKEN: u32 = 5;
const OIDC_TOKEN: u32 = 6;

/// The field numbers of a target, and its own in a `Task`.
struct Numbers {
    target: u32,
    url: u32,
    method: u32,
    headers: u32,
    body: u32,
}

const HTTP: Numbers = Numbers { target: 3, url: 1, method: 2, headers: 3, body: 4 };
const APP_ENGINE: Numbers = Numbers { target: 2, url: 3, method: 1, headers: 4, body: 5 };

/// A record and the fixed parts together, after their checks.
pub struct Request<'a> {
    pub app_engine: bool,
    pub url: Cow<'a, str>,
    pub method: HttpMethod,
    pub headers: Cow<'a, [Pair]>,
    pub token: Option<Token<'a>>,
    pub routing: Routing<'a>,
    pub timing: Timing,
}

/// Keeps its buffers from one request to the next.
#[derive(Default)]
pub struct Encoder {
    /// An encoded `Task` up to its target.
    task: Vec<u8>,
    /// The target, up to the first byte of its body.
    target: Vec<u8>,
}

impl Encoder {
    /// Encodes all but the body, and returns the size of the `Task` with it.
    pub fn start(&mut self, request: &Request, name: &[&str], body_bytes: usize) -> usize {
        let numbers = if request.app_engine { &APP_ENGINE } else { &HTTP };
        let Self { task, target } = self;
        target.clear();
        text(numbers.url, &[&request.url], target);
        int32::encode(numbers.method, &request.method.into(), target);
        for header in request.headers.iter() {
            message(numbers.headers, &[header.name(), header.value()], target);
        }
        if let Some(token) = request.token {
            let number = if token.kind == Kind::Oidc { OIDC_TOKEN } else { OAUTH_TOKEN };
            message(number, &[token.account, token.purpose_for(&request.url)], target);
        }
        if request.routing != Routing::default() {
            let Routing { service, version, instance } = request.routing;
            message(ROUTING, &[service, version, instance], target);
        }
        if body_bytes > 0 {
            heading(numbers.body, body_bytes, target);
        }
        task.clear();
        text(TASK_NAME, name, task);
        request.timing.encode_raw(task);
        heading(numbers.target, target.len() + body_bytes, task);
        task.len() + target.len() + body_bytes
    }

    pub fn finish(&self, queue: &str, body: Option<&dyn Body>) -> Vec<u8> {
        let task_bytes = self.task.len() + self.target.len() + body.map_or(0, Body::size);
        let mut out = Vec::with_capacity(field_bytes(queue.len()) + field_bytes(task_bytes));
        text(PARENT, &[queue], &mut out);
        heading(TASK, task_bytes, &mut out);
        out.extend_from_slice(&self.task);
        out.extend_from_slice(&self.target);
        if let Some(body) = body {
            body.append_to(&mut out, usize::MAX);
        }
        out
    }
}

/// The request with a name. Protobuf merges a field that comes twice.
pub fn with_name(request: &[u8], name: &str) -> Bytes {
    let mut out = request.to_vec();
    message(TASK, &[name], &mut out);
    out.into()
}

fn heading(number: u32, bytes: usize, out: &mut Vec<u8>) {
    encode_key(number, WireType::LengthDelimited, out);
    encode_varint(bytes as u64, out);
}

/// The size of a field whose number is below 16.
fn field_bytes(content: usize) -> usize {
    1 + encoded_len_varint(content as u64) + content
}

/// A text in pieces. An empty one is left out, as protobuf does.
fn text(number: u32, pieces: &[&str], out: &mut Vec<u8>) {
    let bytes = pieces.iter().map(|piece| piece.len()).sum();
    if bytes > 0 {
        heading(number, bytes, out);
        pieces.iter().for_each(|piece| out.extend_from_slice(piece.as_bytes()));
    }
}

/// A message whose fields from 1 on are these texts.
fn message(number: u32, texts: &[&str], out: &mut Vec<u8>) {
    let present = texts.iter().filter(|text| !text.is_empty());
    heading(number, present.map(|text| field_bytes(text.len())).sum(), out);
    (1..).zip(texts).for_each(|(number, value)| text(number, &[value], out));
}

/// As much of an encoded request as can be read without copying it.
#[derive(Message)]
pub struct Outline {
    #[prost(string, tag = "1")]
    pub parent: String,
    #[prost(message, required, tag = "2")]
    pub task: TaskOutline,
}

#[derive(Message)]
pub struct TaskOutline {
    #[prost(string, tag = "1")]
    pub name: String,
    /// An App Engine task has none.
    #[prost(message, optional, tag = "3")]
    pub http: Option<HttpOutline>,
}

#[derive(Message)]
pub struct HeaderOutline {
    #[prost(bytes = "bytes", tag = "1")]
    pub name: Bytes,
}

#[derive(Message)]
pub struct HttpOutline {
    #[prost(message, repeated, tag = "3")]
    pub headers: Vec<HeaderOutline>,
    #[prost(bytes = "bytes", tag = "4")]
    pub body: Bytes,
    #[prost(oneof = "AuthorizationHeader", tags = "5, 6")]
    pub token: Option<AuthorizationHeader>,
}

impl HttpOutline {
    pub fn account(&self) -> Option<&str> {
        Some(match self.token.as_ref()? {
            AuthorizationHeader::OidcToken(token) => &token.service_account_email,
            AuthorizationHeader::OauthToken(token) => &token.service_account_email,
        })
    }
}

#[derive(Message)]
struct TimingOnly {
    #[prost(message, required, tag = "2")]
    task: Timing,
}

#[derive(Message)]
struct NameAndTimeOnly {
    #[prost(message, required, tag = "2")]
    task: NameAndTime,
}

#[derive(Message)]
struct NameAndTime {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(message, optional, tag = "4")]
    schedule_time: Option<prost_types::Timestamp>,
}

/// The task's name, and its schedule time in epoch microseconds.
pub fn name_and_time(request: &[u8]) -> (Option<String>, Option<i128>) {
    let NameAndTime { name, schedule_time } =
        NameAndTimeOnly::decode(request).unwrap_or_default().task;
    let micros = |time: prost_types::Timestamp| {
        i128::from(time.seconds) * 1_000_000 + i128::from(time.nanos / 1000)
    };
    (unless_empty(name), schedule_time.map(micros))
}

/// The task's name, and a record that would give this request.
pub fn decode(request: &[u8]) -> (Option<String>, TaskRecord) {
    let mut record = TaskRecord::default();
    TimingOnly::decode(request).unwrap_or_default().task.write_back(&mut record);
    let task = api::CreateTaskRequest::decode(request).ok().and_then(|request| request.task);
    let task = task.unwrap_or_default();
    if let Some(target) = task.message_type {
        decode_target(target, &mut record);
    }
    (unless_empty(task.name), record)
}

fn decode_target(target: MessageType, record: &mut TaskRecord) {
    let (method, url, headers, body) = match target {
        MessageType::HttpRequest(http) => {
            let method = http.http_method();
            match http.authorization_header {
                Some(AuthorizationHeader::OidcToken(token)) => {
                    record.oidc_email = Some(token.service_account_email);
                    record.oidc_audience = unless_empty(token.audience);
                }
                Some(AuthorizationHeader::OauthToken(token)) => {
                    record.oauth_email = Some(token.service_account_email);
                    record.oauth_scope = unless_empty(token.scope);
                }
                None => {}
            }
            (method, http.url, http.headers, http.body)
        }
        MessageType::AppEngineHttpRequest(request) => {
            let method = request.http_method();
            let routing = request.app_engine_routing.unwrap_or_default();
            record.app_engine = true;
            record.service = unless_empty(routing.service);
            record.version = unless_empty(routing.version);
            record.instance = unless_empty(routing.instance);
            (method, request.relative_uri, request.headers, request.body)
        }
    };
    record.method = Some(method.as_str_name().into());
    record.url = Some(url);
    record.headers = headers.into_iter().map(|(name, value)| Pair::new(name, value)).collect();
    record.headers.sort_by(|a, b| a.name.cmp(&b.name));
    record.body = (!body.is_empty()).then_some(body);
}

fn unless_empty(text: String) -> Option<String> {
    (!text.is_empty()).then_some(text)
}
