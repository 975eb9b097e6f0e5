//! What looks like an operator and is searched for as words.

use super::{Condition, Query, tokens::operator};
use crate::diagnostic::{Code, Diagnostic, Severity};

/// Operators of Gmail, notmuch, Slack and Obsidian that the language lacks, without their colons.
const FIELDS: &str = "bcc has is category list deliveredto rfc822msgid size larger smaller older newer mid folder date \
    body attachment mimetype property query lastmod sexp on during creator hasmy file content line block section task \
    task-todo task-done match-case ignore-case";

const CONNECTIVES: [&str; 6] = ["NOT", "XOR", "NEAR", "ADJ", "AROUND", "|"];

const DATE_ADVICE: [([&str; 2], &str); 2] = [
    (["after", "before"], "after: and before: take a date such as 2026-03-02, so this one was searched as text"),
    (
        ["newer_than", "older_than"],
        "newer_than: and older_than: take an age such as 7d, 6m or 1y, so this one was searched as text",
    ),
];

impl Query {
    /// A warning for each way in which the query was not read as it may have been meant.
    pub fn warnings(&self) -> Vec<Diagnostic> {
        let (mut messages, words) = (Vec::new(), self.single_words());
        let lacking = lacking(&words);
        if !lacking.is_empty() {
            let lacking = lacking.join(" ");
            messages.push(format!(
                "not supported, and so searched as words: {lacking}. `search --help` lists the operators"
            ));
        }
        for (names, advice) in DATE_ADVICE {
            let mut operators = words.iter().filter_map(|word| operator(word));
            if operators.any(|(name, value)| names.contains(&name.as_str()) && !value.is_empty()) {
                messages.push(advice.to_owned());
            }
        }
        messages.into_iter().map(|message| Diagnostic::new(Code::QueryWarning, Severity::Warning, message)).collect()
    }

    /// The plain words, and those after a sign or beside a connective.
    fn single_words(&self) -> Vec<String> {
        let mut words = self.words.clone();
        Condition::All(self.conditions.clone()).for_each_leaf(&mut |leaf| match leaf {
            Condition::Phrase(word) if !word.contains(' ') => words.push(word.clone()),
            _ => {}
        });
        words
    }
}

/// Each such operator among the words, once.
fn lacking(words: &[String]) -> Vec<String> {
    let mut operators = Vec::new();
    for word in words {
        let operator =
            if CONNECTIVES.contains(&word.as_str()) && words.len() > 1 { Some(word.clone()) } else { of(word) };
        operators.extend(operator.filter(|operator| !operators.contains(operator)));
    }
    operators
}

fn of(word: &str) -> Option<String> {
    let (name, value) = word.trim_start_matches(['(', '{', '-', '+']).split_once(':')?;
    let name = name.to_ascii_lowercase();
    // Slack writes `has::eyes:`, and Rust `file::File`.
    let is_code = value.starts_with(':') && !(value.len() > 1 && value.ends_with(':'));
    let is_operator = !value.is_empty() && !value.starts_with("//") && !is_code;
    (is_operator && FIELDS.split(' ').any(|field| field == name)).then(|| format!("{name}:"))
}

#[test]
fn only_operators_are_named() {
    let named = |text| lacking(&Query::parse(text).single_words());
    assert_eq!(named(r#"Bcc:davem bcc:x has::eyes: a NEAR b -is:read"#), ["bcc:", "has:", "NEAR", "is:"]);
    let plain = r#"https://a.example file:///tmp 14:30 std::fs file::File or Subject: re:x "is:x OR" C++ +49 *a* 2*"#;
    assert!(named(plain).is_empty() && named("NOT").is_empty() && named("(from:a OR to:b) has:attachment").is_empty());
    let warnings = |text| Query::parse(text).warnings().len();
    assert_eq!(["after:01/02/2026", "newer_than:soon", "after:today older_than:1y"].map(warnings), [1, 1, 0]);
}
