//! Serves one HTTP/2 connection from one task, so that replies leave in batches.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use h2::RecvStream;
use h2::server::SendResponse;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderName, HeaderValue, Response};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::time::{Instant, Sleep};

use crate::ledger::{Ledger, Outcome};
use crate::messages::Chunks;
use crate::socket::Batching;
use crate::{Result, SharedLedger};

const MAX_STREAMS: u32 = 100;
const STREAM_WINDOW: u32 = 1 << 20;
const CONNECTION_WINDOW: u32 = 16 << 20;
const STALL_CHECK: Duration = Duration::from_millis(10);

pub async fn serve(socket: impl AsyncRead + AsyncWrite + Unpin, ledger: SharedLedger) -> Result {
    let mut connection = h2::server::Builder::new()
        .max_concurrent_streams(MAX_STREAMS)
        .initial_window_size(STREAM_WINDOW)
        .initial_connection_window_size(CONNECTION_WINDOW)
        .handshake(Batching::new(socket))
        .await?;
    let mut calls = Calls::default();
    let mut timer = pin!(tokio::time::sleep(Duration::ZERO));
    poll_fn(|cx| {
        while let Poll::Ready(accepted) = connection.poll_accept(cx)? {
            let Some((request, reply)) = accepted else { return Poll::Ready(Ok(())) };
            calls.arriving.push_back(Arriving {
                body: request.into_body(),
                chunks: Chunks::default(),
                reply,
            });
        }
        calls.receive(&mut ledger.borrow_mut(), cx);
        calls.answer(ledger.borrow().stalled, timer.as_mut(), cx);
        Poll::Pending
    })
    .await
}

#[derive(Default)]
struct Calls {
    arriving: VecDeque<Arriving>,
    /// In the order that they fall due.
    decided: VecDeque<(Instant, Outcome, SendResponse<Bytes>)>,
    ignored: Vec<SendResponse<Bytes>>,
}

impl Calls {
    fn receive(&mut self, ledger: &mut Ledger, cx: &mut Context) {
        let (now, wall_clock) = (Instant::now(), SystemTime::now());
        for _ in 0..self.arriving.len() {
            let Some(mut call) = self.arriving.pop_front() else { break };
            match call.poll_message(cx) {
                Poll::Ready(Ok(())) => match ledger.create_task(call.chunks, now, wall_clock) {
                    Some(outcome) => {
                        self.decided.push_back((now + ledger.latency, outcome, call.reply))
                    }
                    None => self.ignored.push(call.reply),
                },
                Poll::Ready(Err(_cancelled)) => {}
                Poll::Pending => self.arriving.push_back(call),
            }
        }
    }

    fn answer(&mut self, stalled: bool, mut timer: Pin<&mut Sleep>, cx: &mut Context) {
        let now = Instant::now();
        while let Some((_, outcome, reply)) =
            self.decided.pop_front_if(|(due, ..)| !stalled && *due <= now)
        {
            let _cancelled = send(outcome, reply);
        }
        if let Some(&(due, ..)) = self.decided.front() {
            timer.as_mut().reset(if stalled { now + STALL_CHECK } else { due });
            if timer.poll(cx).is_ready() {
                cx.waker().wake_by_ref();
            }
        }
    }
}

struct Arriving {
    body: RecvStream,
    chunks: Chunks,
    reply: SendResponse<Bytes>,
}

impl Arriving {
    fn poll_message(&mut self, cx: &mut Context) -> Poll<Result> {
        while let Some(chunk) = ready!(self.body.poll_data(cx)?) {
            self.body.flow_control().release_capacity(chunk.len())?;
            self.chunks.push(chunk);
        }
        Poll::Ready(Ok(()))
    }
}

fn send(outcome: Outcome, mut reply: SendResponse<Bytes>) -> Result {
    const GRPC_STATUS: HeaderName = HeaderName::from_static("grpc-status");
    const GRPC: HeaderValue = HeaderValue::from_static("application/grpc");
    const OK: HeaderValue = HeaderValue::from_static("0");
    let mut head = Response::new(());
    head.headers_mut().insert(CONTENT_TYPE, GRPC);
    let refusal = match outcome {
        Outcome::Created(task) => {
            let mut stream = reply.send_response(head, false)?;
            stream.send_data(task, false)?;
            return Ok(stream.send_trailers(HeaderMap::from_iter([(GRPC_STATUS, OK)]))?);
        }
        Outcome::Malformed => "3",
        Outcome::OverQuota => "8",
    };
    head.headers_mut().insert(GRPC_STATUS, HeaderValue::from_static(refusal));
    reply.send_response(head, true)?;
    Ok(())
}
