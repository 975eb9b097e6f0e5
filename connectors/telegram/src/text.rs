//! The words of a message: its text, and what it carries.

use serde_json::Value;

use crate::value::parse;

/// Media that have a file name which nobody chose.
const NAMELESS_MEDIA: [&str; 4] = ["sticker", "animation", "voice_message", "video_message"];

/// Under these keys a rich message has words. Under others it has styles and ids, or further blocks.
const WORD_KEYS: [&str; 7] = ["text", "title", "description", "source", "url", "file_name", "author"];

/// The text to index. It is empty for a message without words, such as a photo.
pub fn render(message: &Value, topic: Option<&str>) -> String {
    // The export wraps this object in a string.
    let invoice = &message["invoice_information"];
    let invoice = invoice.as_str().and_then(|json| parse(json.as_bytes())).unwrap_or_else(|| invoice.clone());
    let buttons = items(&message["inline_bot_buttons"]).flat_map(items).map(|button| inline(&button["text"]));
    let mut lines = vec![inline(&message["text"])];
    blocks(&message["rich_message"], &mut lines);
    lines.extend([
        labelled("file", [file_name(message)].into_iter().chain(fields(message, &["performer", "title"]))),
        labelled("poll", list(&message["poll"], "question")),
        labelled("checklist", list(&message["todo_list"], "title")),
        labelled("contact", fields(&message["contact_information"], &["first_name", "last_name", "phone_number"])),
        labelled("place", fields(message, &["place_name", "address"])),
        labelled("location", fields(&message["location_information"], &["latitude", "longitude"])),
        labelled("game", fields(message, &["game_title", "game_description"])),
        labelled("invoice", fields(&invoice, &["title", "description"])),
        labelled("giveaway", fields(&message["giveaway_information"], &["additional_prize"])),
        labelled("buttons", buttons),
    ]);
    let text = join(lines, "\n");
    if text.is_empty() {
        return text;
    }
    let origin = labelled("forwarded from", fields(message, &["forwarded_from"]));
    join([labelled("topic", topic.map(str::to_owned)), origin, text], " ")
}

/// A string, or a list of strings and of styled parts. A link keeps its address.
fn inline(text: &Value) -> String {
    match text {
        Value::String(text) => text.clone(),
        Value::Number(number) => number.to_string(),
        Value::Array(parts) => parts.iter().map(inline).collect(),
        Value::Object(_) => {
            let words = inline(&text["text"]) + text["source"].as_str().unwrap_or_default();
            match text["href"].as_str() {
                Some(address) if address != words => format!("{words} ({address})"),
                _ => words,
            }
        }
        Value::Null | Value::Bool(_) => String::new(),
    }
}

/// A line for each heading, paragraph, item, cell and caption of a rich message.
fn blocks(block: &Value, lines: &mut Vec<String>) {
    items(block).for_each(|item| blocks(item, lines));
    for (key, value) in block.as_object().into_iter().flatten() {
        if WORD_KEYS.contains(&key.as_str()) { lines.push(inline(value)) } else { blocks(value, lines) }
    }
}

/// Older exports have only the path, or a note in brackets that the file was left out.
fn file_name(message: &Value) -> String {
    if NAMELESS_MEDIA.iter().any(|kind| message["media_type"] == *kind) {
        return String::new();
    }
    let path = message["file"].as_str().filter(|path| !path.starts_with('('));
    message["file_name"].as_str().or_else(|| path?.rsplit('/').next()).unwrap_or_default().to_owned()
}

/// The heading and the entries of a poll or a checklist.
fn list(list: &Value, heading: &str) -> impl Iterator<Item = String> {
    [inline(&list[heading])].into_iter().chain(items(&list["answers"]).map(|answer| inline(&answer["text"])))
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn fields(object: &Value, keys: &[&str]) -> impl Iterator<Item = String> {
    keys.iter().map(|key| inline(&object[key]))
}

/// `[label: a, b]`, or nothing if no part has words.
fn labelled(label: &str, parts: impl IntoIterator<Item = String>) -> String {
    let parts = join(parts, ", ");
    if parts.is_empty() { parts } else { format!("[{label}: {parts}]") }
}

fn join(parts: impl IntoIterator<Item = String>, separator: &str) -> String {
    let parts: Vec<String> = parts.into_iter().filter(|part| !part.trim().is_empty()).collect();
    parts.join(separator)
}
