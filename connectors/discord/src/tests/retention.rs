//! Purges, config edits, and what every receipt counts.

use serde_json::json;

use super::{Rig, fake::*};

#[test]
fn a_purged_message_never_returns_and_new_ones_arrive() {
    let mut rig = Rig::new();
    let general = rig.general;
    let (first, second) = (rig.say("walrus"), rig.say("narwhal"));
    let thread = rig.fake().thread(general, "Layoffs", 11);
    rig.chatter(thread, 250);
    rig.refresh();
    assert!(rig.host.saved_text().contains("remark 1"), "the start of a long thread is saved");
    rig.host.purge(&format!("{general}-{first}")).purge(&format!("{general}-thread-{thread}"));
    assert!(!rig.host.saved_text().contains("remark"));

    rig.fake().delete(general, first);
    rig.fake().thread_from(general, second, "About that");
    rig.fake().say(second, "answer");
    rig.fake().say(thread, "late");
    rig.refresh();
    for _ in 0..2 {
        let mut texts = rig.texts();
        texts.sort();
        assert_eq!(texts, ["ana: answer", "ana: late"]);
        assert_eq!(rig.find("late").title, "#general: late");
        assert!(rig.host.force().complete());
    }
    assert!(["walrus", "narwhal", "remark", "Layoffs"].iter().all(|word| !rig.host.saved_text().contains(word)));
}

#[test]
fn a_channel_that_cannot_be_read_again_outlasts_its_exclusion() {
    let mut rig = Rig::new();
    let closed = rig.fake().channel("closed", 0);
    rig.fake().say(closed, "history");
    rig.refresh();
    rig.fake().get(closed).access = Access::Denied;
    rig.host.refresh();
    rig.configure(json!({"excludeChannels": ["closed"]}));
    assert_eq!(rig.host.refresh().orphaned, [closed.to_string()]);
    assert!(rig.has("history"));
}

#[test]
fn old_notices_count_in_every_receipt() {
    let mut rig = Rig::new();
    let general = rig.general;
    rig.fake().post(general, json!({"type": 7}));
    rig.chatter(general, 300);
    rig.fake().post(general, json!({"type": 7}));
    let receipts = [rig.refresh(), rig.refresh(), rig.reconcile(), rig.refresh()];
    assert_eq!(receipts.map(|receipt| receipt.ignored["notice"]), [2; 4]);
}
