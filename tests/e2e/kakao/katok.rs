use super::*;
use crate::support::repository;

/// Writes katok's fixture: each message is its room's id and name, its minute, its sender and its text.
fn write_messages(workspace: &Workspace, messages: &[(&str, &str, u32, &str, &str)]) {
    let line = |(chat, name, minute, sender, text): &(&str, &str, u32, &str, &str)| {
        let message = json!({
            "account_hash": "me", "chat_id": chat, "chat_name": name, "chat_type": "group",
            "message_id": format!("{chat}-{minute}"), "sender_id": sender, "sender_nickname": sender,
            "timestamp": format!("2026-03-02T06:{minute:02}:00+00:00"), "text": text, "message_type": "text",
        });
        format!("{message}\n")
    };
    workspace.write("chat.jsonl", messages.iter().map(line).collect::<String>());
}

fn workspace(skill: &str) -> Workspace {
    let connector = json!({
        "binaryPath": repository("tests/servers/katok"), "workspacePath": "katok",
        "source": "fixture", "fixturePath": "chat.jsonl",
    });
    with_instances(skill, json!({"personal": {"connector": connector}}))
}

/// How many times katok has been asked for text.
fn reads(workspace: &Workspace) -> usize {
    workspace.read("katok/calls").matches(" chunk ").count()
}

#[test]
#[ignore = "needs python3"]
fn chunks_are_copied_once_and_found_without_katok() {
    let workspace = workspace("kakao");
    let mut messages = vec![
        ("100", "기획팀", 0, "민지", "보고서 초안 올렸어요"),
        ("100", "기획팀", 1, "민지", "검토 부탁해요"),
        ("100", "기획팀", 2, "준호", "내일 볼게요"),
        ("--config=x", "가족; rm", 30, "엄마", "김치 가져가"),
    ];
    write_messages(&workspace, &messages);
    assert_eq!(counts(&whole(workspace.refresh())), [3, 0, 0, 0]);
    assert_eq!(counts(&whole(workspace.refresh())), [0, 0, 0, 3]);
    assert_eq!(reads(&workspace), 2, "one run for a window, and one for a chunk that stands alone");
    assert_eq!(workspace.read("katok/calls").matches(" chunks ").count(), 2, "an unchanged room is not listed again");

    let calls = workspace.read("katok/calls");
    let hit = workspace.hit("보고서를 from:민지");
    assert!(hit["source"].as_str().unwrap().starts_with("/kakao/personal/chunks/"), "{hit}");
    assert_eq!(hit["createdAt"], "2026-03-02T06:00:00Z");
    assert_eq!(text_of(&workspace, "보고서"), "민지: 보고서 초안 올렸어요\n검토 부탁해요");
    assert_eq!(workspace.scopes("김치"), ["chats/--config=x", "chats/가족; rm"]);
    assert_eq!(workspace.read("katok/calls"), calls);

    // A chunk that grows gets another id, and a renamed room escapes no denial.
    messages.push(("100", "기획팀", 3, "준호", "아니 모레요"));
    messages[3].1 = "잡담";
    write_messages(&workspace, &messages);
    assert_eq!(counts(&whole(workspace.refresh())), [1, 1, 1, 1]);
    assert_eq!(text_of(&workspace, "모레요"), "준호: 내일 볼게요\n아니 모레요");
    workspace.edit_config(|it| it["datasourceAccess"]["deniedScopes"] = json!(["/kakao/personal/chats/가족; rm"]));
    assert_eq!(workspace.all_titles(), ["기획팀", "기획팀"]);

    workspace.write("chat.jsonl", "not JSON");
    assert_fails(&workspace, "datasource-index-failed", "Full Disk Access");
    assert_eq!(message_count(&workspace), 4);
}

#[test]
#[ignore = "needs python3"]
fn a_remote_embedder_is_rejected_before_katok_starts() {
    let mut workspace = workspace("katok");
    write_messages(&workspace, &[("100", "기획팀", 0, "민지", "안녕")]);
    for (name, value) in [
        ("EMBEDDER_BASE_URL", "http://embedder.test"),
        ("allow_remote_embeddings", "0"),
        ("KATOK_EMBEDDER", "HTTPS://embedder.test"),
    ] {
        assert_fails(workspace.set_env(name, value), "datasource-embedding-egress-rejected", "KATOK_EMBEDDER");
        assert!(!workspace.path("katok").exists());
        workspace.unset_env(name);
    }
    assert_eq!(whole(workspace.set_env("KATOK_EMBEDDER", "local-test").refresh())["added"], 1);
}

#[test]
fn a_missing_katok_points_to_exports() {
    let workspace = Workspace::with(json!({"kakao": {"connector": {"binaryPath": "bin/absent"}}}));
    assert_fails(&workspace, "datasource-unavailable", "exportPath");
}
