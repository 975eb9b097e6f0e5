//! Outlook's files, archives of mail and Discord's data package, in a folder of documents.

use std::{fs, io::Write};

use flate2::{Compression, write::GzEncoder};
use serde_json::json;

use super::{eml, found, found_by_agent, mbox, refresh_all};
use crate::support::{Workspace, corpus, repository};

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes.as_ref()).and_then(|()| encoder.finish()).unwrap()
}

fn tar(name: &str, content: &str) -> Vec<u8> {
    let mut header = [0; 512];
    for (at, field) in [(0, name), (124, &format!("{:011o}", content.len())), (148, "        0"), (257, "ustar\x0000")]
    {
        header[at..at + field.len()].copy_from_slice(field.as_bytes());
    }
    let sum = format!("{:06o}\0", header.iter().map(|byte| u32::from(*byte)).sum::<u32>());
    header[148..155].copy_from_slice(sum.as_bytes());
    let mut tar = [&header[..], content.as_bytes()].concat();
    tar.resize(tar.len().next_multiple_of(512) + 1024, 0);
    tar
}

fn original(workspace: &Workspace, query: &str, flags: &[&str]) -> String {
    let source = workspace.search(query)[0]["source"].as_str().unwrap().to_owned();
    workspace.run(&[&["open", &source, "--output", "-"], flags].concat()).expect_code(0).stdout
}

#[test]
fn packed_mail_and_chat_stay_personal_and_can_be_opened() {
    let case = |path: &str| fs::read(repository("tests/cases").join(path)).unwrap();
    let workspace = Workspace::empty();
    workspace.write("d/survey.txt", "roof");
    workspace.write("d/Boiler.msg", case("mail/outlook-msg/input/Boiler service.msg"));
    workspace.write("d/package.zip", case("discord/own-data-package/input/package.zip"));
    workspace.write("d/2026-March.txt.gz", gzip(mbox(["Listed"])));
    workspace.write("d/backup.tgz", gzip(tar("home/Inbox", &mbox(["Kept"]))));
    workspace.write("d/saved.tar", tar("a.eml", &eml("Saved")));
    workspace.json(&["init", "d"]);
    refresh_all(&workspace);
    assert_eq!(found_by_agent(&workspace), ["files/default survey.txt"]);
    assert_eq!(found(&workspace, &[])[1..], ["Kept", "Listed", "Saved"].map(|it| format!("mail-export/in-files {it}")));
    assert!(workspace.search("rudder")[0]["source"].as_str().unwrap().starts_with("/discord/in-files"));
    for (query, subject) in
        [("thermostat", "Boiler service"), ("Listed", "Listed"), ("Kept", "Kept"), ("Saved", "Saved")]
    {
        assert!(original(&workspace, query, &[]).contains(&format!("Subject: {subject}")), "{query}");
    }
}

#[test]
fn init_knows_an_unpacked_data_package() {
    let workspace = Workspace::empty();
    let channel = "package/Messages/c1300000000000000010";
    workspace.write("package/README.txt", "Welcome");
    workspace.write("package/Account/user.json", r#"{"username": "ines"}"#);
    workspace.write("package/Servers/index.json", "{}");
    workspace.write("package/Messages/index.json", "{}");
    workspace.write(&format!("{channel}/channel.json"), r#"{"id": "1300000000000000010", "name": "crew"}"#);
    workspace.write(&format!("{channel}/messages.json"), r#"[{"ID": 1480841000000000002, "Contents": "rudder"}]"#);
    assert_eq!(workspace.json(&["init", "package"])["sources"][0]["skill"], "discord");
    workspace.refresh();
    assert_eq!(workspace.search("rudder")[0]["content"], "ines: rudder");
}

#[test]
#[ignore = "needs AUTORAG_CORPUS"]
fn a_public_pst_is_recognised_and_its_mail_can_be_opened() {
    let workspace = Workspace::empty();
    workspace.write("old.pst", fs::read(corpus("formats/outlook/testPST.pst")).unwrap());
    assert_eq!(workspace.json(&["init", "old.pst"])["sources"][0]["skill"], json!("mail-export"));
    workspace.refresh();
    assert_eq!(workspace.documents().len(), 7);
    assert!(original(&workspace, "remebers", &[]).contains("Message-ID: <"));
}
