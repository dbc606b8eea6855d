//! A task and its history.

use std::collections::VecDeque;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::task_rules::{Accepted, Target};
use crate::api::{rpc, v2};

const KEPT_ATTEMPTS: usize = 100;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum TaskState {
    Pending,
    Dispatching,
    Succeeded,
    Failed,
    Deleted,
}

#[derive(Clone)]
pub enum Answer {
    Http { status: u16, retry_after: Option<Duration> },
    TimedOut,
    Unreachable(String),
}

#[derive(Clone)]
pub struct Attempt {
    pub schedule_time: SystemTime,
    pub dispatch_time: SystemTime,
    pub end: Option<(SystemTime, Answer)>,
}

pub struct Record {
    pub task: Accepted,
    /// Only `Records` may change it, since it counts the tasks in each state.
    pub state: TaskState,
    /// When the next attempt is due.
    pub due: SystemTime,
    pub undelivered_reason: Option<String>,
    pub dispatch_count: i32,
    pub response_count: i32,
    /// The answers that the `TaskExecutionCount` header counts.
    pub execution_count: i32,
    pub first_dispatch: Option<SystemTime>,
    pub last_attempt: Option<Attempt>,
    pub ended_attempts: VecDeque<Attempt>,
}

impl Record {
    pub fn new(task: Accepted) -> Self {
        Self {
            due: task.schedule_time,
            task,
            state: TaskState::Pending,
            undelivered_reason: None,
            dispatch_count: 0,
            response_count: 0,
            execution_count: 0,
            first_dispatch: None,
            last_attempt: None,
            ended_attempts: VecDeque::new(),
        }
    }

    pub fn queue(&self) -> &str {
        self.task.name.rsplit_once("/tasks/").map_or("", |(queue, _)| queue)
    }

    pub fn for_app_engine(&self) -> bool {
        matches!(self.task.target, Target::AppEngineHttpRequest(_))
    }

    /// Roughly the memory that the task takes.
    pub fn weight(&self) -> usize {
        self.task.name.len() + self.task.target.encoded_len()
    }

    pub fn begin_attempt(&mut self, now: SystemTime) {
        self.undelivered_reason = None;
        self.dispatch_count += 1;
        self.first_dispatch.get_or_insert(now);
        self.last_attempt =
            Some(Attempt { schedule_time: self.due, dispatch_time: now, end: None });
    }

    pub fn end_attempt(&mut self, answer: Answer, now: SystemTime) {
        if let Answer::Http { status, .. } = answer {
            self.response_count += i32::from(status < 500);
            self.execution_count += i32::from(status < 500 || self.for_app_engine());
        }
        if self.ended_attempts.len() == KEPT_ATTEMPTS {
            self.ended_attempts.pop_front();
        }
        if let Some(attempt) = &mut self.last_attempt {
            attempt.end = Some((now, answer));
            self.ended_attempts.push_back(attempt.clone());
        }
    }

    pub fn to_v2(&self, view: v2::task::View) -> v2::Task {
        let mut task = v2::Task {
            schedule_time: Some(self.due.into()),
            dispatch_count: self.dispatch_count,
            response_count: self.response_count,
            first_attempt: self
                .first_dispatch
                .map(|time| v2::Attempt { dispatch_time: Some(time.into()), ..Default::default() }),
            last_attempt: self.last_attempt.as_ref().map(Attempt::to_v2),
            view: v2::task::View::Full.into(),
            ..self.task.to_v2()
        };
        if view != v2::task::View::Full {
            task.set_view(v2::task::View::Basic);
            match &mut task.message_type {
                Some(Target::HttpRequest(request)) => request.body = Vec::new(),
                Some(Target::AppEngineHttpRequest(request)) => request.body = Vec::new(),
                None => {}
            }
        }
        task
    }
}

impl Attempt {
    fn to_v2(&self) -> v2::Attempt {
        v2::Attempt {
            schedule_time: Some(self.schedule_time.into()),
            dispatch_time: Some(self.dispatch_time.into()),
            response_time: self.end.as_ref().map(|(time, _)| (*time).into()),
            response_status: self.end.as_ref().map(|(_, answer)| answer.to_status()),
        }
    }
}

impl Answer {
    pub fn is_success(&self) -> bool {
        self.code() == rpc::Code::Ok
    }

    /// The status that the service reports, also for an attempt that got none.
    pub fn http_status(&self) -> u16 {
        match self {
            Self::Http { status, .. } => *status,
            Self::TimedOut => 504,
            Self::Unreachable(_) => 0,
        }
    }

    fn to_status(&self) -> rpc::Status {
        let (code, http) = (self.code(), self.http_status());
        let message = format!("{}({}): HTTP status code {http}", code.as_str_name(), code as i32);
        rpc::Status { code: code.into(), message, details: Vec::new() }
    }

    fn code(&self) -> rpc::Code {
        use rpc::Code::*;
        match self.http_status() {
            200..=299 => Ok,
            400 => InvalidArgument,
            401 => Unauthenticated,
            403 => PermissionDenied,
            404 => NotFound,
            409 => Aborted,
            429 => ResourceExhausted,
            499 => Cancelled,
            501 => Unimplemented,
            503 => Unavailable,
            504 => DeadlineExceeded,
            402..=498 => FailedPrecondition,
            500..=599 => Internal,
            _ => Unknown,
        }
    }
}

impl std::fmt::Display for Answer {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Http { status, .. } => write!(f, "HTTP {status}"),
            Self::TimedOut => f.write_str("no answer within the dispatch deadline"),
            Self::Unreachable(cause) => f.write_str(cause),
        }
    }
}
