//! Connections, credentials and the gRPC calls themselves.

mod calls;
mod connection;
mod cork;
mod create;
mod credentials;
mod dial;
mod grpc;
mod lookup;
mod pool;
mod proxy;
mod retention;
mod secrets;
mod small_file;
mod status;
mod tokens;

use std::sync::Arc;
use std::time::Instant;

use futures_util::FutureExt;
use http::header::{CONTENT_TYPE, TE, USER_AGENT};
use http::{HeaderMap, HeaderName, HeaderValue};

pub use calls::{Attempt, Calls};
use calls::{Call, Progress};
use connection::Stream;
use lookup::Lookup;
use pool::Pool;
use retention::Retention;
pub use secrets::Secrets;
use tokens::{TokenId, Tokens};

use crate::policy::Failure;
use crate::request::Task;
use crate::settings::Settings;

const AGENT: &str = concat!("flink-connector-cloud-tasks/", env!("CARGO_PKG_VERSION"));

pub struct Transport {
    pool: Pool,
    tokens: Tokens,
    secrets: Secrets,
    retention: Option<Arc<Retention>>,
    /// Waits for the first connection and token.
    lookup: Option<Lookup>,
    reads_names: bool,
}

impl Transport {
    /// Starts on the first connection and token. Needs a runtime.
    pub fn new(settings: &Settings, secrets: Secrets) -> Result<Self, String> {
        // google-cloud-auth takes the process's provider. It is set already for a second client.
        #[expect(deprecated, reason = "aws-lc adds post-quantum key exchange, and megabytes")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        secrets.watch_files();
        let retention = settings.staged.as_ref().and_then(|staged| staged.retention_to_verify);
        Ok(Self {
            pool: Pool::new(dial::Dialer::new(&settings.service)?, settings),
            tokens: Tokens::new(&settings.service, headers_of_every_call(settings))?,
            secrets,
            retention: retention.map(|needed| Arc::new(Retention::new(needed, &settings.names))),
            lookup: Lookup::wanted_by(settings),
            reads_names: settings.audits,
        })
    }

    /// Closes dead and idle connections, and returns how many are left.
    pub fn tidy(&mut self, now: Instant) -> usize {
        self.pool.tidy(now)
    }

    /// Starts the look-up of the sink's queue, if one is still wanted and a stream is free.
    pub fn look_up_queue(&mut self, now: Instant) {
        if self.lookup.is_some()
            && let Some(stream) = self.reserve(now)
            && let Some(lookup) = self.lookup.take()
        {
            tokio::spawn(lookup.warn(stream, self.tokens.current().1));
        }
    }

    /// A stream on which a call can start at once. Without one, `prepared` tells when to ask again.
    pub fn reserve(&mut self, now: Instant) -> Option<Stream> {
        let has_token = self.tokens.ensure_fresh(now);
        self.pool.reserve(now).filter(|_| has_token)
    }

    /// Ends when a connection or token has come. An error means that nothing can be sent.
    pub async fn prepared(&mut self) -> Result<(), Failure> {
        let prepared = tokio::select! {
            dialed = self.pool.dialed() => dialed,
            fetched = self.tokens.fetched() => fetched,
        };
        // The look-up alone is no reason to keep trying.
        prepared.inspect_err(|_| self.lookup = None)
    }

    pub fn create(&self, stream: Stream, task: &Task) -> Call {
        let (token, mut headers) = self.tokens.current();
        // `insert` would grow a full map, even for a name that is in it.
        *headers.get_mut(grpc::ROUTING).expect("every call has it") = task.queue.routing.clone();
        let secrets = self.secrets.current();
        let suffix = secrets.as_ref().map(|secrets| secrets.suffix(task)).unwrap_or_default();
        let (request, reads_name) = (task.request.clone(), self.reads_names && !task.named);
        let progress = match self
            .retention
            .as_ref()
            .filter(|retention| !retention.is_verified(&task.queue))
        {
            None => match create::send(stream.channel(), headers, request, suffix, reads_name) {
                Ok(reply) => Progress::Sent(reply),
                Err(failure) => Progress::Unsent(std::future::ready(Err(failure)).boxed()),
            },
            Some(retention) => {
                let (retention, queue, channel) =
                    (retention.clone(), task.queue.clone(), stream.channel().clone());
                Progress::Unsent(Box::pin(async move {
                    retention
                        .verify(&queue, grpc::Call { channel: &channel, headers: headers.clone() })
                        .await?;
                    create::send(&channel, headers, request, suffix, reads_name)
                }))
            }
        };
        Call { stream, progress, token, secrets: secrets.map(|secrets| secrets.texts.clone()) }
    }

    pub fn discard_token(&mut self, refused: TokenId) {
        self.tokens.discard(refused);
    }

    /// Who the service sees, for messages.
    pub async fn caller(&self) -> String {
        self.tokens.caller().await
    }
}

fn headers_of_every_call(settings: &Settings) -> HeaderMap {
    let timeout = format!("{}m", settings.call_timeout().as_millis());
    HeaderMap::from_iter([
        (TE, HeaderValue::from_static("trailers")),
        (CONTENT_TYPE, HeaderValue::from_static("application/grpc")),
        (USER_AGENT, HeaderValue::from_static(AGENT)),
        (
            HeaderName::from_static("grpc-timeout"),
            timeout.try_into().expect("a number is a header value"),
        ),
        // Each call replaces it, and so never has to grow its copy of the map.
        (grpc::ROUTING, HeaderValue::from_static("")),
    ])
}
