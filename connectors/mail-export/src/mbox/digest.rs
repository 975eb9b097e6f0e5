//! A digest of a file's start that can be extended, so that checking the old part of a grown file and summing up
//! the whole take one pass together.

use autorag_sdk::{Result, files::File, report};

use crate::volume::fingerprint;

const SEGMENT_BYTES: u64 = 8 << 20;

#[derive(Default)]
pub struct PrefixDigest {
    /// A whole number of segments.
    covered: u64,
    chain: u64,
}

impl PrefixDigest {
    /// The digest of the first `length` bytes. Each call's `length` is at least the last one's.
    pub fn up_to(&mut self, file: &File, length: u64, progress: (u64, u64)) -> Result<u64> {
        let link = |chain: u64, digest: u64| fingerprint([chain, digest].map(u64::to_le_bytes));
        while self.covered + SEGMENT_BYTES <= length {
            self.chain = link(self.chain, file.digest(self.covered, SEGMENT_BYTES)?);
            self.covered += SEGMENT_BYTES;
            // Shows the host that the connector is still making progress, however large the file.
            report::progress(progress.0, Some(progress.1));
        }
        Ok(link(self.chain, file.digest(self.covered, length - self.covered)?))
    }
}
