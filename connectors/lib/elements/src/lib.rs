//! Finds the elements of an HTML page, so that a connector can pick parts of its source for `html::to_text`.

use std::{collections::HashMap, ops::Range};

use html5gum::{DefaultEmitter, StartTag, Token, Tokenizer};

/// One element.
pub struct Element {
    /// Its tag's name, in lower case.
    pub name: String,
    /// Where it lies in the source, with its tags. Without an end tag of its own, that is only its start tag.
    pub outer: Range<usize>,
    /// Where its content lies, if it has an end tag.
    pub inner: Option<Range<usize>>,
    tag: StartTag<usize>,
}

impl Element {
    /// An attribute's value, without white space around it.
    pub fn attribute(&self, name: &str) -> Option<&str> {
        str::from_utf8(self.tag.attributes.get(name.as_bytes())?).ok().map(str::trim)
    }

    /// Whether an attribute that lists words, such as `class`, has one of these. Case is ignored.
    pub fn has(&self, attribute: &str, words: &[&str]) -> bool {
        let mut listed = self.attribute(attribute).unwrap_or_default().split_whitespace();
        listed.any(|listed| words.iter().any(|word| word.eq_ignore_ascii_case(listed)))
    }

    /// Its content, from the source that it was found in.
    pub fn content<'a>(&self, html: &'a str) -> &'a str {
        self.inner.clone().and_then(|inner| html.get(inner)).unwrap_or_default()
    }
}

/// All elements, in the order of their start tags. It takes time in proportion to the length of `html`.
pub fn elements(html: &str) -> Vec<Element> {
    let mut found: Vec<Element> = Vec::new();
    let mut open: HashMap<Vec<u8>, Vec<usize>> = HashMap::new();
    let tokens_from = |offset: usize| {
        Tokenizer::new_with_emitter(html.get(offset..).unwrap_or_default(), DefaultEmitter::<usize>::new_with_span())
    };
    let mut offset = 0;
    let mut tokens = tokens_from(offset);
    while let Some(Ok(token)) = tokens.next() {
        match token {
            Token::StartTag(tag) => {
                let name = String::from_utf8_lossy(&tag.name).into_owned();
                let outer = offset + tag.span.start..offset + tag.span.end;
                // The content of these is not HTML. An SVG's `<title/>` has none.
                if matches!(name.as_str(), "script" | "style" | "textarea" | "title") && !tag.self_closing {
                    offset = end_tag(html, outer.end, &name).unwrap_or(html.len());
                    tokens = tokens_from(offset);
                }
                if !tag.self_closing {
                    open.entry(tag.name.to_vec()).or_default().push(found.len());
                }
                found.push(Element { name, outer, inner: None, tag });
            }
            Token::EndTag(tag) => {
                if let Some(index) = open.get_mut(tag.name.as_slice()).and_then(Vec::pop) {
                    let element = &mut found[index];
                    element.inner = Some(element.outer.end..offset + tag.span.start);
                    element.outer.end = offset + tag.span.end;
                }
            }
            _ => {}
        }
    }
    found
}

fn end_tag(html: &str, from: usize, name: &str) -> Option<usize> {
    let mut starts = html.get(from..)?.match_indices("</").map(|(start, _)| from + start);
    starts.find(|start| html.get(start + 2..start + 2 + name.len()).is_some_and(|it| it.eq_ignore_ascii_case(name)))
}

#[test]
fn elements_lie_where_the_source_has_them() {
    let html = "é\r\n&amp;<DIV class='a B'>x<div>ü &lt</div\n><script>'<div>'</SCRIPT><title/><p>y<br></div><nav>";
    let found = elements(html);
    let sources: Vec<&str> = found.iter().map(|element| &html[element.outer.clone()]).collect();
    let inside = ["<div>ü &lt</div\n>", "<script>'<div>'</SCRIPT>", "<title/>", "<p>", "<br>", "<nav>"];
    assert_eq!((sources[0], &sources[1..]), (&html[9..html.len() - 5], &inside[..]));
    assert_eq!((found[0].has("class", &["b"]), found[1].content(html)), (true, "ü &lt"));
}
