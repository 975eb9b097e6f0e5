mod corpus;
mod exports;
mod html;
mod messages;

use autorag_sdk::testing::{Host, Receipt};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::Telegram;

/// 2024-03-18T10:00:00Z.
const START: i64 = 1_710_756_000;

/// A host, and the folder of exports that it reads.
struct Rig {
    folder: TempDir,
    host: Host<Telegram>,
}

impl Rig {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        Self { host: Host::new(json!({"exportPath": folder.path()})), folder }
    }

    fn configure(&mut self, mut keys: Value) {
        keys["exportPath"] = json!(self.folder.path());
        self.host.set_config(keys);
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    /// Writes an export, and refreshes.
    #[track_caller]
    fn add(&mut self, name: &str, export: &Value) -> Receipt {
        self.write(name, format!("{export:#}"));
        complete(self.host.refresh())
    }

    /// Each conversation as its chat, its first time in UTC and its text, in that order.
    fn conversations(&self) -> Vec<String> {
        let lines = self.host.documents().into_iter().map(|it| {
            format!(
                "{} {} {}",
                it.title.split_once(": ").unwrap().0,
                it.created.unwrap(),
                it.text.replace("\n\n", " | ")
            )
        });
        let mut lines: Vec<String> = lines.collect();
        lines.sort();
        lines
    }

    fn message_count(&self) -> u64 {
        self.host.documents().iter().map(|document| document.metadata["messages"].as_u64().unwrap()).sum()
    }
}

#[track_caller]
fn complete(receipt: Receipt) -> Receipt {
    assert!(receipt.complete(), "{:?} {:?} {:?}", receipt.errors, receipt.unread, receipt.orphaned);
    receipt
}

/// A message that Ava sent `id` seconds after the start.
fn said(id: i64, text: &str) -> Value {
    json!({"id": id, "type": "message", "date_unixtime": (START + id).to_string(), "from": "Ava", "text": text})
}

fn with(mut message: Value, keys: Value) -> Value {
    message.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
    message
}

fn chat(name: &str, id: i64, messages: impl IntoIterator<Item = Value>) -> Value {
    json!({"name": name, "type": "personal_chat", "id": id, "messages": Vec::from_iter(messages)})
}

fn account(chats: impl IntoIterator<Item = Value>) -> Value {
    json!({"about": "", "personal_information": {"user_id": 1}, "chats": {"about": "", "list": Vec::from_iter(chats)}})
}
