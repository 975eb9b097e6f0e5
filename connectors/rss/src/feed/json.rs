//! Splits a JSON Feed into feeds of one item, with the types that feed-rs insists on.

use autorag_sdk::Result;
use serde_json::{Value, json};
use url::Url;

use super::{Feed, RawItem, item::is_relative, not_a_feed, one_line};

const TEXT_KEYS: [&str; 8] =
    ["url", "external_url", "title", "content_html", "content_text", "summary", "date_published", "date_modified"];

pub fn split(text: &str, base: Option<&Url>) -> Result<Feed> {
    let text = repair(text);
    let (fields, is_closed) = members(&text);
    let (mut header, mut items) = (json!({}), None);
    for (key, value) in fields.into_iter().filter_map(|field| field.split_once(':')) {
        match key.trim().trim_matches('"') {
            "items" if value.trim_start().starts_with('[') => items = Some(read_items(value)),
            key => header[key] = serde_json::from_str(value).unwrap_or_default(),
        }
    }
    let has_version = header["version"].is_string();
    // Keys come in any order, so a document may break off before its version.
    let is_feed = if is_closed { has_version && items.is_some() } else { has_version || items.is_some() };
    if !is_feed {
        return Err(not_a_feed("it is JSON without the version and items of a JSON Feed"));
    }
    Ok(Feed {
        title: one_line(header["title"].as_str().unwrap_or_default()),
        items: items.iter().flatten().map(|item| rewrite(item, &header, base)).collect(),
        withdrawn: Vec::new(),
        cut_off: !is_closed,
    })
}

/// Parses each item alone. One that is not valid becomes null, and is reported when it is read.
fn read_items(list: &str) -> Vec<Value> {
    let (members, is_closed) = members(list);
    let mut items: Vec<Value> =
        members.into_iter().map(|item| serde_json::from_str(item).unwrap_or_default()).collect();
    items.pop_if(|last| !is_closed && !last.is_object());
    items
}

fn rewrite(item: &Value, header: &Value, base: Option<&Url>) -> RawItem {
    let as_text = |value: &Value| match value {
        Value::String(text) if !text.trim().is_empty() => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    };
    let mut tidy = item.clone();
    if item.is_object() {
        tidy = ["id"].into_iter().chain(TEXT_KEYS).map(|key| (key, as_text(&item[key]))).collect();
        tidy["tags"] = item["tags"].as_array().into_iter().flatten().filter_map(as_text).collect();
    }
    RawItem {
        document: json!({"version": "https://jsonfeed.org/version/1.1", "title": "", "items": [tidy]}).to_string(),
        summaries: Vec::from_iter(as_text(&item["summary"])),
        headline: ["title", "content_text", "content_html"]
            .iter()
            .find_map(|key| as_text(&item[key]))
            .unwrap_or_default(),
        has_relative_link: item["url"].as_str().or(item["external_url"].as_str()).is_some_and(is_relative),
        base: base.cloned(),
        authors: [item, header].into_iter().map(authors).find(|names| !names.is_empty()).unwrap_or_default(),
        enclosure: item["attachments"][0]["url"].as_str().map(Into::into),
    }
}

fn authors(credited: &Value) -> Vec<String> {
    let authors = credited["authors"].as_array().map_or(std::slice::from_ref(&credited["author"]), Vec::as_slice);
    let names = authors.iter().filter_map(|author| author["name"].as_str().or(author.as_str()));
    names.map(one_line).filter(|name| !name.is_empty()).collect()
}

/// Each character with its offset, and whether it belongs to a string.
fn lex(text: &str) -> impl Iterator<Item = (usize, char, bool)> {
    let (mut in_string, mut escaped) = (false, false);
    text.char_indices().map(move |(offset, letter)| {
        in_string ^= letter == '"' && !escaped;
        escaped = in_string && letter == '\\' && !escaped;
        (offset, letter, in_string || letter == '"')
    })
}

/// Repairs what templates get wrong: a comma after the last member, and raw control characters in a string.
fn repair(text: &str) -> String {
    let mut mended = String::with_capacity(text.len());
    for (offset, letter, in_string) in lex(text) {
        match letter {
            ',' if !in_string && text[offset + 1..].trim_start().starts_with([']', '}']) => {}
            '\n' if in_string => mended.push_str("\\n"),
            ..' ' => mended.push(' '),
            _ => mended.push(letter),
        }
    }
    mended
}

/// The members of the object or list that `text` starts with, and whether it is closed.
fn members(text: &str) -> (Vec<&str>, bool) {
    let (mut members, mut start, mut depth) = (Vec::new(), 0, 0);
    let mut end = None;
    for (offset, letter, _) in lex(text).filter(|(_, _, in_string)| !in_string) {
        match (letter, depth) {
            ('{' | '[', 0) => (start, depth) = (offset + 1, 1),
            ('{' | '[', _) => depth += 1,
            (',', 1) => {
                members.push(&text[start..offset]);
                start = offset + 1;
            }
            ('}' | ']', 1) => {
                end = Some(offset);
                break;
            }
            ('}' | ']', _) => depth -= 1,
            _ => {}
        }
    }
    members.push(&text[start..end.unwrap_or(text.len())]);
    members.retain(|member| !member.trim().is_empty());
    (members, end.is_some())
}
