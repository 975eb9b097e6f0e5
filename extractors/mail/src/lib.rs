//! Extracts mail that is a file or lies within one, and what mail programs wrap their messages in.

mod mime;
mod signed;
#[cfg(test)]
mod tests;
mod tnef;

use autorag_outlook::{is_compound_file, msg_to_mime};
use autorag_sdk::export_extractor;
use autorag_sdk::extractor::{Extraction, Extractor, Failure, File};

/// The extractor.
pub struct MailFile;

impl Extractor for MailFile {
    const MANIFEST: &str = include_str!("../manifest.json");

    fn extract(file: File) -> Result<Extraction, Failure> {
        let mut extraction = Extraction::within(file.budget);
        match file.bytes.as_slice() {
            bytes if bytes.starts_with(tnef::SIGNATURE) => tnef::read(bytes, &mut extraction),
            bytes if signed::is_cms(bytes) => match signed::content(bytes)? {
                content if mime::is_message(&content) => mime::read(&content, &mut extraction),
                // As in `contract.pdf.p7m`.
                content => extraction.attach(file.name.rsplit_once('.').map_or("", |(stem, _)| stem), "", &*content),
            },
            // Other programs' files have the same signature.
            bytes if is_compound_file(bytes) && !matches!(&*file.extension(), "doc" | "xls") => {
                read_msg(bytes, &mut extraction)?
            }
            bytes if mime::is_message(bytes) => mime::read(bytes, &mut extraction),
            _ => return Err(Failure::unsupported("no mail")),
        }
        Ok(extraction)
    }
}

export_extractor!(MailFile);

fn read_msg(bytes: &[u8], extraction: &mut Extraction) -> Result<(), Failure> {
    // A file may name the same bytes again and again, and a packed body unpacks to nine times its size.
    let item = msg_to_mime(bytes, bytes.len() + (16 << 20)).map_err(Failure::damaged)?;
    mime::read(&item.bytes, extraction);
    if item.is_cut {
        extraction.lose(Failure::too_large("it unpacks to far more than its size"));
    } else if item.is_damaged {
        extraction.lose(Failure::damaged("a part of it cannot be read"));
    }
    Ok(())
}
