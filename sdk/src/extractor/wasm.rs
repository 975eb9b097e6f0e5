//! Translates between the SDK's types and the generated bindings, which authors never see.

use std::marker::PhantomData;

use bindings::exports::autorag::extractor::{contents, extract as wit};

use super::{Budget, Extraction, Extractor, Failure, FailureKind, File, InnerFile, Location, Picture, Section};

// The canonical ABI passes raw pointers, so the generated code is unsafe by nature.
#[allow(missing_docs, unsafe_code, clippy::all, clippy::undocumented_unsafe_blocks)]
pub mod bindings {
    wit_bindgen::generate!({ path: "wit/extractor.wit", world: "extractor-with-contents", pub_export_macro: true });
}

/// The component's exports, for one extractor.
pub struct Exported<E>(PhantomData<E>);

impl<E: Extractor> wit::Guest for Exported<E> {
    fn manifest() -> String {
        E::MANIFEST.to_owned()
    }

    fn extract(bytes: Vec<u8>, name: String, media_type: String) -> Result<wit::Extraction, wit::Failure> {
        let extraction = File::new(name, bytes).media_type(media_type).extract::<E>().map_err(export_failure)?;
        if extraction.sections.is_empty() {
            return Err(export_failure(extraction.into_failure()));
        }
        Ok(export_extraction(extraction))
    }
}

impl<E: Extractor> contents::Guest for Exported<E> {
    fn read(
        bytes: Vec<u8>,
        name: String,
        media_type: String,
        budget: contents::Budget,
    ) -> Result<contents::Findings, wit::Failure> {
        let budget = Budget { bytes: budget.bytes, files: budget.files };
        let mut extraction = File { bytes, name, media_type, budget }.extract::<E>().map_err(export_failure)?;
        let files = std::mem::take(&mut extraction.files).into_iter().map(|InnerFile { name, media_type, content }| {
            contents::InnerFile { name, media_type, content: content.map_err(export_failure) }
        });
        let scans = std::mem::take(&mut extraction.scans);
        Ok(contents::Findings { extraction: export_extraction(extraction), files: files.collect(), scans })
    }

    fn picture(bytes: Vec<u8>, page: Option<u32>) -> Result<contents::Pixels, wit::Failure> {
        let Picture { width, height, shades } = E::picture(bytes, page).map_err(export_failure)?;
        Ok(contents::Pixels { width, height, shades })
    }
}

fn export_extraction(extraction: Extraction) -> wit::Extraction {
    let kind = extraction.first_loss.as_ref().map(|loss| loss.kind);
    let partial = kind.zip(extraction.partial()).map(|(kind, detail)| export_failure(Failure { kind, detail }));
    let sections = extraction.sections.into_iter().map(|Section { location, text }| {
        let location = location.map(|location| match location {
            Location::Page(number) => wit::Location::Page(number),
            Location::Slide(number) => wit::Location::Slide(number),
            Location::Sheet(name) => wit::Location::Sheet(name),
        });
        wit::Section { location, text }
    });
    wit::Extraction { title: extraction.title, sections: sections.collect(), partial }
}

fn export_failure(Failure { kind, detail }: Failure) -> wit::Failure {
    let kind = match kind {
        FailureKind::Encrypted => wit::FailureKind::Encrypted,
        FailureKind::NoText => wit::FailureKind::NoText,
        FailureKind::Damaged => wit::FailureKind::Damaged,
        FailureKind::Unsupported => wit::FailureKind::Unsupported,
        FailureKind::TooLarge => wit::FailureKind::TooLarge,
    };
    wit::Failure { kind, detail }
}
