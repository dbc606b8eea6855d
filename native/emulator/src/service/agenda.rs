//! Which queue the dispatcher looks at when, so that its work does not grow with their number.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

#[derive(Default)]
pub struct Agenda {
    by_time: BTreeSet<(SystemTime, Arc<str>)>,
    times: HashMap<Arc<str>, SystemTime>,
    /// The queues that wait for the machine to have room, in turn.
    crowded_out: VecDeque<Arc<str>>,
    in_line: BTreeSet<Arc<str>>,
}

impl Agenda {
    /// Asks for a look at the queue at this time, unless an earlier one is planned.
    pub fn plan(&mut self, queue: &Arc<str>, time: SystemTime) {
        if let Some(&planned) = self.times.get(queue) {
            if planned <= time {
                return;
            }
            self.by_time.remove(&(planned, queue.clone()));
        }
        self.times.insert(queue.clone(), time);
        self.by_time.insert((time, queue.clone()));
    }

    pub fn plan_now(&mut self, queue: &Arc<str>) {
        self.plan(queue, UNIX_EPOCH);
    }

    pub fn next_time(&self) -> Option<SystemTime> {
        self.by_time.first().map(|(time, _)| *time)
    }

    pub fn due(&self, now: SystemTime) -> impl Iterator<Item = &Arc<str>> {
        self.by_time.iter().take_while(move |(time, _)| *time <= now).map(|(_, queue)| queue)
    }

    pub fn take_due(&mut self, now: SystemTime) -> Option<Arc<str>> {
        self.due(now).next()?;
        let (_, queue) = self.by_time.pop_first()?;
        self.times.remove(&queue);
        Some(queue)
    }

    pub fn wait_for_room(&mut self, queue: &Arc<str>) {
        if self.in_line.insert(queue.clone()) {
            self.crowded_out.push_back(queue.clone());
        }
    }

    pub fn take_crowded_out(&mut self) -> Option<Arc<str>> {
        self.crowded_out.pop_front().inspect(|queue| _ = self.in_line.remove(queue))
    }
}

/// How many attempts the machine has sockets for.
#[derive(Clone, Copy)]
pub struct Capacity {
    pub open_files: usize,
    pub in_flight: usize,
}

impl Capacity {
    /// Busy queues share half of the files. Another quarter is for queues with nothing under way,
    /// so that one handler that hangs does not stop the others. The rest is for the APIs.
    pub fn has_room(self, in_flight_of_queue: usize) -> bool {
        let quarters = if in_flight_of_queue == 0 { 3 } else { 2 };
        self.in_flight < self.open_files * quarters / 4
    }
}
