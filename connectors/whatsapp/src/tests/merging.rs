//! Several exports of one chat, and of several.

use autorag_archive::testing::zip;

use super::*;

fn ios(messages: &[(&str, &str)]) -> String {
    marked(&messages.iter().map(|(time, rest)| format!("[18/03/2024, {time}] {rest}\n")).collect::<String>())
}

/// Asserts what two exports give in either order, also after all is read again.
#[track_caller]
fn assert_merged(name: &str, first: &str, second: &str, expected: &str) {
    for (first, second) in [(first, second), (second, first)] {
        let mut rig = Rig::with(&format!("1/{name}"), first);
        rig.add(&format!("2/{name}"), second);
        assert_eq!(rig.text(), expected, "{first}then\n{second}");
        complete(rig.host.force());
        assert_eq!(rig.text(), expected, "{first}then\n{second}");
    }
}

#[test]
fn exports_that_overlap_merge_even_without_a_name() {
    let all: Vec<String> = (0..30).map(|n| format!("18/03/2024, 10:{n:02} - {}: m{n}\n", ["A", "B"][n % 2])).collect();
    let expected = Rig::with(CHAT, all.concat()).text();
    for name in [CHAT, "_chat.txt"] {
        for start in [0, 4, 11, 19] {
            assert_merged(name, &all[..20].concat(), &all[start..].concat(), &expected);
        }
    }
}

#[test]
fn a_later_export_that_lacks_old_messages_loses_nothing() {
    let mut rig = Rig::with(CHAT, "18/03/2024, 10:00 - Ava: old\n");
    rig.add(CHAT, "19/04/2024, 10:00 - Ava: new\n");
    complete(rig.host.force());
    assert_eq!(rig.conversations(), ["Ava 2024-03-18T10:00:00Z Ava: old", "Ava 2024-04-19T10:00:00Z Ava: new"]);
    let receipt = complete(rig.host.refresh());
    assert_eq!((receipt.bytes_read, receipt.delivered), (0, 0));
}

#[test]
fn an_edit_replaces_its_message() {
    let before = ios(&[("10:00:05", "Ava: yes"), ("10:00:20", "Ava: Monday"), ("10:00:30", "Ben: fine")]);
    let after = before.replace("Monday", "Tuesday \u{200E}<This message was edited>");
    assert_merged(CHAT, &before, &after, "Ava: yes | Ava: Tuesday | Ben: fine");
    let alone = ios(&[("10:00:20", "Ava: Tuesday <L><This message was edited>")]);
    assert_merged(CHAT, &before, &alone, "Ava: yes | Ava: Tuesday | Ben: fine");
}

#[test]
fn media_votes_rounding_and_another_phone_make_no_duplicates() {
    let android = |line: &str| format!("18/03/2024, 10:00 - Ava: {line}\n");
    let (without, with) = (android("<Media omitted>\nsigned"), android("Lease.pdf (file attached)\nsigned"));
    assert_merged(CHAT, &without, &with, "Ava: Lease.pdf\nsigned");
    let poll = |votes| android(&format!("POLL:\nWhen?\nOPTION: Monday ({votes})"));
    assert_merged(CHAT, &poll("1 vote"), &poll("2 votes"), "Ava: POLL:\nWhen?\nOPTION: Monday");
    assert_merged(CHAT, &ios(&[("10:00:59", "Ava: hi")]), &ios(&[("10:01:00", "Ava: hi")]), "Ava: hi");
    assert_merged(CHAT, &ios(&[("10:00:30", "Ava: hi")]), &android("hi"), "Ava: hi");
}

#[test]
fn a_purged_message_stays_out_in_any_version() {
    let original = ios(&[("10:00:59", "Ava: the code is 1234")]);
    let edited = ios(&[("10:00:59", "Ava: the code is 4321 <L><This message was edited>")]);
    let rounded = ios(&[("10:01:00", "Ava: the code is 1234")]);
    for (first, second) in [(&original, &edited), (&edited, &original), (&original, &rounded)] {
        let mut rig = Rig::with(CHAT, first);
        let id = rig.host.documents().remove(0).id;
        rig.host.purge(&id);
        rig.add(CHAT, second);
        assert_eq!(rig.conversations(), [""; 0]);
        assert!(!rig.host.saved_text().contains("code"));
    }
}

#[test]
fn chats_whose_files_have_one_name_stay_apart() {
    let chat = |words: &str| ios(&[("10:00:00", &format!("Ava: {words}")), ("10:01:00", "Ben: ok")]);
    let notice = "Cousins: <L>Messages and calls are end-to-end encrypted. No one outside of this chat can read or listen to them.";
    let mut rig = Rig::new();
    rig.write("WhatsApp Chat - Family (1).zip", zip([("_chat.txt", chat("a")), ("00000001-old.zip", String::new())]));
    rig.write("WhatsApp Chat - Work/_chat.txt", chat("b"));
    rig.write("Club.zip", zip([("_chat.txt", chat("c"))]));
    rig.write("1/_chat.txt", ios(&[("09:00:00", notice)]) + &chat("d"));
    rig.write("2/_chat.txt", chat("e"));
    rig.write("3/_chat.txt", chat("f"));
    let receipt = rig.add("Ayşe ile WhatsApp Sohbeti.txt", chat("g"));
    let expected = [
        ("Ava, Ben", "e"),
        ("Ava, Ben", "f"),
        ("Ayşe", "g"),
        ("Club", "c"),
        ("Cousins", "d"),
        ("Family", "a"),
        ("Work", "b"),
    ];
    assert_eq!(
        rig.conversations(),
        expected.map(|(name, it)| format!("{name} 2024-03-18T10:00:00Z Ava: {it} | Ben: ok"))
    );
    assert_eq!(receipt.ignored["not-an-export"], 1);
    rig.configure(json!({"chats": ["Work"]}));
    complete(rig.host.refresh());
    assert_eq!(rig.text(), "Ava: b | Ben: ok");
}
