//! What the listeners share: connections, bodies and the guard against web pages.

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use bytes::Bytes;
use http::request::Parts;
use http::{HeaderMap, StatusCode, header};
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tonic::Status;
use tonic::body::Body;

use crate::log;

pub type Request = http::Request<Incoming>;
pub type Response = http::Response<Body>;

/// Far above the task limit, so that a large task gets the service's answer and not the server's.
pub const MAX_REQUEST_BYTES: usize = 128 << 20;
const MAX_STREAMS: u32 = 100;

pub fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // On Windows this option would let two programs share a port.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(1024)
}

pub async fn accept<F>(listener: TcpListener, connection: impl Fn(TcpStream) -> F) -> Infallible
where
    F: Future<Output = ()> + Send + 'static,
{
    loop {
        match listener.accept().await {
            Ok((socket, _)) => drop(tokio::spawn(connection(socket))),
            Err(error) => {
                log::line(format_args!("cannot accept a connection: {error}"));
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
}

/// Speaks HTTP/1.1 or HTTP/2, as the client begins.
pub async fn converse<F>(socket: TcpStream, respond: impl Fn(Request) -> F)
where
    F: Future<Output = Response> + Send + 'static,
{
    let _ = socket.set_nodelay(true);
    let service = hyper::service::service_fn(move |request| {
        let response = respond(request);
        async { Ok::<_, Infallible>(response.await) }
    });
    let mut server = auto::Builder::new(TokioExecutor::new());
    // Clients under test cancel and abandon calls in bulk, which is no attack here.
    server.http2().max_concurrent_streams(MAX_STREAMS).max_pending_accept_reset_streams(usize::MAX);
    let _ = server.serve_connection(TokioIo::new(socket), service).await;
}

/// Comes before any answer, since closing a socket with unread data resets it.
pub async fn read(request: Request) -> (Parts, Result<Bytes, Status>) {
    let (head, body) = request.into_parts();
    let body = Limited::new(body, MAX_REQUEST_BYTES).collect().await;
    let unreadable = |error| Status::invalid_argument(format!("Cannot read the body: {error}."));
    (head, body.map(|body| body.to_bytes()).map_err(unreadable))
}

/// Any page open in the developer's browser can send requests to loopback.
pub fn refuse_web_pages(headers: &HeaderMap) -> Result<(), Status> {
    match headers.contains_key(header::ORIGIN) {
        true => {
            Err(Status::permission_denied("The emulator takes no request with an Origin header."))
        }
        false => Ok(()),
    }
}

pub fn response(status: StatusCode, content_type: &'static str, body: String) -> Response {
    let mut response = Response::new(Body::new(Full::from(body)));
    *response.status_mut() = status;
    let content_type = header::HeaderValue::from_static(content_type);
    response.headers_mut().insert(header::CONTENT_TYPE, content_type);
    response
}
