//! Going through documents without a query, for what no index can answer: grep, globs and outlines.

use autorag_model::{
    access::InstanceAccess,
    time::{TimeRange, Timestamp},
};
use tantivy::{DocAddress, schema::IndexRecordOption};

use super::{schema::FIELDS, segment::Segment};
use crate::{Entry, Result};

pub(super) fn entries(segments: &[Segment], access: &InstanceAccess, dates: TimeRange) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for (number, segment) in segments.iter().enumerate() {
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
                entries.push(Entry { date, tiebreak, place: DocAddress::new(number as u32, head).into() });
            }
        }
    }
    Ok(entries)
}
