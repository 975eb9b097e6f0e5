//! The MCP server, HTTP API and web page of autorag-host.

mod audit;
mod caller;
pub mod mcp;

pub(crate) use caller::Caller;
