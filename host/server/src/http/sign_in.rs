//! Signing in to the page by OpenID Connect. The server keeps nothing until a login is whole, so any host can end it.

use std::sync::Arc;

use autorag_engine::model::{config::Config, loopback::is_loopback, time::Timestamp};
use axum::{
    Json, Router,
    extract::{Query, State},
    http::{HeaderMap, header, uri::Authority},
    response::{IntoResponse, Redirect, Response},
    routing::get,
};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde::Deserialize;

use super::{
    App,
    problem::{Problem, ProblemCode},
};
use crate::oidc::{self, Attempt, Provider, Refusal};

/// It ties a login to the browser that began it, and is no credential.
const COOKIE: &str = "autorag-login";
const PATIENCE_SECONDS: i64 = 600;

#[derive(Deserialize)]
struct Callback {
    code: Option<String>,
    state: Option<String>,
}

pub(super) fn router() -> Router<Arc<App>> {
    let options =
        async |State(app): State<Arc<App>>| Json(serde_json::json!({"oidc": is_offered(app.live.engine().config())}));
    Router::new()
        .route("/auth/options", get(options))
        .route("/auth/login", get(login))
        .route("/auth/callback", get(callback))
}

pub(super) fn is_offered(config: &Config) -> bool {
    config.people.as_ref().is_some_and(|people| people.oidc.is_some())
}

/// The address at which the caller reaches this server, with a `/` at its end. The guard has checked `Host`.
pub(super) fn public_url(config: &Config, headers: &HeaderMap) -> String {
    if let Some(url) = &config.server.public_url {
        return format!("{}/", url.trim_end_matches('/'));
    }
    let host = headers.get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
    // Any other name leads through a proxy with TLS.
    let is_direct = |name: &str| is_loopback(name) || name.trim_matches(['[', ']']).parse::<std::net::IpAddr>().is_ok();
    format!(
        "{}://{host}/",
        if host.parse::<Authority>().is_ok_and(|it| is_direct(it.host())) { "http" } else { "https" }
    )
}

/// Runs work that waits for the provider. A stranger can start it, so it takes no search's place, and is bounded.
pub(super) async fn aside<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, Problem> {
    static PLACES: tokio::sync::Semaphore = tokio::sync::Semaphore::const_new(8);
    let place = PLACES.acquire().await;
    let outcome = tokio::task::spawn_blocking(move || (work(), place).0).await;
    outcome.map_err(|_| ProblemCode::Unavailable.because("the request was cut off; try it again"))
}

async fn login(State(app): State<Arc<App>>, headers: HeaderMap) -> Result<Response, Problem> {
    aside(move || {
        let engine = app.live.engine();
        let base = public_url(engine.config(), &headers);
        let begun = provider(engine.config()).and_then(|provider| provider.begin(format!("{base}auth/callback")));
        match begun {
            Ok((url, attempt)) => {
                let value = BASE64_URL_SAFE_NO_PAD.encode(serde_json::to_vec(&attempt).unwrap_or_default());
                (cookie(&base, &value, PATIENCE_SECONDS), Redirect::to(&url)).into_response()
            }
            Err(refusal) => Redirect::to(&format!("{base}#refused={}", noted(&refusal))).into_response(),
        }
    })
    .await
}

async fn callback(
    State(app): State<Arc<App>>,
    headers: HeaderMap,
    Query(given): Query<Callback>,
) -> Result<Response, Problem> {
    aside(move || {
        let engine = app.live.engine();
        let base = public_url(engine.config(), &headers);
        let finish = || {
            let attempt = attempt_in(&headers).filter(|attempt| given.state.as_ref() == Some(&attempt.state));
            let attempt = attempt.filter(|attempt| attempt.began_at.plus(PATIENCE_SECONDS * 1000) > Timestamp::now());
            let stray = || Refusal::Rejected("it was declined, has expired, or began in another browser".to_owned());
            let (attempt, code) = attempt.zip(given.code).ok_or_else(stray)?;
            provider(engine.config())?.finish(format!("{base}auth/callback"), code, attempt)
        };
        let outcome = match (finish(), &engine.config().people) {
            (Ok(vouched), Some(people)) if !people.is_disabled(&vouched.login.address) => {
                let session =
                    oidc::open_session(&engine, people, vouched).map_err(|it| Refusal::Unavailable(it.advice()));
                session
                    .map_or_else(|refusal| format!("refused={}", noted(&refusal)), |secret| format!("token={secret}"))
            }
            (Ok(_), _) => "refused=disabled".to_owned(),
            (Err(refusal), _) => format!("refused={}", noted(&refusal)),
        };
        (cookie(&base, "", 0), Redirect::to(&format!("{base}#{outcome}"))).into_response()
    })
    .await
}

fn provider(config: &Config) -> Result<Provider<'_>, Refusal> {
    let oidc = config.people.as_ref().and_then(|people| people.oidc.as_ref());
    Provider::discover(oidc.ok_or_else(|| Refusal::Unavailable("the config has no people.oidc".to_owned()))?)
}

/// Logs a refusal for the operator, and answers with the key by which the page words it.
fn noted(refusal: &Refusal) -> &'static str {
    let (key, why) = match refusal {
        Refusal::Unavailable(why) => ("unavailable", why.as_str()),
        Refusal::Rejected(why) => ("rejected", why.as_str()),
        Refusal::Unverified => ("unverified", "the provider gave no verified address, or none at people.oidc.domains"),
    };
    tracing::warn!("a sign-in was refused: {}", autorag_engine::model::text::one_line(why));
    key
}

/// Without a `Path`, it goes only to the routes beside the one that sets it.
fn cookie(base: &str, value: &str, seconds: i64) -> [(header::HeaderName, String); 1] {
    let secure = if base.starts_with("https:") { "; Secure" } else { "" };
    [(header::SET_COOKIE, format!("{COOKIE}={value}; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}"))]
}

fn attempt_in(headers: &HeaderMap) -> Option<Attempt> {
    let mut pairs =
        headers.get_all(header::COOKIE).iter().filter_map(|line| line.to_str().ok()).flat_map(|line| line.split(';'));
    let value = pairs.find_map(|pair| pair.trim().strip_prefix(COOKIE)?.strip_prefix('='))?;
    serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(value).ok()?).ok()
}
