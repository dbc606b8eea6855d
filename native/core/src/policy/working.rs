//! Tells one queue's outage from the service's, by what the other queues have lately done.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use crate::settings::Queue;

const REMEMBERED_QUEUES: usize = 8;

/// The last queues to take a task, each with when it did. The latest comes first.
#[derive(Default)]
pub struct Working(VecDeque<(Arc<Queue>, Instant)>);

impl Working {
    pub fn created(&mut self, queue: &Arc<Queue>, now: Instant) {
        let known = self.0.iter().position(|(known, _)| known == queue);
        let entry = known.and_then(|at| self.0.remove(at));
        self.0.truncate(REMEMBERED_QUEUES - 1);
        self.0.push_front((entry.map_or_else(|| queue.clone(), |(queue, _)| queue), now));
    }

    /// A success after `proof_from` shows that the service is up. There may be none only because a
    /// barrier or a full retry buffer lets no row in. Then most of the queues in use must be sound.
    pub fn is_service_up(
        &self,
        is_sound: impl Fn(&Arc<Queue>) -> bool,
        proof_from: Instant,
        failing_queues: impl FnOnce() -> usize,
    ) -> bool {
        let sound = self.0.iter().filter(|(queue, _)| is_sound(queue));
        sound.clone().any(|(_, at)| *at >= proof_from) || sound.count() >= failing_queues().max(1)
    }
}
