//! `init`, `refresh` and `search` over mail, notes and feeds, as a person uses them.

mod access;
mod bad_input;
mod changes;
mod corpus;
pub mod relevance;
mod searching;
mod setup;
mod unchanged;

use serde_json::json;

use crate::support::Workspace;

/// A workspace whose one datasource is the folder `vault`, with these notes.
fn vault(notes: &[(&str, &str)]) -> Workspace {
    let workspace = Workspace::with(json!({"obsidian": {"connector": {"vaultPath": "vault"}}}));
    notes.iter().for_each(|(name, text)| workspace.write(&format!("vault/{name}"), text));
    workspace
}

/// One message of an mbox.
fn message(subject: &str, body: &str) -> String {
    format!(
        "From a@example.org Mon Mar  2 09:00:00 2026\nFrom: Office <a@example.org>\nSubject: {subject}\n\
         Date: Mon, 02 Mar 2026 09:00:00 +0000\n\n{body}\n\n"
    )
}

fn feed(titles: &[&str]) -> String {
    let item =
        |title| format!("<item><guid>{title}</guid><title>{title}</title><description>News</description></item>");
    format!(
        "<rss version=\"2.0\"><channel><title>Town</title>{}</channel></rss>",
        titles.iter().map(item).collect::<String>()
    )
}
