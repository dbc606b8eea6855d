//! Lets a subtask's writer learn what its committer has done. Flink has no way back from the one
//! to the other, but runs both in one process unless told otherwise.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;

use super::sink::Sink;
use crate::Error;
use crate::logs::Logs;
use crate::policy::Allowance;
use crate::settings::Staged;

static LEDGERS: Mutex<BTreeMap<String, Weak<Ledger>>> = Mutex::new(BTreeMap::new());

pub struct Ledger {
    pub staged: Staged,
    pub allowance: Mutex<Allowance>,
    /// Set if the committer is in this process. Flink calls it only to commit, which may be weeks
    /// after its start, so the writer passes its log on.
    pub committers_logs: OnceLock<Logs>,
}

impl Ledger {
    pub fn of(sink: &Sink) -> Result<Arc<Self>, Error> {
        let settings = &sink.settings;
        let (staged, interval) =
            settings.staged.clone().zip(settings.checkpoints.interval).ok_or_else(|| {
                Error::Settings(
                    "Exactly-once needs checkpointing; set 'execution.checkpointing.interval'."
                        .into(),
                )
            })?;
        let mut ledgers = LEDGERS.lock();
        ledgers.retain(|_, ledger| ledger.strong_count() > 0);
        if let Some(ledger) = ledgers.get(&sink.subtask).and_then(Weak::upgrade) {
            return Ok(ledger);
        }
        let allowance = Mutex::new(Allowance::new(settings, &staged, interval));
        let ledger = Arc::new(Self { staged, allowance, committers_logs: OnceLock::new() });
        ledgers.insert(sink.subtask.clone(), Arc::downgrade(&ledger));
        Ok(ledger)
    }
}
