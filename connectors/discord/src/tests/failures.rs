//! No failure deletes a document or passes for success.

use std::time::Duration;

use autorag_sdk::{Error, ErrorKind, Result, Timestamp, http::Response};
use serde_json::json;

use super::{Rig, fake::*, reasons, respond};

/// #general with messages and both kinds of thread, and a second channel.
fn synced() -> (Rig, u64) {
    let mut rig = Rig::new();
    rig.chatter(rig.general, 150);
    for archived in [false, true] {
        let thread = rig.fake().thread(rig.general, "thread", 11);
        rig.fake().say(thread, "reply");
        rig.fake().get(thread).archived = archived.then_some(1);
    }
    let other = rig.fake().channel("other", 5);
    rig.refresh();
    (rig, other)
}

fn faults() -> Vec<(Result<Response>, ErrorKind, &'static str)> {
    let page = |status| Ok(Response::new(status, "<html><body>Attention required</body></html>"));
    vec![
        (respond(refusal(401, 0)), ErrorKind::Auth, "bad-token"),
        (respond(refusal(403, 50001)), ErrorKind::Permission, "forbidden-channel"),
        (respond(refusal(403, 40333)), ErrorKind::Permission, "blocked"),
        (respond(refusal(404, 0)), ErrorKind::NotFound, "http-404"),
        (respond((429, json!({"retry_after": 0.5}))), ErrorKind::RateLimited, "http-429"),
        (respond(refusal(500, 0)), ErrorKind::Unavailable, "http-500"),
        (page(403), ErrorKind::Permission, "blocked"),
        (page(502), ErrorKind::Unavailable, "http-502"),
        (page(200), ErrorKind::InvalidData, "not-discord"),
        (Err(Error::new(ErrorKind::Unavailable, "reset").reason("http-0")), ErrorKind::Unavailable, "http-0"),
    ]
}

#[test]
fn a_failing_channel_has_the_right_error_and_lets_the_others_finish() {
    for (fault, kind, reason) in faults() {
        let (mut rig, other) = synced();
        rig.configure(json!({"channels": ["general", "other"]}));
        rig.fake().say(other, "news");
        let failing = format!("/channels/{}/messages", rig.general);
        rig.meddle(move |target, answer| if target.starts_with(&failing) { fault.clone() } else { respond(answer) });
        let receipt = rig.host.reconcile();
        assert_eq!((receipt.errors[0].kind, reasons(&receipt)), (kind, vec![reason]));
        assert_eq!((receipt.added, receipt.updated, receipt.deleted), (1, 0, 0));
    }
}

#[test]
fn no_fault_of_any_endpoint_changes_a_document_or_outlasts_its_cause() {
    let (mut rig, _) = synced();
    let documents = rig.host.documents();
    for request in rig.reconcile().requests {
        let failing = request.url.strip_prefix(super::BASE).unwrap().to_owned();
        for (fault, _, reason) in faults() {
            let target = failing.clone();
            rig.meddle(move |asked, answer| if asked == target { fault.clone() } else { respond(answer) });
            let receipt = rig.host.reconcile();
            let can_do_without = match reason {
                "forbidden-channel" => {
                    ["/@me", "/roles", "/private?limit=100"].iter().any(|end| failing.ends_with(end))
                }
                "http-404" => ["/@me", "/roles"].iter().any(|end| failing.ends_with(end)),
                _ => false,
            };
            assert_eq!(reasons(&receipt).is_empty(), can_do_without, "{reason} at {failing}");
            assert_eq!(rig.host.documents(), documents, "{reason} at {failing}");
            rig.heal();
            rig.refresh();
        }
    }
}

#[test]
fn a_refused_token_or_a_wrong_server_stops_the_plan() {
    let mut rig = Rig::new();
    rig.configure(json!({"guildId": "1"}));
    assert_eq!(reasons(&rig.host.refresh()), ["unknown-server"]);
    rig.meddle(|_, _| respond(refusal(401, 0)));
    let receipt = rig.host.refresh();
    assert_eq!((reasons(&receipt), receipt.requests.len()), (vec!["bad-token"], 1));
}

#[test]
fn a_missing_intent_is_diagnosed_by_the_flags_or_by_the_messages() {
    for application in [None, Some(refusal(404, 0)), Some((200, json!({"flags": 1 << 18})))] {
        let (mut rig, _) = synced();
        rig.fake().channels.retain(|_, channel| channel.parent.is_none() || application.is_none());
        rig.reconcile();
        let documents = rig.host.documents();
        rig.fake().lacks_intent = true;
        rig.meddle(move |target, answer| {
            respond(application.clone().filter(|_| target.ends_with("@me")).unwrap_or(answer))
        });
        assert_eq!(reasons(&rig.host.reconcile()), ["missing-intent"]);
        assert_eq!(rig.host.documents(), documents);
    }
}

#[test]
fn shared_themes_are_no_sign_of_a_missing_intent() {
    let mut rig = Rig::new();
    rig.say("look at these");
    let theme = json!({"colors": ["5865F2"], "gradient_angle": 0, "base_mix": 58, "base_theme": 1});
    for _ in 0..3 {
        rig.fake().post(rig.general, json!({"shared_client_theme": theme}));
    }
    assert_eq!(rig.refresh().ignored["no-text"], 3);
    assert_eq!(rig.texts(), ["ana: look at these"]);
}

#[test]
fn an_empty_answer_for_lack_of_history_is_no_deletion() {
    let (mut rig, _) = synced();
    rig.fake().channels.values_mut().filter(|it| !it.messages.is_empty()).for_each(|it| it.access = Access::NoHistory);
    for receipt in [rig.host.refresh(), rig.host.force(), rig.twin().host.refresh()] {
        assert_eq!((reasons(&receipt), receipt.deleted), (vec!["forbidden-channel", "forbidden-thread"], 0));
    }
}

#[test]
fn an_empty_page_with_more_to_come_is_asked_for_again() {
    for (times, expected) in [(1, vec![]), (2, vec!["missing-page"])] {
        let (mut rig, _) = synced();
        let mut left = times;
        rig.meddle(move |target, answer| {
            let is_lost = target.contains("after=") && !target.contains("after=0") && left > 0;
            left -= i32::from(is_lost);
            respond(if is_lost { (200, json!([])) } else { answer })
        });
        let receipt = rig.host.reconcile();
        assert_eq!((reasons(&receipt), receipt.updated + receipt.deleted), (expected, 0));
    }
}

#[test]
fn lists_that_lead_nowhere_end() {
    let (mut rig, _) = synced();
    let endless = json!({"threads": [], "has_more": true});
    rig.meddle(move |target, answer| respond(if target.contains("/public") { (200, endless.clone()) } else { answer }));
    let receipt = rig.host.reconcile();
    assert_eq!((reasons(&receipt), receipt.deleted), (vec!["threads-unlisted"], 0));

    let same = json!([{"id": "5", "content": "again"}]);
    rig.meddle(move |target, answer| respond(if target.contains("after=") { (200, same.clone()) } else { answer }));
    assert_eq!(reasons(&rig.host.refresh()), ["not-discord"]);
}

#[test]
fn the_wait_in_the_body_of_a_429_is_obeyed() {
    let mut rig = Rig::new();
    rig.say("hello");
    let mut limited = Some((429, json!({"message": "slow down", "retry_after": 64.5, "global": false})));
    rig.meddle(move |target, answer| respond(limited.take_if(|_| target.contains("/messages")).unwrap_or(answer)));
    let receipt = rig.refresh();
    assert_eq!((receipt.throttles, receipt.added), (vec![Duration::from_millis(64_500)], 1));
}

#[test]
fn a_forbidden_channel_is_a_warning_and_is_not_asked_over_and_over() {
    let mut rig = Rig::new();
    rig.say("hello");
    rig.fake().get(rig.general).access = Access::Denied;
    rig.host.set_now(Timestamp::from_seconds(0));
    for _ in 0..3 {
        assert_eq!(Vec::from_iter(rig.host.refresh().unread), [("forbidden-channel".into(), 1)]);
    }
    let resting = rig.host.refresh();
    assert_eq!((reasons(&resting), resting.requests.len()), (vec!["resting-channel"], 4));
    rig.fake().get(rig.general).access = Access::Full;
    rig.host.set_now(Timestamp::from_seconds(600));
    assert_eq!(rig.refresh().added, 1);
}
