use std::io::{Cursor, Read, Write};

use autorag_sdk::extractor::{Budget, FailureKind, File};
use flate2::{Compression, read::GzEncoder};
use zip::{ZipWriter, write::SimpleFileOptions};

use crate::Archive;

fn zip(files: &[(&str, &str)]) -> Vec<u8> {
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in files {
        writer.start_file(*name, SimpleFileOptions::default()).unwrap();
        writer.write_all(content.as_bytes()).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

fn tar(files: &[(&str, &str)]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (name, content) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        builder.append_data(&mut header, name, content.as_bytes()).unwrap();
    }
    builder.into_inner().unwrap()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packed = Vec::new();
    GzEncoder::new(bytes, Compression::fast()).read_to_end(&mut packed).unwrap();
    packed
}

/// Each file as its name and its content or failure, and then what was lost.
fn listing(name: &str, bytes: &[u8]) -> Vec<String> {
    let mut file = File::new(name, bytes);
    file.budget = Budget { bytes: 1000, files: 10 };
    let extraction = file.extract::<Archive>().unwrap();
    let files = extraction.files().iter().map(|file| match &file.content {
        Ok(bytes) => format!("{}: {}", file.name, String::from_utf8_lossy(bytes)),
        Err(failure) => format!("{}: {:?}", file.name, failure.kind),
    });
    files.chain(extraction.partial()).collect()
}

#[test]
fn each_kind_of_archive_gives_its_files_and_a_large_one_costs_only_itself() {
    let large = "a".repeat(2000);
    let files = [("./2025/한글.txt", "one"), ("large", &large), ("code/.git/config", "no"), ("last", "two")];
    for bytes in [zip(&files), tar(&files), gzip(&tar(&files))] {
        assert_eq!(listing("a", &bytes), ["2025/한글.txt: one", "large: TooLarge", "last: two"]);
    }
    assert_eq!(listing("run.log.gz", &gzip(b"one")), ["run.log: one"]);
    assert_eq!(listing("run.log.gz", &gzip(large.as_bytes())), ["run.log: TooLarge"]);
}

#[test]
fn a_cut_archive_gives_the_files_before_the_cut() {
    let files = [("a", "one"), ("b", "two")];
    assert_eq!(listing("a", &zip(&files)[..50]), ["a: one", "the ZIP directory at the end of the file is missing"]);
    assert_eq!(listing("a", &tar(&files)[..1100]), ["a: one", "failed to read entire block"]);
}

#[test]
fn a_password_a_wrong_checksum_and_a_document_each_have_their_reason() {
    let mut bytes = zip(&[("a", "one")]);
    let directory = bytes.windows(4).position(|window| window == b"PK\x01\x02").unwrap();
    bytes[directory + 16] ^= 1;
    assert_eq!(listing("a", &bytes), ["a: Damaged"]);
    bytes[directory + 8] |= 1;
    assert_eq!(listing("a", &bytes), ["a: Encrypted"]);
    let failure = File::new("a.zip", zip(&[("word/document.xml", "")])).extract::<Archive>().unwrap_err();
    assert_eq!(failure.kind, FailureKind::Unsupported);
}
