use super::*;

#[test]
fn every_shared_case_has_its_words_in_the_right_document() {
    let cases: Vec<_> = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/cases/mail")).unwrap().collect();
    assert!(cases.len() >= 6);
    for case in cases.into_iter().map(|entry| entry.unwrap().path()) {
        let expected: Value = serde_json::from_slice(&fs::read(case.join("expect.json")).unwrap()).unwrap();
        let mut host = Host::<MailExport>::new(json!({ "paths": [case.join("input")] }));
        assert!(host.refresh().complete(), "{case:?}");
        let documents = host.documents();
        assert_eq!(documents.len(), expected["documents"], "{case:?}");
        let titles_with = |query: &Value| -> Vec<&str> {
            let query = query.as_str().unwrap().to_lowercase();
            let hits =
                documents.iter().filter(|it| format!("{} {}", it.title, it.text).to_lowercase().contains(&query));
            hits.map(|document| document.title.as_str()).collect()
        };
        for find in expected["find"].as_array().unwrap() {
            let title = find["title_contains"].as_str().unwrap();
            assert!(titles_with(&find["query"]).iter().any(|it| it.contains(title)), "{case:?}: {find}");
        }
        for query in expected["not_find"].as_array().unwrap() {
            assert!(titles_with(query).is_empty(), "{case:?}: {query}");
        }
    }
}
