//! A stand-in for katok 0.3.2, which prints what its source says it does.

use std::collections::BTreeSet;

use autorag_sdk::command::{Command, Output};
use serde_json::{Value, json};

pub struct Chunk {
    pub id: String,
    pub chat: String,
    pub sender: String,
    pub text: String,
    pub time: String,
    pub windows: Vec<String>,
}

#[derive(Default)]
pub struct Fake {
    pub chats: Vec<(String, String)>,
    pub chunks: Vec<Chunk>,
    /// A template, or a slot's value, whose runs fail.
    pub failing: Option<String>,
    /// Each chunk's room, id and text at the last `sync`.
    pub synced: BTreeSet<[String; 3]>,
}

impl Fake {
    pub fn push_message(&mut self, chat: &str, window: &str, sender: &str, text: &str) {
        self.chunks.push(Chunk {
            id: format!("chunk_{}", self.chunks.len()),
            chat: chat.into(),
            sender: sender.into(),
            text: text.into(),
            time: "2026-03-02T06:20:00+00:00".into(),
            windows: vec![window.into()],
        });
    }

    pub fn sync(&mut self) -> Value {
        let now: BTreeSet<_> = self.chunks.iter().map(|it| [&it.chat, &it.id, &it.text].map(String::clone)).collect();
        let touched: Vec<Value> = now.symmetric_difference(&self.synced).map(|it| json!({"chat_id": it[0]})).collect();
        let (inserted, total) = (now.len().saturating_sub(self.synced.len()), now.len());
        self.synced = now;
        json!({"inserted_messages": inserted, "total_messages": total, "chunks": total, "touched_chats": touched})
    }

    pub fn run(&mut self, command: &Command) -> Output {
        let slot = command.slots.values().next().cloned().unwrap_or_default();
        if self.failing.as_ref().is_some_and(|failing| [&command.template, &slot].contains(&failing)) {
            let error = json!({"ok": false, "error": {"code": "command_failed", "message": "no", "cause": "no: why"}});
            return Output { status: Some(1), stdout: error.to_string().into(), stderr: String::new() };
        }
        let chunk = || self.chunks.iter().find(|chunk| chunk.id == slot).unwrap();
        let answer = match command.template.as_str() {
            "doctor" => json!({"name": "katok", "archive": {"status": "present"}}),
            "sync" => self.sync(),
            "chats" => self.chats.iter().map(|(id, name)| json!({"chat_id": id, "chat_name": name})).collect(),
            "chunks" => self.chunks.iter().filter(|chunk| chunk.chat == slot).map(summary).collect(),
            "get" => json!({"chunk_id": slot, "text": chunk().text}),
            "parent" => chunk().windows.iter().map(|window| self.window(window)).collect(),
            other => panic!("the manifest has no template {other}"),
        };
        Output::success(answer.to_string())
    }

    fn window(&self, id: &String) -> Value {
        let children = || self.chunks.iter().filter(|chunk| chunk.windows.contains(id));
        let lines: Vec<String> = children().map(|chunk| format!("[{}] {}", chunk.sender, chunk.text)).collect();
        json!({"parent_id": id, "text": lines.join("\n"), "child_chunk_ids": children().map(|it| &it.id).collect::<Vec<_>>()})
    }
}

fn summary(chunk: &Chunk) -> Value {
    json!({
        "chunk_id": chunk.id, "chat_id": chunk.chat, "sender_nickname": chunk.sender, "started_at": chunk.time,
        "ended_at": chunk.time, "message_count": 1, "parent_chunk_ids": [], "window_parent_ids": chunk.windows,
    })
}
