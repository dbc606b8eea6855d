//! Counters and histograms, under the names that Flink shows.

use std::collections::{BTreeMap, HashMap};
use std::mem::take;
use std::time::{Duration, Instant};

use hdrhistogram::Histogram;

use crate::request::Task;
use crate::settings::{Settings, is_queue_name};
use crate::wire::{BadRow, Measure, Report};

/// Flink cannot unregister a metric, so further queues share one name.
pub const MAX_DESTINATIONS: usize = 100;
pub const OTHER_DESTINATIONS: &str = "other";

/// What grew since the last report.
pub struct Counters {
    records: u64,
    rows: u64,
    bytes: u64,
    bad_rows: u64,
    /// As `bad_rows`, but with each row of a refused batch.
    rows_refused: u64,
    pub duplicates: u64,
    pub errors: BTreeMap<&'static str, u64>,
    destinations: Option<HashMap<String, Destination>>,
}

#[derive(Default)]
struct Destination {
    records: u64,
    bad_rows: u64,
}

impl Counters {
    pub fn new(settings: &Settings) -> Self {
        Self {
            records: 0,
            rows: 0,
            bytes: 0,
            bad_rows: 0,
            rows_refused: 0,
            duplicates: 0,
            errors: BTreeMap::new(),
            destinations: settings.per_destination_metrics.then(HashMap::new),
        }
    }

    pub fn count_task(&mut self, task: &Task) {
        self.records += 1;
        self.rows += u64::from(task.rows());
        self.bytes += task.request.len() as u64;
        if let Some(destination) = self.destination(&task.queue.name) {
            destination.records += 1;
        }
    }

    fn count_bad_row(&mut self, row: &BadRow) {
        self.bad_rows += 1;
        self.rows_refused += u64::from(row.rows);
        if let Some(destination) = self.destination(&row.queue) {
            destination.bad_rows += 1;
        }
    }

    fn destination(&mut self, queue: &str) -> Option<&mut Destination> {
        let destinations = self.destinations.as_mut()?;
        if destinations.contains_key(queue) {
            return destinations.get_mut(queue);
        }
        // A bad row's queue can be any text.
        let fits = destinations.len() < MAX_DESTINATIONS && is_queue_name(queue);
        Some(destinations.entry(if fits { queue } else { OTHER_DESTINATIONS }.into()).or_default())
    }

    /// Counts the report's bad rows, and adds the counters to it.
    pub fn report(&mut self, report: &mut Report) {
        report.bad_rows.iter().for_each(|row| self.count_bad_row(row));
        let mut add =
            |path: &[&str], count: &mut u64| report.counters.push(Measure::new(path, take(count)));
        add(&["numRecordsSend"], &mut self.records);
        add(&["numBytesSend"], &mut self.bytes);
        add(&["numRecordsSendErrors"], &mut self.bad_rows);
        add(&["rowsSend"], &mut self.rows);
        add(&["rowsSendErrors"], &mut self.rows_refused);
        add(&["tasksDeduplicated"], &mut self.duplicates);
        for (code, count) in &mut self.errors {
            add(&["errorClass", code, "errors"], count);
        }
        for (queue, destination) in self.destinations.iter_mut().flatten() {
            if destination.records + destination.bad_rows > 0 {
                add(&["destination", queue, "recordsSend"], &mut destination.records);
                add(&["destination", queue, "sendErrors"], &mut destination.bad_rows);
            }
        }
    }
}

/// How long successful calls took.
pub struct Latencies {
    micros: Summary,
    last: Duration,
}

impl Latencies {
    pub fn new(now: Instant) -> Self {
        Self { micros: Summary::new("createLatencyMicros", 2, now), last: Duration::ZERO }
    }

    pub fn record(&mut self, latency: Duration) {
        self.micros.record(latency.as_micros() as u64);
        self.last = latency;
    }

    pub fn report(&mut self, now: Instant, report: &mut Report) {
        report.gauges.push(Measure::new(&["currentSendTime"], self.last.as_millis()));
        self.micros.report(now, report);
    }
}

/// A histogram of the last one to two minutes.
pub struct Summary {
    name: &'static str,
    current: Histogram<u64>,
    previous: Histogram<u64>,
    count: u64,
    rotated: Instant,
    reported: Option<Instant>,
}

impl Summary {
    pub fn new(name: &'static str, exact_digits: u8, now: Instant) -> Self {
        let empty =
            || Histogram::new_with_max(60_000_000, exact_digits).expect("the bounds are valid");
        Self { name, current: empty(), previous: empty(), count: 0, rotated: now, reported: None }
    }

    pub fn record(&mut self, value: u64) {
        self.current.saturating_record(value);
        self.count += 1;
    }

    pub fn report(&mut self, now: Instant, report: &mut Report) {
        if self.reported.is_some_and(|then| now < then + Duration::from_secs(1)) {
            return;
        }
        self.reported = Some(now);
        if now > self.rotated + Duration::from_secs(60) {
            std::mem::swap(&mut self.current, &mut self.previous);
            self.current.reset();
            self.rotated = now;
        }
        let both = self.current.clone() + &self.previous;
        let summary = [
            ("count", self.count),
            ("min", both.min()),
            ("max", both.max()),
            ("mean", both.mean() as u64),
            ("stddev", both.stdev() as u64),
        ];
        let quantiles = [
            ("p50", 0.5),
            ("p75", 0.75),
            ("p90", 0.9),
            ("p95", 0.95),
            ("p98", 0.98),
            ("p99", 0.99),
            ("p999", 0.999),
        ];
        let quantiles = quantiles.map(|(name, quantile)| (name, both.value_at_quantile(quantile)));
        for (name, value) in summary.into_iter().chain(quantiles) {
            report.gauges.push(Measure::new(&[self.name, name], value));
        }
    }
}
