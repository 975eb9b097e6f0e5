//! Against servers that others wrote. Neither has the repository-wide lists of comments, so a first sync and a
//! reconcile ask each issue, and other refreshes say that they could not look for edited comments.

use serde_json::{Value, json};

use super::{complete, message, reconcile, workspace};
use crate::support::{Backlot, Emulate, codes, counts};

#[track_caller]
fn lacking_comment_lists(receipt: Value) -> [u64; 4] {
    assert_eq!((&receipt["complete"], receipt["diagnostics"].as_array().unwrap().len()), (&json!(false), 1));
    assert!(message(&receipt).contains("repository-wide list of comments"), "{receipt:#}");
    counts(&receipt)
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn edits_on_emulate_show() {
    let token = "token-for-emulate";
    let seed = json!({
        "tokens": {token: {"login": "octocat", "scopes": ["repo"]}},
        "github": {"users": [{"login": "octocat"}], "repos": [{"owner": "octocat", "name": "hello", "auto_init": true}]},
    });
    let emulate = Emulate::start("github", &seed);
    let send = |method, path: &str, body| emulate.send(token, method, &format!("/repos/octocat/hello/{path}"), &body);
    for number in 1..=105 {
        send("POST", "issues", json!({"title": format!("Problem {number}"), "body": "It broke."}));
    }
    let comment = send("POST", "issues/2/comments", json!({"body": "An aardvark."}))["id"].take();
    let workspace = workspace(&emulate.url, &["octocat/*"], token);
    assert_eq!(complete(workspace.refresh()), [106, 0, 0, 0]);
    assert_eq!(workspace.titles("aardvark"), ["#2 Problem 2"]);
    assert_eq!(lacking_comment_lists(workspace.refresh()), [0, 0, 0, 106]);

    send("PATCH", "issues/1", json!({"title": "Pangolin", "state": "closed", "labels": ["bug"]}));
    send("POST", "issues/3/comments", json!({"body": "A quokka."}));
    send("POST", "issues", json!({"title": "Numbat"}));
    send("PUT", "contents/docs/guide.md", json!({"message": "Add a guide", "content": "QSB3b21iYXQu"}));
    assert_eq!(lacking_comment_lists(workspace.refresh()), [2, 2, 0, 104]);
    for (query, title) in [
        ("label:bug", "#1 Pangolin"),
        ("quokka", "#3 Problem 3"),
        ("numbat", "#106 Numbat"),
        ("wombat", "docs/guide.md"),
    ] {
        assert_eq!(workspace.titles(query), [title]);
    }

    send("PATCH", &format!("issues/comments/{comment}"), json!({"body": "A tapir."}));
    assert_eq!(complete(reconcile(&workspace)), [0, 1, 0, 107]);
    assert_eq!(workspace.titles("tapir"), ["#2 Problem 2"]);
    send("DELETE", &format!("issues/comments/{comment}"), json!({}));
    assert_eq!(complete(reconcile(&workspace)), [0, 1, 0, 107]);
    assert!(workspace.titles("tapir aardvark").is_empty());
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn an_organization_on_backlot_is_read_through_its_links() {
    let time = "2026-02-11T18:00:00Z";
    let record = |repo: &str, title: &str, fields: Value| {
        let mut record = json!({
            "source_type": "github", "repo": repo, "title": title, "content": format!("About {title}."), "state": "open",
            "author_email": "ava@acme.com", "created": time,
        });
        record.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        record
    };
    let mut records: Vec<Value> = (1..=230)
        .map(|number| {
            // Past the first 120, which share a second, the times rise.
            let updated = 1_780_000_000 + 60 * number.max(120);
            record("app", &format!("Problem {number}"), json!({"number": number, "updated": updated}))
        })
        .collect();
    let pull = json!({
        "subtype": "pull_request", "number": 7, "state": "closed", "merged_at": time, "labels": ["speed"],
        "reviews": [{"author_email": "bo@acme.com", "state": "APPROVED", "body": "A quokka."}],
        "comments": [
            {"author_email": "bo@acme.com", "created_ts": time, "content": "An aardvark."},
            {"author_email": "bo@acme.com", "created_ts": time, "content": "A tapir.", "path": "docs/guide.md"},
        ],
    });
    records.push(record("site", "Add a cache", pull));
    records.push(record("site", "wombats", json!({"subtype": "file", "path": "docs/guide.md"})));
    let backlot = Backlot::with(&records);

    let mut workspace = workspace(&backlot.url("/github"), &["acme/*"], Backlot::ADMIN_TOKEN);
    assert_eq!(complete(workspace.refresh()), [232, 0, 0, 0]);
    assert_eq!(workspace.titles("wombats"), ["docs/guide.md"]);
    let hit = workspace.search("label:speed").remove(0);
    assert_eq!((&hit["title"], &hit["metadata"]["kind"]), (&json!("#7 Add a cache"), &json!("pull")));
    for remark in ["bo: An aardvark.", "bo (docs/guide.md): A tapir.", "bo (approved): A quokka."] {
        assert!(hit["content"].as_str().unwrap().contains(remark), "{hit:#}");
    }
    assert_eq!(lacking_comment_lists(workspace.refresh()), [0, 0, 0, 232]);
    assert_eq!(complete(reconcile(&workspace)), [0, 0, 0, 232]);

    let refused = workspace.set_env("GITHUB_TOKEN", "revoked").failing_refresh();
    assert_eq!((codes(&refused), counts(&refused)), (vec!["datasource-auth-error"], [0, 0, 0, 232]));
}
