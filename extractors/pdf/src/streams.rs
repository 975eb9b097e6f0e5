//! Unpacks streams within limits.

use std::{borrow::Cow, io::Read};

use autorag_sdk::extractor::Failure;
use flate2::bufread::DeflateDecoder;
use hayro_syntax::{Filter, object::Stream};

const MAX_STREAM_BYTES: usize = 128 << 20;
const MAX_FILE_BYTES: usize = 1 << 30;
/// The minimum size charged for a stream, so that forms that draw each other cannot loop for ever.
const MIN_STREAM_BYTES: usize = 512;

/// Counts what one file has unpacked, and remembers what went wrong.
#[derive(Default)]
pub struct Streams {
    unpacked: usize,
    loss: Option<Failure>,
}

impl Streams {
    /// As much of the stream as can be read.
    pub fn unpack<'a>(&mut self, stream: &Stream<'a>) -> Cow<'a, [u8]> {
        let limit = MAX_STREAM_BYTES.min(MAX_FILE_BYTES.saturating_sub(self.unpacked));
        if limit == 0 {
            self.lose(Failure::too_large(format_args!("the file unpacks to over {} MiB", MAX_FILE_BYTES >> 20)));
            return Cow::default();
        }
        let filters = stream.filters();
        let is_only_deflated = filters.iter().all(|filter| *filter == Filter::FlateDecode);
        // hayro can neither stop at a limit nor tell of a broken stream, so the usual case is unpacked here.
        let data = if is_only_deflated && !stream.dict().contains_key(b"DecodeParms") {
            filters.iter().fold(stream.raw_data(), |data, _| self.inflate(&data, limit).into())
        } else {
            stream.decoded_data().unwrap_or_else(|_| {
                self.lose(Failure::damaged("a stream cannot be unpacked"));
                Cow::default()
            })
        };
        self.unpacked += data.len().max(MIN_STREAM_BYTES);
        if data.len() > limit {
            self.lose(Failure::too_large(format_args!("a stream unpacks to over {} MiB", limit >> 20)));
            return Cow::default();
        }
        data
    }

    /// Notes that something on the current page could not be read.
    pub fn lose(&mut self, failure: Failure) {
        self.loss.get_or_insert(failure);
    }

    /// The first thing that went wrong since the last call.
    pub fn take_loss(&mut self) -> Option<Failure> {
        self.loss.take()
    }

    fn inflate(&mut self, data: &[u8], limit: usize) -> Vec<u8> {
        // Writers get zlib's header and checksum wrong, and viewers do not mind.
        let deflated = match data {
            [] => return Vec::new(),
            [method, flags, rest @ ..] if method & 0x0f == 8 && u16::from_be_bytes([*method, *flags]) % 31 == 0 => rest,
            _ => data,
        };
        let mut inflated = Vec::with_capacity(data.len().saturating_mul(4).min(limit));
        if DeflateDecoder::new(deflated).take(limit as u64 + 1).read_to_end(&mut inflated).is_err() {
            self.lose(Failure::damaged("a stream is corrupt"));
        }
        inflated
    }
}
