//! Rewrites each item of any XML dialect as an Atom 1.0 entry that feed-rs reads whole.
//!
//! Given the document itself, feed-rs fails all of it for one odd item, finds no items in RSS 0.90 or Atom 0.3,
//! and drops `rdf:about`, `isPermaLink`, and the text after a child element.

use autorag_dates as dates;
use autorag_sdk::{Result, html};
use url::Url;

use super::{Feed, RawItem, item::is_relative, not_a_feed, text};
use crate::xml::{Element, escape};

// Where each field may be, in order of preference.
const TITLE: &[&str] = &["title", "atom:title", "dc:title", "itunes:title", "media:title"];
const CONTENT: &[&str] = &["content:encoded", "content", "atom:content"];
const SUMMARY: &[&str] = &[
    "description",
    "summary",
    "atom:summary",
    "dc:description",
    "itunes:summary",
    "media:description",
    "itunes:subtitle",
];
const PUBLISHED: &[&str] = &["pubdate", "published", "issued", "created", "atom:published", "dc:date", "dc:created"];
const UPDATED: &[&str] = &["updated", "modified", "atom:updated", "dc:modified"];
const AUTHORS: [&str; 4] = ["dc:creator", "author", "atom:author", "itunes:author"];

pub fn split(root: &Element, base: Option<&Url>) -> Result<Feed> {
    let is_atom = matches!(root.name.as_str(), "feed" | "entry");
    let base = rebase(base, root);
    if root.name == "entry" {
        let items = Vec::from_iter((!root.cut_off).then(|| rewrite(root, &[], is_atom, base)));
        return Ok(Feed { items, cut_off: root.cut_off, ..Feed::default() });
    }
    let channel = root.named(&["channel"]).next();
    if root.name == "rdf" && channel.is_none() && !root.cut_off {
        return Err(not_a_feed("it is RDF without a channel"));
    }
    let header = channel.unwrap_or(root);
    let mut feed = Feed {
        title: header.filled(TITLE).map(|title| Field::of(title, is_atom).into_title()).unwrap_or_default(),
        withdrawn: header
            .named(&["at:deleted-entry"])
            .filter_map(|entry| Some(entry.attribute("ref")?.into()))
            .collect(),
        cut_off: root.cut_off,
        items: Vec::new(),
    };
    let feed_authors = authors(header);
    collect_items(root, base.as_ref(), &mut |item, base| feed.items.push(rewrite(item, &feed_authors, is_atom, base)));
    Ok(feed)
}

/// Items lie in the channel, beside it (RSS 1.0), or inside something that the publisher forgot to close.
fn collect_items(parent: &Element, base: Option<&Url>, found: &mut impl FnMut(&Element, Option<Url>)) {
    for child in &parent.children {
        match child.name.as_str() {
            "item" | "entry" if child.cut_off => {}
            "item" | "entry" => found(child, rebase(base, child)),
            _ if child.children.is_empty() => {}
            _ => collect_items(child, rebase(base, child).as_ref(), found),
        }
    }
}

fn rebase(base: Option<&Url>, element: &Element) -> Option<Url> {
    let own = element.attribute("base").and_then(|own| Url::options().base_url(base).parse(own).ok());
    own.or_else(|| base.cloned())
}

fn rewrite(item: &Element, feed_authors: &[String], is_atom: bool, base: Option<Url>) -> RawItem {
    let mut entry = String::from("<entry>");
    let mut write = |name: &str, attributes: &[(&str, &str)], text: &str| {
        entry.extend(["<", name]);
        for (key, value) in attributes {
            entry.extend([" ", key, "=\"", &escape(value), "\""]);
        }
        entry.extend([">", &escape(text), "</", name, ">"]);
    };
    if let Some(id) = item.filled(&["guid", "id", "atom:id"]).map(|id| id.text.as_str()).or(item.attribute("about")) {
        write("id", &[], id);
    }
    let title = field(item, TITLE).map(|title| Field::of(title, is_atom).into_title());
    if let Some(title) = &title {
        write("title", &[], title);
    }
    for (name, sources) in [("content", CONTENT), ("summary", SUMMARY)] {
        if let Some(source) = field(item, sources) {
            let Field { kind, text } = Field::of(source, is_atom);
            write(name, &[("type", if kind == Kind::Plain { "text" } else { "html" })], text);
        }
    }
    if let Some((link, href)) = link(item) {
        let base = rebase(base.as_ref(), link);
        let base = base.as_ref().map(|base| ("xml:base", base.as_str()));
        write("link", &Vec::from_iter([("href", href)].into_iter().chain(base)), "");
    }
    for (name, sources) in [("published", PUBLISHED), ("updated", UPDATED)] {
        if let Some(date) = item.named(sources).find(|date| dates::parse(&date.text).is_some()) {
            write(name, &[], &date.text);
        }
    }
    for category in item.named(&["category", "atom:category", "dc:subject"]) {
        let mut names = [category.attribute("label"), category.attribute("term")].into_iter().flatten();
        write("category", &[("term", names.find(|name| !name.trim().is_empty()).unwrap_or(&category.text))], "");
    }
    entry.push_str("</entry>");
    let credited = [item].into_iter().chain(item.named(&["source"]));
    RawItem {
        document: entry,
        summaries: SUMMARY
            .chunks(1)
            .filter_map(|name| Some(Field::of(field(item, name)?, is_atom).into_text()))
            .collect(),
        headline: title
            .or_else(|| Some(field(item, SUMMARY).or(field(item, CONTENT))?.text.clone()))
            .unwrap_or_default(),
        has_relative_link: link(item).is_some_and(|(_, href)| is_relative(href)),
        base,
        authors: credited.map(authors).find(|authors| !authors.is_empty()).unwrap_or_else(|| feed_authors.to_vec()),
        enclosure: item.named(&["enclosure", "media:content"]).find_map(|file| Some(file.attribute("url")?.into())),
    }
}

/// The first of `names` that holds readable text, in the item or in its media elements.
fn field<'a>(item: &'a Element, names: &'a [&str]) -> Option<&'a Element> {
    let is_readable = |field: &&Element| {
        let is_binary = |kind: &str| kind.contains('/') && !kind.starts_with("text/") && !kind.ends_with("xml");
        !field.text.trim().is_empty()
            && field.attribute("mode") != Some("base64")
            && !field.attribute("type").is_some_and(is_binary)
    };
    let in_media = || item.named(&["media:group", "media:content"]).find_map(|media| field(media, names));
    item.named(names).find(is_readable).or_else(in_media)
}

fn link(item: &Element) -> Option<(&Element, &str)> {
    let alternates =
        item.named(&["link", "atom:link"]).filter(|link| matches!(link.attribute("rel"), None | Some("alternate")));
    let addressed = alternates.map(|link| (link, link.attribute("href").unwrap_or(&link.text).trim()));
    let is_page = |link: &Element| link.attribute("type").is_none_or(|kind| kind.contains("html"));
    addressed.filter(|(_, href)| !href.is_empty()).min_by_key(|(link, _)| !is_page(link)).or_else(|| {
        let guid = item.filled(&["guid"])?;
        let is_permalink = !guid.attribute("isPermaLink").is_some_and(|flag| flag.eq_ignore_ascii_case("false"));
        // Many guids are not URLs, even without `isPermaLink="false"`.
        Some((guid, guid.text.trim())).filter(|(_, href)| is_permalink && href.starts_with("http"))
    })
}

fn authors(element: &Element) -> Vec<String> {
    let name = |author: &Element| text::person(&author.filled(&["name", "atom:name", "email"]).unwrap_or(author).text);
    let names_in = |source| element.named(&[source]).map(name).filter(|name| !name.is_empty()).collect::<Vec<_>>();
    AUTHORS.into_iter().map(names_in).find(|names| !names.is_empty()).unwrap_or_default()
}

#[derive(PartialEq)]
enum Kind {
    Plain,
    Html,
    /// RSS does not say. A body is taken as HTML, and a title only if it looks like it.
    Unstated,
}

struct Field<'a> {
    kind: Kind,
    text: &'a str,
}

impl<'a> Field<'a> {
    fn of(element: &'a Element, is_atom: bool) -> Self {
        if let Some(markup) = element.markup.as_ref().filter(|markup| text::looks_like_html(markup)) {
            return Self { kind: Kind::Html, text: markup };
        }
        let plain_by_default = match element.name.split_once(':') {
            Some((prefix, _)) => matches!(prefix, "atom" | "media" | "itunes"),
            None => is_atom,
        };
        let kind = match element.attribute("type").map(str::to_ascii_lowercase) {
            Some(kind) if kind.contains("xhtml") && element.attribute("mode") != Some("escaped") => {
                if element.markup.is_some() { Kind::Html } else { Kind::Plain }
            }
            Some(kind) if kind.contains("html") => Kind::Html,
            Some(_) => Kind::Plain,
            // Atom's default is plain by its specification, but podcasts put HTML in whichever field they have.
            None if plain_by_default && (is_atom || !text::looks_like_html(&element.text)) => Kind::Plain,
            None => Kind::Unstated,
        };
        let markup = element.markup.as_ref().filter(|_| kind != Kind::Plain && !element.name.ends_with("title"));
        Self { kind, text: markup.unwrap_or(&element.text) }
    }

    fn into_text(self) -> String {
        if self.kind == Kind::Plain { self.text.to_owned() } else { html::to_text(self.text) }
    }

    fn into_title(self) -> String {
        match self.kind {
            Kind::Plain => text::one_line(self.text),
            Kind::Html | Kind::Unstated => text::title(self.text),
        }
    }
}
