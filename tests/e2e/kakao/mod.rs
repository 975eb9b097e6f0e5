//! The kakao connector, with a stand-in for katok and with the app's exports.

mod exports;
#[cfg(unix)]
mod katok;

use serde_json::{Value, json};

use crate::support::{Workspace, assert_fails, counts, whole};

fn with_instances(skill: &str, instances: Value) -> Workspace {
    let workspace = Workspace::with(json!({skill: {"instances": instances}}));
    workspace.edit_config(|config| config["datasourceAccess"]["allowedTags"] = json!(["kakaotalk"]));
    workspace
}

/// The whole text of the one document that the query finds.
#[track_caller]
fn text_of(workspace: &Workspace, query: &str) -> String {
    let source = workspace.hit(query)["source"].take();
    workspace.json(&["get", source.as_str().unwrap()])["content"].as_str().unwrap().to_owned()
}

fn message_count(workspace: &Workspace) -> u64 {
    workspace.documents().iter().map(|hit| hit["metadata"]["messages"].as_u64().unwrap()).sum()
}
