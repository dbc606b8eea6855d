//! Looks for the queue of a sink that holds its tasks, since its first call may be weeks away.

use std::sync::Arc;
use std::time::Duration;

use http::HeaderMap;
use tonic::Code;

use super::connection::Stream;
use super::grpc::Call;
use crate::policy::Origin;

use crate::settings::{Queue, Settings};

pub struct Lookup {
    queue: Arc<Queue>,
    option: String,
    timeout: Duration,
}

impl Lookup {
    pub fn wanted_by(settings: &Settings) -> Option<Self> {
        let queue = settings.lead_time.and(settings.queues.queue.clone())?;
        Some(Self {
            queue,
            option: settings.names.option("queue"),
            timeout: settings.call_timeout(),
        })
    }

    /// Any other answer says nothing about the queue: the role that creates tasks may not read it.
    pub async fn warn_if_missing(self, stream: Stream, headers: HeaderMap) {
        let found = Call { channel: stream.channel(), headers }.find_queue(&self.queue);
        if let Ok(Err(failure)) = tokio::time::timeout(self.timeout, found).await
            && (failure.origin, failure.code) == (Origin::Service, Code::NotFound)
        {
            tracing::warn!(
                "Queue {} does not exist, so the job will fail when it releases the first task for it. \
                 Create the queue before then, or correct {}.",
                self.queue.name,
                self.option
            );
        }
    }
}
