//! Objects that are embedded with OLE. Each goes to the host as a file of its own.

use std::io::{self, Cursor};
use std::path::{Path, PathBuf};

use autorag_sdk::extractor::{Extraction, Failure};
use autorag_sdk::text;
use cfb::{CompoundFile, Version};

use super::{Compound, long, slice, stream};

/// What an object is called that has no name.
pub const UNNAMED: &str = "embedded object";

/// The streams by which an object is known to be a document, and its extension.
const DOCUMENTS: [(&str, &str); 3] = [("WordDocument", "doc"), ("Workbook", "xls"), ("PowerPoint Document", "ppt")];

/// Hands over the objects of a Word or Excel file. Equations and controls are no files.
pub fn attach_all(file: &mut Compound, extraction: &mut Extraction) {
    let of_excel = file.read_root_storage().filter(|entry| entry.name().starts_with("MBD"));
    let entries = file.read_storage("ObjectPool").into_iter().flatten().chain(of_excel);
    let storages: Vec<PathBuf> = entries.filter(|entry| entry.is_storage()).map(|it| it.path().to_owned()).collect();
    for storage in storages {
        let Some((_, extension)) = DOCUMENTS.iter().find(|(name, _)| file.is_stream(storage.join(name))) else {
            unwrap(file, &storage, extraction);
            continue;
        };
        let name = format!("{UNNAMED}.{extension}");
        match copy(file, &storage) {
            Ok(bytes) => extraction.attach(name, "", &*bytes),
            Err(error) => extraction.attach_unread(name, Failure::damaged(error)),
        }
    }
}

/// Hands over the file that a storage only wraps, and answers whether it is of that kind.
pub fn unwrap(file: &mut Compound, storage: &Path, extraction: &mut Extraction) -> bool {
    // Any file; a newer Office document; an OpenDocument; a PDF.
    let wrappers = ["\u{1}Ole10Native", "Package", "package_stream", "CONTENTS"];
    let Some(wrapper) = wrappers.into_iter().find(|name| file.is_stream(storage.join(name))) else { return false };
    match stream(file, storage.join(wrapper)) {
        Ok(bytes) if wrapper == wrappers[0] => attach_native(bytes.get(4..).unwrap_or_default(), extraction),
        Ok(bytes) if wrapper == "CONTENTS" && !bytes.starts_with(b"%PDF") => return false,
        Ok(bytes) => extraction.attach(UNNAMED, "", &*bytes),
        Err(failure) => extraction.attach_unread(UNNAMED, failure),
    }
    true
}

/// Hands over an object as RTF holds it: a header, three names, and its data.
pub fn attach_from_rtf(object: &[u8], extraction: &mut Extraction) {
    let data = (0..3).try_fold(object.get(8..).unwrap_or_default(), |rest, _| Some(counted(rest)?.1));
    if let Some((data, _)) = data.and_then(counted) {
        attach_native(data, extraction);
    }
}

fn attach_native(data: &[u8], extraction: &mut Extraction) {
    match packaged(data) {
        Some((name, content)) => extraction.attach(text::decode(name, None), "", content),
        None => extraction.attach(UNNAMED, "", data),
    }
}

/// The name and content of a file that was dragged into a document.
fn packaged(data: &[u8]) -> Option<(&[u8], &[u8])> {
    let mut pieces = data.strip_prefix(&[2, 0])?.splitn(3, |byte| *byte == 0);
    let (name, _path, rest) = (pieces.next()?, pieces.next()?, pieces.next()?);
    let (_temporary_path, rest) = counted(rest.get(4..)?)?;
    Some((name, counted(rest)?.0))
}

/// The bytes that a length stands before, and those after them.
fn counted(data: &[u8]) -> Option<(&[u8], &[u8])> {
    let bytes = slice(data, 4, long(data, 0))?;
    Some((bytes, &data[4 + bytes.len()..]))
}

/// A storage as a compound file of its own.
fn copy(file: &mut Compound, storage: &Path) -> io::Result<Vec<u8>> {
    let mut copy = CompoundFile::create_with_version(Version::V3, Cursor::new(Vec::new()))?;
    for entry in file.walk_storage(storage)?.skip(1).collect::<Vec<_>>() {
        let path = entry.path().strip_prefix(storage).map_err(io::Error::other)?;
        if entry.is_stream() {
            io::copy(&mut file.open_stream(entry.path())?, &mut copy.create_stream(path)?)?;
        } else {
            copy.create_storage(path)?;
        }
    }
    Ok(copy.into_inner().into_inner())
}
