//! Against a Slack that other people wrote.

use serde_json::{Value, json};

use super::{grant, message_count, text_of, workspace};
use crate::support::{Backlot, codes, counts};

fn record(channel: &str, author: &str, created: &str, content: &str) -> Value {
    let email = format!("{}@example.com", author.to_lowercase());
    json!({
        "source_type": "slack", "channel": channel, "author_email": email, "author_name": author,
        "created": created, "content": content, "visibility": if channel == "board" { "private" } else { "public" },
    })
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn late_replies_edits_and_deletions_show() {
    let mut thread = record("eng", "Ava", "2024-02-11T18:00:00Z", "Why does the *turbine* stall?");
    thread["replies"] =
        json!([{"author_email": "ava@example.com", "created": "2024-02-11T18:01:00Z", "content": "gasket"}]);
    let mut records = vec![
        thread,
        record("eng", "Bob", "2024-03-01T09:00:00Z", "lonely walrus"),
        record("eng", "Ava", "2024-03-02T09:00:00Z", "misspelt zebar"),
        record("eng", "Ava", "2024-03-02T09:05:00Z", "regrettable remark"),
        record("공지", "Bob", "2024-03-03T09:00:00Z", "배포가 끝났습니다"),
        record("board", "Ava", "2024-03-04T09:00:00Z", "confidential merger"),
    ];
    // More than two pages, with a root at the far end.
    let time = |index: u32| format!("2023-01-{:02}T{:02}:{:02}:00Z", 1 + index / 100, index % 100 / 5, index % 5);
    records.extend((0..2200).map(|index| record("busy", "Ava", &time(index), &format!("filler{index}"))));
    let backlot = Backlot::with(&records);
    let token = backlot.token_of("ava@example.com");
    let workspace = workspace(&backlot.url("/slack/api"), &token);
    assert_eq!(workspace.refresh()["complete"], true);
    assert_eq!(message_count(&workspace), 2207);
    assert_eq!(text_of(&workspace, "gasket"), "Ava: Why does the turbine stall?\n\nAva: gasket");
    assert_eq!(counts(&workspace.refresh())[..3], [0, 0, 0]);

    let call = |method: &str, near: &str, mut body: Value| {
        let metadata = &workspace.search(near)[0]["metadata"];
        body["channel"] = metadata["channelId"].clone();
        let key = if method == "chat.postMessage" { "thread_ts" } else { "ts" };
        body.as_object_mut().unwrap().entry(key).or_insert(metadata["ts"].clone());
        let answer = backlot.post(&format!("/slack/api/{method}"), &token, &body);
        assert_eq!(answer["ok"], true, "{answer}");
        answer
    };
    let late = call("chat.postMessage", "turbine", json!({"text": "belated answr"}));
    call("chat.postMessage", "walrus", json!({"text": "first reply"}));
    call("chat.postMessage", "filler0", json!({"text": "archaeology"}));
    call("chat.update", "zebar", json!({"text": "mended zebra"}));
    assert_eq!(workspace.refresh()["complete"], true);
    assert!(text_of(&workspace, "belated").ends_with("gasket\n\nAva: belated answr"));
    assert_eq!(text_of(&workspace, "walrus"), "Bob: lonely walrus\n\nAva: first reply");
    assert_eq!(text_of(&workspace, "zebra"), "Ava: mended zebra\n\nAva: regrettable remark");

    call("chat.update", "turbine", json!({"ts": late["ts"], "text": "belated answer"}));
    call("chat.delete", "zebra", json!({}));
    workspace.refresh();
    assert!(text_of(&workspace, "turbine").ends_with("belated answer"));
    assert_eq!(text_of(&workspace, "regrettable"), "Ava: regrettable remark");

    call("chat.delete", "turbine", json!({}));
    call("chat.delete", "regrettable", json!({}));
    workspace.edit_config(|config| config["datasources"]["slack"]["reconcileIntervalMs"] = 1.into());
    assert_eq!(workspace.refresh()["complete"], true);
    assert_eq!(text_of(&workspace, "gasket"), "Ava: gasket\n\nAva: belated answer");
    assert_eq!(text_of(&workspace, "archaeology"), "Ava: filler0\n\nAva: archaeology");
    assert_eq!(workspace.titles("turbine zebra zebar regrettable"), [""; 0]);
    let forced = workspace.run(&["refresh", "--force", "--json", "--verbose"]).expect_code(0);
    assert_eq!(counts(&forced.json()["datasources"][0])[..3], [0, 0, 0]);
    assert!(!format!("{forced:?}").contains(&token));

    grant(&workspace, "/slack/default/channels", json!([]));
    assert_eq!(workspace.titles("merger walrus from:bob"), ["#eng: lonely walrus"]);
    assert_eq!(workspace.titles("merger"), [""; 0]);
    grant(&workspace, "/slack/default/private-channels/board", json!([]));
    assert_eq!(workspace.titles("merger walrus"), ["#board: confidential merger"]);
    grant(&workspace, "/slack/default/channels/공지", json!([]));
    assert_eq!(workspace.titles("배포 walrus"), ["#공지: 배포가 끝났습니다"]);
    workspace.assert_nowhere(&token);
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn its_own_sample_is_read_whole_and_outlives_a_refused_token() {
    let backlot = Backlot::bundled();
    let list = |target: String, key: &str| {
        backlot.get(&format!("/slack/api/conversations.{target}&limit=999"), Backlot::ADMIN_TOKEN)[key]
            .as_array()
            .unwrap()
            .clone()
    };
    let channels = list("list?types=public_channel,private_channel".into(), "channels");
    let history = channels
        .iter()
        .flat_map(|channel| list(format!("history?channel={}", channel["id"].as_str().unwrap()), "messages"));
    let said = history.filter(|message| message["subtype"] != "channel_join");
    let expected: u64 = said.map(|message| 1 + message["reply_count"].as_u64().unwrap_or(0)).sum();

    let mut workspace = workspace(&backlot.url("/slack/api"), Backlot::ADMIN_TOKEN);
    workspace.run(&["health"]).expect_code(0);
    assert_eq!(workspace.refresh()["complete"], true);
    assert!(expected > 0);
    assert_eq!(message_count(&workspace), expected);

    let refused = workspace.set_env("SLACK_BOT_TOKEN", "xoxb-revoked").run(&["health"]).expect_code(1);
    assert!(format!("{refused:?}").contains("Slack refused the token"), "{refused:?}");
    assert_eq!(codes(&workspace.failing_refresh()), ["datasource-auth-error"]);
    let missing = workspace.unset_env("SLACK_BOT_TOKEN").run(&["health"]).expect_code(1);
    assert!(format!("{missing:?}").contains("SLACK_BOT_TOKEN"), "{missing:?}");
    assert_eq!(message_count(&workspace), expected);
}
