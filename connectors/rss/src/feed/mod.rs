//! A feed document, split into items that are read one by one, so that a bad item costs only itself.

mod dialect;
mod item;
mod json;
mod text;

use std::borrow::Cow;

use autorag_sdk::{Error, Result};
use url::Url;

pub use self::{
    item::{Item, RawItem},
    text::one_line,
};
use crate::xml::{self, Element};

#[derive(Default)]
pub struct Feed {
    /// As plain text. It may be empty.
    pub title: String,
    pub items: Vec<RawItem>,
    /// The ids of items that the publisher has withdrawn (RFC 6721).
    pub withdrawn: Vec<String>,
    /// Whether the document ends early. `items` are then those that came whole.
    pub cut_off: bool,
}

/// The text of a feed or an OPML file. `content_type` is the HTTP header, if it came with one.
pub fn decode<'a>(bytes: &'a [u8], content_type: Option<&str>) -> Cow<'a, str> {
    let charset = autorag_sdk::text::declared_charset(content_type.unwrap_or_default(), bytes);
    autorag_sdk::text::decode(bytes, charset.as_deref())
}

/// Recognises the format by the content alone. `base` is what relative links start from.
pub fn parse(text: &str, base: Option<&Url>) -> Result<Feed> {
    if text.trim_start().starts_with('{') {
        return json::split(text, base);
    }
    match xml::parse(text) {
        Some(root) if root.name == "html" => Err(web_page(announced_feed(&root))),
        Some(root) if root.name == "opml" => Err(Error::invalid_data("the root element is opml").reason("is-opml")),
        Some(root) => dialect::split(&root, base),
        None if starts_like_html(text) => Err(web_page(None)),
        None if text.trim().is_empty() => Err(not_a_feed("it is empty")),
        None => Err(not_a_feed("it has no rss, feed or RDF element")),
    }
}

fn not_a_feed(detail: impl Into<String>) -> Error {
    Error::invalid_data(detail).reason("not-a-feed")
}

fn starts_like_html(text: &str) -> bool {
    let opening = text.chars().take(1024).collect::<String>().to_ascii_lowercase();
    ["<!doctype html", "<head", "<body", "<script", "<h1"].iter().any(|tag| opening.contains(tag))
}

fn web_page(announced: Option<&str>) -> Error {
    let detail = match announced {
        Some(address) => format!("it is a web page, which announces a feed at {address}"),
        None => "it is a web page".to_owned(),
    };
    Error::invalid_data(detail).reason("html-page")
}

/// The first feed that a page links to, without the query, where a token would be.
fn announced_feed(element: &Element) -> Option<&str> {
    let is_feed = |kind| matches!(kind, "application/rss+xml" | "application/atom+xml" | "application/feed+json");
    if element.name == "link" && element.attribute("type").is_some_and(is_feed) {
        return element.attribute("href")?.split('?').next();
    }
    element.children.iter().find_map(announced_feed)
}
