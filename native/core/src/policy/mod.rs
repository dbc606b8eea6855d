//! What to send, when, and what an answer means. Nothing here owns a socket or reads a clock.

mod allowance;
mod backstop;
mod capacity;
mod failure;
mod health;
mod pace;
mod recovery;
mod schedule;
mod scope;

pub use allowance::{Allowance, CEILING};
pub use backstop::Backstop;
pub use capacity::{Amount, Capacity};
pub use failure::{Failure, Origin, code_name};
pub use health::{Admission, Health, Refusal};
pub use pace::Load;
pub use recovery::{Exhausted, History};
pub use schedule::{Pending, Schedule};
pub use scope::{Cause, Context, Scope, Verdict, classify};
