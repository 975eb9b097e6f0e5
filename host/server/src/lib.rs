//! The MCP server, HTTP API and web page of autorag-host.

mod audit;
mod caller;
mod http;
pub mod mcp;
mod serve;
mod tokens;

pub(crate) use caller::Caller;
pub use serve::Server;
pub use tokens::{Token, Tokens};
