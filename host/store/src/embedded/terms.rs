//! What the dictionaries of terms answer by themselves.

use std::{cmp::Reverse, collections::BTreeMap};

use autorag_model::{access::InstanceAccess, file::Problem};
use tantivy::{DocSet, TERMINATED, Term, postings::Postings, schema::IndexRecordOption};

use super::{schema::FIELDS, segment::Segment};
use crate::{Result, chunked::problem_term};

pub(super) fn problems(segments: &[Segment], access: Option<&InstanceAccess>) -> Result<BTreeMap<String, u64>> {
    let mut counts = BTreeMap::new();
    for text in Problem::ALL.into_iter().flat_map(|problem| [false, true].map(|part| problem_term(problem, part))) {
        let term = Term::from_field_text(FIELDS.file, &text);
        let count = counts.entry(text).or_default();
        for segment in segments {
            let terms = segment.reader.inverted_index(FIELDS.file)?;
            let Some(mut heads) = terms.read_postings(&term, IndexRecordOption::WithFreqs)? else { continue };
            let gate = segment.gate(access)?;
            while heads.doc() != TERMINATED {
                *count += if gate.admits(heads.doc()) { u64::from(heads.term_freq()) } else { 0 };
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
        // Which terms are commonest in the segment would depend on what is denied, so then all of them are counted.
        let enough = if access.whole_grant().is_unrestricted() { found.len() + count } else { usize::MAX };
        for (term, info) in terms {
            found.extend(Some((term, gate.count(FIELDS.content, &info)?)).filter(|(_, chunks)| *chunks > 0));
            if found.len() == enough {
                break;
            }
        }
    }
    Ok(found)
}
