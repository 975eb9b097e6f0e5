//! What a user types: queries, scope patterns, cron expressions, the config, manifests and recipes.
#![no_main]

use std::path::Path;

use autorag_fuzz::first_line;
use autorag_model::{
    config::{Config, Paths, json},
    manifest::{ExtractorManifest, Manifest},
    pattern::Pattern,
    query::{Condition, Query},
    schedule::Timing,
    scope::{Hierarchy, InstanceKey, as_scope},
    text::nfc,
    time::Timestamp,
};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (parser, bytes) = first_line(input);
    let text = &String::from_utf8_lossy(bytes);
    match parser {
        "query" => query(text),
        "scope" => scope(text),
        "cron" => cron(text),
        "config" => config(bytes),
        "manifest" => manifest(text),
        "recipe" => autorag_recipe::Recipe::parse(text).iter().for_each(|recipe| manifest(&recipe.manifest())),
        _ => {}
    }
});

/// Nothing is invented, and text without syntax is searched whole.
fn query(text: &str) {
    let (query, text) = (Query::parse(text), nfc(text));
    Condition::All(query.conditions.clone()).for_each_leaf(&mut |leaf| {
        if let Condition::Phrase(words) | Condition::Prefix(words) | Condition::Field(_, words) = leaf {
            assert!(text.contains(words.as_str()));
        }
    });
    assert!(query.words.iter().all(|word| !word.is_empty() && text.contains(word.as_str())));
    if query.conditions.is_empty() && !text.contains('(') {
        assert!(query.words.iter().eq(text.split_whitespace()));
    }
}

/// The first line is a pattern, and each other a name. A name is one segment, a scope that is pasted as a pattern
/// matches itself, and a pattern's short cuts for whole instances agree with it.
fn scope(text: &str) {
    let (written, names) = text.split_once('\n').unwrap_or((text, ""));
    let names: Vec<&str> = names.split('\n').collect();
    let root = InstanceKey { skill: "slack".into(), instance_id: "work".into() }.root();
    let scope = root.clone() + Hierarchy::new(&names).as_str();
    assert_eq!(scope.matches('/').count(), 2 + names.len());
    assert_eq!(as_scope(&scope), scope, "a pasted scope names another");
    if let Ok(pasted) = Pattern::parse(&scope) {
        assert!(pasted.matches(&scope), "a pasted scope does not match itself: {scope:?}");
    }
    if let Ok(pattern) = Pattern::parse(written) {
        assert!(pattern.reaches(&root) || !pattern.matches(&scope), "it matches where it does not reach");
        assert!(pattern.matches(&scope) || !pattern.covers(&root), "it covers what it does not match");
    }
}

/// What is accepted comes due, on whole minutes and always later.
fn cron(text: &str) {
    let Ok(timing) = Timing::new(Some(text), Some("Australia/Lord_Howe"), None, None) else { return };
    let mut now = Timestamp::from_millis(1_775_310_000_123).unwrap();
    for _ in 0..3 {
        let next = timing.schedule(None).after(now, now).expect("it never comes due");
        assert!(next > now && next.millis() % 60_000 == 0);
        now = next;
    }
}

/// Comments and commas aside it is JSON, and a refusal says something.
fn config(bytes: &[u8]) {
    let Ok(value) = json::decode(bytes).and_then(|text| json::parse(&text)) else { return };
    assert!(json::parse(&value.to_string()).is_ok());
    if let Err(error) = Config::from_value(&value, Paths::starting_at(Path::new("/absent"))) {
        assert!(!error.message.is_empty());
    }
}

/// What is accepted can be written and is accepted again.
fn manifest(text: &str) {
    if let Ok(manifest) = Manifest::parse(text) {
        let again = Manifest::parse(&serde_json::to_string(&manifest).unwrap()).unwrap();
        assert_eq!(again.needs, manifest.needs);
        assert_eq!(again.host_keys(), manifest.host_keys());
    }
    if let Ok(manifest) = ExtractorManifest::parse(text) {
        manifest.accepts.has_signature(text.as_bytes());
    }
}
