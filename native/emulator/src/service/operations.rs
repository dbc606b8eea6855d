//! The outcomes of the latest batches.

use std::collections::{HashMap, VecDeque};

use prost::Message;

use crate::api::v2::Operation;

const MAX_BYTES: usize = 32 << 20;

#[derive(Default)]
pub struct Operations {
    by_name: HashMap<String, Operation>,
    oldest_first: VecDeque<String>,
    bytes: usize,
}

impl Operations {
    pub fn get(&self, name: &str) -> Option<&Operation> {
        self.by_name.get(name)
    }

    pub fn add(&mut self, operation: Operation) {
        while self.bytes > MAX_BYTES
            && let Some(oldest) = self.oldest_first.pop_front()
        {
            self.bytes -= self.by_name.remove(&oldest).map_or(0, |oldest| oldest.encoded_len());
        }
        self.bytes += operation.encoded_len();
        self.oldest_first.push_back(operation.name.clone());
        self.by_name.insert(operation.name.clone(), operation);
    }
}
