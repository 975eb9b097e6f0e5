//! `connector run`, against a source and with `--record`.

use std::{
    collections::BTreeMap,
    fs,
    sync::{Arc, Mutex},
};

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};

use super::assert_conforms;
use crate::support::{Answer, Server, Workspace, guest};

const TOKEN: &str = "tracker-secret-0123";
const USER: &str = "owner@private.test";

/// A tracker below `/support` that serves one ticket a page, and echoes all that a recording must not hold.
fn tracker(tickets: Arc<Mutex<BTreeMap<&'static str, u8>>>) -> Server {
    Server::start(move |request| {
        let (tickets, login) = (tickets.lock().unwrap(), request.header("authorization").unwrap_or_default());
        if login != format!("Basic {}", STANDARD.encode(format!("{USER}:{TOKEN}"))) {
            return Answer::new(401, "");
        }
        if let Some(key) = request.target.strip_prefix("/support/rest/tickets/") {
            let Some(day) = tickets.get(key) else { return Answer::new(404, "") };
            let text = format!(
                "Edit {day} at http://{0}/support or {0}, with {login} or {TOKEN}",
                request.header("host").unwrap()
            );
            let ticket =
                json!({"summary": "Backup", "description": text, "reporter": USER, "status": "open", "comments": []});
            return Answer::json(&ticket).header("set-cookie", "session=cookie-secret");
        }
        let body: Value = serde_json::from_slice(&request.body).unwrap();
        let mut rest = tickets.range(body["pageToken"].as_str().unwrap_or_default()..);
        let row = rest.next().map(|(key, day)| json!({"key": key, "updated": format!("2026-03-0{day}")}));
        Answer::json(&json!({"tickets": [row], "nextPageToken": rest.next().map(|(key, _)| key)}))
    })
}

#[test]
fn a_recording_holds_no_credential_or_origin_and_passes_the_kit_offline() {
    let tickets = Arc::new(Mutex::new(BTreeMap::from([("OPS-1", 1), ("OPS-2", 1), ("OPS-9", 1)])));
    let (server, component) = (tracker(Arc::clone(&tickets)), guest("example-tracker"));
    let mut workspace = Workspace::empty();
    workspace.write("connector.json", json!({"baseUrl": server.url("/support"), "user": USER}).to_string());
    workspace.set_env("TRACKER_TOKEN", TOKEN);
    let run = |more: &[&str]| workspace.run(&[&["connector", "run", component.to_str().unwrap()], more].concat());

    assert!(run(&[]).expect_code(2).stderr.contains("$TRACKER_TOKEN"));
    assert!(server.take_requests().is_empty());
    let shown = run(&["--yes"]).expect_code(0).stdout;
    assert!(shown.contains(r#"/support/rest/search {"query":"order by key","pageToken":"OPS-2"} → 200"#), "{shown}");
    assert!(shown.contains("OPS-2 Backup") && shown.contains("3 documents, 6 requests"), "{shown}");
    assert_eq!(fs::read_dir(workspace.path("")).unwrap().count(), 1, "nothing is stored");

    server.take_requests();
    assert!(run(&["--yes", "--record", "after"]).expect_code(2).stderr.contains("record `before` first"));
    assert!(run(&["--yes", "--record"]).expect_code(0).stderr.contains("holds real content"));
    assert_eq!(server.take_requests().len(), 6, "each request is sent once");
    *tickets.lock().unwrap() = BTreeMap::from([("OPS-1", 2), ("OPS-3", 1), ("OPS-9", 1)]);
    run(&["--yes", "--record", "after"]).expect_code(0);

    let after = workspace.read("fixtures/recorded/after/http.json");
    assert!(after.contains("tickets/OPS-3") && !after.contains("tickets/OPS-9"), "only what differs is kept: {after}");
    assert!(workspace.read("fixtures/recorded/.gitignore").ends_with("\n*\n"));
    for file in ["scenario.json", "before/http.json", "after/http.json"] {
        let recorded = workspace.read(&format!("fixtures/recorded/{file}"));
        assert!(recorded.contains("https://origin-1.example/support"));
        for private in [TOKEN, USER, "127.0.0.1", "cookie-secret", &STANDARD.encode(format!("{USER}:{TOKEN}"))] {
            assert!(!recorded.contains(private), "{file} holds {private}");
        }
    }
    assert_conforms(component.to_str().unwrap(), &workspace.path("fixtures"));
}

#[test]
fn files_are_recorded_too() {
    let (workspace, component) = (Workspace::empty(), guest("template-files"));
    let run = |more: &[&str]| workspace.json(&[&["connector", "run", component.to_str().unwrap()], more].concat());
    workspace.write("notes/tide.md", "It ebbs at noon.");
    workspace.write("notes/wind.md", "It backs to the west.");
    run(&["--set", "path=notes", "--record"]);
    workspace.write("notes/tide.md", "It ebbs at one.");
    fs::remove_file(workspace.path("notes/wind.md")).unwrap();
    run(&["--set", "path=notes", "--record", "after"]);

    fs::remove_dir_all(workspace.path("notes")).unwrap();
    assert_eq!(run(&["--replay"])["documents"][0]["text"], "It ebbs at noon.");
    assert_conforms(component.to_str().unwrap(), &workspace.path("fixtures"));
}

#[test]
fn a_mistake_in_the_fixtures_is_named() {
    let workspace = Workspace::empty();
    let error = || workspace.run(&["connector", "test", "obsidian"]).expect_code(2).stderr;
    assert!(error().contains("fixtures has no scenario.json"));
    for (file, content, message) in [
        ("scenario.json", "{", "scenario.json: "),
        ("scenario.json", r#"{"conector": {}}"#, "unknown field `conector`"),
        ("scenario.json", "\u{feff}{\"connector\": {}, // a comment\r\n}", "before does not exist"),
        ("before/http.json", r#"[{"request": {"url": "/items"}, "response": {}}]"#, "a whole URL"),
        (
            "before/http.json",
            r#"[{"request": {"url": "https://a.test"}, "response": {"file": "x"}}]"#,
            "x does not exist",
        ),
        ("scenario.json", r#"{"expect": {"after": {"id": []}}}"#, "expect.after.id: unknown field"),
        ("scenario.json", r#"{"now": {"before": "noon"}}"#, "now.before: write a time"),
    ] {
        workspace.write(&format!("fixtures/{file}"), content);
        assert!(error().contains(message), "{message}: {}", error());
    }
}
