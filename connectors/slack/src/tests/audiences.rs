//! Mirrored permissions.

use autorag_sdk::testing::Host;
use serde_json::{Value, json};

use super::fake::*;
use crate::Slack;

const AVA_AND_BO: &str = "account:U1 account:U2 ava@acme.test bo@acme.test";

fn user(id: &str, name: &str, more: Value) -> Value {
    let mut user = json!({"id": id, "team_id": "T1", "name": name, "profile": {"email": format!("{name}@acme.test")}});
    user.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    user
}

/// Ava, whose token it is, and Bo. Both are in `#board` (`C2`).
fn workspace() -> (Fake, Host<Slack>) {
    let slack = Fake::new();
    slack.get().users = vec![user("U1", "ava", json!({"is_email_confirmed": true})), user("U2", "bo", json!({}))];
    slack.get().channels = vec![
        json!({"id": "C1", "name": "general", "is_private": false, "context_team_id": "T1"}),
        json!({"id": "C2", "name": "board", "is_private": true}),
    ];
    join(&slack, "C2", &["U1", "U2"]);
    let host = slack.host(json!({"includeDms": true}));
    (slack, host)
}

fn join(slack: &Fake, channel: &str, users: &[&str]) {
    slack.get().members.insert(channel.to_owned(), users.iter().map(|id| json!(id)).collect());
}

#[test]
fn leaving_a_channel_or_making_it_private_rewrites_no_document() {
    let (slack, mut host) = workspace();
    slack.add("C2", 60, json!({"user": "U1", "text": "salaries"}));
    assert_eq!(calls(&host.refresh(), "conversations.members"), 0);
    assert_eq!(host.documents()[0].details.audiences, ["channel:C2"]);
    let receipt = host.refresh_audiences();
    assert!(receipt.complete(), "{receipt:?}");
    assert_eq!(calls(&receipt, "conversations.members"), 1);
    assert_eq!([host.members("channel:C1"), host.members("channel:C2")], [AVA_AND_BO; 2]);

    join(&slack, "C2", &["U1"]);
    slack.get().channels[0]["is_private"] = true.into();
    host.refresh_audiences();
    assert_eq!([host.members("channel:C1"), host.members("channel:C2")], ["", "account:U1 ava@acme.test"]);
    assert_eq!(host.refresh().delivered, 0);
}

#[test]
fn guests_read_their_channels_and_outsiders_nothing() {
    let (slack, mut host) = workspace();
    slack.get().users.extend([
        user("U3", "guest", json!({"is_restricted": true})),
        user("U4", "single", json!({"is_ultra_restricted": true})),
        user("U5", "left", json!({"deleted": true})),
        user("U6", "bot", json!({"is_bot": true})),
        user("U7", "stranger", json!({"is_stranger": true})),
        user("U8", "partner", json!({"team_id": "T9"})),
        user("U9", "invited", json!({"is_invited_user": true})),
        user("W1", "moved", json!({"enterprise_user": {"teams": ["T2"]}})),
        user("USLACKBOT", "slackbot", json!({})),
    ]);
    join(&slack, "C1", &["U3", "U5", "U8"]);
    join(&slack, "C2", &["U4", "U5", "U6", "U7", "U8", "U9", "W1", "USLACKBOT", "UNLISTED"]);
    host.refresh_audiences();
    assert_eq!(
        host.members("channel:C1"),
        "account:U1 account:U2 account:U3 ava@acme.test bo@acme.test guest@acme.test"
    );
    assert_eq!(host.members("channel:C2"), "account:U4 single@acme.test");
}

#[test]
fn an_address_counts_unless_it_is_unconfirmed_and_a_missing_scope_is_named() {
    let (slack, mut host) = workspace();
    slack.get().users[1]["is_email_confirmed"] = false.into();
    assert_eq!(host.refresh_audiences().ignored["no-address"], 1);
    assert_eq!(host.members("channel:C1"), "account:U1 account:U2 ava@acme.test");
    slack.get().users[0]["profile"] = json!({});
    assert_eq!(host.refresh_audiences().unread["email-scope"], 2);
}

#[test]
fn direct_chats_and_channels_that_are_not_plainly_public_are_for_their_members() {
    let (slack, mut host) = workspace();
    slack.get().users.push(user("U3", "cy", json!({})));
    slack.get().channels = vec![
        json!({"id": "D1", "is_im": true, "user": "U2"}),
        json!({"id": "C3", "is_mpim": true, "is_private": false}),
        json!({"id": "C4", "name": "unsaid"}),
        json!({"id": "C5", "name": "theirs", "is_private": false, "context_team_id": "T2"}),
    ];
    ["C3", "C4", "C5"].iter().for_each(|channel| join(&slack, channel, &["U1", "U2"]));
    host.refresh_audiences();
    assert_eq!(["D1", "C3", "C4", "C5"].map(|id| host.members(&format!("channel:{id}"))), [AVA_AND_BO; 4]);
}

#[test]
fn a_member_list_that_fails_halfway_admits_nobody_and_stops_no_other() {
    let cut_off = answer(json!({"ok": true, "members": ["U2"], "has_more": true}));
    for failure in [refusal("internal_error"), refusal("channel_not_found"), answer(json!({"ok": true})), cut_off] {
        let (slack, mut host) = workspace();
        slack.get().page_size = 1;
        host.refresh_audiences();
        assert_eq!(host.members("channel:C2"), AVA_AND_BO);
        slack.fail(move |method, query| {
            (method == "conversations.members" && query.contains_key("cursor")).then(|| failure.clone())
        });
        assert_eq!(host.refresh_audiences().unread["members-unlisted"], 1);
        assert_eq!([host.members("channel:C1"), host.members("channel:C2")], [AVA_AND_BO, ""]);
    }
}

#[test]
fn half_a_list_of_people_is_no_answer() {
    let (slack, mut host) = workspace();
    slack.get().page_size = 1;
    slack
        .fail(|method, query| (method == "users.list" && query.contains_key("cursor")).then(|| refusal("fatal_error")));
    assert_eq!(host.refresh_audiences().errors[0].reason.as_deref(), Some("slack-down"));
    assert_eq!(host.members("channel:C1"), "");
}

#[test]
fn on_a_grid_a_public_channel_is_open_to_its_own_workspaces() {
    let (slack, mut host) = workspace();
    join(&slack, "C2", &["U1", "U2", "W3"]);
    slack.fail(|method, query| {
        let cy = user("W3", "cy", json!({"enterprise_user": {"teams": ["T2"]}}));
        let shared = json!({"id": "C1", "is_private": false, "context_team_id": "T1", "shared_team_ids": ["T1", "T2"]});
        let sales = json!({"id": "C3", "is_private": false, "context_team_id": "T2"});
        Some(answer(match (method, query.get("team_id").map(String::as_str)) {
            ("auth.test", _) => json!({"ok": true, "is_enterprise_install": true, "team_id": "E1"}),
            ("auth.teams.list", _) => json!({"ok": true, "teams": [{"id": "T1"}, {"id": "T2"}, {"id": "T3"}]}),
            (_, Some("T3")) => return Some(refusal("team_access_not_granted")),
            ("users.list", Some("T2")) => json!({"ok": true, "members": [cy]}),
            ("conversations.list", Some("T2")) => json!({"ok": true, "channels": [shared, sales]}),
            _ => return None,
        }))
    });
    assert_eq!(host.refresh_audiences().unread["access-denied"], 1);
    assert_eq!(host.members("channel:C2"), AVA_AND_BO, "Cy is no longer in its workspace");
    assert_eq!(host.members("channel:C3"), "account:W3 cy@acme.test");
    assert_eq!(host.members("channel:C1"), "account:U1 account:U2 account:W3 ava@acme.test bo@acme.test cy@acme.test");
}
