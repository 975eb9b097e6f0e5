//! The token and the export of a whole Enterprise Grid organization.

use autorag_sdk::testing::Host;
use serde_json::{Value, json};

use super::{
    exports::{export, said, unpack},
    fake::*,
    texts,
};
use crate::Slack;

/// `#general` is shared, and `#sales` and Cy are in the second workspace only. The third is closed to the app.
fn organization(teams: Value) -> Fake {
    let slack = Fake::new();
    slack.say(60, "for all");
    slack.add("C2", 30, json!({"user": "W3", "text": "for sales"}));
    slack.fail(move |method, query| {
        let (general, sales) = (json!({"id": "C1", "name": "general"}), json!({"id": "C2", "name": "sales"}));
        Some(match (method, query.get("team_id").map(String::as_str)) {
            ("auth.test", _) => answer(json!({"ok": true, "is_enterprise_install": true})),
            ("auth.teams.list", _) => answer(json!({"ok": true, "teams": teams})),
            ("conversations.list" | "users.list", None) => refusal("missing_argument"),
            (_, Some("T3")) => refusal("team_access_not_granted"),
            ("conversations.list", Some("T2")) => answer(json!({"ok": true, "channels": [general, sales]})),
            ("users.list", Some("T2")) => answer(json!({"ok": true, "members": [{"id": "W3", "name": "cy"}]})),
            _ => return None,
        })
    });
    slack
}

#[test]
fn each_workspace_is_listed_and_a_shared_channel_is_read_once() {
    let mut host = organization(json!([{"id": "T1"}, {"id": "T3"}, {"id": "T2"}])).host(json!({}));
    let receipt = host.refresh();
    assert_eq!((receipt.unread["access-denied"], calls(&receipt, "history")), (1, 2));
    assert_eq!(texts(&host), ["for all", "cy: for sales"]);
}

#[test]
fn an_app_in_no_workspace_is_told_so() {
    let receipt = organization(json!([])).host(json!({})).refresh();
    assert_eq!(receipt.errors[0].reason.as_deref(), Some("no-workspace"));
}

#[test]
fn an_export_has_shared_channels_at_its_top_and_a_folder_for_each_workspace() {
    let files = export(&[
        ("org_users.json", json!([{"id": "U7", "name": "cy", "enterprise_user": {"id": "W7"}}])),
        ("general/2024-10-04.json", json!([said(2, "for all")])),
        ("teams/sales/channels.json", json!([{"id": "C2", "name": "general"}])),
        ("teams/sales/general/2024-10-04.json", json!([{"ts": ts(1), "user": "W7", "text": "for sales"}])),
    ]);
    let folder = tempfile::tempdir().unwrap();
    unpack(folder.path(), &files);
    let mut host = Host::<Slack>::new(json!({"exportPath": folder.path()}));
    assert!(host.refresh().complete());
    assert_eq!(texts(&host), ["for all", "cy: for sales"]);
}
