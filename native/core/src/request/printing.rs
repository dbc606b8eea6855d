//! A task as a dry run shows it.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::io::Read;

use flate2::read::GzDecoder;

use super::bad_row::FailedTask;
use super::body::LARGEST_PLAIN_BODY;
use super::headers;
use super::key::key_text;
use super::method::carries_body;
use super::signature::{self, SinkKey};
use super::timing::{schedule_micros, timestamp};
use crate::settings::Settings;
use crate::text::{or_hex, quoted};
use crate::wire::TaskRecord;

const MASK: &str = "***";
const SHOWN_BODY_BYTES: usize = 4096;
/// How the names of headers and query parameters end that hold credentials.
const CREDENTIALS: [&str; 6] = ["authorization", "cookie", "key", "token", "secret", "password"];
const APP_ENGINES_AGENT: &str = "AppEngine-Google; (+http://code.google.com/appengine)";

/// The queue, the time, and what else tells the task from others.
pub fn heading(queue: &str, record: &TaskRecord, settings: &Settings) -> String {
    let due = schedule_micros(record).map(|micros| timestamp(micros).to_string());
    let named = |what: &str, value: Option<String>| Some(format!("{what} {}", quoted(&value?)));
    let parts = [
        Some(format!("{queue}, due {}", due.as_deref().unwrap_or("now"))),
        named("key", record.key.as_ref().map(|key| key_text(key, &settings.names))),
        named("task id", record.task_id.as_deref().map(or_hex)),
        (record.batch_rows > 1).then(|| format!("{} rows", record.batch_rows)),
        named("service", record.service.clone()),
        named("version", record.version.clone()),
        named("instance", record.instance.clone()),
    ];
    Vec::from_iter(parts.into_iter().flatten()).join(", ")
}

/// The HTTP request that the handler gets, but for the headers that describe one attempt.
pub fn as_delivered(task: &FailedTask, key: &dyn SinkKey, settings: &Settings) -> String {
    let record = &task.record;
    let mut text = format!("{} {}\n", record.method(), url(record.url()));
    for (name, value) in headers(task, key, settings).into_values() {
        writeln!(text, "{name}: {value}").expect("a String grows");
    }
    match record.body() {
        [] => text,
        gzipped if settings.gzip => {
            let mut plain = Vec::new();
            // A body that it cannot read shows as far as it was read.
            let _ = GzDecoder::new(gzipped).take(LARGEST_PLAIN_BODY as u64).read_to_end(&mut plain);
            format!("{text}\n({} bytes of gzip, which hold:)\n{}\n", gzipped.len(), body(&plain))
        }
        plain => format!("{text}\n{}\n", body(plain)),
    }
}

fn unless_secret<'a>(name: &str, value: &'a str) -> &'a str {
    let name = name.to_lowercase();
    let is_secret =
        CREDENTIALS.iter().any(|end| name.ends_with(end)) && !name.contains("idempotency");
    if is_secret { MASK } else { value }
}

/// Without its fragment, which no client sends, and its credentials.
fn url(url: &str) -> String {
    let url = url.split('#').next().unwrap_or_default();
    let (address, query) = url.split_at(url.find('?').unwrap_or(url.len()));
    let parameters = query.split('&').map(|parameter| match parameter.split_once('=') {
        Some((name, value)) => format!("{name}={}", unless_secret(name, value)),
        None => parameter.into(),
    });
    let query = Vec::from_iter(parameters).join("&");
    let (scheme, rest) =
        address.split_once("://").filter(|_| !url.starts_with('/')).unwrap_or_default();
    match rest.split('/').next().and_then(|authority| authority.rfind('@')) {
        Some(at) => format!("{scheme}://{MASK}{}{query}", &rest[at..]),
        None => format!("{address}{query}"),
    }
}

/// By their names in lower case.
fn headers(
    task: &FailedTask,
    key: &dyn SinkKey,
    settings: &Settings,
) -> BTreeMap<String, (String, String)> {
    let (record, mut all) = (&task.record, BTreeMap::new());
    let mut set =
        |name: &str, value: String| all.insert(name.to_lowercase(), (name.to_owned(), value));
    let has_token = task.account().is_some();
    let signature = settings.signature.as_ref().filter(|_| !record.app_engine);
    if let Some(signature) = signature {
        let signed = key.read().map(|key| signature::sign(signature, key, record.body()));
        set(&signature.header, signed.unwrap_or_else(|| MASK.into()));
    }
    if record.app_engine && record.body.is_some() {
        set("Content-Type", "application/octet-stream".into());
    }
    let mut own_agent = String::new();
    for (name, value) in record.headers.iter().map(|header| (header.name(), header.value())) {
        if headers::loss(name, value.is_empty(), has_token, record.app_engine).is_some() {
            continue;
        }
        if name.eq_ignore_ascii_case("user-agent") {
            own_agent = format!("{value} ");
        }
        let is_signature =
            signature.is_some_and(|signature| signature.header.eq_ignore_ascii_case(name));
        set(name, if is_signature { value } else { unless_secret(name, value) }.into());
    }
    for name in settings.reserved_headers().filter(|_| !record.app_engine) {
        set(&name, MASK.into());
    }
    if has_token {
        set("Authorization", format!("Bearer {MASK}"));
    }
    if carries_body(Some(record.method())) {
        set("Content-Length", record.body().len().to_string());
    }
    let (prefix, agent) = match record.app_engine {
        true => ("X-AppEngine", own_agent + APP_ENGINES_AGENT),
        false => ("X-CloudTasks", "Google-Cloud-Tasks".into()),
    };
    let id = |name: &str| name.rsplit('/').next().unwrap_or_default().to_owned();
    set("User-Agent", agent);
    set(&format!("{prefix}-QueueName"), id(&task.queue));
    // Any other name is random.
    if let Some(name) =
        task.name.as_ref().filter(|_| record.key.is_some() || record.task_id.is_some())
    {
        set(&format!("{prefix}-TaskName"), id(name));
    }
    all
}

/// Control characters could drive the terminal, so a body that has them counts as binary.
fn body(bytes: &[u8]) -> String {
    let is_plain = |c: char| !c.is_control() || matches!(c, '\n' | '\t');
    let text =
        str::from_utf8(bytes).ok().filter(|text| text.replace("\r\n", "").chars().all(is_plain));
    match text {
        None => format!(
            "({} binary bytes, starting {})",
            bytes.len(),
            hex::encode(&bytes[..bytes.len().min(16)])
        ),
        Some(text) if text.len() <= SHOWN_BODY_BYTES => text.into(),
        Some(text) => {
            let start = &text[..text.floor_char_boundary(SHOWN_BODY_BYTES)];
            format!("{start}\n(and {} more bytes)", text.len() - start.len())
        }
    }
}
