//! Follows each task from the inbox until it is settled. It is handed the time and does no I/O.

use std::mem::{replace, swap, take};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rand::rngs::SmallRng;
use tracing::{info, warn};

use super::messages::{self, Stop, Why};
use super::shared::{Gauges, Shared, Unsent};
use crate::policy::{
    Admission, Amount, Backstop, Cause, Context, Failure, Health, Load, Pending, Refusal, Schedule,
    Scope, Verdict, classify, code_name,
};
use crate::settings::Settings;

/// While records keep coming, the inbox is read this often and the writer wakes nobody.
const LINGER: Duration = Duration::from_millis(1);
const WARN_EVERY: Duration = Duration::from_secs(10);
const MEASURE_EVERY: Duration = Duration::from_millis(100);
const WAIT_FOR_PROBE: Duration = Duration::from_millis(100);

#[derive(Clone, Copy)]
pub struct Now {
    pub instant: Instant,
    pub epoch_millis: i64,
}

/// Something for the task thread to know, kept until the next `sync`.
enum Event {
    Created(Pending, Duration),
    Duplicate(Pending),
    Unsent(Pending, Unsent),
    Failed(&'static str),
}

struct Refused {
    pending: Pending,
    failure: Failure,
    scope: Scope,
    cause: Cause,
    retry_at: Instant,
}

pub struct Engine {
    settings: Arc<Settings>,
    shared: Arc<Shared>,
    schedule: Schedule,
    health: Health,
    backstop: Backstop,
    /// A refusal may overtake a success. So these wait for the calls under way, and no other starts.
    past_backstop: Vec<Refused>,
    rng: SmallRng,
    in_calls: Amount,
    inbox: Vec<Pending>,
    events: Vec<Event>,
    /// Tasks that are settled. They are freed outside the lock.
    settled: Vec<Pending>,
    reported_buffer: Amount,
    gauges: Gauges,
    latency: Duration,
    linger_until: Instant,
    next_warning: Instant,
    next_measure: Instant,
    logged_duplicate: bool,
}

impl Engine {
    pub fn new(settings: Arc<Settings>, shared: Arc<Shared>, rng: SmallRng, now: Instant) -> Self {
        Self {
            schedule: Schedule::new(&settings, now),
            health: Health::default(),
            backstop: Backstop::new(settings.recovery.max_consecutive_refusals),
            past_backstop: Vec::new(),
            settings,
            shared,
            rng,
            in_calls: Amount::default(),
            inbox: Vec::new(),
            events: Vec::new(),
            settled: Vec::new(),
            reported_buffer: Amount::default(),
            gauges: Gauges::default(),
            latency: Duration::ZERO,
            linger_until: now,
            next_warning: now,
            next_measure: now,
            logged_duplicate: false,
        }
    }

    /// Tells the task thread what was settled and takes its new tasks. False means that it closed.
    pub fn sync(&mut self, connections: usize, now: Instant) -> bool {
        if self.schedule.advance(now) {
            self.health.forget_idle(now);
        }
        self.measure(connections, now);
        let buffered = self.schedule.buffered();
        let has_progress =
            replace(&mut self.reported_buffer, buffered) != buffered || !self.events.is_empty();
        let mut state = self.shared.lock();
        for event in self.events.drain(..) {
            match event {
                Event::Created(pending, latency) => {
                    state.latencies.record(latency);
                    self.settled.push(pending);
                }
                Event::Duplicate(pending) => {
                    state.counters.duplicates += 1;
                    self.settled.push(pending);
                }
                Event::Unsent(pending, why) => state.unsent.push_back((pending, why)),
                Event::Failed(code) => *state.counters.errors.entry(code).or_default() += 1,
            }
        }
        self.settled.iter().for_each(|pending| state.settle(pending));
        state.capacity.buffered = buffered;
        state.admit();
        state.gauges = self.gauges;
        swap(&mut state.inbox, &mut self.inbox);
        if !self.inbox.is_empty() {
            self.linger_until = now + LINGER;
        }
        state.inbox_watched = now < self.linger_until;
        let open = !state.closing;
        drop(state);
        if has_progress {
            self.shared.progress.notify_all();
        }
        self.settled.clear();
        let mut inbox = take(&mut self.inbox);
        for pending in inbox.drain(..) {
            match self.health.refusal(&pending.task.queue, now) {
                Some(refusal) => self.refuse_unasked(pending, refusal, now),
                None => self.schedule.add(pending, now),
            }
        }
        self.inbox = inbox;
        open
    }

    /// When `sync` is next due, unless the network or the task thread wakes it.
    pub fn next_wake(&self, now: Instant) -> Option<Instant> {
        let is_unsynced =
            !self.events.is_empty() || self.schedule.buffered() != self.reported_buffer;
        let linger = (now < self.linger_until).then_some(self.linger_until);
        [is_unsynced.then_some(now), linger, self.schedule.next_wake()].into_iter().flatten().min()
    }

    pub fn has_next(&self) -> bool {
        self.schedule.has_next()
            && self.past_backstop.is_empty()
            && self.schedule.limits.allow_call_beside(self.in_calls)
    }

    /// A task whose attempt must start at once, and be reported to `finish`.
    pub fn next(&mut self, now: Now) -> Option<Pending> {
        while self.has_next() {
            let pending = self.schedule.next(now.instant)?;
            if pending.deadline_millis.is_some_and(|deadline| now.epoch_millis > deadline) {
                self.events.push(Event::Unsent(pending, Unsent::PastDeadline));
                continue;
            }
            match self.health.admit(&pending.task.queue, now.instant) {
                Admission::Call => {
                    self.in_calls += Amount::of(&pending.task);
                    return Some(pending);
                }
                Admission::AwaitProbe => {
                    self.schedule.park(pending, now.instant + WAIT_FOR_PROBE, now.instant);
                }
                Admission::Refuse(refusal) => self.refuse_unasked(pending, refusal, now.instant),
            }
        }
        None
    }

    /// Settles or parks a task. One that stops the sender stays unsettled, so no flush passes it.
    pub fn finish(
        &mut self,
        pending: Pending,
        outcome: Result<(), Failure>,
        took: Duration,
        now: Now,
    ) -> Result<Verdict, Box<Stop>> {
        self.in_calls -= Amount::of(&pending.task);
        let verdict = self.follow(pending, outcome, took, now.instant)?;
        if matches!(verdict, Verdict::Done | Verdict::Duplicate) {
            for refused in take(&mut self.past_backstop) {
                self.decide(refused, now.instant)?;
            }
        }
        match self.past_backstop.first().filter(|_| self.in_calls.tasks == 0) {
            Some(first) => {
                Err(Stop::new(Why::Backstop(first.cause), &first.failure, &first.pending))
            }
            None => Ok(verdict),
        }
    }

    fn follow(
        &mut self,
        pending: Pending,
        outcome: Result<(), Failure>,
        took: Duration,
        now: Instant,
    ) -> Result<Verdict, Box<Stop>> {
        let Err(failure) = outcome else {
            self.exists(&pending, now);
            self.latency = took;
            self.events.push(Event::Created(pending, took));
            return Ok(Verdict::Done);
        };
        let context = Context {
            named: pending.task.named,
            sources: pending.task.sources(&self.settings.queues),
            has_created: self.health.has_created(),
        };
        let verdict = classify(&failure, context);
        if verdict == Verdict::Duplicate {
            self.duplicate(pending, now);
            return Ok(verdict);
        }
        self.events.push(Event::Failed(code_name(failure.code)));
        self.health.end_probe(&pending.task.queue);
        match verdict {
            Verdict::Refused(scope, cause) => self.refused(pending, failure, scope, cause, now)?,
            _ => self.retry(pending, failure, verdict, now)?,
        }
        Ok(verdict)
    }

    fn exists(&mut self, pending: &Pending, now: Instant) {
        let queue = &pending.task.queue;
        self.backstop.created(queue);
        self.schedule.succeeded(queue, now);
        if self.health.created(queue) {
            self.schedule.recovered(queue, now);
            info!("Queue {} takes tasks again.", queue.name);
        }
    }

    fn duplicate(&mut self, pending: Pending, now: Instant) {
        self.exists(&pending, now);
        if !replace(&mut self.logged_duplicate, true) {
            info!(
                "A task was de-duplicated, since its name is taken: {}. That is expected after a retry or a restart, \
                 but a task id that is reused for new work drops that work. tasksDeduplicated counts further ones.",
                pending.task.failed().identify()
            );
        }
        self.events.push(Event::Duplicate(pending));
    }

    fn retry(
        &mut self,
        mut pending: Pending,
        failure: Failure,
        verdict: Verdict,
        now: Instant,
    ) -> Result<(), Box<Stop>> {
        if let Verdict::Retry(Some(load)) = verdict {
            self.schedule.overloaded(&pending.task.queue, load, now);
        }
        let (refused_token, recovery) =
            (verdict == Verdict::RetryWithNewToken, &self.settings.recovery);
        match pending.history.after_fault(
            refused_token,
            failure.retry_after,
            recovery,
            now,
            &mut self.rng,
        ) {
            Ok(wait) => self.park(pending, &failure, now + wait, now),
            Err(limit) => return Err(Stop::new(Why::Exhausted(limit), &failure, &pending)),
        }
        Ok(())
    }

    fn refused(
        &mut self,
        mut pending: Pending,
        failure: Failure,
        scope: Scope,
        cause: Cause,
        now: Instant,
    ) -> Result<(), Box<Stop>> {
        let queue = &pending.task.queue;
        if scope == Scope::Queue {
            self.health.refused(queue, cause, now);
            if self.health.may_be_everywhere(queue) {
                self.backstop.count_queue(queue, cause, pending.history.was_refused());
            }
        } else if (scope, cause) == (Scope::Row, Cause::Unknown) {
            self.backstop.count_unknown();
        }
        let retry_at = now + pending.history.after_refusal(&self.settings.recovery, &mut self.rng);
        self.decide(Refused { pending, failure, scope, cause, retry_at }, now)
    }

    fn decide(&mut self, refused: Refused, now: Instant) -> Result<(), Box<Stop>> {
        let Refused { ref pending, scope, cause, retry_at, .. } = refused;
        let (queue, recovery) = (pending.task.queue.clone(), self.settings.recovery);
        let by_attempts = cause.is_missing_queue() && scope != Scope::Queue;
        let grace_ends = match scope == Scope::Queue && cause.may_pass() {
            true => self.health.refused(&queue, cause, now) + recovery.queue_grace,
            false => now,
        };
        let tries_again =
            now < grace_ends || (by_attempts && pending.history.may_miss_queue_again(&recovery));
        // Many queues may be new at once, so their absence stops the job only before it costs a row.
        let is_doubtful = scope == Scope::Queue || (scope, cause) == (Scope::Row, Cause::Unknown);
        if is_doubtful && !(tries_again && cause.is_missing_queue()) && self.backstop.is_reached() {
            self.past_backstop.push(refused);
            return Ok(());
        }
        let Refused { pending, failure, .. } = refused;
        if now < grace_ends {
            self.schedule.overloaded(&queue, Load::Unwell, now);
            self.park(pending, &failure, retry_at.min(grace_ends), now);
        } else if tries_again {
            self.park(pending, &failure, retry_at, now);
        } else if scope == Scope::Sink {
            return Err(Stop::new(Why::Refused(cause), &failure, &pending));
        } else {
            let refusal =
                Arc::new(messages::refusal(scope, cause, &failure, &pending, &self.settings));
            self.events.push(Event::Unsent(pending, Unsent::Refused(refusal.clone())));
            if scope == Scope::Queue {
                if self.health.give_up(&queue, refusal.clone()) && self.may_warn(now) {
                    warn!(
                        "Rows for queue {} are bad rows until it takes a task again. {}",
                        queue.name, refusal.reason
                    );
                }
                for waiting in self.schedule.take_all(&queue, now) {
                    self.refuse_unasked(waiting, refusal.clone(), now);
                }
            }
        }
        Ok(())
    }

    /// For a task of a queue that is given up. Past the backstop it gets a call after all, whose
    /// refusal stops the job.
    fn refuse_unasked(&mut self, pending: Pending, refusal: Arc<Refusal>, now: Instant) {
        let queue = &pending.task.queue;
        if self.health.may_be_everywhere(queue) {
            self.backstop.count_queue(queue, refusal.cause, pending.history.was_refused());
            if self.backstop.is_reached() {
                self.health.doubt(queue);
                return self.schedule.add(pending, now);
            }
        }
        self.events.push(Event::Unsent(pending, Unsent::Refused(refusal)));
    }

    fn park(&mut self, pending: Pending, failure: &Failure, until: Instant, now: Instant) {
        if self.may_warn(now) {
            warn!(
                "Retrying a task for queue {}, with {} others in backoff, after {}.",
                pending.task.queue.name,
                self.schedule.parked(),
                failure.hiding(pending.task.failed().private_texts())
            );
        }
        self.schedule.park(pending, until, now);
    }

    fn may_warn(&mut self, now: Instant) -> bool {
        let may = now >= self.next_warning;
        if may {
            self.next_warning = now + WARN_EVERY;
        }
        may
    }

    fn measure(&mut self, connections: usize, now: Instant) {
        self.gauges.parked = self.schedule.parked();
        self.gauges.connections = connections;
        if now >= self.next_measure {
            self.next_measure = now + MEASURE_EVERY;
            let rate = self.schedule.total_rate(now);
            let calls = rate.map(|rate| (rate * self.latency.as_secs_f64()).ceil() as usize);
            self.gauges.in_flight_limit =
                calls.unwrap_or(usize::MAX).clamp(1, self.settings.max_tasks);
        }
    }

    #[cfg(test)]
    pub fn queues_kept(&self) -> usize {
        self.schedule.lines()
    }
}
