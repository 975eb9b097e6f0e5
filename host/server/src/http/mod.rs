//! The HTTP API and the web page.
//!
//! Every request passes [`guard::every_request`]. All but the page's files, `/healthz` and `/openapi.json` then pass
//! [`guard::callers_only`]. To add a route, write its function under `routes/` and list it in [`routes::api`].

mod api;
pub(crate) mod connections;
mod guard;
pub(crate) mod identify;
mod openapi;
mod origin;
mod page;
mod problem;
mod rate;
mod routes;

use std::sync::Arc;

use autorag_engine::{Live, Scheduler};
use axum::{Json, Router, extract::DefaultBodyLimit, middleware::from_fn_with_state, routing::get};
use schemars::JsonSchema;
use serde::Serialize;

use self::{api::Api, openapi::Operation, problem::ProblemCode, rate::RateLimiter, routes::metrics::Traffic};

/// What all requests share.
struct App {
    live: Arc<Live>,
    scheduler: Arc<Scheduler>,
    /// The hash of the sign-in link's token, which lives as long as the process.
    sign_in: Option<String>,
    /// By token.
    rate: RateLimiter,
    /// By address, for requests without a good token.
    strangers: RateLimiter,
    traffic: Traffic,
    /// The OAuth login of a source that is being added.
    login: parking_lot::Mutex<Option<routes::config::PendingLogin>>,
}

/// The server answers. This says nothing of the datasources.
#[derive(Serialize, JsonSchema)]
struct Health {
    /// Always true.
    ok: bool,
}

pub(crate) fn router(live: Arc<Live>, scheduler: Arc<Scheduler>, sign_in: Option<String>) -> Router {
    let app = Arc::new(App {
        live,
        scheduler,
        sign_in,
        rate: RateLimiter::default(),
        strangers: RateLimiter::default(),
        traffic: Traffic::new(),
        login: Default::default(),
    });
    let Api { router, mut description } = routes::api();
    let health = Operation::new("health", "/healthz", "Tell whether the server answers");
    description.public::<Health>(&health);
    let description = Json(Arc::new(description.finish()));
    router
        .nest_service("/mcp", crate::mcp::service(Arc::clone(&app.live)))
        // The guard has the limit that the config sets.
        .route_layer(DefaultBodyLimit::disable())
        .route_layer(from_fn_with_state(Arc::clone(&app), guard::callers_only))
        .merge(page::router())
        .route(health.path, get(async || Json(Health { ok: true })))
        .route("/openapi.json", get(move || std::future::ready(description.clone())))
        .method_not_allowed_fallback(async || {
            ProblemCode::MethodNotAllowed.because("this route takes another method; /openapi.json lists them")
        })
        .fallback(async || ProblemCode::NotFound.because("there is no such route; /openapi.json lists them"))
        .layer(from_fn_with_state(Arc::clone(&app), guard::every_request))
        .with_state(app)
}
