use std::fs;

use autorag_sdk::testing::Host;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::Files;

struct Disk(TempDir);

impl Disk {
    fn with(files: &[(&str, &str)]) -> Self {
        let disk = Self(tempfile::tempdir().unwrap());
        for (path, content) in files {
            let path = disk.0.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, content).unwrap();
        }
        disk
    }

    fn at(&self, path: &str) -> String {
        format!("{}/{path}", self.0.path().display())
    }

    fn config(&self, paths: &[&str], mut settings: Value) -> Value {
        settings["paths"] = paths.iter().map(|path| self.at(path)).collect();
        settings
    }

    fn ids(&self, host: &Host<Files>) -> Vec<String> {
        host.documents().into_iter().map(|document| document.id.replace(&self.at(""), "")).collect()
    }
}

#[test]
fn a_file_is_handed_over_once_in_the_scope_of_its_folder() {
    let disk = Disk::with(&[("Docs/2026/Plan.PDF", "%PDF-"), ("lone.txt", "words")]);
    let mut host = Host::<Files>::new(disk.config(&["Docs", "lone.txt"], json!({})));
    assert!(host.refresh().complete());
    let [plan, lone] = &host.documents()[..] else { panic!() };
    assert_eq!((plan.title.as_str(), &plan.file.as_ref().unwrap().bytes[..]), ("Plan.PDF", &b"%PDF-"[..]));
    assert_eq!(plan.placement.scopes, [["folders", "Docs", "2026"]]);
    assert_eq!(plan.placement.labels, ["pdf"]);
    assert_eq!(lone.placement.scopes, [["folders", "lone.txt"]]);
    let again = host.refresh();
    assert_eq!((again.delivered, again.bytes_read), (0, 0));

    host.set_config(disk.config(&["Docs"], json!({})));
    let receipt = host.refresh();
    assert_eq!((receipt.delivered, receipt.deleted), (0, 1));
}

#[test]
fn a_missing_path_fails_alone_and_keeps_its_documents() {
    let disk = Disk::with(&[("a/1.txt", ""), ("b/2.txt", "")]);
    let mut host = Host::<Files>::new(disk.config(&["a", "b"], json!({})));
    host.refresh();
    fs::rename(disk.at("a"), disk.at("b/a")).unwrap();
    assert_eq!(host.refresh().errors.len(), 1);
    assert_eq!(disk.ids(&host), ["a/1.txt", "b/2.txt", "b/a/1.txt"]);
}

#[test]
fn a_long_sync_goes_on_where_it_was_cut_off() {
    let names: Vec<String> = (0..600).map(|number| format!("d/{number}.txt")).collect();
    let disk = Disk::with(&names.iter().map(|name| (name.as_str(), "")).collect::<Vec<_>>());
    let mut host = Host::<Files>::new(disk.config(&["d"], json!({})));
    host.crash_after_checkpoint(1);
    let receipt = host.refresh();
    assert_eq!((receipt.delivered, receipt.deleted, host.documents().len()), (88, 0, 600));
}
