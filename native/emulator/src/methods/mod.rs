//! The methods of the API, whichever protocol calls them.

mod access;
mod batches;
mod call;
mod paging;
mod queues;
mod table;
mod tasks;

pub use call::answer;
pub use table::{Method, V2, V2BETA3_GET_QUEUE};
