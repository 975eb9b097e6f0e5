//! What the dictionaries of terms answer by themselves.

use std::{cmp::Reverse, collections::BTreeMap};

use autorag_model::{access::InstanceAccess, file::Problem};
use tantivy::{DocSet, TERMINATED, Term, postings::Postings, schema::IndexRecordOption};

use super::{
    schema::FIELDS,
    segment::{Gate, Segment},
};
use crate::{Result, chunked::problem_term};

pub(super) fn problems(segments: &[Segment]) -> Result<BTreeMap<String, u64>> {
    let mut counts = BTreeMap::new();
    for text in Problem::ALL.into_iter().flat_map(|problem| [false, true].map(|part| problem_term(problem, part))) {
        let term = Term::from_field_text(FIELDS.file, &text);
        let count = counts.entry(text).or_default();
        for segment in segments {
            let terms = segment.reader.inverted_index(FIELDS.file)?;
            let Some(mut heads) = terms.read_postings(&term, IndexRecordOption::WithFreqs)? else { continue };
            while heads.doc() != TERMINATED {
                *count += if segment.reader.is_deleted(heads.doc()) { 0 } else { u64::from(heads.term_freq()) };
                heads.advance();
            }
        }
    }
    Ok(counts)
}

pub(super) fn completions(
    segments: &[Segment],
    start: &str,
    access: &InstanceAccess,
    count: usize,
) -> Result<Vec<(String, u64)>> {
    // No UTF-8 has the byte 0xFF.
    let end = [start.as_bytes(), &[0xFF]].concat();
    let mut found = Vec::new();
    for segment in segments {
        let (gate, index) = (segment.gate(Some(access))?, segment.reader.inverted_index(FIELDS.content)?);
        let mut stream = index.terms().range().gt(start).lt(&end).into_stream()?;
        let mut terms = Vec::new();
        while !gate.admits_nothing() && stream.advance() {
            terms.push((String::from_utf8_lossy(stream.key()).into_owned(), stream.value().clone()));
        }
        terms.sort_by_key(|(_, info)| Reverse(info.doc_freq));
        let enough = found.len() + count;
        for (term, info) in terms {
            let chunks = index.read_postings_from_terminfo(&info, IndexRecordOption::Basic)?;
            found.extend(has_visible(segment, &gate, chunks).then_some((term, u64::from(info.doc_freq))));
            if found.len() == enough {
                break;
            }
        }
    }
    Ok(found)
}

/// Whether a chunk that the caller may see has the term.
pub(super) fn is_visible(segments: &[Segment], term: &Term, access: &InstanceAccess) -> Result<bool> {
    for segment in segments {
        let chunks = segment.reader.inverted_index(FIELDS.content)?.read_postings(term, IndexRecordOption::Basic)?;
        if let Some(chunks) = chunks
            && has_visible(segment, &segment.gate(Some(access))?, chunks)
        {
            return Ok(true);
        }
    }
    Ok(false)
}

fn has_visible(segment: &Segment, gate: &Gate<'_>, mut chunks: impl DocSet) -> bool {
    let is_visible = |chunk| !segment.reader.is_deleted(chunk) && gate.admits(segment.head(chunk));
    while chunks.doc() != TERMINATED && !is_visible(chunks.doc()) {
        chunks.advance();
    }
    chunks.doc() != TERMINATED
}
