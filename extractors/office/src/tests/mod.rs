mod binary;
mod corpus;
mod failures;
mod hangul;
mod ooxml;
mod open_formats;

use std::io::{Cursor, Write};

use autorag_sdk::extractor::{Extraction, Failure, File, Location};
use zip::{ZipWriter, write::SimpleFileOptions};

use crate::Office;

fn zip(parts: &[(&str, &str)]) -> Vec<u8> {
    zip_of_bytes(parts)
}

fn zip_of_bytes(parts: &[(&str, impl AsRef<[u8]>)]) -> Vec<u8> {
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in parts {
        writer.start_file(*name, SimpleFileOptions::default().compression_level(Some(1))).unwrap();
        writer.write_all(content.as_ref()).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

fn compound(streams: &[(&str, &[u8])]) -> Vec<u8> {
    let mut file = cfb::CompoundFile::create(Cursor::new(Vec::new())).unwrap();
    for (name, content) in streams {
        file.create_storage_all(name.rsplit_once('/').map_or("/", |(storage, _)| storage)).unwrap();
        file.create_stream(name).unwrap().write_all(content).unwrap();
    }
    file.into_inner().into_inner()
}

/// A list of relationships, each a kind and a target. Their ids are `r0`, `r1` and so on.
fn links(links: &[(&str, &str)]) -> String {
    let link = |(id, (kind, target))| format!("<Relationship Id='r{id}' Type='types/{kind}' Target='{target}'/>");
    format!("<Relationships>{}</Relationships>", links.iter().copied().enumerate().map(link).collect::<String>())
}

fn paragraph(text: &str) -> String {
    format!("<w:p><w:r><w:t>{text}</w:t></w:r></w:p>")
}

/// The name and the media type always lie.
fn read(bytes: Vec<u8>) -> Result<Extraction, Failure> {
    File::new("file.txt", bytes).media_type("image/png").extract::<Office>()
}

fn whole(bytes: Vec<u8>) -> Extraction {
    let extraction = read(bytes).unwrap();
    assert_eq!(extraction.partial(), None);
    extraction
}

fn sections(extraction: &Extraction) -> Vec<(Location, &str)> {
    extraction.sections().iter().map(|section| (section.location.clone().unwrap(), section.text.as_str())).collect()
}
