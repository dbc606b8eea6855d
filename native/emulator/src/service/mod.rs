//! The service's rules and data. Nothing here owns a socket.

mod agenda;
mod bucket;
mod filter;
mod headers;
mod http_target;
mod mask;
pub mod names;
mod operations;
mod outgoing;
mod queue;
mod record;
mod records;
mod retry;
mod routes;
mod routing;
mod settings;
mod store;
mod task_rules;
mod tokens;

pub use bucket::Bucket;
pub use filter::Filter;
pub use operations::Operations;
pub use outgoing::Outgoing;
pub use queue::Delivery;
pub use record::{Answer, Attempt, Record, TaskState};
pub use routes::Routes;
pub use settings::Settings;
pub use store::Store;
pub use task_rules::Target;
pub use tokens::{Token, TokenRules};
