//! What a word that is still being typed may become.

use std::{cmp::Reverse, collections::BTreeMap};

use autorag_model::access::InstanceAccess;
use tantivy::{DocSet, TERMINATED, schema::IndexRecordOption};

use super::Snapshot;
use crate::{Result, analysis::analyse, index::FIELDS};

const SHORTEST_START: usize = 2;
const MOST_COMPLETIONS: usize = 12;

/// The index holds stems, so `inspecti` starts no term, though `inspection` would find one.
const ENDINGS: [&str; 14] =
    ["able", "ally", "ance", "ation", "ative", "ence", "ically", "ing", "ion", "ity", "ive", "ization", "ment", "ness"];

/// The terms that start like an unfinished word, in the documents that one caller may see.
pub struct Completions {
    start: String,
    chunks_with: BTreeMap<String, u64>,
}

impl Completions {
    /// Those of no store yet. There are none for one letter, or for a script that is indexed in pairs.
    pub fn of(word: &str) -> Option<Self> {
        // With a digit at its end a word is folded as usual, but not stemmed.
        let start = last_term(&format!("{word}0")).strip_suffix('0')?.to_owned();
        (start.chars().count() >= SHORTEST_START).then(|| Self { start, chunks_with: BTreeMap::new() })
    }

    /// Adds a store's commonest. A term of denied documents alone never takes one of the places.
    pub fn add(&mut self, snapshot: &Snapshot, access: &InstanceAccess) -> Result<()> {
        // No UTF-8 has the byte 0xFF.
        let end = [self.start.as_bytes(), &[0xFF]].concat();
        for segment in &snapshot.segments {
            let (gate, index) = (segment.gate(Some(access))?, segment.reader.inverted_index(FIELDS.content)?);
            let mut stream = index.terms().range().gt(&self.start).lt(&end).into_stream()?;
            let mut terms = Vec::new();
            while !gate.admits_nothing() && stream.advance() {
                terms.push((String::from_utf8_lossy(stream.key()).into_owned(), stream.value().clone()));
            }
            terms.sort_by_key(|(_, info)| Reverse(info.doc_freq));
            let mut taken = 0;
            for (term, info) in terms {
                let mut chunks = index.read_postings_from_terminfo(&info, IndexRecordOption::Basic)?;
                let is_visible = |chunk| !segment.reader.is_deleted(chunk) && gate.admits(segment.head(chunk));
                while chunks.doc() != TERMINATED && !is_visible(chunks.doc()) {
                    chunks.advance();
                }
                if chunks.doc() != TERMINATED {
                    *self.chunks_with.entry(term).or_default() += u64::from(info.doc_freq);
                    taken += 1;
                }
                if taken == MOST_COMPLETIONS {
                    break;
                }
            }
        }
        Ok(())
    }

    /// The commonest of them, and the stems that the word has been typed past.
    pub(super) fn terms(&self) -> Vec<String> {
        let mut longer: Vec<_> = self.chunks_with.iter().collect();
        longer.sort_by_key(|(_, chunks)| Reverse(**chunks));
        let splits = ENDINGS.iter().flat_map(|ending| (1..ending.len()).map(|typed| ending.split_at(typed)));
        let finished = splits.filter(|(typed, _)| self.start.ends_with(typed));
        let stems = finished.map(|(_, rest)| last_term(&format!("{}{rest}", self.start)));
        let shorter = stems.filter(|stem| stem.len() > 3 && self.start.starts_with(stem));
        longer.into_iter().take(MOST_COMPLETIONS).map(|(term, _)| term.clone()).chain(shorter).collect()
    }
}

fn last_term(text: &str) -> String {
    let mut last = String::new();
    analyse(text, |term| term.text.clone_into(&mut last));
    last
}
