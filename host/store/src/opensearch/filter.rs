//! Queries in OpenSearch's query language.

use autorag_model::time::TimeRange;
use serde_json::{Value, json};

use super::{gate::Gate, mapping, terms};
use crate::{
    KeywordQuery,
    query::{Clause, Field},
};

pub(super) fn dated(dates: TimeRange) -> Value {
    if dates.is_everything() {
        return json!({"match_all": {}});
    }
    json!({"range": {"date": {"gte": dates.start.unwrap_or(i64::MIN), "lt": dates.end.unwrap_or(i64::MAX)}}})
}

/// All that a query asks of a whole document, whichever of its chunks matches.
pub(super) fn conditions(query: &KeywordQuery, gate: &Gate) -> Value {
    let of_document = |clause: &Clause| match clause {
        Clause::Label(label) => json!({"bool": {"filter": translate(clause), "must_not": gate.hiding(label)}}),
        Clause::Terms(Field::Author, _) => translate(clause),
        _ => in_a_chunk(translate(clause), "none"),
    };
    let required: Vec<Value> = query.required.iter().map(of_document).chain([dated(query.dates)]).collect();
    json!({"bool": {"filter": required, "must_not": query.excluded.iter().map(of_document).collect::<Vec<_>>()}})
}

pub(super) fn in_a_chunk(query: Value, score_mode: &str) -> Value {
    json!({"nested": {"path": "chunks", "score_mode": score_mode, "query": query}})
}

fn translate(clause: &Clause) -> Value {
    match clause {
        Clause::Terms(field, terms) => in_a_row(*field, terms),
        Clause::Label(label) => json!({"term": {"label": mapping::label(&label.term)}}),
        Clause::Any(clauses) => any(clauses.iter().map(translate).collect()),
        Clause::Boost(clause, _) => translate(clause),
    }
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
