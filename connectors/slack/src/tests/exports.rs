//! `exportPath`.

use std::{fs, path::Path};

use autorag_archive::testing::zip;
use autorag_sdk::testing::Host;
use serde_json::{Value, json};

use super::{
    fake::{DAY, Fake, ts},
    find, scopes, texts,
};
use crate::Slack;

pub type Files = Vec<(String, String)>;

pub fn said(ago: i64, text: &str) -> Value {
    json!({"ts": ts(ago), "user": "U1", "text": text})
}

fn with(mut message: Value, key: &str, value: impl Into<Value>) -> Value {
    message[key] = value.into();
    message
}

/// An export with `#general`, unless `files` has other lists.
pub fn export(files: &[(&str, Value)]) -> Files {
    let lists = [
        ("channels.json", json!([{"id": "C1", "name": "general"}])),
        ("users.json", json!([{"id": "U1", "real_name": "Ava Kim"}, {"id": "U2", "name": "bo"}])),
    ];
    let lists = lists.iter().filter(|(list, _)| files.iter().all(|(name, _)| name != list));
    lists.chain(files).map(|(name, content)| (name.to_string(), content.to_string())).collect()
}

pub fn unpack(folder: &Path, files: &Files) {
    for (name, content) in files {
        fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
        fs::write(folder.join(name), content).unwrap();
    }
}

#[test]
fn a_zip_a_folder_and_a_folder_of_zips_give_the_same() {
    let decomposed = "\u{1100}\u{1169}\u{11BC}\u{110C}\u{1175}/2024-10-04.json";
    let files = export(&[
        ("channels.json", json!([{"id": "C1", "name": "공지"}])),
        ("groups.json", json!([{"id": "C2", "name": "board"}])),
        ("dms.json", json!([{"id": "D3", "members": ["U2", "U1"]}])),
        (decomposed, json!([said(3, "안녕")])),
        ("board/2024-10-04.json", json!([said(2, "private")])),
        ("D3/2024-10-04.json", json!([said(1, "direct")])),
    ]);
    let folder = tempfile::tempdir().unwrap();
    unpack(&folder.path().join("unpacked/Acme"), &files);
    fs::create_dir(folder.path().join("zips")).unwrap();
    fs::write(folder.path().join("zips/a.zip"), zip(files)).unwrap();
    for path in ["unpacked/Acme", "unpacked", "zips/a.zip", "zips", ""].map(|path| folder.path().join(path)) {
        let mut host = Host::<Slack>::new(json!({"exportPath": path}));
        assert!(host.refresh().complete(), "{path:?}");
        assert_eq!(texts(&host), ["안녕", "private"]);
        assert_eq!(scopes(&find(&host, "안녕").placement.scopes), ["channels/C1", "channels/공지"]);
        assert_eq!(scopes(&find(&host, "private").placement.scopes), ["private-channels/C2", "private-channels/board"]);
        assert_eq!(host.set_config(json!({"exportPath": path, "includeDms": true})).refresh().delivered, 1);
        assert_eq!(scopes(&find(&host, "direct").placement.scopes), ["dms/Ava Kim, bo", "dms/D3"]);
        assert_eq!(host.refresh().delivered, 0);
    }
}

#[test]
fn an_export_and_the_api_agree() {
    let slack = Fake::new();
    let root = slack.say(2 * DAY, "root");
    slack.say(2 * DAY - 5, "aside");
    slack.reply(&root, 5, "reply");
    let messages: Vec<Value> = slack.get().messages.values().cloned().collect();
    let folder = tempfile::tempdir().unwrap();
    unpack(
        folder.path(),
        &export(&[
            ("general/2024-10-02.json", json!(messages[..2])),
            ("general/2024-10-04.json", json!(messages[2..])),
        ]),
    );
    let mut host = Host::<Slack>::new(json!({"exportPath": folder.path(), "workspaceUrl": "https://acme.slack.test"}));
    host.refresh();
    let content =
        |host: Host<Slack>| host.documents().into_iter().map(|document| document.version("")).collect::<Vec<_>>();
    assert_eq!(content(host), content(slack.synced()));
}

#[test]
fn a_newer_shorter_export_loses_no_message() {
    let reply = |root: i64, ago: i64, text: &str| with(said(ago, text), "thread_ts", ts(root));
    let older = export(&[
        ("channels.json", json!([{"id": "C1", "name": "old-name"}, {"id": "C2", "name": "closed"}])),
        ("closed/2024-09-25.json", json!([said(9 * DAY, "closed since")])),
        ("old-name/2024-09-29.json", json!([said(5 * DAY, "root"), reply(5 * DAY, 5 * DAY - 1, "early")])),
        ("old-name/2024-10-01.json", json!([said(3 * DAY, "lone")])),
        ("old-name/2024-10-03.json", json!([said(DAY + 20, "a"), said(DAY + 10, "b")])),
    ]);
    let newer = export(&[
        ("users.json", json!([])),
        ("general/2024-10-03.json", json!([with(said(DAY + 10, "B"), "edited", json!({"ts": ts(9)})), said(DAY, "c")])),
        ("general/2024-10-04.json", json!([reply(5 * DAY, 8, "late"), reply(3 * DAY, 7, "first reply")])),
    ]);
    let expected = ["closed since", "root|early|late", "lone|first reply", "a|B|c"];
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("export.zip");
    for order in [[&older, &newer], [&newer, &older]] {
        let mut host = Host::<Slack>::new(json!({"exportPath": path}));
        for files in order {
            fs::write(&path, zip(files.clone())).unwrap();
            assert!(host.refresh().complete());
        }
        assert!(host.force().complete());
        assert_eq!(texts(&host).iter().map(|text| text.replace("U1: ", "")).collect::<Vec<_>>(), expected);
        assert_eq!(scopes(&find(&host, "late").placement.scopes), ["channels/C1", "channels/general"]);
    }
    fs::write(folder.path().join("newer.zip"), zip(newer)).unwrap();
    let mut host = Host::<Slack>::new(json!({"exportPath": [folder.path().join("newer.zip"), path]}));
    assert!(host.refresh().complete());
    assert_eq!(texts(&host), expected);
}

#[test]
fn an_edit_log_changes_and_deletes_the_messages_it_names() {
    let log =
        |subtype: &str, ago: i64, text: &str| with(with(said(0, text), "subtype", subtype), "original_ts", ts(ago));
    let edited = with(said(10, "final"), "edited", json!({"ts": ts(0).replace("204009", "000000")}));
    let folder = tempfile::tempdir().unwrap();
    let day = json!([said(30, "draft"), said(20, "regret"), with(edited, "files", json!([{"name": "a.pdf"}]))]);
    let logs = json!([
        log("message_changed", 30, "mended"),
        log("message_deleted", 20, ""),
        log("message_changed", 10, "final")
    ]);
    unpack(folder.path(), &export(&[("general/2024-10-04.json", day), ("general/2024-10-05.json", logs)]));
    let mut host = Host::<Slack>::new(json!({"exportPath": folder.path()}));
    host.refresh();
    host.force();
    assert_eq!(texts(&host), ["mended|final\n[a.pdf]"]);
}

#[test]
fn a_damaged_or_missing_export_is_reported_each_time_and_deletes_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("export");
    let days =
        [("general/2024-10-03.json", json!([said(DAY, "a")])), ("general/2024-10-04.json", json!([said(0, "b")]))];
    unpack(&path, &export(&days));
    let mut host = Host::<Slack>::new(json!({"exportPath": path}));
    host.refresh();
    fs::write(path.join(days[0].0), "[{\"ts\":").unwrap();
    fs::write(path.join(days[1].0), format!("\u{FEFF}{}", json!([{"text": "no ts"}, said(-1, "c")]))).unwrap();
    unpack(&path, &vec![("stray/2024-10-04.json".into(), json!([said(0, "whose?")]).to_string())]);
    for receipt in [host.refresh(), host.refresh(), host.force()] {
        assert_eq!(json!(receipt.unread), json!({"bad-export-file": 1, "unlisted-folder": 1}));
        assert_eq!(receipt.ignored["unreadable-message"], 1);
    }
    let mut reason = || host.force().errors[0].reason.clone().unwrap();
    fs::remove_file(path.join("channels.json")).unwrap();
    assert_eq!(reason(), "not-an-export");
    fs::remove_dir_all(&path).unwrap();
    assert_eq!(reason(), "export-missing");
    fs::write(&path, &zip(export(&days))[..200]).unwrap();
    assert_eq!(reason(), "bad-zip");
    assert_eq!(texts(&host), ["a", "b|c"]);
}

#[test]
fn a_large_export_resumes_after_a_crash() {
    let day = |day: i64| (0..7000).map(|index| said((9 - day) * DAY - index, "word")).collect::<Value>();
    let names = [1, 2, 3, 4].map(|day| format!("general/2024-10-0{day}.json"));
    let days: Vec<(&str, Value)> = names.iter().zip(1..).map(|(name, index)| (name.as_str(), day(index))).collect();
    let folder = tempfile::tempdir().unwrap();
    unpack(folder.path(), &export(&days));
    let mut host = Host::<Slack>::new(json!({"exportPath": folder.path()}));
    assert!(host.crash_after_checkpoint(1).is_none());
    assert_eq!(host.documents().len(), 210);
    let receipt = host.refresh();
    assert_eq!((receipt.complete(), receipt.delivered, host.documents().len()), (true, 70, 280));
    assert!(receipt.bytes_read < 500_000 && host.refresh().bytes_read < 500);
}

#[test]
fn a_channel_is_given_only_the_names_that_it_needs() {
    let named =
        |prefix: &str| (1..=200).map(|n| json!({"id": format!("{prefix}{n}"), "name": format!("n{n}")})).collect();
    let day = |date: &'static str, ago| (date, json!([said(ago, "<@U200> in <#C200>")]));
    let folder = tempfile::tempdir().unwrap();
    let lists = [("channels.json", named("C")), ("users.json", named("U"))];
    unpack(folder.path(), &export(&[&lists[..], &[day("n1/2024-10-01.json", 3 * DAY)]].concat()));
    let mut host = Host::<Slack>::new(json!({"exportPath": folder.path()}));
    assert_eq!(host.refresh().bytes_shared, 0);

    // The name of a channel that has become private is no longer told.
    let lists = [
        ("channels.json", json!([{"id": "C1", "name": "n1"}])),
        ("groups.json", json!([{"id": "C200", "name": "n200"}])),
    ];
    unpack(
        folder.path(),
        &export(&[&lists[..], &[("users.json", named("U")), day("n1/2024-10-03.json", DAY)]].concat()),
    );
    assert!(host.refresh().complete());
    assert_eq!(texts(&host), ["n1: @n200 in #n200", "n1: @n200 in #C200"]);
}
