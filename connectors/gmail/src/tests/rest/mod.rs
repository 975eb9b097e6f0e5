mod budget;
mod failures;
mod fake;

use std::time::Duration;

use autorag_sdk::{Timestamp, testing::Receipt};
use serde_json::json;

use self::fake::{BASE_URL, start};
use super::*;

/// The ids of the messages that were downloaded, in order.
fn downloads(receipt: &Receipt) -> Vec<&str> {
    let paths = receipt.requests.iter().filter_map(|request| request.url.strip_suffix("?format=raw"));
    paths.filter_map(|path| path.rsplit('/').next()).collect()
}

#[test]
fn the_first_sync_goes_newest_first_and_leaves_out_junk() {
    let (mut host, account) = start(json!({}));
    for (id, label) in
        [("a", "INBOX"), ("b", "SPAM"), ("c", "Label_1"), ("d", "TRASH"), ("e", "SENT"), ("f", "Label_2")]
    {
        account.borrow_mut().add(id, &[label]);
    }
    account.borrow_mut().add("g", &[]);
    account.borrow_mut().message("c").raw = b"Subject: c\r\n\r\n???>>>~~~ \xED\x95\x9C".to_vec();
    let receipt = whole(host.refresh());
    assert_eq!(downloads(&receipt), ["g", "f", "e", "c", "a"]);
    assert_eq!(receipt.ignored, [("spam".into(), 1), ("trash".into(), 1)].into());
    assert_eq!(scopes(&host, "g"), ["labels/all"]);
    assert_eq!(scopes(&host, "c"), ["labels/Label_1", "labels/Work/Acme", "labels/all"]);
    let document = find(&host, "c");
    assert_eq!((document.id.as_str(), document.text.as_str()), ("c", "???>>>~~~ 한"));
    assert_eq!(document.placement.labels, ["Work/Acme"]);
    assert_eq!(document.url.unwrap(), "https://mail.google.com/mail/?authuser=mira%2B1%40example.org#all/c");
    assert_eq!(document.created, Timestamp::parse("2026-03-02T01:15:00Z"));
    assert_eq!(document.metadata["threadId"], "t");
    let again = whole(host.refresh());
    assert_eq!((again.requests.len(), &again.ignored), (3, &receipt.ignored), "labels, profile and history");
}

#[test]
fn history_brings_each_change_and_downloads_only_what_is_new() {
    for tells_labels in [true, false] {
        let (mut host, account) = start(json!({}));
        ["filed", "trashed", "deleted"].iter().for_each(|id| account.borrow_mut().add(id, &["INBOX"]));
        account.borrow_mut().add("restored", &["TRASH"]);
        whole(host.refresh());
        {
            let mut account = account.borrow_mut();
            account.tells_labels = tells_labels;
            account.label("filed", "Label_2");
            account.unlabel("filed", "INBOX");
            account.label("trashed", "TRASH");
            account.delete("deleted");
            account.unlabel("restored", "TRASH");
            account.add("draft", &[]);
            account.delete("draft");
            account.add("spam", &["SPAM"]);
            account.add("new", &["INBOX"]);
        }
        let receipt = whole(host.refresh());
        assert_eq!(
            downloads(&receipt),
            if tells_labels { &["new", "restored"][..] } else { &["new", "spam", "restored"] }
        );
        assert_eq!(titles(&host), ["filed", "new", "restored"]);
        assert_eq!(scopes(&host, "filed"), ["labels/Label_2", "labels/all", "labels/영수증"]);
        for again in [host.refresh(), host.reconcile()].map(whole) {
            assert_eq!((again.delivered, again.ignored), (0, [("spam".into(), 1), ("trash".into(), 1)].into()));
        }
    }
}

#[test]
fn an_expired_history_id_takes_a_pass_that_downloads_nothing_twice() {
    let (mut host, account) = start(json!({}));
    ["a", "b", "c", "d"].iter().for_each(|id| account.borrow_mut().add(id, &["INBOX"]));
    whole(host.refresh());
    account.borrow_mut().label("a", "Label_1");
    account.borrow_mut().unlabel("a", "INBOX");
    account.borrow_mut().label("b", "TRASH");
    account.borrow_mut().delete("c");
    account.borrow_mut().add("e", &[]);
    account.borrow_mut().expire_history();
    assert_eq!(downloads(&whole(host.refresh())), ["e"]);
    assert_eq!(titles(&host), ["a", "d", "e"]);
    assert_eq!(scopes(&host, "a"), ["labels/Label_1", "labels/Work/Acme", "labels/all"]);

    account.borrow_mut().unlabel("b", "TRASH");
    assert_eq!(downloads(&whole(host.refresh())), ["b"]);
    assert!(downloads(&whole(host.reconcile())).is_empty());
    assert_eq!(downloads(&whole(host.force())).len(), 4);
}

#[test]
fn a_renamed_label_carries_its_mail_and_a_deleted_one_lets_go() {
    let (mut host, account) = start(json!({}));
    account.borrow_mut().add("a", &["Label_1", "Label_2"]);
    whole(host.refresh());
    account.borrow_mut().labels.insert("Label_1".into(), "Label_9".into());
    account.borrow_mut().labels.remove("Label_2");
    assert!(downloads(&whole(host.refresh())).is_empty());
    assert_eq!(scopes(&host, "a"), ["labels/Label_1", "labels/all", "labels/name:Label_9"]);
    account.borrow_mut().add("b", &["Label_1"]);
    whole(host.refresh());
    for title in ["a", "b"] {
        assert_eq!(joined(&find(&host, title).placement.former_scopes), ["labels/Work/Acme"]);
    }
}

#[test]
fn history_obeys_the_labels_and_query_of_the_config() {
    let (mut host, account) = start(json!({"labelIds": ["work/acme"], "query": "bill"}));
    account.borrow_mut().add("bill1", &["Label_1"]);
    account.borrow_mut().add("bill2", &["INBOX"]);
    account.borrow_mut().add("chat1", &["Label_1"]);
    assert_eq!(downloads(&whole(host.refresh())), ["bill1"]);
    assert_eq!(whole(host.refresh()).requests.len(), 3);
    account.borrow_mut().unlabel("bill1", "Label_1");
    account.borrow_mut().label("bill2", "Label_1");
    account.borrow_mut().add("chat2", &["Label_1"]);
    assert_eq!(downloads(&whole(host.refresh())), ["bill2"]);
    assert_eq!(titles(&host), ["bill2"]);
}

#[test]
fn another_selection_downloads_only_what_it_adds() {
    let (mut host, account) = start(json!({"labelIds": ["INBOX"]}));
    for (id, label) in [("a", "INBOX"), ("b", "SENT"), ("c", "TRASH"), ("d", "SPAM")] {
        account.borrow_mut().add(id, &[label]);
    }
    whole(host.refresh());
    host.set_config(json!({"baseUrl": BASE_URL, "includeTrash": true}));
    assert_eq!(downloads(&whole(host.refresh())), ["c", "b"]);
    host.set_config(json!({"baseUrl": BASE_URL, "labelIds": ["SPAM"]}));
    whole(host.refresh());
    assert_eq!(titles(&host), ["d"]);
}

#[test]
fn a_capped_pass_goes_on_and_does_not_hold_up_new_mail() {
    let (mut host, account) = start(json!({"maxPages": 1}));
    (1..=8).for_each(|number| account.borrow_mut().add(&format!("m{number}"), &["INBOX"]));
    assert_eq!(host.refresh().unread, [("max-pages".into(), 5)].into());
    account.borrow_mut().add("new", &["INBOX"]);
    account.borrow_mut().label("m8", "Label_2");
    assert_eq!(downloads(&host.refresh()), ["new", "m5", "m4"]);
    whole(host.refresh());
    assert_eq!(titles(&host).len(), 9);
    assert!(scopes(&host, "m8").contains(&"labels/영수증".into()));
}

#[test]
fn the_pace_is_kept() {
    let (mut host, account) = start(json!({"messagesPerMinute": 30}));
    ["a", "b"].iter().for_each(|id| account.borrow_mut().add(id, &[]));
    assert_eq!(whole(host.set_now(Timestamp::from_seconds(0)).refresh()).throttles, [Duration::from_secs(2); 2]);
}

#[test]
fn a_crash_at_any_checkpoint_loses_nothing() {
    let first_sync = || {
        let (host, account) = start(json!({}));
        account.borrow_mut().page_size = 60;
        (0..130).for_each(|number| account.borrow_mut().add(&format!("m{number}"), &["INBOX"]));
        (host, account)
    };
    survives_each_crash(|| first_sync().0, 8);
    for expires in [false, true] {
        let later_sync = || {
            let (mut host, account) = first_sync();
            host.refresh();
            let mut account = account.borrow_mut();
            account.label("m1", "Label_1");
            account.labels.insert("Label_1".into(), "Clients".into());
            account.label("m2", "TRASH");
            account.delete("m3");
            (0..60).for_each(|number| account.add(&format!("n{number}"), &["Label_1"]));
            if expires {
                account.expire_history();
            }
            host
        };
        survives_each_crash(later_sync, 3);
    }
}

#[test]
fn mail_that_a_refused_sweep_keeps_has_its_labels() {
    let (mut host, account) = start(json!({}));
    account.borrow_mut().add("a", &["Label_1"]);
    whole(host.refresh());
    host.set_config(json!({"baseUrl": BASE_URL, "query": "typo"}));
    assert_eq!(failure(&host.refresh()), "would-empty");
    assert_eq!(scopes(&host, "a"), ["labels/Label_1", "labels/Work/Acme", "labels/all"]);
}

#[test]
fn mail_is_for_the_profiles_address_or_the_owners_and_does_not_pass_to_another_account() {
    let (mut host, account) = start(json!({}));
    account.borrow_mut().add("a", &["INBOX"]);
    whole(host.refresh());
    assert_eq!(readers(&mut host), "mira+1@example.org");
    host.set_config(json!({"baseUrl": BASE_URL, "owner": ["ava@example.org", "bo@example.org"]}));
    assert_eq!(readers(&mut host), "ava@example.org bo@example.org");
    assert_eq!(whole(host.refresh()).delivered, 0);
    let profile = r#"{"emailAddress": "cy@example.org", "historyId": "1"}"#;
    host.serve(move |_| Ok(autorag_sdk::http::Response::new(200, profile)));
    assert_eq!(readers(&mut host), "");
}
