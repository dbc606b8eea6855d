//! What every role starts from.

use std::sync::Arc;

use crate::Error;
use crate::request::{Checker, Fixed, Task};
use crate::settings::{Queues, Settings};
use crate::transport::Secrets;
use crate::wire::envelope::{self, StoredTask};
use crate::wire::{Description, Replays, decode};

pub struct Sink {
    pub settings: Arc<Settings>,
    pub subtask: String,
    pub replays: Option<Replays>,
    pub secrets: Secrets,
    pub has_bounded_input: bool,
    /// What would stop the job, were it no dry run.
    pub obstacles: Vec<String>,
    fixed: Arc<Fixed>,
}

impl Sink {
    /// Reads the secrets, so it runs on a TaskManager.
    pub fn open(description: &[u8]) -> Result<Self, Error> {
        let description: Description = decode(description)?;
        let (settings, fixed) = super::plan::check(&description)?;
        #[cfg(debug_assertions)]
        assert!(settings.panic_in != crate::wire::PanicIn::TaskThread, "a test asked for it");
        let (secrets, mut unread) = Secrets::read(&settings);
        if let Some(error) = unread.take_if(|_| !settings.dry_run) {
            return Err(Error::Failed(error));
        }
        let obstacles =
            super::plan::lack_of_job(&description, &settings).into_iter().chain(unread).collect();
        let subtask = description.subtask.unwrap_or_default();
        Ok(Self {
            secrets,
            has_bounded_input: description.job.is_some_and(|job| job.bounded),
            obstacles,
            settings: Arc::new(settings),
            subtask: subtask.id,
            replays: subtask.replays,
            fixed: Arc::new(fixed),
        })
    }

    pub fn checker(&self) -> Checker {
        Checker::new(
            self.settings.clone(),
            self.fixed.clone(),
            self.secrets.reserved(),
            self.secrets.clone(),
        )
    }

    /// The tasks of an envelope, each with when it was taken and its deadline.
    pub fn unpack(&self, envelope: &[u8]) -> Result<Vec<(Task, i64, i64)>, Error> {
        let mut queues = Queues::new(Default::default());
        let restore = |stored: StoredTask| {
            let (taken, deadline) = (stored.taken_at_millis, stored.deadline_millis);
            Ok((Task::restore(stored, &mut queues, &self.fixed)?, taken, deadline))
        };
        let envelope = envelope::unpack(envelope).map_err(Error::Failed)?;
        if envelope.dry_run != self.settings.dry_run {
            return Err(Error::Settings(super::plan::refusal_of_state(&self.settings)));
        }
        envelope.tasks.into_iter().map(restore).collect::<Result<_, _>>().map_err(Error::Failed)
    }
}
