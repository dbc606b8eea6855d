//! One call's way through counters, checks, faults and latency.

use bytes::Bytes;
use tokio::sync::Notify;
use tonic::{Code, Status};

use super::table::Method;
use crate::emulator::Emulator;
use crate::faults::{Effect, Hit};
use crate::service::names;
use crate::status::code_name;

/// `admit` is the protocol's own check, which is given the name of the resource.
pub async fn answer(
    method: &'static Method,
    request: Bytes,
    admit: impl FnOnce(&str) -> Result<(), Status>,
    emulator: &Emulator,
    hang_up: &Notify,
) -> Result<Vec<u8>, Status> {
    let mut call = Call::begin(method, emulator, hang_up);
    let reply = call.run(request, admit).await;
    let latency = emulator.state().faults.latency;
    if !latency.is_zero() {
        tokio::time::sleep(latency).await;
    }
    call.outcome = reply.as_ref().map_or_else(Status::code, |_| Code::Ok);
    reply
}

/// Counts its outcome when dropped, which also happens when the client or the connection goes away.
struct Call<'a> {
    method: &'static Method,
    emulator: &'a Emulator,
    hang_up: &'a Notify,
    epoch: u64,
    outcome: Code,
}

impl<'a> Call<'a> {
    fn begin(method: &'static Method, emulator: &'a Emulator, hang_up: &'a Notify) -> Self {
        let mut state = emulator.state();
        *state.counters.calls.entry(method.name).or_default() += 1;
        Self { method, emulator, hang_up, epoch: state.epoch, outcome: Code::Cancelled }
    }

    async fn run(
        &self,
        request: Bytes,
        admit: impl FnOnce(&str) -> Result<(), Status>,
    ) -> Result<Vec<u8>, Status> {
        let operation = (self.method.read)(request)?;
        names::authorize(self.method.form, &operation.resource, self.method.permission)?;
        admit(&operation.resource)?;
        let mut hit = {
            let state = &mut *self.emulator.state();
            state.faults.meet(self.method.name, &operation.resource, state.store.now())
        };
        self.suffer(hit.take_if(|hit| !hit.after_storing)).await?;
        let reply = self.emulator.change(|state| {
            if state.epoch != self.epoch {
                return Err(Status::unavailable("The emulator was reset during the call."));
            }
            (operation.apply)(state, &self.emulator.options)
        });
        self.suffer(hit).await?;
        reply
    }

    async fn suffer(&self, hit: Option<Hit>) -> Result<(), Status> {
        match hit.map(|hit| hit.effect) {
            None => Ok(()),
            Some(Effect::Fail(status)) => Err(status),
            Some(Effect::Hold(mut released)) => {
                let _ = released.changed().await;
                Ok(())
            }
            Some(Effect::DropConnection) => {
                self.hang_up.notify_one();
                std::future::pending().await
            }
        }
    }
}

impl Drop for Call<'_> {
    fn drop(&mut self) {
        let mut state = self.emulator.state();
        if state.epoch == self.epoch {
            let outcomes = state.counters.outcomes.entry(self.method.name).or_default();
            *outcomes.entry(code_name(self.outcome)).or_default() += 1;
        }
    }
}
