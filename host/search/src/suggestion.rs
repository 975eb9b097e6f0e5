//! A corrected query, made of words that the caller may see.
//!
//! The index holds stems. So each slip of one key is undone and its stem looked up, and the word itself is then taken
//! from a document with that stem.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use autorag_model::{
    query::Query,
    text::{edit_distance, nfc},
};
use autorag_store::{KeywordQuery, Snapshot, analysis::analyse};

use crate::{hit::Hit, target::Target};

const LETTERS: std::ops::RangeInclusive<usize> = 4..=30;

/// From so many letters on, a word may have two slips.
const LONG_WORD: usize = 8;

/// A query with more unknown words than this is in another language, or pasted.
const MAX_UNKNOWN_WORDS: usize = 3;

/// How many stems are looked at for a word, and how many documents for each.
const TRIED: usize = 4;

/// The text with its unknown words corrected, unless none could be. The `unfinished` word is left alone.
pub(crate) fn of(text: &str, query: &Query, unfinished: Option<&str>, targets: &[Target<'_>]) -> Option<String> {
    let typed = query.texts().flat_map(str::split_whitespace).filter(|word| Some(*word) != unfinished);
    let words = typed
        .map(|word| word.trim_matches(|it: char| it.is_ascii_punctuation()))
        .filter(|word| word.chars().all(char::is_alphabetic) && LETTERS.contains(&word.chars().count()));
    let stems: BTreeMap<&str, String> = words.filter_map(|word| Some((word, stem(word)?))).collect();
    let counts = frequencies(stems.values(), targets);
    let unknown: Vec<&str> = stems.keys().zip(counts).filter(|(_, count)| *count == 0).map(|(word, _)| *word).collect();
    if unknown.len() > MAX_UNKNOWN_WORDS {
        return None;
    }
    let corrections: BTreeMap<&str, String> =
        unknown.into_iter().filter_map(|word| Some((word, correct(&word.to_lowercase(), targets)?))).collect();
    let replace = |piece: &str| {
        let (word, gap) = piece.split_at(piece.trim_end_matches(|it: char| !it.is_alphabetic()).len());
        [corrections.get(word).map_or(word, String::as_str), gap].concat()
    };
    (!corrections.is_empty()).then(|| nfc(text).split_inclusive(|it: char| !it.is_alphabetic()).map(replace).collect())
}

fn correct(word: &str, targets: &[Target<'_>]) -> Option<String> {
    let variants: BTreeMap<String, String> =
        variants(word).into_iter().filter_map(|it| Some((stem(&it)?, it))).collect();
    let mut known: Vec<_> = frequencies(variants.keys(), targets).into_iter().zip(variants.values()).collect();
    known.sort_by_key(|(count, _)| Reverse(*count));
    let tried = known.into_iter().take_while(|(count, _)| *count > 0).take(TRIED);
    let written = tried.flat_map(|(_, variant)| spellings(variant, targets));
    let (distance, nearest) = written.map(|it| (edit_distance(word, &it), it)).min_by_key(|(distance, _)| *distance)?;
    (distance <= if word.chars().count() < LONG_WORD { 1 } else { 2 }).then_some(nearest)
}

/// The word with one letter dropped, swapped, replaced or added. A long word's starts too, for slips in its ending.
fn variants(word: &str) -> Vec<String> {
    let alphabet: BTreeSet<char> = ('a'..='z').chain(word.chars()).collect();
    let mut variants = Vec::new();
    for (at, _) in word.char_indices().chain([(word.len(), ' ')]) {
        let (start, end) = word.split_at(at);
        let mut rest = end.chars();
        let (first, tail) = (rest.next(), rest.as_str());
        variants.push(format!("{start}{tail}"));
        variants
            .extend(first.zip(rest.next()).map(|(first, second)| format!("{start}{second}{first}{}", rest.as_str())));
        variants.extend(alphabet.iter().flat_map(|letter| [tail, end].map(|end| format!("{start}{letter}{end}"))));
        variants.extend((word.chars().count() >= LONG_WORD && 2 * at > word.len()).then(|| start.to_owned()));
    }
    variants
}

/// How the first few documents that a word finds write it, in lower case.
fn spellings(word: &str, targets: &[Target<'_>]) -> Vec<String> {
    let query = KeywordQuery::new(&Query::parse(word));
    let stores: Vec<_> = targets.iter().map(|target| (&target.store.snapshot, &target.access)).collect();
    let (wanted, mut spellings) = (stem(word), Vec::new());
    for (target, found) in targets.iter().zip(Snapshot::search(&stores, &query, TRIED)) {
        let permitted = found.into_iter().flatten().filter_map(|candidate| target.admit(0, candidate));
        for hit in permitted.filter_map(|found| Hit::read(target.store, found, Some(&query)).ok()) {
            for text in [&hit.title, &hit.content] {
                let is_wanted = |term: &str| wanted.as_deref() == Some(term);
                analyse(text, |term| spellings.extend(is_wanted(term.text).then(|| text[term.span].to_lowercase())));
            }
        }
    }
    spellings
}

/// The term of a word that gives exactly one. Those of Korean, Chinese and Japanese give several.
fn stem(word: &str) -> Option<String> {
    let mut terms = Vec::new();
    analyse(word, |term| terms.push(term.text.to_owned()));
    terms.pop().filter(|_| terms.is_empty())
}

/// A store that cannot be read has failed the search itself, which says so.
fn frequencies<'a>(terms: impl Iterator<Item = &'a String>, targets: &[Target<'_>]) -> Vec<u64> {
    let terms: Vec<&str> = terms.map(String::as_str).collect();
    let mut sums = vec![0; terms.len()];
    for target in targets.iter().filter(|_| !terms.is_empty()) {
        let counts = target.store.snapshot.frequencies(&terms, &target.access).unwrap_or_default();
        sums.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
    }
    sums
}
