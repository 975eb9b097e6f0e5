//! Files, their chats, and how they merge.

use autorag_archive::testing::zip;

use super::*;

#[test]
fn an_account_has_its_chats_however_it_was_saved() {
    let saved = json!({"type": "saved_messages", "id": 1, "messages": [said(0, "note")]});
    let mut export = account([chat("Zoë", 5, [said(0, "hi")]), saved, chat("Empty", 6, [])]);
    let left = with(chat("Town", 5, [said(0, "news")]), json!({"type": "public_channel"}));
    export["left_chats"] = json!({"about": "", "list": [left]});
    let text = export.to_string();
    export.sort_all_objects();
    let utf16 = format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (name, bytes) in [
        ("result.json", format!("\u{FEFF}{text}").into_bytes()),
        ("sorted.json", export.to_string().into_bytes()),
        ("result.json", utf16),
        ("export.zip", zip([("DataExport_2024-03-19/result.json", &text)])),
    ] {
        let mut rig = Rig::new();
        rig.write(name, bytes);
        complete(rig.host.refresh());
        let expected = [("Saved Messages", "note"), ("Town", "news"), ("Zoë", "hi")];
        assert_eq!(
            rig.conversations(),
            expected.map(|(name, text)| format!("{name} 2024-03-18T10:00:00Z Ava: {text}"))
        );
    }
}

#[test]
fn exports_merge_the_latest_edit_wins_and_a_former_name_still_counts() {
    let edited = with(said(2, "Tuesday"), json!({"edited_unixtime": (START + 60).to_string()}));
    let exports =
        [account([chat("Ava", 5, [said(1, "old"), said(2, "Monday")])]), chat("Ava B", 5, [edited, said(3, "new")])];
    for order in [[0, 1], [1, 0]] {
        let mut rig = Rig::new();
        order.iter().for_each(|index| drop(rig.add("result.json", &exports[*index])));
        complete(rig.host.force());
        assert_eq!(rig.conversations(), ["Ava B 2024-03-18T10:00:01Z Ava: old | Ava: Tuesday | Ava: new"]);
        let placement = rig.host.documents().remove(0).placement;
        assert_eq!((&placement.scopes[1][1], &placement.former_scopes[0][1]), (&"U00000005".into(), &"Ava".into()));
    }
}

/// As written in 2020 by a computer that was 14 hours ahead of UTC.
fn old_export() -> Value {
    let message = json!({
        "id": 0, "type": "message", "date": "2024-03-19T00:00:00", "edited": "1970-01-01T14:00:00",
        "from": "Ava", "from_id": 5, "text": "secret",
    });
    chat("Ava", (1 << 32) + 5, [message])
}

#[test]
fn an_old_export_has_the_configured_zone_and_gives_way_to_exact_times() {
    let mut rig = Rig::new();
    rig.configure(json!({"systemTimezone": "+01:00"}));
    rig.add("old/result.json", &old_export());
    assert_eq!(rig.conversations(), ["Ava 2024-03-18T23:00:00Z Ava: secret"]);
    rig.configure(json!({"systemTimezone": "+01:00", "timezone": "UTC"}));
    complete(rig.host.refresh());
    assert_eq!(rig.conversations(), ["Ava 2024-03-19T00:00:00Z Ava: secret"]);
    rig.add("new/result.json", &chat("Ava", 5, [said(0, "secret")]));
    for _ in 0..2 {
        assert_eq!(rig.conversations(), ["Ava 2024-03-18T10:00:00Z Ava: secret"]);
        complete(rig.host.force());
    }
}

#[test]
fn a_purged_message_stays_out_of_other_conversations() {
    let mut rig = Rig::new();
    rig.add("old/result.json", &old_export());
    let id = rig.host.documents().remove(0).id;
    rig.host.purge(&id);
    rig.add("new/result.json", &chat("Ava", 5, [said(-1, "before"), said(0, "secret")]));
    assert_eq!(rig.conversations(), ["Ava 2024-03-18T09:59:59Z Ava: before"]);
    assert!(!rig.host.saved_text().contains("secret"));
}

#[test]
fn two_accounts_may_give_one_number_to_two_messages() {
    let mut rig = Rig::new();
    rig.add("a/result.json", &chat("Ava", 5, [said(1, "to me")]));
    rig.add("b/result.json", &chat("Ava", 5, [with(said(7, "to you"), json!({"id": 1}))]));
    assert_eq!(rig.message_count(), 2);
}

#[test]
fn a_file_that_is_cut_off_gives_its_whole_messages_and_is_reported() {
    let text =
        account([chat("Ava", 5, [said(1, "one")]), chat("Ben", 6, [said(2, "two"), said(3, "three")])]).to_string();
    let mut rig = Rig::new();
    rig.write("result.json", &text[..text.find("three").unwrap()]);
    for _ in 0..2 {
        assert_eq!((rig.host.refresh().unread["bad-export"], rig.message_count()), (1, 2));
    }
}

#[test]
fn other_files_are_counted_and_are_no_source() {
    let mut rig = Rig::new();
    rig.write("messages.html", "<html>");
    rig.write("result.json", r#"{"name": "bot", "type": "chat", "messages": [{"role": "user"}]}"#);
    rig.write("files/sent.zip", "");
    assert_eq!(rig.host.refresh().errors[0].reason.as_deref(), Some("no-export"));
    let receipt = rig.add("b/result.json", &chat("Ava", 5, [said(0, "hi")]));
    assert_eq!(receipt.ignored, [("other-page".to_owned(), 1), ("not-an-export".to_owned(), 2)].into());
}

#[test]
fn a_large_account_is_read_twice_then_not_at_all_and_resumes_after_a_crash() {
    let messages = |count| (0..count).map(|id| said(id * 100, "words"));
    let export =
        account([21_000, 1000, 1000, 1000].into_iter().zip(1..).map(|(count, id)| chat("Ava", id, messages(count))));
    let mut rig = Rig::new();
    let receipt = rig.add("result.json", &export);
    let size = std::fs::metadata(rig.folder.path().join("result.json")).unwrap().len();
    assert!(receipt.bytes_read < size * 9 / 4, "{} of {size}", receipt.bytes_read);
    let receipt = complete(rig.host.refresh());
    assert_eq!((rig.message_count(), receipt.bytes_read, receipt.delivered), (24_000, 0, 0));

    let mut host = Host::<Telegram>::new(json!({"exportPath": rig.folder.path()}));
    assert!(host.crash_after_checkpoint(1).is_none());
    complete(host.refresh());
    assert!(host.documents() == rig.host.documents());
}
