//! PDF content streams, fonts, layout and scanned pages.
//!
//! An input's first line is the entries of the font. Each part is a stream, named by the entries of its dictionary, or
//! `page` for a page's text operators. The file around them is sound: its syntax is hayro's to read.
#![no_main]

#[path = "../../../extractors/pdf/src/tests/builder.rs"]
#[expect(dead_code, reason = "the trailer holds nothing that we parse")]
mod builder;

use autorag_fuzz::{files, first_line};
use autorag_sdk::extractor::{Extractor, File};
use builder::Builder;
use fuzzed_pdf::Pdf;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (font, parts) = first_line(input);
    let pdf = files(parts).into_iter().fold(Builder::new(font), |pdf, (entries, data)| match entries {
        "page" => pdf.page(&String::from_utf8_lossy(data)),
        _ => pdf.stream(entries, data),
    });
    let bytes = pdf.bytes();
    match File::new("file", bytes.clone()).extract::<Pdf>() {
        Ok(extraction) if !extraction.scans().is_empty() => {
            let picture = Pdf::picture(bytes, extraction.scans()[0]);
            assert!(picture.ok().is_none_or(|it| it.shades.len() == (it.width * it.height) as usize));
        }
        Ok(extraction) => assert!(extraction.sections().iter().all(|section| !section.text.trim().is_empty())),
        Err(failure) => assert!(!failure.detail.is_empty()),
    }
});
