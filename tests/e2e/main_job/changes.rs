//! What changes at the source shows after the next refresh, and nothing else does.

use std::fs;

use serde_json::json;

use super::{feed, message, vault};
use crate::support::{Answer, Server, Workspace, counts};

#[test]
fn notes_are_edited_renamed_deleted_and_excluded() {
    let workspace = vault(&[("Roof.md", "tiles"), ("Boiler.md", "valve"), ("Drafts/Shed.md", "felt"), ("Tap.md", "")]);
    assert_eq!(counts(&workspace.refresh()), [4, 0, 0, 0]);
    let source = workspace.search("tiles")[0]["source"].clone();
    assert_eq!(counts(&workspace.refresh()), [0, 0, 0, 4]);

    // The same length, and most likely within the same tick of the file system's clock.
    workspace.write("vault/Roof.md", "slate");
    assert_eq!(counts(&workspace.refresh()), [0, 1, 0, 3]);
    assert_eq!((workspace.search("tiles").len(), &workspace.search("slate")[0]["source"]), (0, &source));

    fs::rename(workspace.path("vault/Boiler.md"), workspace.path("vault/Drafts/Heating.md")).unwrap();
    assert_eq!(counts(&workspace.refresh()), [1, 0, 1, 3]);
    assert_eq!(workspace.titles("valve"), ["Heating"]);
    assert_eq!(workspace.search("valve")[0]["scopes"], json!(["/obsidian/default/folders/Drafts"]));

    fs::remove_file(workspace.path("vault/Roof.md")).unwrap();
    assert_eq!(counts(&workspace.refresh()), [0, 0, 1, 3]);
    workspace.run(&["get", source.as_str().unwrap()]).expect_code(1);

    workspace.edit_config(|config| config["datasources"]["obsidian"]["connector"]["exclude"] = json!(["Drafts"]));
    assert_eq!(counts(&workspace.refresh()), [0, 0, 2, 1]);
    assert_eq!(workspace.titles("valve felt tap"), ["Tap"]);
}

#[test]
fn mail_is_appended_moved_copied_and_deleted() {
    let workspace = Workspace::with(json!({"mail-export": {"connector": {"paths": ["mail"]}}}));
    let [quote, claim, bill] = [("Quote", "tiles"), ("Claim", "storm"), ("Bill", "paid")].map(|(s, b)| message(s, b));
    workspace.write("mail/Inbox.mbox", quote.clone() + &claim);
    assert_eq!(counts(&workspace.refresh()), [2, 0, 0, 0]);
    let source = workspace.search("tiles")[0]["source"].clone();

    workspace.write("mail/Inbox.mbox", quote.clone() + &claim + &bill);
    assert_eq!(counts(&workspace.refresh()), [1, 0, 0, 2]);

    workspace.write("mail/Inbox.mbox", claim.clone() + &bill);
    workspace.write("mail/House.mbox", quote.clone() + &bill);
    assert_eq!(counts(&workspace.refresh()), [0, 2, 0, 1]);
    let moved = &workspace.search("tiles")[0];
    assert_eq!((&moved["source"], &moved["scopes"]), (&source, &json!(["/mail-export/default/mailboxes/mail/House"])));
    assert_eq!(workspace.search("paid")[0]["scopes"].as_array().unwrap().len(), 2);

    workspace.write("mail/Inbox.mbox", bill);
    assert_eq!(counts(&workspace.refresh()), [0, 0, 1, 2]);
    assert_eq!(workspace.titles("storm"), [""; 0]);
    assert_eq!(counts(&workspace.refresh()), [0, 0, 0, 2]);
}

#[test]
fn a_feed_keeps_its_items_when_they_leave_and_when_its_token_is_renewed() {
    let server = Server::start(|request| {
        Answer::new(200, if request.target.ends_with("old") { feed(&["Bins"]) } else { feed(&["Grants"]) })
    });
    let config = |token: &str| json!({"rss": {"connector": {"feeds": [server.url(&format!("/f?token={token}"))]}}});
    let workspace = Workspace::with(config("old"));
    workspace.refresh();
    workspace.set_datasources(config("new"));
    assert_eq!(counts(&workspace.refresh()), [1, 0, 0, 1]);
    assert_eq!(workspace.search("bins grants").len(), 2);
}

#[test]
fn rebuild_works_from_the_store_alone_and_reset_asks_first() {
    let text = "One more sentence about the roof. ".repeat(30);
    let workspace = vault(&[("Long.md", &text)]);
    assert_eq!(workspace.refresh()["chunks"], 1);
    workspace.write(".autorag/datasources/obsidian/default/chunks.json", "AutoRAG's");
    fs::rename(workspace.path("vault"), workspace.path("away")).unwrap();
    workspace.edit_config(|config| config["datasources"]["obsidian"]["maxChunkChars"] = json!(200));
    assert_eq!(workspace.json(&["index", "rebuild"])["rebuilt"], json!(["obsidian/default"]));
    assert!(workspace.json(&["status"])["datasources"][0]["chunks"].as_u64().unwrap() > 5);
    let hits = workspace.search("roof");
    assert_eq!(hits.len(), 1);
    assert_eq!(workspace.json(&["get", hits[0]["source"].as_str().unwrap()])["content"], text.trim_end());

    assert!(workspace.run(&["index", "reset"]).expect_code(2).stderr.contains("--yes"));
    assert_eq!(workspace.json(&["index", "reset", "--yes"])["removed"], json!(["obsidian/default"]));
    assert_eq!(workspace.search("roof").len(), 0);
    assert_eq!(workspace.read(".autorag/datasources/obsidian/default/chunks.json"), "AutoRAG's");
    fs::rename(workspace.path("away"), workspace.path("vault")).unwrap();
    assert_eq!(counts(&workspace.refresh()), [1, 0, 0, 0]);
}
