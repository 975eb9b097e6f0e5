//! Why a component cannot be loaded.

use autorag_model::{manifest::ManifestError, text::one_line};

/// The version of the connector interface that this host knows.
pub(crate) const INTERFACE_VERSION: &str = "0.1.0";

/// Why a file cannot serve as a connector or an extractor.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    /// The engine cannot start.
    #[error("the WASM engine cannot start: {0}")]
    Engine(String),
    /// It does not start like WebAssembly.
    #[error("the file is not a WebAssembly component or a recipe; start one with `autorag-host connector new`")]
    NotWasm,
    /// It is a core module.
    #[error("the file is a core WebAssembly module, not a component; build it for the target wasm32-wasip2")]
    CoreModule,
    /// It cannot be compiled.
    #[error("the component is damaged or cut short ({0}); fetch or build it again")]
    Damaged(String),
    /// It was built against another version of the interface.
    #[error(
        "the component is built for version {0} of the connector interface, and this host knows {INTERFACE_VERSION}; \
         upgrade autorag-host, or build the component with this host's SDK"
    )]
    UnknownVersion(String),
    /// It imports what the host does not offer, or lacks an export.
    #[error("the component is not a connector that this host can run: {0}")]
    WrongWorld(String),
    /// It was given as a connector.
    #[error("the component is an extractor, not a connector; list it under `extractors`")]
    IsExtractor,
    /// It was given as an extractor, and exports none that this host knows or imports more than an empty WASI.
    #[error("the component is not an extractor that this host can run: {0}")]
    NotExtractor(String),
    /// It failed when asked for its manifest.
    #[error("the component gave no manifest: {0}")]
    NoManifest(String),
    /// It is a recipe with a mistake.
    #[error("{}", one_line(&.0.to_string()))]
    Recipe(#[from] autorag_recipe::Mistake),
    /// Its manifest is invalid.
    #[error(transparent)]
    Manifest(#[from] ManifestError),
}
