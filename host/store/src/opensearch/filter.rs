//! Queries in OpenSearch's query language.

use autorag_model::time::TimeRange;
use serde_json::{Value, json};

use super::terms;
use crate::{Recency, query::Field};

/// The most values that one `terms` query takes.
pub(super) const MAX_TERMS: usize = 65_536;

pub(super) fn dated(dates: TimeRange) -> Value {
    if dates.is_everything() {
        return json!({"match_all": {}});
    }
    json!({"range": {"date": {"gte": dates.start.unwrap_or(i64::MIN), "lt": dates.end.unwrap_or(i64::MAX)}}})
}

/// Matches the documents from this place in their order on.
pub(super) fn not_before(Recency(date, tiebreak): Recency) -> Value {
    let is_undated = json!({"bool": {"must_not": {"exists": {"field": "date"}}}});
    // A key starts with its tiebreak.
    let has_later_key = json!({"range": {"key": {"gte": format!("{tiebreak:016x}")}}});
    if date.0 == i64::MIN {
        return all([is_undated, has_later_key]);
    }
    let is_tied = all([json!({"term": {"date": date.0}}), has_later_key]);
    any(vec![is_tied, json!({"range": {"date": {"lt": date.0}}}), is_undated])
}

pub(super) fn in_a_chunk(query: Value, score_mode: &str) -> Value {
    json!({"nested": {"path": "chunks", "score_mode": score_mode, "query": query}})
}

pub(super) fn name(field: Field) -> &'static str {
    match field {
        Field::Content => "chunks.content",
        Field::Title => "title",
        Field::Fact => "fact",
    }
}

/// Matches any of these terms. The cluster allows 1,024 clauses, and this takes one for each 65,536.
pub(super) fn any_term(field: Field, found: &[impl AsRef<str>]) -> Value {
    let written: Vec<String> = found.iter().map(|term| written(field, term.as_ref())).collect();
    any(written.chunks(MAX_TERMS).map(|terms| json!({"terms": {name(field): terms}})).collect())
}

/// Matches any term that starts so.
pub(super) fn with_start(field: Field, start: &str) -> Value {
    json!({"prefix": {name(field): written(field, start)}})
}

/// Matches terms at these positions from one another.
pub(super) fn in_a_row(field: Field, row: &[(usize, String)]) -> Value {
    let kind = if row.len() == 1 { "term" } else { "match_phrase" };
    json!({kind: {name(field): terms::of_terms(row)}})
}

fn written(field: Field, term: &str) -> String {
    if field == Field::Fact { term.to_owned() } else { terms::of_terms(&[(0, term.to_owned())]) }
}

pub(super) fn any(queries: Vec<Value>) -> Value {
    // An empty `bool` would match everything.
    if queries.is_empty() { json!({"match_none": {}}) } else { json!({"bool": {"should": queries}}) }
}

pub(super) fn all(queries: impl IntoIterator<Item = Value>) -> Value {
    json!({"bool": {"filter": queries.into_iter().collect::<Vec<_>>()}})
}
