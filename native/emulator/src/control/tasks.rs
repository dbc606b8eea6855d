//! Tasks as the control API lists them.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::clock::rfc3339;
use crate::service::{Answer, Attempt, Record, Store, Target, TaskState, Token};

const PAGE_TASKS: usize = 1000;
const PAGE_BYTES: usize = 8 << 20;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Filter {
    queue: Option<String>,
    state: Option<TaskState>,
    #[serde(default)]
    page_token: u64,
}

pub fn count(store: &Store, filter: Filter) -> Value {
    json!({"count": store.records().count(filter.queue.as_deref(), filter.state)})
}

pub fn list(store: &Store, filter: Filter) -> Value {
    let (mut tasks, mut bytes, mut page) = (Vec::new(), 0, json!({}));
    let records = store.records().starting_at(filter.queue.as_deref(), filter.page_token);
    for (serial, record) in
        records.filter(|(_, record)| filter.state.is_none_or(|state| state == record.state))
    {
        if tasks.len() == PAGE_TASKS || bytes > PAGE_BYTES {
            page["nextPageToken"] = serial.to_string().into();
            break;
        }
        bytes += record.weight();
        tasks.push(task(record));
    }
    page["tasks"] = tasks.into();
    page
}

fn task(record: &Record) -> Value {
    let mut task = json!({
        "name": record.task.name,
        "named": record.task.named,
        "queue": record.queue(),
        "state": record.state,
        "undeliveredReason": record.undelivered_reason,
        "createTime": rfc3339(record.task.create_time),
        "scheduleTime": rfc3339(record.task.schedule_time),
        "requestedScheduleTime": record.task.requested_schedule_time.map(|time| time.to_string()),
        "dispatchDeadlineMillis": record.task.deadline().as_millis() as u64,
        "attempts": record.ended_attempts.iter().map(attempt).collect::<Value>(),
    });
    let (method, headers, body) = match &record.task.target {
        Target::HttpRequest(request) => {
            task["url"] = json!(request.url);
            match &request.authorization_header {
                Some(Token::OidcToken(token)) => {
                    task["oidcToken"] = json!({"serviceAccountEmail": token.service_account_email, "audience": token.audience});
                }
                Some(Token::OauthToken(token)) => {
                    task["oauthToken"] = json!({"serviceAccountEmail": token.service_account_email, "scope": token.scope});
                }
                None => {}
            }
            (request.http_method(), &request.headers, &request.body)
        }
        Target::AppEngineHttpRequest(request) => {
            task["relativeUri"] = json!(request.relative_uri);
            if let Some(to) = &request.app_engine_routing {
                task["appEngineRouting"] = json!({"service": to.service, "version": to.version, "instance": to.instance, "host": to.host});
            }
            (request.http_method(), &request.headers, &request.body)
        }
    };
    task["method"] = method.as_str_name().into();
    task["headers"] = json!(headers);
    task["bodyBase64"] = BASE64.encode(body).into();
    task
}

fn attempt(attempt: &Attempt) -> Value {
    let mut json = json!({
        "scheduleTime": rfc3339(attempt.schedule_time),
        "dispatchTime": rfc3339(attempt.dispatch_time),
    });
    if let Some((time, answer)) = &attempt.end {
        json["endTime"] = rfc3339(*time).into();
        match answer {
            Answer::Http { status, .. } => json["httpStatus"] = (*status).into(),
            silence => json["error"] = silence.to_string().into(),
        }
    }
    json
}
