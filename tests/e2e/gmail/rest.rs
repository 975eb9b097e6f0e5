use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};

use super::*;
use crate::support::{Backlot, Emulate};

const TOKEN: &str = "google-test-token";

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn the_history_of_emulate_is_followed() {
    let message = |subject: &str| {
        json!({
            "id": subject, "user_email": "mira@example.org", "from": "joon@example.org", "to": "mira@example.org",
            "subject": subject, "body_text": format!("{subject} 회의는 내일입니다."), "label_ids": ["INBOX", "UNREAD"],
        })
    };
    let google =
        json!({"users": [{"email": "mira@example.org"}], "messages": (["filed", "trashed", "deleted"].map(message))});
    let emulate =
        Emulate::start("google", &json!({"tokens": {TOKEN: {"login": "mira@example.org"}}, "google": google}));
    let send = |method: &str, path: &str, body: Value| {
        emulate.send(TOKEN, method, &format!("/gmail/v1/users/me/{path}"), &body)
    };
    let mut workspace = workspace(json!({"baseUrl": format!("{}/gmail/v1", emulate.url)}));
    workspace.set_env("GMAIL_ACCESS_TOKEN", TOKEN);
    assert_eq!(whole(workspace.refresh())["added"], 3);
    assert_eq!(workspace.search("회의 label:UNREAD").len(), 3);
    assert_eq!(counts(&whole(workspace.refresh()))[..3], [0, 0, 0]);

    let label = send("POST", "labels", json!({"name": "업무/계약"}))["id"].as_str().unwrap().to_owned();
    send("POST", "messages/filed/modify", json!({"addLabelIds": [label], "removeLabelIds": ["INBOX"]}));
    send("POST", "messages/trashed/trash", json!({}));
    send("DELETE", "messages/deleted", json!({}));
    // "Subject: new", a blank line and "Hello."
    send("POST", "messages/import", json!({"raw": "U3ViamVjdDogbmV3DQoNCkhlbGxvLg", "labelIds": ["INBOX"]}));
    let output = workspace.run(&["refresh", "--json", "--verbose"]).expect_code(0);
    assert!(!output.stderr.contains("history id has expired") && !output.stderr.contains(TOKEN));
    assert_eq!(workspace.all_titles(), ["filed", "new"]);
    assert_eq!(
        workspace.scopes("filed"),
        [&format!("labels/{label}"), "labels/UNREAD", "labels/all", "labels/업무/계약"]
    );

    workspace.edit_config(|it| it["datasourceAccess"]["deniedScopes"] = json!(["/gmail/default/labels/업무"]));
    send("PATCH", &format!("labels/{label}"), json!({"name": "Misc"}));
    send("POST", "messages/trashed/untrash", json!({}));
    assert_eq!(whole(workspace.refresh())["documents"], 3);
    assert_eq!(workspace.all_titles(), ["new", "trashed"]);

    send("POST", "messages/import", json!({"raw": URL_SAFE_NO_PAD.encode(WITH_ATTACHMENT), "labelIds": ["INBOX"]}));
    gains_attachments(&workspace);
    workspace.assert_nowhere(TOKEN);
}

/// backlot has no history, so each refresh meets an expired history id. It also ignores `labelIds`.
#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn backlot_is_listed_again_when_history_has_expired() {
    let backlot = Backlot::bundled();
    let listing = backlot.get("/gmail/v1/users/me/messages?maxResults=500", Backlot::ADMIN_TOKEN);
    let listed = listing["messages"].as_array().unwrap().len();
    assert!(listed > 1);
    let mut workspace = workspace(json!({"baseUrl": backlot.url("/gmail/v1")}));
    assert!(workspace.run(&["health"]).expect_code(1).stderr.contains("GMAIL_ACCESS_TOKEN"));
    workspace.set_env("GMAIL_ACCESS_TOKEN", Backlot::ADMIN_TOKEN).run(&["health"]).expect_code(0);
    assert_eq!(whole(workspace.refresh())["added"], listed);
    for hit in workspace.documents() {
        let id = hit["documentId"].as_str().unwrap();
        let message = backlot.get(&format!("/gmail/v1/users/me/messages/{id}"), Backlot::ADMIN_TOKEN);
        let headers = message["payload"]["headers"].as_array().unwrap();
        assert_eq!(hit["title"], headers.iter().find(|header| header["name"] == "Subject").unwrap()["value"]);
        assert_eq!(hit["metadata"]["threadId"], message["threadId"]);
    }
    let output = workspace.run(&["refresh", "--json", "--verbose"]).expect_code(0);
    assert!(output.stderr.contains("history id has expired"));
    assert_eq!(counts(&whole(output.json()["datasources"][0].take())), [0, 0, 0, listed as u64]);
    assert_fails(workspace.set_env("GMAIL_ACCESS_TOKEN", "revoked"), "datasource-auth-error", "auth login");
    workspace.run(&["health"]).expect_code(1);
}
