//! Moves `Instant` for the whole process, by standing in for the C library's function.
//! Tokio's paused clock cannot be reached from outside the sink's I/O thread.

use std::sync::atomic::{AtomicU32, Ordering};

static SECONDS_AHEAD: AtomicU32 = AtomicU32::new(0);

pub fn skip_seconds(seconds: u32) {
    SECONDS_AHEAD.fetch_add(seconds, Ordering::SeqCst);
}

#[unsafe(no_mangle)]
extern "C" fn clock_gettime(clock: libc::clockid_t, time: &mut libc::timespec) -> libc::c_int {
    // SAFETY: the kernel writes one `timespec`.
    let status = unsafe { libc::syscall(libc::SYS_clock_gettime, clock, &raw mut *time) };
    if clock == libc::CLOCK_MONOTONIC {
        time.tv_sec += i64::from(SECONDS_AHEAD.load(Ordering::SeqCst));
    }
    status as libc::c_int
}
