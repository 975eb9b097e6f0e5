//! From a parsed query to the terms that either back end searches for.

pub(crate) mod completion;
mod label;
mod passage;

use std::collections::BTreeSet;

use autorag_model::{
    query::{Condition, Query},
    time::TimeRange,
};
pub use completion::Completions;
pub(crate) use label::Label;
pub use passage::Passage;

use crate::analysis::{Role, analyse, is_stop_word};

/// What finding `write-ahead` as it was typed adds to finding its parts.
const COMPOUND_BOOST: f32 = 0.5;

/// What a word that was only begun counts for, beside one that was typed out.
const COMPLETION_BOOST: f32 = 0.5;

/// A query in the terms of the index.
pub struct KeywordQuery {
    /// What ranks chunks. Without it, the documents that pass the conditions are listed newest first.
    pub(crate) ranking: Option<Clause>,
    /// Some chunk of the document matches each of these.
    pub(crate) required: Vec<Clause>,
    /// No chunk of the document matches any of these.
    pub(crate) excluded: Vec<Clause>,
    pub(crate) dates: TimeRange,
    /// The terms that a passage highlights.
    pub(crate) highlighted: BTreeSet<String>,
}

/// What a chunk may match.
#[derive(Clone, Debug)]
pub(crate) enum Clause {
    /// Terms at these positions from one another. With no term it matches nothing.
    Terms(Field, Vec<(usize, String)>),
    Label(Label),
    /// Any of these, with the sum of their scores.
    Any(Vec<Clause>),
    Boost(Box<Clause>, f32),
}

/// A word, or words in a row, with what its score is multiplied by.
pub(crate) type Leaf<'a> = (&'a [(usize, String)], f32);

impl Clause {
    /// The parts of a ranking whose scores are summed, always in the same order.
    pub(crate) fn leaves(&self) -> Vec<Leaf<'_>> {
        match self {
            Self::Terms(Field::Content, terms) if !terms.is_empty() => vec![(terms, 1.0)],
            Self::Terms(..) | Self::Label(_) => Vec::new(),
            Self::Any(clauses) => clauses.iter().flat_map(Self::leaves).collect(),
            Self::Boost(clause, boost) => {
                clause.leaves().into_iter().map(|(terms, own)| (terms, own * boost)).collect()
            }
        }
    }
}

/// Each term of some leaves, once and in order.
pub(crate) fn terms_in<'a>(leaves: &[Leaf<'a>]) -> Vec<&'a str> {
    let terms = leaves.iter().flat_map(|(terms, _)| terms.iter().map(|(_, term)| term.as_str()));
    terms.collect::<BTreeSet<_>>().into_iter().collect()
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Field {
    Content,
    Author,
}

struct Analysed {
    text: String,
    position: usize,
    role: Role,
}

impl KeywordQuery {
    /// Whether it asks anything of a document beside its words.
    pub(crate) fn narrows(&self) -> bool {
        !self.required.is_empty() || !self.excluded.is_empty() || !self.dates.is_everything()
    }

    /// Analyses a query as documents are analysed.
    pub fn new(query: &Query) -> Self {
        Self::completed(query, None)
    }

    /// The same, with what its last word may become as further plain words.
    pub fn completed(query: &Query, completions: Option<&Completions>) -> Self {
        let mut highlighted = BTreeSet::new();
        let mut ranking = plain_words(query, &mut highlighted);
        for text in completions.into_iter().flat_map(Completions::terms).filter(|text| !is_stop_word(text)) {
            let term = word(&text);
            if highlighted.insert(text) {
                ranking.push(Clause::Boost(Box::new(term), COMPLETION_BOOST));
            }
        }
        let is_phrase_without_terms =
            |condition: &&Condition| matches!(condition, Condition::Phrase(text) if terms_of(text).is_empty());
        let conditions = query.required.iter().filter(|condition| !is_phrase_without_terms(condition));
        let mut required: Vec<Clause> = conditions.map(condition).collect();
        let phrases: Vec<Vec<Analysed>> = query.phrases().map(terms_of).filter(|terms| !terms.is_empty()).collect();
        if !phrases.is_empty() && !ranking.is_empty() {
            required.push(Clause::Any(ranking.clone()));
        }
        for terms in phrases {
            ranking.push(phrase(Field::Content, &terms));
            highlighted.extend(terms.into_iter().map(|term| term.text));
        }
        let narrows = !required.is_empty() || !query.excluded.is_empty() || !query.dates.is_everything();
        Self {
            ranking: (!ranking.is_empty() || !narrows).then_some(Clause::Any(ranking)),
            required,
            excluded: query.excluded.iter().map(condition).collect(),
            dates: query.dates,
            highlighted,
        }
    }
}

/// The queries, any of which may match, for the plain words.
fn plain_words(query: &Query, highlighted: &mut BTreeSet<String>) -> Vec<Clause> {
    let mut queries = Vec::new();
    let (mut telling, mut common) = (BTreeSet::new(), BTreeSet::new());
    for word in query.words.iter().collect::<BTreeSet<_>>() {
        let terms = terms_of(word);
        let is_compound = terms.iter().filter(|term| term.role == Role::Word && term.text.is_ascii()).count() > 1;
        // The parts of `4.12.7` or `14:30` say nothing by themselves.
        if is_compound && !word.contains(char::is_alphabetic) {
            queries.push(phrase(Field::Content, &terms));
            highlighted.extend(terms.into_iter().map(|term| term.text));
            continue;
        }
        if is_compound {
            queries.push(Clause::Boost(Box::new(phrase(Field::Content, &terms)), COMPOUND_BOOST));
        }
        for term in terms {
            let is_common = term.role == Role::Grammar || is_stop_word(&term.text);
            if is_common { &mut common } else { &mut telling }.insert(term.text);
        }
    }
    let has_nothing_else = telling.is_empty() && queries.is_empty() && query.phrases().next().is_none();
    let searched = if has_nothing_else { common } else { telling };
    queries.extend(searched.iter().map(|text| word(text)));
    highlighted.extend(searched);
    queries
}

fn terms_of(text: &str) -> Vec<Analysed> {
    let mut terms = Vec::new();
    analyse(text, |term| {
        if term.role != Role::Part {
            terms.push(Analysed { text: term.text.to_owned(), position: term.position, role: term.role });
        }
    });
    terms
}

fn condition(condition: &Condition) -> Clause {
    match condition {
        Condition::Phrase(text) => phrase(Field::Content, &terms_of(text)),
        Condition::From(name) => phrase(Field::Author, &terms_of(name)),
        Condition::Label(label) => Clause::Label(Label::new(label)),
    }
}

fn phrase(field: Field, terms: &[Analysed]) -> Clause {
    let in_phrase = terms.iter().filter(|term| term.role != Role::Variant);
    Clause::Terms(field, in_phrase.map(|term| (term.position, term.text.clone())).collect())
}

fn word(term: &str) -> Clause {
    Clause::Terms(Field::Content, vec![(0, term.to_owned())])
}
