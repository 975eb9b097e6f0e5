//! All that a message shows, as plain text.

mod blocks;
mod mrkdwn;

use std::collections::BTreeSet;

use autorag_sdk::html;
use serde_json::Value;

use crate::{
    json::{list, string},
    names::Names,
};

/// A message's text, blocks, attachments and files.
pub fn of_message(message: &Value, names: &mut impl Names) -> String {
    let mut parts = vec![body(message, names)];
    parts.extend(list(&message["attachments"]).iter().map(|attachment| of_attachment(attachment, names)));
    parts.extend(list(&message["files"]).iter().chain(message.get("file")).map(of_file));
    without_access_tokens(join(parts, "\n"))
}

/// `text` is a copy of the blocks when a person writes, and whatever its app likes when a bot does.
fn body(message: &Value, names: &mut impl Names) -> String {
    let text = markup(&message["text"], names);
    let blocks = blocks::to_text(&message["blocks"], names);
    if covers(&text, &blocks) {
        text
    } else if covers(&blocks, &text) {
        blocks
    } else {
        join([text, blocks], "\n")
    }
}

fn of_attachment(attachment: &Value, names: &mut impl Names) -> String {
    const AUTHOR: usize = 1;
    let mut parts = Vec::from(["pretext", "author_name", "title"].map(|key| markup(&attachment[key], names)));
    let own_text = body(attachment, names);
    // A forwarded message may have its words only here.
    let forwarded = list(&attachment["message_blocks"]).iter().map(|shared| of_message(&shared["message"], names));
    let forwarded: Vec<String> = forwarded.filter(|text| !covers(&own_text, text)).collect();
    parts.extend((!forwarded.iter().any(|text| covers(text, &own_text))).then_some(own_text));
    parts.extend(forwarded);
    for field in list(&attachment["fields"]) {
        parts.push(join([markup(&field["title"], names), markup(&field["value"], names)], ": "));
    }
    parts.extend(list(&attachment["files"]).iter().map(of_file));
    // Who wrote it is not what it says.
    if parts.iter().enumerate().all(|(index, part)| index == AUTHOR || part.trim().is_empty()) {
        parts.push(markup(&attachment["fallback"], names));
    }
    parts.push(markup(&attachment["footer"], names));
    join(parts, "\n")
}

/// A file's name, and what Slack sends of the text of a snippet, a post, a mail or a clip.
fn of_file(file: &Value) -> String {
    let (title, name) = (string(&file["title"]), string(&file["name"]));
    let heading = match (title, name) {
        (Some(title), Some(name)) if !covers(title, name) => format!("[{title} ({name})]"),
        (Some(name), _) | (_, Some(name)) => format!("[{name}]"),
        (None, None) => String::new(),
    };
    let is_html = ["docs", "space", "email", "quip"].iter().any(|mode| file["mode"] == *mode);
    let plain = [&file["plain_text"], &file["preview_plain_text"], &file["transcription"]["preview"]["content"]];
    let content = match (plain.into_iter().find_map(string), string(&file["preview"])) {
        (None, Some(preview)) if is_html => html::to_text(preview),
        (plain, preview) => plain.or(preview).unwrap_or_default().to_owned(),
    };
    let comment = string(&file["initial_comment"]["comment"]).unwrap_or_default();
    join([heading, content, mrkdwn::unescape(comment)], "\n")
}

fn markup(value: &Value, names: &mut impl Names) -> String {
    match value {
        Value::String(text) => mrkdwn::to_text(text, names),
        Value::Number(number) => number.to_string(),
        _ => String::new(),
    }
}

fn join(parts: impl IntoIterator<Item = String>, separator: &str) -> String {
    let mut joined = String::new();
    for part in parts.into_iter().filter(|part| !part.trim().is_empty()) {
        joined.extend([if joined.is_empty() { "" } else { separator }, part.trim()]);
    }
    joined
}

/// Whether `whole` has every word of `part`.
fn covers(whole: &str, part: &str) -> bool {
    fn words(text: &str) -> impl Iterator<Item = &str> {
        text.split(|character: char| !character.is_alphanumeric()).filter(|word| !word.is_empty())
    }
    if part.is_empty() || whole == part {
        return true;
    }
    let known: BTreeSet<&str> = words(whole).collect();
    !whole.is_empty() && words(part).all(|word| known.contains(word))
}

/// An export's links to files carry a token that opens every file of the workspace.
fn without_access_tokens(text: String) -> String {
    let Some((start, rest)) = text.split_once("=xox") else { return text };
    let in_token = |character: char| character.is_ascii_alphanumeric() || "-._%".contains(character);
    let rest = rest.split("=xox").map(|after| after.trim_start_matches(in_token));
    [start].into_iter().chain(rest).collect::<Vec<_>>().join("=")
}
