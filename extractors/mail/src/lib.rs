//! Extracts mail that is a file or lies within one, and what mail programs wrap their messages in.

mod mime;
mod signed;
#[cfg(test)]
mod tests;
mod tnef;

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
            bytes if mime::is_message(bytes) => mime::read(bytes, &mut extraction),
            _ => return Err(Failure::unsupported("no mail")),
        }
        Ok(extraction)
    }
}

export_extractor!(MailFile);
