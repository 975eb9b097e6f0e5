//! Extracts the text of a PDF. hayro reads the file's objects. Images stay packed, unless OCR asks for a page.

mod attachments;
mod canvas;
mod content;
mod font;
mod hyphens;
mod layout;
mod lines;
mod matrix;
mod notes;
mod streams;
#[cfg(test)]
mod tests;
mod tracking;

use autorag_sdk::export_extractor;
use autorag_sdk::extractor::{Extraction, Extractor, Failure, File, Location, Picture};
use hayro_syntax::LoadPdfError;
use memchr::memmem;

use crate::content::PageKind;

/// Viewers allow this much junk before the header.
const HEADER_WINDOW: usize = 1024;

/// The extractor.
pub struct Pdf;

impl Extractor for Pdf {
    const MANIFEST: &str = include_str!("../manifest.json");

    fn extract(file: File) -> Result<Extraction, Failure> {
        let bytes = file.bytes;
        if memmem::find(&bytes[..bytes.len().min(HEADER_WINDOW)], b"%PDF-").is_none() {
            return Err(Failure::unsupported("no PDF header"));
        }
        let mut extraction = Extraction::within(file.budget);
        if is_cut_off(&bytes) {
            extraction.lose(Failure::damaged("the end of the file is missing"));
        }
        let pdf = open(bytes)?;
        extraction.set_title(&notes::title(&pdf).unwrap_or_default());

        let mut reader = content::Reader::default();
        let (mut pages, mut kinds) = (Vec::new(), Vec::new());
        for (number, page) in (1u32..).zip(pdf.pages().iter()) {
            let (lines, kind, loss) = reader.read_page(page);
            if let Some(loss) = loss {
                extraction.lose(loss.at(format_args!("page {number}")));
            }
            pages.push(lines);
            kinds.push(kind);
        }
        // Among pages of text, an image with a stamp is a cover, or a slide with a background.
        let has_text = kinds.contains(&PageKind::Text);
        for (number, kind) in (1..).zip(kinds) {
            if kind == PageKind::Image || kind == PageKind::StampedImage && !has_text {
                extraction.add_scan(Some(number));
            }
        }

        let body_size = layout::body_size(pages.iter().flatten());
        let mut texts: Vec<String> = pages.into_iter().map(|lines| layout::page_text(lines, body_size)).collect();
        hyphens::join_broken_words(&mut texts);
        for ((number, text), page) in (1..).zip(texts).zip(pdf.pages().iter()) {
            let notes = notes::of_page(page, &text);
            extraction.push(Some(Location::Page(number)), (text + &notes).trim_start());
        }
        attachments::attach_all(&pdf, &mut extraction);
        Ok(extraction)
    }

    fn picture(bytes: Vec<u8>, page: Option<u32>) -> Result<Picture, Failure> {
        let pdf = open(bytes)?;
        let page = page.and_then(|number| pdf.pages().get(number.checked_sub(1)? as usize));
        content::Reader::default().draw_page(page.ok_or(Failure::damaged("the page is missing"))?)
    }
}

export_extractor!(Pdf);

fn open(bytes: Vec<u8>) -> Result<hayro_syntax::Pdf, Failure> {
    hayro_syntax::Pdf::new(bytes).map_err(|error| match error {
        LoadPdfError::Decryption(error) => Failure::encrypted(error),
        _ => Failure::damaged("no page can be found"),
    })
}

/// Each revision of a file ends with a marker. Junk may follow the last one, but no object.
fn is_cut_off(bytes: &[u8]) -> bool {
    memmem::rfind(bytes, b"%%EOF").is_none_or(|marker| memmem::find(&bytes[marker..], b" obj").is_some())
}
