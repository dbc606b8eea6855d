//! The at-least-once writer: creates a task for each record, and lets checkpoints carry those that
//! do not exist yet.

use std::time::{Duration, Instant};

use super::intake::Intake;
use super::sink::Sink;
use super::writer::Writer;
use crate::Error;
use crate::policy::Pending;
use crate::request::{Body, Task};
use crate::sender::{Goal, Sender, Status};
use crate::wire::envelope::Packer;
use crate::wire::{Measure, Report};

pub struct SendRole {
    sink: Sink,
    intake: Intake,
    sender: Sender,
    /// What is still to be packed for the present barrier.
    to_carry: Option<std::vec::IntoIter<(Task, i64)>>,
}

impl SendRole {
    pub fn open(sink: Sink) -> Result<Self, Error> {
        let sender = Sender::start(sink.settings.clone(), sink.secrets.clone())?;
        Ok(Self { intake: Intake::new(&sink), sink, sender, to_carry: None })
    }

    fn send(&self, task: Option<Task>, now_millis: i64) -> Status {
        let shared = &self.sender.shared;
        let may_carry = self.sink.settings.flush_max_wait.map(|_| now_millis);
        self.intake.add_to(match task {
            Some(task) => shared.submit(Pending::new(task, None), may_carry),
            None => shared.lock().status(Goal::Room),
        })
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

    fn restore(&mut self, envelope: &[u8], _: i64) -> Result<(), Error> {
        for (task, taken_at_millis, _) in self.sink.unpack(envelope)? {
            self.sender.shared.submit(Pending::new(task, None), Some(taken_at_millis));
        }
        self.sender.shared.lock().carried.mark();
        Ok(())
    }

    fn start_drain(&mut self, tasks: u64) {
        self.intake.start_drain(tasks);
    }

    fn wait(&mut self, goal: Goal, timeout: Duration) -> Status {
        self.intake.add_to(self.sender.shared.wait(goal, Instant::now() + timeout))
    }

    fn poll(&mut self, now_millis: i64) -> Report {
        let mut report = self.intake.start_report();
        self.sender.report(&mut report, now_millis, |_| unreachable!("no task has a deadline"));
        let carried = &self.sender.shared.lock().carried;
        let age =
            carried.oldest_millis().map_or(0, |taken| now_millis.saturating_sub(taken).max(0));
        report.gauges.push(Measure::new(&["carriedTasks"], carried.count()));
        report.gauges.push(Measure::new(&["oldestCarriedTaskAgeMillis"], age));
        report
    }

    fn take_envelope(&mut self) -> Option<Vec<u8>> {
        let tasks = self.to_carry.get_or_insert_with(|| {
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
