//! The README's three promises, under default settings and in ordinary use.

mod archives;
mod callers;
mod configs;
mod deletion;
mod denials;
mod histories;
mod large_input;
mod mailboxes;
mod models;
mod ownership;
mod receipts;
mod secrets;

use serde_json::{Value, json};

use crate::support::Workspace;

/// A vault at `Notes`, all of which the operator sees, and a profile `agent` with this denial.
fn vault_with_denial(denied: &str) -> Workspace {
    let workspace = Workspace::with(json!({"obsidian": {"connector": {"vaultPath": "Notes"}}}));
    let agent = json!({"allowedTags": ["obsidian"], "allowedScopes": ["/**"], "deniedScopes": [denied]});
    workspace.edit_config(|config| config["profiles"] = json!({"agent": agent}));
    workspace
}

/// The ids of the documents that the profile `agent` finds, sorted.
#[track_caller]
fn agent_finds(workspace: &Workspace, query: &str) -> Vec<String> {
    let answer = workspace.json(&["search", "--profile=agent", "--top-k=1000", query]);
    let id = |hit: &Value| hit["documentId"].as_str().unwrap().to_owned();
    let mut ids: Vec<String> = answer["results"].as_array().unwrap().iter().map(id).collect();
    ids.sort();
    ids
}

#[track_caller]
fn rename(workspace: &Workspace, from: &str, to: &str) {
    std::fs::create_dir_all(workspace.path(to).parent().unwrap()).unwrap();
    std::fs::rename(workspace.path(from), workspace.path(to)).unwrap();
}
