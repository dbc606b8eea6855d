//! The operations of the API, and those of the dispatcher, on all queues.

use std::collections::{BTreeMap, HashMap};
use std::ops::Bound;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tonic::Status;

use super::agenda::{Agenda, Capacity};
use super::names;
use super::queue::{Delivery, Queue, Wait};
use super::record::{Answer, Record, TaskState};
use super::records::{Records, Serial};
use super::routes::Routes;
use super::settings::Settings;
use super::task_rules::{Accepted, Context};
use super::tokens::TokenRules;
use crate::api::{iam, v2};
use crate::clock::{Clock, DAY, between};
use crate::log;
use crate::status::{entity_not_found, quoted};

const MAX_QUEUES_PER_LOCATION: usize = 1000;
const QUEUE_NAME_TTL: Duration = DAY.saturating_mul(3);
/// The clock's resolution. A shorter wait would never end within one pass.
const TICK: Duration = Duration::from_micros(1);

pub struct Store {
    clock: Clock,
    queues: BTreeMap<Arc<str>, Queue>,
    deleted_queues: HashMap<String, SystemTime>,
    records: Records,
    tokens: TokenRules,
    agenda: Agenda,
    begun: Vec<Delivery>,
    in_flight: usize,
}

impl Store {
    pub fn new(keep_finished: usize, tokens: TokenRules) -> Self {
        Self {
            clock: Clock::default(),
            queues: BTreeMap::new(),
            deleted_queues: HashMap::new(),
            records: Records::new(keep_finished),
            tokens,
            agenda: Agenda::default(),
            begun: Vec::new(),
            in_flight: 0,
        }
    }

    pub fn now(&self) -> SystemTime {
        self.clock.now()
    }

    /// What the jump makes old goes at once, so that no later call pays for it.
    pub fn advance_clock(&mut self, by: Duration) -> Result<(), Status> {
        self.clock.advance(by)?;
        let now = self.clock.now();
        for name in self.agenda.due(now) {
            self.queues.get_mut(name).map(|queue| queue.expire(&mut self.records, now));
        }
        Ok(())
    }

    /// Live and finished tasks.
    pub fn records(&self) -> &Records {
        &self.records
    }

    /// Creates a queue even if its name was used recently.
    pub fn declare_queue(&mut self, settings: Settings) -> Result<(), Status> {
        self.deleted_queues.remove(&settings.name);
        self.create_queue(settings).map(drop)
    }

    pub fn create_queue(&mut self, settings: Settings) -> Result<&Settings, Status> {
        let name = settings.name.as_str();
        if self.queues.contains_key(name) {
            return Err(Status::already_exists(format!("Queue already exists: {name}")));
        }
        if self.deleted_queues.get(name).is_some_and(|time| *time + QUEUE_NAME_TTL > self.now()) {
            return Err(Status::failed_precondition(
                "The queue cannot be created because a queue with this name existed too recently.",
            ));
        }
        if self.queues_in(names::queue(name)?).count() >= MAX_QUEUES_PER_LOCATION {
            return Err(Status::resource_exhausted("A location holds at most 1000 queues."));
        }
        let queue = Queue::new(settings);
        Ok(&self.queues.entry(queue.name.clone()).or_insert(queue).settings)
    }

    /// In the order of their names.
    pub fn queues_in(&self, location: &str) -> impl Iterator<Item = &Settings> {
        let prefix = format!("{location}/");
        let onwards = self.queues.range::<str, _>((Bound::Included(&*prefix), Bound::Unbounded));
        onwards.map(|(_, queue)| &queue.settings).take_while(move |it| it.name.starts_with(&prefix))
    }

    pub fn settings(&mut self, queue: &str) -> Result<&Settings, Status> {
        Ok(&self.open(queue)?.0.settings)
    }

    pub fn policy(&mut self, queue: &str) -> Result<&mut Option<iam::Policy>, Status> {
        Ok(&mut self.open(queue)?.0.policy)
    }

    pub fn update_queue(&mut self, settings: Settings) -> Result<&Settings, Status> {
        let (queue, records, _) = self.open(&settings.name)?;
        queue.settings = settings;
        queue.reconsider(records);
        Ok(&queue.settings)
    }

    pub fn set_paused(&mut self, queue: &str, paused: bool) -> Result<&Settings, Status> {
        let (queue, ..) = self.open(queue)?;
        queue.set_paused(paused);
        Ok(&queue.settings)
    }

    pub fn purge_queue(&mut self, queue: &str, forget_names: bool) -> Result<&Settings, Status> {
        let (queue, records, now) = self.open(queue)?;
        queue.delete_all(records, now);
        if forget_names {
            queue.forget_names();
        }
        queue.settings.purge_time = Some(now);
        Ok(&queue.settings)
    }

    pub fn delete_queue(&mut self, queue: &str) -> Result<(), Status> {
        self.purge_queue(queue, true)?;
        self.queues.remove(queue);
        self.deleted_queues.insert(queue.to_owned(), self.clock.now());
        Ok(())
    }

    pub fn create_task(&mut self, parent: &str, task: v2::Task) -> Result<&Record, Status> {
        names::queue(parent)?;
        let settings = self.queues.get(parent).map(|queue| &queue.settings);
        let context = Context { queue: parent, settings, tokens: &self.tokens, now: self.now() };
        let (task, dropped) = Accepted::new(task, &context)?;
        let (queue, records, _) = self.open(parent)?;
        let serial = queue.add(Record::new(task), records)?;
        let record = records.live(serial);
        for header in dropped {
            let (task, name) = (&record.task.name, quoted(&header.name));
            log::line(format_args!("header dropped: {task}: {name}: {}", header.reason));
        }
        Ok(record)
    }

    pub fn task(&mut self, name: &str) -> Result<&Record, Status> {
        let (queue, records, _) = self.open_for_task(name)?;
        if queue.remembers(name) {
            return Err(Status::not_found(
                "The task no longer exists, though a task with this name existed recently.",
            ));
        }
        Ok(records.live(queue.find(name).ok_or_else(entity_not_found)?))
    }

    /// A queue's live tasks, from this number on.
    pub fn tasks_in(
        &mut self,
        queue: &str,
        first: Serial,
    ) -> Result<impl Iterator<Item = (Serial, &Record)>, Status> {
        let (queue, records, _) = self.open(queue)?;
        let records = &*records;
        Ok(queue.live.range(first..).filter_map(|serial| records.get(*serial)))
    }

    pub fn delete_task(&mut self, name: &str) -> Result<(), Status> {
        let (queue, records, now) = self.open_for_task(name)?;
        let serial = queue.find(name).ok_or_else(entity_not_found)?;
        queue.finish(serial, TaskState::Deleted, records, now);
        Ok(())
    }

    /// Begins an attempt whatever the schedule, the limits and the queue's state, unless one is under way.
    pub fn run_task(&mut self, name: &str, routes: &Routes) -> Result<&Record, Status> {
        let (queue, records, now) = self.open_for_task(name)?;
        let serial = queue.find(name).ok_or_else(entity_not_found)?;
        if records.live(serial).state == TaskState::Pending
            && let Some(url) = queue.route(serial, records, routes, now)
        {
            let delivery = queue.begin(serial, records, url, now);
            self.begun.push(delivery);
            self.in_flight += 1;
        }
        self.records.find(serial).map(|record| &*record).ok_or_else(entity_not_found)
    }

    pub fn reconsider(&mut self) {
        for queue in self.queues.values_mut() {
            queue.reconsider(&mut self.records);
            self.agenda.plan_now(&queue.name);
        }
    }

    /// Begins every attempt that may begin now.
    pub fn begin_due(&mut self, routes: &Routes, open_files: usize) -> Vec<Delivery> {
        let now = self.clock.now();
        let mut deliveries = std::mem::take(&mut self.begun);
        let mut capacity = Capacity { open_files, in_flight: self.in_flight };
        loop {
            let in_line = capacity.has_room(1).then(|| self.agenda.take_crowded_out()).flatten();
            let Some(name) = in_line.or_else(|| self.agenda.take_due(now)) else {
                self.in_flight = capacity.in_flight;
                return deliveries;
            };
            let Some(queue) = self.queues.get_mut(&name) else {
                continue;
            };
            if let Some(time) = queue.expire(&mut self.records, now) {
                self.agenda.plan(&name, time);
            }
            loop {
                match queue.begin_next(&mut self.records, routes, capacity, now) {
                    Ok(delivery) => deliveries.push(delivery),
                    Err(Wait::Until(time)) => break self.agenda.plan(&name, time.max(now + TICK)),
                    Err(Wait::ForRoom) => break self.agenda.wait_for_room(&name),
                    Err(Wait::ForAChange) => break,
                }
                capacity.in_flight += 1;
            }
        }
    }

    /// How long until [`Self::begin_due`] may have work, if nothing changes meanwhile.
    pub fn quiet_time(&self) -> Duration {
        self.agenda.next_time().map_or(Duration::MAX, |time| between(self.now(), time))
    }

    pub fn attempts_in_flight(&self) -> usize {
        self.in_flight
    }

    /// Returns what became of the task, for the log.
    pub fn end_attempt(&mut self, delivery: &Delivery, answer: &Answer) -> String {
        let now = self.clock.now();
        self.in_flight -= 1;
        if let Some(record) = self.records.find(delivery.serial) {
            record.end_attempt(answer.clone(), now);
        }
        self.agenda.plan_now(&delivery.queue);
        match self.queues.get_mut(&delivery.queue) {
            Some(queue) => queue.settle(delivery.serial, answer, &mut self.records, now),
            None => "its queue was deleted meanwhile".to_owned(),
        }
    }

    /// To a call about a task, a missing queue is a missing task.
    fn open_for_task(&mut self, task: &str) -> Result<Opened<'_>, Status> {
        let queue = names::task(task)?;
        self.open(queue).map_err(|_| entity_not_found())
    }

    /// Whatever the caller changes, the dispatcher looks at the queue afterwards.
    fn open(&mut self, name: &str) -> Result<Opened<'_>, Status> {
        let Some(queue) = self.queues.get_mut(name) else {
            names::queue(name)?;
            return Err(Status::not_found(format!("Queue does not exist: {name}")));
        };
        let now = self.clock.now();
        queue.expire(&mut self.records, now);
        self.agenda.plan_now(&queue.name);
        Ok((queue, &mut self.records, now))
    }
}

type Opened<'a> = (&'a mut Queue, &'a mut Records, SystemTime);
