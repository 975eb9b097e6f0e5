//! From an empty home to search results, on a real terminal and in a real browser. Neither touches the JSON.

use std::process::Command;

use serde_json::json;

use super::*;
use crate::support::{Backlot, Terminal, guest, passes, repository, tool};

const COMMENT: &str = "// Ask me before you change this.";

fn slack() -> Backlot {
    Backlot::with(&[json!({
        "source_type": "slack", "channel": "eng", "author_email": "ava@example.com", "author_name": "Ava",
        "created": "2026-02-11T18:00:00Z", "content": "the roof of the turbine hall",
    })])
}

fn list_first_vault(workspace: &Workspace) {
    workspace.write(
        ".config/obsidian/obsidian.json",
        json!({"vaults": {"a": {"path": workspace.path("Notes")}}}).to_string(),
    );
}

/// Both walks end with the second vault removed, and one folder of the first granted to the agent.
fn check_outcome(workspace: &Workspace) {
    let own = seen(workspace, "");
    assert!(own.starts_with("#eng") && own.ends_with("Diary Plan Quote"), "{own}");
    assert_eq!(seen(workspace, "agent"), "Plan");
    let text = workspace.read("config.json");
    assert!(text.contains(COMMENT) && !text.contains(Backlot::ADMIN_TOKEN) && !text.contains("second-brain"), "{text}");
    assert_eq!(workspace.json(&["config", "check"])["diagnostics"], json!([]));
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn on_a_terminal() {
    let (workspace, slack) = (home(), slack());
    list_first_vault(&workspace);
    workspace.write("config.json", format!("{COMMENT}\n"));
    let add = |arguments: &str| Terminal::start(&workspace, &format!("add {arguments}"));

    let mut first = add("");
    first.expect("Notes  (Obsidian vault)");
    first.answer("What should be added?", "1").answer("May AI agents see obsidian/default? [Y/n]", "n");
    assert!(first.answer("Index it now?", "").ends_with(0).contains("2 added"));
    let mut second = add("");
    second.answer("What should be added?", r"Second\ Brain").answer("obsidian/second-brain? [Y/n]", "");
    second.answer("Index it now?", "y").ends_with(0);
    add("inbox.mbox").answer("Mind that it is personal. [y/N]", "").answer("Index it now?", "").ends_with(0);
    let mut chat = add(&format!("slack --set baseUrl={}", slack.url("/slack/api")));
    chat.expect("api.slack.com/apps");
    chat.answer("token:", Backlot::ADMIN_TOKEN).answer("channels (optional):", "");
    assert!(chat.expect("May AI agents").contains("eng"), "it shows what it will index");
    assert!(!chat.answer("[y/N]", "").answer("Index it now?", "").ends_with(0).contains(Backlot::ADMIN_TOKEN));
    assert_eq!(seen(&workspace, "agent"), "Idea List");

    Terminal::start(&workspace, "access grant Notes/Work --for agent").ends_with(0);
    Terminal::start(&workspace, "remove obsidian/second-brain --purge").answer("for good?", "y").ends_with(0);
    check_outcome(&workspace);
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn in_a_browser() {
    let (workspace, slack) = (home(), slack());
    list_first_vault(&workspace);
    let mut serve = Terminal::start(&workspace, "serve --listen 127.0.0.1:0");
    let mut node = Command::new("node");
    node.arg(repository("tests/clients/setup.mjs")).env("NODE_PATH", tool("web/node_modules"));
    node.env("LINK", serve.sign_in_link()).env("CONFIG", workspace.path("config.json")).env("COMMENT", COMMENT);
    passes(node.env("SLACK_URL", slack.url("/slack/api")).env("SLACK_TOKEN", Backlot::ADMIN_TOKEN));
    check_outcome(&workspace);
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn a_strangers_connector_is_asked_about_from_its_own_schema() {
    let workspace = Workspace::empty();
    workspace.write(
        "data/documents.jsonl",
        json!({"id": "1", "title": "Deed", "text": "roof", "audiences": []}).to_string(),
    );
    let mut terminal = Terminal::start(&workspace, &format!("add {}", guest("guest-shared").display()));
    terminal.answer("Trust it with that?", "y").expect("The folder with the two files.");
    terminal
        .answer("folder:", "data")
        .answer("May AI agents see shared/default?", "")
        .answer("Index it now?", "")
        .ends_with(0);
    assert_eq!(seen(&workspace, "agent"), "Deed");

    workspace.write(
        "more/documents.jsonl",
        json!({"id": "1", "title": "Lease", "text": "roof too", "audiences": []}).to_string(),
    );
    let mut terminal = Terminal::start(&workspace, "add shared --name more");
    terminal
        .answer("folder:", "more")
        .answer("May AI agents see shared/more?", "n")
        .answer("Index it now?", "")
        .ends_with(0);
    assert_eq!([seen(&workspace, ""), seen(&workspace, "agent")], ["Deed Lease", "Deed"]);
}
