//! Sends due tasks to their handlers.

mod courier;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;

use crate::emulator::Emulator;
use crate::log;
use crate::service::Delivery;
use courier::Courier;

/// The machine's clock may jump without anything waking the dispatcher.
const LONGEST_SLEEP: Duration = Duration::from_secs(1);
/// Half of these go to attempts, which then stay below the ports that a machine has for one handler.
const WANTED_FILES: u64 = 20_000;
/// The smallest default of a common system.
const ASSUMED_FILES: u64 = 256;

pub async fn run(emulator: Arc<Emulator>) -> Infallible {
    let open_files = rlimit::increase_nofile_limit(WANTED_FILES).unwrap_or(ASSUMED_FILES);
    let open_files = open_files.min(WANTED_FILES) as usize;
    let courier = Arc::new(Courier::new(emulator.clone()));
    let (mut attempts, mut epoch) = (JoinSet::new(), 0);
    loop {
        let sleep = {
            let state = &mut *emulator.state();
            if state.epoch != epoch {
                epoch = state.epoch;
                attempts.abort_all();
            }
            for delivery in state.store.begin_due(&state.routes, open_files) {
                attempts.spawn(deliver(emulator.clone(), courier.clone(), delivery, epoch));
            }
            state.store.quiet_time().min(LONGEST_SLEEP)
        };
        while attempts.try_join_next().is_some() {}
        emulator.dispatched.notify_waiters();
        let _ = tokio::time::timeout(sleep, emulator.changed.notified()).await;
    }
}

async fn deliver(emulator: Arc<Emulator>, courier: Arc<Courier>, delivery: Delivery, epoch: u64) {
    let answer = courier.send(&delivery.request).await;
    emulator.change(|state| {
        if state.epoch == epoch {
            let fate = state.store.end_attempt(&delivery, &answer);
            let Delivery { task, attempt, request, .. } = &delivery;
            log::line(format_args!(
                "dispatch: {task} attempt {attempt}: {request}: {answer}; {fate}"
            ));
        }
    });
}
