//! Excel's binary workbook, which is an xlsx with records in place of XML. [MS-XLSB] describes it.

use std::io::{BufRead, BufReader, Read};

use autorag_sdk::extractor::{Failure, Location};

use super::{Links, xlsx};
use crate::binary::{double, long, utf16, word};
use crate::flow::{Block, Flow};
use crate::limits::{MAX_PIECE_BYTES, MAX_TEXT_BYTES, piece_too_long, too_much_text};
use crate::numbers::{self, Formats};
use crate::package::Package;

// The types of records.
const ROW: u32 = 0;
const SHARED_STRING: u32 = 19;
const FORMAT: u32 = 44;
const STYLE: u32 = 47;
const PROPERTIES: u32 = 153;
const SHEET: u32 = 156;
const CELL_STYLES: u32 = 617;
const COMMENT: u32 = 637;

pub fn read(package: &mut Package, main: &str) {
    let links = Links::of(package, main);
    let (mut sheets, mut formats) = (Vec::new(), Formats::default());
    walk(package, main, |kind, data| match kind {
        SHEET => {
            let id = string(data, 8);
            sheets.push((string(data, 12 + 2 * id.len()), links.target(&id)));
        }
        PROPERTIES => formats.counts_from_1904 = word(data, 0) & 1 != 0,
        _ => {}
    });
    if let Some(part) = links.targets("styles").find(|part| package.has(part)) {
        let mut has_reached_cells = false;
        walk(package, part, |kind, data| match kind {
            FORMAT => formats.define(word(data, 0).into(), &string(data, 2)),
            CELL_STYLES => has_reached_cells = true,
            STYLE if has_reached_cells => formats.add_style(word(data, 2).into()),
            _ => {}
        });
    }
    let strings = links.targets("sharedStrings").find(|part| package.has(part));
    let strings = strings.map(|part| shared_strings(package, part)).unwrap_or_default();

    let mut flow = Flow::default();
    for (name, part) in sheets {
        let Some(part) = part else {
            package.extraction.lose(Failure::damaged(format_args!("sheet {name} is missing")));
            continue;
        };
        flow.open(Block::Table);
        flow.open(Block::Row);
        walk(package, part, |kind, data| {
            if kind == ROW {
                flow.close();
                flow.open(Block::Row);
            } else if let Some(text) = cell(kind, data, &strings, &formats) {
                flow.put(Block::Cell, &text);
            }
        });
        flow.close_all();
        let links = Links::of(package, part);
        xlsx::read_surroundings(package, &links, &mut flow);
        for notes in links.targets("comments") {
            walk(package, notes, |kind, data| {
                if kind == COMMENT {
                    flow.put(Block::Paragraph, &string(data, 1));
                }
            });
        }
        flow.end_section(Some(Location::Sheet(name)), &mut package.extraction);
    }
}

fn shared_strings(package: &mut Package, part: &str) -> Vec<String> {
    let (mut strings, mut bytes) = (Vec::new(), 0);
    walk(package, part, |kind, data| {
        if kind == SHARED_STRING && bytes <= MAX_TEXT_BYTES {
            bytes += data.len() / 2 + size_of::<u32>();
            strings.push(string(data, 1));
        }
    });
    if bytes > MAX_TEXT_BYTES {
        package.extraction.lose(too_much_text().at(part));
    }
    strings
}

fn cell(kind: u32, data: &[u8], strings: &[String], formats: &Formats) -> Option<String> {
    // The short forms leave out the column.
    let (kind, data) = if (13..=18).contains(&kind) { (kind - 11, data) } else { (kind, data.get(4..)?) };
    let style = (long(data, 0) & 0xff_ffff) as usize;
    Some(match kind {
        2 => formats.show(style, numbers::unpack(long(data, 4))),
        4 | 10 => numbers::truth(*data.get(4)?),
        5 | 9 => formats.show(style, double(data, 4)),
        6 | 8 => string(data, 4),
        7 => strings.get(long(data, 4) as usize)?.clone(),
        62 => string(data, 5),
        _ => return None,
    })
}

/// A count of UTF-16 units, and those units.
fn string(data: &[u8], at: usize) -> String {
    let length = (long(data, at) as usize).saturating_mul(2);
    utf16(data.get(at + 4..).and_then(|rest| rest.get(..length)).unwrap_or_default())
}

/// Visits the type and data of each record of a part.
fn walk(package: &mut Package, part: &str, mut visit: impl FnMut(u32, &[u8])) {
    package.read(part, &mut |source, _| {
        let (mut source, mut data) = (BufReader::new(source), Vec::new());
        while !source.fill_buf().map_err(Failure::damaged)?.is_empty() {
            let (kind, size) = (varint(&mut source)?, varint(&mut source)?);
            if u64::from(size) > MAX_PIECE_BYTES {
                return Err(piece_too_long());
            }
            data.resize(size as usize, 0);
            source.read_exact(&mut data).map_err(Failure::damaged)?;
            visit(kind, &data);
        }
        Ok(())
    });
}

fn varint(source: &mut impl Read) -> Result<u32, Failure> {
    let (mut value, mut byte) = (0, [0]);
    for shift in [0, 7, 14, 21] {
        source.read_exact(&mut byte).map_err(Failure::damaged)?;
        value |= u32::from(byte[0] & 0x7f) << shift;
        if byte[0] < 0x80 {
            break;
        }
    }
    Ok(value)
}
