//! Runs connectors and extractors as WASM components. This crate knows no index.
//!
//! A [`Grant`] is all that a connector can reach: what its manifest needs, resolved against the operator's config.
//! WASI gives it clocks and randomness, and no files, sockets, arguments or environment.

pub mod command;
mod connector;
mod error;
mod extractor;
mod files;
mod grant;
mod guest;
pub mod http;
mod limits;
pub mod mail;
mod memory_budget;
mod no_sink;
pub mod oauth;
mod runtime;
mod schema;
mod sink;
#[cfg(test)]
mod testing;

pub use connector::Connector;
pub use error::LoadError;
pub use extractor::{Budget, Extractor, InnerFile, Picture, Reading};
pub use files::{Candidate, ChangeFilter, Detector, FileNotes, FolderEntry, IgnoreFiles, RealPaths, Rule};
pub use grant::{Grant, Surroundings};
pub use limits::Limits;
pub use memory_budget::Reservation;
pub use no_sink::NoSink;
pub use runtime::Sandbox;
pub use sink::{Cancellation, Crash, Delivery, Failure, Sink, Stop, SyncRequest};

/// Puts something in front of a real capability, or in its place.
pub type Wrap<T> = std::sync::Arc<dyn Fn(std::sync::Arc<T>) -> std::sync::Arc<T> + Send + Sync>;
