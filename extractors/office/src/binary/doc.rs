//! Word 97 to 2003, and the plain text of Word 6 and 95. [MS-DOC] describes it.
//!
//! The text lies in pieces anywhere in the main stream. In order, they give the body and then the footnotes, headers,
//! comments, endnotes and text boxes.

use autorag_sdk::extractor::{Extraction, Failure};
use autorag_sdk::text;
use encoding_rs::WINDOWS_1252;

use super::doc_properties::{Properties, Runs};
use super::{Compound, long, slice, stream, utf16, word};
use crate::inline::MAX_INSTRUCTION_BYTES;
use crate::limits::{MAX_TEXT_BYTES, too_much_text};
use crate::linear::Linear;

// Offsets in the header.
const VERSION: usize = 0x02;
const FLAGS: usize = 0x0a;
const OLD_TEXT: usize = 0x18;
const CHARACTER_RUNS: usize = 0xfa;
const PARAGRAPH_RUNS: usize = 0x102;
const PIECES: usize = 0x1a2;

const WORD_97: u16 = 0xc0;
const ENCRYPTED: u16 = 0x100;
const SECOND_TABLE: u16 = 0x200;
/// Set in the offset of a piece that has one byte for each character.
const NARROW: u32 = 1 << 30;

pub fn read(file: &mut Compound, extraction: &mut Extraction) -> Result<(), Failure> {
    let main = stream(file, "WordDocument")?;
    if word(&main, 0) >> 8 != 0xa5 {
        return Err(Failure::damaged("the document has no header"));
    }
    if word(&main, FLAGS) & ENCRYPTED != 0 {
        return Err(Failure::encrypted("the document needs a password"));
    }
    let mut body = Body::default();
    if word(&main, VERSION) < WORD_97 {
        let bytes = main.get(long(&main, OLD_TEXT) as usize..long(&main, OLD_TEXT + 4) as usize);
        for character in text::decode(bytes.ok_or(Failure::damaged("the text is missing"))?, None).chars() {
            body.put(character, Properties::default(), Properties::default);
        }
    } else {
        let table = stream(file, if word(&main, FLAGS) & SECOND_TABLE == 0 { "0Table" } else { "1Table" })?;
        if let Err(failure) = read_pieces(&main, &table, &mut body) {
            extraction.lose(failure);
        }
    }
    body.text.finish().end_section(None, extraction);
    Ok(())
}

fn read_pieces(main: &[u8], table: &[u8], body: &mut Body) -> Result<(), Failure> {
    let in_table = |at| slice(table, long(main, at), long(main, at + 4)).unwrap_or_default();
    let characters = Runs::of_characters(main, in_table(CHARACTER_RUNS));
    let paragraphs = Runs::of_paragraphs(main, in_table(PARAGRAPH_RUNS));
    let mut list = in_table(PIECES);
    while list.first() == Some(&1) {
        list = list.get(3 + usize::from(word(list, 1))..).unwrap_or_default();
    }
    let list = slice(list, 5, long(list, 1)).ok_or(Failure::damaged("the list of pieces is missing"))?;
    let count = list.len().saturating_sub(4) / 12;
    let mut total = 0;
    for index in 0..count {
        let length = long(list, 4 * index + 4).saturating_sub(long(list, 4 * index));
        let offset = long(list, 4 * (count + 1) + 8 * index + 2);
        let (mut offset, width) = if offset & NARROW == 0 { (offset, 2) } else { ((offset & !NARROW) / 2, 1) };
        let bytes = slice(main, offset, length.saturating_mul(width)).ok_or(Failure::damaged("a piece is missing"))?;
        total += length as usize;
        if total > MAX_TEXT_BYTES {
            return Err(too_much_text());
        }
        let text =
            if width == 2 { utf16(bytes) } else { WINDOWS_1252.decode_without_bom_handling(bytes).0.into_owned() };
        for character in text.chars() {
            body.put(character, characters.at(offset), || paragraphs.at(offset));
            offset += width * character.len_utf16() as u32;
        }
    }
    Ok(())
}

#[derive(Default)]
struct Body {
    text: Linear,
    /// For each open field, its instruction until its result begins.
    fields: Vec<Option<String>>,
}

impl Body {
    /// A paragraph's properties are those at the mark that ends it.
    fn put(&mut self, character: char, own: Properties, paragraph: impl Fn() -> Properties) {
        let shown = match character {
            '\u{7}' if paragraph().ends_row => return self.text.end_row(),
            '\u{7}' => return self.text.end_cell(),
            _ if own.is_deleted => return,
            '\r' | '\u{c}' => {
                let Properties { heading, is_in_table, .. } = paragraph();
                return self.text.end_paragraph(heading.into(), is_in_table);
            }
            '\u{13}' => return self.fields.push(Some(String::new())),
            '\u{14}' | '\u{15}' => {
                self.text.inline.field(&self.fields.last_mut().and_then(Option::take).unwrap_or_default());
                self.fields.pop_if(|_| character == '\u{15}');
                return;
            }
            '\u{b}' | '\u{e}' => '\n',
            '\u{1e}' => '-',
            '\t' | ' '.. => character,
            _ => return,
        };
        match self.fields.last_mut() {
            Some(Some(instruction)) if instruction.len() < MAX_INSTRUCTION_BYTES => instruction.push(shown),
            Some(Some(_)) => {}
            _ => self.text.inline.write(shown.encode_utf8(&mut [0; 4]), own.is_raised),
        }
    }
}
