//! One HTTP/2 connection, and its streams.

use std::future::poll_fn;
use std::io::{Cursor, ErrorKind};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::task::{Context, Poll, Waker};

use bytes::Bytes;
use bytes::buf::Chain;
use h2::client::{ResponseFuture, SendRequest};
use http::uri::PathAndQuery;
use http::{Request, Uri};
use tokio::task::AbortHandle;

use super::cork::{Corked, Socket};

const RECEIVE_WINDOW: u32 = 4 << 20;

/// A gRPC message: its prefix, and two parts that are sent without being joined.
pub type Payload = Chain<Chain<Cursor<[u8; 5]>, Bytes>, Bytes>;

/// Closes once it is dropped and its last stream has ended.
pub struct Connection(Arc<Inner>);

struct Inner {
    channel: Channel,
    driver: AbortHandle,
    answers: AtomicU64,
}

impl Drop for Inner {
    fn drop(&mut self) {
        self.driver.abort();
    }
}

impl Connection {
    /// Returns once the server has said how many streams it allows.
    pub async fn handshake(socket: impl Socket, origin: Uri) -> Result<Self, tower::BoxError> {
        let socket = Corked::new(socket);
        let (sender, mut h2) = h2::client::Builder::new()
            .initial_max_send_streams(0)
            .initial_window_size(RECEIVE_WINDOW)
            .initial_connection_window_size(RECEIVE_WINDOW)
            .enable_push(false)
            .handshake(socket.clone())
            .await?;
        poll_fn(|cx| match drive(&mut h2, &socket, cx) {
            Poll::Ready(end) => Poll::Ready(Err(end)),
            Poll::Pending if h2.max_concurrent_send_streams() > 0 => Poll::Ready(Ok(())),
            Poll::Pending => Poll::Pending,
        })
        .await?;
        // Each stream learns of the connection's end by itself.
        let driver =
            tokio::spawn(poll_fn(move |cx| drive(&mut h2, &socket, cx).map(drop))).abort_handle();
        let channel = Channel { sender, origin, broken: Arc::default() };
        Ok(Self(Arc::new(Inner { channel, driver, answers: 0.into() })))
    }

    /// False after GOAWAY, an error or silence.
    pub fn is_usable(&self) -> bool {
        let readiness =
            self.0.channel.sender.clone().poll_ready(&mut Context::from_waker(Waker::noop()));
        !matches!(readiness, Poll::Ready(Err(_)))
            && !self.0.driver.is_finished()
            && !self.0.channel.broken.load(Relaxed)
    }

    pub fn open_streams(&self) -> usize {
        Arc::strong_count(&self.0) - 1
    }

    pub fn max_streams(&self) -> usize {
        self.0.channel.sender.current_max_send_streams()
    }

    pub fn reserve(&self) -> Stream {
        Stream { connection: self.0.clone(), answers_at_start: self.0.answers.load(Relaxed) }
    }
}

/// Runs the connection, and returns why it ended.
fn drive(
    h2: &mut h2::client::Connection<Corked, Payload>,
    socket: &Corked,
    cx: &mut Context,
) -> Poll<tower::BoxError> {
    if let Poll::Ready(end) = Pin::new(h2).poll(cx) {
        return Poll::Ready(
            end.map_or_else(Into::into, |()| std::io::Error::from(ErrorKind::UnexpectedEof).into()),
        );
    }
    match socket.poll_uncork(cx) {
        Poll::Ready(Err(error)) => Poll::Ready(error.into()),
        _ => Poll::Pending,
    }
}

/// The right to one of a connection's streams, for one call at a time.
pub struct Stream {
    connection: Arc<Inner>,
    answers_at_start: u64,
}

impl Stream {
    pub fn channel(&self) -> &Channel {
        &self.connection.channel
    }

    pub fn answered(&self) {
        self.connection.answers.fetch_add(1, Relaxed);
    }

    /// A connection that answered nothing during a whole call is taken for dead. That needs no
    /// pings, which Google's front end rations.
    pub fn timed_out(&self) {
        if self.connection.answers.load(Relaxed) == self.answers_at_start {
            self.connection.channel.broken.store(true, Relaxed);
        }
    }
}

/// Starts calls on a connection, for whoever holds one of its streams.
#[derive(Clone)]
pub struct Channel {
    sender: SendRequest<Payload>,
    origin: Uri,
    broken: Arc<AtomicBool>,
}

impl Channel {
    pub fn uri(&self, path: PathAndQuery) -> Uri {
        let mut parts = self.origin.clone().into_parts();
        parts.path_and_query = Some(path);
        Uri::from_parts(parts).expect("an origin has a scheme and a host")
    }

    pub fn send(&self, head: Request<()>, payload: Payload) -> Result<ResponseFuture, h2::Error> {
        (self.sender.clone().send_request(head, false))
            .and_then(|(response, mut stream)| stream.send_data(payload, true).map(|()| response))
            .inspect_err(|_| self.broken.store(true, Relaxed))
    }
}
