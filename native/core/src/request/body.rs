/// A row's body where it lies, so that it is copied once, and only as far as it is needed.
pub trait Body {
    fn size(&self) -> usize;

    /// Fills `out` with the start of the body.
    fn copy_to(&self, out: &mut [u8]);

    fn append_to(&self, out: &mut Vec<u8>, at_most: usize) {
        let start = out.len();
        out.resize(start + self.size().min(at_most), 0);
        self.copy_to(&mut out[start..]);
    }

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

    fn copy_to(&self, out: &mut [u8]) {
        out.copy_from_slice(&self[..out.len()]);
    }
}
