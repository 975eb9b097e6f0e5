//! What a cell's stored value says: a shared string, a date, a percentage or a plain number.

use std::{borrow::Cow, collections::HashMap};

use jiff::{SignedDuration, civil::Time, civil::date};

use super::Links;
use crate::limits::{MAX_TEXT_BYTES, too_much_text};
use crate::{package::Package, xml::Node};

/// The element that holds the pronunciation of Japanese text.
pub const READING: &str = "rPh";

pub struct Cells {
    /// The shared strings, one after the other, and where each begins and ends.
    strings: String,
    bounds: Vec<usize>,
    /// By style.
    formats: Vec<Format>,
    counts_from_1904: bool,
}

#[derive(Clone, Copy)]
enum Format {
    Number,
    /// With zeros in front up to this many digits, as postal codes and serial numbers have.
    Padded(usize),
    Percent,
    Date,
}

impl Cells {
    pub fn load(package: &mut Package, links: &Links, counts_from_1904: bool) -> Self {
        let mut cells = Self { strings: String::new(), bounds: vec![0], formats: Vec::new(), counts_from_1904 };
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

    /// None if the value reads well as it is.
    fn number(&self, style: usize, value: &str) -> Option<String> {
        // Excel shows 15 digits, and stores 0.3 as 0.30000000000000004.
        let shown = |number: f64| format!("{number:.14e}").parse::<f64>().ok();
        match self.formats.get(style).copied().unwrap_or(Format::Number) {
            Format::Number if value.len() < 16 || !value.contains('.') => None,
            Format::Number => Some(shown(value.parse().ok()?)?.to_string()),
            Format::Padded(digits) => Some(format!("{:0digits$}", value.parse::<u64>().ok()?)),
            Format::Percent => Some(format!("{}%", shown(value.parse::<f64>().ok()? * 100.0)?)),
            Format::Date => self.date(value.parse().ok()?),
        }
    }

    fn date(&self, days: f64) -> Option<String> {
        let epoch = match days {
            ..0.0 => return None,
            _ if self.counts_from_1904 => date(1904, 1, 1),
            // Excel believes in 29 February 1900.
            ..61.0 => date(1899, 12, 31),
            _ => date(1899, 12, 30),
        };
        let seconds = SignedDuration::from_secs((days * 86_400.0).round() as i64);
        let moment = epoch.to_datetime(Time::midnight()).checked_add(seconds).ok()?;
        Some(match (days < 1.0, moment.time() == Time::midnight()) {
            (true, _) => moment.time().to_string(),
            (false, true) => moment.date().to_string(),
            (false, false) => format!("{} {}", moment.date(), moment.time()),
        })
    }

    fn load_strings(&mut self, package: &mut Package, part: &str) {
        let (mut in_text, mut is_full) = (false, false);
        package.walk(part, &[READING], |node| {
            is_full = self.strings.len() + self.bounds.len() * size_of::<u32>() > MAX_TEXT_BYTES;
            match node {
                _ if is_full => {}
                Node::Open("t", _) => in_text = true,
                Node::Text(text) if in_text => self.strings.push_str(text),
                Node::Close("t") => in_text = false,
                Node::Close("si") => self.bounds.push(self.strings.len()),
                _ => {}
            }
        });
        if is_full {
            package.extraction.lose(too_much_text().at(part));
        }
    }

    fn load_formats(&mut self, package: &mut Package, part: &str) {
        let mut custom = HashMap::new();
        package.walk(part, &["cellStyleXfs", "dxfs", "Fallback"], |node| match node {
            Node::Open("numFmt", tag) => {
                custom.insert(tag.number("numFmtId"), Format::of(&tag.get("formatCode")));
            }
            Node::Open("xf", tag) => {
                let id = tag.number("numFmtId");
                self.formats.push(custom.get(&id).copied().unwrap_or(match id {
                    Some(9 | 10) => Format::Percent,
                    // From 27 to 36 and from 50 to 58 are the East Asian dates.
                    Some(14..=22 | 27..=36 | 45 | 47 | 50..=58) => Format::Date,
                    _ => Format::Number,
                }));
            }
            _ => {}
        });
    }
}

impl Format {
    fn of(code: &str) -> Self {
        if (2..=32).contains(&code.len()) && code.bytes().all(|byte| byte == b'0') {
            return Self::Padded(code.len());
        }
        let code = code.to_ascii_lowercase();
        let mut characters = code.chars();
        while let Some(character) = characters.next() {
            match character {
                // A length of time, which is no date.
                '[' if ["h]", "hh]", "m]", "mm]", "s]"].iter().any(|unit| characters.as_str().starts_with(unit)) => {
                    break;
                }
                '[' => drop(characters.find(|next| *next == ']')),
                '"' => drop(characters.find(|next| *next == '"')),
                '\\' | '_' | '*' => drop(characters.next()),
                '%' => return Self::Percent,
                'y' | 'm' | 'd' | 'h' | 's' => return Self::Date,
                _ => {}
            }
        }
        Self::Number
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
