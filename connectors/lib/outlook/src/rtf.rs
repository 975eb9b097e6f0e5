//! The text of a body that Outlook keeps only as compressed RTF. HTML that is wrapped in RTF reads the same way, since
//! its tags lie in groups that a reader skips.

use std::collections::HashMap;

use autorag_sdk::text;

use crate::{codepage, number};

const HEADER_BYTES: usize = 16;
const HIDDEN_GROUPS: [&str; 7] = ["fonttbl", "colortbl", "stylesheet", "info", "pict", "objdata", "fldinst"];

/// `None` if it is damaged.
pub(crate) fn to_text(packed: &[u8]) -> Option<String> {
    let content = packed.get(HEADER_BYTES..)?;
    if &packed[8..12] == b"MELA" {
        return Some(read(content));
    }
    // The crate reserves the declared size, and panics on a header that it cannot use.
    let is_plausible = &packed[8..12] == b"LZFu" && number(packed, 4, 4) <= 9 * packed.len() as u64;
    let whole = packed.get(..(number(packed, 0, 4) as usize).checked_add(4)?).filter(|it| it.len() >= HEADER_BYTES)?;
    let latin1 = is_plausible.then(|| compressed_rtf::decompress_rtf(whole).ok())??;
    Some(read(&latin1.chars().map(|character| character as u8).collect::<Vec<u8>>()))
}

#[derive(Clone, Copy, Default)]
struct Group {
    is_hidden: bool,
    font: i32,
    /// How many characters follow a `\u` for readers without Unicode.
    fallback_length: i32,
}

#[derive(Default)]
struct Reader {
    group: Group,
    codepage: u64,
    font_codepages: HashMap<i32, u64>,
    to_skip: i32,
    /// Bytes in the current font's code page, of which a character may take two.
    pending: Vec<u8>,
    units: Vec<u16>,
}

fn read(mut rest: &[u8]) -> String {
    let group = Group { fallback_length: 1, ..Group::default() };
    let mut reader = Reader { group, codepage: 1252, ..Reader::default() };
    let mut outer_groups = Vec::new();
    while let [first, after @ ..] = rest {
        rest = after;
        match first {
            b'{' => outer_groups.push(reader.group),
            b'}' => {
                reader.flush();
                reader.group = outer_groups.pop().unwrap_or(group);
                reader.to_skip = 0;
            }
            b'\\' => rest = reader.control(rest),
            b'\r' | b'\n' | 0 => {}
            byte => reader.byte(*byte),
        }
    }
    reader.flush();
    String::from_utf16_lossy(&reader.units)
}

impl Reader {
    /// Reads what follows a backslash, and returns the rest.
    fn control<'a>(&mut self, text: &'a [u8]) -> &'a [u8] {
        let (word, rest) = text.split_at(text.iter().take_while(|byte| byte.is_ascii_alphabetic()).count());
        if word.is_empty() {
            return self.symbol(text);
        }
        let sign = usize::from(rest.starts_with(b"-"));
        let (digits, rest) = rest.split_at(sign + rest[sign..].iter().take_while(|byte| byte.is_ascii_digit()).count());
        let value: i32 = String::from_utf8_lossy(digits).parse().unwrap_or(0);
        self.flush();
        match &*String::from_utf8_lossy(word) {
            "bin" => return rest.get(1 + value.max(0) as usize..).unwrap_or_default(),
            "ansicpg" => self.codepage = value.unsigned_abs().into(),
            "f" => self.group.font = value,
            "fcharset" => self.font_codepages.extend(codepage_of_charset(value).map(|it| (self.group.font, it))),
            "uc" => self.group.fallback_length = value,
            "u" => {
                self.units.extend((!self.group.is_hidden).then_some(value as u16));
                self.to_skip = self.group.fallback_length;
            }
            "par" | "line" | "row" | "sect" | "page" => self.push("\n"),
            "tab" | "cell" => self.push("\t"),
            "emdash" | "endash" => self.push("–"),
            "lquote" | "rquote" => self.push("'"),
            "ldblquote" | "rdblquote" => self.push("\""),
            "bullet" => self.push("•"),
            word => self.group.is_hidden |= HIDDEN_GROUPS.contains(&word),
        }
        rest.strip_prefix(b" ").unwrap_or(rest)
    }

    fn symbol<'a>(&mut self, text: &'a [u8]) -> &'a [u8] {
        match text {
            [b'\'', high, low, rest @ ..] => {
                self.byte(u8::from_str_radix(&String::from_utf8_lossy(&[*high, *low]), 16).unwrap_or(b'?'));
                return rest;
            }
            [b'*', ..] => self.group.is_hidden = true,
            [b'~', ..] => self.byte(b' '),
            [b'_', ..] => self.byte(b'-'),
            [b'\r' | b'\n', ..] => self.byte(b'\n'),
            [byte @ (b'\\' | b'{' | b'}'), ..] => self.byte(*byte),
            _ => {}
        }
        text.get(1..).unwrap_or_default()
    }

    fn byte(&mut self, byte: u8) {
        if self.to_skip > 0 {
            self.to_skip -= 1;
        } else if !self.group.is_hidden {
            self.pending.push(byte);
        }
    }

    fn push(&mut self, text: &str) {
        if !self.group.is_hidden {
            self.units.extend(text.encode_utf16());
        }
    }

    fn flush(&mut self) {
        if !self.pending.is_empty() {
            let label = codepage::label(*self.font_codepages.get(&self.group.font).unwrap_or(&self.codepage));
            self.units.extend(text::decode(&self.pending, label.as_deref()).encode_utf16());
            self.pending.clear();
        }
    }
}

fn codepage_of_charset(charset: i32) -> Option<u64> {
    Some(match charset {
        0 => 1252,
        128 => 932,
        129 => 949,
        134 => 936,
        136 => 950,
        161 => 1253,
        162 => 1254,
        163 => 1258,
        177 => 1255,
        178 => 1256,
        186 => 1257,
        204 => 1251,
        222 => 874,
        238 => 1250,
        _ => return None,
    })
}
