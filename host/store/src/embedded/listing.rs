//! Going through documents without a query, for what no index can answer: grep, globs and outlines.

use autorag_model::{
    access::InstanceAccess,
    time::{TimeRange, Timestamp},
};
use tantivy::DocAddress;

use super::segment::Segment;
use crate::{Entry, Result};

pub(super) fn entries(segments: &[Segment], access: &InstanceAccess, dates: TimeRange) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for (number, segment) in segments.iter().enumerate() {
        let gate = segment.gate(Some(access))?;
        if gate.admits_nothing() {
            continue;
        }
        for head in segment.heads().filter(|head| gate.admits(*head)) {
            let date = segment.date(head);
            if dates.is_everything() || dates.contains(date.and_then(Timestamp::from_millis)) {
                entries.push(Entry {
                    date,
                    tiebreak: segment.tiebreak(head),
                    place: DocAddress::new(number as u32, head).into(),
                });
            }
        }
    }
    Ok(entries)
}
