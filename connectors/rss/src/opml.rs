//! Subscription lists.

use url::Url;

use crate::{
    config::{Source, Subscription, web_url},
    feed::one_line,
    xml::{self, Element},
};

#[derive(Default)]
pub struct List {
    pub subscriptions: Vec<Subscription>,
    /// Outlines whose `xmlUrl` is not a web address.
    pub bad_urls: u64,
    /// Whether the file is cut off or has an outline too garbled to read, so that feeds may be missing.
    pub damaged: bool,
}

pub fn parse(text: &str) -> List {
    let mut list = List::default();
    if let Some(root) = xml::parse(text) {
        list.damaged = root.cut_off;
        collect(&root, &[], &mut list);
    }
    list
}

fn collect(parent: &Element, categories: &[String], list: &mut List) {
    for element in &parent.children {
        // Readers put the URL here when they know no title, and a URL must not become a scope.
        let name = ["title", "text"]
            .into_iter()
            .filter_map(|attribute| element.attribute(attribute).map(one_line))
            .find(|name| !name.is_empty() && !name.contains("://"));
        let mut inner = categories.to_vec();
        match element.attribute("xmlUrl").map(str::trim).filter(|url| !url.is_empty()).map(feed_url) {
            Some(Some(url)) => {
                let source = Source::Url(url);
                let name = name.map(|name| source.secrets().redact(&name));
                list.subscriptions.push(Subscription { source, categories: categories.to_vec(), name, index: None });
            }
            Some(None) => list.bad_urls += 1,
            None => inner.extend(name),
        }
        // A missing quote leaves the address in the text around the outlines, or in another attribute.
        let mut places = element.attribute_values().chain([element.text.as_str()]);
        list.damaged |= places.any(|text| text.contains("xmlUrl="));
        collect(element, &inner, list);
    }
}

/// Also reads the forms that browsers hand to a reader: `feed://host/…` and `feed:https://host/…`.
fn feed_url(text: &str) -> Option<Url> {
    match text.strip_prefix("feed:") {
        Some(rest) if rest.starts_with("//") => web_url(&format!("http:{rest}")),
        rest => web_url(rest.unwrap_or(text)),
    }
}
