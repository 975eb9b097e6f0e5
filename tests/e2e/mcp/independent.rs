//! Both transports, driven by the protocol's own Python client.

use std::process::Command;

use serde_json::{Value, json};

use super::{SEARCH, vault};
use crate::support::{Serving, Workspace, repository, tool};

/// The client's environment and mode, and the revision that it must arrive at.
const CLIENTS: [(&str, &str, &str); 4] = [
    ("mcp", "auto", "2026-07-28"),
    ("mcp", "2026-07-28", "2026-07-28"),
    ("mcp", "legacy", "2025-11-25"),
    ("mcp-1", "1.x", "2025-11-25"),
];

fn workspace() -> Workspace {
    let workspace = vault([("Open/Roof", "# Roof\nnine tiles"), ("Closed/Roof", "# Roof\nten tiles")]);
    let agent = json!({"allowedTags": ["obsidian"], "allowedScopes": ["/obsidian/default/folders/Open"]});
    workspace.edit_config(|config| config["profiles"] = json!({"agent": agent}));
    workspace
}

fn drive(workspace: &Workspace, target: [&str; 2]) {
    let [open, closed] = ["nine", "ten"].map(|word| workspace.search(word)[0]["source"].clone());
    let calls = [
        (SEARCH, json!({"query": "tiles", "topK": 5}), "nine tiles"),
        ("get_document", json!({"source": open}), "2| nine tiles"),
        ("get_adjacent_chunks", json!({"source": open}), "2| nine tiles"),
        ("grep", json!({"pattern": "til+es", "regex": true}), "2: nine tiles"),
        ("find_documents", json!({"path": "*.md"}), "path: Open/Roof.md"),
        ("find_definition", json!({"name": "roof"}), "Heading in lines 1-2: Roof"),
        ("list_datasources", json!({}), "[obsidian/default] 1 document"),
        ("load_datasource_skill", json!({"name": "datasource-obsidian"}), "folders/Open"),
        ("get_document", json!({"source": closed}), "no document that this caller may see"),
    ];
    let sent = json!(calls.iter().map(|(name, arguments, _)| json!([name, arguments])).collect::<Vec<_>>());
    for (environment, mode, version) in CLIENTS {
        let mut client = Command::new(tool(environment).join("bin/python"));
        client.env_clear().envs(workspace.command().get_envs().filter_map(|(name, value)| Some((name, value?))));
        client.arg(repository("tests/clients/mcp_client.py")).args([mode, &sent.to_string()]).args(target);
        let output = client.output().expect("run .ci/install mcp");
        assert!(output.status.success(), "{mode}: {}", String::from_utf8_lossy(&output.stderr));
        let got: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(got["version"], version, "{mode}");
        for (index, (name, _, expected)) in calls.iter().enumerate() {
            let result = &got["results"][index];
            assert!(got["tools"].as_array().unwrap().contains(&json!(name)));
            assert!(result["content"][0]["text"].as_str().unwrap().contains(expected), "{mode} {name}: {result}");
            assert_eq!(result["isError"], index == calls.len() - 1);
        }
        assert!(!got.to_string().contains("Closed"), "{mode}: {got}");
    }
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn the_python_client_calls_every_tool_on_stdio() {
    drive(&workspace(), [env!("CARGO_BIN_EXE_autorag-host"), "mcp"]);
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn the_python_client_calls_every_tool_over_http() {
    let workspace = workspace();
    let (token, serving) = (workspace.token("agent", Some("agent")), Serving::start(&workspace));
    drive(&workspace, [&format!("{}/mcp", serving.url), &token]);
}
