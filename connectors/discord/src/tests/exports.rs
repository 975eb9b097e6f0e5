//! Exports of DiscordChatExporter.

use std::{fs, ops::Range};

use autorag_archive::testing::zip;
use autorag_sdk::{Timestamp, testing::Host};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{complete, fake::merged, find, paths, reasons, texts};
use crate::Discord;

/// Message `number` of a channel in which ten are written a day.
fn message(number: i64) -> Value {
    let time = Timestamp::from_seconds(1_772_409_600 + number / 10 * 86_400 + number % 10);
    json!({
        "id": (1000 + number).to_string(), "type": "Default", "timestamp": time.to_string(), "timestampEdited": null,
        "content": format!("m{number} \"]}}\\"), "author": {"id": "1", "name": "ana_k", "nickname": "Ana"},
    })
}

fn export(channel: Value, day: u8, messages: impl IntoIterator<Item = Value>) -> String {
    let general = json!({"id": "10", "type": "GuildTextChat", "categoryId": "9", "category": "Text", "name": "공지"});
    let export = json!({
        "guild": {"id": "900", "name": "Server"}, "channel": merged(general, channel), "dateRange": {"after": null},
        "exportedAt": format!("2026-06-{day:02}T09:00:00.1234567+09:00"), "messages": Vec::from_iter(messages), "messageCount": 0,
    });
    format!("{export:#}")
}

fn plain(day: u8, numbers: Range<i64>) -> String {
    export(json!({}), day, numbers.map(message))
}

fn thread(kind: &str, name: &str, day: u8, numbers: Range<i64>) -> String {
    let channel = json!({"id": "20", "type": kind, "categoryId": "10", "category": "공지", "name": name});
    export(channel, day, numbers.map(message))
}

struct Folder {
    root: TempDir,
    host: Host<Discord>,
}

impl Folder {
    fn with(name: &str, content: impl AsRef<[u8]>) -> Self {
        let root = TempDir::new().unwrap();
        let folder = Self { host: Host::new(json!({"exportPath": root.path()})), root };
        folder.write(name, content);
        folder
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.root.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    fn messages(&self) -> u64 {
        self.host.documents().iter().map(|document| document.metadata["messages"].as_u64().unwrap()).sum()
    }
}

#[test]
fn the_exporters_own_shapes_are_read() {
    let extras = json!({
        "type": "Reply", "timestamp": "2026-03-02T09:00:00+09:00", "content": "see @Bo",
        "attachments": [{"fileName": "plan.pdf"}], "embeds": [{"title": "T", "url": null, "fields": [{"name": "k", "value": "v"}]}],
        "stickers": [{"name": "Wave"}], "forwardedMessage": {"content": "from afar", "attachments": [], "embeds": []},
    });
    let kinds =
        ["20", "GuildMemberJoin", "8"].into_iter().zip(1..).map(|(kind, n)| merged(message(n), json!({"type": kind})));
    let mut folder = Folder::with("a.json", export(json!({}), 1, kinds.chain([merged(message(0), extras)])));
    assert_eq!(complete(folder.host.refresh()).ignored["notice"], 2);
    let document = find(&folder.host, "see");
    let expected = "Ana: see @Bo\nT\nk: v\n[File] plan.pdf\n[Sticker] Wave\n[Forwarded] from afar\n\nAna: m1 \"]}\\";
    assert_eq!(document.text, expected);
    assert_eq!(document.created.unwrap().to_string(), "2026-03-02T00:00:00Z");
    assert_eq!(document.url.unwrap(), "https://discord.com/channels/900/10/1000");
    assert_eq!(paths(&document.placement.scopes), ["channels/10", "channels/공지"]);
}

#[test]
fn a_threads_pointer_to_its_first_message_is_counted() {
    let pointer = merged(message(0), json!({"type": "21", "content": "", "reference": {"messageId": "20"}}));
    let thread = json!({"id": "20", "type": "GuildPublicThread", "categoryId": "10"});
    let mut folder = Folder::with("a.json", export(thread, 1, [pointer, message(1)]));
    assert_eq!((complete(folder.host.refresh()).ignored["no-text"], folder.messages()), (1, 1));
}

#[test]
fn an_export_from_newest_to_oldest_gives_the_same_documents() {
    let [forward, reversed] = [plain(1, 0..25), export(json!({}), 1, (0..25).rev().map(message))].map(|json| {
        let mut folder = Folder::with("a.json", json);
        complete(folder.host.refresh());
        folder.host.documents()
    });
    assert_eq!((reversed.len(), reversed), (3, forward));
}

#[test]
fn overlapping_exports_merge_and_an_unchanged_one_is_not_read() {
    let mut folder = Folder::with("a.json", plain(1, 0..25));
    folder.write("later.zip", zip([("top/b.json", plain(2, 15..40))]));
    assert_eq!((complete(folder.host.refresh()).added, folder.messages()), (4, 40));
    fs::remove_file(folder.root.path().join("later.zip")).unwrap();
    let idle = complete(folder.host.refresh());
    assert_eq!((idle.bytes_read, idle.delivered, folder.messages()), (0, 0, 40));
}

#[test]
fn a_newer_shorter_export_loses_no_message() {
    let mut folder = Folder::with("a.json", plain(1, 0..25));
    folder.write("t.json", thread("GuildPublicThread", "Plan", 1, 100..103));
    folder.write("other.json", export(json!({"id": "11"}), 1, [message(200)]));
    complete(folder.host.refresh());
    folder.write("a.json", plain(2, 23..27));
    folder.write("t.json", thread("GuildPublicThread", "Final plan", 2, 103..104));
    fs::remove_file(folder.root.path().join("other.json")).unwrap();
    for refresh in [Host::refresh, Host::reconcile, Host::force] {
        assert_eq!((complete(refresh(&mut folder.host)).deleted, folder.messages()), (0, 27 + 4 + 1));
    }
    assert_eq!(find(&folder.host, "m100").title, "#공지: Final plan");
}

#[test]
fn the_latest_edit_and_the_latest_name_win() {
    let edited = merged(message(0), json!({"content": "corrected", "timestampEdited": "2026-05-01T00:00:00Z"}));
    let mut folder = Folder::with("a.json", export(json!({"name": "알림"}), 2, [edited]));
    complete(folder.host.refresh());
    folder.write("a.json", plain(1, 0..1));
    complete(folder.host.refresh());
    let document = find(&folder.host, "corrected");
    assert_eq!((&*document.title, document.metadata["messages"].as_u64()), ("#알림: corrected", Some(1)));
}

#[test]
fn private_threads_and_direct_messages_lie_apart() {
    let mut folder = Folder::with("t.json", thread("GuildPrivateThread", "Ticket", 1, 0..1));
    let direct = export(json!({"id": "30", "type": "DirectTextChat", "name": "Bo"}), 1, [message(1)]);
    folder.write("dm.json", direct.replace("\"900\"", "\"0\""));
    complete(folder.host.refresh());
    assert_eq!(paths(&find(&folder.host, "m0").placement.scopes), ["private-threads/10", "private-threads/공지"]);
    let direct = find(&folder.host, "m1");
    assert_eq!(paths(&direct.placement.scopes), ["dms/30", "dms/Bo"]);
    assert_eq!(direct.url.unwrap(), "https://discord.com/channels/@me/30/1001");

    folder.host.set_config(json!({"exportPath": folder.root.path(), "guildId": "900"}));
    assert_eq!(complete(folder.host.refresh()).deleted, 1);
}

#[test]
fn an_export_cut_anywhere_gives_its_whole_messages_and_says_so() {
    let whole = plain(1, 0..3);
    for length in (0..whole.rfind(']').unwrap()).step_by(7) {
        let cut = &whole.as_bytes()[..length];
        let mut folder = Folder::with("a.json", cut);
        for _ in 0..2 {
            assert_eq!(reasons(&folder.host.refresh()), ["bad-export"], "cut at {length}");
        }
        assert_eq!(folder.messages(), String::from_utf8_lossy(cut).matches("\n    }").count() as u64);
    }
}

#[test]
fn a_file_saved_again_by_other_tools_reads_the_same() {
    let text = plain(1, 0..3);
    let mut original = Folder::with("a.json", &text);
    complete(original.host.refresh());
    let Value::Object(fields) = serde_json::from_str(&text).unwrap() else { panic!() };
    let utf16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let reversed = Value::from_iter(fields.into_iter().rev()).to_string();
    for content in [format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes(), utf16, reversed.into_bytes()] {
        let mut folder = Folder::with("A.JSON", content);
        complete(folder.host.refresh());
        assert_eq!(folder.host.documents(), original.host.documents());
    }
}

#[test]
fn bad_files_and_messages_cost_no_others() {
    let mut folder = Folder::with("a.json", export(json!({}), 1, [json!(7), json!({"content": "no id"}), message(0)]));
    folder.write("broken.json", "<html>");
    folder.write("broken.zip", "PK");
    folder.write("package.json", r#"{"name": "x", "files": [1]}"#);
    folder.write("a.html", "<html>");
    folder.write("a.json_Files/attached.json", plain(1, 5..6));
    let receipt = folder.host.refresh();
    assert_eq!(reasons(&receipt), ["bad-export", "bad-zip"]);
    assert_eq!(["bad-message", "not-an-export", "other-format"].map(|reason| receipt.ignored[reason]), [2, 1, 1]);
    assert_eq!(folder.messages(), 1);
    assert_eq!(folder.host.refresh().ignored, receipt.ignored);
}

#[test]
fn an_excluded_channel_goes_only_if_its_exports_are_all_there() {
    for is_replaced in [false, true] {
        let mut folder = Folder::with("a.json", plain(1, 0..20));
        complete(folder.host.refresh());
        if is_replaced {
            folder.write("a.json", plain(2, 10..20));
        }
        folder.host.set_config(json!({"exportPath": folder.root.path(), "excludeChannels": ["공지"]}));
        assert_eq!(folder.host.refresh().orphaned.len(), usize::from(is_replaced));
        assert_eq!(folder.messages(), if is_replaced { 20 } else { 0 });
    }
}

#[test]
fn a_purged_thread_leaves_no_subject_and_takes_new_replies() {
    let mut folder = Folder::with("Layoffs [20].json", thread("GuildPublicThread", "Layoffs", 1, 0..2));
    complete(folder.host.refresh());
    assert!(!folder.host.purge("10-thread-20").saved_text().contains("Layoffs"));
    folder.write("Layoffs [20].json", thread("GuildPublicThread", "Layoffs", 2, 0..3));
    complete(folder.host.force());
    let everything = format!("{} {:?}", folder.host.saved_text(), folder.host.documents());
    assert!(["Layoffs", "m0 ", "m1 "].iter().all(|word| !everything.contains(word)), "{everything}");
    assert!(find(&folder.host, "m2").title.starts_with("#공지: m2"));
}

#[test]
fn an_export_made_without_the_intent_is_diagnosed_and_erases_nothing() {
    let mut folder = Folder::with("a.json", plain(1, 0..5));
    complete(folder.host.refresh());
    let before = texts(&folder.host);
    folder.write("a.json", export(json!({}), 2, (0..5).map(|n| merged(message(n), json!({"content": ""})))));
    assert_eq!(reasons(&folder.host.refresh()), ["empty-export"]);
    assert_eq!(texts(&folder.host), before);
}

#[test]
fn an_emptied_or_missing_folder_fails_and_deletes_nothing() {
    let mut folder = Folder::with("a.json", plain(1, 0..5));
    complete(folder.host.refresh());
    fs::remove_file(folder.root.path().join("a.json")).unwrap();
    assert_eq!(reasons(&folder.host.force()), ["no-export"]);
    fs::remove_dir(folder.root.path()).unwrap();
    assert_eq!((folder.host.force().complete(), folder.messages()), (false, 5));
}

#[test]
fn a_large_export_resumes_after_a_crash() {
    let mut folder = Folder::with("a.json", plain(1, 0..21_000));
    assert!(folder.host.crash_after_checkpoint(1).is_none());
    complete(folder.host.refresh());
    assert_eq!((folder.host.documents().len(), folder.messages()), (2100, 21_000));
}

#[test]
fn discords_own_data_package_is_read_packed_or_not() {
    let said = r#"[{"ID": 1480841000000000002, "Timestamp": "2026-03-10 08:15:00", "Contents": "rudder pin",
        "Attachments": "https://cdn.example/1/2/plan.pdf?ex=1"}, {"ID": "1480841000000000003", "Contents": ""}, 7]"#;
    let files = [
        ("Konto/user.json", r#"{"username": "ines", "global_name": "Ines"}"#),
        ("Aktivität/events-2026.json", ""),
        ("README.txt", "Welcome"),
        ("Nachrichten/index.json", r#"{"10": "crew in Sailing", "11": "Direct Message with bo#0", "12": null}"#),
        ("Nachrichten/c10/channel.json", r#"{"id": "10", "type": "GUILD_TEXT", "name": "crew", "guild": {"id": "9"}}"#),
        ("Nachrichten/c10/messages.json", said),
        ("Nachrichten/11/channel.json", r#"{"id": "11", "type": 1, "recipients": ["1", "2"]}"#),
        ("Nachrichten/11/messages.csv", "ID,Timestamp,Contents,Attachments\n900000000000000001,x,\"two,\nlines\",\n"),
    ];
    let unpacked = Folder::with("README.txt", "");
    files.iter().for_each(|(name, content)| unpacked.write(name, content));
    for mut folder in [Folder::with("package.zip", zip(files)), unpacked] {
        for receipt in [folder.host.refresh(), folder.host.refresh()] {
            assert!(receipt.complete(), "{receipt:?}");
            assert_eq!((receipt.ignored["bad-message"], receipt.ignored["no-text"]), (1, 1));
        }
        let [in_channel, direct] = ["rudder", "lines"].map(|word| find(&folder.host, word));
        assert_eq!([&in_channel.text, &direct.text], ["Ines: rudder pin\n[File] plan.pdf", "Ines: two,\nlines"]);
        assert!(in_channel.placement.scopes.contains(&vec!["channels".into(), "crew".into()]));
        assert!(direct.placement.scopes.contains(&vec!["dms".into(), "bo".into()]));
        assert!(in_channel.created.unwrap().to_string().starts_with("2026-03-10"));
    }
    let mut saved_again = Folder::with("c11/channel.json", files[6].1);
    saved_again.write("c11/messages.csv", files[7].1.replace(',', ";"));
    assert_eq!(saved_again.host.refresh().unread["bad-export"], 1);
}
