//! Which channels are indexed, and where their documents lie.

use autorag_sdk::testing::Host;
use serde_json::json;

use super::{Rig, fake::*, paths, reasons};
use crate::Discord;

fn two_channels() -> (Rig, u64) {
    let rig = Rig::new();
    let notices = rig.fake().channel("공지", 0);
    rig.say("hello");
    rig.fake().say(notices, "회의");
    (rig, notices)
}

#[test]
fn a_rename_carries_documents_along_and_keeps_the_old_name_for_denials() {
    let (mut rig, notices) = two_channels();
    rig.chatter(notices, 300);
    rig.refresh();
    assert_eq!(paths(&rig.find("회의").placement.scopes), [format!("channels/{notices}"), "channels/공지".into()]);
    rig.fake().get(notices).name = "알림".into();
    rig.refresh();
    let placement = rig.find("회의").placement;
    assert_eq!(paths(&placement.scopes), [format!("channels/{notices}"), "channels/알림".into()]);
    assert_eq!(paths(&placement.former_scopes), ["channels/공지"]);
}

#[test]
fn a_private_thread_is_denied_with_its_channel_and_not_granted_with_it() {
    let mut rig = Rig::new();
    let general = rig.general;
    let thread = rig.fake().thread(general, "ticket", 12);
    rig.fake().say(thread, "secret");
    rig.say(&format!("see <#{thread}>"));
    rig.refresh();
    assert!(!rig.has("ticket"));
    rig.fake().archive(thread);
    rig.refresh();
    rig.fake().get(general).name = "lobby".into();
    rig.refresh();
    let placement = rig.find("secret").placement;
    assert_eq!(paths(&placement.scopes), [&format!("private-threads/{general}"), "private-threads/lobby"]);
    let denying = [&format!("channels/{general}"), "channels/general", "channels/lobby", "private-threads/general"];
    assert_eq!(paths(&placement.former_scopes), denying);
}

#[test]
fn channels_are_chosen_by_name_or_id() {
    let (source, notices) = two_channels();
    for keys in [
        json!({"channels": ["#\u{1100}\u{1169}\u{11bc}\u{110c}\u{1175}"]}),
        json!({"channels": [notices.to_string()]}),
        json!({"excludeChannels": ["General"]}),
    ] {
        let mut rig = source.twin();
        rig.refresh();
        rig.configure(keys);
        assert_eq!(rig.refresh().deleted, 1);
        assert_eq!(rig.texts(), ["ana: 회의"]);
    }
}

#[test]
fn a_rename_neither_drops_a_chosen_channel_nor_admits_an_excluded_one() {
    for keys in [json!({"channels": ["공지"]}), json!({"excludeChannels": ["general"]})] {
        let (mut rig, _) = two_channels();
        rig.configure(keys);
        rig.refresh();
        rig.fake().channels.values_mut().for_each(|channel| channel.name.push('2'));
        rig.refresh();
        assert_eq!(rig.texts(), ["ana: 회의"]);
    }
}

#[test]
fn a_mistyped_channel_is_reported_and_deletes_nothing() {
    for channels in [json!(["공지", "genral"]), json!(["genral"])] {
        let (mut rig, _) = two_channels();
        rig.refresh();
        rig.configure(json!({"channels": channels}));
        let receipt = rig.host.refresh();
        assert_eq!((reasons(&receipt), receipt.deleted), (vec!["unknown-channel"], 0));
    }
}

#[test]
fn a_deleted_channel_goes_and_a_hidden_one_stays() {
    let (mut rig, notices) = two_channels();
    rig.refresh();
    rig.fake().get(notices).access = Access::Hidden;
    let receipt = rig.host.refresh();
    assert_eq!((receipt.complete(), receipt.deleted), (false, 0));
    rig.fake().channels.remove(&notices);
    assert_eq!(rig.refresh().deleted, 1);
}

#[test]
fn config_mistakes_name_their_key() {
    for (config, key) in [
        (json!({}), "guildId"),
        (json!({"guildId": "My server"}), "guildId"),
        (json!({"guildId": 900}), "guildId"),
        (json!({"guildId": "900", "channels": ["a", "#"]}), "channels[1]"),
        (json!({"guildId": "900", "maxPages": 0}), "maxPages"),
        (json!({"exportPath": []}), "exportPath"),
    ] {
        assert_eq!(Host::<Discord>::new(config).check().unwrap_err().key, key);
    }
}
