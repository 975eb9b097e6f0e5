//! The tags, links and embeds in Obsidian's Markdown.

use std::{collections::HashSet, ops::Range};

use percent_encoding::percent_decode_str;
use pulldown_cmark::{Event, LinkType, Options, Parser, Tag};

/// Anything longer is data that happens to follow a `#`.
const MAX_TAG_BYTES: usize = 256;

#[derive(Default)]
pub struct References {
    pub tags: Names,
    pub links: Names,
    pub embeds: Names,
}

impl References {
    /// Adds what a text refers to outside code, formulas and HTML.
    pub fn scan(&mut self, markdown: &str) {
        let literals = if may_have_markup(markdown) { self.scan_commonmark(markdown) } else { Vec::new() };
        let mut literals = literals.into_iter().peekable();
        let (mut position, mut prose_start) = (0, 0);
        for at in memchr::memchr2_iter(b'#', b'[', markdown.as_bytes()) {
            while let Some(literal) = literals.next_if(|literal| literal.start <= at) {
                prose_start = prose_start.max(literal.end);
            }
            if at < position.max(prose_start) {
                continue;
            }
            let (before, rest) = (&markdown[prose_start..at], &markdown[at..]);
            if let Some(link) = wikilink(rest).filter(|_| !before.ends_with('\\')) {
                self.add_link(target(link), before.ends_with('!'));
                position = at + link.len() + "[[]]".len();
            } else if let Some(tag) = tag(before, rest) {
                self.add_tag(tag);
            }
        }
    }

    /// Adds the wiki links in a property's value, where `#` starts no tag.
    pub fn scan_property(&mut self, value: &str) {
        for link in value.match_indices('[').filter_map(|(at, _)| wikilink(&value[at..])) {
            self.links.add(target(link));
        }
    }

    pub fn add_tag(&mut self, tag: &str) {
        if tag.len() <= MAX_TAG_BYTES {
            self.tags.add(tag);
        }
    }

    fn add_link(&mut self, target: &str, is_embed: bool) {
        if is_embed { self.embeds.add(target) } else { self.links.add(target) }
    }

    /// Adds the Markdown links that stay inside the vault, and returns the stretches that are not prose, in order.
    fn scan_commonmark(&mut self, markdown: &str) -> Vec<Range<usize>> {
        let options = Options::ENABLE_MATH | Options::ENABLE_FOOTNOTES | Options::ENABLE_TABLES;
        let mut literals = Vec::new();
        for (event, range) in Parser::new_ext(markdown, options).into_offset_iter() {
            match &event {
                Event::Start(Tag::CodeBlock(_) | Tag::HtmlBlock)
                | Event::Code(_)
                | Event::InlineHtml(_)
                | Event::InlineMath(_)
                | Event::DisplayMath(_) => literals.push(range),
                Event::Start(
                    link @ (Tag::Link { link_type: LinkType::Inline, dest_url, .. }
                    | Tag::Image { link_type: LinkType::Inline, dest_url, .. }),
                ) if !is_external(dest_url) => {
                    self.add_link(&percent_decode_str(dest_url).decode_utf8_lossy(), matches!(link, Tag::Image { .. }));
                }
                _ => {}
            }
        }
        literals
    }
}

/// Names in the order in which they first appear. As in Obsidian, case does not make two of them differ.
#[derive(Default)]
pub struct Names {
    names: Vec<String>,
    seen: HashSet<String>,
}

impl Names {
    pub fn add(&mut self, name: &str) {
        if !name.is_empty() && self.seen.insert(name.to_lowercase()) {
            self.names.push(name.to_owned());
        }
    }

    pub fn into_vec(self) -> Vec<String> {
        self.names
    }
}

/// Without any of these there is no code, formula, HTML or Markdown link, and so no need to parse.
fn may_have_markup(markdown: &str) -> bool {
    let bytes = markdown.as_bytes();
    memchr::memchr3(b'`', b'<', b'$', bytes).is_some()
        || memchr::memchr2(b'~', b'\t', bytes).is_some()
        || memchr::memchr_iter(b']', bytes).any(|at| bytes.get(at + 1) == Some(&b'('))
        // Four spaces in a row always fill an aligned pair, and pairs are quicker to compare.
        || bytes.as_chunks().0.contains(b"  ")
}

/// What stands between the brackets, if `text` starts with a wiki link.
fn wikilink(text: &str) -> Option<&str> {
    let inside = text.strip_prefix("[[").filter(|inside| !inside.starts_with('['))?;
    let end = inside.as_bytes().windows(2).position(|pair| matches!(pair, b"]]" | b"[[" | [b'\n', _]))?;
    inside[end..].starts_with("]]").then(|| &inside[..end])
}

/// A wiki link without its display text, whose `|` is escaped inside a table.
fn target(link: &str) -> &str {
    link.split_once('|').map_or(link, |(target, _)| target.trim_end_matches('\\')).trim()
}

/// The tag that `text` starts with. It has to start a word, perhaps an emphasised one, and be more than a number.
fn tag<'a>(before: &str, text: &'a str) -> Option<&'a str> {
    let name = text.strip_prefix('#')?;
    let before_marks = before.trim_end_matches(['*', '_', '~', '=', '>']);
    if before_marks.ends_with(|character: char| !character.is_whitespace() && character != '|') {
        return None;
    }
    let mut name = &name[..name.find(|character| !is_tag_character(character)).unwrap_or(name.len())];
    if before.ends_with('_') {
        name = name.trim_end_matches('_');
    }
    Some(name.trim_matches('/')).filter(|name| !name.bytes().all(|byte| byte.is_ascii_digit()))
}

/// Letters of any script and emoji, but no punctuation.
fn is_tag_character(character: char) -> bool {
    match character {
        '_' | '-' | '/' | '\u{200C}' | '\u{200D}' => true,
        '\0'..='\u{BF}' | '\u{2000}'..='\u{206F}' | '\u{2E00}'..='\u{2E7F}' => character.is_alphanumeric(),
        '\u{3000}'..='\u{303F}' | '\u{FE30}'..='\u{FF65}' => character.is_alphanumeric(),
        _ => true,
    }
}

fn is_external(destination: &str) -> bool {
    let is_scheme = |name: &str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte));
    destination.starts_with("//") || destination.split_once(':').is_some_and(|(name, _)| is_scheme(name))
}
