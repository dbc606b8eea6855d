//! The API over REST: each call is turned into its protobuf message, and its reply back.

mod reply;
mod request;

use std::sync::Arc;

use http::StatusCode;
use http::request::Parts;
use percent_encoding::percent_decode_str;
use tokio::sync::Notify;

use crate::emulator::Emulator;
use crate::methods::{self, Method, V2};
use crate::server::{self, Request, Response};
use crate::service::names;
use reply::Style;

const NOT_FOUND: &str = "<!DOCTYPE html>\n<title>Error 404 (Not Found)</title>\n\
    <p>The Cloud Tasks emulator serves no such path and method. Its paths begin /v2/projects/.\n";

pub async fn respond(request: Request, emulator: Arc<Emulator>, hang_up: Arc<Notify>) -> Response {
    let (head, body) = server::read(request).await;
    let mut style = Style::default();
    if let Err(status) = server::refuse_web_pages(&head.headers) {
        return style.error(&status);
    }
    let Some((method, resource)) = find(&head) else {
        let html = "text/html; charset=UTF-8";
        return server::response(StatusCode::NOT_FOUND, html, NOT_FOUND.to_owned());
    };
    let query = head.uri.query().unwrap_or_default();
    let parameters: Vec<_> = url::form_urlencoded::parse(query.as_bytes())
        .filter(|(name, value)| !style.take_parameter(name, value))
        .collect();
    let reply = match body.and_then(|body| request::encode(method, &resource, &parameters, &body)) {
        Ok(message) => {
            methods::answer(method, message.into(), |_| Ok(()), &emulator, &hang_up).await
        }
        Err(status) => Err(status),
    };
    match reply {
        Ok(message) => style.message(method.route.reply_type, &message),
        Err(status) => style.error(&status),
    }
}

fn find(head: &Parts) -> Option<(&'static Method, String)> {
    // Google's Java clients send PATCH as a POST with this header.
    let overridden = head.headers.get("X-HTTP-Method-Override").filter(|_| head.method == "POST");
    let verb = overridden.map_or(head.method.as_str().as_bytes(), |verb| verb.as_bytes());
    let path = head.uri.path().strip_prefix("/v2/")?;
    V2.iter().filter(|method| method.route.verb.as_bytes() == verb).find_map(|method| {
        let resource = path.strip_suffix(method.route.suffix)?;
        let has_other_verb = names::id(resource).contains(':');
        let resource = percent_decode_str(resource).decode_utf8_lossy();
        (!has_other_verb && names::fits(method.form, &resource)).then(|| (method, resource.into()))
    })
}
