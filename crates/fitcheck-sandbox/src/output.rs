//! What a job has printed.

use crate::Job;

/// The least number of bytes that are kept from the end of long output.
pub const KEPT_BYTES: usize = 64 << 10;

/// The bytes of one output stream.
pub struct Output {
    bytes: Vec<u8>,
    /// Whether all bytes are kept. If not, only the latest bytes are.
    is_whole: bool,
}

impl Output {
    pub fn for_job(job: &Job) -> Self {
        Self { bytes: Vec::new(), is_whole: job.whole_output }
    }

    /// The buffer to which new bytes are appended. Old bytes that need not be kept are dropped first.
    pub fn buffer(&mut self) -> &mut Vec<u8> {
        if !self.is_whole && self.bytes.len() > 2 * KEPT_BYTES {
            self.bytes.drain(..self.bytes.len() - KEPT_BYTES);
        }
        &mut self.bytes
    }

    /// Whether `text` is in the output, and ends within the latest `new_bytes` bytes.
    pub fn has_just_shown(&self, text: &str, new_bytes: usize) -> bool {
        let recent = &self.bytes[self.bytes.len().saturating_sub(new_bytes + text.len())..];
        memchr::memmem::find(recent, text.as_bytes()).is_some()
    }

    pub fn into_text(self) -> String {
        String::from_utf8_lossy(&self.bytes).into_owned()
    }
}
