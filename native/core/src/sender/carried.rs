//! Lists the unsettled tasks for the task thread, which cannot reach them in the I/O thread, so
//! that a checkpoint can carry them.

use std::collections::BTreeMap;

use crate::request::Task;

#[derive(Default)]
pub struct Carried {
    /// Each with the time at which it was first taken. A clone shares the task's bytes.
    listed: BTreeMap<u64, (Task, i64)>,
    next_ticket: u64,
    /// Lower tickets are in a checkpoint.
    first_after_barrier: u64,
    count: usize,
}

impl Carried {
    pub fn list(&mut self, task: &Task, taken_at_millis: i64) -> u64 {
        self.listed.insert(self.next_ticket, (task.clone(), taken_at_millis));
        self.next_ticket += 1;
        self.next_ticket - 1
    }

    pub fn strike(&mut self, ticket: u64) {
        self.listed.remove(&ticket);
        self.count -= usize::from(ticket < self.first_after_barrier);
    }

    /// Takes all that are listed to be in a checkpoint.
    pub fn mark(&mut self) {
        (self.first_after_barrier, self.count) = (self.next_ticket, self.listed.len());
    }

    pub fn all(&self) -> Vec<(Task, i64)> {
        self.listed.values().cloned().collect()
    }

    /// Those that are in a checkpoint and do not exist yet.
    pub fn count(&self) -> usize {
        self.count
    }

    pub fn oldest_millis(&self) -> Option<i64> {
        self.listed.range(..self.first_after_barrier).next().map(|(_, (_, millis))| *millis)
    }
}
