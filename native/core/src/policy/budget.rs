//! The memory that all sinks of a process share for their tasks, where the user sets no limit.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// Flink keeps several copies of a checkpoint's tasks on the heap, and the job needs it too. That
/// part also fits in the JVM overhead, which Flink sizes by the same total.
const PART_OF_HEAP: usize = 12;
/// Flink's JVM overhead grows no further than 1 GiB.
const LARGEST: usize = 512 << 20;
/// However much the others hold, a subtask gets this part of an equal share, and so goes on.
const LEAST_PART: usize = 8;
/// Smaller changes are not worth a write that every subtask's core must see.
const STEP: usize = 64 << 10;

pub static WRITERS: Budget = Budget::new();
/// Apart, so that staged tasks cannot starve the commit that frees them. It takes no heap.
pub static COMMITTERS: Budget = Budget::new();

#[derive(Default)]
pub struct Budget {
    subtasks: AtomicUsize,
    held: AtomicUsize,
}

impl Budget {
    const fn new() -> Self {
        Self { subtasks: AtomicUsize::new(0), held: AtomicUsize::new(0) }
    }

    pub fn join(&'static self, heap_bytes: usize) -> Share {
        self.subtasks.fetch_add(1, Relaxed);
        Share { budget: self, total: (heap_bytes / PART_OF_HEAP).min(LARGEST), held: 0 }
    }
}

/// One subtask's part, which changes as others open and close.
pub struct Share {
    budget: &'static Budget,
    total: usize,
    held: usize,
}

impl Share {
    /// Notes what the subtask holds, and returns what it may hold.
    pub fn holding(&mut self, bytes: usize) -> usize {
        if bytes.abs_diff(self.held) >= STEP {
            // Adding first keeps the sum from passing below zero.
            self.budget.held.fetch_add(bytes, Relaxed);
            self.budget.held.fetch_sub(std::mem::replace(&mut self.held, bytes), Relaxed);
        }
        let equal = self.total / self.budget.subtasks.load(Relaxed);
        // Those that opened earlier may still hold the larger share that they had.
        let left = self.total.saturating_sub(self.budget.held.load(Relaxed) - self.held);
        left.clamp(equal / LEAST_PART, equal)
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.budget.held.fetch_sub(self.held, Relaxed);
        self.budget.subtasks.fetch_sub(1, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIB: usize = 1 << 20;

    #[test]
    fn subtasks_that_open_one_by_one_and_fill_up_stay_near_the_budget() {
        let budget: &Budget = Box::leak(Box::default());
        let mut shares = Vec::new();
        let mut held = Vec::new();
        for _ in 0..8 {
            let mut share = budget.join(480 * MIB);
            held.push(share.holding(0));
            share.holding(held[held.len() - 1]);
            shares.push(share);
        }
        assert_eq!(held[0], 40 * MIB);
        assert!(held.iter().sum::<usize>() < 50 * MIB && held[7] > 0, "{held:?}");

        shares.iter_mut().for_each(|share| _ = share.holding(0));
        assert!(shares.iter_mut().all(|share| share.holding(5 * MIB) == 5 * MIB));
        shares.truncate(2);
        assert_eq!(shares[0].holding(0), 20 * MIB);
    }
}
