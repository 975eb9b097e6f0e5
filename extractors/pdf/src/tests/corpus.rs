use std::{collections::HashSet, fs, path::Path, path::PathBuf, process::Command};

use autorag_sdk::extractor::{Extraction, Failure, FailureKind, File};
use unicode_normalization::UnicodeNormalization;

use crate::Pdf;

fn folder() -> PathBuf {
    PathBuf::from(std::env::var_os("AUTORAG_CORPUS").expect("set AUTORAG_CORPUS to the public corpus"))
        .join("documents/pdf")
}

fn files() -> Vec<PathBuf> {
    let mut files: Vec<_> = fs::read_dir(folder()).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    assert_eq!(files.len(), 17);
    files
}

fn read(path: &Path) -> Result<Extraction, Failure> {
    File::new("", fs::read(path).unwrap()).extract::<Pdf>()
}

fn words(text: &str) -> Vec<String> {
    let text = text.nfkc().collect::<String>().to_lowercase();
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(String::from).collect()
}

#[test]
#[ignore = "needs AUTORAG_CORPUS"]
fn each_file_has_95_percent_of_the_words_of_pdftotext_or_the_right_reason() {
    let mut short = Vec::new();
    for path in files() {
        let name = path.file_name().unwrap().to_str().unwrap();
        let reason = match name {
            "libreoffice-writer-password.pdf" => Some(FailureKind::Encrypted),
            _ => None,
        };
        let outcome = read(&path);
        assert_eq!(outcome.as_ref().err().map(|failure| failure.kind), reason, "{name}");
        let Ok(extraction) = outcome else { continue };
        assert_eq!(extraction.partial(), None, "{name}");
        if ["ocr_test.pdf", "grayscale-image.pdf"].contains(&name) {
            assert_eq!(extraction.scans(), [Some(1)]);
            continue;
        }

        let peer = Command::new("pdftotext").arg(&path).arg("-").output().expect("install pdftotext (poppler-utils)");
        // Distinct words, so that the common ones cannot hide a loss.
        let expected: HashSet<_> = words(&String::from_utf8_lossy(&peer.stdout)).into_iter().collect();
        assert!(peer.status.success() && !expected.is_empty(), "pdftotext failed on {name}");
        // The index has a word that a line end breaks both ways.
        let found: HashSet<_> =
            words(&(extraction.text() + " " + &extraction.text().replace("-\n", ""))).into_iter().collect();
        let missing: Vec<_> = expected.difference(&found).collect();
        println!("{name}: {} of {} words; missing {missing:?}", expected.len() - missing.len(), expected.len());
        if missing.len() * 20 > expected.len() {
            short.push(name.to_owned());
        }
    }
    assert!(short.is_empty(), "{short:?}");
}

#[test]
#[ignore = "needs AUTORAG_CORPUS"]
fn a_cut_or_corrupted_file_never_panics_and_a_cut_one_never_passes_for_whole() {
    for path in files() {
        let bytes = fs::read(&path).unwrap();
        for eighth in 1..8 {
            let at = bytes.len() * eighth / 8;
            if let Ok(extraction) = File::new("", &bytes[..at]).extract::<Pdf>() {
                assert!(extraction.partial().is_some(), "{path:?} cut at {at}");
            }
            let mut corrupted = bytes.clone();
            corrupted.iter_mut().skip(at).step_by(211).for_each(|byte| *byte ^= 0x15);
            let _ = File::new("", corrupted).extract::<Pdf>();
        }
    }
}
