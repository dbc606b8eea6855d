//! The exactly-once writer: sends nothing, and packs named requests for the next checkpoint.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::intake::Intake;
use super::ledger::Ledger;
use super::sink::Sink;
use super::writer::Writer;
use crate::Error;
use crate::policy::CEILING;
use crate::request::{Body, Task};
use crate::sender::{Counters, Goal, Status};
use crate::wire::envelope::{self, Packer};
use crate::wire::{Measure, Report};

/// Nothing wakes a paced writer, so it looks again this often.
const PACING_STEP: Duration = Duration::from_millis(2);

pub struct StageRole {
    sink: Sink,
    intake: Intake,
    ledger: Arc<Ledger>,
    open: Packer,
    sealed: VecDeque<Vec<u8>>,
    last_taken: Option<u32>,
    counters: Counters,
    fatal: Option<String>,
}

impl StageRole {
    pub fn open(sink: Sink) -> Result<Self, Error> {
        Ok(Self {
            intake: Intake::new(&sink),
            ledger: Ledger::of(&sink)?,
            counters: Counters::new(&sink.settings),
            sink,
            open: Packer::default(),
            sealed: VecDeque::new(),
            last_taken: None,
            fatal: None,
        })
    }

    fn stage(&mut self, task: Option<Task>, now_millis: i64) -> Status {
        let now = Instant::now();
        let Some(task) = task else { return self.status(Goal::Room, now) };
        self.counters.count_task(&task);
        let mut allowance = self.ledger.allowance.lock();
        allowance.stage(&task.queue, task.request.len(), now);
        if allowance.is_past_ceiling() {
            let (option, all) =
                (self.sink.settings.names.option("sink.staged.max-bytes"), allowance.uncommitted());
            self.fatal = Some(format!(
                "Cannot stage more tasks: {} tasks of {} bytes wait for a checkpoint to complete, which is past the \
                 ceiling of {CEILING} times {option} ({} bytes). If checkpoints fail, mend that. Otherwise raise {option} \
                 and give each subtask {CEILING} times as much heap and off-heap memory, or let barriers through sooner \
                 with unaligned checkpoints or buffer debloating.",
                all.tasks, all.bytes, self.ledger.staged.max_bytes,
            ));
        }
        drop(allowance);
        let deadline =
            now_millis.saturating_add(self.ledger.staged.replay_budget.as_millis() as i64);
        self.sealed.extend(self.open.add(&task.into_stored(now_millis, deadline)));
        self.status(Goal::Room, now)
    }

    fn status(&self, goal: Goal, now: Instant) -> Status {
        let failed = self.fatal.is_some();
        let busy = failed || (goal == Goal::Room && !self.ledger.allowance.lock().has_room(now));
        self.intake.add_to(Status { busy, must_poll: failed })
    }
}

impl Writer for StageRole {
    fn write(
        &mut self,
        record: &[u8],
        body: Option<&dyn Body>,
        now_millis: i64,
    ) -> Result<Status, Error> {
        let task = self.intake.row(record, body, now_millis)?;
        Ok(self.stage(task, now_millis))
    }

    fn write_held(&mut self, record: Vec<u8>, now_millis: i64) -> Result<Status, Error> {
        let task = self.intake.held(record, now_millis)?;
        Ok(self.stage(task, now_millis))
    }

    /// The job was at-least-once when it took the checkpoint.
    fn restore(&mut self, envelope: &[u8], now_millis: i64) -> Result<(), Error> {
        for (task, ..) in self.sink.unpack(envelope)? {
            self.stage(Some(task.into_named()), now_millis);
        }
        Ok(())
    }

    /// The commit comes after the savepoint, so its pace cannot make that expire.
    fn start_drain(&mut self, _: u64) {
        self.ledger.allowance.lock().start_drain();
    }

    fn wait(&mut self, goal: Goal, timeout: Duration) -> Status {
        let status = self.status(goal, Instant::now());
        if !status.busy || status.must_poll {
            return status;
        }
        std::thread::sleep(timeout.min(PACING_STEP));
        self.status(goal, Instant::now())
    }

    fn poll(&mut self, _: i64) -> Report {
        let mut report = Report { fatal: self.fatal.clone(), ..self.intake.start_report() };
        self.counters.report(&mut report);
        if let Some(logs) = self.ledger.committers_logs.get() {
            logs.drain_into(&mut report);
        }
        let (amount, age) = self.ledger.allowance.lock().since_barrier(Instant::now());
        let budget = self.ledger.staged.replay_budget.saturating_sub(age);
        report.gauges.extend([
            Measure::new(&["stagedTasks"], amount.tasks),
            Measure::new(&["stagedBytes"], amount.bytes),
            Measure::new(&["oldestStagedTaskAgeMillis"], age.as_millis()),
            Measure::new(&["stagedReplayBudgetMillis"], budget.as_millis()),
        ]);
        report
    }

    fn take_envelope(&mut self) -> Option<Vec<u8>> {
        if let Some(next) = self.sealed.pop_front().or_else(|| self.open.seal()) {
            self.last_taken = Some(envelope::id(&next));
            return Some(next);
        }
        let (mut allowance, now) = (self.ledger.allowance.lock(), Instant::now());
        allowance.barrier(self.last_taken.take(), now);
        if self.ledger.committers_logs.get().is_none() {
            allowance.assume_committed(now);
        }
        None
    }
}
