//! What a grant shows and hides.

use serde_json::{Value, json};

use super::vault;
use crate::support::{Workspace, codes};

fn grant(workspace: &Workspace, access: Value) {
    workspace.edit_config(|config| config["datasourceAccess"] = access);
}

#[test]
fn a_small_grant_fills_its_top_k_beside_thousands_of_better_denied_hits() {
    let workspace = vault(&[]);
    (0..3000).for_each(|number| workspace.write(&format!("vault/Closed/{number}.md"), "roof roof roof"));
    let weak = format!("roof {}", "and other words ".repeat(40));
    (0..12).for_each(|number| workspace.write(&format!("vault/Open/{number}.md"), &weak));
    workspace.refresh();
    let scopes = |more: &[&str]| -> Vec<Value> {
        let found = workspace.json(&[&["search", "roof", "--top-k", "10"], more].concat());
        found["results"].as_array().unwrap().iter().map(|hit| hit["scopes"][0].clone()).collect()
    };
    let [open, closed] = ["Open", "Closed"].map(|folder| format!("/obsidian/default/folders/{folder}"));
    assert_eq!(scopes(&[]), [closed.as_str(); 10]);
    assert_eq!(scopes(&["--scope", &open]), [open.as_str(); 10]);
    for access in [
        json!({"allowedTags": ["notes"], "allowedScopes": [open]}),
        json!({"allowedTags": ["notes"], "allowedScopes": ["/**"], "deniedScopes": ["/**/Closed"]}),
    ] {
        grant(&workspace, access);
        assert_eq!(scopes(&[]), [open.as_str(); 10]);
        assert_eq!(scopes(&["--scope", &closed]), [""; 0]);
    }
}

#[test]
fn denied_looks_like_absent_and_explain_says_why() {
    let workspace = vault(&[("Work/Plan.md", "budget"), ("Private/Pay.md", "salary")]);
    workspace.refresh();
    let source = workspace.search("salary")[0]["source"].as_str().unwrap().to_owned();
    let reason = || workspace.json(&["access", "explain", &source])["reason"].as_str().unwrap().to_owned();
    for (access, expected) in [
        (json!({"allowedScopes": ["/**"]}), "allowedTags"),
        (json!({"allowedTags": ["notes"], "allowedScopes": ["/obsidian/*/folders/Work"]}), "folders/Private"),
        (json!({"allowedTags": ["notes"], "allowedScopes": ["/**"], "deniedScopes": ["/**/Private"]}), "deniedScopes"),
    ] {
        grant(&workspace, access);
        let [denied, absent] = [&source, "/obsidian/default/chunks/0-0"].map(|source| workspace.run(&["get", source]));
        assert_eq!((denied.code, &denied.stdout, &denied.stderr), (1, &absent.stdout, &absent.stderr));
        assert!(reason().contains(expected), "{}", reason());
    }
    let folders = workspace.json(&["access", "explain", "/obsidian/default/folders"]);
    assert_eq!((&folders["documents"], &folders["visibleDocuments"]), (&json!(2), &json!(1)));
}

#[test]
fn a_pattern_that_matches_nothing_is_a_warning() {
    let workspace = vault(&[("Private/Pay.md", "salary")]);
    grant(
        &workspace,
        json!({"allowedTags": ["notes"], "allowedScopes": ["/**"], "deniedScopes": ["/obsidian/default/Private"]}),
    );
    for command in ["refresh", "status"] {
        assert_eq!(codes(&workspace.json(&[command])), ["access-pattern-unmatched"]);
    }
}

#[test]
fn an_empty_search_says_what_to_run_or_add() {
    let workspace = vault(&[("Roof.md", "tiles")]);
    let advice = || workspace.run(&["search", "tiles"]).expect_code(0).stderr;
    assert!(advice().contains("autorag-host refresh"));
    workspace.refresh();
    grant(&workspace, json!({}));
    assert!(advice().contains("access grant '/**'"));
    workspace.json(&["access", "grant", "/**"]);
    assert_eq!(workspace.titles("tiles"), ["Roof"]);
}
