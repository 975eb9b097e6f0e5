//! Partitions take turns: under a quota, and for the backlog of a first sync or a reconcile.

use serde_json::json;

use crate::support::{Answer, Server, Workspace};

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
