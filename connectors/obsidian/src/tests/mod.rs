mod canvases;
mod corpus;
mod encodings;
mod exclude;
mod frontmatter;
mod references;
mod sync;

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use autorag_sdk::{
    Document,
    testing::{Host, Receipt},
};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::Obsidian;

/// A vault in a scratch folder, and a host that indexes it.
struct Vault {
    root: PathBuf,
    host: Host<Obsidian>,
    _scratch: TempDir,
}

impl Vault {
    /// A vault of these files, each holding its own path.
    fn of(paths: &[&str]) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().join("My Vault");
        fs::create_dir(&root).unwrap();
        let vault = Self { host: Host::new(json!({ "vaultPath": root })), root, _scratch: scratch };
        paths.iter().for_each(|path| vault.write(path, path));
        vault
    }

    fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    fn rename(&self, from: &str, to: &str) {
        fs::rename(self.root.join(from), self.root.join(to)).unwrap();
    }

    /// Replaces the settings. `vaultPath` stays unless they have one.
    fn configure(&mut self, mut settings: Value) {
        settings.as_object_mut().unwrap().entry("vaultPath").or_insert(json!(self.root));
        self.host.set_config(settings);
    }

    /// Refreshes, and checks that the manifest explains every reason that came up.
    fn refresh(&mut self) -> Receipt {
        let receipt = self.host.refresh();
        let manifest: Value = serde_json::from_str(&autorag_sdk::testing::manifest::<Obsidian>()).unwrap();
        let failures = receipt.errors.iter().filter_map(|error| error.reason.as_ref());
        for reason in receipt.ignored.keys().chain(receipt.unread.keys()).chain(failures) {
            assert!(reason == "would-empty" || manifest["reasons"][reason].is_string(), "{reason} has no hint");
        }
        receipt
    }

    fn ids(&self) -> Vec<String> {
        self.host.documents().into_iter().map(|document| document.id).collect()
    }
}

/// The document that one file becomes.
#[track_caller]
fn file(path: &str, content: impl AsRef<[u8]>) -> Document {
    let mut vault = Vault::of(&[]);
    vault.write(path, content);
    let receipt = vault.refresh();
    assert!(receipt.complete(), "{receipt:?}");
    vault.host.documents().remove(0)
}

#[track_caller]
fn note(content: impl AsRef<[u8]>) -> Document {
    file("Note.md", content)
}

/// The documents of a vault that must index whole, and that a second refresh must not open, but for its settings.
#[track_caller]
fn index(root: &Path) -> Vec<Document> {
    let mut host = Host::<Obsidian>::new(json!({ "vaultPath": root }));
    let receipt = host.refresh();
    assert!(receipt.complete(), "{}: {receipt:?}", root.display());
    let again = host.refresh();
    let settings = fs::metadata(root.join(".obsidian/app.json")).map_or(0, |file| file.len());
    assert_eq!((again.delivered, again.deleted, again.bytes_read), (0, 0, settings));
    host.documents()
}

fn counts<const N: usize>(counts: [(&str, u64); N]) -> BTreeMap<String, u64> {
    counts.into_iter().map(|(reason, count)| (reason.to_owned(), count)).collect()
}
