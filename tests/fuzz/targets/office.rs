//! Word, PowerPoint, Excel and Hangul documents, and the ZIP reader of exports.
//!
//! An input holds the parts, which are packed here: a mutation of a packed file would only break its checksum.
#![no_main]

use std::io::{Cursor, Read, Write};

use autorag_archive::{
    Archive,
    testing::{stored_zip, zip},
};
use autorag_fuzz::{files, first_line, folder_of};
use autorag_sdk::extractor::File;
use fuzzed_office::Office;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (parser, bytes) = first_line(input);
    let (damage, parts): (Vec<_>, Vec<_>) = files(bytes).into_iter().partition(|(name, _)| *name == "damage");
    let damage = damage.first().map_or(&[][..], |(_, edits)| edits);
    match parser {
        "package" => extract(damaged(stored_zip(parts), damage)),
        "hwp" => extract(hwp(bytes)),
        "zip" => export(&damaged(zip(parts), damage)),
        _ => {}
    }
});

/// Each three bytes of `edits` are an offset and what to write there. One left over cuts the file short.
fn damaged(mut file: Vec<u8>, edits: &[u8]) -> Vec<u8> {
    let (edits, rest) = edits.as_chunks();
    for &[low, high, byte] in edits {
        let offset = usize::from(u16::from_le_bytes([low, high])) % file.len();
        file[offset] = byte;
    }
    if let [cut] = rest {
        file.truncate(file.len() * usize::from(*cut) / 256);
    }
    file
}

/// An uncompressed HWP 5 file, with these records as its shapes and as its body.
fn hwp(records: &[u8]) -> Vec<u8> {
    let mut header = [0; 256];
    header[..17].copy_from_slice(b"HWP Document File");
    let mut file = cfb::CompoundFile::create_with_version(cfb::Version::V3, Cursor::new(Vec::new())).unwrap();
    file.create_storage("BodyText").unwrap();
    for (name, content) in [("FileHeader", &header[..]), ("DocInfo", records), ("BodyText/Section0", records)] {
        file.create_stream(name).unwrap().write_all(content).unwrap();
    }
    file.into_inner().into_inner()
}

/// A file gives text or says why not.
fn extract(file: Vec<u8>) {
    match File::new("file", file).extract::<Office>() {
        Ok(extraction) => assert!(extraction.sections().iter().all(|section| !section.text.trim().is_empty())),
        Err(failure) => assert!(!failure.detail.is_empty()),
    }
}

/// An entry yields just what it declares, or fails.
fn export(file: &[u8]) {
    let folder = folder_of(&[("export.zip", file)]);
    let Ok(archive) = Archive::open(folder.path().join("export.zip").to_str().unwrap()) else { return };
    for entry in archive.expand(|_| true).without_top_folders().entries() {
        let mut content = Vec::new();
        let is_whole = entry.open().is_ok_and(|mut stream| stream.read_to_end(&mut content).is_ok());
        assert!(if is_whole { content.len() as u64 == entry.size } else { content.len() as u64 <= entry.size });
    }
}
