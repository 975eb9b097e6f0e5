//! From a parsed query to tantivy's queries. tantivy's own parser would refuse ordinary text.

use std::collections::BTreeSet;

use autorag_model::{
    query::{Condition, Query},
    time::TimeRange,
};
use tantivy::{
    Term,
    query::{BooleanQuery, BoostQuery, EmptyQuery, PhraseQuery, TermQuery},
    schema::{Field, IndexRecordOption},
};

use super::Completions;
use crate::{
    analysis::{Role, analyse, is_stop_word},
    index::{FIELDS, label_term},
};

type IndexQuery = Box<dyn tantivy::query::Query>;

/// What finding `write-ahead` as it was typed adds to finding its parts.
const COMPOUND_BOOST: f32 = 0.5;

/// What a word that was only begun counts for, beside one that was typed out.
const COMPLETION_BOOST: f32 = 0.5;

/// A query in the terms of the index.
pub struct KeywordQuery {
    /// What ranks chunks. Without it, the documents that pass the conditions are listed newest first.
    pub(super) ranking: Option<IndexQuery>,
    /// Some chunk of the document matches each of these.
    pub(super) required: Vec<IndexQuery>,
    /// No chunk of the document matches any of these.
    pub(super) excluded: Vec<IndexQuery>,
    pub(super) dates: TimeRange,
    /// The terms that a passage highlights.
    pub(super) highlighted: BTreeSet<String>,
}

struct Analysed {
    text: String,
    position: usize,
    role: Role,
}

impl KeywordQuery {
    /// Whether it asks anything of a document beside its words.
    pub(super) fn narrows(&self) -> bool {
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
            let term = term_query(Term::from_field_text(FIELDS.content, &text));
            if highlighted.insert(text) {
                ranking.push(Box::new(BoostQuery::new(term, COMPLETION_BOOST)));
            }
        }
        let is_phrase_without_terms =
            |condition: &&Condition| matches!(condition, Condition::Phrase(text) if terms_of(text).is_empty());
        let conditions = query.required.iter().filter(|condition| !is_phrase_without_terms(condition));
        let mut required: Vec<IndexQuery> = conditions.map(condition).collect();
        let phrases: Vec<Vec<Analysed>> = query.phrases().map(terms_of).filter(|terms| !terms.is_empty()).collect();
        if !phrases.is_empty() && !ranking.is_empty() {
            required.push(any_of(ranking.iter().map(|query| query.box_clone()).collect()));
        }
        for terms in phrases {
            ranking.push(phrase(FIELDS.content, &terms));
            highlighted.extend(terms.into_iter().map(|term| term.text));
        }
        let narrows = !required.is_empty() || !query.excluded.is_empty() || !query.dates.is_everything();
        Self {
            ranking: (!ranking.is_empty() || !narrows).then(|| any_of(ranking)),
            required,
            excluded: query.excluded.iter().map(condition).collect(),
            dates: query.dates,
            highlighted,
        }
    }
}

/// The queries, any of which may match, for the plain words.
fn plain_words(query: &Query, highlighted: &mut BTreeSet<String>) -> Vec<IndexQuery> {
    let mut queries = Vec::new();
    let (mut telling, mut common) = (BTreeSet::new(), BTreeSet::new());
    for word in query.words.iter().collect::<BTreeSet<_>>() {
        let terms = terms_of(word);
        let is_compound = terms.iter().filter(|term| term.role == Role::Word && term.text.is_ascii()).count() > 1;
        // The parts of `4.12.7` or `14:30` say nothing by themselves.
        if is_compound && !word.contains(char::is_alphabetic) {
            queries.push(phrase(FIELDS.content, &terms));
            highlighted.extend(terms.into_iter().map(|term| term.text));
            continue;
        }
        if is_compound {
            queries.push(Box::new(BoostQuery::new(phrase(FIELDS.content, &terms), COMPOUND_BOOST)));
        }
        for term in terms {
            let is_common = term.role == Role::Grammar || is_stop_word(&term.text);
            if is_common { &mut common } else { &mut telling }.insert(term.text);
        }
    }
    let has_nothing_else = telling.is_empty() && queries.is_empty() && query.phrases().next().is_none();
    let searched = if has_nothing_else { common } else { telling };
    queries.extend(searched.iter().map(|text| term_query(Term::from_field_text(FIELDS.content, text))));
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

fn condition(condition: &Condition) -> IndexQuery {
    match condition {
        Condition::Phrase(text) => phrase(FIELDS.content, &terms_of(text)),
        Condition::From(name) => phrase(FIELDS.author, &terms_of(name)),
        Condition::Label(label) => term_query(Term::from_field_bytes(FIELDS.label, &label_term(label))),
    }
}

fn phrase(field: Field, terms: &[Analysed]) -> IndexQuery {
    let in_phrase = terms.iter().filter(|term| term.role != Role::Variant);
    let mut terms: Vec<(usize, Term)> =
        in_phrase.map(|term| (term.position, Term::from_field_text(field, &term.text))).collect();
    if terms.len() > 1 {
        return Box::new(PhraseQuery::new_with_offset(terms));
    }
    terms.pop().map_or(Box::new(EmptyQuery), |(_, term)| term_query(term))
}

fn term_query(term: Term) -> IndexQuery {
    Box::new(TermQuery::new(term, IndexRecordOption::WithFreqs))
}

fn any_of(queries: Vec<IndexQuery>) -> IndexQuery {
    Box::new(BooleanQuery::union(queries))
}
