//! Grants and queries in OpenSearch's query language.

use autorag_model::{access::InstanceAccess, scope::Pattern, time::TimeRange};
use serde_json::{Value, json};

use super::{mapping, terms};
use crate::{
    KeywordQuery,
    query::{Clause, Field},
};

/// The access filter, pushed down. It says what [`InstanceAccess::admit`] says, which has the last word.
pub(super) fn permitted(access: Option<&InstanceAccess>) -> Value {
    let Some(access) = access.filter(|access| !access.is_unrestricted()) else { return json!({"match_all": {}}) };
    let (allowed, denied, own) = access.patterns();
    // One and the same scope has to be both granted and wanted.
    let wanted = |pattern: &Pattern| match own {
        Some(own) => matching("scope", &format!("({})&({})", pattern.as_regex(), own.as_regex())),
        None => matching("scope", pattern.as_regex()),
    };
    let denials =
        denied.iter().flat_map(|pattern| ["scope", "former"].map(|field| matching(field, pattern.as_regex())));
    json!({"bool": {"filter": any(allowed.iter().map(wanted).collect()), "must_not": denials.collect::<Vec<_>>()}})
}

fn matching(field: &str, regex: &str) -> Value {
    json!({"regexp": {field: {"value": regex, "flags": "INTERSECTION"}}})
}

pub(super) fn dated(dates: TimeRange) -> Value {
    if dates.is_everything() {
        return json!({"match_all": {}});
    }
    json!({"range": {"date": {"gte": dates.start.unwrap_or(i64::MIN), "lt": dates.end.unwrap_or(i64::MAX)}}})
}

/// All that a query asks of a whole document, whichever of its chunks matches.
pub(super) fn conditions(query: &KeywordQuery) -> Value {
    let of_document = |clause: &Clause| match clause {
        Clause::Label(_) | Clause::Terms(Field::Author, _) => translate(clause),
        _ => in_a_chunk(translate(clause), "none"),
    };
    let required: Vec<Value> = query.required.iter().map(of_document).chain([dated(query.dates)]).collect();
    json!({"bool": {"filter": required, "must_not": query.excluded.iter().map(of_document).collect::<Vec<_>>()}})
}

pub(super) fn in_a_chunk(query: Value, score_mode: &str) -> Value {
    json!({"nested": {"path": "chunks", "score_mode": score_mode, "query": query}})
}

pub(super) fn translate(clause: &Clause) -> Value {
    match clause {
        Clause::Terms(field, found) => {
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
        Clause::Label(label) => json!({"term": {"label": mapping::label(label)}}),
        Clause::Any(clauses) => any(clauses.iter().map(translate).collect()),
        Clause::Boost(clause, boost) => json!({"bool": {"must": translate(clause), "boost": boost}}),
    }
}

pub(super) fn any(queries: Vec<Value>) -> Value {
    // An empty `bool` would match everything.
    if queries.is_empty() { json!({"match_none": {}}) } else { json!({"bool": {"should": queries}}) }
}

pub(super) fn all(queries: impl IntoIterator<Item = Value>) -> Value {
    json!({"bool": {"filter": queries.into_iter().collect::<Vec<_>>()}})
}
