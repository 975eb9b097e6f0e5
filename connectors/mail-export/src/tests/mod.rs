mod archives;
mod corpus;
mod folders;
mod growth;
mod mbox;
mod outlook;
mod owner;
mod paths;
mod takeout;
mod thunderbird;

use std::{
    cell::Cell,
    collections::BTreeMap,
    fs,
    io::Write,
    path::PathBuf,
    time::{Duration, SystemTime},
};

use autorag_sdk::{
    Document,
    testing::{Host, Receipt},
};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::MailExport;

const SEPARATOR: &str = "From mira@example.org Mon Mar  2 09:15:00 2026\n";

/// A scratch folder called `mail`.
struct Disk {
    folder: TempDir,
    clock: Cell<u64>,
}

impl Disk {
    fn new() -> Self {
        let disk = Self { folder: TempDir::new().unwrap(), clock: Cell::new(0) };
        fs::create_dir(disk.path("")).unwrap();
        disk
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join("mail").join(name)
    }

    /// Each write gets a later time, however coarse the file system's clock.
    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        let mut file = fs::File::create(self.path(name)).unwrap();
        file.write_all(bytes.as_ref()).unwrap();
        self.clock.set(self.clock.get() + 2);
        file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(self.clock.get())).unwrap();
        self
    }

    fn rename(&self, from: &str, to: &str) {
        fs::create_dir_all(self.path(to).parent().unwrap()).unwrap();
        fs::rename(self.path(from), self.path(to)).unwrap();
    }

    fn remove(&self, name: &str) {
        fs::remove_file(self.path(name)).or_else(|_| fs::remove_dir_all(self.path(name))).unwrap();
    }

    fn config(&self, names: &[&str], mut settings: Value) -> Value {
        settings["paths"] = json!(names.iter().map(|name| self.path(name)).collect::<Vec<_>>());
        settings
    }

    fn host_of(&self, names: &[&str]) -> Host<MailExport> {
        Host::new(self.config(names, json!({})))
    }

    fn host(&self) -> Host<MailExport> {
        self.host_of(&[""])
    }

    fn indexed(&self) -> Host<MailExport> {
        let mut host = self.host();
        let receipt = host.refresh();
        assert!(receipt.complete(), "{receipt:?}");
        host
    }
}

fn message(subject: &str) -> String {
    format!("From: Mira <mira@example.org>\nTo: tomas@example.org\nSubject: {subject}\n\nAbout {subject}.\n")
}

fn with_header(header: &str, subject: &str) -> String {
    format!("{header}\n{}", message(subject))
}

fn mbox(messages: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    messages.into_iter().map(|message| format!("{SEPARATOR}{}\n", message.as_ref())).collect()
}

fn mbox_of(subjects: &[&str]) -> String {
    mbox(subjects.iter().map(|subject| message(subject)))
}

/// About 10 MiB in all, which takes several checkpoints.
fn bulky_messages() -> Vec<String> {
    (0..100).map(|number| message(&format!("n{number}")) + &"some filler words\n".repeat(6000)).collect()
}

fn zip(entries: &[(&str, &str)]) -> Vec<u8> {
    autorag_archive::testing::zip(entries.iter().copied())
}

fn titles(host: &Host<MailExport>) -> Vec<String> {
    let mut titles: Vec<String> = host.documents().into_iter().map(|document| document.title).collect();
    titles.sort();
    titles
}

fn document(host: &Host<MailExport>, title: &str) -> Document {
    host.documents().into_iter().find(|document| document.title == title).unwrap_or_else(|| panic!("no {title}"))
}

fn scopes(host: &Host<MailExport>, title: &str) -> Vec<String> {
    document(host, title).placement.scopes.iter().map(|scope| scope.join("/")).collect()
}

fn changes(receipt: &Receipt) -> (usize, usize, usize) {
    (receipt.added, receipt.updated, receipt.deleted)
}

/// Checks on the way that each reason has its hint.
fn counts(counts: &BTreeMap<String, u64>) -> Vec<(&str, u64)> {
    counts.iter().map(|(reason, count)| (explained(reason), *count)).collect()
}

fn failures(receipt: &Receipt) -> Vec<&str> {
    receipt.errors.iter().map(|error| explained(error.reason.as_deref().unwrap())).collect()
}

fn explained(reason: &str) -> &str {
    let manifest: Value = serde_json::from_str(&autorag_sdk::testing::manifest::<MailExport>()).unwrap();
    assert!(manifest["reasons"][reason].is_string() || ["would-empty", "unreadable"].contains(&reason), "{reason}");
    reason
}
