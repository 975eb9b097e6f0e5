//! A bonus for the first hits in which the query's words stand close together.
//!
//! It is worked out from a hit's text and the caller's own statistics, so it is the same in either back end.

use autorag_model::details::{PartKind, split_by_parts};
use foldhash::{HashMap, HashSet};

use super::{KeywordQuery, QUOTED_BOOST, rarity, similarity::Words};
use crate::{
    StoredChunk,
    analysis::{Languages, Term, analyse, analyse_fully, is_spelling},
};

/// About a sentence and a paragraph, in words or syllables.
const SENTENCE: usize = 16;
const PARAGRAPH: usize = 64;

/// What the best window of each length counts for.
const WINDOWS: [(usize, f32); 2] = [(SENTENCE, 0.7), (PARAGRAPH, 0.3)];

/// What two words count for where they follow each other as in the query, as a share of the commoner one.
const PAIR_BOOST: f32 = 0.6;

/// A query's plain words, ready for any hit. A word is known by its number.
pub(crate) struct Proximity {
    /// The words that each term stands for, and what it is worth for each.
    terms: HashMap<String, Vec<(usize, f32)>>,
    /// The words that follow each other in the query, with the pair's number and how far apart they are.
    pairs: HashMap<(usize, usize), (usize, usize)>,
    words: usize,
    has_spellings: bool,
}

#[derive(Clone, Copy)]
struct Occurrence {
    position: usize,
    word: usize,
    worth: f32,
}

impl Proximity {
    /// It takes what [`KeywordQuery::weighted`] does. `None` unless the chunks have two of the words.
    pub(crate) fn of(query: &KeywordQuery, terms: &[&str], counts: &[u64], chunks: u64) -> Option<Self> {
        if !query.ranks_by_proximity() {
            return None;
        }
        let count = |term: &str| terms.binary_search(&term).map_or(0, |index| counts[index]);
        let mut own = Self { terms: HashMap::default(), pairs: HashMap::default(), words: 0, has_spellings: false };
        let in_sequence: HashSet<&String> = query.sequence.iter().map(|(_, term)| term).collect();
        let mut numbers = HashMap::default();
        for choice in &query.ranking {
            let [(_, typed)] = &choice[0].0[..] else { continue };
            if !in_sequence.contains(typed) || numbers.contains_key(typed) {
                continue;
            }
            // A row that counts for more than 1 only tells how the typed term is written.
            let forms = choice.iter().filter(|(row, boost)| row.len() == 1 && *boost > 0.0 && *boost <= 1.0);
            for (term, boost) in forms.map(|(row, boost)| (&row[0].1, boost)).filter(|(term, _)| count(term) > 0) {
                let worth = boost * rarity(count(term).max(count(typed)), chunks) as f32;
                own.terms.entry(term.clone()).or_default().push((own.words, worth));
                own.has_spellings |= is_spelling(term);
                numbers.insert(typed, own.words);
            }
            own.words = numbers.len();
        }
        for [(from, first), (to, second)] in query.sequence.array_windows() {
            if let Some((first, second)) = numbers.get(first).zip(numbers.get(second)).filter(|_| first != second) {
                let pair = (own.pairs.len(), (to - from).max(1));
                own.pairs.entry((*first, *second)).or_insert(pair);
            }
        }
        (own.words > 1).then_some(own)
    }

    /// A chunk's bonus, and its author's own words.
    pub(super) fn bonus(&self, StoredChunk { description, text, start, .. }: &StoredChunk) -> (f32, Words) {
        let languages =
            self.has_spellings.then(|| Languages(Languages::of(text).0 | Languages::of(&description.title).0));
        let (mut found, mut words) = (Vec::new(), Words::default());
        for name in std::iter::once(&description.title).chain(&description.keywords) {
            self.find(name, false, languages, &mut found, &mut words);
        }
        // The title says what each sentence is about, so it is part of every window.
        let mut in_title = vec![0.0_f32; self.words];
        found.iter().for_each(|it| in_title[it.word] = in_title[it.word].max(it.worth));
        for (kind, piece) in split_by_parts(&description.parts, text, *start) {
            let is_quoted = matches!(kind, Some(PartKind::Quotation | PartKind::Signature));
            self.find(piece, is_quoted, languages, &mut found, &mut words);
        }
        let of_windows: f32 =
            WINDOWS.iter().map(|(length, boost)| boost * best_window(&found, *length, &in_title)).sum();
        (of_windows + PAIR_BOOST * self.side_by_side(&found), words)
    }

    /// Adds the words of a text, too far from those before it to share a window.
    fn find(
        &self,
        text: &str,
        is_quoted: bool,
        languages: Option<Languages>,
        found: &mut Vec<Occurrence>,
        words: &mut Words,
    ) {
        let boost = if is_quoted { QUOTED_BOOST } else { 1.0 };
        let start = found.last().map_or(0, |last| last.position + PARAGRAPH);
        let note = |term: Term<'_>| {
            if !is_quoted && !is_spelling(term.text) {
                words.add(term.text);
            }
            for &(word, worth) in self.terms.get(term.text).into_iter().flatten() {
                found.push(Occurrence { position: start + term.position, word, worth: worth * boost });
            }
        };
        match languages {
            Some(languages) => analyse_fully(text, languages, note),
            None => analyse(text, note),
        }
    }

    /// The worth of the query's pairs that a text has, each counted once.
    fn side_by_side(&self, found: &[Occurrence]) -> f32 {
        let mut worths = vec![0.0_f32; self.pairs.len()];
        for window in windows(found, SENTENCE) {
            let first = window[0];
            for second in &window[1..] {
                if let Some(&(pair, apart)) = self.pairs.get(&(first.word, second.word))
                    && second.position - first.position <= apart
                {
                    worths[pair] = worths[pair].max(first.worth.min(second.worth));
                }
            }
        }
        worths.iter().sum()
    }
}

/// The most that the different words of one window and the title are worth.
fn best_window(found: &[Occurrence], length: usize, in_title: &[f32]) -> f32 {
    let (mut counted, mut best) = (in_title.to_vec(), 0.0_f32);
    for window in windows(found, length) {
        // An f32 would add up differently in another order of the words, and so break a tie.
        let mut gain = 0.0_f64;
        for Occurrence { word, worth, .. } in window {
            gain += (f64::from(*worth) - f64::from(counted[*word])).max(0.0);
            counted[*word] = counted[*word].max(*worth);
        }
        best = best.max(gain as f32);
        window.iter().for_each(|it| counted[it.word] = in_title[it.word]);
    }
    best + in_title.iter().sum::<f32>()
}

/// Each occurrence with those that follow it within a window.
fn windows(found: &[Occurrence], length: usize) -> impl Iterator<Item = &[Occurrence]> {
    found.iter().enumerate().map(move |(at, first)| {
        let count = found[at..].iter().take_while(|later| later.position < first.position + length).count();
        &found[at..at + count]
    })
}
