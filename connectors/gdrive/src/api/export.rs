//! Docs, Sheets and Slides, which have no bytes of their own and are exported.

use autorag_sdk::{Blob, Document, files};

use super::model::File;

pub const GOOGLE_TYPES: &str = "application/vnd.google-apps.";
pub const WORKBOOK: &str = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet";
/// Drive puts only the first sheet into it.
pub const CSV: &str = "text/csv";

/// What a file is exported as. Google's other types have no text.
pub fn media_type(file: &File) -> Option<&'static str> {
    match file.mime_type.strip_prefix(GOOGLE_TYPES)? {
        "document" | "presentation" => Some("text/plain"),
        "spreadsheet" => Some(WORKBOOK),
        _ => None,
    }
}

pub fn document(file: &File, bytes: Vec<u8>) -> Document {
    if bytes.starts_with(b"PK\x03\x04") {
        return Document::from_file(&file.id, Blob::new(&file.name, WORKBOOK, bytes));
    }
    Document::new(&file.id, &file.name, files::decode(&bytes).replace("\r\n", "\n"))
}
