//! The same bytes give the same text through every reader.

use serde_json::json;

use crate::support::Workspace;

/// Each skill, one of its files, and that file's content around the words.
const FILES: [(&str, &str, &str, &str); 10] = [
    ("obsidian", "a.md", "", "\n"),
    ("files", "a.txt", "", "\n"),
    ("notion", "Plan 00000002000040008000000000000002.md", "# Plan\n\n", "\n"),
    ("mail-export", "a.eml", "From: ava@example.org\nSubject: Plan\n\n", "\n"),
    ("rss", "a.xml", "<rss><channel><item><title>Plan</title><description>", "</description></item></channel></rss>"),
    ("calendar", "a.ics", "BEGIN:VCALENDAR\nBEGIN:VEVENT\nDESCRIPTION:", "\nEND:VEVENT\nEND:VCALENDAR\n"),
    ("jsonl", "a.jsonl", r#"{"id": 1, "text": ""#, "\"}\n"),
    ("kakao", "a.csv", "Date,User,Message\n2026-03-02 15:20:11,Ava,", "\n"),
    ("whatsapp", "WhatsApp Chat with Ava.txt", "25/03/2026, 15:20 - Ava: ", "\n"),
    (
        "telegram",
        "result.json",
        r#"{"name": "Ava", "type": "personal_chat", "id": 1, "messages": [{"id": 1, "type": "message",
        "date": "2026-03-02T15:20:00", "date_unixtime": "1772464800", "from": "Ava", "text": ""#,
        r#""}]}"#,
    ),
];

#[test]
fn the_same_bytes_give_the_same_text_through_every_reader() {
    let cut_inside_a_character = ["내년 예산".as_bytes(), b"\xEC... plan"].concat();
    for (bytes, text) in [
        (&b"\xC8\xB8\xC0\xC7\xB7\xCF \xC1\xA4\xB8\xAE"[..], "회의록 정리"),
        (b"The caf\xE9\x92s cr\xE8me br\xFBl\xE9e costs 5 \x80.", "The café’s crème brûlée costs 5 €."),
        (&cut_inside_a_character, "내년 예산\u{FFFD}... plan"),
    ] {
        let workspace = Workspace::with(json!({
            "obsidian": {"connector": {"vaultPath": "obsidian"}},
            "files": {"connector": {"paths": ["files"]}},
            "notion": {"connector": {"exportPath": "notion"}},
            "mail-export": {"connector": {"paths": ["mail-export"]}},
            "rss": {"connector": {"feeds": [{"path": "rss/a.xml"}]}},
            "calendar": {"connector": {"paths": ["calendar"]}},
            "jsonl": {"connector": {"paths": ["jsonl"]}},
            "kakao": {"tags": ["kakao"], "connector": {"exportPath": "kakao"}},
            "whatsapp": {"connector": {"exportPath": "whatsapp"}},
            "telegram": {"connector": {"exportPath": "telegram"}},
        }));
        for (skill, name, before, after) in FILES {
            workspace.write(&format!("{skill}/{name}"), [before.as_bytes(), bytes, after.as_bytes()].concat());
        }
        workspace.refresh();
        let documents = workspace.documents();
        assert_eq!(documents.len(), FILES.len(), "{documents:#?}");
        for document in documents {
            // KakaoTalk's only legacy encoding is CP949.
            if text.contains('€') && document["source"].as_str().unwrap().starts_with("/kakao/") {
                continue;
            }
            assert!(document["content"].as_str().unwrap().contains(text), "{text}: {document:#}");
        }
    }
}
