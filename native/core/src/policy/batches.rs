//! The batches that are open, and when each closes.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use hashlink::LinkedHashMap;

use super::{ADVISED_TASKS_PER_SECOND, Amount};
use crate::request::Group;
use crate::settings::{Batching, Queue, Settings};

/// What an open batch takes in memory beside its buffers.
const BYTES_OF_BOOKKEEPING: usize = 256;

pub struct Batch {
    /// The encoded record of its first row.
    pub record: Vec<u8>,
    bodies: Vec<u8>,
    ends: Vec<u32>,
    queue: Arc<Queue>,
    opened: Instant,
}

impl Batch {
    pub fn rows(&self) -> Vec<&[u8]> {
        let mut start = 0;
        let row = |&end| &self.bodies[std::mem::replace(&mut start, end as usize)..end as usize];
        self.ends.iter().map(row).collect()
    }

    /// Returns by how much the buffers have grown.
    fn push(&mut self, row: &[u8]) -> usize {
        let before = self.buffer_bytes();
        self.bodies.extend_from_slice(row);
        self.ends.push(self.bodies.len() as u32);
        self.buffer_bytes() - before
    }

    fn buffer_bytes(&self) -> usize {
        self.record.capacity() + self.bodies.capacity() + self.ends.capacity() * size_of::<u32>()
    }
}

pub struct Batches {
    limits: Batching,
    /// By their group's request, the oldest first.
    open: LinkedHashMap<Vec<u8>, Batch>,
    bytes: usize,
    pub max_bytes: usize,
    per_queue: HashMap<Arc<Queue>, usize>,
    /// A barrier closes them all and waits, so a queue must be able to take them in good time.
    max_per_queue: usize,
    pub closed: Vec<Batch>,
    pub closed_early: u64,
}

impl Batches {
    pub fn new(limits: Batching, settings: &Settings) -> Self {
        let advised = ADVISED_TASKS_PER_SECOND / settings.parallelism as f64;
        let in_time = settings.rate_limit.unwrap_or(advised)
            * (settings.checkpoints.timeout / 4).as_secs_f64();
        let barrier_waits = settings.checkpoints.are_periodic && settings.flush_max_wait.is_none();
        Self {
            limits,
            open: LinkedHashMap::new(),
            bytes: 0,
            max_bytes: usize::MAX,
            per_queue: HashMap::new(),
            max_per_queue: if barrier_waits { in_time.ceil() as usize } else { usize::MAX },
            closed: Vec::new(),
            closed_early: 0,
        }
    }

    pub fn amount(&self) -> Amount {
        Amount { tasks: self.open.len(), bytes: self.bytes }
    }

    /// Takes a row that fits in a body of `max_body_bytes`.
    pub fn add(
        &mut self,
        group: Group,
        max_body_bytes: usize,
        record: &[u8],
        row: &[u8],
        now: Instant,
    ) {
        let Batching { framing, max_rows, .. } = &self.limits;
        let fits = |batch: &Batch| {
            framing.size(batch.ends.len() + 1, batch.bodies.len() + row.len()) <= max_body_bytes
        };
        match self.open.get_mut(&group.request) {
            Some(batch) if fits(batch) => {
                self.bytes += batch.push(row);
                if batch.ends.len() == *max_rows {
                    self.close(&group.request);
                }
            }
            found => {
                if found.is_some() {
                    self.close(&group.request);
                }
                self.start(group, record, row, now);
            }
        }
        while self.bytes > self.max_bytes {
            self.closed_early += 1;
            self.close_oldest();
        }
    }

    fn start(&mut self, group: Group, record: &[u8], row: &[u8], opened: Instant) {
        let (queue, record) = (group.queue.clone(), record.into());
        let mut batch = Batch { record, bodies: Vec::new(), ends: Vec::new(), queue, opened };
        batch.push(row);
        if self.limits.max_rows == 1 {
            return self.closed.push(batch);
        }
        if self.per_queue.get(&group.queue).is_some_and(|&open| open >= self.max_per_queue) {
            self.close_oldest_of(&group.queue);
        }
        *self.per_queue.entry(group.queue).or_default() += 1;
        self.bytes += memory(&group.request, &batch);
        self.open.insert(group.request, batch);
    }

    /// Returns how long it is at least until the next is due, unless none ever is.
    pub fn close_due(&mut self, now: Instant) -> Option<Duration> {
        let max_wait = self.limits.max_wait?;
        while let Some((_, oldest)) = self.open.front() {
            match (oldest.opened + max_wait).saturating_duration_since(now) {
                Duration::ZERO => self.close_oldest(),
                left => return Some(left),
            }
        }
        Some(max_wait)
    }

    pub fn close_all(&mut self) {
        while !self.open.is_empty() {
            self.close_oldest();
        }
    }

    /// Closes a tenth at once, since finding them may pass all the batches of other queues.
    fn close_oldest_of(&mut self, queue: &Arc<Queue>) {
        let own = self.open.iter().filter(|(_, batch)| batch.queue == *queue);
        let oldest = own.take(self.max_per_queue.div_ceil(10)).map(|(request, _)| request.clone());
        for request in Vec::from_iter(oldest) {
            self.closed_early += 1;
            self.close(&request);
        }
    }

    fn close_oldest(&mut self) {
        let (request, batch) = self.open.pop_front().expect("a batch is open");
        self.hand_over(&request, batch);
    }

    fn close(&mut self, request: &[u8]) {
        let batch = self.open.remove(request).expect("the batch is open");
        self.hand_over(request, batch);
    }

    fn hand_over(&mut self, request: &[u8], batch: Batch) {
        self.bytes -= memory(request, &batch);
        let open = self.per_queue.get_mut(&batch.queue).expect("the batch was counted");
        *open -= 1;
        if *open == 0 {
            self.per_queue.remove(&batch.queue);
        }
        self.closed.push(batch);
    }
}

fn memory(request: &[u8], batch: &Batch) -> usize {
    request.len() + batch.buffer_bytes() + BYTES_OF_BOOKKEEPING
}
