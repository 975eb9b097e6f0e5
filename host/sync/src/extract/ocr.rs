//! Reads the scanned pages of one file: its extractor decodes each in the sandbox, and Tesseract gets the pixels.

use std::{io::ErrorKind, sync::Arc, time::Instant};

use autorag_model::{
    file::{Blob, Extracted, Place, Problem},
    text::nfc,
};
use autorag_sandbox::{Extractor, Picture, Reading, Stop};

use super::{Terms, tesseract::Tesseract, text_detection::may_show_text};

/// Tesseract has so many times `limits.extractSeconds` for a page, since it yields to all other work.
const PATIENCE: u32 = 10;

/// The reading with the text of its scans, each after what its page has already.
pub(super) fn complete(
    mut reading: Reading,
    file: &Blob,
    extractor: &Extractor,
    tesseract: &Tesseract,
    terms: &Terms<'_>,
) -> Result<Reading, Stop> {
    let mut sections: Vec<_> = reading.extracted.sections().map(|(place, text)| (place, text.to_owned())).collect();
    let mut problem = reading.extracted.outline.problem;
    let mut room = terms.limits.document_bytes.saturating_sub(reading.extracted.text.len());
    for page in std::mem::take(&mut reading.scans) {
        let text = match extractor.picture(file, page, terms.limits, Arc::clone(&terms.is_cancelled))? {
            Ok(picture) if !may_show_text(&picture) => continue,
            Ok(picture) => recognize(&picture, file, tesseract, terms)?,
            Err(problem) => Err(problem),
        };
        match text {
            Ok(text) if text.len() > room => {
                (problem, reading.is_cut_short) = (Some(Problem::TooLarge), true);
                break;
            }
            Ok(text) => {
                room -= text.len();
                sections.push((page.map(Place::Page), text));
            }
            Err(own) => {
                reading.is_cut_short |= matches!(own, Problem::TimedOut | Problem::OutOfMemory | Problem::Crashed);
                problem.get_or_insert(own);
            }
        }
    }
    sections.sort_by_key(|(place, _)| if let Some(Place::Page(page)) = place { *page } else { 0 });
    let mut extracted = Extracted::default();
    sections.into_iter().filter(|(_, text)| !text.is_empty()).for_each(|(place, text)| extracted.push(place, &text));
    extracted.outline.title = reading.extracted.outline.title.take();
    extracted.outline.problem = problem.or(extracted.text.is_empty().then_some(Problem::NoText));
    reading.extracted = extracted;
    Ok(reading)
}

fn recognize(
    picture: &Picture,
    file: &Blob,
    tesseract: &Tesseract,
    terms: &Terms<'_>,
) -> Result<Result<String, Problem>, Stop> {
    let began = Instant::now();
    let is_over = || (terms.is_cancelled)() || began.elapsed() > terms.limits.extract_time * PATIENCE;
    match tesseract.read(picture, &is_over) {
        Ok(text) => {
            (terms.log)(&format!("{:.200}: Tesseract read a picture", file.name));
            Ok(Ok(tidy(&text)))
        }
        Err(_) if (terms.is_cancelled)() => Err(Stop),
        Err(error) if error.kind() == ErrorKind::TimedOut => Ok(Err(Problem::TimedOut)),
        Err(error) => {
            (terms.log)(&format!("{:.200}: Tesseract failed: {:.1000}", file.name, error.to_string()));
            Ok(Err(Problem::Crashed))
        }
    }
}

/// With single spaces, and empty if it has no word, as when leaves or bricks were taken for letters.
fn tidy(text: &str) -> String {
    let has_word = text.split(|character: char| !character.is_alphanumeric()).any(|word| word.len() >= 4);
    let lines: Vec<String> = text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    if has_word { nfc(lines.join("\n").trim()).into_owned() } else { String::new() }
}
