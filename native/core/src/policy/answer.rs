//! What a failed attempt means, and whom a refusal is about.
//!
//! In doubt the wider scope is taken: a failed job loses nothing, and a dropped row is gone.

use tonic::Code;

use super::{Failure, Load, Origin};
use crate::request::{Source, Sources};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Answer {
    /// The task exists already.
    Duplicate,
    /// It may pass, and says nothing against the task.
    Fault(Option<Load>),
    TokenRefused,
    Refused(Scope, Cause),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scope {
    Row,
    /// A row that carries a setting which the job no longer has.
    FormerSetting,
    /// A queue that rows chose.
    Queue,
    Sink,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cause {
    /// A rule about tasks.
    Task,
    /// An INVALID_ARGUMENT that might meet every row, above all one that we do not know.
    Unknown,
    QueueMissing,
    QueueDenied,
    /// A FAILED_PRECONDITION that does not say that the queue is missing.
    Precondition,
    /// Faults for longer than a task may wait, while other queues work.
    QueueUnavailable,
    QueueId,
    Location,
    Project,
    /// A NOT_FOUND that does not say which of the two.
    QueueOrAccountMissing,
    AccountMissing,
    AccountMalformed,
    ActAs,
    /// The caller may not use the service at all.
    Caller,
    /// The routing header or the deadline.
    Call,
    /// Something in between answered.
    Proxy,
    Setup,
    Unexpected,
}

impl Cause {
    /// A new queue needs a minute, and one that was long idle a few.
    pub fn is_missing_queue(self) -> bool {
        matches!(self, Self::QueueMissing | Self::QueueOrAccountMissing)
    }

    /// A grant takes a while to arrive too.
    pub fn may_pass(self) -> bool {
        self.is_missing_queue() || matches!(self, Self::QueueDenied | Self::Precondition)
    }
}

/// What an answer means depends on these too.
#[derive(Clone, Copy, Debug)]
pub struct Context {
    pub named: bool,
    pub sources: Sources,
    /// Whether this sender has created any task.
    pub has_created: bool,
}

/// Takes the failure as it came, before anything in it is hidden.
pub fn classify(failure: &Failure, context: Context) -> Answer {
    let refused = |cause| Answer::Refused(scope(cause, context.sources), cause);
    match (failure.origin, failure.code) {
        (Origin::Setup, _) => refused(Cause::Setup),
        (Origin::Network | Origin::TurnedAway, _)
        | (_, Code::Unavailable | Code::DeadlineExceeded) => Answer::Fault(Some(Load::Unwell)),
        (_, Code::ResourceExhausted) => Answer::Fault(Some(Load::OverQuota)),
        (Origin::Service, Code::AlreadyExists) if context.named => Answer::Duplicate,
        (Origin::Http, Code::Internal) => refused(Cause::Proxy),
        (
            _,
            Code::Internal | Code::Unknown | Code::Aborted | Code::Cancelled | Code::AlreadyExists,
        ) => Answer::Fault(None),
        (_, Code::Unauthenticated) => Answer::TokenRefused,
        (Origin::Http, _) => refused(Cause::Proxy),
        (Origin::Service, _) => refused(cause(failure, context)),
    }
}

fn scope(cause: Cause, sources: Sources) -> Scope {
    let account = sources.account.unwrap_or(Source::Job);
    let source = match cause {
        Cause::Task | Cause::Unknown if [sources.queue, account].contains(&Source::FormerJob) => {
            Source::FormerJob
        }
        Cause::Task | Cause::Unknown => return Scope::Row,
        Cause::QueueMissing
        | Cause::QueueDenied
        | Cause::Precondition
        | Cause::QueueUnavailable
        | Cause::QueueId => sources.queue,
        Cause::Location => sources.location,
        Cause::Project => sources.project,
        Cause::QueueOrAccountMissing if sources.queue == Source::FormerJob => Source::FormerJob,
        Cause::QueueOrAccountMissing
        | Cause::AccountMissing
        | Cause::AccountMalformed
        | Cause::ActAs => account,
        Cause::Caller | Cause::Call | Cause::Proxy | Cause::Setup | Cause::Unexpected => {
            Source::Job
        }
    };
    match source {
        Source::Job => Scope::Sink,
        Source::Row => Scope::Queue,
        Source::FormerJob => Scope::FormerSetting,
    }
}

type Phrases = &'static [(Cause, &'static [&'static str])];

const INVALID_ARGUMENT: Phrases = &[
    (
        Cause::Task,
        &[
            "payload_type is not set",
            "url is required",
            "url must start with",
            "body can only be set",
            "dispatchdeadline",
            "dispatch_deadline",
            "dispatch deadline",
            "too far in the future",
            "task size too large",
            "task id",
            "task name must be formatted",
            "same as the queue name",
            "invalid relative uri",
            "if instance is set",
            "must end with",
        ],
    ),
    // Past our own checks it is a clash with the queue's settings, which every row may have.
    (Cause::Unknown, &["retryconfig."]),
    (Cause::AccountMalformed, &["service_account_email"]),
    (Cause::QueueId, &["queue id"]),
    (Cause::Location, &["is not a valid location", "location must equal"]),
    (Cause::Project, &["invalid resource field value"]),
    (Cause::Call, &["request-params", "routing header", "deadline"]),
];

const NOT_FOUND: Phrases = &[
    (Cause::QueueMissing, &["queue"]),
    (Cause::AccountMissing, &["service account", "service_account", "gserviceaccount"]),
];

const FAILED_PRECONDITION: Phrases =
    &[(Cause::QueueMissing, &["queue does not exist", "queue with this name existed"])];

const PERMISSION_DENIED: Phrases = &[
    (Cause::QueueDenied, &["cloudtasks.tasks.create"]),
    (Cause::ActAs, &["actas"]),
    (
        Cause::Project,
        &["on resource project ", "has not been used in project", "appengine.applications.get"],
    ),
    (Cause::Caller, &["insufficient authentication scopes", "serviceusage.services.use"]),
];

fn cause(failure: &Failure, context: Context) -> Cause {
    match failure.reason.as_deref().unwrap_or_default() {
        "RESOURCE_PROJECT_INVALID"
        | "CONSUMER_INVALID"
        | "CONSUMER_SUSPENDED"
        | "SERVICE_DISABLED"
        | "BILLING_DISABLED" => return Cause::Project,
        "ACCESS_TOKEN_SCOPE_INSUFFICIENT" | "USER_PROJECT_DENIED" | "SECURITY_POLICY_VIOLATED" => {
            return Cause::Caller;
        }
        _ => {}
    }
    let text = failure.message.to_lowercase();
    let has_token = context.sources.account.is_some();
    match failure.code {
        Code::InvalidArgument => first(INVALID_ARGUMENT, &text).unwrap_or_else(|| {
            // These bare words are all that the service says of a malformed account.
            let is_bare = text.starts_with("request contains an invalid argument");
            match is_bare && has_token && !context.has_created {
                true => Cause::AccountMalformed,
                false => Cause::Unknown,
            }
        }),
        Code::NotFound if has_token => match first(NOT_FOUND, &text) {
            // An account's name may hold the word too.
            Some(Cause::QueueMissing) if text.contains("gserviceaccount") => Cause::AccountMissing,
            cause => cause.unwrap_or(Cause::QueueOrAccountMissing),
        },
        Code::NotFound => Cause::QueueMissing,
        Code::FailedPrecondition => {
            first(FAILED_PRECONDITION, &text).unwrap_or(Cause::Precondition)
        }
        Code::PermissionDenied => first(PERMISSION_DENIED, &text).unwrap_or(Cause::QueueDenied),
        _ => Cause::Unexpected,
    }
}

/// The cause whose phrase comes first, since what follows it may repeat anything of a row's.
fn first(phrases: Phrases, text: &str) -> Option<Cause> {
    let found = phrases.iter().flat_map(|(cause, phrases)| {
        phrases.iter().filter_map(move |phrase| Some((text.find(phrase)?, *cause)))
    });
    found.min_by_key(|(at, _)| *at).map(|(_, cause)| cause)
}

#[cfg(test)]
mod tests;
