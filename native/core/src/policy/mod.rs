//! What to send, when, and what an answer means. Nothing here owns a socket or reads a clock.
//!
//! After a failed call, `classify` says what the answer is about, `Queues` notes it in the queue's
//! record, and `verdict` says what becomes of the task.

mod allowance;
mod answer;
mod batches;
mod breaker;
mod budget;
mod capacity;
mod failure;
mod pace;
mod pending;
mod queue;
mod queues;
mod replay;
mod staged_bytes;
mod verdict;
mod working;

pub use allowance::{ADVISED_TASKS_PER_SECOND, Allowance};
pub use answer::{Answer, Cause, Context, Scope, classify};
pub use batches::{Batch, Batches};
use breaker::CircuitBreaker;
pub use budget::{Budget, COMMITTERS, Share, WRITERS};
use capacity::Limits;
pub use capacity::{Amount, Capacity};
pub use failure::{Failure, Origin, code_name};
use pace::Load;
pub use pending::{FailedCall, Now, Pending};
pub use queue::{GivenUp, Refusal};
pub use queues::Queues;
pub use replay::Replay;
pub use staged_bytes::CEILING;
pub use verdict::{Situation, Verdict, Why, grace, verdict};
