//! Counts, since the last task was created, the refusals that might be about every row. The
//! service's texts change, and a fault of the sink may look like one of a row or a queue.

use std::collections::HashMap;
use std::sync::Arc;

use super::Cause;
use crate::settings::Queue;

pub struct Backstop {
    limit: Option<usize>,
    unknown: usize,
    by_cause: HashMap<Cause, Streak>,
    worked: Worked,
}

struct Streak {
    first_queue: Arc<Queue>,
    /// One queue alone is one tenant's trouble, unless it was all that the sink had.
    is_widespread: bool,
    refusals: usize,
    /// The refusals but for those of retries.
    rows: usize,
}

enum Worked {
    NoQueue,
    OneQueue(Arc<Queue>),
    Several,
}

impl Backstop {
    pub fn new(limit: Option<usize>) -> Self {
        Self { limit, unknown: 0, by_cause: HashMap::new(), worked: Worked::NoQueue }
    }

    pub fn created(&mut self, queue: &Arc<Queue>) {
        self.unknown = 0;
        self.by_cause.clear();
        match &self.worked {
            Worked::NoQueue => self.worked = Worked::OneQueue(queue.clone()),
            Worked::OneQueue(only) if only != queue => self.worked = Worked::Several,
            _ => {}
        }
    }

    pub fn count_unknown(&mut self) {
        self.unknown += 1;
    }

    /// For a queue whose trouble may be every queue's.
    pub fn count_queue(&mut self, queue: &Arc<Queue>, cause: Cause, is_retry: bool) {
        let was_all_there_is = matches!(&self.worked, Worked::OneQueue(only) if only == queue);
        let streak = (self.by_cause.entry(cause)).or_insert_with(|| Streak {
            first_queue: queue.clone(),
            is_widespread: false,
            refusals: 0,
            rows: 0,
        });
        streak.is_widespread |=
            streak.first_queue != *queue || (cause == Cause::QueueDenied && was_all_there_is);
        streak.refusals += 1;
        streak.rows += usize::from(!is_retry);
    }

    pub fn is_reached(&self) -> bool {
        let of_queues = self.by_cause.iter().map(|(cause, streak)| match self.worked {
            _ if streak.is_widespread => streak.refusals,
            // Nothing has shown that the role, the project and the location are right.
            Worked::NoQueue if !cause.is_missing_queue() => streak.rows,
            _ => 0,
        });
        self.limit.is_some_and(|limit| self.unknown + of_queues.sum::<usize>() >= limit)
    }
}
