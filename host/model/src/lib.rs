//! The vocabulary that every layer of autorag-host shares. It knows neither WASM nor the index.

pub mod access;
pub mod audience;
pub mod builtins;
pub mod config;
pub mod details;
pub mod diagnostic;
pub mod document;
pub mod error;
pub mod file;
pub mod loopback;
pub mod manifest;
pub mod pattern;
pub mod period;
pub mod person;
pub mod query;
pub mod schedule;
pub mod scope;
pub mod sync;
pub mod text;
pub mod time;
