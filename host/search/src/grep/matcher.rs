//! Finds the lines that match a pattern, at a bounded cost.
//!
//! The engine never backtracks, so its work is at most the pattern's size times the text's. The size is limited, and
//! the text is taken in windows with a look at the clock between them.

use std::ops::Range;

use autorag_model::text::nfc;
use regex_automata::{Input, meta::Regex};
use regex_syntax::{
    ParserBuilder,
    hir::{Hir, HirKind},
};

use crate::cancellation::Deadline;

/// The most characters of a pattern, also once its repetitions are written out.
const MAX_PATTERN_SIZE: usize = 1000;

const WINDOW_BYTES: usize = 16 << 10;

/// A line is searched whole if its length times the pattern's size is at most this.
const MAX_LINE_COST: usize = 64 << 20;

/// How far the windows of a very long line overlap, and so the longest match that is sure to be found in one.
const OVERLAP_BYTES: usize = 4 << 10;

/// How a pattern is read.
#[derive(Clone, Copy)]
pub enum Syntax {
    /// As plain text.
    Literal,
    /// As a regular expression.
    Regex,
    /// A line matches if it does in either reading.
    Either,
}

/// A compiled pattern.
pub struct Matcher {
    regex: Regex,
    /// The longest line that is searched in one piece.
    whole_line_bytes: usize,
}

/// The outcome of looking for the next match.
#[derive(Debug, PartialEq, Eq)]
pub enum Step {
    /// A match, which lies within one line.
    Found(Range<usize>),
    /// The time was up at this byte.
    OutOfTime(usize),
    /// There is no further match.
    End,
}

impl Matcher {
    /// The error says what to change.
    pub fn new(pattern: &str, syntax: Syntax, case_sensitive: bool) -> Result<Self, String> {
        let pattern = nfc(pattern);
        if pattern.is_empty() || pattern.chars().count() > MAX_PATTERN_SIZE {
            return Err(format!("give from 1 to {MAX_PATTERN_SIZE} characters"));
        }
        if pattern.contains('\n') {
            return Err("a match lies within one line; search for one line of it".to_owned());
        }
        let parse = |pattern: &str| {
            let mut parser = ParserBuilder::new().case_insensitive(!case_sensitive).multi_line(true).crlf(true).build();
            let parsed = parser.parse(pattern).map_err(|error| match error {
                regex_syntax::Error::Parse(error) => format!("it is not a regular expression ({})", error.kind()),
                regex_syntax::Error::Translate(error) => format!("it is not a regular expression ({})", error.kind()),
                _ => "it is not a regular expression".to_owned(),
            })?;
            if size(&parsed) > MAX_PATTERN_SIZE { Err(too_costly()) } else { Ok(parsed) }
        };
        let literal = || parse(&regex_syntax::escape(&pattern));
        let parsed = match syntax {
            Syntax::Regex => parse(&pattern)?,
            Syntax::Either if pattern.contains(regex_syntax::is_meta_character) => {
                Hir::alternation(vec![literal()?, parse(&pattern)?])
            }
            Syntax::Literal | Syntax::Either => literal()?,
        };
        let regex = Regex::builder().build_from_hir(&parsed).map_err(|_| too_costly())?;
        Ok(Self { regex, whole_line_bytes: MAX_LINE_COST / size(&parsed).max(1) })
    }

    /// The first match at or after `from`. It gets past at least one window, however late it is.
    pub fn next(&self, text: &str, mut from: usize, deadline: &Deadline) -> Step {
        // A span, unlike a slice, lets `^`, `$` and `\b` see what lies around it.
        let input = |span: Range<usize>| Input::new(text).span(span);
        while from < text.len() {
            let limit = text.floor_char_boundary(from + WINDOW_BYTES);
            let (end, next) = match text[from..limit].rfind('\n') {
                _ if limit == text.len() => (limit, limit),
                Some(newline) => (from + newline + 1, from + newline + 1),
                None => {
                    let limit = text.floor_char_boundary(from + self.whole_line_bytes);
                    match text[from..limit].find('\n') {
                        Some(newline) => (from + newline + 1, from + newline + 1),
                        None if limit == text.len() => (limit, limit),
                        None => (limit, text.floor_char_boundary(limit - OVERLAP_BYTES)),
                    }
                }
            };
            // One pass rules out most windows. Only then line by line, since `\s` and `[^x]` match a line break.
            if self.regex.is_match(input(from..end)) {
                let mut start = from;
                for line in text[from..end].split_inclusive('\n') {
                    let length = line.trim_end_matches(['\n', '\r']).len();
                    if let Some(found) = self.regex.find(input(start..start + length)) {
                        return Step::Found(found.range());
                    }
                    start += line.len();
                }
            }
            from = next;
            if from < text.len() && deadline.has_passed() {
                return Step::OutOfTime(from);
            }
        }
        Step::End
    }
}

fn too_costly() -> String {
    "it would cost too much to run; use smaller repetition counts, or `*` and `+`".to_owned()
}

/// How many characters and assertions the pattern has once its repetitions are written out.
fn size(pattern: &Hir) -> usize {
    match pattern.kind() {
        HirKind::Empty | HirKind::Class(_) | HirKind::Look(_) => 1,
        HirKind::Literal(literal) => String::from_utf8_lossy(&literal.0).chars().count(),
        HirKind::Capture(group) => size(&group.sub),
        HirKind::Repetition(repeated) => {
            size(&repeated.sub).saturating_mul(repeated.max.unwrap_or(repeated.min).max(1) as usize)
        }
        HirKind::Concat(parts) | HirKind::Alternation(parts) => parts.iter().map(size).fold(0, usize::saturating_add),
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn first<'a>(pattern: &str, syntax: Syntax, text: &'a str) -> Option<&'a str> {
        let deadline = &Deadline::after(Duration::from_secs(3600));
        match Matcher::new(pattern, syntax, false).unwrap().next(text, 0, deadline) {
            Step::Found(found) => Some(&text[found]),
            _ => None,
        }
    }

    #[test]
    fn a_match_lies_within_one_line() {
        for (pattern, syntax, text, expected) in [
            ("a.c", Syntax::Literal, "abc A.C", Some("A.C")),
            ("a.c", Syntax::Regex, "abc", Some("abc")),
            ("$4 (net)", Syntax::Either, "pay $4 (net)", Some("$4 (net)")),
            ("(?-i)Roof", Syntax::Either, "roof Roof", Some("Roof")),
            (r"a\s+b", Syntax::Regex, "a\nb\na  b", Some("a  b")),
            ("^b$", Syntax::Regex, "ab\r\nb\r\n", Some("b")),
            ("^$", Syntax::Regex, "a\n", None),
            ("\u{1100}\u{1169}\u{11BC}", Syntax::Literal, "공사", Some("공")),
        ] {
            assert_eq!(first(pattern, syntax, text), expected, "{pattern}");
        }
    }

    #[test]
    fn the_edge_of_a_window_neither_hides_nor_makes_a_match() {
        let first = |pattern, syntax, text: &str| {
            let matcher = Matcher { whole_line_bytes: WINDOW_BYTES, ..Matcher::new(pattern, syntax, false).unwrap() };
            let Step::Found(found) = matcher.next(text, 0, &Deadline::after(Duration::from_secs(3600))) else {
                return None;
            };
            Some(found.len())
        };
        for shift in 0..12 {
            let text =
                format!("{}{}needle{}", "-".repeat(shift), "가".repeat(WINDOW_BYTES / 3 - 3), "s".repeat(50_000));
            assert_eq!(first("needle", Syntax::Literal, &text), Some("needle".len()));
            assert_eq!(first(r"needle$|^s|가\b", Syntax::Regex, &text), None);
        }
    }

    #[test]
    fn a_match_may_span_a_long_line() {
        let line = format!("roof {} gutter", "x".repeat(500_000));
        assert_eq!(first("roof.*gutter", Syntax::Regex, &format!("{line}\nmore")), Some(&*line));
    }

    #[test]
    fn cost_is_bounded() {
        for costly in ["(a?){1000}{1000}", r"(\w{100}){100}", r"(\b|a){900}", &"a".repeat(1001)] {
            assert!(Matcher::new(costly, Syntax::Regex, true).is_err(), "{costly}");
        }
        let (matcher, text) = (Matcher::new("(a+)+b{999}", Syntax::Regex, true).unwrap(), "a".repeat(100_000));
        assert_eq!(
            matcher.next(&text, 0, &Deadline::after(Duration::ZERO)),
            Step::OutOfTime(MAX_LINE_COST / 1000 - OVERLAP_BYTES)
        );
    }
}
