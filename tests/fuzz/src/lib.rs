//! What the fuzz targets share.
//!
//! An input's first line chooses the parser. Where that reads several files, each starts at a line `@@ its/name`.

use std::{
    fs,
    path::{Component, Path},
};

use autorag_model::manifest::Manifest;
use autorag_sdk::{
    Connector, Timestamp,
    testing::{Host, Receipt},
};
use memchr::memmem;
use tempfile::TempDir;

/// The first line, and the rest.
pub fn first_line(input: &[u8]) -> (&str, &[u8]) {
    let (line, rest) = memchr::memchr(b'\n', input).map_or((input, &[][..]), |end| (&input[..end], &input[end + 1..]));
    (str::from_utf8(line).unwrap_or_default(), rest)
}

/// The names and contents of an input's files.
pub fn files(input: &[u8]) -> Vec<(&str, &[u8])> {
    let Some(mut rest) = input.strip_prefix(b"@@ ") else { return Vec::new() };
    let mut files = Vec::new();
    while let Some(end) = memmem::find(rest, b"\n@@ ") {
        files.push(first_line(&rest[..end]));
        rest = &rest[end + 4..];
    }
    files.push(first_line(rest));
    files
}

/// A scratch folder with those of the files whose names stay inside it, and which the system accepts.
pub fn folder_of(files: &[(&str, &[u8])]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, content) in files {
        if Path::new(name).components().all(|part| matches!(part, Component::Normal(_))) {
            let path = folder.path().join(name);
            let _ = fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(&path, content));
        }
    }
    folder
}

/// Refreshes a source that does not change. Asserts that each failure has a hint, that a second refresh changes
/// nothing, and that a forced one reads the same.
pub fn check_refreshes<C: Connector>(host: &mut Host<C>) -> Receipt {
    host.set_now(Timestamp::from_seconds(1_800_000_000));
    let (receipt, first) = (host.refresh(), contents(host));
    if !receipt.complete() {
        let manifest = Manifest::parse(C::MANIFEST).unwrap();
        let failures = receipt.errors.iter().filter_map(|error| error.reason.as_ref());
        for reason in failures.chain(receipt.unread.keys()) {
            assert!(manifest.hint(reason).is_some(), "`{reason}` has no hint");
        }
    }
    assert!(first.iter().all(|(id, ..)| !id.is_empty()), "a document has no id");
    host.refresh();
    assert_eq!(contents(host), first, "a second refresh differs");
    host.force();
    assert_eq!(contents(host), first, "a forced refresh differs");
    receipt
}

/// The id, title, text and scopes of each stored document.
pub fn contents<C: Connector>(host: &Host<C>) -> Vec<(String, String, String, Vec<autorag_sdk::Scope>)> {
    host.documents().into_iter().map(|it| (it.id, it.title, it.text, it.placement.scopes)).collect()
}
