//! What later refreshes cost and find.

use serde_json::json;

use super::{Rig, fake::*, reasons};

/// A channel with `size` messages, a thread as long, and a fifth as many archived posts.
fn server(size: usize) -> Rig {
    let rig = Rig::new();
    rig.chatter(rig.general, size);
    let thread = rig.fake().thread(rig.general, "long", 11);
    rig.chatter(thread, size);
    let forum = rig.fake().channel("help", 15);
    for number in 0..size / 5 {
        let post = rig.fake().thread(forum, &format!("post {number}"), 11);
        rig.fake().say(post, "question");
        rig.fake().archive(post);
    }
    rig
}

#[test]
fn a_refresh_with_nothing_new_costs_the_same_whatever_the_history() {
    for size in [250, 2500] {
        let mut rig = server(size);
        assert_eq!(rig.refresh().added, size / 10 + 1 + size / 5);
        let idle = rig.refresh();
        // The server's four; two pages and two lists of #general; two pages of its thread; the forum's list.
        assert_eq!((idle.requests.len(), idle.delivered), (4 + 4 + 2 + 1, 0), "{:#?}", idle.requests);
    }
}

#[test]
fn a_channel_of_notices_is_not_read_again_either() {
    let mut rig = Rig::new();
    rig.say("welcome");
    for _ in 0..1000 {
        rig.fake().clock += HOUR;
        rig.fake().post(rig.general, json!({"type": 7}));
    }
    rig.refresh();
    assert_eq!(rig.refresh().requests.len(), 4 + 4);
    assert_eq!(rig.texts(), ["ana: welcome"]);
}

#[test]
fn a_new_message_changes_only_its_conversation() {
    let mut rig = Rig::new();
    rig.chatter(rig.general, 305);
    rig.refresh();
    rig.say("one more");
    let receipt = rig.refresh();
    assert_eq!((receipt.added, receipt.updated, receipt.deleted), (0, 1, 0));
    assert!(rig.has("remark 304\n\nana: one more"));
}

#[test]
fn recent_edits_and_deletions_show_at_once_and_old_ones_at_a_reconcile() {
    let mut rig = Rig::new();
    let (general, ids) = (rig.general, rig.chatter(rig.general, 400));
    rig.refresh();
    for (edited, deleted, text) in [(5, 10, "old edit"), (300, 310, "recent edit")] {
        rig.fake().edit(general, ids[edited], text);
        rig.fake().delete(general, ids[deleted]);
    }
    rig.refresh();
    assert!(rig.has("recent edit") && !rig.has("remark 310") && !rig.has("old edit"));
    rig.reconcile();
    assert!(rig.has("old edit") && !rig.has("remark 10\n"));
    rig.assert_same_as_a_first_sync();
}

#[test]
fn the_last_message_id_may_name_a_deleted_message() {
    let mut rig = Rig::new();
    rig.say("stays");
    rig.fake().clock += DAY;
    let last = rig.say("goes");
    rig.refresh();
    rig.fake().delete(rig.general, last);
    assert_eq!(rig.refresh().deleted, 1);
    assert_eq!(rig.texts(), ["ana: stays"]);
}

#[test]
fn a_sync_resumes_after_a_crash_at_any_checkpoint() {
    let source = server(330);
    let whole = source.twin().refresh().requests.len();
    let mut last_cost = whole;
    for nth in 1.. {
        let mut rig = source.twin();
        if rig.host.crash_after_checkpoint(nth).is_some() {
            assert!(nth > 8 && last_cost < whole / 4, "{nth} checkpoints, {last_cost} of {whole} requests");
            break;
        }
        last_cost = rig.refresh().requests.len();
        rig.assert_same_as_a_first_sync();
    }
}

#[test]
fn a_reconcile_that_is_cut_off_goes_on_and_still_sweeps() {
    let mut rig = Rig::new();
    let ids = rig.chatter(rig.general, 600);
    rig.refresh();
    ids[..10].iter().for_each(|id| rig.fake().delete(rig.general, *id));
    let mut pages = 0;
    rig.meddle(move |target, answer| {
        pages += usize::from(target.contains("/messages?"));
        super::respond(if pages == 5 { refusal(502, 0) } else { answer })
    });
    assert_eq!(rig.host.reconcile().deleted, 0);
    rig.heal();
    assert_eq!(rig.refresh().deleted, 1);
    rig.assert_same_as_a_first_sync();
}

#[test]
fn max_pages_is_reported_and_each_refresh_gets_further() {
    let mut rig = Rig::new();
    rig.configure(json!({"maxPages": 1}));
    rig.chatter(rig.general, 550);
    assert_eq!(reasons(&rig.host.refresh()), ["max-pages"]);
    assert!((0..6).any(|_| rig.host.refresh().complete()));
    rig.assert_same_as_a_first_sync();
}

#[test]
fn force_delivers_everything_again() {
    let mut rig = server(250);
    let added = rig.refresh().added;
    let forced = super::complete(rig.host.force());
    assert_eq!((forced.delivered, forced.updated, forced.deleted), (added, 0, 0));
}

#[test]
fn any_history_of_changes_ends_as_a_first_sync_would() {
    for seed in 1..=6u64 {
        let mut state = seed;
        let mut random = move |below: usize| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (state >> 33) as usize % below
        };
        let mut rig = Rig::new();
        rig.configure(json!({"recentMessages": 20}));
        let thread = rig.fake().thread(rig.general, "thread", 11);
        for _ in 0..12 {
            let channel = [rig.general, thread][random(2)];
            for _ in 0..=random(150) {
                rig.fake().clock += [0, 0, 0, 400, 5 * HOUR][random(5)] * i64::from(random(4) == 0);
                rig.fake().post(channel, json!({"content": "words", "type": if random(9) == 0 { 7 } else { 0 }}));
            }
            let latest: Vec<u64> = rig.fake().get(channel).messages.keys().rev().take(8).copied().collect();
            rig.fake().edit(channel, latest[random(latest.len())], "edited");
            rig.fake().delete(channel, latest[random(latest.len())]);
            if rig.host.crash_after_checkpoint(1 + random(4)).is_none() {
                rig.refresh();
            }
            rig.assert_same_as_a_first_sync();
        }
    }
}
