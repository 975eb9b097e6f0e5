//! Text that lies outside the pages' content: the title, comments, links and the values of form fields.

use std::collections::HashSet;

use autorag_sdk::extractor::is_made_up_title;
use hayro_syntax::object::{Array, Dict, Name, String as PdfString};
use hayro_syntax::{Pdf, page::Page};

const HIDDEN_ANNOTATION: u32 = 1 << 1;
const PASSWORD_FIELD: u32 = 1 << 13;
/// A longer page is not searched for the addresses that it spells out.
const MAX_SEARCHED_BYTES: usize = 32 << 10;

/// The title, unless it is one that a program made up.
pub fn title(pdf: &Pdf) -> Option<String> {
    Some(text_string(pdf.metadata().title.as_deref()?)).filter(|title| !is_made_up_title(title))
}

/// The page's comments and field values, and the addresses that its text does not spell out, each after a blank line.
pub fn of_page(page: &Page, page_text: &str) -> String {
    let annotations = page.raw().get::<Array>(b"Annots").unwrap_or_default();
    let mut seen = HashSet::new();
    let mut is_new = |link: &String| {
        let address = link.split_once(':').map_or("", |(_, address)| address.trim_matches('/'));
        seen.insert(link.clone()) && (page_text.len() > MAX_SEARCHED_BYTES || !page_text.contains(address))
    };
    let texts = annotations
        .filter_iter::<Dict>()
        .filter_map(|it| annotation_text(&it).or_else(|| link(&it).filter(&mut is_new)));
    texts
        .filter(|text| !text.trim().is_empty())
        .map(|text| format!("\n\n{}", text.trim().replace('\r', "\n")))
        .collect()
}

fn link(annotation: &Dict) -> Option<String> {
    let address = text_string(annotation.get::<Dict>(b"A")?.get::<PdfString>(b"URI")?.as_bytes());
    ["http", "ftp:", "mailto:", "tel:"].iter().any(|scheme| address.starts_with(scheme)).then_some(address)
}

fn annotation_text(annotation: &Dict) -> Option<String> {
    let has_flag = |dict: &Dict, key: &[u8], flag: u32| dict.get::<u32>(key).is_some_and(|flags| flags & flag != 0);
    if has_flag(annotation, b"F", HIDDEN_ANNOTATION) {
        return None;
    }
    let text = match &*annotation.get::<Name>(b"Subtype")? {
        b"Link" | b"Popup" => return None,
        b"Widget" => {
            let field = if annotation.contains_key(b"V") { annotation.clone() } else { annotation.get(b"Parent")? };
            field.get::<PdfString>(b"V").filter(|_| !has_flag(&field, b"Ff", PASSWORD_FIELD))?
        }
        _ => annotation.get::<PdfString>(b"Contents")?,
    };
    Some(text_string(text.as_bytes()))
}

/// Decodes a string that is meant for people: Unicode after a byte-order mark, else PDFDocEncoding.
pub fn text_string(bytes: &[u8]) -> String {
    /// Where PDFDocEncoding differs from Latin-1, from 0x80 on.
    const HIGH: &str = "•†‡…—–ƒ⁄‹›−‰„“”‘’‚™ﬁﬂŁŒŠŸŽıłœšž\u{fffd}€";
    let utf16 = |rest: &[u8], read: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&rest.as_chunks().0.iter().copied().map(read).collect::<Vec<_>>())
    };
    let high = |byte: u8| HIGH.chars().nth(byte.checked_sub(0x80)?.into());
    match bytes {
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        // Some writers use UTF-8 without the mark, and other text hardly ever passes for it.
        _ => match str::from_utf8(bytes) {
            Ok(text) => text.trim_start_matches('\u{feff}').to_owned(),
            Err(_) => bytes.iter().map(|byte| high(*byte).unwrap_or(char::from(*byte))).collect(),
        },
    }
}
