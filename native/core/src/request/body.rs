/// Bounds the time and memory that one body takes before its compressed size is known.
pub const LARGEST_PLAIN_BODY: usize = 16 << 20;

/// A row's body where it lies, so that it is copied once, and only as far as it is needed.
pub trait Body {
    fn size(&self) -> usize;

    fn append_to(&self, out: &mut Vec<u8>, at_most: usize);

    fn start(&self, at_most: usize) -> Vec<u8> {
        let mut start = Vec::new();
        self.append_to(&mut start, at_most);
        start
    }
}

impl Body for Vec<u8> {
    fn size(&self) -> usize {
        self.len()
    }

    fn append_to(&self, out: &mut Vec<u8>, at_most: usize) {
        out.extend_from_slice(&self[..self.len().min(at_most)]);
    }
}
