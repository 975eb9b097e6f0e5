//! No failure deletes a document or passes for a complete sync.

use std::time::Duration;

use autorag_sdk::{ErrorKind, http::Response};
use serde_json::json;

use super::{fake::*, find, texts};

fn two_channels() -> Fake {
    let slack = Fake::new();
    slack.get().page_size = 2;
    slack.get().channels.push(json!({"id": "C2", "name": "random"}));
    let roots: Vec<String> = (1..=6).map(|days| slack.say(days * DAY, "hello")).collect();
    slack.reply(&roots[5], 60, "answer");
    slack.add("C2", 60, json!({"user": "U1", "text": "elsewhere"}));
    slack
}

fn bad_answers() -> Vec<(Response, ErrorKind, &'static str)> {
    vec![
        (Response::new(401, ""), ErrorKind::Auth, "http-401"),
        (Response::new(403, ""), ErrorKind::Permission, "http-403"),
        (Response::new(404, ""), ErrorKind::NotFound, "http-404"),
        (Response::new(429, ""), ErrorKind::RateLimited, "http-429"),
        (Response::new(503, "<html>down</html>"), ErrorKind::Unavailable, "http-503"),
        (Response::new(200, "<html>Sign in</html>"), ErrorKind::InvalidData, "not-slack"),
        (Response::new(200, r#"{"ok":true,"messages":[{"ts""#), ErrorKind::InvalidData, "not-slack"),
        (refusal("invalid_auth"), ErrorKind::Auth, "bad-token"),
        (refusal("token_revoked"), ErrorKind::Auth, "bad-token"),
        (refusal("accesslimited"), ErrorKind::Permission, "access-denied"),
        (refusal("ratelimited"), ErrorKind::RateLimited, "rate-limited"),
        (refusal("internal_error"), ErrorKind::Unavailable, "slack-down"),
        (refusal("never_heard_of"), ErrorKind::Other, "slack-error"),
    ]
}

#[test]
fn a_failure_of_any_request_deletes_nothing_and_is_mended_by_the_next_refresh() {
    let slack = two_channels();
    let (expected, requests) = (slack.synced().documents(), slack.host(json!({})).refresh().requests.len());
    let no_list = [answer(json!({"ok": true})), answer(json!({"ok": true, "messages": [], "has_more": true}))];
    for (response, first_bad) in bad_answers()
        .into_iter()
        .map(|(response, ..)| response)
        .chain(no_list)
        .flat_map(|response| (0..requests).map(move |first_bad| (response.clone(), first_bad)))
    {
        for mut host in [slack.synced(), slack.host(json!({}))] {
            let (before, response, mut count) = (host.documents().len(), response.clone(), 0..);
            slack.fail(move |_, _| (count.next() >= Some(first_bad)).then(|| response.clone()));
            let receipt = host.force();
            assert!(!receipt.complete() && receipt.deleted == 0 && host.documents().len() >= before, "{receipt:?}");
            slack.recover();
            assert!(host.refresh().complete());
            assert_eq!(host.documents(), expected);
        }
    }
}

#[test]
fn each_failure_has_its_kind_and_lets_other_channels_finish() {
    for (response, kind, reason) in bad_answers() {
        for failing in ["auth.test", "conversations.list", "conversations.history"] {
            let (slack, response) = (two_channels(), response.clone());
            slack.fail(move |method, query| {
                (method == failing && query.get("channel").is_none_or(|id| id == "C1")).then(|| response.clone())
            });
            let mut host = slack.host(json!({}));
            let [error] = &host.refresh().errors[..] else { panic!("{reason} on {failing}") };
            assert_eq!((error.kind, error.reason.as_deref()), (kind, Some(reason)));
            assert_eq!(host.documents().len(), usize::from(failing.ends_with("history")));
        }
    }
}

#[test]
fn a_channel_that_cannot_be_read_is_a_warning() {
    for (code, reason) in [
        ("not_in_channel", "not-in-channel"),
        ("channel_not_found", "channel-closed"),
        ("channel_is_limited_access", "channel-closed"),
        ("missing_scope", "missing-scope"),
    ] {
        let slack = two_channels();
        let mut host = slack.host(json!({}));
        slack.fail(move |_, query| query.get("channel").is_some_and(|id| id == "C1").then(|| refusal(code)));
        let receipt = host.refresh();
        assert_eq!((receipt.errors.len(), receipt.unread[reason], receipt.added), (0, 1, 1));
        slack.recover();
        assert_eq!(host.refresh().added, 6, "the whole history follows once it can be read");
    }
}

#[test]
fn a_passing_failure_in_the_body_is_waited_out() {
    let slack = two_channels();
    let mut faults = vec![refusal("fatal_error"), refusal("ratelimited").with_header("Retry-After", "60")];
    slack.fail(move |method, _| if method.ends_with("history") { faults.pop() } else { None });
    let receipt = slack.host(json!({})).refresh();
    assert!(receipt.complete());
    assert_eq!(receipt.throttles, [60, 2].map(Duration::from_secs));
}

#[test]
fn a_thread_that_fails_stops_nothing_and_counts_until_it_is_read() {
    for response in [refusal("thread_not_found"), Response::new(500, "")] {
        let slack = two_channels();
        let mut host = slack.host(json!({"recentPages": 1, "recentThreads": 0}));
        slack.fail(move |method, _| method.ends_with("replies").then(|| response.clone()));
        for _ in 0..3 {
            assert_eq!(host.refresh().unread["unreadable-thread"], 1);
            assert_eq!(host.documents().len(), 7, "its root is there all the same");
        }
        slack.recover();
        assert!(host.refresh().complete());
        find(&host, "answer");
    }
}

#[test]
fn an_unreadable_message_costs_only_itself_and_stops_the_sweep() {
    let slack = Fake::new();
    slack.say(DAY, "stored");
    let mut host = slack.synced();
    let page =
        format!(r#"{{"ok":true,"messages":[7,{{"ts":"x"}},{{"ts":"{}","user":null,"text":"cut \ud83d"}}]}}"#, ts(9));
    slack.fail(move |method, _| method.ends_with("history").then(|| Response::new(200, page.clone())));
    for _ in 0..2 {
        assert_eq!(host.refresh().ignored["unreadable-message"], 2);
    }
    assert_eq!(texts(&host), ["stored", "cut \u{FFFD}"]);
}

#[test]
fn a_list_whose_cursor_is_refused_says_so_and_deletes_nothing() {
    let slack = two_channels();
    let mut host = slack.synced();
    slack.fail(|method, query| match (method, query.get("cursor")) {
        ("conversations.list", Some(_)) => Some(refusal("invalid_cursor")),
        ("conversations.list", None) => {
            Some(answer(json!({"ok": true, "channels": [], "response_metadata": {"next_cursor": "c"}})))
        }
        _ => None,
    });
    let receipt = host.reconcile();
    assert_eq!((receipt.errors[0].reason.as_deref(), receipt.deleted), (Some("refused-cursor"), 0));
}

#[test]
fn pages_that_go_round_in_a_circle_are_an_error() {
    for circling in ["conversations.list", "conversations.history"] {
        let slack = two_channels();
        slack.fail(move |method, query| {
            let next = if query.get("cursor").is_some_and(|cursor| cursor == "a") { "b" } else { "a" };
            let page = json!({"ok": true, "messages": [], "channels": [], "response_metadata": {"next_cursor": next}});
            (method == circling).then(|| answer(page))
        });
        assert_eq!(slack.host(json!({})).refresh().errors[0].kind, ErrorKind::InvalidData);
    }
}
