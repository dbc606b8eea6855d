//! Lets a subtask's writer learn what its committer has done. Flink has no way back from the one
//! to the other, but runs both in one process unless told otherwise.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::sink::Sink;
use crate::Error;
use crate::logs::Logs;
use crate::policy::Allowance;
use crate::settings::Staged;

/// One sink object in two `sinkTo` calls has two writers and two committers under one subtask id.
static LEDGERS: Mutex<BTreeMap<String, Vec<Entry>>> = Mutex::new(BTreeMap::new());

struct Entry {
    ledger: Weak<Ledger>,
    awaits: Option<Side>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Writer,
    Committer,
}

pub struct Ledger {
    subtask: String,
    pub staged: Staged,
    pub allowance: Mutex<Allowance>,
    /// Set if the committer is in this process. Flink calls it only to commit, which may be weeks
    /// after its start, so the writer passes its log on.
    pub committers_logs: OnceLock<Logs>,
}

impl Ledger {
    pub fn of(sink: &Sink, side: Side) -> Result<Arc<Self>, Error> {
        let settings = &sink.settings;
        let (staged, interval) =
            settings.staged.clone().zip(settings.checkpoints.interval).ok_or_else(|| {
                Error::Settings(
                    "Exactly-once needs checkpointing; set 'execution.checkpointing.interval'."
                        .into(),
                )
            })?;
        let mut ledgers = LEDGERS.lock();
        ledgers.retain(|_, entries| entries.iter().any(|entry| entry.ledger.strong_count() > 0));
        let entries = ledgers.entry(sink.subtask.clone()).or_default();
        let waiting = entries.iter_mut().find_map(|entry| {
            entry.awaits.take_if(|awaited| *awaited == side).and_then(|_| entry.ledger.upgrade())
        });
        Ok(waiting.unwrap_or_else(|| {
            let allowance = Mutex::new(Allowance::new(settings, &staged, interval));
            let (subtask, committers_logs) = (sink.subtask.clone(), OnceLock::new());
            let ledger = Arc::new(Self { subtask, staged, allowance, committers_logs });
            let other = if side == Side::Writer { Side::Committer } else { Side::Writer };
            entries.push(Entry { ledger: Arc::downgrade(&ledger), awaits: Some(other) });
            ledger
        }))
    }

    /// Tells the writer that staged these envelopes. Flink does not say which that is, so it may
    /// be another than the one that this committer was paired with.
    pub fn committed(self: &Arc<Self>, envelopes: &[u32], tasks: usize, took: Duration) {
        let ledgers = LEDGERS.lock();
        let entries = ledgers.get(&self.subtask).into_iter().flatten();
        let staging = (entries.filter_map(|entry| entry.ledger.upgrade()))
            .find(|ledger| ledger.allowance.lock().has_envelope(envelopes));
        let ledger = staging.as_ref().unwrap_or(self);
        ledger.allowance.lock().committed(envelopes, tasks, took, Instant::now());
    }
}
