//! What an answer holds: a page's own text and its links, or a file for the host to read.

use std::ops::Range;

use autorag_elements::{Element, elements};
use autorag_sdk::{Blob, Document, Timestamp, content_id, html, http::Response, text};
use url::Url;

use crate::{
    address,
    robots::{AGENT, Directives},
};

/// The classes and ids by which pages without landmark elements mark their navigation.
const NAVIGATION_NAMES: [&str; 14] = [
    "nav",
    "navbar",
    "navigation",
    "navheader",
    "navfooter",
    "sidebar",
    "breadcrumb",
    "breadcrumbs",
    "site-header",
    "site-footer",
    "skip-link",
    "headerlink",
    "cookie-banner",
    "cookie-notice",
];

/// Parts of the media types that are not handed to the host.
const NOT_DOCUMENTS: [&str; 12] =
    ["image/", "audio/", "video/", "font/", "css", "javascript", "/json", "+json", "/xml", "rss", "atom", "gzip"];

pub struct Page {
    /// It is `None` for a page without words.
    pub document: Option<Document>,
    /// The same for two addresses with the same content.
    pub hash: String,
    pub links: Vec<Url>,
    /// The address that the page names as its own, or at once sends a browser to.
    pub canonical: Option<Url>,
    pub directives: Directives,
}

impl Page {
    /// The page or file at `url`, or `None` for what is no document. `directives` are those of its headers.
    pub fn read(url: &Url, answer: &Response, directives: Directives) -> Option<Self> {
        let media_type = answer.header("content-type").unwrap_or_default().to_ascii_lowercase();
        let canonical = answer.link("canonical").and_then(|link| address::resolve(Some(url), &link));
        let mut page = Self { document: None, hash: String::new(), links: Vec::new(), canonical, directives };
        let is_html = media_type.contains("html") || media_type.is_empty() && !text::is_binary(&answer.body, None);
        if is_html && !answer.body.starts_with(b"%PDF") {
            let charset = text::declared_charset(&media_type, &answer.body);
            page.read_html(url, &text::decode(&answer.body, charset.as_deref()));
        } else if NOT_DOCUMENTS.iter().any(|part| media_type.contains(part)) && !address::is_document(url) {
            return None;
        } else {
            page.hash = content_id([&answer.body]);
            let file = Blob::new(address::file_name(url), media_type, answer.body.as_slice());
            page.document = Some(Document::from_file(url.as_str(), file));
        }
        let updated = answer.header("last-modified").and_then(Timestamp::parse);
        page.document = page.document.map(|it| it.url(url.as_str()).scope(address::scope(url)).updated(updated));
        Some(page)
    }

    fn read_html(&mut self, url: &Url, source: &str) {
        let elements = elements(source);
        let base = elements.iter().filter(|it| it.name == "base").find_map(|it| url.join(it.attribute("href")?).ok());
        let resolve = |link: Option<&str>| address::resolve(base.as_ref().or(Some(url)), link?);
        let mut noscript_end = 0;
        for element in &elements {
            let content = element.attribute("content").unwrap_or_default();
            match element.name.as_str() {
                "a" | "area" if !element.has("rel", &["nofollow"]) => {
                    self.links.extend(resolve(element.attribute("href")));
                }
                "frame" | "iframe" => self.links.extend(resolve(element.attribute("src"))),
                "link" if element.has("rel", &["canonical"]) && self.canonical.is_none() => {
                    self.canonical = resolve(element.attribute("href"));
                }
                "meta" if element.has("name", &["robots", AGENT]) => self.directives.add(content),
                "noscript" => noscript_end = element.outer.end,
                "meta" if element.has("http-equiv", &["refresh"]) && element.outer.start >= noscript_end => {
                    let target = content.strip_prefix('0').and_then(|rest| rest.split_once('='));
                    let target = resolve(target.map(|(_, target)| target.trim_matches([' ', '\'', '"'])));
                    self.links.extend(target.clone());
                    self.canonical = target.or(self.canonical.take());
                }
                _ => {}
            }
        }
        let line = |name: &str| {
            let element = elements.iter().find(|element| element.name == name)?;
            let words = html::to_text(element.content(source)).split_whitespace().collect::<Vec<_>>().join(" ");
            Some(words).filter(|words| !words.is_empty())
        };
        let title = line("title").or_else(|| line("h1"));
        let main = elements.iter().find(|it| (it.name == "main" || it.has("role", &["main"])) && it.inner.is_some());
        let parts = main.map(|main| main.outer.clone()).into_iter().chain(std::iter::once(0..source.len()));
        let mut texts = parts.map(|part| html::to_text(&without_navigation(source, &elements, part)));
        if let Some(text) = texts.find(|text| !text.is_empty()) {
            self.hash = content_id([title.as_deref().unwrap_or_default(), &text]);
            let title = title.unwrap_or_else(|| address::file_name(url));
            self.document = Some(Document::new(url.as_str(), title, text));
        }
    }
}

/// A part of the source, without the elements that a site repeats around each page.
fn without_navigation(source: &str, elements: &[Element], part: Range<usize>) -> String {
    let inside = || elements.iter().filter(|element| part.contains(&element.outer.start));
    let is_content = |it: &Element| matches!(it.name.as_str(), "main" | "article") || it.has("role", &["main"]);
    let heading = inside().rfind(|element| element.name == "h1").map(|element| element.outer.start);
    let (mut kept, mut from, mut content_end) = (String::new(), part.start, 0);
    for element in inside() {
        let Range { start, end } = element.outer;
        if is_content(element) {
            content_end = content_end.max(end);
        }
        // A wrapper around the whole page may be named after the sidebar that it makes room for.
        let has_heading = heading.is_some_and(|heading| element.outer.contains(&heading));
        let is_navigation = match element.name.as_str() {
            "nav" | "noscript" | "dialog" | "select" | "svg" => true,
            "html" | "body" | "main" | "article" | "section" | "h1" | "h2" | "h3" | "h4" => false,
            _ if element.has("role", &["navigation", "search", "banner", "contentinfo"]) => true,
            // Within an article these hold its heading, its notes and its sources.
            "header" | "footer" | "aside" => start >= content_end && !has_heading,
            _ => {
                let is_named = |names: &[&str]| element.has("class", names) || element.has("id", names);
                !has_heading && (is_named(&NAVIGATION_NAMES) || start >= content_end && is_named(&["footer", "menu"]))
            }
        };
        if is_navigation && start >= from && element.inner.is_some() {
            kept.extend([source.get(from..start).unwrap_or_default(), " "]);
            from = end;
        }
    }
    kept + source.get(from..part.end).unwrap_or_default()
}
