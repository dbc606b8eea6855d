//! Moving the clock step by step.

use std::time::Duration;

use tonic::Status;

use crate::clock::CENTURY;
use crate::emulator::Emulator;
use crate::status::require;

/// Stops at each time when an attempt is due, and goes on once the attempts have ended.
pub async fn run(emulator: &Emulator, mut left: Duration) -> Result<(), Status> {
    require!(left <= CENTURY, "The clock cannot be more than 100 years ahead.");
    let epoch = emulator.state().epoch;
    loop {
        let next_pass = emulator.dispatched.notified();
        {
            let mut state = emulator.state();
            require!(state.epoch == epoch, "The emulator was reset while its clock ran.");
            let quiet = state.store.quiet_time();
            if state.store.attempts_in_flight() == 0 && !quiet.is_zero() {
                if left.is_zero() {
                    return Ok(());
                }
                let step = quiet.min(left);
                state.store.advance_clock(step)?;
                left -= step;
                emulator.changed.notify_one();
            }
        }
        next_pass.await;
    }
}
