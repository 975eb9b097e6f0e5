mod corpus;
mod dates;
mod merging;
mod messages;

use autorag_sdk::testing::{Host, Receipt};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::WhatsApp;

const CHAT: &str = "WhatsApp Chat with Ava.txt";

/// A host, and the folder of exports that it reads.
struct Rig {
    folder: TempDir,
    host: Host<WhatsApp>,
}

impl Rig {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        Self { host: Host::new(json!({"exportPath": folder.path()})), folder }
    }

    fn with(name: &str, content: impl AsRef<[u8]>) -> Self {
        let mut rig = Self::new();
        rig.add(name, content);
        rig
    }

    fn configure(&mut self, mut keys: Value) {
        keys["exportPath"] = json!(self.folder.path());
        self.host.set_config(keys);
    }

    /// Writes a file, dated long after any message.
    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        let in_2040 = std::time::UNIX_EPOCH + std::time::Duration::from_secs(2_210_000_000);
        std::fs::File::options().write(true).open(path).unwrap().set_modified(in_2040).unwrap();
    }

    /// Writes a file, and refreshes.
    #[track_caller]
    fn add(&mut self, name: &str, content: impl AsRef<[u8]>) -> Receipt {
        self.write(name, content);
        complete(self.host.refresh())
    }

    /// Each conversation as its title's chat, its first time in UTC and its text, in that order.
    fn conversations(&self) -> Vec<String> {
        let lines = self.host.documents().into_iter().map(|document| {
            let chat = document.title.split_once(": ").unwrap().0;
            format!("{chat} {} {}", document.created.unwrap(), document.text.replace("\n\n", " | "))
        });
        let mut lines: Vec<String> = lines.collect();
        lines.sort();
        lines
    }

    /// The text of the only conversation.
    #[track_caller]
    fn text(&self) -> String {
        let [document] = &self.host.documents()[..] else { panic!("{:#?}", self.conversations()) };
        document.text.replace("\n\n", " | ")
    }
}

#[track_caller]
fn complete(receipt: Receipt) -> Receipt {
    assert!(receipt.complete(), "{:?} {:?} {:?}", receipt.errors, receipt.unread, receipt.orphaned);
    receipt
}

/// Writes `<L>` and `<R>` as the direction marks.
fn marked(text: &str) -> String {
    text.replace("<L>", "\u{200E}").replace("<R>", "\u{200F}")
}
