//! The routes that need a token.

mod access;
pub(super) mod config;
mod consent;
mod documents;
mod librarian;
pub(super) mod metrics;
mod refresh;
mod search;
mod status;
mod tokens;

use axum::http::StatusCode;

use super::{api::Api, openapi::Operation};

pub(super) fn api() -> Api {
    let mut api = Api::default();
    api.post(Operation::new("search", "/v1/search", "Search all that the caller may see"), search::search);
    api.post(
        Operation::new("count", "/v1/count", "Count the documents that match, in all or in groups"),
        search::count,
    );
    api.get(
        Operation::new("getThread", "/v1/thread", "Read the conversation of a hit, oldest first"),
        documents::thread,
    );
    api.file(
        Operation::new("getOriginal", "/v1/original", "Download a hit's original from its source"),
        documents::original,
    );
    api.get(Operation::new("findDocuments", "/v1/documents", "List documents, newest first"), documents::find);
    api.get(
        Operation::new(
            "getDocument",
            "/v1/documents/{skill}/{instanceId}/chunks/{chunkId}",
            "Read the whole document of a hit",
        ),
        documents::get,
    );
    api.post(
        Operation::new("context", "/v1/context", "Make a cited block of passages for a prompt"),
        librarian::context,
    );
    api.post(
        Operation::new("ask", "/v1/ask", "Have the configured models answer, with checked quotations"),
        librarian::ask,
    );
    let feedback =
        Operation::new("feedback", "/v1/feedback", "Say which results helped, if the profile has allowFeedback");
    api.post(feedback, librarian::feedback);
    api.get(Operation::new("status", "/v1/status", "Show each datasource's size, freshness and runs"), status::status);
    let refresh = Operation::new("refresh", "/v1/refresh", "Start a refresh, if the profile has allowRefresh");
    api.post(Operation { status: StatusCode::ACCEPTED, ..refresh }, refresh::refresh);
    let metrics = Operation::new("metrics", "/metrics", "Report to Prometheus on the datasources that the caller sees");
    api.text(metrics, prometheus::TEXT_FORMAT, metrics::metrics);

    api.get(Operation::new("getConfig", "/v1/config", "List the sources, connectors and profiles"), config::overview);
    api.post(
        Operation::new("getSourceForm", "/v1/config/form", "Recognise a source, and list its settings"),
        config::form,
    );
    api.post(Operation::new("saveSource", "/v1/config/source", "Check a source, and add or change it"), config::save);
    api.post(Operation::new("pauseSource", "/v1/config/pause", "Pause or resume a source"), config::pause);
    api.post(Operation::new("removeSource", "/v1/config/remove", "Remove a source and its grants"), config::remove);
    api.get(Operation::new("getAccess", "/v1/config/access", "Show what a profile sees"), access::show);
    api.post(Operation::new("changeAccess", "/v1/config/access", "Grant, deny or revoke"), access::change);
    api.get(Operation::new("listTokens", "/v1/tokens", "List tokens"), tokens::list);
    api.post(Operation::new("createToken", "/v1/tokens", "Make a token"), tokens::create);
    api.post(Operation::new("revokeToken", "/v1/tokens/revoke", "End a token"), tokens::revoke);
    api.post(Operation::new("signOut", "/v1/sign-out", "End this token, if a sign-in gave it"), tokens::sign_out);
    api.get(Operation::new("getConsent", "/v1/consent", "Say which agent asks for a person's access"), consent::show);
    api.post(Operation::new("consent", "/v1/consent", "Allow or refuse that agent"), consent::decide);
    api
}
