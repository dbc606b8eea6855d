//! Record in, task or bad row out: every rule about a request that can be checked before it is sent.

mod address;
mod audit;
mod bad_row;
mod body;
mod checker;
mod compression;
mod dead_letter;
mod encoding;
mod fault;
mod fixed;
mod fixed_headers;
mod headers;
mod id;
mod key;
mod method;
mod printing;
mod routing;
mod rules;
mod series;
mod signature;
mod task;
mod template;
#[cfg(test)]
mod tests;
mod timing;
mod token;
mod warnings;

pub use audit::{AuditLog, Event as AuditEvent, Lines as AuditLines};
pub use bad_row::{FailedTask, Place};
pub use body::{Body, LARGEST_PLAIN_BODY};
pub use checker::{Checker, Group};
pub use fixed::Fixed;
pub use headers::{Reserved, check_header_value};
pub use method::carries_body;
pub use printing::{as_delivered, heading};
pub use signature::{SinkKey, sign, unsigned_body};
#[cfg(test)]
pub use task::QueueChoice;
pub use task::{Source, Sources, Task};
pub use timing::{MAX_SCHEDULE_AHEAD, due_micros};
