//! Turns records into Cloud Tasks: the request rules, backpressure, retries, connections and
//! credentials. [`roles`] is the way in.
#![forbid(unsafe_code)]

// The layers, lowest first. Each uses only those before it, and LayersTest reads this order.
mod text;

mod error;

pub mod wire;

mod logs;

mod settings;

mod request;

mod policy;

mod transport;

mod sender;

pub mod roles;

#[cfg(any(test, fuzzing))]
pub mod decoding;
#[cfg(test)]
mod fixtures;

pub use error::Error;
use googleapis_tonic_google_cloud_tasks_v2::google::cloud::tasks::v2 as api;
