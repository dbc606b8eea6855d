//! One queue: which names are taken, and which task goes out when.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::sync::Arc;
use std::time::SystemTime;

use tonic::Status;
use url::Url;

use super::agenda::Capacity;
use super::bucket::Bucket;
use super::names;
use super::outgoing::Outgoing;
use super::record::{Answer, Record, TaskState};
use super::records::{Records, Serial};
use super::routes::Routes;
use super::settings::{Settings, TASK_TTL};
use crate::api::iam;
use crate::clock::{between, to_micros};
use crate::log;

/// An attempt that has begun.
pub struct Delivery {
    pub request: Outgoing,
    pub task: String,
    pub attempt: i32,
    pub queue: Arc<str>,
    pub serial: Serial,
}

/// Why a queue begins no attempt.
pub enum Wait {
    Until(SystemTime),
    ForAChange,
    ForRoom,
}

pub struct Queue {
    pub name: Arc<str>,
    pub settings: Settings,
    pub policy: Option<iam::Policy>,
    /// The live tasks, oldest first.
    pub live: BTreeSet<Serial>,
    /// The live tasks before this one have reached their age, and are owed one more attempt.
    first_young: Serial,
    by_id: HashMap<String, Serial>,
    /// The pending tasks, but for those that may not be delivered.
    waiting: BTreeSet<(SystemTime, Serial)>,
    /// Deleted tasks stay here until their attempt ends.
    in_flight: HashSet<Serial>,
    bucket: Bucket,
    tombstones: HashSet<String>,
    burials: VecDeque<(SystemTime, String)>,
}

impl Queue {
    pub fn new(settings: Settings) -> Self {
        Self {
            name: settings.name.as_str().into(),
            settings,
            policy: None,
            live: BTreeSet::new(),
            first_young: 0,
            by_id: HashMap::new(),
            waiting: BTreeSet::new(),
            in_flight: HashSet::new(),
            bucket: Bucket::default(),
            tombstones: HashSet::new(),
            burials: VecDeque::new(),
        }
    }

    pub fn add(&mut self, record: Record, records: &mut Records) -> Result<Serial, Status> {
        let (id, due) = (names::id(&record.task.name).to_owned(), record.due);
        if self.by_id.contains_key(&id) {
            return Err(Status::already_exists("Requested entity already exists"));
        }
        if self.tombstones.contains(&id) {
            return Err(Status::already_exists(
                "The task cannot be created because a task with this name existed too recently.",
            ));
        }
        let serial = records.add(record);
        self.by_id.insert(id, serial);
        self.live.insert(serial);
        self.waiting.insert((due, serial));
        Ok(serial)
    }

    pub fn find(&self, task: &str) -> Option<Serial> {
        self.by_id.get(names::id(task)).copied()
    }

    pub fn remembers(&self, task: &str) -> bool {
        self.tombstones.contains(names::id(task))
    }

    pub fn forget_names(&mut self) {
        self.tombstones.clear();
        self.burials.clear();
    }

    pub fn set_paused(&mut self, paused: bool) {
        self.settings.paused = paused;
        // A paused queue owes no attempt.
        self.first_young = 0;
    }

    pub fn finish(
        &mut self,
        serial: Serial,
        state: TaskState,
        records: &mut Records,
        now: SystemTime,
    ) {
        let record = records.live(serial);
        let id = names::id(&record.task.name).to_owned();
        self.live.remove(&serial);
        self.by_id.remove(&id);
        self.waiting.remove(&(record.due, serial));
        self.tombstones.insert(id.clone());
        self.burials.push_back((now, id));
        records.finish(serial, state);
    }

    pub fn delete_all(&mut self, records: &mut Records, now: SystemTime) {
        while let Some(&serial) = self.live.first() {
            self.finish(serial, TaskState::Deleted, records, now);
        }
    }

    /// Forgets old names and deletes old tasks. Returns when there is more of that to do.
    pub fn expire(&mut self, records: &mut Records, now: SystemTime) -> Option<SystemTime> {
        let ttl = self.settings.tombstone_ttl;
        while let Some((_, id)) = self.burials.pop_front_if(|(time, _)| *time + ttl <= now) {
            self.tombstones.remove(&id);
        }
        let next_end = loop {
            let Some(&serial) = self.live.range(self.first_young..).next() else {
                break None;
            };
            let record = records.live(serial);
            let end = end_of_life(record);
            if end > now {
                break Some(end);
            }
            self.first_young = serial + 1;
            // A jump of the clock must not cost a task the attempt that it would have had.
            let owed =
                !self.settings.paused && record.undelivered_reason.is_none() && record.due < end;
            if !owed && record.state == TaskState::Pending {
                self.finish(serial, TaskState::Failed, records, now);
            }
        };
        next_end.into_iter().chain(self.burials.front().map(|(time, _)| *time + ttl)).min()
    }

    /// Gives the tasks that were set aside another chance, after their route has changed.
    pub fn reconsider(&mut self, records: &mut Records) {
        for &serial in &self.live {
            let record = records.live(serial);
            if record.undelivered_reason.take().is_some() {
                self.waiting.insert((record.due, serial));
            }
        }
    }

    /// Begins the next attempt that the schedule and the limits allow.
    pub fn begin_next(
        &mut self,
        records: &mut Records,
        routes: &Routes,
        capacity: Capacity,
        now: SystemTime,
    ) -> Result<Delivery, Wait> {
        let limits = self.settings.limits;
        if self.settings.paused || self.in_flight.len() >= limits.max_concurrent_dispatches as usize
        {
            return Err(Wait::ForAChange);
        }
        loop {
            let &(due, serial) = self.waiting.first().ok_or(Wait::ForAChange)?;
            if due > now {
                return Err(Wait::Until(due));
            }
            if !capacity.has_room(self.in_flight.len()) {
                return Err(Wait::ForRoom);
            }
            if let Some(url) = self.route(serial, records, routes, now) {
                self.bucket
                    .take(limits.max_dispatches_per_second, limits.max_burst_size.into(), now)
                    .map_err(|wait| Wait::Until(now + wait))?;
                return Ok(self.begin(serial, records, url, now));
            }
        }
    }

    /// Sets the task aside if it may not be delivered.
    pub fn route(
        &mut self,
        serial: Serial,
        records: &mut Records,
        routes: &Routes,
        now: SystemTime,
    ) -> Option<Url> {
        let record = records.live(serial);
        let reason = match routes.url(record, &self.settings) {
            Ok(url) => return Some(url),
            Err(reason) => reason,
        };
        log::line(format_args!("not delivered: {}: {reason}", record.task.name));
        self.waiting.remove(&(record.due, serial));
        record.undelivered_reason = Some(reason);
        if end_of_life(record) <= now {
            self.finish(serial, TaskState::Failed, records, now);
        }
        None
    }

    pub fn begin(
        &mut self,
        serial: Serial,
        records: &mut Records,
        url: Url,
        now: SystemTime,
    ) -> Delivery {
        let record = records.set_state(serial, TaskState::Dispatching);
        self.waiting.remove(&(record.due, serial));
        self.in_flight.insert(serial);
        record.begin_attempt(now);
        Delivery {
            request: Outgoing::new(url, record, &self.settings),
            task: record.task.name.clone(),
            attempt: record.dispatch_count,
            queue: self.name.clone(),
            serial,
        }
    }

    /// Returns what became of the task, for the log.
    pub fn settle(
        &mut self,
        serial: Serial,
        answer: &Answer,
        records: &mut Records,
        now: SystemTime,
    ) -> String {
        self.in_flight.remove(&serial);
        if !self.live.contains(&serial) {
            return "deleted meanwhile".to_owned();
        }
        if answer.is_success() {
            self.finish(serial, TaskState::Succeeded, records, now);
            return "done".to_owned();
        }
        let record = records.set_state(serial, TaskState::Pending);
        let since_first = between(record.first_dispatch.unwrap_or(now), now);
        let policy = record.task.own_retry.unwrap_or(self.settings.retry);
        let backoff = policy.wait(record.dispatch_count, since_first);
        let Some(backoff) = backoff.filter(|_| now < end_of_life(record)) else {
            self.finish(serial, TaskState::Failed, records, now);
            return "giving up".to_owned();
        };
        let wait = match *answer {
            Answer::Http { status, retry_after: Some(asked) }
                if status == 503 || (status == 429 && !record.for_app_engine()) =>
            {
                backoff.max(asked)
            }
            _ => backoff,
        };
        record.due = to_micros(now + wait);
        self.waiting.insert((record.due, serial));
        format!("retry in {}", humantime::format_duration(wait))
    }
}

fn end_of_life(record: &Record) -> SystemTime {
    record.task.create_time + TASK_TTL
}
