//! The headings and Python definitions of a text, with the extent of each.
//!
//! This goes by lines and indentation, not by a grammar, because code in mail, chat and notes is seldom a whole file.

use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The extensions of files in which a line that starts with `#` is a comment.
const HASH_COMMENTED: &[&str] = &[
    "py", "pyi", "pyw", "sh", "bash", "zsh", "rb", "pl", "r", "ps1", "yaml", "yml", "toml", "ini", "cfg", "conf", "tf",
];

/// CPython's own limit, which also bounds the length of a qualified name.
const MAX_NESTING: usize = 100;
const MAX_IDENTIFIER_BYTES: usize = 200;

/// What a definition is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum DefinitionKind {
    /// A heading, marked with `#` or underlined, up to the next one of its level or above.
    Heading,
    /// A Python class.
    Class,
    /// A Python function or method.
    Function,
}

#[derive(Debug)]
pub(super) struct Section {
    pub kind: DefinitionKind,
    pub name: String,
    pub bytes: Range<usize>,
    /// The first and the last, from 1.
    pub lines: [usize; 2],
}

#[derive(Clone, Copy, Default)]
struct Line<'a> {
    number: usize,
    start: usize,
    text: &'a str,
}

/// The first `most` sections that are wanted, in the order of their starts.
pub(super) fn outline(text: &str, file_name: &str, most: usize, is_wanted: &dyn Fn(&Section) -> bool) -> Vec<Section> {
    let extension = file_name.rsplit_once('.').map(|(_, extension)| extension.to_lowercase()).unwrap_or_default();
    let nesting = || Nesting { most, is_wanted, sections: Vec::new(), open: Vec::new() };
    let mut sections = python(text, matches!(extension.as_str(), "py" | "pyi" | "pyw"), nesting());
    if !HASH_COMMENTED.contains(&extension.as_str()) {
        sections.extend(headings(text, nesting()));
    }
    sections.sort_by_key(|section| section.bytes.start);
    sections.truncate(most);
    sections
}

fn lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    (1..).zip(text.split_inclusive('\n')).scan(0, |end, (number, text)| {
        *end += text.len();
        Some(Line { number, start: *end - text.len(), text })
    })
}

/// The wanted sections so far, and all that have not ended.
struct Nesting<'a> {
    most: usize,
    is_wanted: &'a dyn Fn(&Section) -> bool,
    sections: Vec<Section>,
    open: Vec<Open>,
}

struct Open {
    /// Its level or indentation.
    depth: usize,
    name: String,
    /// Its index, if it is wanted.
    section: Option<usize>,
}

impl Nesting<'_> {
    fn close(&mut self, depth: usize) {
        while self.open.pop_if(|open| open.depth >= depth).is_some() {}
    }

    fn start(&mut self, depth: usize, kind: DefinitionKind, name: String, first: Line<'_>) {
        let section = Section { kind, name: name.clone(), bytes: first.start..first.start, lines: [first.number; 2] };
        let is_kept = self.sections.len() < self.most && (self.is_wanted)(&section);
        self.open.push(Open { depth, name, section: is_kept.then_some(self.sections.len()) });
        self.sections.extend(is_kept.then_some(section));
    }

    fn extend(&mut self, line: Line<'_>) {
        for index in self.open.iter().filter_map(|open| open.section).filter(|_| !line.text.trim().is_empty()) {
            let section = &mut self.sections[index];
            (section.bytes.end, section.lines[1]) = (line.start + line.text.len(), line.number);
        }
    }
}

fn fence_of(line: &str) -> Option<&str> {
    let line = line.trim_start();
    let mark = ['`', '~'].into_iter().find(|mark| line.starts_with(*mark))?;
    let (fence, rest) = line.split_at(line.len() - line.trim_start_matches(mark).len());
    (fence.len() >= 3 && !rest.contains(mark)).then_some(fence)
}

fn headings(text: &str, mut nesting: Nesting<'_>) -> Vec<Section> {
    let (mut fence, mut follows_gap) = (None::<&str>, true);
    let mut lines = lines(text).peekable();
    while let Some(line) = lines.next() {
        match (fence, fence_of(line.text)) {
            (None, Some(opening)) => fence = Some(opening),
            (Some(opening), Some(closing)) if closing.starts_with(opening) => fence = None,
            (Some(_), _) => {}
            (None, None) => {
                let next = lines.peek().filter(|_| follows_gap).map_or("", |next| next.text);
                if let Some((level, name)) = heading(line.text, next.trim_end()) {
                    nesting.close(level);
                    nesting.start(level, DefinitionKind::Heading, name.to_owned(), line);
                }
            }
        }
        nesting.extend(line);
        follows_gap = line.text.trim().is_empty();
    }
    nesting.sections
}

fn heading<'a>(line: &'a str, next: &str) -> Option<(usize, &'a str)> {
    let name = line.trim_start_matches('#');
    let level = match line.len() - name.len() {
        level @ 1..=6 if name.starts_with([' ', '\t']) => level,
        0 if next.len() >= 3 => 1 + b"=-".iter().position(|mark| next.bytes().all(|byte| byte == *mark))?,
        _ => return None,
    };
    let name = name.trim();
    let name = name.trim_end_matches('#').strip_suffix(' ').unwrap_or(name);
    (!name.is_empty()).then_some((level, name))
}

fn python(text: &str, is_module: bool, mut nesting: Nesting<'_>) -> Vec<Section> {
    let (mut lexer, mut decorator) = (Lexer::default(), None);
    for line in lines(text) {
        let code = line.text.trim_start();
        if !is_module && lexer.quote.is_none() && fence_of(code).is_some() {
            (lexer, decorator) = (Lexer::default(), None);
            nesting.close(0);
        }
        let indent = line.text.len() - code.len();
        let header = header(code).filter(|_| lexer.quote.is_none());
        // A snippet may leave a bracket open, but no definition stands inside of one.
        if header.is_some() || !lexer.is_continuing() {
            if code.is_empty() || code.starts_with('#') {
                continue;
            }
            lexer = Lexer::default();
            nesting.close(indent);
            if let Some((kind, name)) = header.filter(|_| nesting.open.len() < MAX_NESTING) {
                let outer = nesting.open.last().map(|open| format!("{}.", open.name));
                nesting.start(indent, kind, outer.unwrap_or_default() + name, decorator.unwrap_or(line));
            }
            decorator = code.starts_with('@').then(|| decorator.unwrap_or(line));
        }
        nesting.extend(line);
        // In prose, quotes and brackets mean nothing.
        if is_module || !nesting.open.is_empty() || decorator.is_some() {
            lexer.read(code);
        }
    }
    nesting.sections
}

fn header(code: &str) -> Option<(DefinitionKind, &str)> {
    let (kind, rest) = match code.strip_prefix("class ") {
        Some(rest) => (DefinitionKind::Class, rest),
        None => (DefinitionKind::Function, code.strip_prefix("async ").unwrap_or(code).strip_prefix("def ")?),
    };
    let rest = rest.trim_start();
    let (name, rest) = rest.split_at(rest.find(|next: char| !next.is_alphanumeric() && next != '_')?);
    let opens = rest.trim_start().starts_with(['(', '[']) || (kind == DefinitionKind::Class && rest.starts_with(':'));
    (opens && (1..=MAX_IDENTIFIER_BYTES).contains(&name.len())).then_some((kind, name))
}

/// What carries a statement on to the next line, whatever that line's indentation.
#[derive(Default)]
struct Lexer {
    brackets: usize,
    quote: Option<&'static [u8]>,
    backslash: bool,
}

impl Lexer {
    fn is_continuing(&self) -> bool {
        self.brackets > 0 || self.quote.is_some() || self.backslash
    }

    fn read(&mut self, line: &str) {
        const QUOTES: [&[u8]; 4] = [b"\"\"\"", b"'''", b"\"", b"'"];
        let mut rest = line.trim_end().as_bytes();
        self.backslash = false;
        while let Some(first) = rest.first() {
            let mut length = 1;
            match (self.quote, first) {
                (_, b'\\') => (length, self.backslash) = (2, rest.len() == 1),
                (Some(quote), _) if rest.starts_with(quote) => (length, self.quote) = (quote.len(), None),
                (Some(_), _) => {}
                (None, b'#') => break,
                (None, b'(' | b'[' | b'{') => self.brackets += 1,
                (None, b')' | b']' | b'}') => self.brackets = self.brackets.saturating_sub(1),
                (None, _) => {
                    self.quote = QUOTES.into_iter().find(|quote| rest.starts_with(quote));
                    length = self.quote.map_or(1, <[u8]>::len);
                }
            }
            rest = rest.get(length..).unwrap_or_default();
        }
        self.quote = self.quote.filter(|quote| quote.len() == 3 || self.backslash);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn extents(file_name: &str, lines: &[&str]) -> Vec<String> {
        let describe = |Section { name, lines: [first, last], .. }| format!("{name} {first}-{last}");
        outline(&lines.join("\r\n"), file_name, 100, &|_| true).into_iter().map(describe).collect()
    }

    #[test]
    fn a_section_runs_to_the_next_heading_of_its_level() {
        let note = [
            "# Plan #",
            "#tag",
            "## C#",
            "````sh",
            "```",
            "# a comment",
            "````",
            "",
            "Costs",
            "-----",
            "low",
            "",
            "# End",
        ];
        assert_eq!(extents("Plan.md", &note), ["Plan 1-11", "C# 3-7", "Costs 9-11", "End 13-13"]);
    }

    #[test]
    fn a_definition_runs_as_far_as_its_block() {
        let module = [
            "# Not a heading",
            "'''",
            "def in_a_string(): ...",
            "'''",
            "@register(",
            "    ':)')",
            "class Parser(Base):",
            "    async def feed(",
            "self):",
            "        return \"\"\"",
            "text\"\"\"  # (",
            "# a comment",
            "    def close[T](self): pass",
            "",
            "x = 1",
        ];
        assert_eq!(extents("parser.py", &module), ["Parser 5-13", "Parser.feed 8-11", "Parser.close 13-13"]);
    }

    #[test]
    fn code_is_found_among_prose() {
        let mail = ["It's (odd:", "class dismissed early", "```python", "def f(x):", "    g(x", "```", "  Bye"];
        assert_eq!(extents("Re: crash", &mail), ["f 4-5"]);
    }
}
