//! Excel 5 to 2003: one list of records, first the workbook's and then each sheet's. [MS-XLS] describes it.
//!
//! calamine reads it too, but tells nothing of a cell's number format, nor of comments and text boxes.

use std::collections::HashMap;

use autorag_sdk::extractor::{Extraction, Failure, Location};
use encoding_rs::{Encoding, WINDOWS_1252};
use memchr::memmem;

use super::{double, long, slice, utf16, word};
use crate::flow::{Block, Flow};
use crate::numbers::{self, Formats};

// The types of records.
const FORMULA: u16 = 0x06;
const END: u16 = 0x0a;
const DATE_SYSTEM: u16 = 0x22;
const PASSWORD: u16 = 0x2f;
const CONTINUATION: u16 = 0x3c;
const CODE_PAGE: u16 = 0x42;
const SHEET: u16 = 0x85;
const PACKED_NUMBERS: u16 = 0xbd;
const RICH_LABEL: u16 = 0xd6;
const STYLE: u16 = 0xe0;
const SHARED_STRINGS: u16 = 0xfc;
const SHARED_LABEL: u16 = 0xfd;
const TEXT_BOX: u16 = 0x1b6;
const HYPERLINK: u16 = 0x1b8;
const NUMBER: u16 = 0x203;
const LABEL: u16 = 0x204;
const TRUTH: u16 = 0x205;
const FORMULA_TEXT: u16 = 0x207;
const PACKED_NUMBER: u16 = 0x27e;
const FORMAT: u16 = 0x41e;
const BEGINNING: u16 = 0x809;
const CHART_TEXT: u16 = 0x100d;

const EXCEL_97: u16 = 0x600;
/// The class that stands before a link's address.
const URL_CLASS: &[u8] = b"\xe0\xc9\xea\x79\xf9\xba\xce\x11\x8c\x82\x00\xaa\x00\x4b\xa9\x0b";

pub fn read(stream: &[u8], extraction: &mut Extraction) -> Result<(), Failure> {
    if word(stream, 0) != BEGINNING {
        return Err(Failure::damaged("the workbook has no header"));
    }
    let mut book = Workbook { encoding: (word(stream, 4) < EXCEL_97).then_some(WINDOWS_1252), ..Workbook::default() };
    let (mut rest, mut sheet, mut depth) = (stream, None, 0usize);
    while let Some((kind, data, following)) = next_record(rest) {
        match kind {
            PASSWORD => return Err(Failure::encrypted("the workbook needs a password")),
            // A chart begins and ends within its sheet.
            BEGINNING if depth > 0 => depth += 1,
            BEGINNING => {
                depth = 1;
                sheet = book.sheets.remove(&(stream.len() - rest.len()));
            }
            END if depth == 1 => {
                depth = 0;
                book.end_sheet(sheet.take(), extraction);
            }
            END => depth = depth.saturating_sub(1),
            _ => drop(book.take(kind, Record { data, following })),
        }
        rest = following;
    }
    if depth > 0 {
        book.end_sheet(sheet, extraction);
        extraction.lose(Failure::damaged("the workbook is cut off"));
    }
    Ok(())
}

/// Its type, its data and what follows it.
fn next_record(stream: &[u8]) -> Option<(u16, &[u8], &[u8])> {
    let (data, following) = stream.get(4..)?.split_at_checked(word(stream, 2).into())?;
    Some((word(stream, 0), data, following))
}

#[derive(Default)]
struct Workbook {
    /// That of a workbook from before Excel had Unicode.
    encoding: Option<&'static Encoding>,
    formats: Formats,
    strings: Vec<String>,
    /// Their names, by where their records begin.
    sheets: HashMap<usize, String>,
    flow: Flow,
    row: Option<u16>,
    /// The row of the formula whose text is in the next record.
    formula_row: u16,
    /// The sheet's comments, text boxes and labels of charts, and its links.
    notes: Vec<String>,
    links: Vec<String>,
}

impl Workbook {
    /// `None` for a record that is too short.
    fn take(&mut self, kind: u16, mut record: Record) -> Option<()> {
        let (data, encoding) = (record.data, self.encoding);
        let (row, style) = (word(data, 0), usize::from(word(data, 4)));
        match kind {
            CODE_PAGE => self.encoding = encoding.map(|old| codepage::to_encoding(word(data, 0)).unwrap_or(old)),
            DATE_SYSTEM => self.formats.counts_from_1904 = word(data, 0) == 1,
            FORMAT => {
                let code = record.skip(2)?.string(if encoding.is_some() { 1 } else { 2 }, encoding)?;
                self.formats.define(word(data, 0).into(), &code);
            }
            STYLE => self.formats.add_style(word(data, 2).into()),
            SHEET => drop(self.sheets.insert(long(data, 0) as usize, record.skip(6)?.string(1, encoding)?)),
            SHARED_STRINGS => {
                record.skip(8)?;
                self.strings.extend(std::iter::from_fn(|| record.string(2, None)));
            }
            SHARED_LABEL => self.put(row, &self.strings.get(long(data, 6) as usize)?.clone()),
            LABEL | RICH_LABEL => self.put(row, &record.skip(6)?.string(2, encoding)?),
            PACKED_NUMBER | PACKED_NUMBERS => {
                for cell in data.get(4..)?.chunks_exact(6) {
                    self.put(row, &self.formats.show(word(cell, 0).into(), numbers::unpack(long(cell, 2))));
                }
            }
            FORMULA if word(data, 12) == u16::MAX && data[6] == 1 => self.put(row, &numbers::truth(data[8])),
            FORMULA if word(data, 12) == u16::MAX => self.formula_row = row,
            NUMBER | FORMULA => self.put(row, &self.formats.show(style, double(data, 6))),
            FORMULA_TEXT => self.put(self.formula_row, &record.string(2, encoding)?),
            TRUTH if data.get(7) == Some(&0) => self.put(row, &numbers::truth(data[6])),
            TEXT_BOX => self.notes.push(record.skip(data.len())?.characters(word(data, 10).into(), false)?),
            CHART_TEXT => self.notes.push(record.skip(2)?.string(1, encoding)?),
            HYPERLINK => {
                let address = &data[memmem::find(data, URL_CLASS)? + URL_CLASS.len()..];
                self.links.extend(utf16(slice(address, 4, long(address, 0))?).split('\0').next().map(str::to_owned));
            }
            _ => {}
        }
        Some(())
    }

    fn put(&mut self, row: u16, text: &str) {
        let previous = self.row.replace(row);
        if previous != Some(row) {
            if previous.is_some() {
                self.flow.close()
            } else {
                self.flow.open(Block::Table)
            }
            self.flow.open(Block::Row);
        }
        self.flow.put(Block::Cell, text);
    }

    fn end_sheet(&mut self, name: Option<String>, extraction: &mut Extraction) {
        self.flow.close_all();
        self.row = None;
        self.links.drain(..).for_each(|link| self.flow.link(&link));
        self.notes.drain(..).for_each(|note| self.flow.put(Block::Paragraph, &note));
        self.flow.end_section(name.map(Location::Sheet), extraction);
    }
}

/// What is unread of a record, which may go on in those that follow it.
struct Record<'a> {
    data: &'a [u8],
    following: &'a [u8],
}

impl<'a> Record<'a> {
    /// At least one byte, and at most `count`.
    fn some(&mut self, count: usize) -> Option<&'a [u8]> {
        while self.data.is_empty() {
            (_, self.data, self.following) = next_record(self.following).filter(|(kind, ..)| *kind == CONTINUATION)?;
        }
        self.data.split_off(..count.min(self.data.len()))
    }

    fn skip(&mut self, mut count: usize) -> Option<&mut Self> {
        while count > 0 {
            count -= self.some(count)?.len();
        }
        Some(self)
    }

    fn number(&mut self, bytes: usize) -> Option<usize> {
        (0..bytes).try_fold(0, |number, index| Some(number | usize::from(self.some(1)?[0]) << (8 * index)))
    }

    /// A string whose length takes so many bytes.
    fn string(&mut self, length_bytes: usize, encoding: Option<&'static Encoding>) -> Option<String> {
        let length = self.number(length_bytes)?;
        if let Some(encoding) = encoding {
            return Some(encoding.decode_without_bom_handling(self.some(length)?).0.into_owned());
        }
        let flags = self.number(1)?;
        let runs = if flags & 8 == 0 { 0 } else { self.number(2)? };
        let reading_bytes = if flags & 4 == 0 { 0 } else { self.number(4)? };
        let text = self.characters(length, flags & 1 != 0)?;
        self.skip(4 * runs)?.skip(reading_bytes)?;
        Some(text)
    }

    /// Each further record says again whether they take two bytes.
    fn characters(&mut self, count: usize, mut are_wide: bool) -> Option<String> {
        let mut units = Vec::new();
        while units.len() < count {
            if self.data.is_empty() {
                are_wide = self.number(1)? & 1 != 0;
            }
            let missing = count - units.len();
            if are_wide {
                units.extend(self.some(2 * missing)?.as_chunks().0.iter().copied().map(u16::from_le_bytes));
            } else {
                units.extend(self.some(missing)?.iter().copied().map(u16::from));
            }
        }
        Some(String::from_utf16_lossy(&units))
    }
}
