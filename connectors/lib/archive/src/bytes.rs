//! Random access to a range of a file or of an entry, which is what reading a ZIP takes.

use std::{
    io::{self, Read, Seek, SeekFrom},
    rc::Rc,
};

use autorag_sdk::{Error, Result, files::File};

/// The `zip` crate reads a few bytes at a time, and each read of a file is a call into the host.
const BUFFER_BYTES: u64 = 64 << 10;

pub(crate) trait Bytes {
    /// Some of the `length` bytes at `offset`, and none only at the end.
    fn read_at(&self, offset: u64, length: usize) -> Result<Vec<u8>>;
}

impl Bytes for File {
    fn read_at(&self, offset: u64, length: usize) -> Result<Vec<u8>> {
        File::read_at(self, offset, length)
    }
}

impl Bytes for Vec<u8> {
    fn read_at(&self, offset: u64, length: usize) -> Result<Vec<u8>> {
        let rest = usize::try_from(offset).ok().and_then(|offset| self.get(offset..)).unwrap_or_default();
        Ok(rest[..rest.len().min(length)].to_vec())
    }
}

/// A buffered reader of one range, with a position of its own.
pub(crate) struct Window {
    bytes: Rc<dyn Bytes>,
    start: u64,
    length: u64,
    position: u64,
    buffer: Vec<u8>,
    buffer_position: u64,
}

impl Window {
    pub fn new(bytes: Rc<dyn Bytes>, length: u64) -> Self {
        Self { bytes, start: 0, length, position: 0, buffer: Vec::new(), buffer_position: 0 }
    }

    /// A range of this one, cut at its end.
    pub fn slice(&self, offset: u64, length: u64) -> Self {
        let offset = offset.min(self.length);
        Self { start: self.start + offset, ..Self::new(self.bytes.clone(), length.min(self.length - offset)) }
    }

    /// Some of the bytes at `offset`, and none only at the end.
    pub fn block_at(&self, offset: u64) -> Result<Vec<u8>> {
        match self.length.saturating_sub(offset).min(BUFFER_BYTES) {
            0 => Ok(Vec::new()),
            length => self.bytes.read_at(self.start + offset, length as usize),
        }
    }
}

impl Read for Window {
    fn read(&mut self, target: &mut [u8]) -> io::Result<usize> {
        if !(self.buffer_position..self.buffer_position + self.buffer.len() as u64).contains(&self.position) {
            self.buffer = self.block_at(self.position).map_err(Error::into_io)?;
            self.buffer_position = self.position;
        }
        let count = (&self.buffer[(self.position - self.buffer_position) as usize..]).read(target)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Window {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        let position = match target {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
            SeekFrom::End(offset) => self.length.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
