//! Hands the host the files in ZIP, tar and gzip archives.

#[cfg(test)]
mod tests;
mod unzip;

use std::io::{self, Read};

use autorag_sdk::extractor::{Extraction, Extractor, Failure, File};
use autorag_sdk::{export_extractor, text};
use flate2::bufread::MultiGzDecoder;

const TAR_HEADER_BYTES: u64 = 512;
/// Passing over a file in a packed tar means unpacking it, so that has a limit too.
const MAX_UNPACKED_BYTES: u64 = 1 << 30;

/// Folders that only programs read. They would use up the budget.
const SKIPPED_FOLDERS: [&str; 5] = [".git", ".hg", ".svn", "__MACOSX", "node_modules"];

/// The extractor.
pub struct Archive;

impl Extractor for Archive {
    const MANIFEST: &str = include_str!("../manifest.json");

    fn extract(file: File) -> Result<Extraction, Failure> {
        let mut extraction = Extraction::within(file.budget);
        match file.bytes.as_slice() {
            bytes if is_tar(bytes) => untar(bytes, u64::MAX, &mut extraction),
            [b'P', b'K', ..] => unzip::read(&file.bytes, &mut extraction)?,
            [0x1f, 0x8b, ..] => gunzip(&file, &mut extraction)?,
            _ => return Err(Failure::unsupported("no ZIP, tar or gzip archive")),
        }
        Ok(extraction)
    }
}

export_extractor!(Archive);

fn is_tar(start: &[u8]) -> bool {
    start.get(257..262) == Some(b"ustar")
}

fn gunzip(file: &File, extraction: &mut Extraction) -> Result<(), Failure> {
    let (mut decoder, mut start) = (MultiGzDecoder::new(file.bytes.as_slice()), Vec::new());
    decoder.by_ref().take(TAR_HEADER_BYTES).read_to_end(&mut start).map_err(Failure::damaged)?;
    if is_tar(&start) {
        untar(start.chain(decoder), MAX_UNPACKED_BYTES.max(2 * file.budget.bytes), extraction);
        return Ok(());
    }
    // The name inside outlasts a renaming, so a credential file is still known by it.
    let stored =
        decoder.header().and_then(|header| header.filename()).map(|name| text::decode(name, None).into_owned());
    let stem = file.name.rsplit_once('.').map_or(&*file.name, |(stem, _)| stem);
    extraction.attach(stored.unwrap_or(stem.to_owned()), "", start.chain(decoder));
    Ok(())
}

fn untar(content: impl Read, max_bytes: u64, extraction: &mut Extraction) {
    let mut archive = tar::Archive::new(content.take(max_bytes));
    let outcome = archive.entries().and_then(|mut entries| {
        entries.try_for_each(|entry| {
            let entry = entry?;
            if entry.header().entry_type().is_file() {
                let name = text::decode(&entry.path_bytes(), None).into_owned();
                attach(&name, entry.size(), Ok(entry), extraction);
            }
            Ok::<_, io::Error>(())
        })
    });
    if archive.into_inner().limit() == 0 {
        extraction.lose(Failure::too_large(format_args!("it unpacks to over {} MiB", max_bytes >> 20)));
    } else if let Err(error) = outcome {
        extraction.lose(Failure::damaged(error));
    }
}

/// A file that says that it is too large is not unpacked, and leaves the budget to the others.
fn attach(path: &str, size: u64, content: Result<impl Read, Failure>, extraction: &mut Extraction) {
    let segments: Vec<&str> = path.split(['/', '\\']).filter(|segment| !matches!(*segment, "" | "." | "..")).collect();
    if segments.iter().any(|segment| SKIPPED_FOLDERS.contains(segment)) {
        return;
    }
    let name = segments.join("/");
    match content {
        Ok(_) if size > extraction.budget().bytes => {
            extraction.attach_unread(name, Failure::too_large("it unpacks to more than the host takes"));
        }
        Ok(content) => extraction.attach(name, "", content),
        Err(failure) => extraction.attach_unread(name, failure),
    }
}
