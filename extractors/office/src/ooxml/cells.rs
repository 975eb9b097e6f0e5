//! What the stored value of a cell in an xlsx file says: a shared string, or a number in its format.

use std::borrow::Cow;

use super::Links;
use crate::inline::Inline;
use crate::limits::{MAX_TEXT_BYTES, too_much_text};
use crate::{numbers::Formats, package::Package, xml::Node};

/// The element that holds the pronunciation of Japanese text.
pub const READING: &str = "rPh";

pub struct Cells {
    /// The shared strings, one after the other, and where each begins and ends.
    strings: String,
    bounds: Vec<usize>,
    formats: Formats,
}

impl Cells {
    pub fn load(package: &mut Package, links: &Links, counts_from_1904: bool) -> Self {
        let mut cells = Self { strings: String::new(), bounds: vec![0], formats: Formats::default() };
        cells.formats.counts_from_1904 = counts_from_1904;
        // Some writers link to these parts even when they have nothing to put in them.
        if let Some(part) = links.targets("sharedStrings").find(|part| package.has(part)) {
            cells.load_strings(package, part);
        }
        if let Some(part) = links.targets("styles").find(|part| package.has(part)) {
            cells.load_formats(package, part);
        }
        cells
    }

    /// `kind` and `style` are the cell's `t` and `s`.
    pub fn text<'a>(&'a self, kind: &str, style: usize, value: &'a str) -> Cow<'a, str> {
        match kind {
            "s" => unescape(self.shared(value).unwrap_or_default()),
            "b" => if value == "0" { "FALSE" } else { "TRUE" }.into(),
            "" | "n" => self.number(style, value).map_or(value.into(), Cow::Owned),
            _ => unescape(value),
        }
    }

    fn shared(&self, index: &str) -> Option<&str> {
        let [start, end] = *self.bounds.get(index.trim().parse().ok()?..)?.first_chunk()?;
        self.strings.get(start..end)
    }

    /// None if the value reads well as it is, as a long serial number does.
    fn number(&self, style: usize, value: &str) -> Option<String> {
        if self.formats.is_general(style) && (value.len() < 16 || !value.contains('.')) {
            return None;
        }
        Some(self.formats.show(style, value.parse().ok()?))
    }

    fn load_strings(&mut self, package: &mut Package, part: &str) {
        let (mut string, mut in_text, mut is_raised, mut is_full) = (Inline::default(), false, false, false);
        package.walk(part, &[READING], |node| {
            is_full = self.strings.len() + string.text.len() + self.bounds.len() * size_of::<u32>() > MAX_TEXT_BYTES;
            match node {
                _ if is_full => {}
                Node::Open("t", _) => in_text = true,
                Node::Open("vertAlign", tag) => is_raised = tag.get("val") == "superscript",
                Node::Text(text) if in_text => string.write(text, is_raised),
                Node::Close("t") => in_text = false,
                Node::Close("r") => is_raised = false,
                Node::Close("si") => {
                    self.strings.push_str(&std::mem::take(&mut string).text);
                    self.bounds.push(self.strings.len());
                }
                _ => {}
            }
        });
        if is_full {
            package.extraction.lose(too_much_text().at(part));
        }
    }

    fn load_formats(&mut self, package: &mut Package, part: &str) {
        package.walk(part, &["cellStyleXfs", "dxfs", "Fallback"], |node| match node {
            Node::Open("numFmt", tag) => {
                self.formats.define(tag.number("numFmtId").unwrap_or(0), &tag.get("formatCode"))
            }
            Node::Open("xf", tag) => self.formats.add_style(tag.number("numFmtId").unwrap_or(0)),
            _ => {}
        });
    }
}

/// Undoes `_x000D_`, Excel's spelling of a character that XML cannot hold.
pub fn unescape(text: &str) -> Cow<'_, str> {
    if !text.contains("_x") {
        return text.into();
    }
    let (mut plain, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("_x") {
        plain.push_str(before);
        let hex = after.get(..5).and_then(|code| code.strip_suffix('_'));
        match hex.and_then(|hex| char::from_u32(u32::from_str_radix(hex, 16).ok()?)) {
            Some(character) => {
                plain.push(if character.is_control() { ' ' } else { character });
                rest = &after[5..];
            }
            None => {
                plain.push_str("_x");
                rest = after;
            }
        }
    }
    (plain + rest).into()
}
