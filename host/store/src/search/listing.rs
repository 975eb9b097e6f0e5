//! Going through documents without a query, for what no index can answer: grep, globs and outlines.

use autorag_model::{
    access::InstanceAccess,
    document::Document,
    time::{TimeRange, Timestamp},
};
use tantivy::{DocAddress, schema::IndexRecordOption};

use super::{Candidate, Snapshot};
use crate::{
    Result,
    index::{FIELDS, Head},
};

/// A document that has not been read yet.
#[derive(Clone, Copy, Debug)]
pub struct Entry {
    /// Its date in milliseconds.
    pub date: Option<i64>,
    /// A hash of its id, which orders documents of one date in the same way in every commit.
    pub tiebreak: u64,
    /// Where it lies.
    pub place: Place,
}

/// Where a document lies in one snapshot. Reading in this order decompresses each block once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place(DocAddress);

impl Candidate {
    /// Where its document lies.
    pub fn place(&self) -> Place {
        Place(self.head)
    }
}

impl Snapshot {
    /// The documents of these dates that a caller may see, in no particular order.
    pub fn entries(&self, access: &InstanceAccess, dates: TimeRange) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        for (number, segment) in self.segments.iter().enumerate() {
            let gate = segment.gate(Some(access))?;
            if gate.admits_nothing() {
                continue;
            }
            let index = segment.reader.inverted_index(FIELDS.key)?;
            let mut keys = index.terms().stream()?;
            while keys.advance() {
                let tiebreak = keys.key().last_chunk().copied().map_or(0, u64::from_be_bytes);
                let mut chunks = index.read_block_postings_from_terminfo(keys.value(), IndexRecordOption::Basic)?;
                // Earlier versions of the document are deleted, and the first chunk that is not is the head.
                let mut head = None;
                while head.is_none() && !chunks.docs().is_empty() {
                    head = chunks.docs().iter().copied().find(|chunk| !segment.reader.is_deleted(*chunk));
                    chunks.advance();
                }
                let Some(head) = head.filter(|head| gate.admits(*head)) else { continue };
                let date = segment.date(head);
                if dates.is_everything() || dates.contains(date.and_then(Timestamp::from_millis)) {
                    entries.push(Entry { date, tiebreak, place: Place(DocAddress::new(number as u32, head)) });
                }
            }
        }
        Ok(entries)
    }

    /// A document, and where each of its chunks starts in the text. Without `whole`, only the first chunk is read.
    pub fn read_chunked(&self, Place(address): Place, whole: bool) -> Result<(Document, Vec<usize>)> {
        let (Head { description, placement, chunks, .. }, mut text) = self.read_head(address)?;
        let mut starts = vec![0];
        for ordinal in 1..if whole { chunks } else { 1 } {
            starts.push(text.len());
            text = self.append_text(text, address, ordinal..ordinal + 1)?;
        }
        Ok((Document { description, placement, text }, starts))
    }
}
