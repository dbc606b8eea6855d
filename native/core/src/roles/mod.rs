//! One type for each job that Java gives Rust. They take and return the bytes of [`crate::wire`].
//! Dropping one abandons what it has in flight, and joins its threads.

mod batcher;
mod check;
mod commit;
mod intake;
mod late_barrier;
mod ledger;
mod plan;
mod print;
mod send;
mod sink;
mod stage;
mod unreadable;
mod writer;

pub use check::{CheckRole, next_time, schedule_micros, task_at};
pub use commit::CommitRole;
pub use plan::plan;
pub use writer::Writer;

use crate::Error;
pub use crate::request::{Body, carries_body};
pub use crate::sender::{Goal, Status};

/// The writer that the description asks for.
pub fn open_writer(description: &[u8]) -> Result<Box<dyn Writer>, Error> {
    let sink = sink::Sink::open(description)?;
    Ok(match sink.settings.staged {
        _ if sink.settings.dry_run => Box::new(print::PrintRole::open(sink)),
        Some(_) => Box::new(stage::StageRole::open(sink)?),
        None => Box::new(send::SendRole::open(sink)?),
    })
}
