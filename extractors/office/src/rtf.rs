//! Rich Text Format: text among control words, in groups that each have their own formatting.

use std::collections::HashMap;

use autorag_sdk::extractor::{Extraction, Failure, File};
use encoding_rs::{Encoding, MACINTOSH, WINDOWS_1252};

use crate::binary::objects;
use crate::inline::MAX_INSTRUCTION_BYTES;
use crate::linear::Linear;

/// Far deeper than any document.
const MAX_DEPTH: usize = 4096;

pub fn read(file: &File) -> Extraction {
    let mut reader = Reader { extraction: Extraction::within(file.budget), ..Reader::default() };
    let start = file.bytes.iter().position(|byte| *byte == b'{').unwrap_or(0);
    let outcome = reader.run(&file.bytes[start..]);
    reader.flush();
    let Reader { body, notes, mut extraction, .. } = reader;
    [body, notes].into_iter().for_each(|text| text.finish().end_section(None, &mut extraction));
    outcome.unwrap_or_else(|failure| extraction.lose(failure));
    extraction
}

/// Where a group's text goes.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Destination {
    #[default]
    Text,
    Nowhere,
    Fonts,
    Instruction,
    Object,
}

#[derive(Clone, Copy, Default)]
struct Group {
    destination: Destination,
    /// Whether it is in a note, a header or a text box, which follow the body so that its sentences stay whole.
    is_aside: bool,
    font: Option<i32>,
    /// How many characters follow a Unicode one, for readers that lack it. `None` is one.
    stand_ins: Option<usize>,
    is_raised: bool,
    is_deleted: bool,
    is_in_table: bool,
    heading: usize,
}

#[derive(Default)]
struct Reader {
    extraction: Extraction,
    body: Linear,
    notes: Linear,
    group: Group,
    outer: Vec<Group>,
    encoding: Option<&'static Encoding>,
    default_font: Option<i32>,
    font_encodings: HashMap<Option<i32>, &'static Encoding>,
    /// Text that is not yet decoded, since one character may take several escapes. Only one of them is in use at a time.
    bytes: Vec<u8>,
    units: Vec<u16>,
    stand_ins_left: usize,
    /// Whether `\*` has said that the group is to be skipped unless its first word is known.
    is_optional: bool,
    instruction: String,
    /// In hex digits.
    object: Vec<u8>,
}

impl Reader {
    fn run(&mut self, mut rest: &[u8]) -> Result<(), Failure> {
        let after_last_word = rest.iter().rev().take_while(|byte| **byte != b'\\').count();
        // Scripts write their text into a template as it is, whatever its code page.
        let is_utf8 = str::from_utf8(rest).is_ok();
        while let Some((&byte, after)) = rest.split_first() {
            if is_utf8 && let Some(character) = rest.get(..byte.leading_ones() as usize).filter(|it| it.len() > 1) {
                self.flush();
                self.write(&String::from_utf8_lossy(character));
                rest = &rest[character.len()..];
                continue;
            }
            rest = after;
            match byte {
                b'{' if self.outer.len() == MAX_DEPTH => return Err(Failure::too_large("its groups nest without end")),
                b'{' => {
                    self.flush();
                    self.outer.push(self.group);
                }
                b'}' => {
                    self.end_group();
                    // Some writers close the document too early, and others leave junk after it.
                    if self.outer.is_empty() && rest.len() <= after_last_word {
                        return Ok(());
                    }
                }
                b'\\' => rest = self.escape(rest),
                b'\r' | b'\n' | 0 => {}
                _ => self.put_byte(byte),
            }
        }
        if self.outer.is_empty() { Ok(()) } else { Err(Failure::damaged("it is cut off")) }
    }

    fn end_group(&mut self) {
        self.flush();
        self.stand_ins_left = 0;
        let ended = std::mem::replace(&mut self.group, self.outer.pop().unwrap_or_default());
        if ended.is_aside && !self.group.is_aside {
            self.notes.end_paragraph(0, false);
        }
        match ended.destination {
            same if same == self.group.destination => {}
            Destination::Instruction => {
                let instruction = std::mem::take(&mut self.instruction);
                self.text().inline.field(&instruction);
            }
            Destination::Object => {
                let object: Vec<u8> = std::mem::take(&mut self.object).chunks(2).filter_map(hex).collect();
                objects::attach_from_rtf(&object, &mut self.extraction);
            }
            _ => {}
        }
    }

    /// Reads what follows a backslash, and answers with the rest.
    fn escape<'a>(&mut self, source: &'a [u8]) -> &'a [u8] {
        let (word, rest) = source.split_at(source.iter().take_while(|byte| byte.is_ascii_alphabetic()).count());
        if word.is_empty() {
            let Some((symbol, rest)) = rest.split_first() else { return rest };
            match symbol {
                b'\'' => {
                    let (digits, rest) = rest.split_at(rest.len().min(2));
                    self.put_byte(hex(digits).unwrap_or(b' '));
                    return rest;
                }
                b'\\' | b'{' | b'}' => self.put_byte(*symbol),
                b'~' => self.put_byte(b' '),
                b'_' => self.put_byte(b'-'),
                b'*' => self.is_optional = true,
                b'\r' | b'\n' => self.control(b"par", None),
                _ => {}
            }
            return rest;
        }
        let sign = usize::from(matches!(rest, [b'-', b'0'..=b'9', ..]));
        let (digits, rest) = rest.split_at(sign + rest[sign..].iter().take_while(|byte| byte.is_ascii_digit()).count());
        let number: Option<i32> = str::from_utf8(digits).ok().and_then(|digits| digits.parse().ok());
        let rest = rest.strip_prefix(b" ").unwrap_or(rest);
        if word == b"bin" {
            return rest.get(number.unwrap_or(0).max(0) as usize..).unwrap_or_default();
        }
        self.control(word, number);
        rest
    }

    fn control(&mut self, word: &[u8], number: Option<i32>) {
        let is_optional = std::mem::take(&mut self.is_optional);
        if self.group.destination == Destination::Nowhere {
            return;
        }
        if word == b"u" {
            if !self.bytes.is_empty() {
                self.flush();
            }
            self.units.push(number.unwrap_or(0) as u16);
            self.stand_ins_left = self.group.stand_ins.unwrap_or(1);
            return;
        }
        self.flush();
        let (is_on, count) = (number != Some(0), number.unwrap_or(0).max(0) as usize);
        let group = &mut self.group;
        match word {
            b"fonttbl" => group.destination = Destination::Fonts,
            b"fldinst" => group.destination = Destination::Instruction,
            b"objdata" => group.destination = Destination::Object,
            b"footnote" | b"annotation" | b"shptxt" | b"dptxbxtext" | b"header" | b"headerf" | b"headerl"
            | b"headerr" | b"footer" | b"footerf" | b"footerl" | b"footerr" => group.is_aside = true,
            b"shpinst" => {}
            _ if is_optional => group.destination = Destination::Nowhere,
            b"colortbl" | b"stylesheet" | b"info" | b"pict" | b"nonshppict" | b"listtext" | b"pntext" | b"sp"
            | b"shprslt" | b"nonesttables" | b"xe" | b"tc" => group.destination = Destination::Nowhere,
            b"ansicpg" => self.encoding = encoding(count),
            b"mac" => self.encoding = Some(MACINTOSH),
            b"deff" => self.default_font = number,
            b"f" => group.font = number,
            b"fcharset" => self.font_encodings.extend(encoding(code_page(count)).map(|it| (group.font, it))),
            b"cpg" => self.font_encodings.extend(encoding(count).map(|it| (group.font, it))),
            b"uc" => group.stand_ins = Some(count),
            b"plain" => *group = Group { font: None, is_raised: false, is_deleted: false, ..*group },
            b"pard" => *group = Group { is_in_table: false, heading: 0, ..*group },
            b"super" | b"up" => group.is_raised = is_on,
            b"sub" | b"nosupersub" => group.is_raised = false,
            b"deleted" => group.is_deleted = is_on,
            b"intbl" => group.is_in_table = is_on,
            b"outlinelevel" => group.heading = if count < 9 { count + 1 } else { 0 },
            b"par" | b"sect" | b"page" | b"nestcell" => {
                let Group { heading, is_in_table, .. } = *group;
                self.text().end_paragraph(heading, is_in_table);
            }
            b"cell" => self.text().end_cell(),
            b"row" => self.text().end_row(),
            _ => self.write(symbol(word)),
        }
    }

    fn put_byte(&mut self, byte: u8) {
        match self.group.destination {
            _ if self.stand_ins_left > 0 => self.stand_ins_left -= 1,
            Destination::Nowhere | Destination::Fonts => {}
            Destination::Object => self.object.extend(Some(byte).filter(u8::is_ascii_hexdigit)),
            Destination::Text | Destination::Instruction => {
                if !self.units.is_empty() {
                    self.flush();
                }
                self.bytes.push(byte);
            }
        }
    }

    fn flush(&mut self) {
        let (bytes, units) = (std::mem::take(&mut self.bytes), std::mem::take(&mut self.units));
        if !bytes.is_empty() {
            let of_font = self.font_encodings.get(&self.group.font.or(self.default_font)).copied();
            self.write(&of_font.or(self.encoding).unwrap_or(WINDOWS_1252).decode_without_bom_handling(&bytes).0);
        }
        self.write(&String::from_utf16_lossy(&units));
    }

    fn write(&mut self, text: &str) {
        let Group { destination, is_deleted, is_raised, .. } = self.group;
        match destination {
            Destination::Text if !is_deleted => self.text().inline.write(text, is_raised),
            Destination::Instruction if self.instruction.len() < MAX_INSTRUCTION_BYTES => {
                self.instruction.push_str(text)
            }
            _ => {}
        }
    }

    fn text(&mut self) -> &mut Linear {
        if self.group.is_aside { &mut self.notes } else { &mut self.body }
    }
}

fn hex(digits: &[u8]) -> Option<u8> {
    u8::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
}

fn encoding(code_page: usize) -> Option<&'static Encoding> {
    codepage::to_encoding_no_replacement(code_page.try_into().ok()?)
}

/// The code page of a font's character set, or 0 for the document's own.
fn code_page(character_set: usize) -> usize {
    match character_set {
        77 => 10000,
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
        _ => 0,
    }
}

/// The character that a control word stands for, if any.
fn symbol(word: &[u8]) -> &'static str {
    match word {
        b"line" | b"column" => "\n",
        b"tab" => "\t",
        b"emspace" | b"enspace" | b"qmspace" => " ",
        b"emdash" => "—",
        b"endash" => "–",
        b"lquote" => "‘",
        b"rquote" => "’",
        b"ldblquote" => "“",
        b"rdblquote" => "”",
        b"bullet" => "•",
        _ => "",
    }
}
