//! Exports that other people published.

use std::path::Path;

use super::*;

/// File, the time of its first message, and how many of its dated lines have words.
const FILES: [(&str, &str, u64); 11] = [
    ("android-cs-dmy.txt", "2022-03-18T14:56:00Z", 22),
    ("android-en-dmy.txt", "2022-03-18T14:56:00Z", 33),
    ("android-en-group.txt", "2020-12-09T23:55:00Z", 11),
    ("android-mdy-12h.txt", "2019-01-01T11:25:00Z", 6),
    ("android-ru-dmy.txt", "2022-03-18T14:56:00Z", 22),
    ("android-ymd.txt", "2019-01-01T11:25:00Z", 6),
    ("ios-ar-dmy.txt", "2022-03-27T21:41:35Z", 9),
    ("ios-en-dmy-with-media.zip", "2019-06-20T15:58:53Z", 45),
    ("ios-en-mdy-12h.txt", "2023-08-15T09:12:43Z", 8),
    ("ios-ja-mdy.txt", "2022-03-27T21:41:35Z", 9),
    ("ios-vi-time-first.txt", "2022-03-27T21:41:35Z", 9),
];

#[test]
#[ignore = "needs AUTORAG_CORPUS"]
fn each_export_has_the_expected_words_and_every_dated_line_is_indexed_or_counted() {
    let corpus = std::env::var("AUTORAG_CORPUS").expect("set AUTORAG_CORPUS to the folder of the public corpus");
    let formats = Path::new(&corpus).join("formats");
    let expected: Value = serde_json::from_slice(&std::fs::read(formats.join("expected.json")).unwrap()).unwrap();
    assert_eq!(std::fs::read_dir(formats.join("whatsapp")).unwrap().count(), FILES.len());
    for (file, first, with_words) in FILES {
        let mut rig = Rig::new();
        rig.write(file, std::fs::read(formats.join("whatsapp").join(file)).unwrap());
        // All of its messages are of 12/9/20.
        if file == "android-en-group.txt" {
            assert_eq!(rig.host.refresh().errors[0].reason.as_deref(), Some("date-order"));
            rig.configure(json!({"dateOrder": "mdy"}));
        }
        let (receipt, documents) = (complete(rig.host.refresh()), rig.host.documents());
        let expected = &expected["files"][format!("whatsapp/{file}")];
        for word in expected["words"].as_array().unwrap() {
            assert!(documents.iter().any(|it| it.text.contains(word.as_str().unwrap())), "{file}: {word}");
        }
        let indexed: u64 = documents.iter().map(|it| it.metadata["messages"].as_u64().unwrap()).sum();
        let counted: u64 = ["notice", "no-text"].iter().filter_map(|reason| receipt.ignored.get(*reason)).sum();
        let start = documents.iter().filter_map(|it| it.created).min().unwrap().to_string();
        assert_eq!(
            (start.as_str(), indexed, Some(indexed + counted)),
            (first, with_words, expected["dated_lines"].as_u64()),
            "{file}: {:#?}",
            rig.conversations()
        );
    }
}
