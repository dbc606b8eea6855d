//! What the log says, why a task is a bad row or the job fails, and what fixes it.

use std::sync::Arc;

use crate::policy::{Cause, FailedCall, Refusal, Scope, Why, grace};
use crate::request::{FailedTask, Source, Task};
use crate::settings::{Queue, Settings};
use crate::text::{self, quoted};
use crate::wire::Field;

/// The end of a task that no failure policy may discard.
#[derive(Debug)]
pub struct Stop {
    pub why: Why,
    pub call: FailedCall,
}

impl Stop {
    pub fn explain(&self, settings: &Settings, caller: &str) -> String {
        let (task, attempts) = (&self.call.pending.task, self.call.pending.attempts.total());
        let answer = self.call.safe_text();
        let (failed, name) = (task.failed(), |key| settings.names.option(key));
        let advice = Advice { task, failed: &failed, settings };
        let fix = match self.why {
            Why::Refused(cause) if cause.is_missing_queue() => {
                format!("The queue was not found ({attempts} attempts). {}", advice.on(cause))
            }
            Why::Refused(cause) => advice.on(cause),
            Why::CircuitBreaker(cause) => format!(
                "Such refusals came {} times{} with no task created, so they may be about every row: the circuit breaker \
                 fails the job under every failure policy. {} If they are the rows' own, raise {}, or set it to 0.",
                settings.recovery.max_consecutive_refusals.unwrap_or_default(),
                if task.batch_rows > 1 && !settings.keeps_bad_rows {
                    ", counting each row of a batch,"
                } else {
                    ""
                },
                advice.on(cause),
                name("sink.recovery.max-consecutive-refusals"),
            ),
            Why::RefusedTokens => format!(
                "New tokens were refused too ({attempts} attempts). Check that the key is still valid and the clock is right."
            ),
            Why::MaxAttempts => format!(
                "Gave up after {attempts} attempts; raise {} to keep trying.",
                name("sink.recovery.max-attempts")
            ),
            Why::Timeout => format!(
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

pub fn first_duplicate(task: &Task) -> String {
    format!(
        "A task was de-duplicated, since its name is taken: {}. That is expected after a retry or a restart, \
         but a task id that is reused for new work drops that work. tasksDeduplicated counts further ones.",
        task.failed().identify()
    )
}

pub fn retrying(call: &FailedCall, others: usize) -> String {
    let (queue, answer) = (&call.pending.task.queue.name, call.safe_text());
    format!("Retrying a task for queue {queue}, with {others} others in backoff, after {answer}.")
}

pub fn given_up(queue: &Queue, refusal: &Refusal) -> String {
    let (queue, reason) = (&queue.name, &refusal.reason);
    format!("Rows for queue {queue} are bad rows until it takes a task again. {reason}")
}

pub fn refusal(call: &FailedCall, scope: Scope, cause: Cause, settings: &Settings) -> Arc<Refusal> {
    let (task, failed) = (&call.pending.task, call.pending.task.failed());
    let answer = call.failure.hiding(failed.private_texts());
    let answer = format!("Cloud Tasks refused the task with {answer}.");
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
        (_, Cause::QueueUnavailable) => ("queue-unavailable", format!("{answer} {}", advice())),
        _ if cause.may_pass() => (
            match cause {
                Cause::QueueDenied => "queue-denied",
                Cause::Precondition => "queue-unavailable",
                _ => "queue-not-found",
            },
            format!(
                "{answer} The queue has refused tasks for longer than {} ({}). {}",
                settings.names.option("sink.recovery.queue-grace"),
                text::duration(grace(cause, &settings.recovery)),
                advice()
            ),
        ),
        _ => ("bad-queue", format!("{answer} {}", advice())),
    };
    Arc::new(Refusal { code, reason })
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
            Cause::Precondition => format!("Mend what the answer names, or correct {queue}."),
            Cause::QueueUnavailable => format!(
                "Other queues work, and this one has failed for as long as {} ({}) or {} allows. A call that failed \
                 may still have created the task.",
                names.option("sink.recovery.timeout"),
                text::duration(self.settings.recovery.timeout),
                names.option("sink.recovery.max-attempts"),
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
