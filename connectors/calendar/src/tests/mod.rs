mod corpus;
mod recurrence;
mod remote;
mod resources;

use std::fs;

use autorag_sdk::{
    Timestamp,
    testing::{Host, Receipt},
};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::Calendar;

/// A host in Seoul on 2 March 2026.
fn host(mut config: Value) -> Host<Calendar> {
    config["systemTimezone"] = "Asia/Seoul".into();
    let mut host = Host::new(config);
    host.set_now(Timestamp::parse("2026-03-02").unwrap());
    host
}

struct Rig {
    folder: TempDir,
    host: Host<Calendar>,
}

impl Rig {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        Self { host: host(json!({"paths": [folder.path()], "owner": "mira@example.org"})), folder }
    }

    fn refresh_with(&mut self, name: &str, content: impl AsRef<[u8]>) -> Receipt {
        fs::write(self.folder.path().join(name), content).unwrap();
        self.host.refresh()
    }
}

/// Lines are a space apart.
fn calendar(lines: &str) -> String {
    let lines = Vec::from_iter(lines.split_whitespace()).join("\r\n").replace('_', " ");
    format!("BEGIN:VCALENDAR\r\n{lines}\r\nEND:VCALENDAR\r\n")
}

fn event(uid: &str, lines: &str) -> String {
    format!("BEGIN:VEVENT UID:{uid} {lines} END:VEVENT ")
}

/// Each document's start in UTC, in order.
fn starts(host: &Host<Calendar>) -> Vec<String> {
    let mut starts =
        Vec::from_iter(host.documents().iter().filter_map(|it| Some(it.created?.to_string()[..16].to_owned())));
    starts.sort();
    starts
}

fn titles(host: &Host<Calendar>) -> String {
    let mut titles = Vec::from_iter(host.documents().into_iter().map(|it| it.title));
    titles.sort();
    titles.join(" ")
}
