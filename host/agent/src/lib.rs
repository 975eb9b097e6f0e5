//! What an agent is given: tools that read, cited blocks for a prompt, and answers with checked quotations.
//!
//! This crate cannot name a store. All that it reads comes through one caller's [`View`](autorag_search::View).

pub mod ask;
mod context;
mod librarian;
mod reader;
mod summary;
mod text;
mod tokens;
pub mod tools;
mod watch;

pub use context::{Citation, ContextBlock, ContextRequest, Reason};
pub use reader::Reader;
