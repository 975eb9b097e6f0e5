//! A Markdown note's content.

use std::borrow::Cow;

use autorag_sdk::Document;

use crate::{frontmatter::Frontmatter, references::References};

/// Shorter Base64 may be an example that someone will search for.
const MIN_ENCODED_BYTES: usize = 256;

/// The note's text and what its frontmatter says of it. The title is empty unless the frontmatter has one.
pub fn parse(note: &str, references: &mut References) -> Document {
    let (frontmatter, mut body) = Frontmatter::split(note);
    if frontmatter.properties.contains_key("excalidraw-plugin") {
        body = without_drawing(body);
    }
    let body = without_encoded_files(body);

    let mut document = Document::default().created(frontmatter.created()).updated(frontmatter.updated());
    document.title = frontmatter.title().unwrap_or_default();
    document.authors = frontmatter.authors();
    for tag in frontmatter.tags() {
        references.add_tag(&tag);
    }
    for value in frontmatter.all_values() {
        references.scan_property(&value);
        if value != document.title {
            document.keywords.push(value.into_owned());
        }
    }
    document.keywords.extend(frontmatter.comments().map(str::to_owned));
    references.scan(&body);

    // A note of nothing but properties, such as a book in a reading list, still needs something to show.
    let shown = if body.trim().is_empty() { frontmatter.source } else { &body };
    document.text = shown.trim_start_matches('\n').trim_end().to_owned();
    let aliases = Some(frontmatter.aliases()).filter(|aliases| !aliases.is_empty());
    let properties = Some(frontmatter.properties).filter(|properties| !properties.is_empty());
    document.metadata("aliases", aliases).metadata("frontmatter", properties)
}

/// The Excalidraw plugin lists a drawing's words as Markdown, and ends the note with the shapes as data.
fn without_drawing(body: &str) -> &str {
    let start = ["# Drawing\n```compressed-json\n", "# Drawing\n```json\n"].iter().find_map(|start| body.find(start));
    let is_last = |start: &usize| body[*start..].trim_end().trim_end_matches(['%', '\n']).ends_with("```");
    start.filter(is_last).map_or(body, |start| body[..start].trim_end_matches(['#', '%', '\n']))
}

/// Clipped pages carry whole images as `data:` URLs, which would fill the index with noise.
fn without_encoded_files(body: &str) -> Cow<'_, str> {
    const MARK: &str = ";base64,";
    let mut kept = String::new();
    let mut position = 0;
    for at in memchr::memchr_iter(b';', body.as_bytes()).filter(|at| body[*at..].starts_with(MARK)) {
        let start = at + MARK.len();
        let length =
            body[start..].bytes().take_while(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(byte)).count();
        if length >= MIN_ENCODED_BYTES {
            kept.push_str(&body[position..start]);
            position = start + length;
        }
    }
    if position == 0 { body.into() } else { (kept + &body[position..]).into() }
}
