//! The MCP server, HTTP API and web page of autorag-host.

mod http;
pub mod mcp;
mod oidc;
mod serve;
mod tokens;
mod workers;

pub use serve::Server;
pub use tokens::{Issuer, Token, Tokens};
