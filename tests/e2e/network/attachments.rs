//! Files of Slack and Discord, which lie on another origin than the API.

use serde_json::json;

use super::{TOKEN, workspace};
use crate::support::{Answer, Received, Server, Workspace, codes, counts};

const PAGE: &str = "<html><body><h1>Minutes</h1><p>The <b>lighthouse</b> is painted.</p></body></html>";

fn serve_files() -> Server {
    Server::start(|request| match request.target.as_str() {
        target if target.contains("minutes.html") => Answer::new(200, PAGE).header("content-type", "text/html"),
        _ => Answer::new(302, "").header("location", "/signin"),
    })
}

/// Refreshes without files and then with them, and answers with the download.
fn opt_in(workspace: &Workspace, skill: &str, files: &Server) -> Received {
    workspace.refresh();
    assert!(workspace.search("lighthouse").is_empty() && files.take_requests().is_empty());

    workspace.edit_config(|config| config["datasources"][skill]["connector"]["includeAttachments"] = true.into());
    let receipt = workspace.refresh();
    assert_eq!((&receipt["complete"], counts(&receipt)), (&json!(true), [0, 1, 0, 0]), "{receipt:#}");
    let hit = workspace.search("lighthouse").remove(0);
    assert_eq!((&hit["title"], &hit["location"]["file"]), (&json!("#talk: see this"), &json!("minutes.html")));
    assert!(hit["content"].as_str().unwrap().contains("The lighthouse is painted."), "{hit:#}");
    assert_eq!(counts(&workspace.refresh()), [0, 0, 0, 1]);
    let [download] = files.take_requests().try_into().unwrap();
    download
}

#[test]
fn a_slack_file_is_downloaded_with_the_token() {
    let files = serve_files();
    let origin = files.url("");
    let file = move |name: &str| json!({"id": name, "name": name, "size": PAGE.len(), "url_private": format!("{origin}/files-pri/T1-F1/{name}")});
    let api = Server::start(move |request| {
        let name = if request.target.starts_with("/closed") { "board.pdf" } else { "minutes.html" };
        let message = json!({"ts": "1600000000.000100", "text": "see this", "files": [file(name)]});
        let channel = json!({"id": "C1", "name": "talk"});
        Answer::json(&json!({"ok": true, "channels": [channel], "members": [], "messages": [message]}))
    });
    let workspace = workspace("slack", json!({"baseUrl": api.url(""), "filesUrl": files.url("")}), json!({}));
    let download = opt_in(&workspace, "slack", &files);
    assert_eq!(download.header("authorization"), Some(format!("Bearer {TOKEN}").as_str()));

    workspace.edit_config(|config| config["datasources"]["slack"]["connector"]["baseUrl"] = api.url("/closed").into());
    let receipt = workspace.refresh();
    assert_eq!((&receipt["complete"], codes(&receipt)), (&json!(false), vec!["datasource-index-failed"]));
    assert!(receipt.to_string().contains("files:read"), "{receipt:#}");
    assert_eq!(workspace.search("board").len(), 1);
}

#[test]
fn a_slack_pdf_is_downloaded_from_the_address_that_does_not_redirect() {
    let elsewhere = serve_files();
    let location = elsewhere.url("/files-pri-safe/T1-F1/minutes.html");
    let files = Server::start(move |request| match request.target.contains("/download/") {
        true => Answer::new(200, PAGE),
        false => Answer::new(302, "").header("location", &location),
    });
    let file = json!({
        "id": "F1", "name": "minutes.html", "url_private": files.url("/files-pri/T1-F1/minutes.html"),
        "url_private_download": files.url("/files-pri/T1-F1/download/minutes.html"),
    });
    let api = Server::start(move |_| {
        let message = json!({"ts": "1600000000.000100", "text": "see this", "files": [file]});
        let channel = json!({"id": "C1", "name": "talk"});
        Answer::json(&json!({"ok": true, "channels": [channel], "members": [], "messages": [message]}))
    });
    opt_in(&workspace("slack", json!({"baseUrl": api.url(""), "filesUrl": files.url("")}), json!({})), "slack", &files);
    assert!(elsewhere.take_requests().is_empty());
}

#[test]
fn a_discord_attachment_is_downloaded_without_the_token() {
    let files = serve_files();
    let file = json!({"id": "6", "filename": "minutes.html", "url": files.url("/attachments/1/6/minutes.html?ex=1")});
    let api = Server::start(move |request| {
        super::discord(request, json!({"id": "5", "content": "see this", "attachments": [file]}))
    });
    let connector = json!({"guildId": "9", "baseUrl": api.url(""), "filesUrl": files.url("")});
    let download = opt_in(&workspace("discord", connector, json!({})), "discord", &files);
    assert_eq!(download.header("authorization"), None);
}
