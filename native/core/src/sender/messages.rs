//! Why a task is a bad row or the job fails, and what fixes it.

use crate::policy::{Cause, Exhausted, Failure, Pending, Refusal, Scope};
use crate::request::{FailedTask, Source, Task};
use crate::settings::Settings;
use crate::text::{self, quoted};
use crate::wire::Field;

/// The end of a task that no failure policy may discard.
#[derive(Debug)]
pub struct Stop {
    why: Why,
    /// Safe to log.
    answer: String,
    task: Task,
    attempts: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Why {
    Refused(Cause),
    Backstop(Cause),
    Exhausted(Exhausted),
}

impl Stop {
    pub fn new(why: Why, failure: &Failure, pending: &Pending) -> Box<Self> {
        let (task, attempts) = (pending.task.clone(), pending.history.attempts());
        let answer = failure.hiding(task.failed().private_texts());
        Box::new(Self { why, answer, task, attempts })
    }

    pub fn explain(&self, settings: &Settings, caller: &str) -> String {
        let Self { answer, attempts, task, .. } = self;
        let (failed, name) = (task.failed(), |key| settings.names.option(key));
        let advice = Advice { task, failed: &failed, settings };
        let fix = match self.why {
            Why::Refused(cause) if cause.is_missing_queue() => {
                format!("The queue was not found ({attempts} attempts). {}", advice.on(cause))
            }
            Why::Refused(cause) => advice.on(cause),
            Why::Backstop(cause) => format!(
                "Such refusals came {} times with no task created, so they may be about every row, and no failure \
                 policy applies. {} If they are the rows' own, raise {}, or set it to 0.",
                settings.recovery.max_consecutive_refusals.unwrap_or_default(),
                advice.on(cause),
                name("sink.recovery.max-consecutive-refusals"),
            ),
            Why::Exhausted(Exhausted::Tokens) => format!(
                "New tokens were refused too ({attempts} attempts). Check that the key is still valid and the clock is right."
            ),
            Why::Exhausted(Exhausted::Attempts) => format!(
                "Gave up after {attempts} attempts; raise {} to keep trying.",
                name("sink.recovery.max-attempts")
            ),
            Why::Exhausted(Exhausted::Time) => format!(
                "Gave up after {} ({attempts} attempts); raise {} to keep trying.",
                text::duration(settings.recovery.timeout),
                name("sink.recovery.timeout")
            ),
        };
        format!(
            "Cannot create a task in queue {} as {caller}: {answer}. {fix} The row: {}.",
            failed.queue,
            failed.identify()
        )
    }
}

pub fn refusal(
    scope: Scope,
    cause: Cause,
    failure: &Failure,
    pending: &Pending,
    settings: &Settings,
) -> Refusal {
    let (task, failed) = (&pending.task, pending.task.failed());
    let answer =
        format!("Cloud Tasks refused the task with {}.", failure.hiding(failed.private_texts()));
    let advice = || Advice { task, failed: &failed, settings }.on(cause);
    let (code, reason) = match (scope, cause) {
        (Scope::Row, _) | (_, Cause::Task) => ("refused", answer),
        (Scope::FormerSetting, _) => (
            "former-setting",
            format!(
                "{answer} It comes from a checkpoint, with a queue or token account that the job no longer has. \
                 It is a bad row, since sent with another it could exist twice; 'dead-letter' keeps it."
            ),
        ),
        _ if cause.may_pass() => (
            if cause == Cause::QueueDenied { "queue-denied" } else { "queue-not-found" },
            format!(
                "{answer} The queue has refused tasks for longer than {} ({}). {}",
                settings.names.option("sink.recovery.queue-grace"),
                text::duration(settings.recovery.queue_grace),
                advice()
            ),
        ),
        _ => ("bad-queue", format!("{answer} {}", advice())),
    };
    Refusal { cause, code, reason }
}

struct Advice<'a> {
    task: &'a Task,
    failed: &'a FailedTask,
    settings: &'a Settings,
}

impl Advice<'_> {
    fn on(&self, cause: Cause) -> String {
        let names = &self.settings.names;
        let sources = self.task.sources(&self.settings.queues);
        let given = |source, keys: &[&str]| match source {
            Source::Row => names.source(Field::Queue),
            _ => names.queue_options(keys),
        };
        let queue = given(sources.queue, &["project", "location", "queue"]);
        let (account, account_option) =
            (self.failed.account().unwrap_or("the token's account"), self.account_option());
        match cause {
            Cause::QueueMissing => format!("Create the queue, or correct {queue}."),
            Cause::QueueOrAccountMissing => format!(
                "Create the queue, or correct {queue}. A missing service account gives the same answer, so check \
                 {account_option} too."
            ),
            Cause::QueueDenied => format!(
                "Check {queue}, and grant the caller roles/cloudtasks.enqueuer on the queue{}.",
                (self.failed.account())
                    .map_or_else(String::new, |_| format!(" and roles/iam.serviceAccountUser (actAs) on {account}"))
            ),
            Cause::QueueId => format!("Correct {}.", given(sources.queue, &["queue"])),
            Cause::Location => {
                format!("Correct {} to the queue's region, such as us-central1.", given(sources.location, &["location"]))
            }
            Cause::Project => format!(
                "Correct {}, or see that the project has billing and the Cloud Tasks API and lets the caller in.",
                given(sources.project, &["project"])
            ),
            Cause::AccountMissing => format!(
                "Service account {account} was not found. Create it in the queue's project, or correct {account_option}."
            ),
            Cause::AccountMalformed => format!("The service says this of a malformed account, so check {account_option}."),
            Cause::ActAs => format!(
                "The caller needs iam.serviceAccounts.actAs on {account}: grant it roles/iam.serviceAccountUser \
                 there, or correct {account_option}."
            ),
            Cause::Caller => "Check the scopes and the quota project of the caller's credentials.".into(),
            Cause::Call => "This is about the call and not the row, so no failure policy applies. Check for a proxy \
                that changes the routing header or the deadline, and otherwise report a bug.".into(),
            Cause::Proxy | Cause::Unexpected => format!(
                "Check that {} serves the Cloud Tasks v2 API, and that any proxy lets gRPC through to it.",
                self.settings.service.origin
            ),
            Cause::Setup => "No retry can mend this.".into(),
            Cause::Task | Cause::Unknown => format!("Check what all rows share, such as {queue}."),
        }
    }

    fn account_option(&self) -> String {
        let kind = if self.failed.record.oauth_email.is_some() { "oauth" } else { "oidc" };
        let option = self.settings.names.option(&format!("http.{kind}.service-account-email"));
        format!("{option} = {}", quoted(self.failed.account().unwrap_or_default()))
    }
}
