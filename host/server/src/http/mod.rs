//! The HTTP API and the web page.
//!
//! Every request passes [`guard::every_request`]. All but the page's files, sign-in, `/healthz` and `/openapi.json` then pass
//! [`guard::callers_only`]. To add a route, write its function under `routes/` and list it in [`routes::api`].

mod api;
pub(crate) mod connection_table;
pub(crate) mod connections;
mod exchange;
mod guard;
mod health;
pub(crate) mod identify;
mod oauth;
mod openapi;
mod origin;
mod page;
mod problem;
mod rate;
mod routes;
pub(crate) mod shares;
mod sign_in;

use std::sync::Arc;

use autorag_engine::{Live, Scheduler};
use axum::{Json, Router, extract::DefaultBodyLimit, middleware::from_fn_with_state, routing::get};

use self::{api::Api, openapi::Operation, problem::ProblemCode, rate::RateLimiter, routes::metrics::Traffic};

/// What all requests share.
struct App {
    live: Arc<Live>,
    scheduler: Arc<Scheduler>,
    /// The hash of the sign-in link's token, which lives as long as the process.
    sign_in: Option<String>,
    /// By caller.
    rate: RateLimiter,
    /// By address, for requests without a good token.
    strangers: RateLimiter,
    shares: shares::Shares,
    last_probe: health::LastProbe,
    traffic: Traffic,
    /// The OAuth login of a source that is being added.
    login: parking_lot::Mutex<Option<routes::config::PendingLogin>>,
}

pub(crate) fn router(
    live: Arc<Live>,
    scheduler: Arc<Scheduler>,
    sign_in: Option<String>,
    connections: usize,
) -> Router {
    let app = Arc::new(App {
        live,
        scheduler,
        sign_in,
        rate: RateLimiter::default(),
        strangers: RateLimiter::default(),
        // No caller can keep all connections busy.
        shares: shares::Shares::new(connections / 4),
        last_probe: Arc::default(),
        traffic: Traffic::new(),
        login: Default::default(),
    });
    let Api { router, mut description } = routes::api();
    let health = Operation::new("health", "/healthz", "Tell whether searches can be answered");
    description.public::<health::Health>(&health);
    let description = Json(Arc::new(description.finish()));
    router
        .nest_service("/mcp", crate::mcp::service(Arc::clone(&app.live)))
        // The guard has the limit that the config sets.
        .route_layer(DefaultBodyLimit::disable())
        .route_layer(from_fn_with_state(Arc::clone(&app), guard::callers_only))
        .merge(
            sign_in::router()
                .merge(oauth::router())
                .route_layer(from_fn_with_state(Arc::clone(&app), guard::strangers)),
        )
        .merge(page::router())
        .route(health.path, get(health::health))
        .route("/openapi.json", get(move || std::future::ready(description.clone())))
        .method_not_allowed_fallback(async || {
            ProblemCode::MethodNotAllowed.because("this route takes another method; /openapi.json lists them")
        })
        .fallback(async || ProblemCode::NotFound.because("there is no such route; /openapi.json lists them"))
        .layer(from_fn_with_state(Arc::clone(&app), guard::every_request))
        .with_state(app)
}
