//! The small inputs in `tests/cases`, on which similar products have failed.

use std::{fs, path::Path};

use serde_json::{Value, json};

use crate::support::{Answer, Server, Workspace, counts, repository};

fn check_all(kind: &str, mut datasources: impl FnMut(&Path) -> Value) {
    let cases: Vec<_> =
        fs::read_dir(repository("tests/cases").join(kind)).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!cases.is_empty());
    for case in cases {
        let expected: Value = serde_json::from_slice(&fs::read(case.join("expect.json")).unwrap()).unwrap();
        let (about, documents) = (&expected["about"], expected["documents"].as_u64().unwrap());
        let workspace = Workspace::with(datasources(&case.join("input")));
        let receipt = workspace.refresh();
        assert_eq!(
            (counts(&receipt), &receipt["complete"]),
            ([documents, 0, 0, 0], &json!(true)),
            "{about}: {receipt}"
        );
        for find in expected["find"].as_array().unwrap() {
            let titles = workspace.titles(find["query"].as_str().unwrap());
            let is_first = titles.first().is_some_and(|title| title.contains(find["title_contains"].as_str().unwrap()));
            assert!(is_first, "{about}: {find} gave {titles:?}");
        }
        for query in expected["not_find"].as_array().unwrap() {
            assert_eq!(workspace.titles(query.as_str().unwrap()), [""; 0], "{about}: {query}");
        }
        assert_eq!(counts(&workspace.refresh()), [0, 0, 0, documents], "{about}");
    }
}

#[test]
fn mail() {
    check_all("mail", |input| json!({"mail-export": {"connector": {"paths": [input]}}}));
}

#[test]
fn discord() {
    check_all("discord", |input| json!({"discord": {"connector": {"exportPath": input}}}));
}

#[test]
fn kakao() {
    check_all("kakao", |input| json!({"kakao": {"tags": ["kakao"], "connector": {"exportPath": input}}}));
}

#[test]
fn slack() {
    check_all("slack", |input| json!({"slack": {"connector": {"exportPath": input}}}));
}

#[test]
fn vault() {
    check_all("vault", |input| json!({"obsidian": {"connector": {"vaultPath": input}}}));
}

#[test]
fn feeds() {
    let mut servers = Vec::new();
    check_all("feeds", |input| {
        let feed = fs::read(input.join("feed.xml")).unwrap();
        let server = Server::start(move |_| Answer::new(200, feed.clone()).header("content-type", "application/xml"));
        let url = server.url("/feed.xml");
        servers.push(server);
        json!({"rss": {"connector": {"feeds": [{"url": url}]}}})
    });
}

#[test]
fn files() {
    // Saved mail stays among the files here. `promises::ownership` has it go to a companion.
    check_all("files", |input| json!({"files": {"connector": {"paths": [input], "separateMailAndChat": false}}}));
}
