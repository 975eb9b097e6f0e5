//! Splits would-be XML into tags and text. It accepts anything: what is not markup is text.

#[derive(Debug)]
pub enum Token<'a> {
    Open(Tag<'a>),
    Close(&'a str),
    /// With its entities still in it.
    Text(&'a str),
    Cdata(&'a str),
}

#[derive(Debug)]
pub struct Tag<'a> {
    pub name: &'a str,
    pub attributes: Vec<(&'a str, &'a str)>,
    pub self_closing: bool,
}

#[derive(Clone)]
pub struct Scanner<'a> {
    rest: &'a str,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text }
    }

    /// Moves past `end`, or to the end of the document, and returns what came before.
    fn take_until(&mut self, end: &str) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_once(end).unwrap_or((self.rest, ""));
        taken
    }

    fn cdata(&mut self, inside: &'a str) -> &'a str {
        self.rest = inside;
        let text = self.take_until("]]>");
        // A section that was never closed runs into the next item's, or to the end. It ends with its own element.
        let overran = self.rest.is_empty() || (text.contains("<![CDATA[") && !text.ends_with("]]"));
        let item_end = overran.then(|| text.find("</item>").or_else(|| text.find("</entry>"))).flatten();
        let Some(item_end) = item_end else { return text };
        let field_ends = ["</title>", "</description>", "</content", "</summary>"];
        let end = field_ends.iter().filter_map(|tag| text[..item_end].find(tag)).min().unwrap_or(item_end);
        self.rest = &inside[end..];
        &text[..end]
    }
}

impl<'a> Iterator for Scanner<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        loop {
            let rest = self.rest;
            if let Some(inside) = rest.strip_prefix("<![CDATA[") {
                return Some(Token::Cdata(self.cdata(inside)));
            } else if rest.starts_with("<!--") {
                self.take_until(if rest.contains("-->") { "-->" } else { ">" });
            } else if rest.starts_with("<!") || rest.starts_with("<?") {
                // Each declaration of a DTD is passed over like this, so none is ever expanded or fetched.
                self.take_until(">");
            } else if let Some((token, after)) = tag(rest) {
                self.rest = after;
                return Some(token);
            } else {
                let first = rest.chars().next()?.len_utf8();
                let text;
                (text, self.rest) = rest.split_at(rest[first..].find('<').map_or(rest.len(), |next| first + next));
                return Some(Token::Text(text));
            }
        }
    }
}

fn tag(text: &str) -> Option<(Token<'_>, &str)> {
    if let Some(inside) = text.strip_prefix("</") {
        let (name, rest) = name(inside)?;
        return Some((Token::Close(name), rest.trim_start().strip_prefix('>')?));
    }
    let (tag_name, mut rest) = name(text.strip_prefix('<')?)?;
    let mut attributes = Vec::new();
    loop {
        rest = rest.trim_start();
        if let Some(after) = rest.strip_prefix("/>").or_else(|| rest.strip_prefix('>')) {
            return Some((Token::Open(Tag { name: tag_name, attributes, self_closing: rest.starts_with('/') }), after));
        }
        let (key, after_key) = name(rest)?;
        let value;
        (value, rest) = match after_key.trim_start().strip_prefix('=') {
            Some(after_sign) => attribute_value(after_sign.trim_start())?,
            None => ("", after_key),
        };
        attributes.push((key, value));
    }
}

fn name(text: &str) -> Option<(&str, &str)> {
    let end = text.find(|letter: char| !letter.is_alphanumeric() && !"_:-.".contains(letter)).unwrap_or(text.len());
    text.starts_with(|first: char| first.is_alphabetic() || first == '_').then(|| text.split_at(end))
}

fn attribute_value(text: &str) -> Option<(&str, &str)> {
    let Some(quote @ (b'"' | b'\'')) = text.bytes().next() else {
        let end = text.find(|letter: char| letter.is_whitespace() || letter == '>')?;
        return Some(text.split_at(end - usize::from(text[..end].ends_with('/') && text[end..].starts_with('>'))));
    };
    let inside = &text[1..];
    let first_quote = inside.find(char::from(quote))?;
    let end = end_past_inner_quotes(inside, quote, first_quote).unwrap_or(first_quote);
    // A quote that is never closed must not swallow the items after it.
    let overran = ["</item>", "</entry>"].iter().any(|tag| inside[..end].contains(tag));
    (!overran).then(|| (&inside[..end], &inside[end + 1..]))
}

/// Exporters paste quotes and whole HTML tags into values. The value then ends at the first quote on that line which
/// lies outside such a tag and is followed by another attribute or the end of the element.
fn end_past_inner_quotes(inside: &str, quote: u8, first_quote: usize) -> Option<usize> {
    let mut in_pasted_tag = false;
    for (index, byte) in inside.bytes().enumerate() {
        match byte {
            b'<' => in_pasted_tag = name(inside[index + 1..].trim_start_matches('/')).is_some(),
            b'>' if in_pasted_tag => in_pasted_tag = false,
            b'>' | b'\n' if index > first_quote => break,
            _ if byte == quote && !in_pasted_tag && continues_a_tag(inside[index + 1..].trim_start()) => {
                return Some(index);
            }
            _ => {}
        }
    }
    None
}

fn continues_a_tag(text: &str) -> bool {
    text.starts_with('>')
        || text.starts_with("/>")
        || name(text).is_some_and(|(_, rest)| rest.trim_start().starts_with('='))
}
