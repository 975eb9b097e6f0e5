//! From a parsed query to the terms that either back end searches for.

mod choices;
mod clause;
pub(crate) mod completion;
mod label;
mod passage;
pub(crate) mod proximity;
pub(crate) mod rescoring;
mod similarity;
mod words;

use autorag_model::{
    query::{Condition, Query, Sort},
    time::TimeRange,
};
pub(crate) use choices::Choice;
pub(crate) use clause::{Clause, Field, Row};
pub use completion::Completions;
pub(crate) use label::Label;
pub use passage::Passage;

use crate::analysis::{QUOTED_TERM, is_stop_word, quoted};

/// What a word that was only begun counts for, beside one that was typed out.
const COMPLETION_BOOST: f32 = 0.5;

/// What a word counts for in a quotation or a signature. Even a short reply then ranks below the long mail that it quotes.
const QUOTED_BOOST: f32 = 0.3;

/// Each choice costs some sixty look-ups, so the rest of a longer query is searched only as it is typed.
const MAX_RESPELLED_CHOICES: usize = 48;

/// A query in the terms of the index.
#[derive(Clone)]
pub struct KeywordQuery {
    /// The order of its hits.
    pub sort: Sort,
    /// One for each word or phrase, and one for the same in a quotation. They are always summed in this order.
    ranking: Vec<Choice>,
    /// The plain words as they follow each other.
    sequence: Row,
    /// The starts of terms, with the score of a chunk that has any of them. That depends on no other document.
    pub(crate) starts: Vec<(Vec<String>, f32)>,
    /// Whether a keyword hit needs a score. If not, the filter alone says what matches.
    pub(crate) needs_score: bool,
    /// What every hit meets, by keywords or by meaning.
    pub(crate) filter: Option<Clause>,
    /// The terms that a passage highlights, beside those with one of the `starts`.
    pub(crate) highlighted: foldhash::HashSet<String>,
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
                Condition::Phrase(text) => phrases.extend(choices::of_phrase(text, 1.0)),
                Condition::Prefix(typed) => {
                    match (words::split_last(typed).1, Completions::starts(words::split_last(typed).1)) {
                        (_, own) if own.is_empty() => phrases.extend(choices::of_phrase(typed, 1.0)),
                        // The word itself ranks above those that go on.
                        (last, own) => {
                            phrases.extend(words::row(last).map(|row| vec![(row, 1.0)]));
                            starts
                                .extend([(own.iter().map(|start| quoted(start)).collect(), QUOTED_BOOST), (own, 1.0)]);
                        }
                    }
                }
                _ => {}
            }
        }
        let mut plain = words::plain(query, !phrases.is_empty());
        for term in completions.into_iter().flat_map(Completions::terms).filter(|term| !is_stop_word(term)) {
            let row = choices::single(&term);
            if plain.iter().all(|choice| choice[0].0 != row) {
                plain.push(vec![(row, COMPLETION_BOOST)]);
            }
        }
        phrases.iter_mut().chain(&mut plain).skip(MAX_RESPELLED_CHOICES).for_each(|choice| choice.truncate(1));
        // A compound's parts are highlighted as far as they are searched for.
        let is_shown = |(row, boost): &&(Row, f32)| *boost > if row.len() == 1 { 0.0 } else { words::COMPOUND_BOOST };
        let shown = plain.iter().chain(&phrases).flatten().filter(is_shown);
        let highlighted = shown.flat_map(|(row, _)| row).map(|(_, term)| term.clone()).collect();

        let with_twin = |choice: Choice| {
            [choice.iter().map(|(row, boost)| (words::quoted_row(row), boost * QUOTED_BOOST)).collect(), choice]
        };
        let mut ranking: Vec<Choice> = plain.into_iter().flat_map(with_twin).collect();
        let mut clauses: Vec<Clause> = query.conditions.iter().filter_map(Clause::of).collect();
        let needs_score = phrases.is_empty() && (!ranking.is_empty() || clauses.is_empty());
        if !needs_score && !ranking.is_empty() {
            clauses.push(Clause::any_row(Field::Content, ranking.iter().flat_map(choices::matching)));
        }
        ranking.extend(phrases.into_iter().flat_map(with_twin));
        let filter = (!clauses.is_empty()).then_some(Clause::All(clauses));
        Self {
            sort: Sort::Relevance,
            ranking,
            sequence: words::sequence(query),
            starts,
            needs_score,
            filter,
            highlighted,
        }
    }

    /// Whether it has words to rank by. Without any, it lists documents.
    pub fn is_ranked(&self) -> bool {
        !self.ranking.is_empty()
    }

    /// Whether its first hits get a bonus for words that stand close together.
    pub(crate) fn ranks_by_proximity(&self) -> bool {
        self.sort == Sort::Relevance && self.sequence.len() > 1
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
        let words =
            self.needs_score.then(|| Clause::any_row(Field::Content, self.ranking.iter().flat_map(choices::matching)));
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
        let terms = self.ranking.iter().flatten().flat_map(|(row, _)| row.iter().map(|(_, term)| term.as_str()));
        let mut terms: Vec<&str> = terms.collect();
        terms.sort_unstable();
        terms.dedup();
        terms
    }

    /// The ranking without what no chunk has, given the [`pooled`] counts of its terms. No row counts as rarer than the
    /// one that was typed, so the exact form ranks first however rare another is.
    pub(crate) fn weighted(&self, terms: &[&str], counts: &[u64], chunks: u64) -> Vec<Choice> {
        let count = |(_, term): &(usize, String)| terms.binary_search(&term.as_str()).map_or(0, |index| counts[index]);
        let rarity_of = |row: &Row| row.iter().map(|term| rarity(count(term), chunks)).sum::<f64>();
        let weigh = |choice: &Choice| {
            let typed = rarity_of(&choice[0].0);
            let present = choice.iter().filter(|(row, boost)| *boost != 0.0 && row.iter().all(|term| count(term) > 0));
            present.map(|(row, boost)| (row.clone(), boost * (typed / rarity_of(row)).min(1.0) as f32)).collect()
        };
        self.ranking.iter().map(weigh).filter(|choice: &Choice| choices::matching(choice).next().is_some()).collect()
    }
}

/// BM25's inverse document frequency.
pub(crate) fn rarity(chunks_with: u64, chunks: u64) -> f64 {
    (1.0 + (chunks.saturating_sub(chunks_with) as f64 + 0.5) / (chunks_with as f64 + 0.5)).ln()
}

/// Makes a word as common in quotations as elsewhere. It takes how many of `chunks` have each of the query's
/// [`terms`](KeywordQuery::terms), and gives both twins the sum.
pub(crate) fn pooled(terms: &[&str], counts: &[u64], chunks: u64) -> Vec<u64> {
    let count = |term: &str| terms.binary_search(&term).map_or(0, |index| counts[index]);
    let words = terms.iter().map(|term| term.strip_prefix(QUOTED_TERM).unwrap_or(term));
    words.map(|word| (count(word) + count(&quoted(word))).min(chunks)).collect()
}
