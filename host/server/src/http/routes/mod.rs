//! The routes that need a token.

mod documents;
mod librarian;
pub(super) mod metrics;
mod refresh;
mod search;
mod status;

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
    api
}
