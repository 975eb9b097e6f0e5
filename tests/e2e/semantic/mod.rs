//! Semantic and hybrid search. Most tests embed with a server of their own that knows a few synonyms.

mod endpoint;
mod eval;
mod hub;
mod hybrid;
mod mail;
mod models;

use serde_json::{Value, json};

use crate::support::{Answer, Received, Server, Workspace};

/// One dimension each.
const MEANINGS: [&[&str]; 4] = [&["car", "automobile"], &["doctor", "physician"], &["rain", "storm"], &["bread"]];

fn texts(request: &Received) -> Vec<String> {
    serde_json::from_value(serde_json::from_slice::<Value>(&request.body).unwrap()["input"].take()).unwrap()
}

/// The vectors in reverse order, as the API allows.
pub fn embeddings(request: &Received) -> Answer {
    let item = |(index, text): (usize, &String)| {
        let counts = MEANINGS.iter().map(|words| words.iter().map(|word| text.matches(word).count() as f32).sum());
        json!({"index": index, "embedding": counts.chain([0.3]).collect::<Vec<f32>>()})
    };
    Answer::json(&json!({"data": texts(request).iter().enumerate().rev().map(item).collect::<Vec<_>>()}))
}

/// The texts that the server has been sent since the last call.
pub fn sent(server: &Server) -> Vec<String> {
    server.take_requests().iter().flat_map(texts).collect()
}

/// A vault with these notes, and semantic search as users have it.
fn vault(notes: &[(&str, &str)]) -> Workspace {
    let mut workspace =
        Workspace::with(json!({"obsidian": {"tags": ["obsidian"], "connector": {"vaultPath": "vault"}}}));
    workspace.unset_env("AUTORAG_SEMANTIC").set_env("HF_HUB_OFFLINE", "1");
    notes.iter().for_each(|(name, text)| workspace.write(&format!("vault/{name}.md"), text));
    workspace
}

pub fn served(server: &Server, notes: &[(&str, &str)]) -> Workspace {
    let workspace = vault(notes);
    let embedder = json!({"id": "synonyms", "baseUrl": server.url("/v1"), "maxConcurrent": 1, "maxRetries": 0});
    workspace.edit_config(|config| config["minSync"] = json!({"embedder": embedder}));
    workspace
}

fn set_embedder(workspace: &Workspace, key: &str, value: Value) {
    workspace.edit_config(|config| config["minSync"]["embedder"][key] = value);
}

pub fn titles(answer: &Value) -> Vec<&str> {
    answer["results"].as_array().unwrap().iter().map(|hit| hit["title"].as_str().unwrap()).collect()
}

pub const NOTES: &[(&str, &str)] = &[
    ("Garage", "The automobile needs tyres."),
    ("Clinic", "See the physician on Monday."),
    ("Bakery", "Buy bread, order KX-4471."),
];
