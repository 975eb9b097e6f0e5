//! Queries in OpenSearch's query language.

use autorag_model::time::TimeRange;
use serde_json::{Value, json};

use super::{mapping, terms};
use crate::query::{Clause, Field, terms_in};

pub(super) fn dated(dates: TimeRange) -> Value {
    if dates.is_everything() {
        return json!({"match_all": {}});
    }
    json!({"range": {"date": {"gte": dates.start.unwrap_or(i64::MIN), "lt": dates.end.unwrap_or(i64::MAX)}}})
}

pub(super) fn in_a_chunk(query: Value, score_mode: &str) -> Value {
    json!({"nested": {"path": "chunks", "score_mode": score_mode, "query": query}})
}

pub(super) fn translate(clause: &Clause) -> Value {
    match clause {
        Clause::Terms(field, terms) => in_a_row(*field, terms),
        Clause::Label(label) => json!({"term": {"label": mapping::label(&label.term)}}),
        Clause::Any(_) => {
            let (words, phrases): (Vec<_>, Vec<_>) =
                clause.leaves().into_iter().partition(|(terms, _)| terms.len() == 1);
            let phrases = phrases.iter().map(|(terms, _)| in_a_row(Field::Content, terms));
            any(phrases.chain([any_word(&terms_in(&words))]).collect())
        }
        Clause::Boost(clause, _) => translate(clause),
    }
}

/// Matches any of these terms. The cluster allows 1,024 clauses, and this is one however many they are.
pub(super) fn any_word(words: &[&str]) -> Value {
    json!({"terms": {"chunks.content": Vec::from_iter(words.iter().map(|word| terms::of_terms(&[(0, word.to_string())])))}})
}

/// Matches terms at these positions from one another.
pub(super) fn in_a_row(field: Field, found: &[(usize, String)]) -> Value {
    let field = match field {
        Field::Content => "chunks.content",
        Field::Author => "author",
    };
    match found.len() {
        0 => any(Vec::new()),
        1 => json!({"term": {field: terms::of_terms(found)}}),
        _ => json!({"match_phrase": {field: terms::of_terms(found)}}),
    }
}

pub(super) fn any(queries: Vec<Value>) -> Value {
    // An empty `bool` would match everything.
    if queries.is_empty() { json!({"match_none": {}}) } else { json!({"bool": {"should": queries}}) }
}

pub(super) fn all(queries: impl IntoIterator<Item = Value>) -> Value {
    json!({"bool": {"filter": queries.into_iter().collect::<Vec<_>>()}})
}
