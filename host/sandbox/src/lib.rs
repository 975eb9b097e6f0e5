//! Runs connectors and extractors as WASM components. This crate knows no index.
//!
//! A [`Grant`] is all that a connector can reach: what its manifest needs, resolved against the operator's config.
//! WASI gives it clocks and randomness, and no files, sockets, arguments or environment.

pub mod command;
mod connector;
mod extractor;
mod files;
mod grant;
mod guest;
pub mod http;
pub mod mail;
mod memory_budget;
pub mod oauth;
mod runtime;
mod schema;
mod sink;
#[cfg(test)]
mod testing;

pub use connector::{Connector, LoadError, SyncRequest};
pub use extractor::{Extractor, Reading};
pub use files::{Candidate, Detector, FileNotes, FolderEntry, IgnoreFiles, Rule};
pub use grant::{Grant, Limits, Surroundings, Wrap};
pub use memory_budget::Reservation;
pub use runtime::Sandbox;
pub use sink::{Crash, Delivery, Failure, Sink, Stop};
