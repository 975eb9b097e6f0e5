//! Replies, edits, deletions and history that a plan hides.

use serde_json::json;

use super::{fake::*, find, scopes, texts};

#[test]
fn a_thread_is_one_document_and_its_neighbours_a_conversation() {
    let slack = Fake::new();
    slack.add("C1", 500, json!({"subtype": "channel_join", "user": "U2", "text": "<@U2> has joined"}));
    slack.say(400, "before");
    let root = slack.say(300, "Is the deploy done?");
    slack.say(200, "after");
    slack.add("C1", 100, json!({"user": "U2", "text": "yes", "thread_ts": root, "subtype": "thread_broadcast"}));
    let mut host = slack.host(json!({}));
    assert_eq!(host.refresh().ignored["notice"], 1);
    assert_eq!(texts(&host), ["before|after", "Is the deploy done?|bo: yes"]);

    let thread = find(&host, "deploy");
    assert_eq!((&*thread.id, &*thread.title), ("C1-thread-1728042900.204009", "#general: Is the deploy done?"));
    assert_eq!(thread.url.unwrap(), "https://acme.slack.test/archives/C1/p1728042900204009");
    assert_eq!(thread.authors, ["Ava Kim", "bo"]);
    assert_eq!(thread.created.unwrap().to_string(), "2024-10-04T11:55:00.204Z");
    assert_eq!(scopes(&thread.placement.scopes), ["channels/C1", "channels/general"]);
    assert_eq!(
        json!(thread.metadata),
        json!({"channelId": "C1", "kind": "thread", "messages": 2, "channel": "general", "ts": root, "user": "Ava Kim"})
    );
}

#[test]
fn a_plain_refresh_finds_late_replies_edits_and_deletions_on_the_newest_page_however_old() {
    let slack = Fake::new();
    let [lone, edited, deleted, root] = [400, 300, 200, 100].map(|days| slack.say(days * DAY, &format!("day {days}")));
    slack.reply(&root, 99 * DAY, "early");
    let mut host = slack.synced();
    slack.reply(&lone, 60, "first reply");
    slack.reply(&root, 50, "late");
    slack.set(&edited, "text", "corrected");
    slack.delete(&deleted);
    assert!(host.refresh().complete());
    assert_eq!(texts(&host), ["day 400|first reply", "corrected", "day 100|early|late"]);
}

#[test]
fn beyond_the_recent_window_a_broadcast_or_a_reconcile_finds_them() {
    let slack = Fake::new();
    slack.get().page_size = 2;
    let old: Vec<String> = (0..12).map(|days| slack.say((100 - days) * DAY, &format!("m{days}"))).collect();
    let reply = slack.reply(&old[0], 99 * DAY + 5, "reply");
    let mut host = slack.synced();
    slack.set(&reply, "text", "edited reply");
    slack.reply(&old[1], 90, "late");
    slack.delete(&old[2]);
    slack.set(&slack.reply(&old[3], 80, "loud"), "subtype", "thread_broadcast");
    assert!(host.refresh().complete());
    assert!(texts(&host).contains(&"m3|loud".to_owned()));
    assert!(host.reconcile().complete());
    assert_eq!(texts(&host)[..4], ["m0|edited reply", "m1|late", "m3|loud", "m4"]);
    assert_eq!(host.documents(), slack.synced().documents());
}

#[test]
fn a_lively_thread_is_followed_wherever_its_root_is() {
    let slack = Fake::new();
    slack.get().page_size = 2;
    let old: Vec<String> = (0..12).map(|days| slack.say((100 - days) * DAY, "root")).collect();
    let reply = slack.reply(&old[0], HOUR, "reply");
    let mut host = slack.synced();
    slack.set(&reply, "text", "edited");
    slack.reply(&old[0], 60, "more");
    assert_eq!(host.refresh().updated, 1);
    assert_eq!(texts(&host)[0], "root|edited|more");
}

#[test]
fn a_deleted_root_keeps_its_replies_and_a_root_without_replies_rejoins_its_conversation() {
    let slack = Fake::new();
    let [first, second, _] = [(900, "secret"), (800, "second"), (700, "third")].map(|(ago, text)| slack.say(ago, text));
    slack.reply(&first, 600, "answer");
    let only_reply = slack.reply(&second, 500, "oops");
    let mut host = slack.synced();
    slack.add("C1", 900, json!({"subtype": "tombstone", "user": "USLACKBOT", "text": "This message was deleted."}));
    slack.delete(&only_reply);
    assert!(host.refresh().complete());
    assert_eq!(texts(&host), ["answer", "second|third"]);
    assert_eq!(find(&host, "answer").title, "#general: answer");
}

#[test]
fn history_that_a_free_plan_hides_stays_indexed() {
    let slack = Fake::new();
    let root = slack.say(95 * DAY, "old root");
    slack.reply(&root, 60, "its reply");
    for (ago, text) in [(30, "a"), (20, "b"), (10, "c")] {
        slack.say(90 * DAY + ago, text);
    }
    let doomed = slack.say(90 * DAY - 2 * HOUR, "doomed");
    slack.say(DAY, "recent");
    let mut host = slack.synced();
    slack.get().hidden_before = Some(ts(90 * DAY + 25));
    slack.delete(&doomed);
    slack.say(90 * DAY - 5 * HOUR, "same day");
    host.refresh();
    for receipt in [host.reconcile(), host.force()] {
        assert!(receipt.complete() && receipt.ignored["hidden-history"] == 1, "{receipt:?}");
    }
    assert_eq!(texts(&host), ["old root|its reply", "a|b|c", "same day", "recent"]);

    slack.get().hidden_before = Some(ts(0));
    assert_eq!((host.force().deleted, host.documents().len()), (0, 4));
}

#[test]
fn new_messages_after_a_partly_hidden_conversation_are_indexed_once() {
    let slack = Fake::new();
    slack.say(300, "a");
    slack.say(200, "b");
    let mut host = slack.synced();
    slack.get().hidden_before = Some(ts(250));
    for (ago, text) in [(100, "c"), (50, "d")] {
        slack.say(ago, text);
        host.refresh();
    }
    host.force();
    assert_eq!(texts(&host), ["a|b", "c|d"]);
}

/// Whatever happened between refreshes, a reconcile leaves what a first sync would.
#[test]
fn random_changes_converge() {
    let mut seed = 7_u64;
    let mut random = move |bound: usize| {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (seed >> 33) as usize % bound
    };
    let slack = Fake::new();
    slack.get().page_size = 4;
    slack.say(200 * DAY, "first");
    let (mut host, mut ago, mut roots) = (slack.synced(), 100 * DAY, Vec::<String>::new());
    for step in 0..400 {
        ago -= [60, 60, 2 * HOUR, 20 * HOUR][random(4)];
        let (text, pick) = (format!("step {step}."), random(roots.len().max(1)));
        match random(8) {
            0 if !roots.is_empty() => drop(slack.reply(&roots[pick], ago, &text)),
            1 if !roots.is_empty() => slack.set(&roots[pick], "text", &text),
            2 if !roots.is_empty() => slack.delete(&roots.swap_remove(pick)),
            3 => {
                slack.say(ago, &text);
                host.crash_after_checkpoint(1 + random(3));
                assert!(host.refresh().complete());
                find(&host, &text);
            }
            _ => roots.push(slack.say(ago, &text)),
        }
        if step % 100 == 99 {
            assert!(host.reconcile().complete());
            assert_eq!(host.documents(), slack.synced().documents());
        }
    }
}
