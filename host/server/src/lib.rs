//! The MCP server, HTTP API and web page of autorag-host.

mod audit;
mod caller;

pub(crate) use caller::Caller;
