//! The exactly-once committer: creates the tasks of a completed checkpoint, and decides about those
//! that are too old to be sent again safely.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::ledger::{Ledger, Side};
use super::sink::Sink;
use crate::Error;
use crate::policy::{COMMITTERS, Pending};
use crate::request::{AuditEvent, AuditLog};
use crate::sender::{Goal, Sender, Status};
use crate::settings::ExpiryPolicy;
use crate::wire::envelope::{self, damaged};
use crate::wire::{Measure, Report};

const EXPIRED_COUNTERS: [(ExpiryPolicy, &str); 4] = [
    (ExpiryPolicy::Fail, "expiredTasksFailed"),
    (ExpiryPolicy::AssumeCommitted, "expiredTasksAssumedCommitted"),
    (ExpiryPolicy::CreateAnyway, "expiredTasksCreatedAnyway"),
    (ExpiryPolicy::Drop, "expiredTasksDropped"),
];

pub struct CommitRole {
    sink: Sink,
    sender: Sender,
    ledger: Arc<Ledger>,
    audit: Option<AuditLog>,
    under_way: Option<Commit>,
}

struct Commit {
    started: Instant,
    envelopes: Vec<u32>,
    tasks: usize,
    expired: usize,
}

impl CommitRole {
    pub fn open(description: &[u8]) -> Result<Self, Error> {
        let sink = Sink::open(description)?;
        let ledger = Ledger::of(&sink, Side::Committer)?;
        let sender = Sender::start(sink.settings.clone(), sink.secrets.clone(), &COMMITTERS)?;
        ledger.committers_logs.get_or_init(|| sender.logs.clone());
        Ok(Self { audit: AuditLog::of(&sink.settings), sink, sender, ledger, under_way: None })
    }

    /// The status says whether there is room for another envelope.
    pub fn commit(&mut self, envelope: &[u8]) -> Result<Status, Error> {
        let tasks = self.sink.unpack(envelope)?;
        if tasks.iter().any(|(task, ..)| !task.named) {
            return Err(Error::Failed(damaged("a task has no name")));
        }
        let commit = self.under_way.get_or_insert_with(|| Commit {
            started: Instant::now(),
            envelopes: Vec::new(),
            tasks: 0,
            expired: 0,
        });
        commit.envelopes.push(envelope::id(envelope));
        commit.tasks += tasks.len();
        // A later job can shorten a deadline, and cannot extend it.
        let budget = self.ledger.staged.replay_budget.as_millis() as i64;
        let mut status = Status::default();
        for (task, staged_at, deadline) in tasks {
            let deadline = deadline.min(staged_at.saturating_add(budget));
            status = self
                .sender
                .shared
                .submit(Pending::new(task, Some(deadline)).taken_at(staged_at), false);
        }
        Ok(status)
    }

    /// The commit ends when it is flushed. Tasks in doubt fail it then, once all are counted.
    pub fn wait(&mut self, goal: Goal, timeout: Duration) -> Status {
        let status = self.sender.shared.wait(goal, Instant::now() + timeout);
        let Some(commit) = self.under_way.take_if(|_| goal == Goal::Flushed && !status.busy) else {
            return status;
        };
        if commit.expired > 0 && self.ledger.staged.expiry == ExpiryPolicy::Fail {
            self.sender.shared.fail(in_doubt(commit.expired));
            return Status { busy: true, must_poll: true };
        }
        let sent = commit.tasks - commit.expired;
        self.ledger.committed(&commit.envelopes, sent, commit.started.elapsed());
        status
    }

    pub fn poll(&mut self, now_millis: i64) -> Report {
        let (mut report, mut expired) = (Report::default(), Vec::new());
        self.sender.report(&mut report, now_millis, |task| expired.push(task));
        for (policy, name) in EXPIRED_COUNTERS {
            let count = if policy == self.ledger.staged.expiry { expired.len() } else { 0 };
            report.counters.push(Measure::new(&[name], count));
        }
        expired.into_iter().for_each(|task| self.expire(task, now_millis, &mut report));
        self.audit.iter_mut().for_each(|log| log.report(now_millis, &mut report));
        report
    }

    fn expire(&mut self, pending: Pending, now_millis: i64, report: &mut Report) {
        let commit = self.under_way.as_mut().expect("a commit ends only when it has no task left");
        let fate = match self.ledger.staged.expiry {
            ExpiryPolicy::Fail => None,
            ExpiryPolicy::CreateAnyway => {
                let again = Pending::new(pending.task, None).taken_at(pending.taken_at_millis);
                self.sender.shared.submit(Pending { counted: true, ..again }, false);
                Some("they are created, and may double")
            }
            ExpiryPolicy::AssumeCommitted | ExpiryPolicy::Drop => {
                if let Some(log) = &mut self.audit {
                    log.add_task(AuditEvent::Skipped, &pending.task, None, now_millis);
                }
                Some("they are not sent")
            }
        };
        report.skipped_tasks = self.ledger.staged.expiry != ExpiryPolicy::CreateAnyway;
        if let Some(fate) = fate.filter(|_| commit.expired == 0) {
            report.warnings.push(format!(
                "Staged tasks are past their replay deadline. As 'sink.staged.expired-envelope-policy' asks, {fate}."
            ));
        }
        commit.expired += 1;
    }
}

fn in_doubt(tasks: usize) -> String {
    format!(
        "Cannot commit: {tasks} staged tasks are in doubt. They are past their replay deadline, so Cloud Tasks may \
         have forgotten their names and cannot tell which of them exist, and no receipt says that their commit \
         finished. Restore with \
         'sink.staged.expired-envelope-policy' set to 'create-anyway', which loses none and may double each; \
         'assume-committed', which loses those that were never created and is safe only after a stop-with-savepoint \
         that finished; or 'drop', which gives them up. Like 'assume-committed', --allowNonRestoredState discards \
         them, and is safe only after a stop that finished."
    )
}
