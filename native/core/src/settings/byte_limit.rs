use super::options::Options;

/// A limit on memory. The TaskManager's budget lowers a default, and never what the user set.
#[derive(Clone, Copy, Debug)]
pub struct ByteLimit {
    pub most: usize,
    pub is_set: bool,
}

impl ByteLimit {
    pub(super) fn parse(options: &Options, key: &'static str) -> Self {
        Self { most: options.get(key), is_set: options.is_set(key) }
    }

    pub fn within(self, share: usize) -> usize {
        if self.is_set { self.most } else { self.most.min(share) }
    }

    /// What the user has provided for, and so takes nothing from the budget.
    pub fn provided(self) -> usize {
        if self.is_set { self.most } else { 0 }
    }
}
