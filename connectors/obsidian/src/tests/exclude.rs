use serde_json::json;

use super::{Vault, counts};

const DECOMPOSED: &str = "\u{1112}\u{1161}\u{11AB}/n.md";
const NOTES: [&str; 7] = [
    "Private/Deep/a.md",
    "Private/b.md",
    "Privateer.md",
    "Work/Private/c.md",
    "Work/d.draft.md",
    "[Old]/e.md",
    DECOMPOSED,
];

#[track_caller]
fn check(pattern: &str, excluded: &[&str]) {
    let mut vault = Vault::of(&NOTES);
    vault.configure(json!({ "exclude": [pattern.replace("VAULT", vault.root.to_str().unwrap())] }));
    assert!(vault.refresh().complete());
    let ids = vault.ids();
    assert_eq!(NOTES.into_iter().filter(|note| !ids.iter().any(|id| id == note)).collect::<Vec<_>>(), excluded);
}

#[test]
fn a_name_matches_at_any_depth() {
    for pattern in ["Private", "private/", "**/Private/**"] {
        check(pattern, &["Private/Deep/a.md", "Private/b.md", "Work/Private/c.md"]);
    }
    check("*.draft.md", &["Work/d.draft.md"]);
    check("{a,{b,c}}.md", &["Private/Deep/a.md", "Private/b.md", "Work/Private/c.md"]);
    check("[Old]", &["[Old]/e.md"]);
}

#[test]
fn a_path_starts_at_the_vault() {
    for pattern in ["/Private", "./Private", "Private/**", "Private/*", "Private/**/*.md", "VAULT/Private"] {
        check(pattern, &["Private/Deep/a.md", "Private/b.md"]);
    }
    check("Private/*.md", &["Private/b.md"]);
    check("Work\\Private", &["Work/Private/c.md"]);
}

#[test]
fn composition_does_not_matter() {
    for pattern in ["한", "?/n.md", DECOMPOSED] {
        check(pattern, &[DECOMPOSED]);
    }
}

#[test]
fn a_bad_pattern_is_a_config_error() {
    for pattern in ["[a", "{a,b", "a**", "", "/", "../Other", "~/Notes/Private"] {
        let mut vault = Vault::of(&[]);
        vault.configure(json!({ "exclude": ["fine", pattern] }));
        assert_eq!(vault.host.check().expect_err(pattern).key, "exclude[1]");
    }
}

#[test]
fn a_new_pattern_removes_notes_and_its_removal_brings_them_back() {
    let mut vault = Vault::of(&NOTES);
    vault.refresh();
    vault.configure(json!({ "exclude": ["Work"] }));
    let receipt = vault.refresh();
    assert_eq!((receipt.deleted, receipt.updated, receipt.ignored), (2, 0, counts([("excluded", 1)])));
    vault.configure(json!({}));
    assert_eq!(vault.refresh().added, 2);
}
