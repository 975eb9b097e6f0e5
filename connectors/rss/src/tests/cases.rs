//! The feeds of `tests/cases`, on which similar products have failed.

use std::{fs, path::Path};

use serde_json::Value;

use super::read;

#[test]
fn every_case_gives_its_documents() {
    let cases = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/cases/feeds");
    let cases: Vec<_> = fs::read_dir(cases).unwrap().map(|case| case.unwrap().path()).collect();
    assert!(!cases.is_empty());
    for case in cases {
        let expected: Value = serde_json::from_slice(&fs::read(case.join("expect.json")).unwrap()).unwrap();
        let documents = read(fs::read(case.join("input/feed.xml")).unwrap());
        assert_eq!(expected["documents"], documents.len(), "{case:?}");
        let titles_with = |query: &Value| -> Vec<&str> {
            let query = query.as_str().unwrap();
            let hits =
                documents.iter().filter(|document| document.text.contains(query) || document.title.contains(query));
            hits.map(|document| document.title.as_str()).collect()
        };
        for find in expected["find"].as_array().unwrap() {
            let wanted = find["title_contains"].as_str().unwrap();
            assert!(titles_with(&find["query"]).iter().any(|title| title.contains(wanted)), "{case:?}: {find}");
        }
        for query in expected["not_find"].as_array().unwrap() {
            assert!(titles_with(query).is_empty(), "{case:?}: {query}");
        }
    }
}
