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
    fixed: Arc<Fixed>,
}

impl Sink {
    /// Reads the secrets, so it runs on a TaskManager.
    pub fn open(description: &[u8]) -> Result<Self, Error> {
        let description: Description = decode(description)?;
        let (settings, fixed) = super::plan::check(&description)?;
        #[cfg(debug_assertions)]
        assert!(settings.panic_in != crate::wire::PanicIn::TaskThread, "a test asked for it");
        let subtask = description.subtask.unwrap_or_default();
        Ok(Self {
            secrets: Secrets::read(&settings).map_err(Error::Failed)?,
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
        let tasks =
            envelope::unpack(envelope).and_then(|all| all.into_iter().map(restore).collect());
        tasks.map_err(Error::Failed)
    }
}
