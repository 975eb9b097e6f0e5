//! Purges, config edits, and what every receipt counts.

use serde_json::json;

use super::{
    exports::{export, said, unpack},
    fake::*,
    find, texts,
};

#[test]
fn a_purged_message_never_returns_and_new_ones_arrive() {
    let slack = Fake::new();
    let [first, second, _] = [(900, "walrus"), (800, "narwhal"), (700, "seal")].map(|(ago, text)| slack.say(ago, text));
    let root = slack.say(DAY, "ocelot");
    slack.reply(&root, DAY - 9, "lemur");
    let mut host = slack.synced();
    host.purge(&format!("C1-{first}")).purge(&format!("C1-thread-{root}"));

    slack.delete(&first);
    slack.reply(&second, 30, "answer");
    slack.reply(&root, 20, "late");
    slack.say(10, "news");
    for receipt in [host.refresh(), host.reconcile(), host.force()] {
        assert_eq!((receipt.complete(), receipt.deleted), (true, 0));
    }
    assert_eq!(texts(&host), ["late", "answer", "news"]);
    assert_eq!(find(&host, "late").title, "#general: late");
}

#[test]
fn what_a_failed_sync_delivered_stays_purged() {
    let slack = Fake::new();
    let roots = [2 * HOUR, HOUR].map(|ago| slack.say(ago, "root"));
    slack.reply(&roots[0], 9, "one");
    slack.reply(&roots[1], 8, "two");
    let mut host = slack.synced();
    slack.reply(&roots[1], 7, "walrus");
    slack.reply(&roots[0], 6, "three");
    let failing = roots[0].clone();
    slack.fail(move |_, query| (query.get("ts") == Some(&failing)).then(|| refusal("ratelimited")));
    assert!(!host.refresh().complete());
    let id = find(&host, "walrus").id;
    slack.recover();
    assert!(host.purge(&id).refresh().complete());
    assert_eq!(texts(&host), ["root|one|three"]);
}

#[test]
fn a_free_plan_loses_nothing_by_an_exclusion_or_by_deleting_what_it_hid() {
    let slack = Fake::new();
    slack.say(100 * DAY, "old");
    slack.say(DAY, "new");
    let mut host = slack.synced();
    slack.get().hidden_before = Some(ts(90 * DAY));
    assert_eq!(host.set_config(json!({"excludeChannels": ["general"]})).refresh().orphaned, ["C1"]);
    host.set_config(json!({}));
    assert_eq!([host.reconcile(), host.refresh()].map(|receipt| receipt.ignored["hidden-history"]), [1, 1]);

    slack.delete(&ts(100 * DAY));
    slack.get().hidden_before = None;
    assert!(host.reconcile().complete());
    assert_eq!(host.set_config(json!({"excludeChannels": ["general"]})).refresh().orphaned, ["C1"]);
    assert_eq!(texts(&host), ["old", "new"]);
}

#[test]
fn switching_between_exports_and_the_api_loses_and_repeats_nothing() {
    let (slack, folder) = (Fake::new(), tempfile::tempdir().unwrap());
    let exported = json!([said(9 * DAY, "expired"), said(900, "only exported"), said(800, "both")]);
    unpack(folder.path(), &export(&[("general/2024-10-04.json", exported)]));
    slack.say(800, "both");
    slack.say(700, "only live");
    let (exports, api) = (json!({"exportPath": folder.path()}), json!({}));
    for (first, second, expected) in [
        (&exports, &api, ["expired", "only exported|both", "only live"]),
        (&api, &exports, ["expired", "only exported", "both|only live"]),
    ] {
        let mut host = slack.host(json!({}));
        for config in [first, second, first, second] {
            assert!(host.set_config(config.clone()).refresh().complete() && host.reconcile().complete());
        }
        assert_eq!(texts(&host), expected);
        let mut excluding = second.clone();
        excluding["excludeChannels"] = json!(["general"]);
        assert_eq!(host.set_config(excluding).refresh().orphaned, ["C1"]);
    }
}

#[test]
fn notices_count_in_every_receipt() {
    let (slack, folder) = (Fake::new(), tempfile::tempdir().unwrap());
    let join = json!({"ts": ts(50 * DAY), "subtype": "channel_join"});
    slack.add("C1", 50 * DAY, join.clone());
    slack.say(DAY, "hello");
    unpack(folder.path(), &export(&[("general/2024-08-15.json", json!([join]))]));
    for config in [json!({}), json!({"exportPath": folder.path()})] {
        let mut host = slack.host(config);
        let receipts = [host.refresh(), host.refresh(), host.reconcile(), host.force(), host.refresh()];
        assert_eq!(receipts.map(|receipt| receipt.ignored["notice"]), [1; 5]);
    }
}
