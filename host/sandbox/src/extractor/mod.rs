//! A compiled extractor. Each file gets a fresh instance that is linked to nothing but an empty WASI, so a file that
//! takes over its parser can see no other file and reach nothing.

use std::{sync::Arc, time::Duration};

use autorag_model::{
    file::{Blob, Extracted, Outline, Place, Problem},
    manifest::ExtractorManifest,
    text::{nfc, one_line},
};

use self::bindings::exports::autorag::extractor::extract as wit;
use crate::{Crash, Failure, Limits, LoadError, Sandbox, Sink, Stop, guest::Guest, runtime::interface_version};

#[allow(missing_docs)]
mod bindings {
    wasmtime::component::bindgen!({ path: "../../wit/extractor.wit", world: "extractor", exports: { default: async } });
}

/// The version of `wit/extractor.wit` that this host speaks.
const INTERFACE_VERSION: &str = "0.1.0";

/// Each page is a chunk, and is listed in its document's description.
const MAX_PLACES: usize = 50_000;

/// For a title or a sheet's name, which every hit repeats, and for a line of the log.
const MAX_LINE_BYTES: usize = 1 << 10;

/// A compiled extractor.
pub struct Extractor {
    sandbox: Sandbox,
    linked: bindings::ExtractorPre<Guest>,
    manifest: ExtractorManifest,
}

/// What came of giving a file to an extractor.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Reading {
    /// The text, or the problem, or some of both.
    pub extracted: Extracted,
    /// More about the problem, for the operator's terminal.
    pub detail: String,
    /// Whether the sandbox ended the call or cut its text, so that other limits might give another outcome.
    pub is_cut_short: bool,
}

impl Reading {
    /// A file that the sandbox could not have read.
    pub fn cut_short(problem: Problem, detail: &str) -> Self {
        Self { extracted: problem.into(), detail: line(detail), is_cut_short: true }
    }
}

impl Sandbox {
    /// Compiles an extractor and reads its manifest.
    pub fn load_extractor(&self, component: &[u8]) -> Result<Extractor, LoadError> {
        Extractor::load(self, component)
    }
}

impl Extractor {
    fn load(sandbox: &Sandbox, bytes: &[u8]) -> Result<Self, LoadError> {
        let component = sandbox.compile(bytes)?;
        match interface_version(&component).as_deref() {
            Some(INTERFACE_VERSION) => {}
            Some(other) => {
                let why = format!("it is built for version {other} of the interface, and not {INTERFACE_VERSION}");
                return Err(LoadError::NotExtractor(why));
            }
            None => return Err(LoadError::NotExtractor("it does not export the extractor interface".to_owned())),
        }
        let linked = Guest::bare_linker(&sandbox.0.engine)
            .and_then(|linker| bindings::ExtractorPre::new(linker.instantiate_pre(&component)?))
            .map_err(|error| LoadError::NotExtractor(format!("{error:#}")))?;
        let json = sandbox.run(Guest::ungranted(Limits::UNGRANTED), async |store| {
            linked.instantiate_async(&mut *store).await?.autorag_extractor_extract().call_manifest(store).await
        });
        let manifest = ExtractorManifest::parse(&json.map_err(|failure| LoadError::NoManifest(failure.to_string()))?)?;
        Ok(Self { sandbox: sandbox.clone(), linked, manifest })
    }

    /// What it says it is and reads.
    pub fn manifest(&self) -> &ExtractorManifest {
        &self.manifest
    }

    /// Reads one file. The caller is only asked whether to cancel. Call it outside any call into a connector.
    pub fn extract(&self, file: &Blob, limits: Limits, caller: Arc<dyn Sink>) -> Result<Reading, Stop> {
        // An extractor has no way to show progress, so the stall limit bounds the whole call.
        let guest = Guest::ungranted(Limits {
            memory_bytes: limits.extract_memory_bytes,
            stall: limits.extract_time,
            duration: Duration::MAX,
            ..limits
        });
        let outcome = self.sandbox.run(guest.cancellable_by(caller), async |store| {
            let instance = self.linked.instantiate_async(&mut *store).await?;
            instance.autorag_extractor_extract().call_extract(store, &file.bytes, &file.name, &file.media_type).await
        });
        Ok(match outcome {
            Ok(Ok(extraction)) => join(extraction, limits.document_bytes),
            Ok(Err(wit::Failure { kind, detail })) => {
                Reading { extracted: problem(kind).into(), detail: line(&detail), is_cut_short: false }
            }
            Err(Failure::Crashed { crash: Crash::Stall, .. }) => Reading::cut_short(Problem::TimedOut, ""),
            Err(Failure::Crashed { crash: Crash::Memory, .. }) => Reading::cut_short(Problem::OutOfMemory, ""),
            Err(Failure::Crashed { detail, .. }) => Reading::cut_short(Problem::Crashed, &detail),
            Err(Failure::Source(error)) => Reading::cut_short(Problem::Crashed, &error.detail),
            Err(Failure::Stopped(stop)) => return Err(stop),
        })
    }
}

/// The sections as one text of at most `max_bytes`. Nothing that the interface promises of them is relied on.
fn join(wit::Extraction { title, sections, partial }: wit::Extraction, max_bytes: usize) -> Reading {
    let (mut text, mut places, mut is_cut_short) = (String::new(), Vec::new(), false);
    for section in sections.into_iter().filter(|section| !section.text.trim().is_empty()) {
        is_cut_short |= places.len() == MAX_PLACES || text.len() >= max_bytes;
        if is_cut_short {
            break;
        }
        text.push_str(if text.is_empty() { "" } else { "\n\n" });
        let place = section.location.map(|location| match location {
            wit::Location::Page(number) => Place::Page(number),
            wit::Location::Slide(number) => Place::Slide(number),
            wit::Location::Sheet(name) => Place::Sheet(line(&name)),
        });
        if place.as_ref() != places.last().and_then(|(_, last): &(usize, Option<Place>)| last.as_ref()) {
            places.push((text.len(), place));
        }
        let own = nfc(&section.text);
        let fitting = own.floor_char_boundary(max_bytes.saturating_sub(text.len()));
        text.push_str(&own[..fitting]);
        is_cut_short = fitting < own.len();
    }
    let (problem, detail) = match partial {
        _ if is_cut_short => {
            (Some(Problem::TooLarge), "its text is over limits.documentMb, or 50,000 pages".to_owned())
        }
        Some(wit::Failure { kind, detail }) => (Some(problem(kind)), line(&detail)),
        None => (text.is_empty().then_some(Problem::NoText), String::new()),
    };
    let title = title.map(|title| line(&title)).filter(|title| !title.is_empty());
    Reading { extracted: Extracted { text, outline: Outline { title, places, problem } }, detail, is_cut_short }
}

fn line(text: &str) -> String {
    nfc(&one_line(&text[..text.floor_char_boundary(MAX_LINE_BYTES)])).into_owned()
}

fn problem(kind: wit::FailureKind) -> Problem {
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
