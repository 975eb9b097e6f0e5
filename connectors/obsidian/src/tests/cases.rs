//! The cases of `tests/cases/vault`, as far as documents decide them. The host's tests run their searches.

use std::{fs, path::Path};

use autorag_sdk::Document;
use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

use super::index;

fn holds(document: &Document, word: &str) -> bool {
    let searched = format!("{} {} {}", document.title, document.keywords.join(" "), document.text);
    searched.nfc().collect::<String>().contains(word)
}

#[test]
fn every_case_yields_documents_with_the_words_that_its_queries_need() {
    let cases: Vec<_> = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/cases/vault"))
        .unwrap()
        .map(|case| case.unwrap().path())
        .collect();
    assert!(cases.len() >= 8);
    for case in cases {
        let expected: Value = serde_json::from_slice(&fs::read(case.join("expect.json")).unwrap()).unwrap();
        let documents = index(&case.join("input"));
        assert_eq!(documents.len(), expected["documents"], "{case:?}");
        for find in expected["find"].as_array().unwrap() {
            let (query, title) = (find["query"].as_str().unwrap(), find["title_contains"].as_str().unwrap());
            let document = documents.iter().find(|document| document.title.contains(title)).expect(title);
            // Matching across Korean particles is the analyzer's job.
            let query: String = query.trim_end_matches("에서").trim_end_matches('를').nfc().collect();
            let mut words = query.split(|character: char| !character.is_alphanumeric());
            assert!(words.all(|word| holds(document, word)), "{case:?}: {query}");
        }
        for word in expected["not_find"].as_array().unwrap() {
            assert!(!documents.iter().any(|document| holds(document, word.as_str().unwrap())), "{case:?}: {word}");
        }
    }
}
