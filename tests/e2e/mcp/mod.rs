//! `mcp`, its tools, and `/mcp`.

mod finding;
mod independent;
mod reading;
mod session;

use serde_json::{Value, json};

use crate::support::{Agent, Workspace};

const SEARCH: &str = "search_datasource_documents";

/// A refreshed vault of these notes, all granted.
fn vault<'a>(notes: impl IntoIterator<Item = (&'a str, &'a str)>) -> Workspace {
    let workspace = Workspace::with(json!({"obsidian": {"connector": {"vaultPath": "vault"}}}));
    notes.into_iter().for_each(|(name, text)| workspace.write(&format!("vault/{name}.md"), text));
    workspace.refresh();
    workspace
}

fn source_of(agent: &mut Agent, title: &str) -> Value {
    agent.call("find_documents", json!({"title": title}))["documents"][0]["source"].take()
}

/// One field of each item.
fn each(items: &Value, field: &str) -> Value {
    items.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

/// Follows the cursors to the end. Each answer must be small, and its text must say how to go on.
fn pages(agent: &mut Agent, tool: &str, mut arguments: Value) -> Vec<Value> {
    let mut pages = Vec::new();
    loop {
        let (text, page) = agent.both(tool, arguments.clone());
        assert!(text.len() < 50_000 && page.to_string().len() < 50_000, "{tool} gave {} bytes", text.len());
        let holder =
            if arguments["source"].is_string() && page["documents"].is_array() { &page["documents"][0] } else { &page };
        arguments["cursor"] = holder["nextCursor"].clone();
        pages.push(page);
        match arguments["cursor"].as_str() {
            Some(cursor) => assert!(text.contains(&format!("\"cursor\": \"{cursor}\"")), "{text}"),
            None => return pages,
        }
    }
}
