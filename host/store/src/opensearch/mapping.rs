//! How things lie in the cluster.
//!
//! A document is one OpenSearch document with its chunks nested in it. So it changes in one step, BM25 is over chunks,
//! and a condition on any of its chunks can decide about the whole.

use std::collections::{BTreeMap, BTreeSet};

use autorag_model::{document::Document, scope::Hierarchy};
use serde::Serialize;
use serde_json::{Value, json};

use super::{bulk::alias, client::Client, terms};
use crate::{DocumentKey, backend::Name, chunked::Chunked, facts::Facts};

/// Lucene takes no longer term.
pub(super) const MAX_TERM_BYTES: usize = 32_766;

/// No text grows more than this by analysis and escaping.
const MAX_GROWTH: usize = 64;

/// What the names of all of a store's indices start with.
pub(super) fn family(client: &Client, name: &Name) -> String {
    let plain = |character: char| if character.is_ascii_alphanumeric() { character.to_ascii_lowercase() } else { '_' };
    let readable: String = name.path.chars().take(60).map(plain).collect();
    let hash = xxhash_rust::xxh3::xxh3_64(name.path.as_bytes());
    format!("{}-{readable}-{hash:016x}-", client.settings.index_prefix)
}

pub(super) fn control(client: &Client) -> Value {
    let keyword = json!({"type": "keyword"});
    let state = json!({"properties": {"index": keyword, "discarded": keyword}});
    json!({
        "settings": {"number_of_shards": 1},
        "aliases": {alias(&client.control_index()): {}},
        "mappings": {"dynamic": false, "properties": {"id": keyword, "state": state}},
    })
}

/// What the indices of documents and of vectors share, so that one filter serves both.
pub(super) fn filtered_index(client: &Client, index: &str) -> Value {
    json!({
        "settings": {"number_of_shards": client.settings.shards, "refresh_interval": -1, "merge.policy.expunge_deletes_allowed": 0},
        "aliases": {alias(index): {}},
        "mappings": filtered_fields(),
    })
}

pub(super) fn filtered_fields() -> Value {
    let (keyword, long) = (json!({"type": "keyword"}), json!({"type": "long"}));
    let fields = json!({
        "key": keyword, "stamp": long, "date": long, "generation": long, "scope": keyword, "former": keyword,
        "audience": keyword, "audiences": keyword,
    });
    json!({"dynamic": "strict", "properties": fields})
}

pub(super) fn documents(client: &Client, index: &str) -> Value {
    let mut definition = filtered_index(client, index);
    definition["settings"]["analysis"] = terms::analysis();
    definition["settings"]["mapping.nested_objects.limit"] = i32::MAX.into();
    definition["mappings"] = fields_of_documents();
    // The text is thus stored once.
    definition["mappings"]["_source"] =
        json!({"excludes": ["chunks.content", "title", "fact", "facet", "label", "file", "problem"]});
    definition
}

pub(super) fn fields_of_documents() -> Value {
    let mut mapping = filtered_fields();
    let length = json!({"type": "long", "index": false});
    let (words, kept) =
        (json!({"type": "text", "analyzer": terms::ANALYSER}), json!({"type": "object", "enabled": false}));
    let looked_up = json!({"type": "keyword", "doc_values": false});
    for (name, field) in [
        ("chunks", json!({"type": "nested", "properties": {"content": words, "length": length, "text": kept}})),
        ("length", length.clone()),
        ("chunkCount", json!({"type": "integer"})),
        ("head", kept.clone()),
        ("title", words.clone()),
        ("fact", looked_up.clone()),
        ("facet", json!({"type": "keyword"})),
        ("link", kept.clone()),
        ("label", looked_up.clone()),
        ("file", looked_up.clone()),
        ("problem", json!({"type": "keyword"})),
        ("journal", looked_up),
        ("offset", json!({"type": "long"})),
        ("frame", kept),
    ] {
        mapping["properties"][name] = field;
    }
    mapping
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Source<'a> {
    key: DocumentKey,
    stamp: u64,
    date: Option<i64>,
    scope: Vec<String>,
    former: Vec<String>,
    audience: Option<String>,
    audiences: Option<String>,
    generation: u64,
    chunk_count: u32,
    /// How many terms its chunks have together.
    length: usize,
    head: String,
    title: String,
    fact: Vec<String>,
    facet: BTreeSet<String>,
    /// In hex, since not every reader of JSON keeps 64 bits.
    link: Vec<String>,
    label: Vec<String>,
    file: Vec<&'a str>,
    /// Each problem term, a space, and the number of files that have it.
    problem: Vec<String>,
    chunks: Vec<Chunk<'a>>,
}

#[derive(Serialize)]
struct Chunk<'a> {
    content: Vec<String>,
    length: usize,
    text: &'a str,
}

/// Whether one request can carry the document.
pub(super) fn fits(client: &Client, name: &Name, document: &Document, max_chunk_chars: usize) -> bool {
    let Document { description, placement, text } = document;
    let longest_scope = placement.scopes.current.iter().chain(&placement.scopes.former).map(|it| it.as_str().len());
    let room = ((client.settings.max_request_mb as usize) << 20) - (64 << 10);
    let described = serde_json::to_vec(&(description, placement)).map_or(0, |json| json.len());
    let size = || source(&Chunked::new(document.clone(), max_chunk_chars, 0), &name.root, 0);
    audience_fields(&description.audiences)[1].as_ref().is_none_or(|all| all.len() <= MAX_TERM_BYTES)
        && longest_scope.max().unwrap_or(0) + name.root.len() <= MAX_TERM_BYTES
        && ((text.len() + described) * MAX_GROWTH <= room || size().is_ok_and(|source| source.len() <= room))
}

pub(super) fn source(document: &Chunked, root: &str, stamp: u64) -> std::io::Result<String> {
    let Chunked { key, head, .. } = document;
    let mut problems = BTreeMap::<String, u64>::new();
    head.problem_terms().for_each(|problem| *problems.entry(problem).or_default() += 1);
    let chunk = |ordinal| {
        let content: Vec<String> = document.searched(ordinal).map(|text| terms::of_text(&text)).collect();
        Chunk { length: content.iter().map(|text| terms::count(text)).sum(), content, text: document.chunk(ordinal) }
    };
    let chunks: Vec<Chunk<'_>> = (0..head.chunks).map(chunk).collect();
    let facts = Facts::of(&head.description);
    let [audience, audiences] = audience_fields(&head.description.audiences);
    Ok(serde_json::to_string(&Source {
        audience,
        audiences,
        key: *key,
        stamp,
        date: head.description.date().map(|date| date.millis()),
        scope: whole_scopes(root, &head.placement.scopes.current),
        former: whole_scopes(root, &head.placement.scopes.former),
        generation: head.generation,
        chunk_count: head.chunks,
        length: chunks.iter().map(|chunk| chunk.length).sum(),
        head: serde_json::to_string(head)?,
        title: terms::of_text(&head.description.title),
        fact: facts.terms,
        facet: facts.facets,
        link: facts.links.iter().map(|link| format!("{link:x}")).collect(),
        label: head.label_terms().map(|term| label(&term)).collect(),
        file: head.file_keys().collect(),
        problem: problems.into_iter().map(|(problem, count)| format!("{problem} {count}")).collect(),
        chunks,
    })?)
}

pub(super) fn whole_scopes(root: &str, scopes: &[Hierarchy]) -> Vec<String> {
    scopes.iter().map(|scope| format!("{root}{}", scope.as_str())).collect()
}

pub(super) fn label(term: &[u8; 16]) -> String {
    format!("{:032x}", u128::from_le_bytes(*term))
}

/// `audience` if a document has one, and else `audiences`: all of them as one term. No query can ask that each of a
/// field's values is in a long list, so the host judges each such term itself.
pub(super) fn audience_fields(audiences: &[String]) -> [Option<String>; 2] {
    match audiences {
        [] => [None, None],
        [one] => [Some(one.clone()), None],
        several => [None, Some(json!(several).to_string())],
    }
}
