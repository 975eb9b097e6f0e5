//! ZIP archives.

use std::io::Cursor;

use autorag_sdk::extractor::{Extraction, Failure};
use autorag_sdk::text;
use zip::{ZipArchive, read::read_zipfile_from_stream, result::ZipError};

use crate::attach;

/// A ZIP with one of these is a document or a program, whose parts mean nothing to a reader.
const MARKS_OF_PACKAGES: [&str; 10] = [
    "[content_types].xml",
    "_rels/.rels",
    "androidmanifest.xml",
    "contents/section0.xml",
    "index/document.iwa",
    "meta-inf/manifest.mf",
    "mimetype",
    "ppt/presentation.xml",
    "word/document.xml",
    "xl/workbook.xml",
];

pub fn read(bytes: &[u8], extraction: &mut Extraction) -> Result<(), Failure> {
    // In a file that is cut off, the last directory may be that of an archive inside it.
    let Some(mut archive) = ZipArchive::new(Cursor::new(bytes)).ok().filter(|archive| archive.offset() == 0) else {
        return salvage(bytes, extraction);
    };
    let names: Vec<Vec<u8>> = archive.file_names_raw().map(<[u8]>::to_vec).collect();
    names.iter().try_for_each(|name| refuse_package(name))?;
    // Windows writes names in the system's own encoding, and one name is too short to tell which that is.
    let encoding = text::encoding_name(&names.join(&b'\n'), None);
    for (index, name) in names.iter().enumerate() {
        let name = text::decode(name, Some(encoding));
        if name.ends_with(['/', '\\']) {
            continue;
        }
        match archive.by_index(index) {
            Ok(entry) if entry.is_symlink() => {}
            entry => attach(&name, entry.as_ref().map_or(0, |entry| entry.size()), entry.map_err(failure), extraction),
        }
    }
    Ok(())
}

/// Reads from the front, as far as each file's own header tells its size.
fn salvage(mut bytes: &[u8], extraction: &mut Extraction) -> Result<(), Failure> {
    if !bytes.starts_with(b"PK\x03\x04") {
        return Err(Failure::unsupported("no ZIP archive"));
    }
    extraction.lose(Failure::damaged("the ZIP directory at the end of the file is missing"));
    while let Ok(Some(entry)) = read_zipfile_from_stream(&mut bytes) {
        refuse_package(entry.name_raw())?;
        if entry.is_file() {
            let name = text::decode(entry.name_raw(), None).into_owned();
            attach(&name, entry.size(), Ok(entry), extraction);
        }
    }
    Ok(())
}

fn refuse_package(name: &[u8]) -> Result<(), Failure> {
    if MARKS_OF_PACKAGES.iter().any(|mark| mark.as_bytes().eq_ignore_ascii_case(name)) {
        return Err(Failure::unsupported("a document or a program, and no archive"));
    }
    Ok(())
}

fn failure(error: ZipError) -> Failure {
    match error {
        ZipError::UnsupportedArchive(ZipError::PASSWORD_REQUIRED) => Failure::encrypted(error),
        ZipError::UnsupportedArchive(_) | ZipError::CompressionMethodNotSupported(_) => Failure::unsupported(error),
        _ => Failure::damaged(error),
    }
}
