//! What an issue or pull request becomes.

use super::*;
use crate::markdown::clean;

#[test]
fn a_closed_issue_has_its_comments_scopes_and_metadata() {
    let mut rig = Rig::new();
    rig.fake().issue("Crash on start", "<!-- Describe the bug -->\r\nIt crashes.\r\n");
    rig.fake().comment(1, "bo", "Here too.");
    rig.fake().comment(1, "ada", "```\npanic\n```");
    let labels = json!([{"name": "bug"}, "p1"]);
    rig.fake().edit(1, json!({"state": "closed", "labels": labels, "assignees": [{"login": "bo"}]}));
    rig.refresh();

    let issue = rig.document("1-1");
    assert_eq!(issue.title, "#1 Crash on start");
    assert_eq!(issue.text, "Crash on start\n\nIt crashes.\n\nbo: Here too.\n\nada:\n```\npanic\n```");
    assert_eq!(paths(&issue.placement.scopes), ["acme/app/issues", "repositories/1/issues"]);
    assert_eq!(issue.placement.labels, ["bug", "p1"]);
    assert_eq!(issue.authors, ["ada", "bo"]);
    assert_eq!(issue.url.unwrap(), "https://github.test/acme/app/issues/1");
    assert_eq!(issue.created.unwrap().to_string(), "2026-01-01T00:10:00Z");
    assert_eq!(
        Value::Object(issue.metadata),
        json!({"repository": "acme/app", "number": 1, "kind": "issue", "state": "closed", "labels": ["bug", "p1"],
               "assignees": ["bo"]})
    );
}

#[test]
fn a_pull_request_has_all_three_kinds_of_comment_and_no_drafts() {
    let mut rig = Rig::new();
    let mut fake = rig.fake();
    fake.pull("Add a cache", "Faster.");
    let question = fake.review_comment(1, "bo", "Why a map?", json!({}));
    fake.review(1, "bo", "CHANGES_REQUESTED", "Needs a bound.");
    fake.comment(1, "ada", "Bounded now.");
    fake.review_comment(1, "ada", "For lookups.", json!({"in_reply_to_id": question}));
    fake.review(1, "ada", "COMMENTED", "");
    fake.review(1, "bo", "APPROVED", "");
    let draft = fake.review(1, "cy", "PENDING", "Unsent thoughts.");
    fake.review_comment(1, "cy", "Unsent nit.", json!({"pull_request_review_id": draft}));
    fake.edit(1, json!({"pull_request": {"merged_at": "2026-01-02T00:00:00Z"}}));
    drop(fake);
    rig.refresh();

    let pull = rig.document("1-1");
    assert_eq!(
        pull.text.split("\n\n").collect::<Vec<_>>(),
        [
            "Add a cache",
            "Faster.",
            "bo (src/main.rs): Why a map?",
            "ada: For lookups.",
            "bo (requested changes): Needs a bound.",
            "ada: Bounded now.",
            "bo (approved)"
        ]
    );
    assert_eq!(paths(&pull.placement.scopes), ["acme/app/pulls", "repositories/1/pulls"]);
    assert_eq!((&pull.metadata["kind"], &pull.metadata["mergedAt"]), (&json!("pull"), &json!("2026-01-02T00:00:00Z")));
}

#[test]
fn null_users_null_bodies_and_unknown_fields_are_read() {
    let mut rig = Rig::new();
    rig.fake().issue("Orphan", "");
    let comment = rig.fake().comment(1, "bo", "Still here.");
    rig.fake().comment_mut(comment)["user"] = Value::Null;
    rig.fake().set(1, json!({"user": null, "body": null, "assignees": null, "state_reason": "novel", "novel": [{}]}));
    rig.refresh();
    assert_eq!(rig.document("1-1").text, "Orphan\n\nghost: Still here.");
    assert!(rig.document("1-1").authors.is_empty());
}

#[test]
fn hidden_markup_goes_and_code_stays() {
    for (markdown, expected) in [
        ("a\r\n\r\n<!-- one\r\n```\r\ntwo -->\r\n\r\nb", "a\n\nb"),
        ("<details><summary>Log</summary>가나다</DETAILS>", "Log 가나다"),
        ("use `<!-- x -->` or ``<details>`` <!-- y -->", "use `<!-- x -->` or ``<details>``"),
        ("````\n```\n<!-- x -->\n\n\n````\n<!-- y -->z", "````\n```\n<!-- x -->\n\n\n````\nz"),
        ("a ` b <!-- x -->\nc `", "a ` b \nc `"),
        ("<!-- x --> a <!-- never closed <가", "a <!-- never closed <가"),
        ("Vec<String> <!-->", "Vec<String>"),
    ] {
        assert_eq!(clean(markdown), expected);
    }
}

#[test]
fn every_reason_in_the_source_has_a_hint_and_every_hint_is_used() {
    let manifest: Value = serde_json::from_str(&autorag_sdk::testing::manifest::<GitHub>()).unwrap();
    let hints = manifest["reasons"].as_object().unwrap();
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src")).unwrap();
    let source: String = files.filter_map(|file| std::fs::read_to_string(file.unwrap().path()).ok()).collect();
    for after in source.split("reason(\"").skip(1).chain(source.split("unread(\"").skip(1)) {
        let reason = after.split('"').next().unwrap();
        assert!(hints.contains_key(reason) || reason == "refused-cursor", "{reason} has no hint");
    }
    for reason in hints.keys() {
        assert!(source.contains(&format!("\"{reason}\"")), "{reason} is not used");
    }
}
