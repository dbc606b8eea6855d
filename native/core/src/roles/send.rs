//! The at-least-once writer: creates a task for each record, and lets checkpoints carry those that
//! do not exist yet.

use std::time::{Duration, Instant};

use super::intake::Intake;
use super::sink::Sink;
use super::writer::Writer;
use crate::Error;
use crate::policy::{Pending, Replay, Share, WRITERS};
use crate::request::{Body, Task};
use crate::sender::{Goal, Sender, Status};
use crate::settings::Settings;
use crate::wire::envelope::Packer;
use crate::wire::{Measure, Report};

pub struct SendRole {
    sink: Sink,
    intake: Intake,
    sender: Sender,
    replay: Option<Replay>,
    /// Apart from the sender's, so that neither can starve the other.
    batches_share: Option<Share>,
    /// What is still to be packed for the present barrier.
    to_carry: Option<std::vec::IntoIter<(Task, i64)>>,
}

impl SendRole {
    pub fn open(sink: Sink) -> Result<Self, Error> {
        let sender = Sender::start(sink.settings.clone(), sink.secrets.clone(), &WRITERS)?;
        // Without checkpoints nothing would show that the job has got past the row.
        let replays = sink.replays.clone().filter(|_| sink.settings.checkpoints.are_periodic);
        let replay = replays.map(Replay::new);
        let heap_bytes = sink.settings.heap_bytes.filter(|_| sink.settings.batching.is_some());
        let batches_share = heap_bytes.map(|heap_bytes| WRITERS.join(heap_bytes));
        Ok(Self { intake: Intake::new(&sink), sink, sender, replay, batches_share, to_carry: None })
    }

    /// Sends the task, and the batches that have closed.
    fn send(&mut self, task: Option<Task>, now_millis: i64) -> Status {
        let mut last = task.map(|task| self.submit(task, None, now_millis));
        let mut must_poll = last.is_some_and(|status| status.must_poll);
        while let Some(task) = self.intake.next_batch() {
            must_poll |= last.insert(self.submit(task, None, now_millis)).must_poll;
        }
        let status = last.unwrap_or_else(|| self.sender.shared.lock().status(Goal::Room));
        self.intake.add_to(Status { must_poll: must_poll || status.must_poll, ..status })
    }

    /// A restored task comes with the time at which it was first taken.
    fn submit(&mut self, task: Task, restored: Option<i64>, now_millis: i64) -> Status {
        let may_be_carried = restored.is_some() || self.sink.settings.flush_max_wait.is_some();
        let shared = &self.sender.shared;
        match self.replay.as_mut().map_or(Ok(false), |replay| replay.admit(task.named, now_millis))
        {
            Ok(has_news) => {
                let pending = Pending::new(task, None).taken_at(restored.unwrap_or(now_millis));
                let status = shared.submit(pending, may_be_carried);
                Status { must_poll: status.must_poll || has_news, ..status }
            }
            Err(refusal) => {
                shared.fail(refusal);
                Status { busy: true, must_poll: true }
            }
        }
    }
}

impl Writer for SendRole {
    fn write(
        &mut self,
        record: &[u8],
        body: Option<&dyn Body>,
        now_millis: i64,
    ) -> Result<Status, Error> {
        let task = self.intake.row(record, body, now_millis)?;
        Ok(self.send(task, now_millis))
    }

    fn write_held(&mut self, record: Vec<u8>, now_millis: i64) -> Result<Status, Error> {
        let task = self.intake.held(record, now_millis)?;
        Ok(self.send(task, now_millis))
    }

    fn note(&mut self, news: &[u8], now_millis: i64) -> Result<Status, Error> {
        self.intake.note(news, now_millis)?;
        Ok(self.intake.add_to(Status::default()))
    }

    fn restore(&mut self, envelope: &[u8], now_millis: i64) -> Result<(), Error> {
        for (task, taken_at_millis, _) in self.sink.unpack(envelope)? {
            self.submit(task, Some(taken_at_millis), now_millis);
        }
        self.sender.shared.lock().carried.mark();
        Ok(())
    }

    fn start_drain(&mut self, tasks: u64) {
        self.intake.start_drain(tasks);
    }

    fn close_batches(&mut self, now_millis: i64) {
        self.intake.close_batches(now_millis);
        self.send(None, now_millis);
    }

    fn wait(&mut self, goal: Goal, timeout: Duration) -> Status {
        self.intake.add_to(self.sender.shared.wait(goal, Instant::now() + timeout))
    }

    fn poll(&mut self, now_millis: i64) -> Report {
        let mut report = Report::default();
        if let Some(open) = self.intake.open_batches() {
            let share = self.batches_share.as_mut().map(|share| share.holding(open.bytes));
            // The user's limits on what a checkpoint carries hold for batches too.
            let Settings { flush_max_wait, max_bytes, max_carried_bytes, .. } =
                &*self.sink.settings;
            let carried = flush_max_wait.map(|_| max_bytes.most + max_carried_bytes.most);
            let limit = share.into_iter().chain(carried).min().unwrap_or(usize::MAX);
            self.intake.close_due_batches(limit, now_millis, &mut report);
            self.send(None, now_millis);
        }
        self.intake.report(&mut report);
        self.sender.report(&mut report, now_millis, |_| unreachable!("no task has a deadline"));
        self.intake.audit(now_millis, &mut report);
        let state = self.sender.shared.lock();
        if let Some(replay) = &mut self.replay {
            report.set_replay(replay.news(state.has_created, now_millis));
        }
        let carried = &state.carried;
        let age =
            carried.oldest_millis().map_or(0, |taken| now_millis.saturating_sub(taken).max(0));
        report.gauges.push(Measure::new(&["carriedTasks"], carried.count()));
        report.gauges.push(Measure::new(&["oldestCarriedTaskAgeMillis"], age));
        report
    }

    fn take_envelope(&mut self) -> Option<Vec<u8>> {
        let tasks = self.to_carry.get_or_insert_with(|| {
            self.intake.barrier();
            self.replay.iter_mut().for_each(Replay::barrier);
            let carried = &mut self.sender.shared.lock().carried;
            carried.mark();
            carried.all().into_iter()
        });
        let mut packer = Packer::default();
        let full = tasks
            .find_map(|(task, taken_at_millis)| packer.add(&task.into_stored(taken_at_millis, 0)));
        let envelope = full.or_else(|| packer.seal());
        self.to_carry.take_if(|_| envelope.is_none());
        envelope
    }
}
