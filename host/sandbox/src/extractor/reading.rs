//! What an extractor answers, as the host takes it. Nothing that the interface promises is relied on.

use std::time::Duration;

use autorag_model::{
    file::{Blob, Extracted, Place, Problem},
    text::{nfc, one_line},
};

use super::{contents, wit};
use crate::Limits;

/// Each page is a chunk, and is listed in its document's description.
const MAX_PLACES: usize = 50_000;
/// So is each inner file.
const MAX_INNER_FILES: u32 = 10_000;

/// For a title or a sheet's name, which every hit repeats, and for a line of the log.
const MAX_LINE_BYTES: usize = 1 << 10;

/// What a file and all that lies within it may still cost.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    /// Of inner files, unpacked.
    pub bytes: u64,
    /// How many of them.
    pub files: u32,
    /// In extractors.
    pub time: Duration,
}

impl Budget {
    /// What an outermost file starts with.
    pub fn of(limits: Limits) -> Self {
        Self { bytes: 2 * limits.file_bytes as u64, files: MAX_INNER_FILES, time: limits.extract_time }
    }
}

/// What came of giving a file to an extractor.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Reading {
    /// The text, or the problem, or some of both.
    pub extracted: Extracted,
    /// More about the problem, for the operator's terminal.
    pub detail: String,
    /// Whether the sandbox ended the call or cut its text, so that other limits might give another outcome.
    pub is_cut_short: bool,
    /// The files within it.
    pub files: Vec<InnerFile>,
    /// The pages that need OCR. `None` is the whole of a file that has no pages.
    pub scans: Vec<Option<u32>>,
}

/// A file within a file.
#[derive(Clone, Debug)]
pub struct InnerFile {
    /// Its name, with its folders.
    pub path: String,
    /// It is empty if there is a problem.
    pub file: Blob,
    /// Why its bytes cannot be had.
    pub problem: Option<Problem>,
}

impl Reading {
    /// A file that the sandbox could not have read.
    pub fn cut_short(problem: Problem, detail: &str) -> Self {
        Self { extracted: problem.into(), detail: line(detail), is_cut_short: true, ..Self::default() }
    }

    pub(super) fn failed(wit::Failure { kind, detail }: wit::Failure) -> Self {
        Self { is_cut_short: false, ..Self::cut_short(problem(kind), &detail) }
    }

    /// Its inner files are taken from the budget.
    pub(super) fn of(findings: contents::Findings, max_bytes: usize, budget: &mut Budget) -> Self {
        let contents::Findings { extraction, mut files, mut scans } = findings;
        let is_whole = extraction.partial.is_none();
        let mut reading = join(extraction, max_bytes);
        let problem = &mut reading.extracted.outline.problem;
        if is_whole && (!files.is_empty() || !scans.is_empty()) {
            problem.take_if(|problem| *problem == Problem::NoText);
        }
        if files.len() > budget.files as usize || scans.len() > MAX_PLACES {
            *problem = Some(Problem::TooLarge);
            files.truncate(budget.files as usize);
            scans.truncate(MAX_PLACES);
        }
        budget.files -= files.len() as u32;
        Self { files: files.into_iter().map(|file| inner_file(file, budget)).collect(), scans, ..reading }
    }
}

fn inner_file(
    contents::InnerFile { name: path, media_type, content }: contents::InnerFile,
    budget: &mut Budget,
) -> InnerFile {
    let (bytes, problem) = match content {
        Ok(bytes) if bytes.len() as u64 > budget.bytes => (Vec::new(), Some(Problem::TooLarge)),
        Ok(bytes) => (bytes, None),
        Err(failure) => (Vec::new(), Some(problem(failure.kind))),
    };
    budget.bytes -= bytes.len() as u64;
    // The end has the name by which a credential file is known.
    let path = line(&path[path.ceil_char_boundary(path.len().saturating_sub(MAX_LINE_BYTES))..]);
    let name = path.rsplit('/').next().unwrap_or_default().to_owned();
    InnerFile { path, file: Blob { name, media_type, bytes, whole: true }, problem }
}

/// The sections as one text of at most `max_bytes`.
fn join(wit::Extraction { title, sections, partial }: wit::Extraction, max_bytes: usize) -> Reading {
    let (mut extracted, mut is_cut_short) = (Extracted::default(), false);
    for section in sections.into_iter().filter(|section| !section.text.trim().is_empty()) {
        is_cut_short |= extracted.outline.places.len() == MAX_PLACES || extracted.text.len() >= max_bytes;
        if is_cut_short {
            break;
        }
        let place = section.location.map(|location| match location {
            wit::Location::Page(number) => Place::Page(number),
            wit::Location::Slide(number) => Place::Slide(number),
            wit::Location::Sheet(name) => Place::Sheet(line(&name)),
        });
        let own = nfc(&section.text);
        let used = if extracted.text.is_empty() { 0 } else { extracted.text.len() + "\n\n".len() };
        let fitting = own.floor_char_boundary(max_bytes.saturating_sub(used));
        extracted.push(place, &own[..fitting]);
        is_cut_short = fitting < own.len();
    }
    let (problem, detail) = match partial {
        _ if is_cut_short => {
            (Some(Problem::TooLarge), "its text is over limits.documentMb, or 50,000 pages".to_owned())
        }
        Some(wit::Failure { kind, detail }) => (Some(problem(kind)), line(&detail)),
        None => (extracted.text.is_empty().then_some(Problem::NoText), String::new()),
    };
    extracted.outline.title = title.map(|title| line(&title)).filter(|title| !title.is_empty());
    extracted.outline.problem = problem;
    Reading { extracted, detail, is_cut_short, ..Reading::default() }
}

fn line(text: &str) -> String {
    nfc(&one_line(&text[..text.floor_char_boundary(MAX_LINE_BYTES)])).into_owned()
}

pub(super) fn problem(kind: wit::FailureKind) -> Problem {
    match kind {
        wit::FailureKind::Encrypted => Problem::Encrypted,
        wit::FailureKind::NoText => Problem::NoText,
        wit::FailureKind::Damaged => Problem::Damaged,
        wit::FailureKind::Unsupported => Problem::Unsupported,
        wit::FailureKind::TooLarge => Problem::TooLarge,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pages(texts: &[&str], max_bytes: usize) -> Extracted {
        let section = |(number, text): (u32, &&str)| wit::Section {
            location: Some(wit::Location::Page(number)),
            text: (*text).to_owned(),
        };
        let sections = (1..).zip(texts).map(section).collect();
        join(wit::Extraction { title: None, sections, partial: None }, max_bytes).extracted
    }

    #[test]
    fn offsets_count_the_composed_text_and_blank_pages_are_left_out() {
        let Extracted { text, outline } = pages(&["e\u{301}", " \n", "b"], 100);
        assert_eq!((text.as_str(), outline.problem), ("é\n\nb", None));
        assert_eq!(outline.places, [(0, Some(Place::Page(1))), (4, Some(Place::Page(3)))]);
        assert_eq!(pages(&[" "], 100), Problem::NoText.into());
    }

    #[test]
    fn too_much_text_is_cut_between_characters_and_says_so() {
        let Extracted { text, outline } = pages(&["가나다", "more"], 8);
        assert_eq!((text.as_str(), outline.places.len(), outline.problem), ("가나", 1, Some(Problem::TooLarge)));
    }
}
