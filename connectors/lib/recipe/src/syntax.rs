//! The little that a recipe adds to Jinja's syntax.

use serde_json::{Map, Value};

/// The name and the parameters in `comments(issue)`.
pub fn signature(text: &str) -> Option<(&str, Vec<&str>)> {
    let (name, parameters) = text.strip_suffix(')')?.split_once('(')?;
    let parameters: Vec<&str> = parameters.split(',').map(str::trim).filter(|name| !name.is_empty()).collect();
    (is_name(name) && parameters.iter().all(|name| is_name(name))).then_some((name, parameters))
}

/// The name and the expression in `issue in issues()`.
pub fn clause(text: &str) -> Option<(&str, &str)> {
    text.split_once(" in ").map(|(name, list)| (name.trim(), list)).filter(|(name, _)| is_name(name))
}

/// The expression of a template that is nothing else, and so keeps its type.
pub fn sole_expression(template: &str) -> Option<&str> {
    let inner = template.trim().strip_prefix("{{")?.strip_suffix("}}")?;
    (!inner.contains("{{")).then(|| inner.trim_matches('-'))
}

/// Whether a map in a template stands for a list.
pub fn is_comprehension(map: &Map<String, Value>) -> bool {
    map.contains_key("value") && (map.contains_key("for") || map.contains_key("if"))
}

fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphabetic())
        && text.chars().all(|character| character.is_ascii_alphanumeric() || character == '_')
}
