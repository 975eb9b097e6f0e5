//! Runs connectors as WASM components. This crate knows no index.
//!
//! A [`Grant`] is all that a connector can reach: what its manifest needs, resolved against the operator's config.
//! WASI gives it clocks and randomness, and no files, sockets, arguments or environment.

mod connector;
mod files;
mod grant;
mod guest;
pub mod http;
mod runtime;
mod schema;
mod sink;

pub use connector::{Connector, LoadError, SyncRequest};
pub use grant::{Grant, Limits, Surroundings, Wrap};
pub use runtime::Sandbox;
pub use sink::{Crash, Failure, Sink, Stop};
