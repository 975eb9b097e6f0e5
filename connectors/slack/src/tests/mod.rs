mod audiences;
mod backlog;
mod changes;
mod channels;
mod corpus;
mod exports;
mod failures;
mod fake;
mod files;
mod grid;
mod paging;
mod retention;
mod text;

use autorag_sdk::{Document, testing::Host};

use crate::Slack;

/// The texts of all documents, oldest first, with `|` between messages and without Ava's name.
fn texts(host: &Host<Slack>) -> Vec<String> {
    let mut documents = host.documents();
    documents.sort_by_key(|document| document.created);
    documents.iter().map(|document| document.text.replace("Ava Kim: ", "").replace("\n\n", "|")).collect()
}

fn find(host: &Host<Slack>, words: &str) -> Document {
    let found = host.documents().into_iter().find(|document| document.text.contains(words));
    found.unwrap_or_else(|| panic!("no document has {words:?}"))
}

fn scopes(scopes: &[Vec<String>]) -> Vec<String> {
    scopes.iter().map(|scope| scope.join("/")).collect()
}

#[test]
fn each_reason_in_the_source_has_a_hint() {
    let manifest: serde_json::Value = serde_json::from_str(&autorag_sdk::testing::manifest::<Slack>()).unwrap();
    let sources =
        autorag_sdk::files::walk(concat!(env!("CARGO_MANIFEST_DIR"), "/src"), |found| found.relative != "tests");
    let mut checked = 0;
    for file in sources.unwrap().files {
        let source = std::fs::read_to_string(&file.path).unwrap();
        for call in [".reason(\"", "unread(\"", "ignored(\"", "Permission, \"", "Auth, \""] {
            let strings = source.split(call).skip(1).filter_map(|rest| rest.split_once('"'));
            // One with a space is an error's detail.
            for (reason, _) in strings.filter(|(string, _)| !string.contains(' ')) {
                assert!(manifest["reasons"][reason].is_string(), "{reason}");
                checked += 1;
            }
        }
    }
    assert!(checked > 20);
}

#[test]
fn config_mistakes_name_their_key() {
    for (config, key) in [
        (serde_json::json!({"channels": ["a", "#"]}), "channels[1]"),
        (serde_json::json!({"channels": "general"}), "channels"),
        (serde_json::json!({"exportPath": []}), "exportPath"),
        (serde_json::json!({"workspaceUrl": "acme"}), "workspaceUrl"),
        (serde_json::json!({"exportPath": "a", "includeAttachments": true}), "includeAttachments"),
        (serde_json::json!({"recentPages": 0}), "recentPages"),
    ] {
        assert_eq!(Host::<Slack>::new(config).check().unwrap_err().key, key);
    }
}
