//! A backup's line that is too long to hold twice. It is parsed as it is read, and given up at a limit.

use std::io::{self, BufRead, BufReader, Read};

use autorag_store::{Record, StoreError};
use xxhash_rust::xxh3::Xxh3Default;

/// A longer line is a document's or a state's, and never one that frames them.
pub(super) const SHORT_LINE_BYTES: usize = 1 << 20;

/// About what each value of an array or an object takes in memory.
const VALUE_BYTES: usize = 128;

/// Reads the rest of a line that began with `start`, and answers with its record and its hash. The record may take
/// `limit` bytes of memory, however much longer its escapes make the line.
pub(super) fn read(
    start: &[u8],
    rest: &mut dyn BufRead,
    limit: usize,
) -> io::Result<(Result<Record, StoreError>, u64)> {
    let hasher = Xxh3Default::new();
    let mut line = Line { input: start.chain(rest), hasher, size: 0, limit, state: State::Outside, has_ended: false };
    let record = serde_json::from_reader(BufReader::new(&mut line)).map_err(|_| {
        StoreError::BadRecord(match line.size > limit {
            true => "a line is larger than a document can be; if it is one, raise limits.documentMb",
            false => "a line is not a record",
        })
    });
    if !line.has_ended {
        line.input.skip_until(b'\n')?;
    }
    Ok((record, line.hasher.digest()))
}

struct Line<R> {
    input: R,
    hasher: Xxh3Default,
    /// What the line so far takes in memory.
    size: usize,
    limit: usize,
    state: State,
    has_ended: bool,
}

#[derive(Clone, Copy)]
enum State {
    Outside,
    InString,
    AfterBackslash,
    /// So many hex digits of an escape are still to come.
    InCode(u8),
}

impl<R: BufRead> Read for Line<R> {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        if self.has_ended {
            return Ok(0);
        }
        let available = self.input.fill_buf()?;
        let available = &available[..available.len().min(output.len())];
        let end = available.iter().position(|byte| *byte == b'\n');
        let piece = &available[..end.map_or(available.len(), |end| end + 1)];
        for &byte in piece {
            let (state, size) = match (self.state, byte) {
                (State::Outside, b',') => (State::Outside, VALUE_BYTES),
                (State::Outside, b'"') => (State::InString, 0),
                (State::InString, b'"') => (State::Outside, 0),
                (State::InString, b'\\') => (State::AfterBackslash, 0),
                (State::AfterBackslash, b'u') => (State::InCode(4), 0),
                (State::InCode(left @ 2..), _) => (State::InCode(left - 1), 0),
                (State::Outside, _) => (State::Outside, 1),
                _ => (State::InString, 1),
            };
            self.state = state;
            self.size += size;
        }
        // A line's end, which may have become CR LF, is no part of its hash.
        let own = piece.strip_suffix(b"\n").unwrap_or(piece);
        self.hasher.update(own.strip_suffix(b"\r").unwrap_or(own));
        let length = piece.len();
        output[..length].copy_from_slice(piece);
        self.has_ended = end.is_some();
        self.input.consume(length);
        if self.size > self.limit { Err(io::ErrorKind::FileTooLarge.into()) } else { Ok(length) }
    }
}
