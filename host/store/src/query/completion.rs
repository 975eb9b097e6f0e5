//! What a word that is still being typed may become.

use std::{cmp::Reverse, collections::BTreeMap};

use crate::analysis::{analyse, mark, respellings};

const SHORTEST_START: usize = 2;
pub(crate) const MOST_COMPLETIONS: usize = 12;

/// The index holds stems, so `inspecti` starts no term, though `inspection` would find one.
const ENDINGS: [&str; 14] =
    ["able", "ally", "ance", "ation", "ative", "ence", "ically", "ing", "ion", "ity", "ive", "ization", "ment", "ness"];

/// The terms that start like an unfinished word, in the documents that one caller may see.
pub struct Completions {
    pub(crate) start: String,
    pub(crate) chunks_with: BTreeMap<String, u64>,
}

impl Completions {
    /// Those of no store yet. There are none for one letter, or for a script that is indexed in pairs.
    pub fn of(word: &str) -> Option<Self> {
        let start = folded(word).filter(|start| start.chars().count() >= SHORTEST_START)?;
        Some(Self { start, chunks_with: BTreeMap::new() })
    }

    /// What the terms of the words that `word*` finds start with: as a stem, as written, or regrouped.
    pub(super) fn starts(word: &str) -> Vec<String> {
        let respelled = respellings(word).into_iter().filter_map(|other| folded(&other));
        let marked = |start: String| ["", mark::WRITTEN, mark::REGROUPED].map(|mark| [mark, &start].concat());
        folded(word).into_iter().chain(respelled).flat_map(marked).collect()
    }

    /// The commonest of them, and the stems that the word has been typed past.
    pub(super) fn terms(&self) -> Vec<String> {
        let mut longer: Vec<_> = self.chunks_with.iter().collect();
        longer.sort_by_key(|(_, chunks)| Reverse(**chunks));
        longer.into_iter().take(MOST_COMPLETIONS).map(|(term, _)| term.clone()).chain(self.shorter_stems()).collect()
    }

    fn shorter_stems(&self) -> impl Iterator<Item = String> {
        let splits = ENDINGS.iter().flat_map(|ending| (1..ending.len()).map(|typed| ending.split_at(typed)));
        let finished = splits.filter(|(typed, _)| self.start.ends_with(typed));
        let stems = finished.map(|(_, rest)| last_term(&format!("{}{rest}", self.start)));
        stems.filter(|stem| stem.len() > 3 && self.start.starts_with(stem))
    }
}

fn folded(word: &str) -> Option<String> {
    // With a digit at its end a word is folded as usual, but not stemmed.
    last_term(&format!("{word}0")).strip_suffix('0').filter(|start| !start.is_empty()).map(str::to_owned)
}

fn last_term(text: &str) -> String {
    let mut last = String::new();
    analyse(text, |term| term.text.clone_into(&mut last));
    last
}
