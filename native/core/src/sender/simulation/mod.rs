//! A writer, the engine and a made-up service, on a clock that jumps to the next event.

mod backlog;
mod budget;
mod faults;
mod given_up;
mod load;
mod retry_buffer;
mod scopes;
mod unavailable;

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rand::SeedableRng;
use rand::rngs::SmallRng;
use tonic::Code;

use super::engine::Engine;
use super::shared::{Goal, Shared, Unsent};
use crate::fixtures::{NOW_MILLIS, description, rows_supply};
use crate::policy::{Failure, Now, Origin, Pending};
use crate::request::{QueueChoice, Task};
use crate::settings::{Queues, Settings};
use crate::wire::Field;

const SECOND: Duration = Duration::from_secs(1);
/// The sink's fixed queue. Rows choose any other.
const FIXED: &str = "emails";
/// No wait may last longer. It is far beyond what any run needs.
const PATIENCE: Duration = Duration::from_secs(3600);

struct Reply {
    after: Duration,
    outcome: Result<(), Failure>,
}

impl Reply {
    fn ok(millis: u64) -> Self {
        Self { after: Duration::from_millis(millis), outcome: Ok(()) }
    }

    fn status(millis: u64, code: Code) -> Self {
        Self::refusal(millis, code, "")
    }

    fn refusal(millis: u64, code: Code, text: &str) -> Self {
        Self { outcome: Err(Failure::new(Origin::Service, code, text)), ..Self::ok(millis) }
    }
}

/// Answers a call that starts so long after the run did.
type Service = Box<dyn FnMut(&Task, Duration) -> Reply>;

struct Run {
    settings: Arc<Settings>,
    shared: Arc<Shared>,
    engine: Engine,
    service: Service,
    queues: Queues,
    start: Instant,
    elapsed: Duration,
    replies: BTreeMap<(Duration, usize), (Pending, Reply)>,
    /// The time and queue of every call.
    calls: Vec<(Duration, String)>,
    written: u64,
    largest: usize,
    /// Records for which the service has said OK or ALREADY_EXISTS, and when.
    created: BTreeMap<u64, Duration>,
    bad_rows: HashSet<u64>,
    past_deadline: usize,
}

impl Run {
    /// A sink whose rows cannot choose a queue.
    fn new(
        options: &[(&str, &str)],
        service: impl FnMut(&Task, Duration) -> Reply + 'static,
    ) -> Self {
        Self::of(Settings::parse(&description(options)).unwrap(), Box::new(service))
    }

    fn fanned_out(
        options: &[(&str, &str)],
        service: impl FnMut(&Task, Duration) -> Reply + 'static,
    ) -> Self {
        let mut description = description(options);
        description.row_fields.push(rows_supply(Field::Queue));
        Self::of(Settings::parse(&description).unwrap(), Box::new(service))
    }

    fn of(settings: Settings, service: Service) -> Self {
        let (settings, start) = (Arc::new(settings), Instant::now());
        let shared = Arc::new(Shared::new(&settings, start));
        Self {
            engine: Engine::new(
                settings.clone(),
                shared.clone(),
                SmallRng::seed_from_u64(0),
                start,
            ),
            queues: Queues::new(settings.queues.clone()),
            settings,
            shared,
            service,
            start,
            elapsed: Duration::ZERO,
            replies: BTreeMap::new(),
            calls: Vec::new(),
            written: 0,
            largest: 0,
            created: BTreeMap::new(),
            bad_rows: HashSet::new(),
            past_deadline: 0,
        }
    }

    fn task(&mut self, queue: &str, body_bytes: usize) -> Task {
        self.written += 1;
        self.largest = self.largest.max(body_bytes);
        Task {
            queue: self.queues.find(Some(queue)).unwrap(),
            request: vec![0; body_bytes].into(),
            app_engine: false,
            named: true,
            queue_choice: if queue == FIXED { QueueChoice::Nothing } else { QueueChoice::Id },
            account: None,
            record_number: Some(self.written),
            batch_rows: 0,
            task_id: None,
            key: None,
        }
    }

    /// Writes as Java does: submits, and then waits for room.
    fn write(&mut self, queue: &str, body_bytes: usize) -> Result<(), String> {
        let task = self.task(queue, body_bytes);
        self.submit(Pending::new(task, None))
    }

    fn submit(&mut self, pending: Pending) -> Result<(), String> {
        self.shared.submit(pending, self.settings.flush_max_wait.is_some());
        self.wait(Goal::Room, None)
    }

    fn flush(&mut self) -> Result<(), String> {
        self.wait(Goal::Flushed, None)
    }

    /// Returns the tasks that the checkpoint carries.
    fn checkpoint(&mut self) -> Result<Vec<Task>, String> {
        self.wait(Goal::Flushed, self.settings.flush_max_wait)?;
        Ok(self.shared.lock().carried.all().into_iter().map(|(task, _)| task).collect())
    }

    /// Kills the sender with all that it has in flight, and starts another from a checkpoint.
    fn restore(&mut self, carried: &[Task]) {
        let now = self.now().instant;
        self.replies.clear();
        self.shared = Arc::new(Shared::new(&self.settings, now));
        self.engine = Engine::new(
            self.settings.clone(),
            self.shared.clone(),
            SmallRng::seed_from_u64(0),
            now,
        );
        for task in carried {
            self.shared.submit(Pending::new(task.clone(), None), true);
        }
    }

    fn idle_until(&mut self, end: Duration) -> Result<(), String> {
        while self.elapsed < end {
            self.step(end);
            self.poll()?;
        }
        Ok(())
    }

    fn wait(&mut self, goal: Goal, at_most: Option<Duration>) -> Result<(), String> {
        let end = self.elapsed + at_most.unwrap_or(PATIENCE);
        loop {
            let status = self.shared.lock().status(goal);
            if status.must_poll {
                self.poll()?;
            } else if !status.busy {
                return Ok(());
            } else if self.elapsed < end {
                self.step(end);
            } else {
                assert!(at_most.is_some(), "a wait does not end");
                return Ok(());
            }
        }
    }

    fn poll(&mut self) -> Result<(), String> {
        for (Pending { task, .. }, why) in self.shared.take_unsent() {
            match why {
                Unsent::Refused(_) => _ = self.bad_rows.insert(task.record_number.unwrap()),
                Unsent::PastDeadline => self.past_deadline += 1,
            }
        }
        self.shared.lock().fatal.clone().map_or(Ok(()), Err)
    }

    fn is_settled(&self, record: u64) -> bool {
        self.created.contains_key(&record) || self.bad_rows.contains(&record)
    }

    fn now(&self) -> Now {
        Now {
            instant: self.start + self.elapsed,
            epoch_millis: NOW_MILLIS + self.elapsed.as_millis() as i64,
        }
    }

    /// One turn of the I/O loop, which sleeps no longer than until `end`.
    fn step(&mut self, end: Duration) {
        let now = self.now();
        self.engine.sync(1, now.instant);
        while let Some(pending) = self.engine.next(now) {
            let reply = (self.service)(&pending.task, self.elapsed);
            self.calls.push((self.elapsed, pending.task.queue.name.clone()));
            self.replies.insert((self.elapsed + reply.after, self.calls.len()), (pending, reply));
        }
        self.assert_bounds();
        let wake = self.engine.next_wake(now.instant).map(|at| at - self.start);
        let reply = self.replies.first_key_value().map(|((at, _), _)| *at);
        self.elapsed = wake.into_iter().chain(reply).fold(end, Duration::min).max(self.elapsed);
        while let Some(due) = self.replies.first_entry().filter(|due| due.key().0 <= self.elapsed) {
            let (pending, reply) = due.remove();
            if reply
                .outcome
                .as_ref()
                .err()
                .is_none_or(|failure| failure.code == Code::AlreadyExists)
            {
                let again = self.created.insert(pending.task.record_number.unwrap(), self.elapsed);
                assert!(again.is_none() || pending.ticket.is_some(), "sent again once settled");
            }
            if let Err(stop) = self.engine.finish(pending, reply.outcome, reply.after, self.now()) {
                self.shared.fail(stop.explain(&self.settings, "the test"));
                break;
            }
        }
        self.engine.sync(1, self.now().instant);
    }

    fn assert_bounds(&self) {
        let (capacity, settings) = (&self.shared.lock().capacity, &self.settings);
        let bytes_in_calls: usize =
            self.replies.values().map(|(pending, _)| pending.task.size()).sum();
        let bytes_of_window = settings.max_bytes.most + self.largest;
        assert!(self.replies.len() <= settings.max_tasks && bytes_in_calls < bytes_of_window);
        assert!(capacity.buffered.bytes <= settings.max_carried_bytes.most);
        assert!(capacity.unsettled.bytes < bytes_of_window + settings.max_carried_bytes.most);
    }

    fn seconds(&self) -> f64 {
        self.elapsed.as_secs_f64()
    }
}
