//! HWP 5: a compound file whose streams are lists of records, nested by a level number.

use std::io::{BufRead, BufReader, Read};

use autorag_sdk::extractor::{Extraction, Failure};
use flate2::read::DeflateDecoder;

use super::SIGNATURE;
use crate::binary::{Compound, word};
use crate::flow::{Block, Flow};
use crate::limits::{MAX_PIECE_BYTES, MAX_UNPACKED_BYTES, piece_too_long, unpacks_too_far};

// The flags of the file header.
const COMPRESSED: u32 = 1;
const PASSWORD: u32 = 1 << 1;
const DISTRIBUTION: u32 = 1 << 2;
const DRM_OR_CERTIFICATE: u32 = 1 << 4 | 1 << 8 | 1 << 10;

// The tags of records.
const PARAGRAPH_SHAPE: u32 = 25;
const PARAGRAPH: u32 = 66;
const PARAGRAPH_TEXT: u32 = 67;
const PARAGRAPH_LIST: u32 = 72;
const TABLE: u32 = 77;
const EQUATION: u32 = 88;

pub fn read(file: &mut Compound) -> Result<Extraction, Failure> {
    let mut header = [0; 40];
    file.open_stream("FileHeader").and_then(|mut stream| stream.read_exact(&mut header)).map_err(Failure::damaged)?;
    if !header.starts_with(SIGNATURE) {
        return Err(Failure::unsupported("a compound file other than HWP 5"));
    }
    let flags = u32::from(word(&header, 36));
    if flags & (PASSWORD | DRM_OR_CERTIFICATE) != 0 {
        return Err(Failure::encrypted("the document needs a password or a certificate"));
    }
    if flags & DISTRIBUTION != 0 {
        return Err(Failure::encrypted("the document is protected for distribution"));
    }

    let mut extraction = Extraction::default();
    let mut records = Records { file, is_compressed: flags & COMPRESSED != 0, bytes_left: MAX_UNPACKED_BYTES };
    let mut body = Body::default();
    let shapes = records.walk("DocInfo", |tag, _, data| {
        if tag == PARAGRAPH_SHAPE && body.headings.len() <= u16::MAX.into() {
            let bits = word(data, 2);
            body.headings.push(if bits >> 7 & 3 == 1 { usize::from(bits >> 9 & 7) + 1 } else { 0 });
        }
    });
    if let Err(failure) = shapes {
        extraction.lose(failure.at("DocInfo"));
    }
    for number in 0.. {
        let name = format!("BodyText/Section{number}");
        if number > 0 && !records.file.is_stream(&name) {
            break;
        }
        if let Err(failure) = records.walk(&name, |tag, level, data| body.read(tag, level, data)) {
            extraction.lose(failure.at(name));
        }
    }
    body.flow.end_section(None, &mut extraction);
    Ok(extraction)
}

struct Records<'f, 'a> {
    file: &'f mut Compound<'a>,
    is_compressed: bool,
    bytes_left: u64,
}

impl Records<'_, '_> {
    /// Visits the tag, level and data of each record of a stream.
    fn walk(&mut self, name: &str, mut visit: impl FnMut(u32, u32, &[u8])) -> Result<(), Failure> {
        let stream = self.file.open_stream(name).map_err(Failure::damaged)?;
        let stream: Box<dyn Read> =
            if self.is_compressed { Box::new(DeflateDecoder::new(stream)) } else { Box::new(stream) };
        let mut stream = BufReader::new(stream);
        let mut data = Vec::new();
        while !stream.fill_buf().map_err(Failure::damaged)?.is_empty() {
            let mut next = || {
                let mut bytes = [0; 4];
                stream.read_exact(&mut bytes).map(|()| u32::from_le_bytes(bytes)).map_err(Failure::damaged)
            };
            let header = next()?;
            let size = if header >> 20 == 0xfff { next()? } else { header >> 20 };
            if u64::from(size) > MAX_PIECE_BYTES {
                return Err(piece_too_long());
            }
            self.bytes_left = self.bytes_left.checked_sub(u64::from(size) + 4).ok_or_else(unpacks_too_far)?;
            data.resize(size as usize, 0);
            stream.read_exact(&mut data).map_err(Failure::damaged)?;
            visit(header & 0x3ff, header >> 10 & 0x3ff, &data);
        }
        Ok(())
    }
}

#[derive(Default)]
struct Body {
    flow: Flow,
    /// The outline level of each paragraph shape, or 0.
    headings: Vec<usize>,
    open: Vec<Open>,
}

/// A block, and the level of the record that began it.
enum Open {
    Paragraph { level: u32 },
    Table { level: u32, row: Option<u16> },
}

impl Body {
    fn read(&mut self, tag: u32, level: u32, data: &[u8]) {
        self.close_down_to(level);
        match (tag, self.open.last_mut()) {
            (PARAGRAPH, _) => {
                self.open.push(Open::Paragraph { level });
                self.flow.open(Block::Paragraph);
                self.flow.set_heading(self.headings.get(usize::from(word(data, 8))).copied().unwrap_or(0));
            }
            (PARAGRAPH_TEXT, _) => self.flow.write(&text(data)),
            (EQUATION, _) => {
                let script = data.get(6..6 + 2 * usize::from(word(data, 4))).unwrap_or_default();
                self.flow.put(Block::Paragraph, &text(script));
            }
            (TABLE, None | Some(Open::Paragraph { .. })) => {
                self.open.push(Open::Table { level, row: None });
                self.flow.open(Block::Table);
            }
            // Each list of paragraphs after a table's record is a cell.
            (PARAGRAPH_LIST, Some(Open::Table { row, .. })) => {
                let cell_row = word(data, 10);
                let previous_row = row.replace(cell_row);
                if previous_row.is_some() {
                    self.flow.close();
                }
                if previous_row != Some(cell_row) {
                    if previous_row.is_some() {
                        self.flow.close();
                    }
                    self.flow.open(Block::Row);
                }
                self.flow.open(Block::Cell);
            }
            _ => {}
        }
    }

    /// A paragraph holds the records below its level, and a table also those at its level.
    fn close_down_to(&mut self, next_level: u32) {
        loop {
            let blocks = match self.open.last() {
                Some(Open::Paragraph { level }) if next_level <= *level => 1,
                Some(Open::Table { level, row: None }) if next_level < *level => 1,
                // The cell, the row and the table.
                Some(Open::Table { level, row: Some(_) }) if next_level < *level => 3,
                _ => return,
            };
            self.open.pop();
            (0..blocks).for_each(|_| self.flow.close());
        }
    }
}

/// UTF-16 with control characters, most of which carry seven more units.
fn text(data: &[u8]) -> String {
    let mut units = data.as_chunks().0.iter().map(|unit| u16::from_le_bytes(*unit));
    let mut text = Vec::with_capacity(data.len() / 2);
    while let Some(unit) = units.next() {
        if matches!(unit, 1..=9 | 11 | 12 | 14..=23) {
            units.nth(6);
        }
        match unit {
            24 => text.push(b'-'.into()),
            30 | 31 => text.push(b' '.into()),
            9 | 10 | 32.. => text.push(unit),
            _ => {}
        }
    }
    String::from_utf16_lossy(&text)
}
