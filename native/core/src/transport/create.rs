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
use prost::Message;

use super::connection::{Channel, Payload};
use super::status::{self, GRPC_STATUS, HttpError, connection_failed};
use crate::policy::Failure;

const PATH: PathAndQuery =
    PathAndQuery::from_static("/google.cloud.tasks.v2.CloudTasks/CreateTask");

/// What gRPC puts before a message: a flag for compression, and the length.
const PREFIX_BYTES: usize = 5;
/// A reply has no body, and at most 80 KB of headers.
const LARGEST_KEPT_REPLY: usize = 256 << 10;

/// Protobuf merges the suffix into the request.
pub fn send(
    channel: &Channel,
    headers: HeaderMap,
    request: Bytes,
    suffix: Bytes,
    reads_name: bool,
) -> Result<Reply, Failure> {
    let mut head = Request::new(());
    *head.method_mut() = Method::POST;
    *head.uri_mut() = channel.uri(PATH);
    *head.headers_mut() = headers;
    let mut prefix = [0; PREFIX_BYTES];
    prefix[1..].copy_from_slice(&((request.len() + suffix.len()) as u32).to_be_bytes());
    let payload: Payload = Cursor::new(prefix).chain(request).chain(suffix);
    let head = channel.send(head, payload).map_err(|error| connection_failed(&error))?;
    Ok(Reply { part: Part::Head(head), kept: reads_name.then(Vec::new) })
}

/// What is still to come of a reply. Dropping it cancels the call.
pub struct Reply {
    part: Part,
    /// The bytes so far, if the task's name is to be read from them.
    kept: Option<Vec<u8>>,
}

enum Part {
    Head(ResponseFuture),
    Rest { body: RecvStream, bytes_read: usize },
}

#[derive(Message)]
struct NameOnly {
    #[prost(string, optional, tag = "1")]
    name: Option<String>,
}

impl Reply {
    /// The name that the service gave the task, if that was asked for and the reply has it.
    pub fn name(&self) -> Option<String> {
        NameOnly::decode(self.kept.as_ref()?.get(PREFIX_BYTES..)?).ok()?.name
    }

    pub fn poll(&mut self, cx: &mut Context) -> Poll<Result<(), Failure>> {
        let broken = |error: h2::Error| connection_failed(&error);
        loop {
            match &mut self.part {
                Part::Head(head) => {
                    let mut head = ready!(Pin::new(head).poll(cx)).map_err(broken)?;
                    HttpError::check(&head).map_err(|error| error.failure())?;
                    if head.headers().contains_key(GRPC_STATUS) {
                        return Poll::Ready(status::from_trailers(take(head.headers_mut()), false));
                    }
                    self.part = Part::Rest { body: head.into_body(), bytes_read: 0 };
                }
                Part::Rest { body, bytes_read } => {
                    while let Some(data) = ready!(body.poll_data(cx)) {
                        let data = data.map_err(broken)?;
                        *bytes_read += data.len();
                        if let Some(kept) =
                            self.kept.as_mut().filter(|_| *bytes_read <= LARGEST_KEPT_REPLY)
                        {
                            kept.extend_from_slice(&data);
                        }
                        body.flow_control().release_capacity(data.len()).map_err(broken)?;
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
