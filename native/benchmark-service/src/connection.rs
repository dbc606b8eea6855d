//! Serves one connection from one task, so that replies leave in batches.

use std::collections::VecDeque;
use std::time::{Duration, SystemTime};

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::time::{Instant, sleep_until};

use crate::http2::{Session, StreamId};
use crate::ledger::Outcome;
use crate::{Result, SharedLedger};

const READ_BUFFER_BYTES: usize = 128 << 10;
const STALL_CHECK: Duration = Duration::from_millis(10);

pub async fn serve(
    mut socket: impl AsyncRead + AsyncWrite + Unpin,
    ledger: SharedLedger,
) -> Result {
    let mut session = Session::new()?;
    // In the order that they fall due.
    let mut decided = VecDeque::<(Instant, StreamId, Outcome)>::new();
    let (mut input, mut output) = (vec![0; READ_BUFFER_BYTES], Vec::new());
    loop {
        let (now, stalled) = (Instant::now(), ledger.borrow().stalled);
        while let Some((_, stream, outcome)) =
            decided.pop_front_if(|(due, ..)| !stalled && *due <= now)
        {
            let reply = match outcome {
                Outcome::Created(task) => Ok(task),
                Outcome::Malformed => Err("3"),
                Outcome::OverQuota => Err("8"),
            };
            session.answer(stream, reply)?;
        }
        session.write_to(&mut output)?;
        socket.write_all(&output).await?;
        socket.flush().await?;
        output.clear();

        let wake = decided.front().map(|&(due, ..)| if stalled { now + STALL_CHECK } else { due });
        let length = tokio::select! {
            biased;
            read = socket.read(&mut input) => read?,
            () = sleep_until(wake.unwrap_or(now)), if wake.is_some() => continue,
        };
        if length == 0 {
            return Ok(());
        }
        let (now, wall_clock, ledger) =
            (Instant::now(), SystemTime::now(), &mut *ledger.borrow_mut());
        for (stream, message) in session.receive(&input[..length])? {
            let outcome = ledger.create_task(message, now, wall_clock);
            decided.extend(outcome.map(|outcome| (now + ledger.latency, stream, outcome)));
        }
    }
}
