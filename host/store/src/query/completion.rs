//! What a word that is still being typed may become.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use crate::analysis::analyse;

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
        Self::of_start(word).filter(|completions| completions.start.chars().count() >= SHORTEST_START)
    }

    /// The same for `word*`, which may have one letter.
    pub(super) fn of_start(word: &str) -> Option<Self> {
        // With a digit at its end a word is folded as usual, but not stemmed.
        let start = last_term(&format!("{word}0")).strip_suffix('0')?.to_owned();
        (!start.is_empty()).then(|| Self { start, chunks_with: BTreeMap::new() })
    }

    /// The commonest of them, and the stems that the word has been typed past.
    pub(super) fn terms(&self) -> Vec<String> {
        let mut longer: Vec<_> = self.chunks_with.iter().collect();
        longer.sort_by_key(|(_, chunks)| Reverse(**chunks));
        longer.into_iter().take(MOST_COMPLETIONS).map(|(term, _)| term.clone()).chain(self.shorter_stems()).collect()
    }

    /// The stems of words that start so, as far as those stems do not: its own, and those that it has been typed past.
    pub(super) fn stems(&self) -> Vec<String> {
        let stems: BTreeSet<String> = self.shorter_stems().chain([last_term(&self.start)]).collect();
        stems.into_iter().collect()
    }

    fn shorter_stems(&self) -> impl Iterator<Item = String> {
        let splits = ENDINGS.iter().flat_map(|ending| (1..ending.len()).map(|typed| ending.split_at(typed)));
        let finished = splits.filter(|(typed, _)| self.start.ends_with(typed));
        let stems = finished.map(|(_, rest)| last_term(&format!("{}{rest}", self.start)));
        stems.filter(|stem| stem.len() > 3 && self.start.starts_with(stem))
    }
}

fn last_term(text: &str) -> String {
    let mut last = String::new();
    analyse(text, |term| term.text.clone_into(&mut last));
    last
}
