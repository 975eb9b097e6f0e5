use std::{
    fs,
    time::{Duration, SystemTime},
};

use autorag_sdk::{ErrorKind, Timestamp};
use serde_json::json;

use super::{Vault, counts, file};

#[test]
fn a_note_is_known_by_its_place() {
    let document = file("My Notes/2026/Q&A #1.md", "text");
    assert_eq!((document.id.as_str(), document.title.as_str()), ("My Notes/2026/Q&A #1.md", "Q&A #1"));
    assert_eq!(document.placement.scopes, [["folders", "My Notes", "2026"]]);
    assert_eq!(document.metadata["folder"], "My Notes/2026");
    assert_eq!(document.url.unwrap(), "obsidian://open?vault=My%20Vault&file=My%20Notes%2F2026%2FQ%26A%20%231");

    let at_root = file("Plan.canvas.md", "text");
    assert_eq!(at_root.placement.scopes, [["folders"]]);
    assert_eq!(at_root.url.unwrap(), "obsidian://open?vault=My%20Vault&file=Plan.canvas.md");
}

#[test]
fn links_can_name_another_vault() {
    let mut vault = Vault::of(&["a.md"]);
    vault.configure(json!({ "vaultName": "Laptop" }));
    vault.refresh();
    assert_eq!(vault.host.documents()[0].url.as_deref(), Some("obsidian://open?vault=Laptop&file=a"));
}

#[test]
fn an_undated_note_has_its_modification_time() {
    let mut vault = Vault::of(&["a.md"]);
    let note = fs::File::options().write(true).open(vault.root.join("a.md")).unwrap();
    note.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(86_400)).unwrap();
    vault.refresh();
    let document = &vault.host.documents()[0];
    assert_eq!((document.created, document.updated), (None, Some(Timestamp::from_seconds(86_400))));
}

#[test]
fn edits_renames_and_deletions_show_and_nothing_else_is_opened() {
    let mut vault = Vault::of(&["edited.md", "Old/moved.md", "deleted.md", "same.md"]);
    assert_eq!(vault.refresh().added, 4);
    assert_eq!(vault.refresh().bytes_read, 0);

    vault.write("edited.md", "new");
    let receipt = vault.refresh();
    assert_eq!((receipt.updated, receipt.bytes_read), (1, 3));

    vault.rename("Old", "New");
    fs::remove_file(vault.root.join("deleted.md")).unwrap();
    let receipt = vault.refresh();
    assert_eq!((receipt.added, receipt.deleted), (1, 2));
    assert_eq!(vault.ids(), ["New/moved.md", "edited.md", "same.md"]);
}

#[test]
fn only_visible_notes_are_indexed() {
    let mut vault = Vault::of(&["A.MD", "b.markdown", "dir.md/c.md", "photo.png", "md"]);
    for hidden in [".obsidian/a.md", "x/.git/a.md", "x/node_modules/a.md", "._A.MD", ".DS_Store"] {
        vault.write(hidden, "hidden");
    }
    vault.write("D.Canvas", "{}");
    vault.configure(json!({ "includeAttachments": false }));
    let receipt = vault.refresh();
    assert!(receipt.complete());
    assert_eq!(receipt.ignored, counts([("attachment", 2)]));
    assert_eq!(vault.ids(), ["A.MD", "D.Canvas", "b.markdown", "dir.md/c.md"]);
}

#[test]
fn an_attachment_is_a_document_in_its_own_folder() {
    let attachment = super::file("Work/files/Lease 2026.pdf", "%PDF-");
    assert_eq!((attachment.title.as_str(), attachment.file.unwrap().bytes), ("Lease 2026.pdf", b"%PDF-".to_vec()));
    assert_eq!(attachment.placement.scopes, [["folders", "Work", "files"]]);
    assert_eq!(attachment.url.unwrap(), "obsidian://open?vault=My%20Vault&file=Work%2Ffiles%2FLease%202026.pdf");
}

#[cfg(unix)]
#[test]
fn symlinks_are_counted_and_not_followed() {
    let mut vault = Vault::of(&["a.md"]);
    for (target, link) in [("a.md", "b.md"), (".", "loop"), ("nowhere", "dangling.md")] {
        std::os::unix::fs::symlink(target, vault.root.join(link)).unwrap();
    }
    let receipt = vault.refresh();
    assert!(receipt.complete());
    assert_eq!((receipt.added, receipt.ignored), (1, counts([("symlink", 3)])));
}

#[test]
fn what_icloud_evicted_is_kept() {
    let mut vault = Vault::of(&["Trips/a.md", "1. Projects/b.md", "c.md", ".c.md.icloud", ".photo.png.icloud"]);
    vault.configure(json!({ "includeAttachments": false }));
    assert!(vault.refresh().complete());
    vault.rename("Trips/a.md", "Trips/.a.md.icloud");
    vault.rename("1. Projects", ".1. Projects.icloud");
    vault.write(".never seen.md.icloud", "");
    assert_eq!(vault.refresh().unread, counts([("placeholder", 3)]));
    assert_eq!(vault.ids(), ["1. Projects/b.md", "Trips/a.md", "c.md"]);

    vault.configure(json!({ "exclude": ["a.md", "b.md", "*.png"] }));
    vault.refresh();
    assert_eq!(vault.ids(), ["c.md"]);
}

#[cfg(unix)]
#[test]
fn an_unreadable_folder_keeps_its_notes() {
    let folder = "f".repeat(200);
    let (inside, beside) = (format!("{folder}/Deep/a.md"), format!("{folder} 2.md"));
    let mut vault = Vault::of(&[&inside, &beside, "b.md"]);
    vault.refresh();
    fs::remove_file(vault.root.join(beside)).unwrap();
    // Permissions do not stop root, and a path that is too long stops everyone.
    let mut padded = vault.root.to_str().unwrap().to_owned();
    while fs::read_dir(format!("{padded}/{folder}")).is_ok() {
        padded.push_str("/.");
    }
    vault.configure(json!({ "vaultPath": padded }));
    assert_eq!(vault.refresh().unread, counts([("unreadable-folder", 1)]));
    assert_eq!(vault.ids(), ["b.md", &inside]);
}

#[test]
fn a_file_over_the_limit_is_counted_and_not_opened() {
    let mut vault = Vault::of(&["a.md", "ab.md"]);
    vault.configure(json!({ "maxBytesPerFile": 4 }));
    let receipt = vault.refresh();
    assert_eq!((receipt.bytes_read, receipt.unread), (4, counts([("over-max-bytes", 1)])));
    assert_eq!(vault.refresh().unread, counts([("over-max-bytes", 1)]));
    vault.configure(json!({}));
    assert_eq!(vault.refresh().added, 1);
}

#[test]
fn a_vault_that_is_missing_a_file_or_empty_deletes_nothing() {
    let mut vault = Vault::of(&["a.md"]);
    vault.refresh();
    let failure = |vault: &mut Vault| {
        let error = vault.refresh().errors.remove(0);
        assert_eq!(vault.ids(), ["a.md"]);
        (error.kind, error.reason.unwrap())
    };
    fs::remove_dir_all(&vault.root).unwrap();
    assert_eq!(failure(&mut vault), (ErrorKind::NotFound, "vault-missing".to_owned()));
    fs::write(&vault.root, "").unwrap();
    assert_eq!(failure(&mut vault), (ErrorKind::NotConfigured, "not-a-folder".to_owned()));
    fs::remove_file(&vault.root).unwrap();
    fs::create_dir(&vault.root).unwrap();
    assert_eq!(failure(&mut vault).1, "would-empty");
    assert_eq!(vault.host.force().deleted, 1);
}

#[test]
fn a_config_mistake_names_its_key() {
    for (key, value) in [("vaultPath", json!(" ")), ("maxBytesPerFile", json!(0)), ("exclude", json!("Private"))] {
        let mut vault = Vault::of(&[]);
        vault.configure(json!({ key: value }));
        assert_eq!(vault.host.check().unwrap_err().key, key);
    }
}
