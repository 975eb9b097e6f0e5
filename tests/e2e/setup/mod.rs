//! `add`, `remove` and `access`, from the shell and from the page.

mod adding;
mod grants;
mod routes;
mod walkthrough;

use serde_json::Value;

use crate::support::Workspace;

const MAIL: &str = "From a@example.org Mon Mar  2 10:00:00 2026\nFrom: a@example.org\nSubject: Quote\n\nroof tiles\n";

/// A home with two vaults and a mailbox, and no config.
fn home() -> Workspace {
    let workspace = Workspace::empty();
    for file in
        ["Notes/Work/Plan.md", "Notes/Private/Diary.md", "Second Brain/Work/Idea.md", "Second Brain/Home/List.md"]
    {
        workspace.write(file, format!("roof, in {file}"));
        workspace.write(&format!("{}/.obsidian/app.json", file.split('/').next().unwrap()), "{}");
    }
    workspace.write("inbox.mbox", MAIL);
    workspace
}

/// The titles that a profile, or with "" the operator, finds for `roof`, in order.
#[track_caller]
fn seen(workspace: &Workspace, profile: &str) -> String {
    let flags = if profile.is_empty() { vec![] } else { vec!["--profile", profile] };
    let found = workspace.json(&[&["search", "roof"], &flags[..]].concat());
    let mut titles: Vec<&str> =
        found["results"].as_array().unwrap().iter().map(|it| it["title"].as_str().unwrap()).collect();
    titles.sort_unstable();
    titles.join(" ")
}

fn config(workspace: &Workspace) -> Value {
    autorag_model::config::json::parse(&workspace.read("config.json")).unwrap()
}

/// Runs a command that must end with this status and say this, and leave the config as it is.
#[track_caller]
fn refused(workspace: &Workspace, arguments: &[&str], code: i32, words: &str) {
    let before = std::fs::read(workspace.path("config.json")).ok();
    let stderr = workspace.run(arguments).expect_code(code).stderr;
    assert!(stderr.contains(words), "{arguments:?}: {stderr}");
    assert_eq!(std::fs::read(workspace.path("config.json")).ok(), before, "{arguments:?}");
}
