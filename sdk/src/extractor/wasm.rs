//! Translates between the SDK's types and the generated bindings, which authors never see.

use std::marker::PhantomData;

use bindings::exports::autorag::extractor::extract as wit;

use super::{Extraction, Extractor, Failure, FailureKind, File, Location, Section};

// The canonical ABI passes raw pointers, so the generated code is unsafe by nature.
#[allow(missing_docs, unsafe_code, clippy::all, clippy::undocumented_unsafe_blocks)]
pub mod bindings {
    wit_bindgen::generate!({ path: "wit/extractor.wit", world: "extractor", pub_export_macro: true });
}

/// The component's exports, for one extractor.
pub struct Exported<E>(PhantomData<E>);

impl<E: Extractor> wit::Guest for Exported<E> {
    fn manifest() -> String {
        E::MANIFEST.to_owned()
    }

    fn extract(bytes: Vec<u8>, name: String, media_type: String) -> Result<wit::Extraction, wit::Failure> {
        File { bytes, name, media_type }.extract::<E>().map(export_extraction).map_err(export_failure)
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
