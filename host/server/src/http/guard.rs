//! What stands between a request and its route.

use std::{net::SocketAddr, sync::Arc, time::Instant};

use autorag_engine::{Bearer, Caller, Channel};
use axum::{
    Extension,
    extract::{ConnectInfo, MatchedPath, Request, State},
    http::{HeaderValue, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use tracing::Instrument;

use super::{
    App,
    connection_table::Connection,
    exchange::Exchange,
    identify::identify,
    oauth, origin,
    problem::{Problem, ProblemCode},
    rate::{RateLimiter, network_of},
    sign_in,
};

/// The page loads nothing from elsewhere, runs no inline code and cannot turn a string into markup.
const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

/// For every request: checks which site it comes from, counts it, and tells browsers what the answer may do.
pub(super) async fn every_request(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    let began = Instant::now();
    let route = request.extensions().get::<MatchedPath>().cloned();
    // Only the route's pattern is logged, never anything that the caller sent.
    let route = route.as_ref().map_or("other", MatchedPath::as_str);
    let span = tracing::info_span!("request", route);
    let engine = app.live.engine();
    let config = engine.config();
    // This tells an MCP client where its person can sign in.
    let base = sign_in::is_offered(config).then(|| sign_in::public_url(config, request.headers()));
    let challenge =
        base.and_then(|base| format!("Bearer resource_metadata=\"{base}{}\"", oauth::RESOURCE_METADATA).parse().ok());
    let mut response = match origin::check(request.headers(), &config.server.host_names()) {
        Ok(()) => next.run(request).instrument(span.clone()).await,
        Err(problem) => problem.into_response(),
    };
    let headers = response.headers_mut();
    if let Some((sent, challenge)) = headers.get_mut(header::WWW_AUTHENTICATE).zip(challenge) {
        *sent = challenge;
    }
    for (name, value) in [
        ("content-security-policy", CONTENT_SECURITY_POLICY),
        ("cross-origin-opener-policy", "same-origin"),
        ("cross-origin-resource-policy", "same-origin"),
        ("referrer-policy", "no-referrer"),
        ("x-content-type-options", "nosniff"),
    ] {
        headers.insert(name, HeaderValue::from_static(value));
    }
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    tracing::debug!(parent: &span, status = response.status().as_u16(), took_ms = began.elapsed().as_millis() as u64, "answered");
    app.traffic.count(route, response.status(), began.elapsed());
    response
}

/// For signing in, which anyone may try: holds each address to the rate, and to the time that a body may take.
pub(super) async fn strangers(
    State(app): State<Arc<App>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    request: Request,
    next: Next,
) -> Result<Response, Problem> {
    const PATIENCE: std::time::Duration = std::time::Duration::from_secs(75);
    let rate = app.live.engine().config().server.requests_per_second;
    let too_many = |wait| ProblemCode::RateLimited.because("too many are signing in; wait a moment").retry_after(wait);
    app.strangers.admit(&network_of(peer.ip()), rate, Instant::now()).map_err(too_many)?;
    let answer = tokio::time::timeout(PATIENCE, next.run(request)).await;
    answer.map_err(|_| ProblemCode::RequestTimeout.because("the sign-in took too long; try it again"))
}

/// For all that needs a token: names the caller, and holds it to the limits. No stranger's body is read.
pub(super) async fn callers_only(
    State(app): State<Arc<App>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    Extension(connection): Extension<Arc<Connection>>,
    mut request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let engine = app.live.engine();
    let limits = &engine.config().server;
    let admit = |limiter: &RateLimiter, key: &str, who: &str| {
        let rate = limits.requests_per_second;
        limiter.admit(key, rate, Instant::now()).map_err(|wait| {
            let advice = format!("{who} may make {rate} requests a second; wait, or raise server.requestsPerSecond");
            ProblemCode::RateLimited.because(advice).retry_after(wait)
        })
    };
    let identity = identify(request.headers(), &engine, app.sign_in.as_deref());
    // Behind a proxy all share one address, so strangers must not spend the allowance of a good token. A short one
    // shares theirs, or a right guess would stand out from the wrong ones at any pace.
    if !identity.as_ref().is_ok_and(|identity| !identity.is_guessable) {
        admit(&app.strangers, &network_of(peer.ip()), "an address with a wrong or short token")?;
    }
    let identity = identity?;
    admit(&app.rate, identity.limit_key(), "this caller")?;
    let in_flight = app.shares.admit(identity.limit_key())?;

    let (headers, role) = (request.headers().clone(), identity.role.clone());
    let recheck = move || {
        if identify(&headers, &app.live.engine(), app.sign_in.as_deref())?.role == role {
            return Ok(());
        }
        Err(ProblemCode::Unauthorized.because("this token's profile has changed; try again"))
    };
    let bearer =
        Bearer { token: identity.token, name: identity.name, is_session: identity.is_session, address: peer.ip() };
    request.extensions_mut().insert(Caller { role: identity.role, channel: Channel::Http(Arc::new(bearer)) });
    Exchange { connection, in_flight, max_body_bytes: limits.max_body_bytes, recheck }.answer(request, next).await
}
