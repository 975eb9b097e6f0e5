//! Which channels are read, their scopes, and the names of people.

use serde_json::json;

use super::{fake::*, find, scopes, texts};

fn every_kind() -> Fake {
    let slack = Fake::new();
    slack.get().channels.extend([
        json!({"id": "C2", "name": "공지", "is_archived": true}),
        json!({"id": "C3", "name": "board", "is_private": true}),
        json!({"id": "C4", "name": "mpdm-ava--bo-1", "is_private": true, "is_mpim": true}),
        json!({"id": "D5", "is_im": true, "user": "U2"}),
    ]);
    for (ago, id) in (1..).zip(["D5", "C4", "C3", "C2", "C1"]) {
        slack.add(id, ago, json!({"user": "U1", "text": id}));
    }
    slack
}

#[test]
fn private_channels_and_direct_messages_lie_apart_and_the_latter_need_opting_in() {
    let mut host = every_kind().synced();
    assert_eq!(texts(&host), ["C1", "C2", "C3"]);
    assert_eq!(host.set_config(json!({"includeDms": true})).refresh().delivered, 2);
    for (id, title, expected) in [
        ("C2", "#공지: C2", ["channels/C2", "channels/공지"]),
        ("C3", "#board: C3", ["private-channels/C3", "private-channels/board"]),
        ("C4", "@ava, @bo: C4", ["dms/C4", "dms/mpdm-ava--bo-1"]),
        ("D5", "@bo: D5", ["dms/D5", "dms/bo"]),
    ] {
        let document = find(&host, id);
        assert_eq!(
            (&*document.title, scopes(&document.placement.scopes)),
            (title, expected.map(String::from).to_vec())
        );
    }
    assert!(host.set_config(json!({"includePrivateChannels": false})).refresh().complete());
    assert_eq!(texts(&host), ["C1", "C2"]);
}

#[test]
fn a_rename_or_a_turn_to_private_carries_documents_and_the_selection() {
    let slack = every_kind();
    let mut host = slack.host(json!({"channels": ["#General", "C2", "board"], "excludeChannels": ["board"]}));
    host.refresh();
    slack.get().channels[0] = json!({"id": "C1", "name": "inner", "is_private": true});
    slack.get().channels[2]["name"] = "directors".into();
    assert!(host.refresh().complete());
    assert_eq!(texts(&host), ["C1", "C2"]);
    let document = find(&host, "C1");
    assert_eq!(document.title, "#inner: C1");
    assert_eq!(scopes(&document.placement.scopes), ["private-channels/C1", "private-channels/inner"]);
    assert_eq!(scopes(&document.placement.former_scopes), ["channels/C1", "channels/general"]);
}

#[test]
fn only_the_config_removes_a_channel_and_a_typo_in_it_does_not() {
    let slack = every_kind();
    let mut host = slack.synced();
    slack.get().channels.remove(2);
    assert_eq!(host.refresh().orphaned, ["C3"]);
    let receipt = host.set_config(json!({"channels": ["genral"]})).refresh();
    assert_eq!((receipt.unread["unknown-channel"], receipt.deleted), (1, 0));
    assert!(host.set_config(json!({"channels": ["general"]})).refresh().complete());
    assert_eq!(texts(&host), ["C1"]);
}

#[test]
fn a_bot_spends_no_request_on_channels_it_has_not_joined_and_a_user_reads_them() {
    let slack = every_kind();
    slack.get().channels[1]["is_member"] = false.into();
    let mut host = slack.synced();
    slack.get().is_bot = true;
    let receipt = host.force();
    assert_eq!((receipt.unread["not-in-channel"], calls(&receipt, "history"), host.documents().len()), (1, 2, 3));
}

#[test]
fn a_missing_scope_costs_only_its_kind_of_channel() {
    let slack = every_kind();
    slack.fail(|_, query| {
        query.get("types").is_some_and(|types| types.contains("private")).then(|| refusal("missing_scope"))
    });
    let mut host = slack.host(json!({}));
    assert_eq!(host.refresh().unread["private-scope"], 1);
    assert_eq!(texts(&host), ["C1", "C2"]);
    slack.fail(|method, _| method.ends_with("s.list").then(|| refusal("missing_scope")));
    assert_eq!(host.refresh().errors[0].reason.as_deref(), Some("missing-scope"));
}

#[test]
fn people_outside_the_list_are_looked_up_once_and_private_names_stay_private() {
    let slack = every_kind();
    slack.add("C1", 0, json!({"user": "W9", "text": "<@W9> <@U404> <@U404> <#C2> <#C3|>"}));
    let mut host = slack.host(json!({}));
    assert_eq!([host.refresh(), host.force()].map(|receipt| calls(&receipt, "users.info")), [2, 0]);
    find(&host, "Guest Nine: @Guest Nine @U404 @U404 #공지 #C3");
}

#[test]
fn without_the_users_scope_ids_stand_in() {
    let slack = every_kind();
    slack.fail(|method, _| method.starts_with("users").then(|| refusal("missing_scope")));
    let mut host = slack.host(json!({}));
    let receipt = host.refresh();
    assert_eq!((receipt.complete(), receipt.ignored["users-scope"], calls(&receipt, "users.")), (true, 1, 1));
    find(&host, "U1: C1");
}

#[test]
fn a_long_list_of_people_is_read_once_a_day() {
    let slack = every_kind();
    slack.get().users.extend((0..1200).map(|index| json!({"id": format!("UX{index}"), "name": "someone"})));
    let mut host = slack.synced();
    assert_eq!(calls(&host.refresh(), "users.list"), 0);
    assert_eq!(calls(&host.set_now(autorag_sdk::Timestamp::from_seconds(NOW + DAY)).refresh(), "users.list"), 3);
}
