//! Every live task and a bounded number of finished ones, numbered in the order of creation.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};

use super::record::{Record, TaskState};

const MAX_FINISHED_BYTES: usize = 256 << 20;

pub type Serial = u64;

#[derive(Default)]
pub struct Records {
    all: BTreeMap<Serial, Record>,
    counts: Counts,
    /// Outlives a queue, as its finished tasks do.
    by_queue: HashMap<String, (BTreeSet<Serial>, Counts)>,
    last: Serial,
    finished: VecDeque<Serial>,
    finished_bytes: usize,
    keep_finished: usize,
}

/// Indexed by state.
type Counts = [usize; 5];

impl Records {
    pub fn new(keep_finished: usize) -> Self {
        Self { keep_finished, ..Self::default() }
    }

    pub fn add(&mut self, record: Record) -> Serial {
        self.last += 1;
        let (serials, counts) = self.by_queue.entry(record.queue().to_owned()).or_default();
        serials.insert(self.last);
        counts[record.state as usize] += 1;
        self.counts[record.state as usize] += 1;
        self.all.insert(self.last, record);
        self.last
    }

    pub fn live(&mut self, serial: Serial) -> &mut Record {
        self.find(serial).expect("only a finished task is ever forgotten")
    }

    pub fn find(&mut self, serial: Serial) -> Option<&mut Record> {
        self.all.get_mut(&serial)
    }

    pub fn get(&self, serial: Serial) -> Option<(Serial, &Record)> {
        self.all.get(&serial).map(|record| (serial, record))
    }

    /// The tasks of one queue or of all, from this number on.
    pub fn starting_at(
        &self,
        queue: Option<&str>,
        first: Serial,
    ) -> Box<dyn Iterator<Item = (Serial, &Record)> + '_> {
        match queue {
            None => Box::new(self.all.range(first..).map(|(serial, record)| (*serial, record))),
            Some(queue) => {
                let index = self.by_queue.get(queue).into_iter();
                let serials = index.flat_map(move |(serials, _)| serials.range(first..));
                Box::new(serials.filter_map(|serial| self.get(*serial)))
            }
        }
    }

    pub fn count(&self, queue: Option<&str>, state: Option<TaskState>) -> usize {
        let of_queue = |queue| self.by_queue.get(queue).map_or([0; 5], |(_, counts)| *counts);
        let counts = queue.map_or(self.counts, of_queue);
        state.map_or(counts.iter().sum(), |state| counts[state as usize])
    }

    pub fn set_state(&mut self, serial: Serial, state: TaskState) -> &mut Record {
        let record = self.all.get_mut(&serial).expect("only a finished task is ever forgotten");
        let of_queue = self.by_queue.get_mut(record.queue()).map(|(_, counts)| counts);
        for counts in of_queue.into_iter().chain([&mut self.counts]) {
            counts[record.state as usize] -= 1;
            counts[state as usize] += 1;
        }
        record.state = state;
        record
    }

    pub fn finish(&mut self, serial: Serial, state: TaskState) {
        self.finished_bytes += self.set_state(serial, state).weight();
        self.finished.push_back(serial);
        while (self.finished.len() > self.keep_finished || self.finished_bytes > MAX_FINISHED_BYTES)
            && let Some(oldest) = self.finished.pop_front()
        {
            self.forget(oldest);
        }
    }

    fn forget(&mut self, serial: Serial) {
        let Some(record) = self.all.remove(&serial) else {
            return;
        };
        self.finished_bytes -= record.weight();
        self.counts[record.state as usize] -= 1;
        if let Some((serials, counts)) = self.by_queue.get_mut(record.queue()) {
            serials.remove(&serial);
            counts[record.state as usize] -= 1;
            if serials.is_empty() {
                self.by_queue.remove(record.queue());
            }
        }
    }
}
