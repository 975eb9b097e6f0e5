//! Office documents of every format, files that hold other files, and the ZIP reader of exports.
//!
//! An input holds the parts, which are packed here: a mutation of a packed file would only break its checksum.
#![no_main]

// By path, because the rest of that extractor is other crates' decoders.
#[path = "../../../extractors/image/src/orientation.rs"]
mod orientation;

use std::io::{Cursor, Read, Write};

use autorag_archive::{
    Archive,
    testing::{stored_zip, zip},
};
use autorag_fuzz::{files, first_line, folder_of};
use autorag_sdk::extractor::{Extractor, File, Picture};
use fuzzed_office::Office;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (parser, bytes) = first_line(input);
    let (damage, parts): (Vec<_>, Vec<_>) = files(bytes).into_iter().partition(|(name, _)| *name == "damage");
    let damage = damage.first().map_or(&[][..], |(_, edits)| edits);
    match parser {
        "package" => extract::<Office>(damaged(stored_zip(parts), damage)),
        "compound" => extract::<Office>(compound(&parts)),
        "hwp" => extract::<Office>(hwp(bytes)),
        "rtf" => extract::<Office>([b"{\\rtf1", bytes].concat()),
        "archive" => extract::<fuzzed_archive::Archive>(damaged(zip(parts), damage)),
        "packed" => extract::<fuzzed_archive::Archive>(bytes.to_vec()),
        "wrapped" => extract::<fuzzed_mail_file::MailFile>(bytes.to_vec()),
        "exif" => {
            assert_eq!(orientation::upright(Picture { width: 2, height: 3, shades: vec![0; 6] }, bytes).shades.len(), 6)
        }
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
    compound(&[("FileHeader", &header[..]), ("DocInfo", records), ("BodyText/Section0", records)])
}

/// A compound file with those of the streams whose names it can have.
fn compound(streams: &[(&str, &[u8])]) -> Vec<u8> {
    let is_valid = |name: &str| name.len() < 32 && !name.contains(['\\', ':', '!', '\0']);
    let mut file = cfb::CompoundFile::create_with_version(cfb::Version::V3, Cursor::new(Vec::new())).unwrap();
    for (name, content) in streams.iter().filter(|(name, _)| name.split('/').all(is_valid)) {
        let storage = name.rsplit_once('/').map_or("/", |(storage, _)| storage);
        let _ = file.create_storage_all(storage).and_then(|()| file.create_new_stream(name)?.write_all(content));
    }
    file.into_inner().into_inner()
}

/// A file gives text or says why not.
fn extract<E: Extractor>(file: Vec<u8>) {
    match File::new("file", file).extract::<E>() {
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
