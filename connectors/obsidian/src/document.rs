//! A file as a document: its content, and what its place in the vault says of it.

use autorag_folder::composed;
use autorag_sdk::{
    Blob, Document, Error, Result,
    files::{self, Found},
    text,
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::{
    canvas,
    config::Config,
    format::Format,
    note,
    references::{Names, References},
};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub fn read(config: &Config, file: &Found) -> Result<Document> {
    if config.max_bytes_per_file.is_some_and(|limit| file.entry.size > limit) {
        return Err(Error::invalid_data(format!("it has {} bytes", file.entry.size)).reason("over-max-bytes"));
    }
    let mut document = match Format::of(&file.entry.name) {
        Some(format) => parse(file, format)?,
        None => {
            let blob = Blob::read(&file.path)?;
            let fingerprint = Blob::fingerprint(&blob.bytes, file.entry.size);
            Document::from_file("", blob).origin(fingerprint, &file.relative)
        }
    };
    document.updated = document.updated.or(file.entry.modified);
    let path = composed(&file.relative);
    Ok(document
        .scope(std::iter::once("folders").chain(file.folders()))
        .url(link(config.vault_name(), &path))
        .metadata("folder", path.rsplit_once('/').map_or("", |(folder, _)| folder))
        .metadata("path", path))
}

fn parse(file: &Found, format: Format) -> Result<Document> {
    let bytes = files::read(&file.path)?;
    if text::is_binary(&bytes, None) {
        return Err(Error::invalid_data("the file holds binary data").reason("not-text"));
    }
    let fingerprint = Blob::fingerprint(&bytes, bytes.len() as u64);
    let text = text::normalize_lines(text::decode(&bytes, None));
    let mut references = References::default();
    let mut document = match format {
        Format::Canvas => canvas::parse(&text, &mut references)?,
        Format::Note => note::parse(&text, &mut references),
    };

    let name = composed(file.entry.name.rsplit_once('.').map_or(&file.entry.name, |(stem, _)| stem));
    if document.title.is_empty() {
        document.title = name;
    } else if document.title != name {
        document.keywords.push(name);
    }
    let tags = references.tags.into_vec();
    Ok(document
        .origin(fingerprint, &file.relative)
        .labels(with_parents(&tags))
        .metadata("tags", tags)
        .metadata("links", references.links.into_vec())
        .metadata("embeds", references.embeds.into_vec()))
}

/// As in Obsidian's own search, `project` finds what is tagged `project/garden`.
fn with_parents(tags: &[String]) -> Vec<String> {
    let mut labels = Names::default();
    for tag in tags {
        labels.add(tag);
        tag.match_indices('/').for_each(|(end, _)| labels.add(&tag[..end]));
    }
    labels.into_vec()
}

fn link(vault: &str, path: &str) -> String {
    // With a dot left in it, `Plan.canvas` would open the canvas and not the note `Plan.canvas.md`.
    let file = path.strip_suffix(".md").filter(|stem| !stem.rsplit('/').take(1).any(|name| name.contains('.')));
    format!(
        "obsidian://open?vault={}&file={}",
        utf8_percent_encode(&composed(vault), RESERVED),
        utf8_percent_encode(file.unwrap_or(path), RESERVED)
    )
}
