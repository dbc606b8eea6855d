use std::time::Duration;

use crate::Error;
use crate::request::Body;
use crate::sender::{Goal, Status};
use crate::wire::Report;

/// What stands behind Flink's `SinkWriter`. It always takes what it is given, and the status says
/// whether there is room for more.
pub trait Writer: Send {
    fn write(
        &mut self,
        record: &[u8],
        body: Option<&dyn Body>,
        now_millis: i64,
    ) -> Result<Status, Error>;

    /// Takes a record that `CheckRole` has made.
    fn write_held(&mut self, record: Vec<u8>, now_millis: i64) -> Result<Status, Error>;

    /// Takes a `HoldNews`.
    fn note(&mut self, news: &[u8], now_millis: i64) -> Result<Status, Error>;

    /// Takes tasks that a checkpoint carried.
    fn restore(&mut self, envelope: &[u8], now_millis: i64) -> Result<(), Error>;

    /// Says that so many held tasks follow, with no barrier between them.
    fn start_drain(&mut self, tasks: u64);

    /// Makes a task of each open batch. A flush starts with this.
    fn close_batches(&mut self, now_millis: i64);

    /// Returns when the goal is met, a poll is due, or the time is up.
    fn wait(&mut self, goal: Goal, timeout: Duration) -> Status;

    fn poll(&mut self, now_millis: i64) -> Report;

    /// The next envelope for the checkpoint. None ends them, until the next barrier.
    fn take_envelope(&mut self) -> Option<Vec<u8>>;
}
