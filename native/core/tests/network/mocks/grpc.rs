//! CreateTask on bare HTTP/2, so that a test can misbehave below gRPC.

use std::collections::HashSet;
use std::net::SocketAddr;
use std::sync::Arc;

use bytes::Bytes;
use googleapis_tonic_google_cloud_tasks_v2::google::cloud::tasks::v2::{
    CreateTaskRequest, GetQueueRequest, task::MessageType,
};
use h2::RecvStream;
use h2::server::SendResponse;
use http::{HeaderMap, Request, Response};
use parking_lot::Mutex;
use prost::Message;
use tokio::sync::{mpsc, watch};
use tonic::Code;

use super::{Security, going_away, listen, tls};

const MAX_STREAMS: u32 = 100;

#[derive(Clone)]
pub struct Call {
    pub number: usize,
    pub connection: usize,
    pub headers: HeaderMap,
    /// The task's URL, or the name of the queue that is looked up.
    pub url: String,
}

impl Call {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    pub fn token(&self) -> &str {
        self.header("authorization").strip_prefix("Bearer ").unwrap_or_default()
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Answer {
    Created,
    CreatedOnceReleased,
    CreatedThenGoAway,
    Status(Code),
    /// With these bytes as its `grpc-message`.
    StatusWithText(Code, &'static [u8]),
    /// With a page of HTML, as a proxy or a front end writes it.
    HttpStatus(u16),
    /// The head of a good reply, this message, and these trailers if there are any.
    Raw(&'static [u8], &'static [(&'static str, &'static str)]),
    Never,
    ResetStream(h2::Reason),
    ResetStreamAfterHeaders,
    AbruptGoAway,
    DropConnection,
    /// The connection stays open, and is never read or written again.
    FallSilent,
}

pub struct Service {
    pub address: SocketAddr,
    state: Arc<State>,
}

struct State {
    script: Box<dyn Fn(&Call) -> Answer + Send + Sync>,
    calls: Mutex<Vec<Call>>,
    created: Mutex<HashSet<String>>,
    open_connections: Mutex<usize>,
    released: watch::Sender<bool>,
}

impl Service {
    pub fn start(
        security: Security,
        script: impl Fn(&Call) -> Answer + Send + Sync + 'static,
    ) -> Self {
        Self::after_go_aways(0, security, script)
    }

    /// So many connections come first, each of which meets its first call with a GOAWAY.
    pub fn after_go_aways(
        go_aways: usize,
        security: Security,
        script: impl Fn(&Call) -> Answer + Send + Sync + 'static,
    ) -> Self {
        let state = Arc::new(State {
            script: Box::new(script),
            calls: Mutex::default(),
            created: Mutex::default(),
            open_connections: Mutex::default(),
            released: watch::Sender::new(false),
        });
        let shared = state.clone();
        let address = listen(move |socket, connection| {
            let state = shared.clone();
            async move {
                *state.open_connections.lock() += 1;
                match connection < go_aways {
                    true => going_away::serve(socket).await,
                    false => state.clone().serve(socket, security, connection).await,
                };
                *state.open_connections.lock() -= 1;
            }
        });
        Self { address, state }
    }

    pub fn endpoint(&self) -> String {
        self.address.to_string()
    }

    pub fn calls(&self) -> Vec<Call> {
        self.state.calls.lock().clone()
    }

    /// How many different tasks got OK.
    pub fn created(&self) -> usize {
        self.state.created.lock().len()
    }

    pub fn open_connections(&self) -> usize {
        *self.state.open_connections.lock()
    }

    pub fn release(&self) {
        self.state.released.send_replace(true);
    }
}

impl State {
    async fn serve(
        self: Arc<Self>,
        socket: tokio::net::TcpStream,
        security: Security,
        connection: usize,
    ) -> Option<()> {
        let socket = tls::accept(socket, security, "h2").await?;
        let handshake =
            h2::server::Builder::new().max_concurrent_streams(MAX_STREAMS).handshake(socket);
        let mut h2 = handshake.await.ok()?;
        let (answered, mut answers) = mpsc::unbounded_channel();
        loop {
            tokio::select! {
                biased;
                Some((answer, _reply)) = answers.recv() => match answer {
                    Answer::CreatedThenGoAway => h2.graceful_shutdown(),
                    Answer::AbruptGoAway => h2.abrupt_shutdown(h2::Reason::ENHANCE_YOUR_CALM),
                    Answer::DropConnection => return None,
                    Answer::FallSilent => std::future::pending().await,
                    _ => {}
                },
                accepted = h2.accept() => {
                    let (request, mut reply) = accepted?.ok()?;
                    let (state, answered) = (self.clone(), answered.clone());
                    tokio::spawn(async move {
                        let answer = state.answer(request, &mut reply, connection).await?;
                        answered.send((answer, reply)).ok()
                    });
                }
            }
        }
    }

    async fn answer(
        &self,
        request: Request<RecvStream>,
        reply: &mut SendResponse<Bytes>,
        connection: usize,
    ) -> Option<Answer> {
        let call = self.read(request, connection).await?;
        let answer = (self.script)(&call);
        let head = || Response::builder().header("content-type", "application/grpc");
        match answer {
            Answer::Created | Answer::CreatedOnceReleased | Answer::CreatedThenGoAway => {
                if answer == Answer::CreatedOnceReleased {
                    self.released.subscribe().wait_for(|released| *released).await.ok()?;
                }
                let mut body = reply.send_response(head().body(()).unwrap(), false).ok()?;
                self.created.lock().insert(call.url);
                body.send_data(Bytes::from_static(&[0; 5]), false).ok()?;
                body.send_trailers(HeaderMap::from_iter([(
                    "grpc-status".parse().unwrap(),
                    0.into(),
                )]))
                .ok()?;
            }
            Answer::Status(code) | Answer::StatusWithText(code, _) => {
                let mut head = head().header("grpc-status", code as i32);
                if let Answer::StatusWithText(_, text) = answer {
                    head = head.header("grpc-message", text);
                }
                reply.send_response(head.body(()).unwrap(), true).ok()?;
            }
            Answer::HttpStatus(status) => {
                let head = Response::builder().status(status).header("content-type", "text/html");
                let mut page = reply.send_response(head.body(()).unwrap(), false).ok()?;
                page.send_data("<html><title>Error</title></html>".into(), true).ok()?;
            }
            Answer::Raw(message, trailers) => {
                let mut body = reply.send_response(head().body(()).unwrap(), false).ok()?;
                body.send_data(message.into(), trailers.is_empty()).ok()?;
                let trailers = trailers
                    .iter()
                    .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
                body.send_trailers(trailers.collect()).ok()?;
            }
            Answer::Never => std::future::pending().await,
            Answer::ResetStream(reason) => reply.send_reset(reason),
            Answer::ResetStreamAfterHeaders => {
                let mut body = reply.send_response(head().body(()).unwrap(), false).ok()?;
                tokio::task::yield_now().await;
                body.send_reset(h2::Reason::NO_ERROR);
            }
            Answer::AbruptGoAway | Answer::DropConnection | Answer::FallSilent => {}
        }
        Some(answer)
    }

    async fn read(&self, request: Request<RecvStream>, connection: usize) -> Option<Call> {
        let (head, mut body) = request.into_parts();
        let mut bytes = Vec::new();
        while let Some(data) = body.data().await {
            let data = data.ok()?;
            body.flow_control().release_capacity(data.len()).ok()?;
            bytes.extend(data);
        }
        let url = match head.uri.path().strip_prefix("/google.cloud.tasks.") {
            Some("v2beta3.CloudTasks/GetQueue") => GetQueueRequest::decode(&bytes[5..]).ok()?.name,
            Some("v2.CloudTasks/CreateTask") => {
                match CreateTaskRequest::decode(&bytes[5..]).ok()?.task?.message_type? {
                    MessageType::HttpRequest(target) => target.url,
                    MessageType::AppEngineHttpRequest(_) => return None,
                }
            }
            _ => panic!("a call of {}", head.uri),
        };
        let mut calls = self.calls.lock();
        let call = Call { number: calls.len(), connection, headers: head.headers, url };
        calls.push(call.clone());
        Some(call)
    }
}
