//! `exportPath`, which needs no token.

use serde_json::{Value, json};

use super::{grant, message_count, text_of};
use crate::support::{Workspace, corpus, counts};

fn write_export(workspace: &Workspace, channel: &str, day: &str, messages: Value) {
    let _ = std::fs::remove_dir_all(workspace.path("export"));
    workspace.write("export/channels.json", json!([{"id": "C1", "name": channel, "creator": "U1"}]).to_string());
    workspace.write("export/users.json", json!([{"id": "U1", "real_name": "Ava"}]).to_string());
    workspace.write("export/integration_logs.json", "[]");
    workspace.write(&format!("export/{channel}/{day}.json"), messages.to_string());
}

#[test]
fn a_shorter_export_adds_to_the_last_and_a_rename_does_not_lift_a_denial() {
    let workspace = Workspace::empty();
    let root = json!({"ts": "1700000000.000100", "user": "U1", "text": "salary <https://files.test/a?t=xoxe-12-34>"});
    write_export(&workspace, "인사", "2023-11-14", json!([root]));
    workspace.run(&["init", "export"]).expect_code(0);
    assert_eq!(counts(&workspace.refresh()), [1, 0, 0, 0]);
    assert_eq!(counts(&workspace.refresh()), [0, 0, 0, 1]);

    let reply = json!({"ts": "1710000000.000200", "user": "U1", "text": "approved", "thread_ts": root["ts"]});
    write_export(&workspace, "people", "2024-03-09", json!([reply]));
    assert_eq!(workspace.refresh()["complete"], true);
    workspace.json(&["refresh", "--force"]);
    assert_eq!(text_of(&workspace, "salary"), "Ava: salary https://files.test/a?t=\n\nAva: approved");
    for (allowed, denied, messages) in [
        ("/slack/default/channels/people", json!([]), 2),
        ("/slack/default/channels/C1", json!([]), 2),
        ("/slack/default/channels/인사", json!([]), 0),
        ("/slack", json!(["/slack/default/channels/인사"]), 0),
    ] {
        grant(&workspace, allowed, denied);
        assert_eq!(message_count(&workspace), messages, "{allowed}");
    }

    grant(&workspace, "/slack", json!([]));
    std::fs::remove_dir_all(workspace.path("export")).unwrap();
    assert!(workspace.failing_refresh().to_string().contains("correct exportPath"));
    assert_eq!(message_count(&workspace), 2);
    workspace.assert_nowhere("xoxe-12-34");
}

#[test]
#[ignore = "needs AUTORAG_CORPUS"]
fn the_corpus_exports_merge() {
    // The folder holds three exports, one of them also as a ZIP.
    let workspace = Workspace::with(json!({"slack": {"connector": {"exportPath": corpus("chat/slack")}}}));
    assert_eq!(workspace.refresh()["complete"], true);
    assert_eq!(message_count(&workspace), 123 + 4 + 14);
    assert!(text_of(&workspace, "\"Hello, world\"").starts_with("Example User: Hello, world!"));
}
