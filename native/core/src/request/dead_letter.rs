//! A bad row as one line of JSON. Users keep these, so a member is never removed or changed.

use std::collections::HashSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value, json};

use super::key::key_text;
use super::timing::{Timing, timestamp};
use super::token::{Kind, Token};
use crate::settings::Settings;
use crate::wire::{Pair, TaskRecord};

const VERSION: u32 = 1;

pub struct Letter<'a> {
    pub code: &'a str,
    pub reason: &'a str,
    pub queue: &'a str,
    pub name: Option<&'a str>,
    pub record: &'a TaskRecord,
}

pub fn write(letter: Letter, settings: &Settings, now_millis: i64) -> String {
    let (Letter { code, reason, queue, name, record }, names) = (letter, &settings.names);
    let signature = settings.signature.as_ref().filter(|_| !record.app_engine);
    let task_id = record.task_id.as_deref();
    let text_id = task_id.and_then(|id| str::from_utf8(id).ok());
    let binary_id = task_id.filter(|_| text_id.is_none());
    let target = if record.app_engine { "appEngineHttpRequest" } else { "httpRequest" };
    let timing = Timing::of(record, &TaskRecord::default());
    let task =
        object([("name", json!(name)), (target, request(record))].into_iter().chain(timing.json()));
    let variables = record.url_variables.iter().map(|v| (v.name().to_owned(), json!(v.value)));
    let rest = object([
        ("time", json!(timestamp(i128::from(now_millis) * 1000).to_string())),
        ("code", json!(code)),
        ("reason", json!(reason)),
        ("sink", json!(names.sink)),
        ("queue", json!(queue)),
        ("request", object([("parent", json!(queue)), ("task", task)])),
        ("rows", json!((record.batch_rows > 0).then_some(record.batch_rows))),
        ("signatureHeader", json!(signature.map_or("", |signature| &signature.header))),
        ("taskId", json!(text_id)),
        ("taskIdBytes", json!(binary_id.map(|id| BASE64_STANDARD.encode(id)))),
        ("key", json!(record.key.as_ref().map(|key| key_text(key, names)))),
        ("urlTemplate", json!(record.url_template)),
        ("urlVariables", unless_empty(variables.collect())),
        ("bodyTruncated", json!(record.whole_body_bytes.map(|_| true))),
        ("bodyBytes", json!(record.whole_body_bytes)),
        ("detail", json!(record.problem_detail)),
    ]);
    // The map sorts its keys, and the version must come first.
    format!("{{\"version\":{VERSION},{}", &rest.to_string()[1..])
}

fn request(record: &TaskRecord) -> Value {
    let oidc = Token::of(record).filter(|token| token.kind == Kind::Oidc);
    let audience = oidc.map(|token| token.purpose_for(record.url())).filter(|a| !a.is_empty());
    let token = |account, (name, purpose): (_, Option<&str>)| {
        object([("serviceAccountEmail", json!(account)), (name, json!(purpose))])
    };
    object([
        (if record.app_engine { "relativeUri" } else { "url" }, json!(record.url)),
        ("httpMethod", json!(record.method.as_deref().unwrap_or("POST").trim().to_uppercase())),
        ("headers", last_of_each_name(&record.headers)),
        ("body", json!(record.body.as_ref().map(|body| BASE64_STANDARD.encode(body)))),
        ("oidcToken", token(&record.oidc_email, ("audience", audience))),
        ("oauthToken", token(&record.oauth_email, ("scope", record.oauth_scope.as_deref()))),
        (
            "appEngineRouting",
            object([
                ("service", json!(record.service)),
                ("version", json!(record.version)),
                ("instance", json!(record.instance)),
            ]),
        ),
    ])
}

/// An object of the members that are not null, or null if none is left.
fn object<'a>(members: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    let present = members.into_iter().filter(|(_, value)| !value.is_null());
    unless_empty(present.map(|(name, value)| (name.into(), value)).collect())
}

fn last_of_each_name(headers: &[Pair]) -> Value {
    let mut seen = HashSet::new();
    let last =
        headers.iter().rev().filter(|header| seen.insert(header.name().to_ascii_lowercase()));
    unless_empty(last.map(|header| (header.name().into(), json!(header.value))).collect())
}

fn unless_empty(members: Map<String, Value>) -> Value {
    if members.is_empty() { Value::Null } else { members.into() }
}
