//! Follows each task from the inbox until it is settled. It is handed the time and does no I/O.

use std::mem::{replace, swap, take};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rand::rngs::SmallRng;
use tracing::{info, warn};

use super::messages::{self, Stop};
use super::shared::{Gauges, Shared, Unsent};
use crate::policy::{
    Amount, Answer, Context, FailedCall, Failure, GivenUp, Now, Origin, Pending, Queues, Scope,
    Situation, Verdict, classify, code_name, verdict,
};
use crate::request::Source;
use crate::settings::Settings;

/// While records keep coming, the inbox is read this often and the writer wakes nobody.
const LINGER: Duration = Duration::from_millis(1);
const WARN_EVERY: Duration = Duration::from_secs(10);
const MEASURE_EVERY: Duration = Duration::from_millis(100);

/// Something for the task thread to know, kept until the next `sync`.
enum Event {
    Created(Pending, Duration),
    Duplicate(Pending),
    Unsent(Pending, Unsent),
    Failed(&'static str),
}

pub struct Engine {
    settings: Arc<Settings>,
    shared: Arc<Shared>,
    queues: Queues,
    /// Calls whose verdict awaits those under way.
    undecided: Vec<FailedCall>,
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
            queues: Queues::new(&settings, now),
            undecided: Vec::new(),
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
        self.queues.advance(now);
        self.measure(connections, now);
        let buffered = self.queues.buffered();
        let has_progress =
            replace(&mut self.reported_buffer, buffered) != buffered || !self.events.is_empty();
        let mut state = self.shared.lock();
        for event in self.events.drain(..) {
            match event {
                Event::Created(pending, latency) => {
                    state.latencies.record(latency);
                    state.has_created = true;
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
        self.queues.limits = state.capacity.follow_share();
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
        self.inbox.drain(..).for_each(|pending| self.queues.add(pending, now));
        open
    }

    /// When `sync` is next due, unless the network or the task thread wakes it.
    pub fn next_wake(&self, now: Instant) -> Option<Instant> {
        let is_unsynced = !self.events.is_empty() || self.queues.buffered() != self.reported_buffer;
        let linger = (now < self.linger_until).then_some(self.linger_until);
        [is_unsynced.then_some(now), linger, self.queues.next_wake()].into_iter().flatten().min()
    }

    pub fn has_next(&self) -> bool {
        self.queues.has_next()
            && self.undecided.is_empty()
            && self.queues.limits.allow_call_beside(self.in_calls)
    }

    /// A task whose attempt must start at once, and be reported to `finish`.
    pub fn next(&mut self, now: Now) -> Option<Pending> {
        while self.has_next() {
            let (pending, refusal) = self.queues.next(now)?;
            let why = match refusal {
                _ if pending.is_past_deadline(now) => Unsent::PastDeadline,
                Some(refusal) => Unsent::Refused(refusal),
                None => {
                    self.in_calls += Amount::of(&pending.task);
                    return Some(pending);
                }
            };
            self.events.push(Event::Unsent(pending, why));
        }
        None
    }

    /// Settles or parks a task, and returns what its failure meant, if it had one. A task that
    /// stops the sender stays unsettled, so no flush passes it.
    pub fn finish(
        &mut self,
        mut pending: Pending,
        outcome: Result<(), Failure>,
        took: Duration,
        Now { instant: now, .. }: Now,
    ) -> Result<Option<Answer>, Box<Stop>> {
        self.in_calls -= Amount::of(&pending.task);
        let Err(failure) = outcome else {
            self.queues.created(&pending.task.queue, now);
            self.latency = took;
            self.events.push(Event::Created(pending, took));
            self.reconsider(now)?;
            return Ok(None);
        };
        let context = Context {
            named: pending.task.named,
            sources: pending.task.sources(&self.settings.queues),
            has_created: self.queues.breaker.tasks_created() > 0,
        };
        let answer = classify(&failure, context);
        if failure.origin == Origin::TurnedAway {
            pending.attempts.turned_away = pending.attempts.turned_away.saturating_add(1);
        } else if answer != Answer::Duplicate {
            self.events.push(Event::Failed(code_name(failure.code)));
        }
        self.queues.answered(&mut pending, answer, now);
        self.reconsider(now)?;
        self.carry_out_verdict(FailedCall { pending, failure, answer }, now)?;
        Ok(Some(answer))
    }

    /// Asks again for the verdicts that await other calls, once they can come out otherwise.
    fn reconsider(&mut self, now: Instant) -> Result<(), Box<Stop>> {
        if self.undecided.is_empty() || (self.in_calls.tasks > 0 && self.queues.breaker.is_open()) {
            return Ok(());
        }
        take(&mut self.undecided).into_iter().try_for_each(|call| self.carry_out_verdict(call, now))
    }

    fn carry_out_verdict(&mut self, call: FailedCall, now: Instant) -> Result<(), Box<Stop>> {
        let queue = &call.pending.task.queue;
        let situation = Situation {
            now,
            refusing_since: self.queues.refusing_since(queue),
            faulty_since: self.queues.faulty_since(queue),
            can_set_aside: self.settings.keeps_bad_rows
                && call.pending.task.sources(&self.settings.queues).queue == Source::Row,
            others_work: &|proof_from| self.queues.others_work(queue, proof_from),
            breaker_is_open: self.queues.breaker.is_open(),
            has_other_calls: self.in_calls.tasks > 0,
        };
        match verdict(&call, &situation, &self.settings.recovery, &mut self.rng) {
            Verdict::Done => {
                if !replace(&mut self.logged_duplicate, true) {
                    info!("{}", messages::first_duplicate(&call.pending.task));
                }
                self.events.push(Event::Duplicate(call.pending));
            }
            Verdict::RetryAt(at) => {
                if self.may_warn(now) {
                    warn!("{}", messages::retrying(&call, self.queues.parked));
                }
                self.queues.park(call.pending, at, now);
            }
            Verdict::BadRow(scope, cause) => {
                let refusal = messages::refusal(&call, scope, cause, &self.settings);
                self.events.push(Event::Unsent(call.pending, Unsent::Refused(refusal)));
            }
            Verdict::GiveUpQueue { cause, probe_at } => {
                let refusal = messages::refusal(&call, Scope::Queue, cause, &self.settings);
                let given_up = GivenUp { refusal: refusal.clone(), probe_at, is_probing: false };
                if self.queues.give_up(queue, cause, given_up, now) && self.may_warn(now) {
                    warn!("{}", messages::given_up(queue, &refusal));
                }
                self.events.push(Event::Unsent(call.pending, Unsent::Refused(refusal)));
            }
            Verdict::AwaitOtherCalls => self.undecided.push(call),
            Verdict::FailJob(why) => return Err(Box::new(Stop { why, call })),
        }
        Ok(())
    }

    fn may_warn(&mut self, now: Instant) -> bool {
        let may = now >= self.next_warning;
        if may {
            self.next_warning = now + WARN_EVERY;
        }
        may
    }

    fn measure(&mut self, connections: usize, now: Instant) {
        self.gauges.parked = self.queues.parked;
        self.gauges.connections = connections;
        if now >= self.next_measure {
            self.next_measure = now + MEASURE_EVERY;
            let rate = self.queues.total_rate(now);
            let calls = rate.map(|rate| (rate * self.latency.as_secs_f64()).ceil() as usize);
            self.gauges.in_flight_limit =
                calls.unwrap_or(usize::MAX).clamp(1, self.settings.max_tasks);
        }
    }

    #[cfg(test)]
    pub fn queues_kept(&self) -> usize {
        self.queues.records()
    }
}
