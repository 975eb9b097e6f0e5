//! The MCP server, HTTP API and web page of autorag-host.
