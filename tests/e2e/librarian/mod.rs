//! `context`, `ask` and memory.

mod ask;
mod context;
mod jikji;
mod local_models;
mod memory;
mod providers;
mod replay;
pub mod scripted;
mod served;

use serde_json::json;

use crate::support::Workspace;

const SECRET: &str = "quokka-7731";

/// A refreshed vault, of which the profile `agent` may not see the folder `Private`.
fn house() -> Workspace {
    let workspace = Workspace::with(json!({"obsidian": {"connector": {"vaultPath": "vault"}}}));
    workspace.edit_config(|config| {
        config["profiles"] =
            json!({"agent": {"allowedTags": ["notes"], "allowedScopes": ["/**"], "deniedScopes": ["/**/Private"]}});
    });
    for (name, text) in [
        ("Quote", "---\ncreated: 2026-03-12\n---\nAfter the roof inspection:\nWe quote 1,840 for nine tiles."),
        ("Roof", "Roof repair. The roof needs repair before the autumn rain."),
        ("Calendar", "March: look at the roof, and book a repair if need be. May: oil the bench."),
        ("Boiler", "The boiler is serviced in September."),
        ("Private/Safe", &format!("The code of the safe under the roof is {SECRET}.")),
    ] {
        workspace.write(&format!("vault/{name}.md"), text);
    }
    workspace.refresh();
    workspace
}

fn source(workspace: &Workspace, query: &str) -> String {
    workspace.search(query)[0]["source"].as_str().unwrap().to_owned()
}
