//! The opaque names of documents and chunks.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

const CONTENT_MARK: u128 = 1 << 127;

/// A hash of a document's id: opaque, and the same in every refresh.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct DocumentKey(u128);

impl DocumentKey {
    /// The key of the document with this id.
    pub fn of(id: &str) -> Self {
        Self(xxhash_rust::xxh3::xxh3_128(id.as_bytes()) >> 32)
    }

    /// What stands for some content in a list of purged documents. No id has such a key.
    pub(crate) fn of_content(content: u64) -> Self {
        Self(CONTENT_MARK | u128::from(content))
    }

    pub(crate) fn is_of_content(self) -> bool {
        self.0 & CONTENT_MARK != 0
    }

    /// The opposite of [`of_content`](Self::of_content).
    pub(crate) fn content(self) -> u64 {
        self.0 as u64
    }

    pub(crate) fn bytes(self) -> [u8; 16] {
        self.0.to_be_bytes()
    }

    pub(crate) fn from_bytes(bytes: [u8; 16]) -> Self {
        Self(u128::from_be_bytes(bytes))
    }

    /// Orders documents of one date in the same way in every commit.
    pub(crate) fn tiebreak(self) -> u64 {
        (self.0 >> 32) as u64
    }
}

impl fmt::Display for DocumentKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:024x}", self.0)
    }
}

impl FromStr for DocumentKey {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        u128::from_str_radix(text, 16).map(Self)
    }
}

impl Serialize for DocumentKey {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for DocumentKey {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

/// The last segment of a source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ChunkId {
    /// The document.
    pub document: DocumentKey,
    /// Which of its chunks, from 0.
    pub ordinal: u32,
}

impl fmt::Display for ChunkId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}-{}", self.document, self.ordinal)
    }
}

impl FromStr for ChunkId {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (key, ordinal) = text.split_once('-').unwrap_or((text, ""));
        Ok(Self { document: key.parse()?, ordinal: ordinal.parse()? })
    }
}
