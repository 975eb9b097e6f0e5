//! Public documents and mail, through the sandbox and the store.

use std::{collections::HashSet, process::Command};

use serde_json::json;
use unicode_normalization::UnicodeNormalization;

use super::{locations, unread, whole_text};
use crate::support::{Workspace, corpus, counts};

/// The index has a word that a line end breaks both in pieces and whole.
fn both_ways(text: String) -> String {
    format!("{text} {}", text.replace("-\n", ""))
}

fn words(text: &str) -> HashSet<String> {
    let text = text.nfkc().collect::<String>().to_lowercase();
    text.split(|character: char| !character.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(String::from)
        .collect()
}

#[test]
#[ignore = "needs AUTORAG_CORPUS"]
fn every_document_yields_its_text_or_the_right_reason() {
    let workspace = Workspace::empty();
    workspace.set_config(&json!({"searchPaths": [corpus("documents")], "minSync": false}));
    let receipt = workspace.refresh();
    assert_eq!(counts(&receipt), [70, 0, 0, 0]);
    assert_eq!(unread(&receipt), ["1 unsupported", "1 no-text", "2 needs-ocr", "2 encrypted"]);
    let without_text = [
        ("unsupported", &["testHWP_3.0.hwp"][..]),
        ("no-text", &["blank.hwp"]),
        ("needs-ocr", &["grayscale-image.pdf", "ocr_test.pdf"]),
        ("encrypted", &["libreoffice-writer-password.pdf", "testHWP-v5-dist.hwp"]),
    ];
    for (reason, names) in without_text {
        let mut titles = workspace.titles(&format!("label:file/{reason}"));
        titles.sort();
        assert_eq!(titles, names);
        names.iter().for_each(|name| assert_eq!(workspace.titles(name)[0], *name));
    }

    let mut compared = 0;
    for hit in workspace.documents().iter().filter(|hit| !hit["location"].is_null()) {
        let (path, found) = (hit["documentId"].as_str().unwrap(), words(&both_ways(whole_text(&workspace, hit))));
        assert!(!found.is_empty(), "{path}");
        if path.ends_with(".pdf") {
            let peer = Command::new("pdftotext").args([path, "-"]).output().expect("install poppler-utils");
            let expected = words(&String::from_utf8_lossy(&peer.stdout));
            let missing: Vec<_> = expected.difference(&found).collect();
            assert!(!expected.is_empty() && missing.len() * 20 <= expected.len(), "{path} lacks {missing:?}");
            compared += 1;
        }
    }
    assert_eq!(compared, 14);
    for (extension, place) in [("pdf", "page"), ("pptx", "slide"), ("xlsx", "sheet")] {
        let hits = workspace.search(&format!("label:{extension} -label:file/needs-ocr -label:file/encrypted"));
        assert!(!hits.is_empty() && hits.iter().all(|hit| !hit["location"][place].is_null()), "{extension}");
    }
}

#[test]
#[ignore = "needs AUTORAG_CORPUS"]
fn words_inside_attachments_find_their_messages() {
    let workspace = Workspace::with(json!({"mail-export": {"connector": {"paths": [corpus("mail/eml")]}}}));
    workspace.refresh();
    let hit = workspace.search("\"Hello from SwiftMailer\"").remove(0);
    assert_eq!(hit["title"], "test-localhost");
    // The words are in the names as well, so only the text shows that both files were read.
    let text = whole_text(&workspace, &hit);
    for extension in ["docx", "pdf"] {
        assert!(text.contains(&format!("# Hello from SwiftMailer.{extension}\n\nHello from SwiftMailer")), "{text}");
    }
    assert!(locations(&workspace, "\"Hello from SwiftMailer\"")[0].starts_with("Hello from SwiftMailer."));
}

#[test]
#[ignore = "needs AUTORAG_CORPUS and Tesseract"]
fn each_sample_of_a_format_is_found_by_its_words() {
    let expected: serde_json::Value =
        serde_json::from_slice(&std::fs::read(corpus("formats/expected.json")).unwrap()).unwrap();
    let is_ours = |path: &str| !["telegram/", "whatsapp/", "outlook/testPST"].iter().any(|it| path.starts_with(it));
    let samples: Vec<_> = expected["files"].as_object().unwrap().iter().filter(|(path, _)| is_ours(path)).collect();
    assert_eq!(samples.len(), 63);
    let mut workspace =
        Workspace::with(json!({"files": {"connector": {"paths": ["docs"], "separateMailAndChat": false}}}));
    workspace.unset_env("AUTORAG_TESSERACT").set_env("AUTORAG_OCR_LANGUAGES", "kor+eng");
    for (path, _) in &samples {
        workspace.write(&format!("docs/{path}"), std::fs::read(corpus("formats").join(path)).unwrap());
    }
    let receipt = workspace.refresh();
    assert_eq!((counts(&receipt)[0], unread(&receipt)), (63, Vec::new()), "{receipt}");

    let (documents, mut missing) = (workspace.documents(), Vec::new());
    for (path, sample) in samples {
        let hit = documents.iter().find(|hit| hit["documentId"].as_str().unwrap().ends_with(path)).unwrap();
        let text = whole_text(&workspace, hit);
        let words = sample["words"]
            .as_array()
            .into_iter()
            .chain(sample["attachment_names"].as_array().filter(|_| path.ends_with(".dat")))
            .flatten();
        missing
            .extend(words.filter(|word| !text.contains(word.as_str().unwrap())).map(|word| format!("{path}: {word}")));
    }
    assert_eq!(missing, [""; 0]);
}
