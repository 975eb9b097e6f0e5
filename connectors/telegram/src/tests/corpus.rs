//! Exports that other people published.

use std::{collections::BTreeSet, path::Path};

use super::*;

#[test]
#[ignore = "needs AUTORAG_CORPUS"]
fn each_export_has_the_expected_words_chats_and_messages() {
    let corpus = std::env::var("AUTORAG_CORPUS").expect("set AUTORAG_CORPUS to the folder of the public corpus");
    let formats = Path::new(&corpus).join("formats");
    let expected: Value = serde_json::from_slice(&std::fs::read(formats.join("expected.json")).unwrap()).unwrap();
    let files =
        Vec::from_iter(expected["files"].as_object().unwrap().iter().filter(|(it, _)| it.starts_with("telegram/")));
    assert_eq!(files.len(), 5);
    for (file, expected) in files {
        let mut rig = Rig::new();
        rig.write("result.json", std::fs::read(formats.join(file)).unwrap());
        let (receipt, documents) = (complete(rig.host.refresh()), rig.host.documents());
        for word in expected["words"].as_array().unwrap() {
            assert!(documents.iter().any(|it| it.text.contains(word.as_str().unwrap())), "{file}: {word}");
        }
        let count = |reason| receipt.ignored.get(reason).copied().unwrap_or(0);
        let chats: BTreeSet<_> = documents.iter().map(|it| &it.placement.scopes).collect();
        assert_eq!(
            json!([rig.message_count() + count("no-text"), count("notice"), chats.len()]),
            json!([expected["messages"], expected["service_messages"], expected["chats"]]),
            "{file}"
        );
    }
}
