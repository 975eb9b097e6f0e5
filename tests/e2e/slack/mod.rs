//! The slack connector in the real host.

mod backlot;
mod exports;
mod limits;

use serde_json::{Value, json};

use crate::support::Workspace;

fn workspace(base_url: &str, token: &str) -> Workspace {
    let limits = json!({"retries": 1, "requestsPerSecond": 1000});
    let mut workspace = Workspace::with(json!({"slack": {"limits": limits, "connector": {"baseUrl": base_url}}}));
    workspace.set_env("SLACK_BOT_TOKEN", token);
    workspace
}

/// The whole text of the one document that a query finds.
#[track_caller]
fn text_of(workspace: &Workspace, query: &str) -> String {
    let [hit] = &workspace.search(query)[..] else { panic!("{query}: {:#?}", workspace.search(query)) };
    workspace.json(&["get", hit["source"].as_str().unwrap()])["content"].as_str().unwrap().to_owned()
}

fn message_count(workspace: &Workspace) -> u64 {
    workspace.documents().iter().map(|document| document["metadata"]["messages"].as_u64().unwrap()).sum()
}

fn grant(workspace: &Workspace, allowed: &str, denied: Value) {
    let access = json!({"allowedTags": ["slack"], "allowedScopes": [allowed], "deniedScopes": denied});
    workspace.edit_config(|config| config["datasourceAccess"] = access);
}
