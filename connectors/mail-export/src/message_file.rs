//! A file that holds one message: as it is, in Apple's `.emlx`, in Outlook's `.msg`, or any of these gzipped.

use std::io::Read;

use autorag_outlook::{DAMAGED, Mime, is_compound_file, msg_to_mime};
use autorag_sdk::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::{format::Emlx, gzip, volume};

/// A compound file cannot be read from its start alone. Exchange sends no more than 150 MB.
const MAX_MSG_BYTES: usize = 256 << 20;

/// Why a message is indexed only in part.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Flaw {
    Cut,
    Damaged,
}

impl Flaw {
    pub fn of(mime: &Mime) -> Option<Self> {
        if mime.is_cut { Some(Self::Cut) } else { mime.is_damaged.then_some(Self::Damaged) }
    }

    pub fn reason(self) -> &'static str {
        match self {
            Self::Cut => "cut",
            Self::Damaged => "part-damaged",
        }
    }
}

#[derive(Default)]
pub struct MessageFile {
    bytes: Vec<u8>,
    pub flaw: Option<Flaw>,
}

impl MessageFile {
    /// Keeps about `limit` bytes of a file that has about `size`.
    pub fn read(mut file: impl Read, size: u64, limit: usize) -> Result<Self> {
        let mut bytes = Vec::new();
        let has_more = volume::append(&mut file, &mut bytes, size.min(limit as u64) as usize + 1)?;
        let rest = file.take(if has_more { u64::MAX } else { 0 });
        if !gzip::is_gzip(&bytes) {
            return Self::finish(bytes, rest, limit);
        }
        let unpacked = Self::finish(Vec::new(), gzip::Reader::new(bytes.chain(rest)), limit);
        unpacked.map_err(|error| if error.reason.is_none() { error.reason(DAMAGED) } else { error })
    }

    fn finish(mut bytes: Vec<u8>, mut rest: impl Read, limit: usize) -> Result<Self> {
        let mut fill = |bytes: &mut Vec<u8>, length: usize| {
            rest.by_ref().take((length + 1).saturating_sub(bytes.len()) as u64).read_to_end(bytes)
        };
        fill(&mut bytes, limit)?;
        if !is_compound_file(&bytes) {
            let flaw = (bytes.len() > limit).then_some(Flaw::Cut);
            bytes.truncate(limit);
            return Ok(Self { bytes, flaw });
        }
        fill(&mut bytes, MAX_MSG_BYTES)?;
        if bytes.len() > MAX_MSG_BYTES {
            return Err(Error::invalid_data("the .msg file is over 256 MiB").reason("msg-too-large"));
        }
        let mime = msg_to_mime(&bytes, limit)?;
        Ok(Self { flaw: Flaw::of(&mime), bytes: mime.bytes })
    }

    /// The message, and Apple Mail's flags.
    pub fn open(&self) -> Emlx<'_> {
        Emlx::open(&self.bytes).unwrap_or(Emlx { message: &self.bytes, flags: 0 })
    }
}
