//! Feeds and chat are the only copy: no edit deletes them, and a purge is for good.

mod edits;
mod purges;
mod upgrade;

use std::fs;

use serde_json::{Value, json};

use crate::support::{Workspace, files_below};

/// A workspace with these `datasources`, all of them granted.
fn workspace(datasources: Value) -> Workspace {
    let workspace = Workspace::with(datasources);
    workspace.edit_config(|config| config["datasourceAccess"]["allowedTags"] = json!(["chat", "kakaotalk", "rss"]));
    workspace
}

/// Slack's `ts` of a minute of 2026-03-02.
fn ts(minute: u32) -> String {
    format!("{}.000100", 1_772_409_600 + 60 * minute)
}

fn said(minute: u32, text: &str) -> Value {
    json!({"ts": ts(minute), "user": "U1", "text": text})
}

fn replied(root: u32, minute: u32, text: &str) -> Value {
    json!({"ts": ts(minute), "user": "U1", "text": text, "thread_ts": ts(root)})
}

/// Writes an export of `#general` below `slack/`.
fn write_slack(workspace: &Workspace, name: &str, messages: &[Value]) {
    workspace.write(&format!("slack/{name}/channels.json"), json!([{"id": "C1", "name": "general"}]).to_string());
    workspace.write(&format!("slack/{name}/users.json"), json!([{"id": "U1", "real_name": "Ava"}]).to_string());
    workspace.write(&format!("slack/{name}/general/2026-03-02.json"), json!(messages).to_string());
}

/// Writes an export of an Android group below `kakao/`. Two people speak in turn, at these hours of 2026-03-02.
fn write_kakao(workspace: &Workspace, file: &str, title: &str, messages: &[(&str, &str)]) {
    let mut text = format!("{title} 카카오톡 대화\n저장한 날짜 : 2026년 3월 9일 오전 10:00\n\n");
    for ((time, words), sender) in messages.iter().zip(["민수", "지아"].iter().cycle()) {
        text += &format!("2026년 3월 2일 오후 {time}, {sender} : {words}\n");
    }
    workspace.write(&format!("kakao/{file}.txt"), text);
}

/// A feed whose items have these titles and relative links.
fn feed(titles: &[&str]) -> String {
    let item = |title: &&str| {
        format!(
            "<item><guid>{title}</guid><title>{title}</title><link>{title}.html</link><category>{title}s</category></item>"
        )
    };
    format!(
        "<rss version=\"2.0\"><channel><title>Town</title>{}</channel></rss>",
        String::from_iter(titles.iter().map(item))
    )
}

/// The text of each document, sorted, on one line and without Ava's name.
fn texts(workspace: &Workspace) -> Vec<String> {
    let text = |hit: &Value| hit["content"].as_str().unwrap().replace("Ava: ", "").replace("\n\n", " | ");
    let mut texts: Vec<String> = workspace.documents().iter().map(text).collect();
    texts.sort();
    texts
}

/// Purges the one document that has a word.
#[track_caller]
fn purge(workspace: &Workspace, word: &str) {
    workspace.json(&["purge", "--yes", workspace.hit(word)["source"].as_str().unwrap()]);
}

/// Fails if a search, a file of the store or a backup has any of these words.
#[track_caller]
fn assert_erased(workspace: &Workspace, words: &[&str]) {
    assert_eq!(workspace.titles(&words.join(" ")), [""; 0]);
    // A backup has the state in Base64, and the store that it fills has it as it is.
    let restored = Workspace::empty();
    restored.write("config.json", workspace.read("config.json"));
    restored.write(".autorag/backup.jsonl", workspace.run(&["export", "-"]).expect_code(0).stdout);
    restored.json(&["import", ".autorag/backup.jsonl"]);
    // The memory has what was searched for.
    for file in
        [workspace.path(".autorag/datasources"), restored.path(".autorag")].iter().flat_map(|it| files_below(it))
    {
        let text = String::from_utf8_lossy(&fs::read(&file).unwrap()).into_owned();
        assert_eq!(words.iter().find(|word| text.contains(**word)), None, "{}", file.display());
    }
}
