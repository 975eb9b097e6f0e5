//! Extracts Word, PowerPoint, Excel and Hangul documents. The content alone decides which one a file is.

mod flow;
mod hangul;
mod limits;
mod ooxml;
mod package;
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
        match file.bytes.as_slice() {
            [b'P', b'K', 3, 4, ..] => read_zip(&file.bytes),
            [0xd0, 0xcf, 0x11, 0xe0, ..] => read_compound_file(&file),
            bytes if bytes.starts_with(hangul::SIGNATURE) => {
                Err(Failure::unsupported("HWP 3; save it as HWP 5 or HWPX"))
            }
            _ => Err(Failure::unsupported("neither a ZIP nor a compound file")),
        }
    }
}

export_extractor!(Office);

fn read_zip(bytes: &[u8]) -> Result<Extraction, Failure> {
    let mut package = Package::open(bytes);
    if package.has("contents/header.xml") || package.has("contents/section0.xml") {
        hangul::hwpx::read(&mut package)?;
    } else {
        ooxml::read(&mut package)?;
    }
    Ok(package.extraction)
}

fn read_compound_file(file: &File) -> Result<Extraction, Failure> {
    let mut compound = CompoundFile::open(Cursor::new(file.bytes.as_slice())).map_err(|error| {
        let is_hangul = memmem::find(&file.bytes, hangul::SIGNATURE).is_some() || file.extension() == "hwp";
        if is_hangul { Failure::damaged(error) } else { Failure::unsupported(error) }
    })?;
    if compound.is_stream("FileHeader") {
        hangul::hwp::read(&mut compound)
    } else if compound.is_stream("EncryptedPackage") {
        Err(Failure::encrypted("the document needs a password"))
    } else {
        Err(Failure::unsupported("a compound file other than HWP 5; save doc, xls and ppt as docx, xlsx and pptx"))
    }
}
