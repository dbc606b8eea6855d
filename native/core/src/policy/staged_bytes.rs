//! The bytes that an exactly-once writer may have staged and not committed.

use super::Share;
use crate::settings::ByteLimit;

/// The byte ceiling, as a multiple of the limit.
pub const CEILING: usize = 4;
/// The limit leaves room for an overdue barrier, so it is only this part of the subtask's share.
const PART_OF_SHARE: usize = 2;
const ONE_TASK: usize = 1 << 20;

pub struct StagedBytes {
    option: ByteLimit,
    share: Option<Share>,
    pub limit: usize,
}

impl StagedBytes {
    pub fn new(option: ByteLimit) -> Self {
        Self { option, share: None, limit: option.most }
    }

    pub fn keep_within(&mut self, share: Share) {
        self.share = Some(share).filter(|_| !self.option.is_set);
        self.follow_share(0);
    }

    /// The budget is about memory, where tasks are compressed. The option counts their own size.
    pub fn counts_compressed(&self) -> bool {
        self.share.is_some()
    }

    /// The limit never falls below what is held, which only a commit can lower.
    pub fn follow_share(&mut self, held: usize) {
        if let Some(share) = &mut self.share {
            let fair = self.option.within((share.holding(held) / PART_OF_SHARE).max(ONE_TASK));
            self.limit = fair.max(self.limit.min(held));
        }
    }
}
