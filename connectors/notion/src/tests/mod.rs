mod backlog;
mod changes;
mod content;
mod corpus;
mod discovery;
mod exports;
mod failures;
mod fake;
mod scopes;
mod server;

use autorag_sdk::{Document, Scope, testing::Host};

use crate::Notion;

/// The id that tests write as a small number.
fn id(number: u32) -> String {
    format!("{number:08x}-0000-4000-8000-{number:012x}")
}

fn document(host: &Host<Notion>, number: u32) -> Document {
    host.documents().into_iter().find(|document| document.id == id(number)).expect("the document is stored")
}

fn titles(host: &Host<Notion>) -> Vec<String> {
    host.documents().into_iter().map(|document| document.title).collect()
}

/// Scopes in order, with ids as their numbers.
fn shown(scopes: &[Scope]) -> Vec<String> {
    let short = |segment: &String| match crate::id::parse(segment) {
        Some(id) => u32::from_str_radix(&id[..8], 16).unwrap().to_string(),
        None => segment.clone(),
    };
    let mut scopes: Vec<_> = scopes.iter().map(|scope| scope.iter().map(short).collect::<Vec<_>>().join("/")).collect();
    scopes.sort();
    scopes
}

fn scopes(host: &Host<Notion>, number: u32) -> Vec<String> {
    shown(&document(host, number).placement.scopes)
}

fn former_scopes(host: &Host<Notion>, number: u32) -> Vec<String> {
    shown(&document(host, number).placement.former_scopes)
}

fn counts(counts: &std::collections::BTreeMap<String, u64>) -> Vec<(&str, u64)> {
    counts.iter().map(|(reason, count)| (reason.as_str(), *count)).collect()
}
