//! One page of the HTML export, as the messages that the JSON export would have.

use autorag_archive::Entry;
use autorag_elements::{Element, elements};
use autorag_export::{instant, tidy};
use autorag_sdk::{Result, html::to_text};
use jiff::{
    civil::DateTime,
    tz::{Offset, TimeZone},
};
use serde_json::{Value, json};

/// A page has at most 1,000 messages.
const MAX_BYTES: u64 = 64 << 20;

/// The class of each kind of media that has words, and the keys of its title, its description and its status.
const MEDIA: [(&str, [&str; 3]); 7] = [
    ("media_file", ["file_name", "", ""]),
    ("media_audio_file", ["file_name", "", ""]),
    ("media_venue", ["place_name", "address", ""]),
    ("media_game", ["game_title", "game_description", ""]),
    ("media_contact", ["contact_information.first_name", "", "contact_information.phone_number"]),
    ("media_invoice", ["invoice_information.title", "invoice_information.description", ""]),
    ("media_location", ["", "", "location_information.latitude"]),
];

pub fn is_page(entry: &Entry) -> bool {
    matches!(entry.extension().as_deref(), Some("html" | "htm"))
}

pub struct Page {
    /// The chat's name.
    pub name: String,
    pub messages: Vec<Value>,
    pub is_cut_off: bool,
}

impl Page {
    /// The page, or `None` for one that shows no chat.
    pub fn read(entry: &Entry, zone: &TimeZone) -> Result<Option<Self>> {
        let source = entry.read_to_string(MAX_BYTES)?;
        let elements = elements(&source);
        let (Some(header), Some(history)) = (find(&elements, "text"), find(&elements, "history")) else {
            return Ok(None);
        };
        if find(&elements, "page_header").is_none() {
            return Ok(None);
        }
        let mut messages: Vec<Value> = Vec::new();
        for parts in elements.chunk_by(|_, next| !next.has("class", &["message"])).skip(1) {
            let id = parts[0].attribute("id").and_then(|id| id.strip_prefix("message")?.parse::<i64>().ok());
            let is_service = parts[0].has("class", &["service"]);
            // The line that names a day is a service message with a number below zero.
            if parts[0].inner.is_none() || is_service && id.is_none_or(|id| id < 0) {
                continue;
            }
            let mut message = json!({"id": id, "type": "service"});
            if !is_service && find(parts, "media_call").is_none() {
                message["type"] = "message".into();
                read_senders(&source, parts, messages.iter().rfind(|it| it["type"] == "message"), &mut message);
                read_content(&source, parts, &mut message);
                message["date_unixtime"] =
                    find(parts, "date").and_then(|it| seconds(it.attribute("title")?, zone)).into();
            }
            messages.push(message);
        }
        let name = tidy(&to_text(header.content(&source)));
        Ok(Some(Self { name, messages, is_cut_off: history.inner.is_none() }))
    }
}

fn find<'a>(parts: &'a [Element], class: &str) -> Option<&'a Element> {
    parts.iter().find(|part| part.has("class", &[class]))
}

/// An element's words, without the votes or the date that follow them.
fn words(source: &str, element: &Element) -> String {
    let content = element.content(source);
    let details = ["<span class=\"details\"", "<span class=\"date details\""].map(|tag| content.find(tag));
    to_text(&content[..details.into_iter().flatten().min().unwrap_or(content.len())])
}

/// A message names its sender, and whom it forwards, only if the one before it does not.
fn read_senders(source: &str, parts: &[Element], previous: Option<&Value>, message: &mut Value) {
    let forward = parts.iter().position(|part| part.has("class", &["forwarded"]));
    let (own, forwarded) = parts.split_at(forward.unwrap_or(parts.len()));
    for (key, parts) in [("from", own), ("forwarded_from", forwarded)].into_iter().filter(|(_, it)| !it.is_empty()) {
        let name = find(parts, "from_name").map(|name| words(source, name));
        let name = name.as_deref().and_then(|name| name.split(" via @").next());
        message[key] = name.or_else(|| previous?[key].as_str()).into();
    }
    message["author"] = find(parts, "signature").map(|signature| words(source, signature)).into();
}

fn read_content(source: &str, parts: &[Element], message: &mut Value) {
    let all = |class: &str| -> Value {
        let found = parts.iter().filter(|part| part.has("class", &[class]));
        found.map(|part| json!({"text": words(source, part).trim_start_matches("- ")})).collect()
    };
    message["text"] = find(parts, "text").map(|text| with_addresses(source, parts, text)).into();
    message["inline_bot_buttons"] = json!([all("bot_button")]);
    message["poll"] = json!({"question": all("question"), "answers": all("answer")});
    let Some((_, keys)) = MEDIA.iter().find(|(class, _)| find(parts, class).is_some()) else { return };
    for (key, class) in keys.iter().zip(["title", "description", "status"]).filter(|(key, _)| !key.is_empty()) {
        let slot = key.split('.').fold(&mut *message, |object, key| &mut object[key]);
        *slot = find(parts, class).map(|part| words(source, part)).into();
    }
}

/// The text, in which a link that has words of its own keeps its address.
fn with_addresses(source: &str, parts: &[Element], text: &Element) -> String {
    let (mut html, mut from) = (String::new(), text.outer.start);
    for link in parts.iter().filter(|part| part.name == "a" && text.outer.contains(&part.outer.start)) {
        let (Some(address), true) = (link.attribute("href"), link.outer.start >= from) else { continue };
        let words = to_text(link.content(source));
        html += source.get(from..link.outer.end).unwrap_or_default();
        from = link.outer.end;
        if address.contains("://") && address != words && !words.starts_with('@') {
            html += &format!(" ({})", address.replace('&', "&amp;").replace('<', "&lt;"));
        }
    }
    to_text(&(html + source.get(from..text.outer.end).unwrap_or_default()))
}

/// Reads `18.03.2024 10:00:00 UTC+01:00`. The app writes the offset of winter all year, and older versions none.
fn seconds(stamp: &str, zone: &TimeZone) -> Option<i64> {
    let (time, offset) = stamp.split_once("UTC").map_or((stamp, None), |(time, offset)| (time, Some(offset)));
    let time = DateTime::strptime("%d.%m.%Y %H:%M:%S", time.trim()).ok()?;
    let written = match offset {
        Some("") => Some(Offset::UTC),
        Some(offset) => autorag_export::zone_named(offset).ok().and_then(|zone| zone.to_fixed_offset().ok()),
        None => None,
    };
    let offset_in = |month: i8| {
        let day = jiff::civil::Date::new(time.year(), month, 1).ok()?;
        Some(day.to_zoned(zone.clone()).ok()?.offset())
    };
    let foreign = written.filter(|written| ![1, 7].map(offset_in).contains(&Some(*written))).map(TimeZone::fixed);
    Some(instant(foreign.as_ref().unwrap_or(zone), time).millis() / 1000)
}
