//! Checks, once for each queue, that it remembers names for as long as the job counts on.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::OnceCell;
use tonic::Code;

use super::grpc::Call;
use crate::policy::{Failure, Origin};
use crate::settings::{DEFAULT_RETENTION, Names, Queue};
use crate::text;

const REMEMBERED_QUEUES: usize = 8192;

pub struct Retention {
    needed: Duration,
    retention_option: String,
    verify_option: String,
    queues: Mutex<HashMap<Arc<Queue>, Arc<OnceCell<()>>>>,
}

impl Retention {
    pub fn new(needed: Duration, names: &Names) -> Self {
        Self {
            needed,
            retention_option: names.option("sink.staged.name-retention"),
            verify_option: names.option("sink.staged.verify-queue-retention"),
            queues: Mutex::default(),
        }
    }

    pub fn is_verified(&self, queue: &Arc<Queue>) -> bool {
        self.queues.lock().get(queue).is_some_and(|verified| verified.initialized())
    }

    pub async fn verify(&self, queue: &Arc<Queue>, call: Call<'_>) -> Result<(), Failure> {
        let verified = {
            let mut queues = self.queues.lock();
            if queues.len() >= REMEMBERED_QUEUES {
                queues.clear();
            }
            queues.entry(queue.clone()).or_default().clone()
        };
        verified.get_or_try_init(|| self.read_and_compare(queue, call)).await.copied()
    }

    async fn read_and_compare(&self, queue: &Queue, call: Call<'_>) -> Result<(), Failure> {
        let Self { needed, retention_option, verify_option, .. } = self;
        let queue = call.get_queue(queue).await.map_err(|failure| match failure.code {
            // It keeps its scope: one tenant's queue may be denied, or misnamed.
            Code::PermissionDenied | Code::Unimplemented => Failure {
                message: format!(
                    "cannot read the queue's tombstone_ttl to check {retention_option} ({}). Grant the caller \
                     roles/cloudtasks.viewer, or set {verify_option} to false",
                    failure.message
                ),
                ..failure
            },
            _ => failure,
        })?;
        let ttl =
            queue.tombstone_ttl.and_then(|ttl| ttl.try_into().ok()).unwrap_or(DEFAULT_RETENTION);
        if ttl >= *needed {
            return Ok(());
        }
        let message = format!(
            "{retention_option} is {}, but the queue's tombstone_ttl is {}, so a replay could double tasks. \
             Raise the tombstone_ttl, or lower the option",
            text::duration(*needed),
            text::duration(ttl)
        );
        Err(Failure::new(Origin::Setup, Code::FailedPrecondition, message))
    }
}
