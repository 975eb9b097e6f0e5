//! The search operators of other products that the query language lacks, and so searches for as words.

use crate::{
    diagnostic::{Code, Diagnostic, Severity},
    query::{Condition, Query},
};

/// Gmail's, notmuch's, Slack's and Obsidian's, without their colons.
const FIELDS: &str = "to cc bcc subject has in is filename category list deliveredto rfc822msgid size larger smaller \
    older newer older_than newer_than tag id mid thread folder path date body attachment mimetype property query \
    lastmod sexp with on during creator hasmy type title file content line block section task task-todo task-done \
    match-case ignore-case";

/// These are operators only at the start of a clause, and not inside brackets.
const OWN_FIELDS: [&str; 4] = ["from", "label", "after", "before"];

const CONNECTIVES: [&str; 8] = ["OR", "AND", "NOT", "XOR", "NEAR", "ADJ", "AROUND", "|"];

/// A warning for each way in which the query was not read as it may have been meant.
pub fn warnings(query: &Query) -> Vec<Diagnostic> {
    let (mut messages, lacking) = (Vec::new(), lacking(query));
    if !lacking.is_empty() {
        messages.push(format!(
            "not supported, and so searched as words: {}. The operators are \"a phrase\", -word, from:, label:, after: \
             and before:",
            lacking.join(" ")
        ));
    }
    if query.has_unread_date {
        messages.push("after: and before: take a date such as 2026-03-02, so this one was searched as text".to_owned());
    }
    messages.into_iter().map(|message| Diagnostic::new(Code::QueryWarning, Severity::Warning, message)).collect()
}

/// Each such operator that the query has, once.
fn lacking(query: &Query) -> Vec<String> {
    let excluded = query.excluded.iter().filter_map(|condition| match condition {
        Condition::Phrase(word) => Some(word),
        _ => None,
    });
    let is_alone = query.words.len() + query.required.len() + query.excluded.len() == 1;
    let mut operators = Vec::new();
    for word in query.words.iter().chain(excluded) {
        let operator = if CONNECTIVES.contains(&word.as_str()) && !is_alone { Some(word.clone()) } else { of(word) };
        if let Some(operator) = operator.filter(|operator| !operators.contains(operator)) {
            operators.push(operator);
        }
    }
    operators
}

fn of(word: &str) -> Option<String> {
    let bare = word.trim_start_matches(['(', '{', '-', '+']);
    if let Some((name, value)) = bare.split_once(':') {
        let name = name.to_ascii_lowercase();
        // Slack writes `has::eyes:`, and Rust `path::Path`.
        let is_code = value.starts_with(':') && !(value.len() > 1 && value.ends_with(':'));
        if value.is_empty() || value.starts_with("//") || is_code {
            return None;
        }
        if word.starts_with(['(', '{']) && OWN_FIELDS.contains(&name.as_str()) {
            return Some("(…)".to_owned());
        }
        return FIELDS.split(' ').any(|field| field == name).then(|| format!("{name}:"));
    }
    let is_word = |text: &str| text.starts_with(char::is_alphabetic) && text.chars().all(char::is_alphanumeric);
    if word.strip_suffix('*').is_some_and(is_word) {
        Some("word*".to_owned())
    } else if word.strip_prefix('+').is_some_and(is_word) {
        Some("+word".to_owned())
    } else {
        None
    }
}

#[test]
fn only_operators_are_named() {
    let named = |text| lacking(&Query::parse(text));
    assert_eq!(named(r#"To:davem -is:read to:x subject:"a b" has::eyes:"#), ["to:", "subject:", "has:", "is:"]);
    assert_eq!(named("(from:a OR from:b) roof* +tile"), ["(…)", "OR", "word*", "+word"]);
    let plain = r#"https://a.example file:///tmp 14:30 std::fs path::Path or Subject: re:x "to:x OR" C++ +49 *a* 2*"#;
    assert!(named(plain).is_empty() && named("OR").is_empty());
}
