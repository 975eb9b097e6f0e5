#![doc = include_str!("../README.md")]

mod audience;
mod blob;
pub mod command;
mod connector;
mod details;
mod document;
mod error;
pub mod extractor;
pub mod files;
mod host;
#[cfg(feature = "html")]
pub mod html;
pub mod http;
pub mod json;
mod listing;
pub mod mail;
pub mod report;
pub mod retention;
mod run;
pub mod state;
#[cfg(not(all(target_family = "wasm", feature = "connector")))]
pub mod testing;
pub mod text;
mod time;

pub use audience::{Member, Membership, Owner};
pub use blob::Blob;
pub use connector::{ConfigError, Connector, Partition, Plan};
pub use details::{Details, Origin, OriginalRequest, Part, PartKind, Person, Role};
pub use document::{Document, Item, Placement, Scope, content_id};
pub use error::{Error, ErrorKind, Result};
pub use listing::list_all;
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
