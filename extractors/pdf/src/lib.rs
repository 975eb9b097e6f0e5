//! Extracts the text of a PDF. hayro reads the file's objects; nothing is drawn, so images and outlines stay packed.

mod content;
mod font;
mod layout;
mod lines;
mod matrix;
mod notes;
mod streams;
#[cfg(test)]
mod tests;

use autorag_sdk::export_extractor;
use autorag_sdk::extractor::{Extraction, Extractor, Failure, File, Location};
use hayro_syntax::LoadPdfError;
use memchr::memmem;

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
        let mut extraction = Extraction::default();
        if is_cut_off(&bytes) {
            extraction.lose(Failure::damaged("the end of the file is missing"));
        }
        let pdf = hayro_syntax::Pdf::new(bytes).map_err(|error| match error {
            LoadPdfError::Decryption(error) => Failure::encrypted(error),
            _ => Failure::damaged("no page can be found"),
        })?;
        extraction.set_title(&notes::title(&pdf).unwrap_or_default());

        let mut reader = content::Reader::default();
        let mut pages = Vec::new();
        for (number, page) in (1u32..).zip(pdf.pages().iter()) {
            let (lines, loss) = reader.read_page(page);
            if let Some(loss) = loss {
                extraction.lose(loss.at(format_args!("page {number}")));
            }
            pages.push((lines, notes::of_page(page)));
        }
        // A few such pages may be a cover, or slides with a background image.
        if reader.stamped_images == pages.len() && !pages.is_empty() {
            extraction.lose(Failure::no_text("each page is an image, with no more text than a stamp"));
        }

        let body_size = layout::body_size(pages.iter().flat_map(|(lines, _)| lines));
        for (number, (lines, notes)) in (1..).zip(pages) {
            let text = layout::page_text(lines, body_size) + &notes;
            extraction.push(Some(Location::Page(number)), text.trim_start());
        }
        Ok(extraction)
    }
}

export_extractor!(Pdf);

/// Each revision of a file ends with a marker. Junk may follow the last one, but no object.
fn is_cut_off(bytes: &[u8]) -> bool {
    memmem::rfind(bytes, b"%%EOF").is_none_or(|marker| memmem::find(&bytes[marker..], b" obj").is_some())
}
