//! Against a Linear that other people wrote.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use serde_json::{Value, json};

use super::{seen_by, source};
use crate::support::{Answer, Backlot, Server, counts, send, whole};

/// Two pages of issues. The first issue has more comments, labels and attachments than a page brings along.
fn backlot() -> Backlot {
    let issue = |number: u32| {
        json!({
            "source_type": "linear", "team": "engineering", "identifier": format!("ENG-{number}"), "state": "Todo",
            "title": format!("issue{number}"), "content": "It stalls.", "created": "2026-02-11T09:00:00Z",
            "author_email": "ava@example.com", "author_name": "Ava", "visibility": "public",
        })
    };
    let comment = |minute: u32| {
        let (time, body) = (format!("2026-02-11T10:{minute:02}:00Z"), format!("comment{minute}"));
        json!({"content": body, "author_email": "bob@example.com", "author_name": "Bob", "created_ts": time})
    };
    let mut issues: Vec<Value> = (1..=60).map(issue).collect();
    issues[0]["comments"] = (0..55).map(comment).collect();
    issues[0]["labels"] = (0..7).map(|number| format!("label{number}")).collect();
    issues[0]["attachments"] = (0..7).map(|number| format!("https://code.example/pull{number}")).collect();
    issues[1]["archivedAt"] = "2026-02-12T09:00:00Z".into();
    Backlot::with(&issues)
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn issues_are_read_whole_also_after_a_rate_limit() {
    let backlot = backlot();
    let (url, is_limited) = (backlot.url(""), Arc::new(AtomicBool::new(true)));
    let limit = Arc::clone(&is_limited);
    // backlot has no rate limit, so this refuses the second page of issues as Linear does.
    let linear = Server::start(move |request| {
        let body: Value = serde_json::from_slice(&request.body).unwrap();
        let is_second_page = body["variables"]["filter"] == json!({}) && body["variables"]["after"].is_string();
        if is_second_page && limit.load(Ordering::Relaxed) {
            let errors = json!({"errors": [{"message": "Rate limit exceeded", "extensions": {"code": "RATELIMITED"}}]});
            return Answer::new(400, errors.to_string());
        }
        let headers =
            [("Authorization", request.header("authorization").unwrap()), ("Content-Type", "application/json")];
        Answer::json(&send(&url, "POST", &request.target, &headers, &request.body).expect(200))
    });
    let workspace = source(
        "linear",
        json!({"baseUrl": linear.url("/linear"), "filesUrl": linear.url("/files")}),
        Backlot::ADMIN_TOKEN,
    );
    let receipt = workspace.run(&["refresh", "--json"]).json()["datasources"][0].take();
    assert!(receipt["diagnostics"].to_string().contains("rate limit"), "{receipt:#}");
    assert_eq!(counts(&receipt)[0], 50);
    is_limited.store(false, Ordering::Relaxed);
    assert_eq!(counts(&whole(workspace.refresh()))[0], 10);

    assert_eq!(workspace.titles("issue2"), ["ENG-2: issue2"], "an archived issue is indexed");
    let hit = workspace.hit("label:label0 label:label6 from:bob@example.com");
    let issue = workspace.json(&["get", hit["source"].as_str().unwrap()]);
    let text = issue["content"].as_str().unwrap();
    let comments: String = (0..55).map(|minute| format!("\n\nBob: comment{minute}")).collect();
    assert!(text.starts_with("It stalls.") && text.ends_with(&comments), "{text}");
    assert_eq!(text.matches("(https://code.example/pull").count(), 7);

    linear.take_requests();
    assert_eq!(counts(&whole(workspace.refresh()))[..3], [0, 0, 0]);
    assert_eq!(linear.take_requests().len(), 5, "two for news, and three for members");

    // All of backlot's teams are public, and it has no guests.
    assert_eq!(["ava@example.com", "stranger@example.com"].map(|it| seen_by(&workspace, it).len()), [60, 0]);
}
