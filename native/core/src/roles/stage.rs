//! The exactly-once writer: sends nothing, and packs named requests for the next checkpoint.

use std::collections::VecDeque;
use std::mem::{replace, take};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::intake::Intake;
use super::ledger::{Ledger, Side};
use super::sink::Sink;
use super::writer::Writer;
use crate::Error;
use crate::policy::{CEILING, WRITERS};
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
    /// The size of the tasks in the open envelope.
    unpacked: usize,
    sealed: VecDeque<Vec<u8>>,
    last_taken: Option<u32>,
    counters: Counters,
    fatal: Option<String>,
    has_named_the_budget: bool,
}

impl StageRole {
    pub fn open(sink: Sink) -> Result<Self, Error> {
        let ledger = Ledger::of(&sink, Side::Writer)?;
        if let Some(heap_bytes) = sink.settings.heap_bytes {
            ledger.allowance.lock().bytes.keep_within(WRITERS.join(heap_bytes));
        }
        Ok(Self {
            intake: Intake::new(&sink),
            ledger,
            counters: Counters::new(&sink.settings),
            sink,
            open: Packer::default(),
            unpacked: 0,
            sealed: VecDeque::new(),
            last_taken: None,
            fatal: None,
            has_named_the_budget: false,
        })
    }

    fn stage_closed_batches(&mut self, now_millis: i64, now: Instant) {
        while let Some(task) = self.intake.next_batch() {
            self.stage(task, now_millis, now);
        }
        if let Some(open) = self.intake.open_batches() {
            self.ledger.allowance.lock().count_open_batches(open, now);
        }
    }

    fn stage(&mut self, task: Task, now_millis: i64, now: Instant) {
        self.counters.count_task(&task);
        self.ledger.allowance.lock().stage(&task.queue, task.request.len(), now);
        self.unpacked += task.request.len();
        let deadline =
            now_millis.saturating_add(self.ledger.staged.replay_budget.as_millis() as i64);
        if let Some(full) = self.open.add(&task.into_stored(now_millis, deadline)) {
            self.keep(full);
        }
        self.check_ceiling();
    }

    fn after_row(&mut self, task: Option<Task>, now_millis: i64) -> Status {
        let now = Instant::now();
        if let Some(task) = task {
            self.stage(task, now_millis, now);
        }
        self.stage_closed_batches(now_millis, now);
        self.status(Goal::Room, now)
    }

    fn keep(&mut self, envelope: Vec<u8>) {
        let saved = take(&mut self.unpacked).saturating_sub(envelope.len());
        self.ledger.allowance.lock().packed(saved);
        self.sealed.push_back(envelope);
    }

    fn check_ceiling(&mut self) {
        let allowance = self.ledger.allowance.lock();
        if !allowance.is_past_ceiling() {
            return;
        }
        let (option, all) =
            (self.sink.settings.names.option("sink.staged.max-bytes"), allowance.uncommitted());
        self.fatal = Some(format!(
            "Cannot stage more tasks: {} tasks of {} bytes wait for a checkpoint to complete, which is past the \
             ceiling of {CEILING} times {option} ({} bytes). If checkpoints fail, mend that. Otherwise {}, or let \
             barriers through sooner with unaligned checkpoints or buffer debloating.",
            all.tasks,
            all.bytes,
            allowance.bytes.limit,
            match allowance.bytes.limit < self.ledger.staged.max_bytes.most {
                true => "give the TaskManager more heap or fewer slots, which the default follows",
                false => "raise the option and the TaskManager's heap",
            },
        ));
    }

    /// Says once that the budget is what slows the writer, since no option of the user's shows it.
    fn name_the_budget(&mut self) -> Option<String> {
        let allowance = self.ledger.allowance.lock();
        let limit = allowance.bytes.limit;
        let is_tight = limit < self.ledger.staged.max_bytes.most
            && allowance.uncommitted().bytes >= limit / 10 * 9;
        (is_tight && !replace(&mut self.has_named_the_budget, true)).then(|| {
            format!(
                "The TaskManager's memory lets this subtask stage {} KiB of compressed tasks for each checkpoint, and \
                 it has reached that. For a higher rate, checkpoint more often or give the TaskManager more heap.",
                limit >> 10
            )
        })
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
        Ok(self.after_row(task, now_millis))
    }

    fn write_held(&mut self, record: Vec<u8>, now_millis: i64) -> Result<Status, Error> {
        let task = self.intake.held(record, now_millis)?;
        Ok(self.after_row(task, now_millis))
    }

    fn note(&mut self, news: &[u8], now_millis: i64) -> Result<Status, Error> {
        self.intake.note(news, now_millis)?;
        Ok(self.intake.add_to(Status::default()))
    }

    /// The job was at-least-once when it took the checkpoint.
    fn restore(&mut self, envelope: &[u8], now_millis: i64) -> Result<(), Error> {
        for (task, ..) in self.sink.unpack(envelope)? {
            self.stage(task.into_named(), now_millis, Instant::now());
        }
        Ok(())
    }

    /// The commit comes after the savepoint, so its pace cannot make that expire.
    fn start_drain(&mut self, _: u64) {
        self.ledger.allowance.lock().start_drain();
    }

    fn close_batches(&mut self, now_millis: i64) {
        self.intake.close_batches(now_millis);
        self.stage_closed_batches(now_millis, Instant::now());
    }

    fn wait(&mut self, goal: Goal, timeout: Duration) -> Status {
        let status = self.status(goal, Instant::now());
        if !status.busy || status.must_poll {
            return status;
        }
        std::thread::sleep(timeout.min(PACING_STEP));
        self.status(goal, Instant::now())
    }

    fn poll(&mut self, now_millis: i64) -> Report {
        let mut report = Report::default();
        let for_batches = self.ledger.allowance.lock().bytes.limit / 2;
        self.intake.close_due_batches(for_batches, now_millis, &mut report);
        self.intake.report(&mut report);
        self.intake.audit(now_millis, &mut report);
        report.fatal = self.fatal.clone();
        self.counters.report(&mut report);
        report.warnings.extend(self.name_the_budget());
        if let Some(logs) = self.ledger.committers_logs.get() {
            logs.drain_into(&mut report);
        }
        let (amount, age) = self.ledger.allowance.lock().since_barrier(Instant::now());
        let oldest = self.ledger.allowance.lock().age_of_oldest_uncommitted(Instant::now());
        let budget = self.ledger.staged.replay_budget.saturating_sub(age);
        report.gauges.extend([
            Measure::new(&["oldestTaskAgeMillis"], oldest.as_millis()),
            Measure::new(&["stagedTasks"], amount.tasks),
            Measure::new(&["stagedBytes"], amount.bytes),
            Measure::new(&["oldestStagedTaskAgeMillis"], age.as_millis()),
            Measure::new(&["stagedReplayBudgetMillis"], budget.as_millis()),
        ]);
        report
    }

    fn take_envelope(&mut self) -> Option<Vec<u8>> {
        if let Some(last) = self.open.seal() {
            self.keep(last);
        }
        if let Some(next) = self.sealed.pop_front() {
            self.last_taken = Some(envelope::id(&next));
            return Some(next);
        }
        let (mut allowance, now) = (self.ledger.allowance.lock(), Instant::now());
        self.intake.barrier();
        allowance.barrier(self.last_taken.take(), now);
        if self.ledger.committers_logs.get().is_none() {
            allowance.assume_committed(now);
        }
        None
    }
}
