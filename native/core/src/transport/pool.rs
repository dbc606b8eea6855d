//! As many connections as the calls need. A call never waits inside one.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};

use super::connection::{Connection, Stream};
use super::dial::Dialer;
use crate::policy::Failure;
use crate::settings::Settings;

/// Well inside the five minutes after which the service, or a NAT, drops a connection.
const IDLE_TIMEOUT: Duration = Duration::from_secs(30);
/// Gives a service that is over its quota time to say so, before it gets every call at once.
const PAUSE_BEFORE_GROWING: Duration = Duration::from_millis(50);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(200);

pub struct Pool {
    dialer: Arc<Dialer>,
    max_connections: usize,
    max_calls: usize,
    /// Calls fill the first ones, so that the rest fall idle when the load drops.
    open: Vec<Member>,
    dialing: FuturesUnordered<BoxFuture<'static, Result<Connection, Failure>>>,
    last_dial_failed: bool,
}

struct Member {
    connection: Connection,
    max_streams: usize,
    last_used: Instant,
}

impl Pool {
    pub fn new(dialer: Dialer, settings: &Settings) -> Self {
        let mut pool = Self {
            dialer: Arc::new(dialer),
            max_connections: settings.max_connections.unwrap_or(usize::MAX),
            max_calls: settings.max_tasks,
            open: Vec::new(),
            dialing: FuturesUnordered::new(),
            last_dial_failed: false,
        };
        pool.grow();
        pool
    }

    pub fn tidy(&mut self, now: Instant) -> usize {
        self.open.retain_mut(|Member { connection, max_streams, last_used }| {
            *max_streams = connection.max_streams();
            connection.is_usable()
                && (connection.open_streams() > 0 || now < *last_used + IDLE_TIMEOUT)
        });
        self.open.len()
    }

    pub fn reserve(&mut self, now: Instant) -> Option<Stream> {
        let Some(member) =
            self.open.iter_mut().find(|m| m.connection.open_streams() < m.max_streams)
        else {
            self.grow();
            return None;
        };
        member.last_used = now;
        Some(member.connection.reserve())
    }

    /// Doubles the pool, as far as the in-flight limit can fill it.
    fn grow(&mut self) {
        let streams_each =
            self.open.iter().map(|member| member.max_streams).min().unwrap_or(1).max(1);
        let useful = self.max_calls.div_ceil(streams_each).min(self.max_connections);
        let (at_once, pause) = match self.open.len() {
            _ if self.last_dial_failed => (1, PAUSE_AFTER_FAILURE),
            0 => (1, Duration::ZERO),
            open => (open, PAUSE_BEFORE_GROWING),
        };
        if !self.dialing.is_empty() {
            return;
        }
        for _ in 0..at_once.min(useful.saturating_sub(self.open.len())) {
            let dialer = self.dialer.clone();
            let dial = async move {
                if !pause.is_zero() {
                    tokio::time::sleep(pause).await;
                }
                dialer.dial().await
            };
            self.dialing.push(dial.boxed());
        }
    }

    /// Ends with a dial. A failed one is an error only when no connection is left.
    pub async fn dialed(&mut self) -> Result<(), Failure> {
        let Some(dialed) = self.dialing.next().await else { return std::future::pending().await };
        self.last_dial_failed = dialed.is_err();
        match dialed {
            Ok(connection) => {
                self.open.push(Member { connection, max_streams: 0, last_used: Instant::now() })
            }
            Err(failure) if self.open.is_empty() => return Err(failure),
            Err(_) => {}
        }
        Ok(())
    }
}
