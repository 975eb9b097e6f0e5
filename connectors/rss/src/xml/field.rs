//! The inside of a text field: escaped, in CDATA, as child elements, or all three at once.

use std::borrow::Cow;

use super::{
    Element, local,
    scan::{Scanner, Token},
};

/// Reads up to the end of the element called `name`, into its `text` and `markup`.
pub fn read<'a>(name: &str, scanner: &mut Scanner<'a>, element: &mut Element) {
    let tokens = tokens_inside(name, scanner);
    for token in &tokens {
        match token {
            Token::Text(text) => element.text.push_str(&unescape(text)),
            Token::Cdata(text) => element.text.push_str(&printable(text)),
            // A lone tag may be prose, as in the title `Why Vec<T> grows`.
            Token::Open(tag) => element.text.push_str(&format!("<{}>", tag.name)),
            Token::Close(name) => element.text.push_str(&format!("</{name}>")),
        }
    }
    if tokens.iter().any(|token| matches!(token, Token::Open(_))) {
        let is_xhtml = element.attribute("type").is_some_and(|kind| kind.contains("xhtml"));
        element.markup = Some(html(&tokens, is_xhtml));
    }
}

fn tokens_inside<'a>(name: &str, scanner: &mut Scanner<'a>) -> Vec<Token<'a>> {
    let start = scanner.clone();
    let mut tokens = Vec::new();
    let mut open: Vec<&str> = Vec::new();
    for token in scanner.by_ref() {
        match token {
            Token::Open(ref tag) if !tag.self_closing => open.push(tag.name),
            Token::Close(closed) => {
                let is_own = closed.eq_ignore_ascii_case(name);
                match open.iter().rposition(|open| open.eq_ignore_ascii_case(closed)) {
                    None if is_own => return tokens,
                    None if matches!(closed, "item" | "entry" | "channel" | "feed" | "head") => break,
                    None => {}
                    Some(depth) => open.truncate(depth),
                }
            }
            _ => {}
        }
        tokens.push(token);
    }
    // Its parent ended first, so the field has no end tag. It ends where its siblings start.
    let is_sibling = |token: &Token| match token {
        Token::Open(tag) => tag.name.contains(':') || SIBLINGS.contains(&tag.name),
        _ => false,
    };
    let length = tokens.iter().position(is_sibling).unwrap_or(tokens.len());
    tokens.truncate(length);
    *scanner = start;
    scanner.by_ref().take(length).for_each(drop);
    tokens
}

const SIBLINGS: [&str; 14] = [
    "title",
    "link",
    "description",
    "guid",
    "pubDate",
    "author",
    "category",
    "id",
    "updated",
    "published",
    "summary",
    "content",
    "item",
    "entry",
];

fn html(tokens: &[Token], is_xhtml: bool) -> String {
    // Escaped HTML with a stray raw tag in it is still escaped HTML.
    let is_escaped =
        !is_xhtml && matches!(tokens.first(), Some(Token::Text(text)) if text.trim_start().starts_with("&lt;"));
    let mut html = String::new();
    for token in tokens {
        match token {
            Token::Text(text) if is_escaped => html.push_str(&unescape(text)),
            Token::Text(text) => html.push_str(&printable(text)),
            Token::Cdata(text) if is_xhtml => html.push_str(&escape(&printable(text))),
            Token::Cdata(text) => html.push_str(&printable(text)),
            Token::Open(tag) => {
                let name = local(tag.name);
                html.extend(["<", name]);
                for (key, value) in &tag.attributes {
                    html.extend([" ", key, "=\"", &escape(&unescape(value)), "\""]);
                }
                html.push('>');
                // HTML reads `<iframe/>` as left open, and `</br>` as a second break.
                if tag.self_closing && name != "br" {
                    html.extend(["</", name, ">"]);
                }
            }
            Token::Close(name) => html.extend(["</", local(name), ">"]),
        }
    }
    html
}

/// Decodes XML's and HTML's entities once. The rules for attributes spare the `&copy=1` of a URL.
pub fn unescape(text: &str) -> String {
    printable(&htmlize::unescape_attribute(text)).into_owned()
}

/// Without the control characters that XML forbids. Those that break lines become line breaks.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_forbidden = |byte: u8| byte < b' ' && !matches!(byte, b'\t' | b'\n' | b'\r');
    if !text.bytes().any(is_forbidden) {
        return text.into();
    }
    let repair = |letter: char| match letter {
        '\u{B}' | '\u{C}' => Some('\n'),
        _ => Some(letter).filter(|letter| !u8::try_from(*letter).is_ok_and(is_forbidden)),
    };
    text.chars().filter_map(repair).collect()
}

/// Fit for XML text or an attribute in double quotes.
pub fn escape(text: &str) -> Cow<'_, str> {
    htmlize::escape_attribute(text)
}
