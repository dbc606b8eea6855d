//! Decides each call's outcome, and counts what arrived.

use std::fmt;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use tokio::time::Instant;

use crate::messages::{CreateTaskRequest, PREFIX_BYTES};

#[derive(Debug, PartialEq)]
pub enum Outcome {
    /// With the reply's message.
    Created(Bytes),
    OverQuota,
    Malformed,
}

#[derive(Default)]
pub struct Ledger {
    pub latency: Duration,
    pub stalled: bool,
    pub ignore_one_in: Option<u64>,
    pub counts: Counts,
    quota: Option<Quota>,
    noisy_quota: Option<Quota>,
    /// A bit for each row number.
    seen: Vec<u64>,
}

#[derive(Default)]
pub struct Counts {
    calls: u64,
    distinct_tasks: u64,
    distinct_rows: u64,
    noisy_tasks: u64,
    /// Of the requests that carried the distinct tasks.
    bytes: u64,
    first_task_epoch_micros: u64,
    last_task_epoch_micros: u64,
    longest_gap_micros: u64,
}

impl Counts {
    fn add_task(&mut self, bytes: usize, noisy: bool, at: SystemTime) {
        let micros =
            at.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_micros() as u64;
        if self.distinct_tasks == 0 {
            self.first_task_epoch_micros = micros;
        } else {
            let gap = micros.saturating_sub(self.last_task_epoch_micros);
            self.longest_gap_micros = self.longest_gap_micros.max(gap);
        }
        self.last_task_epoch_micros = micros;
        self.distinct_tasks += 1;
        self.noisy_tasks += u64::from(noisy);
        self.bytes += bytes as u64;
    }
}

impl fmt::Display for Counts {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let numbers = [
            self.calls,
            self.distinct_tasks,
            self.distinct_rows,
            self.noisy_tasks,
            self.bytes,
            self.first_task_epoch_micros,
            self.last_task_epoch_micros,
            self.longest_gap_micros,
        ];
        out.write_str(&numbers.map(|number| number.to_string()).join(" "))
    }
}

impl Ledger {
    pub fn new(latency: Duration, tasks_per_second: u32) -> Self {
        let quota = (tasks_per_second > 0).then(|| Quota::new(tasks_per_second));
        Self { latency, quota, ..Self::default() }
    }

    pub fn throttle_noisy_queue(&mut self, tasks_per_second: u32) {
        self.noisy_quota = Some(Quota::new(tasks_per_second));
    }

    /// No outcome means no answer.
    pub fn create_task(
        &mut self,
        message: Bytes,
        now: Instant,
        wall_clock: SystemTime,
    ) -> Option<Outcome> {
        self.counts.calls += 1;
        if self.ignore_one_in.is_some_and(|calls| self.counts.calls.is_multiple_of(calls)) {
            return None;
        }
        let bytes = message.len().saturating_sub(PREFIX_BYTES);
        let Some(request) = CreateTaskRequest::read(message) else {
            return Some(Outcome::Malformed);
        };
        let noisy = request.parent.ends_with(b"/queues/noisy");
        let quotas = [self.noisy_quota.as_mut().filter(|_| noisy), self.quota.as_mut()];
        if !quotas.into_iter().flatten().all(|quota| quota.admit(now)) {
            return Some(Outcome::OverQuota);
        }
        let new_rows = request.numbers().filter(|&number| self.is_new(number)).count();
        if new_rows > 0 {
            self.counts.distinct_rows += new_rows as u64;
            self.counts.add_task(bytes, noisy, wall_clock);
        }
        Some(Outcome::Created(request.into_reply(wall_clock)))
    }

    fn is_new(&mut self, number: u32) -> bool {
        let (word, bit) = (number as usize / 64, 1 << (number % 64));
        if word >= self.seen.len() {
            self.seen.resize(word + 1, 0);
        }
        let new = self.seen[word] & bit == 0;
        self.seen[word] |= bit;
        new
    }
}

/// A token bucket that holds one second's tasks.
struct Quota {
    rate: f64,
    tokens: f64,
    refilled: Instant,
}

impl Quota {
    fn new(tasks_per_second: u32) -> Self {
        let rate = f64::from(tasks_per_second);
        Self { rate, tokens: rate, refilled: Instant::now() }
    }

    fn admit(&mut self, now: Instant) -> bool {
        self.tokens =
            (self.tokens + (now - self.refilled).as_secs_f64() * self.rate).min(self.rate);
        self.refilled = now;
        let admitted = self.tokens >= 1.0;
        if admitted {
            self.tokens -= 1.0;
        }
        admitted
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::messages::tests::request;

    /// How many of these tasks are created.
    fn send(
        ledger: &mut Ledger,
        queue: &str,
        numbers: impl IntoIterator<Item = u32>,
        now: Instant,
    ) -> usize {
        let outcomes = numbers.into_iter().map(|number| {
            ledger.create_task(request(queue, &number.to_be_bytes()), now, SystemTime::now())
        });
        outcomes.filter(|outcome| matches!(outcome, Some(Outcome::Created(_)))).count()
    }

    #[test]
    fn a_task_that_arrives_twice_counts_once() {
        let mut ledger = Ledger::default();
        assert_eq!(send(&mut ledger, "a", [0, 64, 700, 64], Instant::now()), 4);
        let junk = ledger.create_task(Bytes::new(), Instant::now(), SystemTime::now());
        assert_eq!(junk, Some(Outcome::Malformed));
        assert_eq!((ledger.counts.calls, ledger.counts.distinct_tasks), (5, 3));
    }

    #[test]
    fn each_row_of_a_batch_counts_once() {
        let mut ledger = Ledger::default();
        for batch in [r#"[{"id":1},{"a":0,"id":20 }]"#, r#"[{"id":20},{"id":3}]"#] {
            ledger.create_task(request("a", batch.as_bytes()), Instant::now(), SystemTime::now());
        }
        assert_eq!((ledger.counts.distinct_tasks, ledger.counts.distinct_rows), (2, 3));
    }

    #[test]
    fn the_quota_admits_a_second_of_tasks_and_then_its_rate() {
        let mut ledger = Ledger::new(Duration::ZERO, 200);
        let start = Instant::now();
        let admitted = [0, 250, 60_000]
            .map(|millis| send(&mut ledger, "a", 0..1000, start + Duration::from_millis(millis)));
        assert_eq!(admitted, [200, 50, 200]);
    }

    #[test]
    fn the_noisy_queues_quota_holds_back_no_other_queue() {
        let mut ledger = Ledger::default();
        ledger.throttle_noisy_queue(10);
        let now = Instant::now();
        assert_eq!(send(&mut ledger, "noisy", 0..100, now), 10);
        assert_eq!(send(&mut ledger, "quiet", 100..200, now), 100);
        assert_eq!((ledger.counts.distinct_tasks, ledger.counts.noisy_tasks), (110, 10));
    }
}
