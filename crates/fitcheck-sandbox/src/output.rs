//! What a job has printed.

pub const KEPT_BYTES: usize = 64 << 10;

pub struct Output {
    bytes: Vec<u8>,
    /// Otherwise only the end is kept.
    is_whole: bool,
}

impl Output {
    pub fn new(is_whole: bool) -> Self {
        Self { bytes: Vec::new(), is_whole }
    }

    /// For more to be appended.
    pub fn room(&mut self) -> &mut Vec<u8> {
        if !self.is_whole && self.bytes.len() > 2 * KEPT_BYTES {
            self.bytes.drain(..self.bytes.len() - KEPT_BYTES);
        }
        &mut self.bytes
    }

    /// Whether `text` ends within the `new` latest bytes.
    pub fn holds(&self, text: &str, new: usize) -> bool {
        let recent = &self.bytes[self.bytes.len().saturating_sub(new + text.len())..];
        memchr::memmem::find(recent, text.as_bytes()).is_some()
    }

    pub fn into_text(self) -> String {
        String::from_utf8_lossy(&self.bytes).into_owned()
    }
}
