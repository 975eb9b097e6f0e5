//! News goes first while a first sync or a reconcile is under way.

use std::time::Duration;

use autorag_sdk::{Timestamp, testing::Receipt};

use super::{Rig, fake::*, reasons, respond};

/// A long channel with its messages, and a forum with its archived posts. Each refresh takes one step of the backlog.
fn server() -> (Rig, Vec<u64>, u64, Vec<u64>) {
    let mut rig = Rig::new();
    let messages = rig.chatter(rig.general, 900);
    rig.fake().threads_per_page = Some(30);
    let forum = rig.fake().channel("help", 15);
    let posts = (0..90).map(|number| post(&rig, forum, &format!("question {number}."))).collect();
    rig.host.set_now(Timestamp::default()).set_interval(Duration::ZERO);
    (rig, messages, forum, posts)
}

fn post(rig: &Rig, forum: u64, text: &str) -> u64 {
    let post = rig.fake().thread(forum, "post", 11);
    rig.fake().say(post, text);
    rig.fake().archive(post);
    post
}

fn finish(rig: &mut Rig) -> Receipt {
    (0..40).map(|_| rig.host.refresh()).find(|receipt| receipt.paused.is_empty()).expect("the pass ends")
}

#[test]
fn a_pass_in_single_steps_shows_news_at_once_and_ends_as_an_unbroken_one_does() {
    let (mut rig, messages, forum, posts) = server();
    for (number, pass) in ["first sync", "reconcile"].into_iter().enumerate() {
        rig.fake().edit(rig.general, messages[700], pass);
        messages[number * 300..][..10].iter().for_each(|id| rig.fake().delete(rig.general, *id));
        rig.fake().channels.remove(&posts[number]);
        let (mut receipt, mut steps) = (rig.host.reconcile(), 0);
        assert!(rig.has("remark 899") && !rig.has(pass));
        while !receipt.complete() {
            steps += 1;
            let [said, posted, replied] = ["said", "posted", "replied"].map(|verb| format!("{verb} {number} {steps}."));
            rig.say(&said);
            post(&rig, forum, &posted);
            rig.fake().say(posts[2 + steps], &replied);
            rig.fake().archive(posts[2 + steps]);
            receipt = rig.host.refresh();
            assert!(rig.has(&said) && rig.has(&posted) && rig.has(&replied), "{pass}, step {steps}");
            assert!(reasons(&receipt).is_empty() && receipt.requests.len() < 50 && steps < 30, "{receipt:?}");
        }
        assert!(steps > 5);
        rig.assert_same_as_a_first_sync();
    }
}

#[test]
fn a_pause_deletes_nothing_that_the_pass_has_yet_to_read() {
    let (mut rig, messages, ..) = server();
    finish(&mut rig);
    let documents = rig.host.documents();
    rig.host.reconcile();
    for _ in 0..3 {
        assert!(!rig.host.refresh().paused.is_empty());
        assert_eq!(rig.host.documents(), documents);
    }
    messages[890..].iter().for_each(|id| rig.fake().delete(rig.general, *id));
    assert_eq!(rig.host.refresh().deleted, 1, "a recent deletion is news");
}

#[test]
fn a_backlog_that_is_always_rate_limited_says_so_and_holds_back_no_news() {
    let (mut rig, ..) = server();
    finish(&mut rig);
    rig.meddle(|target, answer| respond(if target.contains("after=0") { refusal(429, 0) } else { answer }));
    rig.host.reconcile();
    rig.say("news");
    let receipt = rig.host.refresh();
    assert_eq!((reasons(&receipt), receipt.deleted), (vec!["http-429"], 0));
    assert!(rig.has("news"));
}

#[test]
fn an_archived_thread_that_fails_counts_until_it_is_read() {
    let (mut rig, _, _, posts) = server();
    let failing = format!("/channels/{}/messages", posts[70]);
    rig.meddle(move |target, answer| respond(if target.starts_with(&failing) { refusal(500, 0) } else { answer }));
    assert_eq!(Vec::from_iter(finish(&mut rig).unread), [("http-500".into(), 1)]);
    rig.heal();
    assert_eq!(rig.refresh().added, 1);
}
