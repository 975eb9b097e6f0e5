//! What no emulator does: 15 messages a page, 429, and an outage in the middle of a channel.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use serde_json::{Value, json};

use super::{message_count, workspace};
use crate::support::{Answer, Received, Server, codes, counts};

const TOKEN: &str = "xoxb-for-the-limits-test";

/// A page of 150 messages, one a day.
fn history(request: &Received) -> Value {
    let before = request.parameter("cursor").or(request.parameter("latest"));
    let times = (0..150).rev().map(|day| format!("{}.000100", 1_600_000_000 + day * 86_400));
    let left: Vec<String> = times.filter(|ts| before.is_none_or(|before| ts.as_str() < before)).collect();
    let messages: Vec<Value> = left.iter().take(15).map(|ts| json!({"ts": ts, "user": "U1", "text": "word"})).collect();
    let next = if left.len() > 15 { &left[14] } else { "" };
    json!({"ok": true, "messages": messages, "response_metadata": {"next_cursor": next}})
}

#[test]
fn a_throttled_first_sync_is_searchable_as_it_goes_and_resumes_at_its_day() {
    let is_down = Arc::new(AtomicBool::new(true));
    let (outage, mut pages) = (Arc::clone(&is_down), 0);
    let server = Server::start(move |request| {
        if request.target.contains("conversations.history") {
            pages += 1;
            return match pages {
                2 => Answer::new(429, r#"{"ok":false,"error":"ratelimited"}"#).header("retry-after", "1"),
                6.. if outage.load(Ordering::SeqCst) => Answer::new(502, "<html>Bad gateway</html>"),
                _ => Answer::json(&history(request)),
            };
        }
        let (channels, members) = (json!([{"id": "C1", "name": "general"}]), json!([{"id": "U1", "name": "ava"}]));
        Answer::json(&json!({"ok": true, "channels": channels, "members": members}))
    });
    let workspace = workspace(&server.url("/api"), TOKEN);
    let receipt = workspace.run(&["refresh", "--json"]).json()["datasources"][0].take();
    assert_eq!((&receipt["complete"], codes(&receipt)), (&json!(false), vec!["datasource-unavailable"]));
    assert_eq!(message_count(&workspace), 59, "four pages, less the day that may go on");

    is_down.store(false, Ordering::SeqCst);
    server.take_requests();
    assert_eq!(counts(&workspace.refresh()), [91, 0, 0, 59]);
    assert_eq!(server.take_requests().len(), 3 + 2 + 7, "the lists, the news and the 91 remaining messages");
    assert_eq!(counts(&workspace.refresh()), [0, 0, 0, 150]);
    let requests = server.take_requests();
    assert_eq!(requests.len(), 3 + 1);
    assert!(requests.iter().all(|request| request.header("authorization") == Some(&format!("Bearer {TOKEN}"))));
    workspace.assert_nowhere(TOKEN);
}
