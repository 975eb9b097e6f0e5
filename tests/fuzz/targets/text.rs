//! From a file to terms: the text extractor, HTML, GitHub's Markdown, outlines, quotations, NFC, the chunker and the analysis.
#![no_main]

// By path, because they are private, and the store would bring tantivy.
#[expect(dead_code, unused_imports)]
#[path = "../../../host/store/src/analysis/mod.rs"]
mod analysis;
#[path = "../../../host/store/src/chunker.rs"]
mod chunker;
#[path = "../../../connectors/github/src/markdown.rs"]
mod github;
#[expect(dead_code)]
#[path = "../../../host/agent/src/tools/outline.rs"]
mod outline;
#[path = "../../../host/agent/src/ask/quotation.rs"]
mod quotation;

use autorag_fuzz::first_line;
use autorag_model::{document::Description, text::nfc};
use autorag_sdk::{extractor::File, html};
use unicode_normalization::UnicodeNormalization;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (parser, bytes) = first_line(input);
    let text = &String::from_utf8_lossy(bytes);
    match parser {
        "index" => index(text),
        "outline" => ["a.md", "a.py"].iter().for_each(|name| sections(text, name)),
        "quotation" => quote(text),
        "html" => html(text),
        "github" => assert!(is_taken_from(&github::clean(text), text), "it invents text"),
        // Any other line is the file's name and media type.
        _ => {
            let (name, media_type) = parser.split_once(' ').unwrap_or((parser, ""));
            if let Ok(extraction) = File::new(name, bytes).media_type(media_type).extract::<fuzzed_text::Text>() {
                assert!(!extraction.text().trim().is_empty());
            }
        }
    }
});

/// The chunks tile the text within their limit, and the terms are short, in order and inside it.
fn index(written: &str) {
    let text = nfc(written);
    assert!(text.chars().eq(written.nfc()), "the short cut to NFC is wrong");
    let max_chars = 100 + text.len() % 200;
    let mut end = 0;
    for chunk in chunker::chunk_document(&Description::default(), &text, max_chars) {
        assert!(chunk.start == end && (!chunk.is_empty() || text.is_empty()));
        end = chunk.end;
        assert!(text[chunk].chars().count() <= max_chars);
    }
    assert_eq!(end, text.len());
    let mut position = 0;
    analysis::analyse_indexed(&text, |term| {
        assert!((1..=65).contains(&term.text.len()) && term.position >= position, "{term:?}");
        assert!(text.get(term.span).is_some());
        position = term.position;
    });
}

/// Any markup gives text of a like size, and text that is escaped loses no letter.
fn html(text: &str) {
    assert!(html::to_text(text).len() <= 64 + 16 * text.len());
    let letters = |text: &str| text.chars().filter(char::is_ascii_alphanumeric).collect::<String>();
    assert_eq!(letters(&html::to_text(&text.replace('&', "&amp;").replace('<', "&lt;"))), letters(text));
}

/// Each section lies inside the text.
fn sections(text: &str, file_name: &str) {
    for section in outline::outline(text, file_name, usize::MAX, &|_| true) {
        assert!(text.get(section.bytes).is_some());
    }
}

/// What is found for the first line lies inside the rest.
fn quote(input: &str) {
    let (quoted, text) = input.split_once('\n').unwrap_or((input, input));
    for quoted in [quoted, &quotation::without_gutters(quoted)] {
        assert!(quotation::locate(text, quoted).is_none_or(|found| text.get(found).is_some_and(|it| !it.is_empty())));
    }
}

fn is_taken_from(part: &str, whole: &str) -> bool {
    let mut whole = whole.chars();
    part.chars().filter(|character| *character != ' ').all(|wanted| whole.any(|character| character == wanted))
}
