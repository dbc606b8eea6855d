//! How fast one queue is called: the user's rate limit, and a lower rate while it is overloaded.
//!
//! An overloaded queue is called a little faster than it has lately succeeded. That follows a quota
//! down and up again, and works at any latency, which a limit on concurrency does not.

use std::time::{Duration, Instant};

const SECOND: Duration = Duration::from_secs(1);
/// Fewer failures in a second than this are noise.
const FAILURES_TO_SLOW: f64 = 5.0;
/// How long a queue must go without overload to be called at full speed again.
const CALM: Duration = Duration::from_secs(10);
const PROBES_PER_SECOND: f64 = 10.0;
/// With a factor alone, a subtask that others have crowded out of a quota is slow to come back.
const EXTRA_CALLS_PER_SECOND: f64 = 5.0;
const HEADROOM_OVER_QUOTA: f64 = 1.05;
/// Slows a queue only when most calls fail, and lets a recovered one speed up within seconds.
const HEADROOM: f64 = 2.0;
/// A call so long after its turn, and after a success, means that the queue had no task.
const PAUSE: Duration = Duration::from_millis(100);
/// Calls that a late timer missed are made up for, but no more than these.
const CATCH_UP: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Load {
    OverQuota,
    Unwell,
}

pub struct Pace {
    limit: Option<f64>,
    next_call: Instant,
    successes: RecentCount,
    failures: RecentCount,
    slowed_until: Instant,
    over_quota_until: Instant,
    /// The rate at the last call that had to wait for its turn.
    busy_rate: f64,
    /// Set by a success, and taken by the next call or failure.
    has_just_succeeded: bool,
    /// When the queue has run out of tasks, as at the end of a flush, the last second has too few
    /// successes to tell what it takes.
    resuming_until: Instant,
}

impl Pace {
    pub fn new(limit: Option<f64>, successes: RecentCount, now: Instant) -> Self {
        Self {
            limit,
            next_call: now,
            successes,
            failures: RecentCount::new(now),
            slowed_until: now,
            over_quota_until: now,
            busy_rate: 0.0,
            has_just_succeeded: false,
            resuming_until: now,
        }
    }

    pub fn next_call(&self) -> Instant {
        self.next_call
    }

    pub fn called(&mut self, now: Instant) {
        if std::mem::take(&mut self.has_just_succeeded) && now > self.next_call + PAUSE {
            self.resuming_until = now + SECOND;
        }
        if let Some(rate) = self.rate(now) {
            if now <= self.next_call + CATCH_UP {
                self.busy_rate = rate;
            }
            let earliest = now.checked_sub(CATCH_UP).unwrap_or(now);
            self.next_call = self.next_call.max(earliest) + SECOND.div_f64(rate);
        }
    }

    pub fn succeeded(&mut self, now: Instant) {
        self.successes.add(now);
        self.has_just_succeeded = true;
    }

    pub fn overloaded(&mut self, load: Load, now: Instant) {
        self.failures.add(now);
        self.has_just_succeeded = false;
        if now < self.slowed_until || self.failures.get(now) >= FAILURES_TO_SLOW {
            self.slowed_until = now + CALM;
        }
        if load == Load::OverQuota {
            self.over_quota_until = now + SECOND;
        }
    }

    pub fn recover(&mut self, now: Instant) {
        self.slowed_until = now;
        self.failures = RecentCount::new(now);
    }

    /// Tasks a second that a paced queue can be counted on to take.
    pub fn drain_rate(&mut self, now: Instant) -> Option<f64> {
        Some(self.rate(now)?.min(self.successes.get(now).max(PROBES_PER_SECOND)))
    }

    /// Calls a second, where there is a limit to them.
    pub fn rate(&mut self, now: Instant) -> Option<f64> {
        if now >= self.slowed_until {
            return self.limit;
        }
        let headroom = if now < self.over_quota_until { HEADROOM_OVER_QUOTA } else { HEADROOM };
        let probing = headroom * self.successes.get(now) + EXTRA_CALLS_PER_SECOND;
        let resumed = if now < self.resuming_until { self.busy_rate } else { 0.0 };
        let rate = probing.max(resumed).max(PROBES_PER_SECOND);
        Some(self.limit.map_or(rate, |limit| limit.min(rate)))
    }

    /// Whether a new `Pace` would behave the same.
    pub fn is_at_rest(&mut self, now: Instant) -> bool {
        // Without a limit, `Queues` goes on counting successes.
        let is_counting = self.limit.is_some() && self.successes.get(now) > 0.0;
        now >= self.slowed_until.max(self.next_call)
            && self.failures.get(now) == 0.0
            && !is_counting
    }
}

/// Events in the last second, counted in tenths of a second.
#[derive(Clone)]
pub struct RecentCount {
    tenths: [u32; 11],
    newest_started: Instant,
}

impl RecentCount {
    const TENTH: Duration = Duration::from_millis(100);

    pub fn new(now: Instant) -> Self {
        Self { tenths: [0; 11], newest_started: now }
    }

    pub fn add(&mut self, now: Instant) {
        self.advance(now);
        self.tenths[0] += 1;
    }

    fn get(&mut self, now: Instant) -> f64 {
        self.advance(now);
        let passed = (now - self.newest_started).div_duration_f64(Self::TENTH);
        f64::from(self.tenths[..10].iter().sum::<u32>())
            + f64::from(self.tenths[10]) * (1.0 - passed)
    }

    fn advance(&mut self, now: Instant) {
        if now - self.newest_started > 2 * SECOND {
            *self = Self::new(now);
        }
        while now - self.newest_started >= Self::TENTH {
            self.tenths.rotate_right(1);
            self.tenths[0] = 0;
            self.newest_started += Self::TENTH;
        }
    }
}
