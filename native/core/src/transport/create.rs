//! CreateTask, straight over h2. The request is encoded already, and the reply only echoes it, so
//! tonic's client would add nothing but copies and allocations.

use std::io::Cursor;
use std::mem::take;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::{Buf, Bytes};
use h2::RecvStream;
use h2::client::ResponseFuture;
use http::uri::PathAndQuery;
use http::{HeaderMap, Method, Request};

use super::connection::{Channel, Payload};
use super::status::{self, GRPC_STATUS, HttpError, connection_failed};
use crate::policy::Failure;

const PATH: PathAndQuery =
    PathAndQuery::from_static("/google.cloud.tasks.v2.CloudTasks/CreateTask");

/// What gRPC puts before a message: a flag for compression, and the length.
const PREFIX_BYTES: usize = 5;

/// Protobuf merges the suffix into the request.
pub fn send(
    channel: &Channel,
    headers: HeaderMap,
    request: Bytes,
    suffix: Bytes,
) -> Result<Reply, Failure> {
    let mut head = Request::new(());
    *head.method_mut() = Method::POST;
    *head.uri_mut() = channel.uri(PATH);
    *head.headers_mut() = headers;
    let mut prefix = [0; PREFIX_BYTES];
    prefix[1..].copy_from_slice(&((request.len() + suffix.len()) as u32).to_be_bytes());
    let payload: Payload = Cursor::new(prefix).chain(request).chain(suffix);
    channel.send(head, payload).map(Reply::Head).map_err(|error| connection_failed(&error))
}

/// What is still to come of a reply. Dropping it cancels the call.
pub enum Reply {
    Head(ResponseFuture),
    Rest { body: RecvStream, bytes_read: usize },
}

impl Reply {
    pub fn poll(&mut self, cx: &mut Context) -> Poll<Result<(), Failure>> {
        let broken = |error: h2::Error| connection_failed(&error);
        loop {
            match self {
                Self::Head(head) => {
                    let mut head = ready!(Pin::new(head).poll(cx)).map_err(broken)?;
                    HttpError::check(&head).map_err(|error| error.failure())?;
                    if head.headers().contains_key(GRPC_STATUS) {
                        return Poll::Ready(status::from_trailers(take(head.headers_mut()), false));
                    }
                    *self = Self::Rest { body: head.into_body(), bytes_read: 0 };
                }
                Self::Rest { body, bytes_read } => {
                    while let Some(data) = ready!(body.poll_data(cx)) {
                        let bytes = data.map_err(broken)?.len();
                        *bytes_read += bytes;
                        body.flow_control().release_capacity(bytes).map_err(broken)?;
                    }
                    let trailers = ready!(body.poll_trailers(cx)).map_err(broken)?;
                    let has_message = *bytes_read >= PREFIX_BYTES;
                    return Poll::Ready(status::from_trailers(
                        trailers.unwrap_or_default(),
                        has_message,
                    ));
                }
            }
        }
    }
}
