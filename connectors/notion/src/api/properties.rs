//! The properties of a row as text.

use serde_json::Value;

use super::render::{items, join, linked, plain};

/// A page object holds at most this many people, relations or mentions of a property.
const MAX_REFERENCES: usize = 25;

/// A property's value, which lies under the key that its type names.
pub(super) fn payload(property: &Value) -> &Value {
    &property[kind(property)]
}

pub(super) fn kind(property: &Value) -> &str {
    property["type"].as_str().unwrap_or_default()
}

/// Whether the page object may hold only the start of the value.
pub(super) fn is_cut_short(property: &Value) -> bool {
    let values = items(payload(property));
    match kind(property) {
        "relation" => property["has_more"] == true,
        "people" => values.len() >= MAX_REFERENCES,
        "rich_text" => values.iter().filter(|run| run["type"] == "mention").count() >= MAX_REFERENCES,
        _ => false,
    }
}

pub(super) fn labels(property: &Value) -> Vec<String> {
    let options = match kind(property) {
        "select" | "status" => std::slice::from_ref(payload(property)),
        "multi_select" => items(payload(property)),
        _ => &[],
    };
    options.iter().filter_map(|option| Some(option["name"].as_str()?.to_owned())).collect()
}

/// People and related pages show by their `name`, which the caller fills in.
pub(super) fn text(property: &Value) -> String {
    let value = payload(property);
    match kind(property) {
        "title" => plain(value),
        "rich_text" => linked(value),
        "formula" | "rollup" => text(value),
        "array" => join(items(value).iter().map(text), ", "),
        "date" => join([&value["start"], &value["end"]].map(scalar), " → "),
        "unique_id" => join([&value["prefix"], &value["number"]].map(scalar), "-"),
        "place" => join([&value["name"], &value["address"]].map(scalar), ", "),
        "verification" => scalar(&value["state"]),
        _ => scalar(value),
    }
}

fn scalar(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::Bool(yes) => if *yes { "Yes" } else { "No" }.to_owned(),
        Value::Number(number) => number.to_string(),
        Value::String(text) => text.clone(),
        Value::Array(values) => join(values.iter().map(scalar), ", "),
        Value::Object(_) => scalar(&value["name"]),
    }
}
