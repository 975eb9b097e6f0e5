mod corpus;
mod exports;
mod fake;
mod katok;
mod layouts;
mod merging;
mod rooms;

use std::path::Path;

use autorag_sdk::{
    Scope,
    testing::{Host, Receipt},
};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::Kakao;

const HEADING: &str = "민수 님과 카카오톡 대화\n저장한 날짜 : 2026-03-09 10:00:00\n\n";

/// A host, and the folder of exports that it reads.
struct Rig {
    folder: TempDir,
    host: Host<Kakao>,
}

impl Rig {
    fn new() -> Self {
        let mut rig = Self { folder: TempDir::new().unwrap(), host: Host::new(json!({})) };
        rig.configure(json!({}));
        rig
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

    /// Adds a text export of the room 민수, and refreshes.
    fn add(&mut self, name: &str, lines: &str) -> Receipt {
        self.write(name, format!("{HEADING}{lines}"));
        complete(self.host.refresh())
    }
}

#[track_caller]
fn complete(receipt: Receipt) -> Receipt {
    assert!(receipt.complete(), "{:?} {:?} {:?}", receipt.errors, receipt.unread, receipt.orphaned);
    receipt
}

/// Each conversation in order, as its first and last time in UTC and its text.
fn conversations(host: &Host<Kakao>) -> Vec<String> {
    let lines = host.documents().into_iter().map(|document| {
        let (start, end) = (document.created.unwrap().to_string(), document.updated.unwrap().to_string());
        format!("{} {} {}", &start[..16], &end[11..16], document.text.replace("\n\n", " | "))
    });
    let mut lines: Vec<String> = lines.collect();
    lines.sort();
    lines
}

/// A host that has read one file, whose clock it takes for UTC.
fn read(path: &Path) -> (Host<Kakao>, Receipt) {
    let mut host = Host::new(json!({"exportPath": path, "timezone": "UTC"}));
    let receipt = host.refresh();
    (host, receipt)
}

fn paths(scopes: &[Scope]) -> Vec<String> {
    scopes.iter().map(|scope| scope.join("/")).collect()
}

fn rooms(host: &Host<Kakao>) -> Vec<String> {
    let mut rooms: Vec<String> = host.documents().iter().flat_map(|it| paths(&it.placement.scopes)).collect();
    rooms.sort();
    rooms.dedup();
    rooms
}

#[track_caller]
fn assert_explained(reason: &str) {
    let manifest: Value = serde_json::from_str(include_str!("../../manifest.json")).unwrap();
    assert!(manifest["reasons"][reason].is_string(), "{reason} has no hint");
}
