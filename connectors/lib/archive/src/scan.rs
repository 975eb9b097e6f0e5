//! Cuts a JSON stream into its values without parsing them, so that a file of any size takes the memory of one
//! message, a bad message costs no other, and a file that is cut off yields all that is whole.

use std::io::BufRead;

use autorag_sdk::{Error, Result, json};

/// The reason of an error for JSON that is cut off or damaged.
pub const BAD_EXPORT: &str = "bad-export";

/// Far more than any service allows a message.
const MAX_VALUE_BYTES: usize = 16 << 20;

/// A place in a JSON stream.
pub struct Scanner {
    source: Box<dyn BufRead>,
    value: Vec<u8>,
    position: u64,
}

impl Scanner {
    /// Starts at the beginning of `source`.
    pub fn new(source: Box<dyn BufRead>) -> Self {
        Self { source, value: Vec::new(), position: 0 }
    }

    /// How many bytes it has passed.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// Passes `mark` if it comes next.
    pub fn take(&mut self, mark: u8) -> Result<bool> {
        let found = self.peek()? == mark;
        self.consume(usize::from(found));
        Ok(found)
    }

    /// The next key of the open object, or `None` at its end.
    pub fn key(&mut self) -> Result<Option<String>> {
        if self.take(b'}')? {
            return Ok(None);
        }
        Ok(Some(json::parse(self.value()?).map_err(damaged)?))
    }

    /// The next element of the open array, or `None` at its end.
    pub fn element(&mut self) -> Result<Option<&[u8]>> {
        if self.take(b']')? { Ok(None) } else { self.value().map(Some) }
    }

    /// The next value.
    pub fn value(&mut self) -> Result<&[u8]> {
        self.peek()?;
        self.value.clear();
        let mut nesting = Nesting::default();
        loop {
            let block = self.source.fill_buf()?;
            if block.is_empty() || self.value.len() > MAX_VALUE_BYTES {
                return Err(damaged("a value has no end"));
            }
            let end = nesting.end(block);
            let length = end.unwrap_or(block.len());
            self.value.extend_from_slice(&block[..length]);
            self.consume(length);
            if end.is_some() {
                return if self.value.is_empty() { Err(damaged("a bracket is out of place")) } else { Ok(&self.value) };
            }
        }
    }

    /// Skips the next value, which may be of any size.
    pub fn skip(&mut self) -> Result<()> {
        if !matches!(self.peek()?, b'{' | b'[') {
            return self.value().map(drop);
        }
        let mut nesting = Nesting::default();
        loop {
            let block = self.source.fill_buf()?;
            let (end, length) = (nesting.end(block), block.len());
            self.consume(end.unwrap_or(length));
            match end {
                Some(_) => return Ok(()),
                None if length == 0 => return Err(damaged("the file is cut off")),
                None => {}
            }
        }
    }

    fn consume(&mut self, length: usize) {
        self.source.consume(length);
        self.position += length as u64;
    }

    /// The next byte that is no space or separator.
    fn peek(&mut self) -> Result<u8> {
        loop {
            match self.source.fill_buf()?.first() {
                None => return Err(damaged("the file is cut off")),
                Some(b' ' | b'\t' | b'\r' | b'\n' | b',' | b':') => self.consume(1),
                Some(byte) => return Ok(*byte),
            }
        }
    }
}

#[derive(Default)]
struct Nesting {
    depth: usize,
    in_string: bool,
    escaped: bool,
}

impl Nesting {
    /// Where the value ends, if it does in this block.
    fn end(&mut self, block: &[u8]) -> Option<usize> {
        for (index, byte) in block.iter().enumerate() {
            match (self.in_string, byte) {
                (true, _) if self.escaped => self.escaped = false,
                (true, b'\\') => self.escaped = true,
                (true, b'"') if self.depth == 0 => return Some(index + 1),
                (_, b'"') => self.in_string = !self.in_string,
                (false, b'{' | b'[') => self.depth += 1,
                (false, b',' | b'}' | b']') if self.depth == 0 => return Some(index),
                (false, b'}' | b']') if self.depth == 1 => return Some(index + 1),
                (false, b'}' | b']') => self.depth -= 1,
                _ => {}
            }
        }
        None
    }
}

/// An error with the reason [`BAD_EXPORT`].
pub fn damaged(detail: impl ToString) -> Error {
    Error::invalid_data(detail.to_string()).reason(BAD_EXPORT)
}
