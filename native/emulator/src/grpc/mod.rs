//! The API over gRPC.

mod codec;
mod strict;

use std::sync::Arc;

use bytes::Bytes;
use http::header;
use tokio::sync::Notify;
use tonic::Status;
use tonic::server::Grpc;

use crate::emulator::Emulator;
use crate::methods::{self, Method, V2, V2BETA3_GET_QUEUE};
use crate::server::{MAX_REQUEST_BYTES, Request, Response};
use crate::status::quoted;

pub fn is_call(request: &Request) -> bool {
    let content_type = request.headers().get(header::CONTENT_TYPE);
    request.version() == http::Version::HTTP_2
        && content_type.is_some_and(|value| value.as_bytes().starts_with(b"application/grpc"))
}

pub async fn respond(request: Request, emulator: Arc<Emulator>, hang_up: Arc<Notify>) -> Response {
    let method = match find(request.uri().path()) {
        Ok(method) => method,
        Err(status) => return status.into_http(),
    };
    let service = tower::service_fn(move |request: tonic::Request<Bytes>| {
        let (emulator, hang_up) = (emulator.clone(), hang_up.clone());
        async move {
            let (metadata, _, message) = request.into_parts();
            let admit = |resource: &str| match emulator.options.strict {
                true => strict::check(&metadata, method.key, resource),
                false => Ok(()),
            };
            let reply = methods::answer(method, message, admit, &emulator, &hang_up).await;
            reply.map(tonic::Response::new)
        }
    });
    Grpc::new(codec::Undecoded)
        .max_decoding_message_size(MAX_REQUEST_BYTES)
        .unary(service, request)
        .await
}

fn find(path: &str) -> Result<&'static Method, Status> {
    let found = match path.rsplit_once('/').unwrap_or_default() {
        ("/google.cloud.tasks.v2.CloudTasks", name)
        | ("/google.longrunning.Operations", name @ "GetOperation") => {
            V2.iter().find(|method| method.name == name)
        }
        ("/google.cloud.tasks.v2beta3.CloudTasks", "GetQueue") => Some(&V2BETA3_GET_QUEUE),
        ("/google.longrunning.Operations", _) => {
            return Err(Status::permission_denied("Cloud Tasks serves only GetOperation."));
        }
        _ => None,
    };
    found.ok_or_else(|| {
        Status::unimplemented(format!("The emulator does not implement {}.", quoted(path)))
    })
}
