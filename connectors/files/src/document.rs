//! A file as a document. Only its scope depends on the path that it was found under, since paths may overlap.

use autorag_sdk::{Blob, Document, Result, files::Entry};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};

const ESCAPED_IN_URL: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b':').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// The host gives a byte of a name that is not UTF-8 as this private-use character plus its value.
const RAW_BYTES: u32 = 0x10_FE00;

pub fn read<'a>(path: &str, entry: &Entry, folders: impl Iterator<Item = &'a str>) -> Result<Document> {
    let file = Blob::read(path)?;
    let fingerprint = Blob::fingerprint(&file.bytes, entry.size);
    let mut document = Document::from_file(path, file).origin(fingerprint, path);
    document.updated = entry.modified;
    Ok(document
        .scope(std::iter::once("folders").chain(folders))
        .labels(entry.extension())
        .url(link(path))
        .metadata("path", path)
        .metadata("size", entry.size))
}

fn link(path: &str) -> String {
    let mut bytes = Vec::with_capacity(path.len());
    for character in path.trim_start_matches('/').chars() {
        match u32::from(character).checked_sub(RAW_BYTES) {
            Some(byte @ 0x80..=0xFF) => bytes.push(byte as u8),
            _ => bytes.extend(character.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    format!("file:///{}", percent_encode(&bytes, ESCAPED_IN_URL))
}

#[test]
fn a_link_opens_the_very_bytes_of_the_name() {
    assert_eq!(link("/a b/#1 \u{10FEB8}é.pdf"), "file:///a%20b/%231%20%B8%C3%A9.pdf");
    assert_eq!(link("C:/Users/a.pdf"), "file:///C:/Users/a.pdf");
}
