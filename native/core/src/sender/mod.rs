//! Creates tasks on an I/O thread of its own.

mod carried;
mod engine;
mod io_loop;
mod messages;
mod metrics;
mod shared;
#[cfg(test)]
mod simulation;
mod waiting;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

pub use metrics::{Counters, Summary};
use shared::Unsent;
pub use shared::{Goal, Shared, Status};

use crate::Error;
use crate::logs::Logs;
use crate::policy::{Budget, Now, Pending};
use crate::request::Place;
use crate::settings::Settings;
use crate::transport::{Secrets, Transport};
use crate::wire::Report;

/// Only a name look-up or a file read can take this long to stop, and it is then left behind.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_millis(500);
const JOIN_TIMEOUT: Duration = Duration::from_millis(1000);

/// Dropping it abandons what is in flight and joins the thread.
pub struct Sender {
    pub shared: Arc<Shared>,
    settings: Arc<Settings>,
    secrets: Secrets,
    pub logs: Logs,
    refusals: u64,
    thread: Option<JoinHandle<()>>,
    /// Disconnects when the thread is about to end.
    ended: mpsc::Receiver<()>,
}

impl Sender {
    pub fn start(
        settings: Arc<Settings>,
        secrets: Secrets,
        budget: &'static Budget,
    ) -> Result<Self, Error> {
        let cannot_start =
            |error| Error::Failed(format!("Cannot start the Cloud Tasks I/O thread: {error}"));
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .max_blocking_threads(2)
            .thread_name("cloudtasks-wait")
            .build()
            .map_err(cannot_start)?;
        let transport = {
            let _runtime = runtime.enter();
            Transport::new(&settings, secrets.clone()).map_err(Error::Failed)?
        };
        let shared = Arc::new(Shared::new(&settings, Instant::now()));
        if let Some(heap_bytes) = settings.heap_bytes {
            shared.lock().capacity.keep_within(budget.join(heap_bytes));
        }
        let (ending, ended) = mpsc::channel();
        let logs = Logs::default();
        let run = {
            let (settings, shared, logs) = (settings.clone(), shared.clone(), logs.clone());
            move || {
                let _logging = logs.enter();
                let io_loop = async {
                    #[cfg(debug_assertions)]
                    assert!(
                        settings.panic_in != crate::wire::PanicIn::IoThread,
                        "a test asked for it"
                    );
                    io_loop::run(settings, shared.clone(), transport).await;
                };
                if let Err(panic) = catch_unwind(AssertUnwindSafe(|| runtime.block_on(io_loop))) {
                    shared.fail(Error::from_panic(&*panic).to_string());
                }
                runtime.shutdown_timeout(SHUTDOWN_TIMEOUT);
                drop(ending);
            }
        };
        let thread = std::thread::Builder::new()
            .name("cloudtasks-io".into())
            .spawn(run)
            .map_err(cannot_start)?;
        Ok(Self { shared, settings, secrets, logs, refusals: 0, thread: Some(thread), ended })
    }

    /// Adds what has happened since the last report. Tasks past their deadline go to the caller.
    pub fn report(
        &mut self,
        report: &mut Report,
        now_millis: i64,
        mut past_deadline: impl FnMut(Pending),
    ) {
        for (pending, why) in self.shared.take_unsent() {
            match why {
                Unsent::PastDeadline => past_deadline(pending),
                Unsent::Refused(refusal) => {
                    let (code, reason, settings) = (refusal.code, &refusal.reason, &self.settings);
                    let task = pending.task;
                    let mut failed = task.failed().signed(&self.secrets, settings);
                    self.refusals += 1;
                    if !task.named {
                        failed.place.get_or_insert(Place::Refusal(self.refusals));
                    }
                    report.bad_rows.push(failed.into_bad_row(code, reason, settings, now_millis));
                }
            }
        }
        self.shared
            .lock()
            .report(report, Now { instant: Instant::now(), epoch_millis: now_millis });
        self.logs.drain_into(report);
    }
}

impl Drop for Sender {
    fn drop(&mut self) {
        self.shared.close();
        if self.ended.recv_timeout(JOIN_TIMEOUT) == Err(mpsc::RecvTimeoutError::Disconnected)
            && let Some(thread) = self.thread.take()
        {
            // A panic was reported when it happened.
            let _ = thread.join();
        }
    }
}
