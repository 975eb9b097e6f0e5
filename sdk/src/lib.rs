//! Write a connector for autorag-host: implement [`Connector`] and call [`export_connector!`].
//!
//! ```
//! use autorag_sdk::{Connector, Document, Result, SyncRun, export_connector, files};
//!
//! #[derive(serde::Deserialize, schemars::JsonSchema)]
//! struct Config {
//!     /// The folder to index.
//!     path: String,
//! }
//!
//! struct Notes;
//!
//! impl Connector for Notes {
//!     type Config = Config;
//!     const MANIFEST: &str = r#"{
//!         "name": "notes", "version": "0.1.0", "description": "Plain text notes.",
//!         "needs": {"files": [{"config": "path"}]}
//!     }"#;
//!
//!     fn sync(config: &Config, run: &mut SyncRun) -> Result<()> {
//!         let notes = files::walk(&config.path, |_| true)?.into_files()?;
//!         run.mirror(
//!             &notes,
//!             |note| (note.relative.clone(), note.entry.version()),
//!             |note| Ok(Document::new(&note.relative, &note.entry.name, files::read_to_string(&note.path)?)),
//!         )
//!     }
//! }
//!
//! export_connector!(Notes);
//! ```
//!
//! Compiled for `wasm32-wasip2`, a connector reaches the world only through [`files`], [`http`], [`command`] and
//! [`mail`]. Compiled natively, it runs against the in-memory host of [`testing`].
//!
//! To read a new file format instead, write an [`extractor`].

mod blob;
pub mod command;
mod connector;
mod document;
mod error;
pub mod extractor;
pub mod files;
mod host;
#[cfg(feature = "html")]
pub mod html;
pub mod http;
pub mod json;
pub mod mail;
pub mod report;
mod run;
pub mod state;
#[cfg(not(all(target_family = "wasm", feature = "connector")))]
pub mod testing;
pub mod time;

pub use blob::Blob;
pub use connector::{ConfigError, Connector, Partition, Plan};
pub use document::{Document, Item, Placement, Scope, content_id};
pub use error::{Error, ErrorKind, Result};
pub use run::{Mode, SyncRun};
pub use time::{TimeRange, Timestamp};

#[cfg(all(target_family = "wasm", feature = "connector"))]
#[doc(hidden)]
pub use host::wasm::{Exported, bindings};

/// Makes a [`Connector`] the component's export. Call it once, at the top level of a `cdylib` crate.
#[macro_export]
macro_rules! export_connector {
    ($connector:ty) => {
        #[cfg(target_family = "wasm")]
        const _: () = {
            type AutoragExport = $crate::Exported<$connector>;
    $crate::bindings::export!(AutoragExport with_types_in $crate::bindings);
        };

        // Keeps the connector in use in a native build, which exports nothing.
        #[cfg(not(target_family = "wasm"))]
        const _: fn() -> String = $crate::testing::manifest::<$connector>;
    };
}
