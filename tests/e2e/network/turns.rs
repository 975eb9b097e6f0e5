//! Partitions take turns: under a quota, and for the backlog of a first sync or a reconcile.

use std::time::Duration;

use serde_json::{Value, json};

use super::workspace;
use crate::support::{Answer, Received, Server, Workspace, counts};

/// Feeds on a host whose quota is one request, as Reddit's is, and comes back after `reset` seconds.
fn rationed_feeds(names: &[&str], reset: &'static str) -> (Server, Workspace) {
    let server = Server::start(move |request| {
        let feed = format!("<rss><channel><item><title>Post in {}</title></item></channel></rss>", request.target);
        let status = if request.target == "/refused" { 429 } else { 200 };
        Answer::new(status, feed).header("x-ratelimit-remaining", "0.0").header("x-ratelimit-reset", reset)
    });
    let feeds: Vec<String> = names.iter().map(|name| server.url(name)).collect();
    (server, Workspace::with(json!({"rss": {"connector": {"feeds": feeds}, "limits": {"parallelism": 1}}})))
}

#[test]
fn the_feed_that_has_waited_longest_gets_the_quota() {
    let (server, workspace) = rationed_feeds(&["/a", "/refused", "/b", "/c"], "3000");
    for _ in 0..5 {
        assert!(workspace.failing_refresh().to_string().contains("longer wait"));
    }
    let asked: Vec<String> = server.take_requests().into_iter().map(|request| request.target).collect();
    assert_eq!(asked, ["/a", "/refused", "/b", "/c", "/a"]);
}

#[test]
fn a_quota_that_is_soon_back_costs_no_feed() {
    let (_server, workspace) = rationed_feeds(&["/a", "/b"], "10.5");
    assert_eq!(workspace.refresh()["added"], 2);
}

const DAYS: u64 = 80;

/// Three channels with a thread a day, each of which takes a moment to read. `news` is the last channel's latest message.
fn slow_slack(request: &Received, news: &str) -> Answer {
    let root = |ts: &str| json!({"ts": ts, "thread_ts": ts, "reply_count": 1, "text": "question"});
    let mut messages: Vec<Value> = match request.parameter("ts") {
        Some(ts) => {
            std::thread::sleep(Duration::from_millis(15));
            vec![root(ts), json!({"ts": "1700000000.000100", "thread_ts": ts, "text": "yes"})]
        }
        None => (0..DAYS).rev().map(|day| root(&format!("{}.000100", 1_600_000_000 + day * 86_400))).collect(),
    };
    if request.target.contains("history?channel=C2") {
        messages.insert(0, json!({"ts": "1700000000.000200", "text": news}));
    }
    messages.retain(|message| request.parameter("latest").is_none_or(|latest| message["ts"].as_str() < Some(latest)));
    let channels = json!([{"id": "C0"}, {"id": "C1"}, {"id": "C2"}]);
    Answer::json(&json!({"ok": true, "channels": channels, "members": [], "messages": messages}))
}

#[test]
fn news_comes_first_and_a_refresh_by_hand_still_reads_everything() {
    let mut refreshes = 0;
    let server = Server::start(move |request| {
        refreshes += usize::from(request.target.contains("auth.test"));
        slow_slack(request, &format!("edition{refreshes}"))
    });
    let workspace = workspace("slack", json!({"baseUrl": server.url("")}), json!({"parallelism": 1}));
    workspace.edit_config(|config| config["datasources"]["slack"]["pollingIntervalMs"] = 1000.into());

    for edition in ["edition1", "edition2"] {
        let receipt = workspace.json(&["refresh", "--due"])["datasources"][0].take();
        assert_eq!((&receipt["ok"], &receipt["complete"]), (&json!(true), &json!(false)), "{receipt:#}");
        assert!(receipt.to_string().contains("under way"), "{receipt:#}");
        assert_eq!(workspace.search(edition).len(), 1);
    }
    let threads: Vec<String> = server.take_requests().into_iter().map(|request| request.target).collect();
    let read_in =
        |channel: &str| threads.iter().filter(|target| target.contains(&format!("replies?channel={channel}"))).count();
    assert!(read_in("C0") > 1 && read_in("C1") > 1, "each has had a turn");

    let stored = workspace.documents().len() as u64;
    let receipt = workspace.refresh();
    assert_eq!((&receipt["complete"], counts(&receipt)[0]), (&json!(true), 3 * DAYS + 1 - stored), "{receipt:#}");
}

#[test]
fn the_time_to_the_next_reconcile_counts_from_the_end_of_the_last() {
    let mut delay = Duration::from_secs(8);
    let server = Server::start(move |request| {
        if request.target.contains("replies") {
            std::thread::sleep(std::mem::take(&mut delay));
        }
        super::slack(request, 1, 1, "word")
    });
    let workspace = workspace("slack", json!({"baseUrl": server.url("")}), json!({}));
    workspace.edit_config(|config| config["datasources"]["slack"]["reconcileIntervalMs"] = 8000.into());
    workspace.refresh();
    server.take_requests();
    workspace.refresh();
    assert!(!server.take_requests().iter().any(|request| request.target.contains("replies")));
}
