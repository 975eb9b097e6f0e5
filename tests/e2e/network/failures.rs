//! Each kind of bad answer, to each connector, from a server that echoes the token wherever it can.

use std::sync::{
    Arc,
    atomic::{AtomicU16, Ordering::SeqCst},
};

use serde_json::{Value, json};

use super::{TOKEN, discord, last_segment, slack, workspace};
use crate::support::{Answer, Received, Server, codes};

const TIME: &str = "2026-02-02T09:00:00Z";

/// 200 is a web page in place of the answer.
const FAULTS: [(u16, &str); 7] = [
    (401, "datasource-auth-error"),
    (403, "datasource-permission-denied"),
    (404, "datasource-index-failed"),
    (429, "datasource-rate-limited"),
    (500, "datasource-index-failed"),
    (502, "datasource-index-failed"),
    (200, "datasource-index-failed"),
];

/// `serve` answers for a service with one document, which has the words that it is given.
fn check(skill: &str, mut connector: Value, serve: fn(&Received, &str) -> Answer) {
    let fault = Arc::new(AtomicU16::new(0));
    let status = Arc::clone(&fault);
    let server = Server::start(move |request| {
        let echo = request.header("authorization").unwrap();
        let mut answer = match status.load(SeqCst) {
            0 => serve(request, &format!("lighthouse CUT {echo}")),
            status => Answer::new(status, format!("<html>Confidential {echo}</html>")),
        };
        answer.body = String::from_utf8(answer.body).unwrap().replace("CUT", r"\ud83d").into();
        let answer = answer.header("etag", echo);
        if answer.status == 429 { answer.header("retry-after", "0") } else { answer }
    });
    connector["baseUrl"] = server.url("").into();
    let workspace = workspace(skill, connector, json!({"retries": 0, "requestsPerSecond": 1000}));
    assert_eq!(workspace.refresh()["complete"], true);
    let text = workspace.search("lighthouse")[0]["content"].as_str().unwrap().to_owned();
    assert!(text.contains("lighthouse \u{fffd} B") && text.contains("[redacted]"), "{text}");

    for (status, code) in FAULTS {
        fault.store(status, SeqCst);
        let output = workspace.run(&["refresh", "--force", "--json", "--verbose"]).expect_code(1);
        let receipt = &output.json()["datasources"][0];
        // These two have a hint for a 404, which names the settings to check.
        let code = if matches!((skill, status), ("discord" | "github", 404)) { "datasource-unavailable" } else { code };
        assert_eq!(codes(receipt), [code], "{status}: {receipt:#}");
        assert_eq!((&receipt["complete"], &receipt["documents"]), (&json!(false), &json!(1)), "{status}");
        assert!(!output.stdout.contains("Confidential") && !output.stdout.contains("127.0.0.1"), "{output:?}");
        assert!(!format!("{output:?}").contains(TOKEN), "{output:?}");
    }
    workspace.assert_nowhere(TOKEN);
}

#[test]
fn slack_keeps_its_documents_and_never_sees_the_token() {
    check("slack", json!({}), |request, words| slack(request, 1, 1, words));
}

#[test]
fn discord_keeps_its_documents_and_never_sees_the_token() {
    check("discord", json!({"guildId": "9"}), |request, words| discord(request, json!({"id": "5", "content": words})));
}

#[test]
fn notion_keeps_its_documents_and_never_sees_the_token() {
    check("notion", json!({}), |request, words| {
        let id = "0000000a-0000-4000-8000-00000000000a";
        let results = match last_segment(request) {
            "search" => json!([{
                "object": "page", "id": id, "parent": {"type": "workspace"}, "last_edited_time": TIME, "properties": {},
            }]),
            "children" => {
                json!([{"id": "b", "type": "paragraph", "paragraph": {"rich_text": [{"plain_text": words}]}}])
            }
            _ => json!([]),
        };
        Answer::json(&json!({"object": "list", "id": "bot", "results": results, "has_more": false}))
    });
}

#[test]
fn github_keeps_its_documents_and_never_sees_the_token() {
    check("github", json!({"repos": ["acme/app"]}), |request, words| {
        Answer::json(&match last_segment(request) {
            "app" => json!({"id": 1, "full_name": "acme/app"}),
            "issues" => json!([{"number": 1, "title": "One", "body": words, "created_at": TIME, "updated_at": TIME}]),
            _ => json!([]),
        })
    });
}

#[test]
fn a_redirect_to_another_origin_is_not_followed() {
    let elsewhere = Server::start(|request| slack(request, 1, 1, "word"));
    let target = elsewhere.url("/auth.test");
    let server = Server::start(move |_| Answer::new(307, "").header("location", &target));
    let receipt = workspace("slack", json!({"baseUrl": server.url("")}), json!({})).failing_refresh();
    assert_eq!((codes(&receipt), elsewhere.take_requests().len()), (vec!["datasource-permission-denied"], 0));
}

#[test]
fn a_token_file_is_read_as_editors_save_it() {
    let server = Server::start(|request| slack(request, 1, 1, "word"));
    let workspace = crate::support::Workspace::with(json!({
        "slack": {"connector": {"baseUrl": server.url(""), "tokenFile": "token.txt"}},
    }));
    assert!(workspace.failing_refresh().to_string().contains("connector.tokenFile"));
    workspace.write("token.txt", format!("\u{feff}{TOKEN}\r\n"));
    workspace.refresh();
    assert_eq!(server.take_requests()[0].header("authorization"), Some(format!("Bearer {TOKEN}").as_str()));
}
