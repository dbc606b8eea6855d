//! The CreateTask calls that are under way. None has a task or a timer of its own.

use std::mem::take;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use tonic::Code;

use super::connection::Stream;
use super::create::Reply;
use super::tokens::TokenId;
use crate::policy::{Failure, Origin};
use crate::text;

/// Finding the overdue calls means looking at all of them, so it is done no more often than this.
const LEAST_BETWEEN_SWEEPS: Duration = Duration::from_millis(100);

pub struct Call {
    pub(super) stream: Stream,
    pub(super) progress: Progress,
    pub(super) token: TokenId,
    pub(super) secrets: Option<Arc<[String]>>,
}

pub(super) enum Progress {
    /// Something has to be checked before the request is sent.
    Unsent(BoxFuture<'static, Result<Reply, Failure>>),
    Sent(Reply),
}

/// A call that has ended, with what its caller gave `Calls` to keep.
pub struct Attempt<T> {
    pub kept: T,
    pub outcome: Result<(), Failure>,
    /// The name that the service gave, if there is an audit log.
    pub name: Option<String>,
    pub started: Instant,
    pub token: TokenId,
}

pub struct Calls<T> {
    running: FuturesUnordered<Running<T>>,
    timeout: Duration,
    next_sweep: Instant,
}

impl<T: Unpin> Calls<T> {
    pub fn new(timeout: Duration, now: Instant) -> Self {
        Self { running: FuturesUnordered::new(), timeout, next_sweep: now + timeout }
    }

    pub fn push(&mut self, call: Call, kept: T, now: Instant) {
        self.running.push(Running { call, kept: Some(kept), started: now, overdue: None });
    }

    /// Nothing, if no call is under way.
    pub async fn next(&mut self) -> Option<Attempt<T>> {
        self.running.next().await
    }

    /// When `end_overdue` is next due.
    pub fn next_sweep(&self) -> Instant {
        self.next_sweep
    }

    /// Has `next` report the calls that got no answer in time.
    pub fn end_overdue(&mut self, now: Instant) {
        if now < self.next_sweep {
            return;
        }
        let mut oldest = now;
        // Pushing a call again is what makes the set poll it.
        for mut running in take(&mut self.running) {
            if now >= running.started + self.timeout {
                running.overdue = Some(self.timeout);
            } else {
                oldest = oldest.min(running.started);
            }
            self.running.push(running);
        }
        self.next_sweep = (oldest + self.timeout).max(now + LEAST_BETWEEN_SWEEPS);
    }
}

struct Running<T> {
    call: Call,
    kept: Option<T>,
    started: Instant,
    /// The timeout, once it has passed.
    overdue: Option<Duration>,
}

impl<T: Unpin> Future for Running<T> {
    type Output = Attempt<T>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<Attempt<T>> {
        let Self { call, kept, started, overdue } = &mut *self;
        let mut outcome = match (call.progress.poll(cx), overdue) {
            (Poll::Ready(outcome), _) => outcome,
            (Poll::Pending, None) => return Poll::Pending,
            (Poll::Pending, Some(timeout)) => {
                call.stream.timed_out();
                let message = format!("no answer in {}", text::duration(*timeout));
                Err(Failure::new(Origin::Network, Code::DeadlineExceeded, message))
            }
        };
        if !outcome.as_ref().is_err_and(|failure| failure.origin == Origin::Network) {
            call.stream.answered();
        }
        if let Err(failure) = &mut outcome {
            failure.secrets = call.secrets.take();
        }
        let kept = kept.take().expect("a call ends once");
        let name = match &call.progress {
            Progress::Sent(reply) => reply.name(),
            Progress::Unsent(_) => None,
        };
        Poll::Ready(Attempt { kept, outcome, name, started: *started, token: call.token })
    }
}

impl Progress {
    fn poll(&mut self, cx: &mut Context) -> Poll<Result<(), Failure>> {
        loop {
            match self {
                Self::Unsent(sending) => *self = Self::Sent(ready!(sending.poll_unpin(cx))?),
                Self::Sent(reply) => return reply.poll(cx),
            }
        }
    }
}
