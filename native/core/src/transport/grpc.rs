//! The call that reads a queue. It is rare, and goes through tonic's client.

use std::io::Cursor;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::{Buf, Bytes};
use futures_util::future::poll_fn;
use googleapis_tonic_google_cloud_tasks_v2beta3::google::cloud::tasks::v2beta3;
use http::uri::PathAndQuery;
use http::{HeaderMap, HeaderName, Request, Response};
use http_body::{Body, Frame};
use tonic::metadata::MetadataMap;
use tower::BoxError;

use super::connection::Channel;
use super::status::{self, HttpError};
use crate::policy::Failure;
use crate::settings::Queue;

pub const ROUTING: HeaderName = HeaderName::from_static("x-goog-request-params");

pub struct Call<'a> {
    pub channel: &'a Channel,
    pub headers: HeaderMap,
}

impl Call<'_> {
    /// Only v2beta3 tells how long a queue remembers names.
    pub async fn get_queue(mut self, queue: &Queue) -> Result<v2beta3::Queue, Failure> {
        let path = "/google.cloud.tasks.v2beta3.CloudTasks/GetQueue";
        let message = v2beta3::GetQueueRequest { name: queue.name.clone(), ..Default::default() };
        self.headers.insert(ROUTING, Queue::routing("name", &queue.name));
        let request = tonic::Request::from_parts(
            MetadataMap::from_headers(self.headers),
            Default::default(),
            message,
        );
        let service = tower::service_fn(|request| exchange(self.channel, request));
        let origin = self.channel.uri(PathAndQuery::from_static("/"));
        tonic::client::Grpc::with_origin(service, origin)
            .unary(request, PathAndQuery::from_static(path), tonic_prost::ProstCodec::default())
            .await
            .map(tonic::Response::into_inner)
            .map_err(|status| status::from_tonic(&status))
    }
}

async fn exchange(
    channel: &Channel,
    request: Request<tonic::body::Body>,
) -> Result<Response<ResponseBody>, BoxError> {
    let (head, mut body) = request.into_parts();
    // A unary request is one frame.
    let frame = poll_fn(|cx| Pin::new(&mut body).poll_frame(cx)).await.transpose()?;
    let mut message = frame.and_then(|frame| frame.into_data().ok()).unwrap_or_default();
    let mut prefix = [0; 5];
    message.try_copy_to_slice(&mut prefix)?;
    let payload = Cursor::new(prefix).chain(message).chain(Bytes::new());
    let mut response = channel.send(Request::from_parts(head, ()), payload)?.await?;
    HttpError::check(&response)?;
    status::make_readable(response.headers_mut());
    Ok(response.map(ResponseBody))
}

struct ResponseBody(h2::RecvStream);

impl Body for ResponseBody {
    type Data = Bytes;
    type Error = h2::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
    ) -> Poll<Option<Result<Frame<Bytes>, h2::Error>>> {
        if let Some(data) = ready!(self.0.poll_data(cx)?) {
            self.0.flow_control().release_capacity(data.len())?;
            return Poll::Ready(Some(Ok(Frame::data(data))));
        }
        Poll::Ready(ready!(self.0.poll_trailers(cx)?).map(|mut trailers| {
            status::make_readable(&mut trailers);
            Ok(Frame::trailers(trailers))
        }))
    }
}
