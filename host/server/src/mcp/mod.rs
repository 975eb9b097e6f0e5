//! The engine's tools over the Model Context Protocol, on standard streams and over HTTP.
//!
//! Neither transport keeps a view: each call finds its caller's grant and the stores' last commits anew.

mod forms;
mod handler;

use std::{io, sync::Arc};

use autorag_engine::Live;
pub use autorag_engine::model::config::AGENT_PROFILE;
use rmcp::{
    ServiceExt,
    service::ServerInitializeError,
    transport::streamable_http_server::{
        StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
    },
};

use self::handler::Handler;

/// Serves one client on stdin and stdout until it closes stdin.
///
/// It reads as `profile`, else as [`AGENT_PROFILE`]. Only under a config without profiles does it have the grant of
/// `datasourceAccess`.
pub fn serve_stdio(live: Arc<Live>, profile: Option<String>) -> io::Result<()> {
    let handler = Handler::for_stdio(live, profile);
    autorag_net::runtime().block_on(async {
        match handler.serve(rmcp::transport::stdio()).await {
            Ok(running) => running.waiting().await.map(drop).map_err(io::Error::other),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(io::Error::other(error)),
        }
    })
}

/// The service for `/mcp`. It belongs behind the guard, which checks `Host`, `Origin` and the token.
pub(crate) fn service(live: Arc<Live>) -> axum::Router {
    // Without sessions, nothing outlives a token and nothing piles up.
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        // The guard has the limit that the config sets.
        .with_max_request_body_bytes(usize::MAX)
        .disable_allowed_hosts();
    let handler = move || Ok(Handler::for_http(Arc::clone(&live)));
    let service = StreamableHttpService::new(handler, Arc::new(NeverSessionManager::default()), config);
    axum::Router::new().fallback_service(service)
}
