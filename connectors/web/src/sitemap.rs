//! Sitemaps and their indexes, as sitemaps.org defines them: XML, a feed or a list of addresses, perhaps in gzip.

use std::io::Read;

use autorag_sdk::text;
use quick_xml::{
    Reader,
    escape::{resolve_xml_entity, unescape},
    events::{BytesStart, Event},
};

/// The protocol's own limit.
const MAX_BYTES: u64 = 50 << 20;

#[derive(Default)]
pub struct Sitemap {
    /// Its entries are further sitemaps.
    pub is_index: bool,
    /// It is RSS or Atom.
    pub is_feed: bool,
    /// Each address with its `lastmod`, which may be empty.
    pub entries: Vec<(String, String)>,
    /// It was read to its end.
    pub is_whole: bool,
}

/// The sitemap, or `None` for anything else.
pub fn parse(body: &[u8]) -> Option<Sitemap> {
    let mut unpacked = Vec::new();
    let is_packed = body.starts_with(b"\x1F\x8B");
    let is_intact = !is_packed
        || flate2::read::MultiGzDecoder::new(body).take(MAX_BYTES + 1).read_to_end(&mut unpacked).is_ok()
            && unpacked.len() as u64 <= MAX_BYTES;
    let bytes = if is_packed { &unpacked } else { body };
    let text = text::decode(bytes, text::declared_charset("", bytes).as_deref());
    let sitemap = if text.trim_start().starts_with("http") { list(&text) } else { xml(&text) }?;
    Some(Sitemap { is_whole: sitemap.is_whole && is_intact, ..sitemap })
}

fn list(text: &str) -> Option<Sitemap> {
    let entry = |line: &str| url::Url::parse(line).ok().map(|url| (url.into(), String::new()));
    let entries = text.lines().filter(|line| !line.trim().is_empty()).map(entry).collect::<Option<_>>()?;
    Some(Sitemap { entries, is_whole: true, ..Sitemap::default() })
}

fn xml(text: &str) -> Option<Sitemap> {
    let mut reader = Reader::from_str(text);
    reader.config_mut().allow_dangling_amp = true;
    reader.config_mut().expand_empty_elements = true;
    let mut sitemap = None::<Sitemap>;
    let (mut depth, mut value, mut entry) = (0, String::new(), <(String, String)>::default());
    let mut entry_depth = 1;
    loop {
        match reader.read_event() {
            Ok(Event::Start(tag)) => {
                if depth == 0 {
                    let is_index = tag.local_name().as_ref() == "sitemapindex";
                    let is_feed = matches!(tag.local_name().as_ref(), "rss" | "RDF" | "feed");
                    if !is_index && !is_feed && tag.local_name().as_ref() != "urlset" {
                        return None;
                    }
                    // The items of RSS 2.0 lie in a channel.
                    entry_depth += i32::from(tag.local_name().as_ref() == "rss");
                    sitemap = Some(Sitemap { is_index, is_feed, ..Sitemap::default() });
                } else if depth == entry_depth + 1 && entry.0.is_empty() && sitemap.as_ref()?.is_feed {
                    entry.0 = atom_link(&tag).unwrap_or_default();
                }
                depth += 1;
                value.clear();
            }
            Ok(Event::End(tag)) => {
                depth -= 1;
                // The `loc` of a picture or a video lies deeper.
                match (depth - entry_depth, tag.local_name().as_ref()) {
                    _ if depth == 0 => return Some(Sitemap { is_whole: true, ..sitemap? }),
                    (1, "loc" | "link") if !value.trim().is_empty() => value.trim().clone_into(&mut entry.0),
                    (1, "lastmod" | "pubDate" | "date" | "updated" | "modified") => {
                        value.trim().clone_into(&mut entry.1)
                    }
                    (0, "url" | "sitemap" | "item" | "entry") => {
                        sitemap.as_mut()?.entries.push(std::mem::take(&mut entry))
                    }
                    (0, _) => entry = Default::default(),
                    _ => {}
                }
            }
            Ok(Event::Text(text)) => value += &*text,
            Ok(Event::CData(text)) => value += &*text,
            Ok(Event::GeneralRef(name)) => match name.resolve_char_ref() {
                Ok(Some(character)) => value.push(character),
                _ => value += &resolve_xml_entity(&name).map_or_else(|| format!("&{};", &*name), str::to_owned),
            },
            Ok(Event::Eof) | Err(_) => return sitemap,
            Ok(_) => {}
        }
    }
}

/// The page that an Atom entry stands for, if the tag names it.
fn atom_link(tag: &BytesStart) -> Option<String> {
    let attribute = |name: &str| Some(unescape(&tag.try_get_attribute(name).ok()??.value).ok()?.into_owned());
    let is_page = tag.local_name().as_ref() == "link" && attribute("rel").is_none_or(|rel| rel == "alternate");
    attribute("href").filter(|_| is_page)
}
