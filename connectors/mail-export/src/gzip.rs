//! Unpacks gzip. flate2's reader of several members fails on the zeros with which `tar` may pad its output.

use std::io::{self, BufRead, BufReader, Read};

use flate2::bufread::GzDecoder;

pub fn is_gzip(start: &[u8]) -> bool {
    start.starts_with(b"\x1F\x8B\x08")
}

pub struct Reader<R>(Option<GzDecoder<BufReader<R>>>);

impl<R: Read> Reader<R> {
    pub fn new(packed: R) -> Self {
        Self(Some(GzDecoder::new(BufReader::with_capacity(64 << 10, packed))))
    }
}

impl<R: Read> Read for Reader<R> {
    fn read(&mut self, target: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let count = member.read(target)?;
            if count > 0 || target.is_empty() {
                return Ok(count);
            }
            let has_more = member.get_mut().fill_buf()?.first().is_some_and(|byte| *byte != 0);
            self.0 = self.0.take().filter(|_| has_more).map(|member| GzDecoder::new(member.into_inner()));
        }
        Ok(0)
    }
}
