//! A compiled extractor. Each file gets a fresh instance that is linked to nothing but an empty WASI, so a file that
//! takes over its parser can see no other file and reach nothing.

mod reading;

use std::time::{Duration, Instant};

use autorag_model::{
    file::{Blob, Problem},
    manifest::ExtractorManifest,
};
use wasmtime::component::InstancePre;

use self::bindings::exports::autorag::extractor::{contents, extract as wit};
pub use self::reading::{Budget, InnerFile, Reading};
use crate::{Cancellation, Crash, Failure, Limits, LoadError, Sandbox, Stop, guest::Guest, runtime::interface_version};

#[allow(missing_docs)]
mod bindings {
    wasmtime::component::bindgen!({
        path: "../../wit/extractor.wit", world: "extractor-with-contents", exports: { default: async }
    });
}

/// The version of `wit/extractor.wit` that this host speaks.
const INTERFACE_VERSION: &str = "0.1.0";

/// Tesseract takes no longer side.
const MAX_PICTURE_SIDE: u32 = i16::MAX as u32;

/// A compiled extractor.
pub struct Extractor {
    sandbox: Sandbox,
    linked: InstancePre<Guest>,
    extract: wit::GuestIndices,
    /// An extractor need not export it.
    contents: Option<contents::GuestIndices>,
    manifest: ExtractorManifest,
}

/// A picture in shades of grey.
#[derive(Clone, Debug)]
pub struct Picture {
    /// In pixels, and not 0.
    pub width: u32,
    /// In pixels, and not 0.
    pub height: u32,
    /// A byte for each pixel, row by row. 0 is black.
    pub shades: Vec<u8>,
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
        let refuse = |error: wasmtime::Error| LoadError::NotExtractor(format!("{error:#}"));
        let linked =
            Guest::bare_linker(&sandbox.0.engine).and_then(|it| it.instantiate_pre(&component)).map_err(refuse)?;
        let extract = wit::GuestIndices::new(&linked).map_err(refuse)?;
        let json = sandbox.run(Guest::ungranted(Limits::UNGRANTED), async |store| {
            let instance = linked.instantiate_async(&mut *store).await?;
            extract.load(&mut *store, &instance)?.call_manifest(store).await
        });
        let manifest = ExtractorManifest::parse(&json.map_err(|failure| LoadError::NoManifest(failure.to_string()))?)?;
        Ok(Self {
            sandbox: sandbox.clone(),
            contents: contents::GuestIndices::new(&linked).ok(),
            linked,
            extract,
            manifest,
        })
    }

    /// What it says it is and reads.
    pub fn manifest(&self) -> &ExtractorManifest {
        &self.manifest
    }

    /// Reads one file, and takes what that costs from the budget. Call it outside any call into a connector.
    pub fn extract(
        &self,
        file: &Blob,
        limits: Limits,
        budget: &mut Budget,
        caller: Cancellation,
    ) -> Result<Reading, Stop> {
        let (Blob { bytes, name, media_type, .. }, began) = (file, Instant::now());
        let allowed = contents::Budget { bytes: budget.bytes, files: budget.files };
        let outcome = self.sandbox.run(guest(limits, budget.time, caller), async |store| {
            let instance = self.linked.instantiate_async(&mut *store).await?;
            if let Some(contents) = &self.contents {
                return contents.load(&mut *store, &instance)?.call_read(store, bytes, name, media_type, allowed).await;
            }
            let answer =
                self.extract.load(&mut *store, &instance)?.call_extract(store, bytes, name, media_type).await?;
            Ok(answer.map(|extraction| contents::Findings { extraction, files: Vec::new(), scans: Vec::new() }))
        });
        budget.time = budget.time.saturating_sub(began.elapsed());
        Ok(match outcome {
            Ok(Ok(findings)) => Reading::of(findings, limits.document_bytes, budget),
            Ok(Err(failure)) => Reading::failed(failure),
            Err(failure) => explain(failure).map(|(problem, detail)| Reading::cut_short(problem, &detail))?,
        })
    }

    /// Decodes one of a reading's `scans`.
    pub fn picture(
        &self,
        file: &Blob,
        page: Option<u32>,
        limits: Limits,
        caller: Cancellation,
    ) -> Result<Result<Picture, Problem>, Stop> {
        let Some(contents) = &self.contents else { return Ok(Err(Problem::Unsupported)) };
        let outcome = self.sandbox.run(guest(limits, limits.extract_time, caller), async |store| {
            let instance = self.linked.instantiate_async(&mut *store).await?;
            contents.load(&mut *store, &instance)?.call_picture(store, &file.bytes, page).await
        });
        Ok(match outcome {
            Ok(Ok(contents::Pixels { width, height, shades })) => {
                if shades.is_empty() || shades.len() as u64 != u64::from(width) * u64::from(height) {
                    Err(Problem::Crashed)
                } else if width.max(height) > MAX_PICTURE_SIDE {
                    Err(Problem::TooLarge)
                } else {
                    Ok(Picture { width, height, shades })
                }
            }
            Ok(Err(failure)) => Err(reading::problem(failure.kind)),
            Err(failure) => Err(explain(failure)?.0),
        })
    }
}

/// An extractor has no way to show progress, so the stall limit bounds the whole call.
fn guest(limits: Limits, time: Duration, caller: Cancellation) -> Guest {
    let limits = Limits { memory_bytes: limits.extract_memory_bytes, stall: time, duration: Duration::MAX, ..limits };
    Guest::ungranted(limits).cancellable_by(caller)
}

fn explain(failure: Failure) -> Result<(Problem, String), Stop> {
    match failure {
        Failure::Crashed { crash: Crash::Stall, .. } => Ok((Problem::TimedOut, String::new())),
        Failure::Crashed { crash: Crash::Memory, .. } => Ok((Problem::OutOfMemory, String::new())),
        Failure::Crashed { detail, .. } => Ok((Problem::Crashed, detail)),
        Failure::Source(error) => Ok((Problem::Crashed, error.detail)),
        Failure::Stopped(stop) => Err(stop),
    }
}
