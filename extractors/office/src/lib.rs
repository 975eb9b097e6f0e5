//! Extracts the documents of office suites, and e-books. The content alone decides which format a file is in.

mod binary;
mod epub;
mod flow;
mod hangul;
mod inline;
mod limits;
mod linear;
mod numbers;
mod ooxml;
mod opendocument;
mod package;
mod rtf;
#[cfg(test)]
mod tests;
mod xml;

use std::io::Cursor;

use autorag_sdk::export_extractor;
use autorag_sdk::extractor::{Extraction, Extractor, Failure, File};
use cfb::CompoundFile;
use memchr::memmem;

use package::Package;

/// The extractor.
pub struct Office;

impl Extractor for Office {
    const MANIFEST: &str = include_str!("../manifest.json");

    fn extract(file: File) -> Result<Extraction, Failure> {
        let start = &file.bytes[..file.bytes.len().min(1024)];
        match start.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(start).trim_ascii_start() {
            [b'P', b'K', 3, 4, ..] => read_zip(&file),
            [0xd0, 0xcf, 0x11, 0xe0, ..] => read_compound_file(&file),
            start if start.starts_with(b"{\\rtf") => Ok(rtf::read(&file)),
            start if start.starts_with(hangul::SIGNATURE) => {
                Err(Failure::unsupported("HWP 3; save it as HWP 5 or HWPX"))
            }
            [b'<', ..] if memmem::find(start, b"<office:document").is_some() => {
                let mut package = Package::of_part(opendocument::CONTENT, &file.bytes, file.budget);
                opendocument::read(&mut package).map(|()| package.extraction)
            }
            _ => Err(Failure::unsupported("no office document")),
        }
    }
}

export_extractor!(Office);

fn read_zip(file: &File) -> Result<Extraction, Failure> {
    let mut package = Package::open(&file.bytes, file.budget);
    if package.has("contents/header.xml") || package.has("contents/section0.xml") {
        hangul::hwpx::read(&mut package)?;
    } else if package.has(opendocument::CONTENT) && (package.has("mimetype") || package.has(package::MANIFEST)) {
        opendocument::read(&mut package)?;
    } else if package.has(epub::CONTAINER) {
        epub::read(&mut package)?;
    } else if package.has("mimetype") && !package.is_whole() {
        return Err(Failure::damaged("the document is cut off"));
    } else {
        ooxml::read(&mut package)?;
    }
    Ok(package.extraction)
}

fn read_compound_file(file: &File) -> Result<Extraction, Failure> {
    let mut compound = CompoundFile::open(Cursor::new(file.bytes.as_slice())).map_err(|error| {
        let is_ours = memmem::find(&file.bytes, hangul::SIGNATURE).is_some()
            || ["doc", "dot", "hwp", "pot", "pps", "ppt", "xls", "xlt"].contains(&file.extension().as_str());
        if is_ours { Failure::damaged(error) } else { Failure::unsupported(error) }
    })?;
    if compound.is_stream("FileHeader") {
        hangul::hwp::read(&mut compound)
    } else if compound.is_stream("EncryptedPackage") {
        Err(Failure::encrypted("the document needs a password"))
    } else {
        binary::read(&mut compound, file.budget)
    }
}
