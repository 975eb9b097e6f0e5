//! Reads XML as feeds and OPML files really are. All repair happens here; the rest of the connector sees a tidy tree.
//!
//! | Fault | Repair |
//! |---|---|
//! | Space or a server's warnings before the root, anything after it | passed over |
//! | A bare `&` or `<`, unescaped quotes in an attribute | kept as text |
//! | HTML entities | decoded |
//! | Control characters | dropped |
//! | Unescaped elements in a text field | kept as HTML |
//! | An element or CDATA section that is never closed | ends with its parent, or at the next item |
//! | An undeclared prefix | taken at its word |
//! | A cut-off document | what is open at the end is marked `cut_off` |

mod field;
mod names;
mod scan;

pub use self::field::escape;
use self::scan::{Scanner, Tag, Token};

const ROOTS: [&str; 6] = ["rss", "feed", "rdf", "entry", "opml", "html"];
/// Elements that hold text, so that a tag inside one is part of that text.
const TEXT_FIELDS: [&str; 6] = ["title", "description", "summary", "subtitle", "content", "encoded"];
/// Elements nested more deeply become siblings, which bounds recursion over the tree.
const MAX_DEPTH: usize = 64;

#[derive(Debug, Default)]
pub struct Element {
    /// In lower case: bare in the namespaces of RSS and of the root, else with the namespace's usual prefix.
    pub name: String,
    attributes: Vec<(String, String)>,
    pub children: Vec<Element>,
    pub text: String,
    /// For a text field with tags in it: all of it as HTML.
    pub markup: Option<String>,
    /// Whether the document ended inside it.
    pub cut_off: bool,
}

impl Element {
    /// An attribute by its name in any case, with or without a prefix.
    pub fn attribute(&self, name: &str) -> Option<&str> {
        let named = |(key, _): &&(String, String)| local(key).eq_ignore_ascii_case(name) && !key.starts_with("xmlns:");
        self.attributes.iter().find(named).map(|(_, value)| value.as_str())
    }

    pub fn attribute_values(&self) -> impl Iterator<Item = &str> {
        self.attributes.iter().map(|(_, value)| value.as_str())
    }

    pub fn named<'a>(&'a self, names: &'a [&str]) -> impl Iterator<Item = &'a Element> {
        names.iter().flat_map(|name| self.children.iter().filter(move |child| child.name == *name))
    }

    /// The first child that is not blank, trying `names` in order.
    pub fn filled<'a>(&'a self, names: &'a [&str]) -> Option<&'a Element> {
        self.named(names).find(|child| !child.text.trim().is_empty())
    }
}

fn local(name: &str) -> &str {
    name.rsplit(':').next().unwrap_or(name)
}

fn is_one_of(name: &str, locals: &[&str]) -> bool {
    locals.iter().any(|known| local(name).eq_ignore_ascii_case(known))
}

/// The root element of a feed, an OPML file or a web page.
pub fn parse(text: &str) -> Option<Element> {
    let mut scanner = Scanner::new(text);
    let root = scanner.find_map(|token| match token {
        Token::Open(tag) if is_one_of(tag.name, &ROOTS) => Some(tag),
        _ => None,
    })?;
    let mut tree = Tree::default();
    tree.open(&root, &mut scanner);
    while tree.root.is_none() {
        match scanner.next() {
            Some(Token::Open(tag)) => tree.open(&tag, &mut scanner),
            Some(Token::Close(name)) => tree.close(name),
            Some(Token::Text(text)) => tree.text(&field::unescape(text)),
            Some(Token::Cdata(text)) => tree.text(&field::printable(text)),
            None => tree.cut_off(),
        }
    }
    tree.root
}

#[derive(Default)]
struct Tree<'a> {
    /// The open elements, each with its name as written.
    open: Vec<(&'a str, Element)>,
    root: Option<Element>,
}

impl<'a> Tree<'a> {
    fn open(&mut self, tag: &Tag<'a>, scanner: &mut Scanner<'a>) {
        if matches!(tag.name, "item" | "entry") && self.open.len() > 1 {
            self.close(tag.name);
            if self.root.is_some() {
                return;
            }
        }
        let attributes = tag.attributes.iter().map(|(key, value)| ((*key).to_owned(), field::unescape(value)));
        let mut element = Element { attributes: attributes.collect(), ..Element::default() };
        let ancestry = self.open.iter().map(|(_, ancestor)| ancestor).chain([&element]);
        element.name = names::canonical(tag.name, ancestry.rev(), self.open.first().map_or(tag.name, |root| root.0));
        let holds_text = is_one_of(tag.name, &TEXT_FIELDS) && element.name != "media:content";
        if holds_text && !tag.self_closing {
            field::read(tag.name, scanner, &mut element);
        }
        self.open.push((tag.name, element));
        if holds_text || tag.self_closing || self.open.len() > MAX_DEPTH {
            self.pop();
        }
    }

    fn close(&mut self, name: &str) {
        let Some(depth) = self.open.iter().rposition(|(open, _)| open.eq_ignore_ascii_case(name)) else { return };
        while self.open.len() > depth + 1 {
            // What followed an unclosed `<enclosure>` or `<link>` was meant for its parent.
            let is_container = |element: &Element| is_one_of(&element.name, &["channel", "item", "entry", "outline"]);
            let unclosed = self.open.last_mut().filter(|(_, element)| !is_container(element));
            let siblings = unclosed.map(|(_, element)| std::mem::take(&mut element.children));
            self.pop();
            if let Some((_, parent)) = self.open.last_mut() {
                parent.children.extend(siblings.into_iter().flatten());
            }
        }
        self.pop();
    }

    fn text(&mut self, text: &str) {
        if let Some((_, element)) = self.open.last_mut() {
            element.text.push_str(text);
        }
    }

    fn cut_off(&mut self) {
        if let Some((_, element)) = self.open.last_mut() {
            element.cut_off = true;
        }
        self.pop();
    }

    fn pop(&mut self) {
        let element = self.open.pop().map(|(_, element)| element).unwrap_or_default();
        match self.open.last_mut() {
            Some((_, parent)) => parent.children.push(element),
            None => self.root = Some(element),
        }
    }
}
