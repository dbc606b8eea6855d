//! The control API and the OIDC keys, over HTTP and JSON.

mod clock;
mod form;
mod tasks;

use std::sync::Arc;
use std::time::Duration;

use http::{HeaderMap, StatusCode, header};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tonic::{Code, Status};

use crate::clock::rfc3339;
use crate::declared;
use crate::emulator::{Emulator, State};
use crate::hosts::BaseUrl;
use crate::issuer::Issuer;
use crate::methods::V2;
use crate::server::{self, Request, Response};
use crate::status::quoted;

#[derive(Deserialize)]
struct Named {
    name: String,
}

#[derive(Deserialize)]
struct Span {
    #[serde(with = "humantime_serde")]
    by: Duration,
}

#[derive(Deserialize)]
struct Latency {
    #[serde(with = "humantime_serde")]
    latency: Duration,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct AppEngine {
    base_url: BaseUrl,
}

pub async fn respond(request: Request, emulator: Arc<Emulator>) -> Response {
    let (head, body) = server::read(request).await;
    let outcome = async {
        server::refuse_web_pages(&head.headers)?;
        let path = head.uri.path();
        match head.method.as_str() {
            "GET" | "HEAD" => read(&emulator, path, head.uri.query().unwrap_or_default()).await,
            "POST" => command(&emulator, path, &body?).await.map(|()| json!({})),
            _ => Err(no_route(path)),
        }
    };
    to_response(&head.headers, outcome.await)
}

/// For the issuer's own port, which offers nothing but the keys.
pub async fn respond_with_keys(request: Request, emulator: Arc<Emulator>) -> Response {
    let (head, _) = request.into_parts();
    to_response(&head.headers, keys(&emulator.issuer, head.uri.path()).await)
}

async fn read(emulator: &Emulator, path: &str, query: &str) -> Result<Value, Status> {
    let filter = || serde_urlencoded::from_str(query).map_err(mistake);
    match path {
        "/tasks" => Ok(tasks::list(&emulator.state().store, filter()?)),
        "/tasks/count" => Ok(tasks::count(&emulator.state().store, filter()?)),
        "/stats" => Ok(stats(emulator)),
        "/clock" => Ok(json!({"now": rfc3339(emulator.state().store.now())})),
        _ => keys(&emulator.issuer, path).await,
    }
}

async fn keys(issuer: &Issuer, path: &str) -> Result<Value, Status> {
    match path {
        "/.well-known/openid-configuration" => Ok(issuer.discovery()),
        "/jwks" => issuer.key_set().await.map_err(Status::internal),
        "/certs" => issuer.certificates().await.map_err(Status::internal),
        _ => Err(no_route(path)),
    }
}

async fn command(emulator: &Emulator, path: &str, body: &[u8]) -> Result<(), Status> {
    match path {
        "/reset" => emulator.reset(),
        "/clock/run" => clock::run(emulator, parse::<Span>(body)?.by).await,
        "/connections/drop" => {
            emulator.connections.send_replace(());
            Ok(())
        }
        _ => emulator.change(|state| change(state, path, body)),
    }
}

fn change(state: &mut State, path: &str, body: &[u8]) -> Result<(), Status> {
    let State { store, faults, routes, .. } = state;
    let queue = || parse(body).map(|Named { name }| name);
    match path {
        "/clock/advance" => store.advance_clock(parse::<Span>(body)?.by)?,
        "/queues" => store.declare_queue(declared::from_json(parse(body)?).map_err(mistake)?)?,
        "/queues/delete" => store.delete_queue(&queue()?)?,
        "/queues/pause" => _ = store.set_paused(&queue()?, true)?,
        "/queues/resume" => _ = store.set_paused(&queue()?, false)?,
        "/faults" => faults.add(parse(body)?, &V2.each_ref().map(|method| method.name))?,
        "/faults/clear" => faults.clear(),
        "/faults/release" => faults.release(),
        "/latency" => faults.latency = parse::<Latency>(body)?.latency,
        "/app-engine" => {
            routes.app_engine = Some(parse::<AppEngine>(body)?.base_url);
            store.reconsider();
        }
        _ => return Err(no_route(path)),
    }
    Ok(())
}

fn stats(emulator: &Emulator) -> Value {
    let state = emulator.state();
    let mut stats = json!(state.counters);
    stats["heldReplies"] = state.faults.held_replies().into();
    stats["openConnections"] = emulator.connections.receiver_count().into();
    stats
}

/// Reads the body as JSON whatever its declared type, so that a plain `curl -d` works.
fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T, Status> {
    serde_json::from_slice(if body.is_empty() { b"{}" } else { body }).map_err(mistake)
}

fn mistake(cause: impl ToString) -> Status {
    Status::invalid_argument(cause.to_string())
}

fn no_route(path: &str) -> Status {
    Status::unimplemented(format!("There is no {} for this method.", quoted(path)))
}

fn to_response(request: &HeaderMap, outcome: Result<Value, Status>) -> Response {
    if let Ok(reply) = &outcome
        && request.get(header::ACCEPT).is_some_and(|only| only == form::MEDIA_TYPE)
    {
        return server::response(StatusCode::OK, form::MEDIA_TYPE, form::encode(reply));
    }
    let status = match outcome.as_ref().map_err(Status::code) {
        Ok(_) => StatusCode::OK,
        Err(Code::PermissionDenied) => StatusCode::FORBIDDEN,
        Err(Code::Unimplemented) => StatusCode::NOT_FOUND,
        Err(Code::Internal) => StatusCode::INTERNAL_SERVER_ERROR,
        Err(_) => StatusCode::BAD_REQUEST,
    };
    let json = outcome.unwrap_or_else(|status| json!({"error": status.message()}));
    server::response(status, "application/json", json.to_string())
}
