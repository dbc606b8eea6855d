//! mimalloc costs less CPU, but reuses what another thread has freed only after 100 further large
//! allocations. The I/O thread frees every task, so large tasks would take 90 MB for each subtask.

use std::alloc::{GlobalAlloc, Layout, System};

use mimalloc::MiMalloc;

const LARGEST_IN_MIMALLOC: usize = 128 << 10;

#[global_allocator]
static ALLOCATOR: BySize = BySize;

struct BySize;

// SAFETY: a block is freed with the size that it was allocated with, and so by the same allocator.
unsafe impl GlobalAlloc for BySize {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        match layout.size() {
            // SAFETY: the caller keeps the contract, which is the same for both.
            ..=LARGEST_IN_MIMALLOC => unsafe { MiMalloc.alloc(layout) },
            // SAFETY: as above.
            _ => unsafe { System.alloc(layout) },
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        match layout.size() {
            // SAFETY: `alloc` chose alike.
            ..=LARGEST_IN_MIMALLOC => unsafe { MiMalloc.dealloc(block, layout) },
            // SAFETY: as above.
            _ => unsafe { System.dealloc(block, layout) },
        }
    }
}
