//! The attachments that Apple Mail keeps apart from a message.
//!
//! `Messages/17.partial.emlx` has an empty part for each, and the file is `Attachments/17/<part number>/<name>`.

use std::collections::HashSet;

use autorag_sdk::{Blob, Document, ErrorKind, Result, files};

use crate::volume::{Kind, Volume};

/// The folder of a message's attachments, if its name says that they lie apart.
pub fn attachments_folder(messages_folder: &str, name: &str) -> Option<String> {
    let number = name.strip_suffix(".partial.emlx")?;
    Some(format!("{}Attachments/{number}", messages_folder.strip_suffix("Messages")?))
}

/// The names of those messages in a folder that have such a folder. Mail may make it long after the message.
pub fn messages_with_attachments(volume: &Volume, messages_folder: &str) -> HashSet<String> {
    let folders =
        messages_folder.strip_suffix("Messages").and_then(|data| volume.list(&format!("{data}Attachments")).ok());
    folders.into_iter().flatten().map(|folder| format!("{}.partial.emlx", folder.name)).collect()
}

/// Replaces the document's empty attachments with the folder's files, and returns whether they fit into `room` bytes.
pub fn attach(document: &mut Document, volume: &Volume, folder: &str, mut room: u64) -> Result<bool> {
    let parts = match volume.list(folder) {
        // Mail has not downloaded them.
        Err(error) if error.kind == ErrorKind::NotFound => return Ok(true),
        parts => parts?,
    };
    let mut has_all = true;
    for part in parts.iter().filter(|part| part.kind == Kind::Folder) {
        let part = files::join(folder, &part.name);
        for file in volume.list(&part)?.iter().filter(|file| file.kind == Kind::File && file.name != ".DS_Store") {
            let blob = match Blob::unwanted(&file.name, "", Some(file.size), &[]) {
                Some(stand_in) => stand_in,
                None if file.size > room => {
                    has_all = false;
                    continue;
                }
                None => {
                    room -= file.size;
                    Blob::new(&file.name, "", volume.read(&files::join(&part, &file.name), file.size as usize)?)
                }
            };
            // The disk may spell the name in another way, so any empty part that is left will do.
            let empty = || document.attachments.iter().enumerate().filter(|(_, it)| it.whole && it.bytes.is_empty());
            match empty().find(|(_, it)| it.name == blob.name).or_else(|| empty().next()) {
                Some((index, _)) => document.attachments[index] = blob,
                None => document.attachments.push(blob),
            }
        }
    }
    Ok(has_all)
}
