//! An attempt that created no task.

use std::fmt::{self, Debug, Display};
use std::sync::Arc;
use std::time::Duration;

use tonic::Code;

use crate::text::{hide, one_line};

#[derive(Clone)]
pub struct Failure {
    pub origin: Origin,
    pub code: Code,
    /// As it came, so it may repeat a secret.
    pub message: String,
    /// From the service's `ErrorInfo`.
    pub reason: Option<String>,
    /// From the service's `RetryInfo`.
    pub retry_after: Option<Duration>,
    /// The secrets that the call carried, which `Display` leaves out.
    pub secrets: Option<Arc<[String]>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Origin {
    /// The service's answer to CreateTask.
    Service,
    /// An HTTP error without a gRPC status, as from a proxy. The code is gRPC's for that error.
    Http,
    /// No answer: a reset, a timeout, or a token server that is down.
    Network,
    /// The call never ran: its stream was refused, or came after the last that a GOAWAY allowed.
    TurnedAway,
    /// Something that only the operator can mend. The message says what.
    Setup,
}

impl Failure {
    pub fn new(origin: Origin, code: Code, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { origin, code, message, reason: None, retry_after: None, secrets: None }
    }

    pub fn unreachable(message: impl Into<String>) -> Self {
        Self::new(Origin::Network, Code::Unavailable, message)
    }

    /// For a message, without the secrets or any of these other texts.
    pub fn hiding<'a>(&'a self, texts: impl Iterator<Item = &'a str>) -> String {
        let secrets = self.secrets.iter().flat_map(|secrets| secrets.iter()).map(String::as_str);
        let message = hide(&self.message, secrets.chain(texts));
        format!("{}: {}", code_name(self.code), one_line(message.trim_end_matches('.'), 1500))
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.hiding(std::iter::empty()))
    }
}

impl Debug for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        Display::fmt(self, f)
    }
}

pub fn code_name(code: Code) -> &'static str {
    use googleapis_tonic_google_rpc::google::rpc;
    rpc::Code::try_from(code as i32).unwrap_or(rpc::Code::Unknown).as_str_name()
}
