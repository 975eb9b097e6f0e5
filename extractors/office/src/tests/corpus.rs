use std::{fs, io::Read, path::PathBuf};

use autorag_sdk::extractor::FailureKind;

use super::*;

fn files() -> Vec<(String, Vec<u8>)> {
    let corpus = PathBuf::from(std::env::var_os("AUTORAG_CORPUS").expect("set AUTORAG_CORPUS to the public corpus"));
    let folders = ["docx", "pptx", "xlsx", "hwp", "hwpx"].map(|folder| corpus.join("documents").join(folder));
    let entries = folders.iter().flat_map(|folder| fs::read_dir(folder).unwrap()).map(Result::unwrap);
    let files: Vec<_> = entries.map(|e| (e.file_name().into_string().unwrap(), fs::read(e.path()).unwrap())).collect();
    assert_eq!(files.len(), 40);
    files
}

/// Text that the file is known to hold, found without the extractor: the runs of a ZIP's main parts by a plain
/// search, and the preview that Hangul saves beside a document.
fn known_text(bytes: &[u8]) -> String {
    let Ok(mut archive) = zip::ZipArchive::new(Cursor::new(bytes)) else {
        let mut preview = Vec::new();
        let mut file = cfb::CompoundFile::open(Cursor::new(bytes)).unwrap();
        if let Ok(mut stream) = file.open_stream("PrvText") {
            stream.read_to_end(&mut preview).unwrap();
        }
        return String::from_utf16_lossy(
            &preview.as_chunks().0.iter().map(|u| u16::from_le_bytes(*u)).collect::<Vec<_>>(),
        );
    };
    let prefixes =
        ["word/doc", "word/foot", "word/head", "ppt/slides/s", "ppt/notesSlides/n", "xl/shared", "Contents/sec"];
    let mut text = String::new();
    for index in 0..archive.len() {
        let name = archive.name_for_index(index).unwrap().unwrap().into_owned();
        if prefixes.iter().any(|prefix| name.starts_with(prefix)) {
            let xml = std::io::read_to_string(archive.by_index(index).unwrap()).unwrap();
            for (tag, run) in xml.split('<').filter_map(|piece| piece.split_once('>')) {
                if ["t", "w:t", "a:t", "hp:t"].contains(&tag.split(' ').next().unwrap()) {
                    text.extend([&quick_xml::escape::unescape(run).unwrap(), " "]);
                }
            }
        }
    }
    text
}

#[test]
#[ignore = "needs AUTORAG_CORPUS"]
fn each_file_yields_its_text_or_the_right_reason() {
    for (name, bytes) in files() {
        let reason = match name.as_str() {
            "testHWP-v5-dist.hwp" => Some(FailureKind::Encrypted),
            "testHWP_3.0.hwp" => Some(FailureKind::Unsupported),
            "blank.hwp" => Some(FailureKind::NoText),
            _ => None,
        };
        let outcome = read(bytes.clone());
        assert_eq!(outcome.as_ref().err().map(|failure| failure.kind), reason, "{name}");
        let Ok(extraction) = outcome else { continue };
        assert_eq!(extraction.partial(), None, "{name}");
        let (text, known) = (extraction.text(), known_text(&bytes));
        let words = known.split(|c: char| !c.is_alphabetic());
        let missing: Vec<_> = words.filter(|word| !text.contains(word)).collect();
        assert!(missing.is_empty(), "{name} lacks {missing:?}");
    }
}

#[test]
#[ignore = "needs AUTORAG_CORPUS"]
fn a_cut_or_corrupted_file_never_panics_and_never_loses_text_unnoticed() {
    for (name, bytes) in files() {
        let original = read(bytes.clone()).map(|extraction| extraction.text());
        for eighth in 1..8 {
            let at = bytes.len() * eighth / 8;
            if let Ok(extraction) = read(bytes[..at].to_vec()) {
                assert!(extraction.partial().is_some() || Ok(extraction.text()) == original, "{name} cut at {at}");
            }
            let mut corrupted = bytes.clone();
            corrupted.iter_mut().skip(at).step_by(997).for_each(|byte| *byte ^= 0x15);
            let _ = read(corrupted);
        }
    }
}

#[test]
#[ignore = "needs AUTORAG_CORPUS"]
fn each_older_or_open_format_is_read_whole_and_never_panics_when_corrupted() {
    let folder = PathBuf::from(std::env::var_os("AUTORAG_CORPUS").unwrap()).join("formats/office");
    let paths: Vec<PathBuf> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert_eq!(paths.len(), 35);
    for path in paths {
        let bytes = fs::read(&path).unwrap();
        let extraction = read(bytes.clone()).unwrap_or_else(|failure| panic!("{path:?}: {failure}"));
        assert_eq!(extraction.partial(), None, "{path:?}");
        for eighth in (1..8).take_while(|_| bytes.len() < 200_000) {
            let mut corrupted = bytes.clone();
            corrupted.iter_mut().skip(bytes.len() * eighth / 8).step_by(97).take(40).for_each(|byte| *byte ^= 0x15);
            let _ = read(corrupted);
        }
    }
}
