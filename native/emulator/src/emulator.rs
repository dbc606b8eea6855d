//! What the two protocols, the control API and the dispatcher share.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::Serialize;
use tokio::sync::{Notify, watch};
use tonic::Status;

use crate::faults::Faults;
use crate::issuer::Issuer;
use crate::options::Options;
use crate::service::{Operations, Routes, Store, TokenRules};

pub struct Emulator {
    pub options: Options,
    pub issuer: Issuer,
    /// Each open connection holds a receiver, and closes when it is signalled.
    pub connections: watch::Sender<()>,
    /// Wakes the dispatcher.
    pub changed: Notify,
    /// The dispatcher signals it after each of its passes.
    pub dispatched: Notify,
    state: Mutex<State>,
}

/// All that a reset replaces.
pub struct State {
    /// Counts resets, so that work begun before one leaves no trace after it.
    pub epoch: u64,
    pub store: Store,
    pub routes: Routes,
    pub operations: Operations,
    /// By the name of a location's CMEK settings.
    pub kms_keys: HashMap<String, String>,
    pub faults: Faults,
    pub counters: Counters,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Counters {
    pub calls: BTreeMap<&'static str, u64>,
    pub outcomes: BTreeMap<&'static str, BTreeMap<&'static str, u64>>,
    pub total_connections: u64,
}

impl Emulator {
    pub fn new(options: Options, issuer_url: String) -> Result<Self, Status> {
        Ok(Self {
            state: Mutex::new(State::new(&options, 0)?),
            issuer: Issuer::new(issuer_url),
            connections: watch::Sender::new(()),
            changed: Notify::new(),
            dispatched: Notify::new(),
            options,
        })
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// For a change that may make a task due.
    pub fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let outcome = change(&mut self.state());
        self.changed.notify_one();
        outcome
    }

    pub fn reset(&self) -> Result<(), Status> {
        self.change(|state| State::new(&self.options, state.epoch + 1).map(|fresh| *state = fresh))
    }
}

impl State {
    fn new(options: &Options, epoch: u64) -> Result<Self, Status> {
        let tokens = TokenRules {
            accounts: options.service_accounts.clone(),
            plain_hosts: if options.strict { Vec::new() } else { options.allowed_hosts.clone() },
        };
        let mut store = Store::new(options.keep_finished, tokens);
        for queue in options.queues() {
            store.declare_queue(queue.clone())?;
        }
        let routes = Routes {
            allowed_hosts: options.allowed_hosts.clone(),
            app_engine: options.app_engine_base_url.clone(),
        };
        Ok(Self {
            epoch,
            store,
            routes,
            operations: Operations::default(),
            kms_keys: HashMap::new(),
            faults: Faults::default(),
            counters: Counters::default(),
        })
    }
}
