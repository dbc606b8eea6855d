//! The I/O thread: moves tasks between the engine and the network.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use futures_util::FutureExt;

use super::engine::Engine;
use super::messages::Stop;
use super::shared::Shared;
use crate::policy::{Answer, Cause, Failure, Now, Pending, Why};
use crate::request::{AuditEvent, AuditLog};
use crate::settings::Settings;
use crate::transport::{Attempt, Calls, Transport};

/// An idle client still closes idle connections and updates its gauges.
const LONGEST_SLEEP: Duration = Duration::from_secs(1);

/// What one turn starts. This much reaches the socket while it is still in the processor's cache.
const BATCH_CALLS: usize = 50;
const BATCH_BYTES: usize = 256 << 10;

fn now() -> Now {
    let since_epoch = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    Now { instant: Instant::now(), epoch_millis: since_epoch.as_millis() as i64 }
}

pub async fn run(settings: Arc<Settings>, shared: Arc<Shared>, transport: Transport) {
    let engine = Engine::new(settings.clone(), shared.clone(), rand::make_rng(), Instant::now());
    let mut io = IoLoop { shared, engine, transport, audit: AuditLog::of(&settings) };
    if let Err(stop) = io.send_until_closed(settings.call_timeout()).await {
        io.sync(Instant::now());
        io.shared.lock().blames_rows = matches!(stop.why, Why::CircuitBreaker(Cause::Unknown));
        io.shared.fail(stop.explain(&settings, &io.transport.caller().await));
    }
}

struct IoLoop {
    shared: Arc<Shared>,
    engine: Engine,
    transport: Transport,
    audit: Option<AuditLog>,
}

impl IoLoop {
    async fn send_until_closed(&mut self, call_timeout: Duration) -> Result<(), Box<Stop>> {
        let mut calls = Calls::new(call_timeout, Instant::now());
        let mut sleep = std::pin::pin!(tokio::time::sleep(LONGEST_SLEEP));
        loop {
            let start = now();
            if !self.sync(start.instant) {
                return Ok(());
            }
            calls.end_overdue(start.instant);
            let (mut batch_calls, mut batch_bytes, mut batch_is_full) = (0, 0, false);
            while !batch_is_full
                && self.engine.has_next()
                && let Some(stream) = self.transport.reserve(start.instant)
                && let Some(pending) = self.engine.next(start)
            {
                batch_calls += 1;
                batch_bytes += pending.task.size();
                batch_is_full = batch_calls == BATCH_CALLS || batch_bytes >= BATCH_BYTES;
                calls.push(self.transport.create(stream, &pending.task), pending, start.instant);
            }
            self.transport.look_up_queue(start.instant);
            let latest = calls.next_sweep().min(start.instant + LONGEST_SLEEP);
            let wake = self.engine.next_wake(start.instant).map_or(latest, |wake| wake.min(latest));
            sleep.as_mut().reset(wake.into());
            tokio::select! {
                biased;
                Some(attempt) = calls.next() => {
                    let now = now();
                    self.finish(attempt, now)?;
                    while let Some(Some(attempt)) = calls.next().now_or_never() {
                        self.finish(attempt, now)?;
                    }
                }
                prepared = self.transport.prepared() => {
                    if let Err(failure) = prepared {
                        self.fail_waiting_tasks(&failure)?;
                    }
                }
                () = self.shared.work.notified() => {}
                () = &mut sleep => {}
                () = tokio::task::yield_now(), if batch_is_full => {}
            }
        }
    }

    /// A task's line is there before the task is settled, so no flush passes it.
    fn sync(&mut self, now: Instant) -> bool {
        if let Some(log) = self.audit.as_mut().filter(|log| !log.lines.is_empty()) {
            self.shared.lock().audit_lines.append(&mut log.lines);
        }
        self.engine.sync(self.transport.tidy(now), now)
    }

    fn finish(&mut self, attempt: Attempt<Pending>, now: Now) -> Result<(), Box<Stop>> {
        let took = now.instant - attempt.started;
        let audited = self.audit.as_mut().map(|log| (log, attempt.kept.task.clone()));
        let answer = self.engine.finish(attempt.kept, attempt.outcome, took, now)?;
        if let (Some((log, task)), None | Some(Answer::Duplicate)) = (audited, answer) {
            let event = answer.map_or(AuditEvent::Created, |_| AuditEvent::Duplicate);
            log.add_task(event, &task, attempt.name.as_deref(), now.epoch_millis);
        }
        if answer == Some(Answer::TokenRefused) {
            self.transport.discard_token(attempt.token);
        }
        Ok(())
    }

    /// With no connection or no token, each task that is due has had a failed attempt.
    fn fail_waiting_tasks(&mut self, failure: &Failure) -> Result<(), Box<Stop>> {
        let now = now();
        while let Some(pending) = self.engine.next(now) {
            self.engine.finish(pending, Err(failure.clone()), Duration::ZERO, now)?;
        }
        Ok(())
    }
}
