//! Going through documents without ranking them: to read them, to count them and to follow their threads.

use autorag_model::{
    access::InstanceAccess,
    time::{TimeRange, Timestamp},
};
use tantivy::{DocAddress, Term};

use super::{plan::SegmentFilter, schema::FIELDS, segment::Segment};
use crate::{Breakdown, Counts, Entry, Result, facts, query::Clause, threads::Linked};

pub(super) fn count(
    segments: &[Segment],
    access: &InstanceAccess,
    filter: &Clause,
    breakdown: Breakdown,
) -> Result<Counts> {
    let mut counts = Counts::new(breakdown);
    for segment in segments {
        let names = if breakdown.by_facet { segment.all_facets()? } else { &[] };
        let mut by_facet = vec![0; names.len()];
        for head in SegmentFilter::new(segment, access, Some(filter))?.heads() {
            counts.total += 1;
            if let Some(dates) = &mut counts.dates {
                segment.date(head).into_iter().for_each(|date| dates.add(date, 1));
            }
            if breakdown.by_facet {
                segment.facet_numbers(head).for_each(|number| by_facet[number] += 1);
            }
        }
        for (name, count) in names.iter().zip(by_facet).filter(|(_, count)| *count > 0) {
            *counts.facets.entry(name.clone()).or_default() += count;
        }
    }
    Ok(counts)
}

pub(super) fn linked(segments: &[Segment], access: &InstanceAccess, links: &[u64]) -> Result<Vec<Linked>> {
    let terms: Vec<Term> = links.iter().map(|link| Term::from_field_text(FIELDS.fact, &facts::link(*link))).collect();
    let mut linked = Vec::new();
    for (number, segment) in (0..).zip(segments) {
        let (gate, mut heads) = (segment.gate(Some(access))?, Vec::new());
        terms.iter().try_for_each(|term| segment.with_term(term, &mut |head| heads.push(head)))?;
        heads.sort_unstable();
        heads.dedup();
        linked.extend(heads.into_iter().filter(|head| gate.admits(*head)).map(|head| Linked {
            place: DocAddress::new(number, head).into(),
            date: segment.date(head),
            links: segment.links(head),
        }));
    }
    Ok(linked)
}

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
