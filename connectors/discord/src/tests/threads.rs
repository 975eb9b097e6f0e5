//! Threads and forum posts.

use serde_json::json;

use super::{Rig, fake::*, paths, reasons, respond};

#[test]
fn every_kind_of_channel_is_read_in_its_own_way() {
    let mut rig = Rig::new();
    for (name, kind) in [("news", 5), ("voice", 2), ("stage", 13)] {
        let channel = rig.fake().channel(name, kind);
        rig.fake().say(channel, name);
    }
    for (name, kind) in [("forum", 15), ("media", 16)] {
        let channel = rig.fake().channel(name, kind);
        let post = rig.fake().thread(channel, "a post", 11);
        rig.fake().say(post, name);
    }
    rig.fake().channel("category", 4);
    rig.fake().channel("novelty", 99);
    let silent = rig.fake().channel("silent voice", 2);
    rig.fake().get(silent).access = Access::Denied;
    assert_eq!(rig.refresh().ignored["unknown-channel-type"], 1);
    assert_eq!(rig.texts(), ["ana: news", "ana: voice", "ana: stage", "ana: forum", "ana: media"]);
}

#[test]
fn a_thread_opens_with_the_message_whose_id_it_has() {
    let mut rig = Rig::new();
    let first = rig.say("Shall we ship?");
    let thread = rig.fake().thread_from(rig.general, first, "Release");
    rig.fake().clock += 30 * DAY;
    rig.fake().say(thread, "Yes");
    assert_eq!(rig.refresh().added, 2);
    let document = rig.find("Yes");
    assert_eq!((&*document.title, &*document.text), ("#general: Release", "ana: Shall we ship?\n\nana: Yes"));
    assert_eq!(document.url.unwrap(), format!("https://discord.com/channels/900/{thread}"));
}

#[test]
fn a_post_follows_its_name_and_tags() {
    let mut rig = Rig::new();
    rig.configure(json!({"recentThreads": 0}));
    let forum = rig.fake().channel("help", 15);
    let post = rig.fake().thread(forum, "It crashes", 11);
    rig.fake().say(post, "on start");
    rig.refresh();
    rig.fake().get(post).tagged = true;
    rig.refresh();
    assert_eq!(rig.find("start").keywords, ["solved"]);
    rig.fake().get(post).name = "It crashed".into();
    rig.refresh();
    assert_eq!(rig.find("start").title, "#help: It crashed");
}

#[test]
fn late_replies_and_short_lived_threads_of_a_silent_channel_are_found() {
    let mut rig = Rig::new();
    let threads: Vec<u64> = (0..230).map(|_| rig.fake().thread(rig.general, "old", 11)).collect();
    for thread in &threads {
        rig.fake().say(*thread, "question");
        rig.fake().archive(*thread);
    }
    assert_eq!(rig.refresh().added, 230);

    rig.fake().get(threads[0]).archived = None;
    rig.fake().say(threads[0], "reopened");
    rig.fake().say(threads[1], "reopened and archived again");
    rig.fake().archive(threads[1]);
    let brief = rig.fake().thread(rig.general, "brief", 11);
    rig.fake().say(brief, "created and archived");
    rig.fake().archive(brief);
    let receipt = rig.refresh();
    assert_eq!((receipt.added, receipt.updated, receipt.requests.len()), (1, 2, 4 + 3 + 3));
    rig.assert_same_as_a_first_sync();
}

#[test]
fn a_thread_in_both_lists_or_in_neither_is_read_once() {
    let mut rig = Rig::new();
    let thread = rig.fake().thread(rig.general, "racing", 11);
    rig.fake().say(thread, "first");
    let active = rig.fake().answer("/guilds/900/threads/active");
    rig.fake().archive(thread);
    rig.meddle(move |target, answer| respond(if target.ends_with("/active") { active.clone() } else { answer }));
    assert_eq!(rig.refresh().delivered, 1);

    rig.fake().say(thread, "second");
    rig.meddle(|target, answer| {
        respond(if target.contains("/threads/") { (200, json!({"threads": []})) } else { answer })
    });
    rig.reconcile();
    assert_eq!(rig.texts(), ["ana: first\n\nana: second"]);
}

#[test]
fn an_edit_shows_in_a_recent_thread_and_when_one_is_archived() {
    let mut rig = Rig::new();
    rig.configure(json!({"recentThreads": 1}));
    let threads = [(); 2].map(|()| rig.fake().thread(rig.general, "thread", 11));
    let messages = threads.map(|thread| rig.fake().say(thread, "draft"));
    rig.refresh();
    rig.fake().edit(threads[0], messages[0], "older");
    rig.fake().edit(threads[1], messages[1], "newer");
    rig.refresh();
    assert_eq!(rig.texts(), ["ana: draft", "ana: newer"]);
    rig.fake().archive(threads[0]);
    rig.refresh();
    assert_eq!(rig.texts(), ["ana: older", "ana: newer"]);
}

#[test]
fn a_long_thread_grows_without_being_read_again() {
    let mut rig = Rig::new();
    let thread = rig.fake().thread(rig.general, "long", 11);
    let ids = rig.chatter(thread, 1000);
    rig.refresh();
    rig.fake().say(thread, "latest");
    assert_eq!(rig.refresh().requests.len(), 4 + 3 + 2);
    rig.assert_same_as_a_first_sync();
    rig.fake().delete(thread, ids[3]);
    rig.reconcile();
    assert_eq!(rig.find("latest").metadata["messages"], 1000);
}

#[test]
fn a_deleted_thread_goes_and_a_hidden_one_stays() {
    let mut rig = Rig::new();
    let [active, archived, hidden] = ["active", "archived", "hidden"].map(|name| {
        let thread = rig.fake().thread(rig.general, name, 11);
        rig.fake().say(thread, name);
        thread
    });
    rig.fake().archive(archived);
    rig.refresh();
    rig.fake().channels.retain(|id, _| ![active, archived].contains(id));
    rig.refresh();
    assert_eq!(rig.texts(), ["ana: archived", "ana: hidden"]);
    rig.fake().get(hidden).access = Access::Hidden;
    assert_eq!(reasons(&rig.host.reconcile()), ["forbidden-thread"]);
    assert_eq!(rig.texts(), ["ana: hidden"]);
}

#[test]
fn a_thread_is_read_although_its_channel_is_not() {
    for access in [Access::Denied, Access::Hidden] {
        let mut rig = Rig::new();
        let thread = rig.fake().thread(rig.general, "open", 11);
        rig.fake().say(thread, "readable");
        rig.fake().get(rig.general).access = access;
        assert_eq!(reasons(&rig.host.refresh()), ["forbidden-channel"]);
        assert!(paths(&rig.find("readable").placement.scopes).contains(&format!("channels/{}", rig.general)));
    }
}

#[test]
fn private_threads_are_those_joined_or_all_for_a_manager() {
    let mut rig = Rig::new();
    for number in 0..120 {
        let thread = rig.fake().thread(rig.general, "ticket", 12);
        rig.fake().say(thread, "private");
        rig.fake().archive(thread);
        rig.fake().get(thread).joined = number >= 10;
    }
    assert_eq!(rig.refresh().added, 110);
    rig.fake().manages_threads = true;
    assert_eq!(rig.reconcile().added, 10);
    rig.fake().get(rig.general).kind = 5;
    assert_eq!(rig.reconcile().deleted, 0);
}
