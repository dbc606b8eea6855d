//! The open roles of one type, by id. An id is never reused, so a stale one finds nothing.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use cloudtasks_core::Error;
use parking_lot::{Mutex, RwLock};

static NEXT_ID: AtomicI64 = AtomicI64::new(1);

type Slot<R> = Arc<Mutex<Option<R>>>;

pub struct Handles<R>(RwLock<BTreeMap<i64, Slot<R>>>);

impl<R> Handles<R> {
    pub const fn new() -> Self {
        Self(RwLock::new(BTreeMap::new()))
    }

    pub fn insert(&self, role: R) -> i64 {
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        self.0.write().insert(id, Arc::new(Mutex::new(Some(role))));
        id
    }

    pub fn with<T>(&self, id: i64, call: impl FnOnce(&mut R) -> T) -> Result<T, Error> {
        let slot = self.0.read().get(&id).cloned().ok_or(Error::Closed)?;
        slot.lock().as_mut().map(call).ok_or(Error::Closed)
    }

    /// Waits for a call that is under way, which is always short.
    pub fn close(&self, id: i64) {
        let slot = self.0.write().remove(&id);
        let role = slot.and_then(|slot| slot.lock().take());
        drop(role);
    }
}
