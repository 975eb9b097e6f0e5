//! From a parsed query to the terms that either back end searches for.

mod clause;
pub(crate) mod completion;
mod label;
mod passage;
mod words;

use std::collections::BTreeSet;

use autorag_model::{
    query::{Condition, Query, Sort},
    time::TimeRange,
};
pub(crate) use clause::{Clause, Field, Row};
pub use completion::Completions;
pub(crate) use label::Label;
pub use passage::Passage;

use crate::analysis::{QUOTED_TERM, is_stop_word, quoted};

/// What a word that was only begun counts for, beside one that was typed out.
const COMPLETION_BOOST: f32 = 0.5;

/// What a word counts for in a quotation or a signature. Even a short reply then ranks below the long mail that it quotes.
const QUOTED_BOOST: f32 = 0.3;

/// A query in the terms of the index.
#[derive(Clone)]
pub struct KeywordQuery {
    /// The order of its hits.
    pub sort: Sort,
    /// Words, or words in a row, each with what its score is multiplied by. They are always summed in this order.
    pub(crate) ranking: Vec<(Row, f32)>,
    /// The starts of words, each with the score of a chunk that has one. That depends on no other document.
    pub(crate) starts: Vec<(String, f32)>,
    /// Whether a keyword hit needs a score. If not, the filter alone says what matches.
    pub(crate) needs_score: bool,
    /// What every hit meets, by keywords or by meaning.
    pub(crate) filter: Option<Clause>,
    /// The terms that a passage highlights, beside those with one of the `starts`.
    pub(crate) highlighted: BTreeSet<String>,
}

impl KeywordQuery {
    /// Analyses a query as documents are analysed.
    pub fn new(query: &Query) -> Self {
        Self::completed(query, None)
    }

    /// The same, with what its last word may become as further plain words.
    pub fn completed(query: &Query, completions: Option<&Completions>) -> Self {
        let (mut phrases, mut starts) = (Vec::new(), Vec::new());
        for condition in query.conditions.iter().flat_map(Condition::wanted) {
            match condition {
                Condition::Phrase(text) => phrases.extend(words::row(text)),
                Condition::Prefix(typed) => match Completions::of_start(words::split_last(typed).1) {
                    Some(completions) => {
                        phrases.extend(completions.stems().into_iter().map(|stem| vec![(0, stem)]));
                        starts.extend([(quoted(&completions.start), QUOTED_BOOST), (completions.start, 1.0)]);
                    }
                    None => phrases.extend(words::row(typed)),
                },
                _ => {}
            }
        }
        let mut plain = words::plain(query, !phrases.is_empty());
        for term in completions.into_iter().flat_map(Completions::terms).filter(|term| !is_stop_word(term)) {
            let row = vec![(0, term)];
            if plain.iter().all(|(known, _)| *known != row) {
                plain.push((row, COMPLETION_BOOST));
            }
        }
        // A compound's parts are highlighted as far as they are searched for.
        let shown = plain.iter().filter(|(row, boost)| row.len() == 1 || *boost == 1.0).map(|(row, _)| row);
        let highlighted = shown.chain(&phrases).flatten().map(|(_, term)| term.clone()).collect();

        let with_twin = |(row, boost): (Row, f32)| [(words::quoted_row(&row), boost * QUOTED_BOOST), (row, boost)];
        let mut ranking: Vec<(Row, f32)> = plain.into_iter().flat_map(with_twin).collect();
        let mut clauses: Vec<Clause> = query.conditions.iter().filter_map(Clause::of).collect();
        let needs_score = phrases.is_empty() && (!ranking.is_empty() || clauses.is_empty());
        if !needs_score && !ranking.is_empty() {
            clauses.push(Clause::any_row(Field::Content, ranking.iter().map(|(row, _)| row)));
        }
        ranking.extend(phrases.into_iter().flat_map(|row| with_twin((row, 1.0))));
        let filter = (!clauses.is_empty()).then_some(Clause::All(clauses));
        Self { sort: Sort::Relevance, ranking, starts, needs_score, filter, highlighted }
    }

    /// Whether it has words to rank by. Without any, it lists documents.
    pub fn is_ranked(&self) -> bool {
        !self.ranking.is_empty()
    }

    /// Whether a document may meet its conditions without having its words, as one that is found by meaning does.
    pub fn may_lack_words(&self) -> bool {
        self.needs_score
    }

    /// The same for the documents that also meet a condition.
    pub fn narrowed(mut self, condition: &Condition) -> Self {
        self.filter = Some(Clause::All(self.filter.into_iter().chain(Clause::of(condition)).collect()));
        self
    }

    /// What a keyword hit meets.
    pub(crate) fn whole_filter(&self) -> Clause {
        let words = self.needs_score.then(|| Clause::any_row(Field::Content, self.ranking.iter().map(|(row, _)| row)));
        Clause::All(self.filter.iter().cloned().chain(words).collect())
    }

    /// The ranges of dates that every hit lies in.
    pub(crate) fn dates(&self) -> Vec<TimeRange> {
        let Some(Clause::All(clauses)) = &self.filter else { return Vec::new() };
        clauses
            .iter()
            .filter_map(|clause| if let Clause::Dates(dates) = clause { Some(*dates) } else { None })
            .collect()
    }

    /// Each term of the ranking, once and in order.
    pub(crate) fn terms(&self) -> Vec<&str> {
        let terms = self.ranking.iter().flat_map(|(row, _)| row.iter().map(|(_, term)| term.as_str()));
        terms.collect::<BTreeSet<_>>().into_iter().collect()
    }
}

/// Makes a word as common in quotations as elsewhere. It takes how many of `chunks` have each of the query's
/// [`terms`](KeywordQuery::terms), and gives both twins the sum.
pub(crate) fn pooled(terms: &[&str], counts: &[u64], chunks: u64) -> Vec<u64> {
    let count = |term: &str| terms.binary_search(&term).map_or(0, |index| counts[index]);
    let words = terms.iter().map(|term| term.strip_prefix(QUOTED_TERM).unwrap_or(term));
    words.map(|word| (count(word) + count(&quoted(word))).min(chunks)).collect()
}
