//! Cutting a stream into messages, holding no more than one batch or one message at a time.

use std::{io::Read, ops::Range};

use autorag_mail::headers::{Headers, lines};
use autorag_sdk::Result;
use memchr::memmem::Finder;

use super::separator::{self, LOOKAHEAD};
use crate::{deliver::BATCH_BYTES, volume};

const LINE_START: &[u8] = b"\nFrom ";

/// One message, with its `From ` line.
pub struct Span {
    bytes: Range<usize>,
    /// Where it starts in the file.
    pub offset: u64,
    /// Its length in the file, without the blank lines after it.
    pub length: u64,
    /// Whether only its start is held.
    pub is_cut: bool,
}

pub struct Splitter<R> {
    reader: R,
    finder: Finder<'static>,
    buffer: Vec<u8>,
    /// Where the next message starts in the buffer.
    start: usize,
    /// Where it starts in the file.
    offset: u64,
    is_drained: bool,
    has_bare_returns: Option<bool>,
    message_limit: usize,
}

impl<R: Read> Splitter<R> {
    /// `reader` stands at `offset`, where a message starts.
    pub fn new(reader: R, offset: u64, message_limit: usize) -> Self {
        let (finder, buffer) = (Finder::new(LINE_START), Vec::new());
        Self { reader, finder, buffer, start: 0, offset, is_drained: false, has_bare_returns: None, message_limit }
    }

    /// The next messages, in place of the last batch. None at the end.
    pub fn next_batch(&mut self) -> Result<Vec<Span>> {
        self.buffer.drain(..self.start);
        self.start = 0;
        let mut batch = Vec::new();
        while self.start < BATCH_BYTES && self.fill_to(self.start + 1)? {
            let span = self.next_message()?;
            let bytes = self.bytes(&span);
            if !bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes).trim_ascii().is_empty() {
                batch.push(span);
            }
        }
        Ok(batch)
    }

    pub fn bytes(&self, span: &Span) -> &[u8] {
        &self.buffer[span.bytes.clone()]
    }

    /// Where the next batch starts in the file.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    fn next_message(&mut self) -> Result<Span> {
        let kept_end = self.start + self.message_limit;
        let (mut searched, mut dropped) = (self.start, 0);
        let end = loop {
            if let Some(found) = self.finder.find(&self.buffer[searched..]) {
                let candidate = searched + found + 1;
                self.fill_to(candidate + LOOKAHEAD)?;
                if separator::is_at(&self.buffer[self.start..], candidate - self.start) {
                    break if dropped == 0 { self.declared_end(candidate)?.unwrap_or(candidate) } else { candidate };
                }
                searched = candidate;
                continue;
            }
            searched = searched.max(self.buffer.len().saturating_sub(LINE_START.len()));
            if searched > kept_end + LOOKAHEAD {
                dropped += self.buffer.drain(kept_end..searched - LOOKAHEAD).len() as u64;
                searched = kept_end + LOOKAHEAD;
            }
            if !self.fill_to(self.buffer.len() + 1)? {
                break self.buffer.len();
            }
        };
        let length = self.buffer[self.start..end].trim_ascii_end().len() as u64 + dropped;
        let is_cut = length > self.message_limit as u64;
        let span = Span { bytes: self.start..end.min(kept_end), offset: self.offset, length, is_cut };
        self.offset += (end - self.start) as u64 + dropped;
        self.start = end;
        Ok(span)
    }

    /// An mboxcl2 message may hold anything, even an mbox. Its `Content-Length` is believed if it leads to a
    /// separator or to the end of the file, since many are stale.
    fn declared_end(&mut self, candidate: usize) -> Result<Option<usize>> {
        let message = &self.buffer[self.start..candidate];
        let (headers, body) = Headers::split(&message[lines(message).next().map_or(0, <[u8]>::len)..]);
        let length = headers.token("content-length").and_then(|length| length.parse::<usize>().ok());
        let Some(length) = length.filter(|&length| length > body.len() && length <= self.message_limit) else {
            return Ok(None);
        };
        let body_end = candidate - body.len() + length;
        self.fill_to(body_end + 2 * LOOKAHEAD)?;
        let Some(rest) = self.buffer.get(body_end..) else { return Ok(None) };
        let end = body_end + rest.iter().take(4).take_while(|byte| matches!(byte, b'\r' | b'\n')).count();
        let is_boundary = end == self.buffer.len()
            || self.buffer[end - 1] == b'\n' && separator::is_at(&self.buffer[self.start..], end - self.start);
        Ok(is_boundary.then_some(end))
    }

    /// Returns whether the buffer now has that many bytes.
    fn fill_to(&mut self, length: usize) -> Result<bool> {
        while self.buffer.len() < length && !self.is_drained {
            let filled = self.buffer.len();
            self.is_drained = !volume::append(&mut self.reader, &mut self.buffer, BATCH_BYTES)?;
            let block = &mut self.buffer[filled..];
            if *self.has_bare_returns.get_or_insert_with(|| separator::has_bare_returns(block)) {
                separator::replace_returns(block);
            }
        }
        Ok(self.buffer.len() >= length)
    }
}
