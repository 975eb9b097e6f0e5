//! The OAuth flow of the MCP specification, by which an agent gets a token of the person who allows it.
//!
//! Anyone may register a client, so a registration proves nothing and is not stored: its id spells it out. What guards
//! a person's data is their consent on the page, which names the client and where its access goes.

use std::{sync::Arc, time::Duration};

use autorag_engine::{
    Engine, Records,
    model::{loopback::is_loopback, text::one_line, time::Timestamp},
    sha256,
};
use axum::{
    Json, Router,
    body::Bytes,
    extract::{DefaultBodyLimit, RawQuery, State},
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Redirect, Response},
    routing::{get, post},
};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine as _};
use openidconnect::{PkceCodeChallenge, PkceCodeVerifier};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::{Url, form_urlencoded};

use super::{
    App,
    problem::{Problem, ProblemCode},
    sign_in::{aside, is_offered, public_url},
};
use crate::{Issuer, Tokens, tokens::new_secret};

pub(super) const RESOURCE_METADATA: &str = ".well-known/oauth-protected-resource";

const TOKEN_LIFETIME: Duration = Duration::from_secs(90 * 86_400);
const CODE_LIFETIME_MS: i64 = 120_000;
const MAX_BODY_BYTES: usize = 16 << 10;

/// Schemes that would run or show something in the browser, or send the code in the clear.
const UNSAFE_SCHEMES: [&str; 9] = ["about", "blob", "data", "file", "ftp", "http", "javascript", "vbscript", "ws"];

/// What a client says of itself.
#[derive(Serialize, Deserialize)]
struct Client {
    #[serde(default)]
    client_name: String,
    redirect_uris: Vec<String>,
}

/// A client's request for a person's consent.
pub(super) struct Authorization {
    pub client_name: String,
    pub redirect: Url,
    query: Vec<(String, String)>,
}

/// What a code stands for. Its record is named by its hash.
#[derive(Serialize, Deserialize)]
struct Grant {
    /// The id of the session that consented. The code ends with it.
    session: String,
    client_name: String,
    /// `client_id`, `redirect_uri` and `code_challenge`, as the request had them.
    bound_to: [String; 3],
    expires_at: Timestamp,
}

pub(super) fn router() -> Router<Arc<App>> {
    Router::new()
        .route(&format!("/{RESOURCE_METADATA}"), get(resource_metadata))
        .route(&format!("/{RESOURCE_METADATA}/mcp"), get(resource_metadata))
        .route("/.well-known/oauth-authorization-server", get(server_metadata))
        .route("/oauth/register", post(register))
        .route("/oauth/authorize", get(authorize))
        .route("/oauth/token", post(token))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
}

/// The server's address, if it offers the flow.
fn base(app: &App, headers: &HeaderMap) -> Result<String, Problem> {
    let engine = app.live.engine();
    match is_offered(engine.config()) {
        true => Ok(public_url(engine.config(), headers)),
        false => {
            Err(ProblemCode::NotFound
                .because("the config has no people.oidc, so send a token that the operator has made"))
        }
    }
}

async fn resource_metadata(State(app): State<Arc<App>>, headers: HeaderMap) -> Result<Json<Value>, Problem> {
    let base = base(&app, &headers)?;
    Ok(Json(
        json!({"resource": format!("{base}mcp"), "authorization_servers": [base], "bearer_methods_supported": ["header"]}),
    ))
}

async fn server_metadata(State(app): State<Arc<App>>, headers: HeaderMap) -> Result<Json<Value>, Problem> {
    let base = base(&app, &headers)?;
    Ok(Json(json!({
        "issuer": base,
        "authorization_endpoint": format!("{base}oauth/authorize"),
        "token_endpoint": format!("{base}oauth/token"),
        "registration_endpoint": format!("{base}oauth/register"),
        "response_types_supported": ["code"],
        "grant_types_supported": ["authorization_code"],
        "token_endpoint_auth_methods_supported": ["none"],
        "code_challenge_methods_supported": ["S256"],
        "authorization_response_iss_parameter_supported": true,
    })))
}

fn failure(error: &str, description: &str) -> Response {
    (StatusCode::BAD_REQUEST, Json(json!({"error": error, "error_description": description}))).into_response()
}

async fn register(State(app): State<Arc<App>>, headers: HeaderMap, body: Bytes) -> Result<Response, Problem> {
    base(&app, &headers)?;
    let Ok(client) = serde_json::from_slice::<Client>(&body) else {
        return Ok(failure("invalid_client_metadata", "send JSON with redirect_uris"));
    };
    if client.redirect_uris.is_empty() || client.redirect_uris.iter().any(|uri| safe_redirect(uri).is_none()) {
        return Ok(failure(
            "invalid_redirect_uri",
            "give https://, a loopback address, or your application's own scheme",
        ));
    }
    let mut answer = json!(client);
    answer["client_id"] = BASE64_URL_SAFE_NO_PAD.encode(answer.to_string()).into();
    answer["token_endpoint_auth_method"] = "none".into();
    answer["grant_types"] = json!(["authorization_code"]);
    answer["response_types"] = json!(["code"]);
    Ok((StatusCode::CREATED, Json(answer)).into_response())
}

/// A mistake is shown and never sent on, or anyone could use this route to redirect to anywhere.
async fn authorize(
    State(app): State<Arc<App>>,
    headers: HeaderMap,
    RawQuery(query): RawQuery,
) -> Result<Redirect, Problem> {
    let (base, query) = (base(&app, &headers)?, query.unwrap_or_default());
    let request = Authorization::parse(&query)?;
    let is_ours = |resource: &str| {
        [format!("{base}mcp"), base.trim_end_matches('/').to_owned()]
            .contains(&resource.trim_end_matches('/').to_owned())
    };
    if !request.get("resource").is_empty() && !is_ours(request.get("resource")) {
        return Err(ProblemCode::BadRequest.because(format!("resource: this server is {base}mcp")));
    }
    // The page is given the issuer too, which goes back to the client with the code.
    let query =
        form_urlencoded::Serializer::new(String::new()).extend_pairs(&request.query).append_pair("iss", &base).finish();
    let fragment = form_urlencoded::Serializer::new(String::new()).append_pair("request", &query).finish();
    Ok(Redirect::to(&format!("{base}#consent?{fragment}")))
}

async fn token(State(app): State<Arc<App>>, headers: HeaderMap, body: Bytes) -> Result<Response, Problem> {
    base(&app, &headers)?;
    let form: Vec<(String, String)> = form_urlencoded::parse(&body).into_owned().collect();
    if value(&form, "grant_type") != "authorization_code" {
        return Ok(failure("unsupported_grant_type", "only authorization_code is offered"));
    }
    aside(move || {
        let (engine, id) = (app.live.engine(), sha256(value(&form, "code").as_bytes()));
        let grant = codes(&engine).get::<Grant>(&id)?;
        let verifier = Some(value(&form, "code_verifier")).filter(|it| (43..=128).contains(&it.len()));
        let challenge =
            verifier.map(|it| PkceCodeChallenge::from_code_verifier_sha256(&PkceCodeVerifier::new(it.to_owned())));
        let sent =
            [value(&form, "client_id"), value(&form, "redirect_uri"), challenge.as_ref().map_or("", |it| it.as_str())];
        // A code is spent by its first use, right or wrong.
        let is_first = grant.is_some() && codes(&engine).delete(&id)?;
        let grant = grant.filter(|it| is_first && it.bound_to == sent && it.expires_at > Timestamp::now());
        let tokens = if grant.is_some() { Tokens::of(&engine).list()?.0 } else { Vec::new() };
        let session = |grant: &Grant| tokens.iter().find(|token| token.id == grant.session && !token.expired);
        let Some((role, grant)) = grant.and_then(|grant| Some((session(&grant)?.role(), grant))) else {
            return Ok(failure(
                "invalid_grant",
                "the code is unknown, used or expired, or was given to another request",
            ));
        };
        let (_, secret) =
            Tokens::of(&engine).create(&grant.client_name, &role, Issuer::Person, Some(TOKEN_LIFETIME))?;
        Ok(Json(json!({"access_token": secret, "token_type": "Bearer", "expires_in": TOKEN_LIFETIME.as_secs()}))
            .into_response())
    })
    .await?
}

impl Authorization {
    pub(super) fn parse(query: &str) -> Result<Self, Problem> {
        let query: Vec<(String, String)> = form_urlencoded::parse(query.as_bytes()).into_owned().collect();
        let mistake = |why: &str| ProblemCode::BadRequest.because(format!("the agent's request is not valid: {why}"));
        let registered = BASE64_URL_SAFE_NO_PAD.decode(value(&query, "client_id")).ok();
        let client = registered.and_then(|json| serde_json::from_slice::<Client>(&json).ok());
        let client = client.ok_or_else(|| mistake("its client_id is not from /oauth/register"))?;
        // A program on the person's machine listens on whichever port is free.
        let portless = |uri: &str| {
            let mut url = safe_redirect(uri)?;
            url.set_port(url.port().filter(|_| url.scheme() != "http")).ok();
            Some(url)
        };
        let wanted = value(&query, "redirect_uri");
        let is_registered = client.redirect_uris.iter().any(|uri| portless(uri) == portless(wanted));
        let redirect = safe_redirect(wanted)
            .filter(|_| is_registered)
            .ok_or_else(|| mistake("its redirect_uri is not registered"))?;
        let has_pkce = value(&query, "code_challenge_method") == "S256" && value(&query, "code_challenge").len() == 43;
        if value(&query, "response_type") != "code" || !has_pkce {
            return Err(mistake("it needs response_type=code, and PKCE with S256"));
        }
        let name: String = one_line(&client.client_name).chars().take(100).collect();
        Ok(Self { client_name: if name.is_empty() { "an MCP client".to_owned() } else { name }, redirect, query })
    }

    fn get(&self, name: &str) -> &str {
        value(&self.query, name)
    }

    /// The address that tells the client that a person allows it.
    pub(super) fn allow(&self, engine: &Engine, session: &str) -> Result<String, Problem> {
        let records = codes(engine);
        for (id, _) in records
            .list::<Grant>()?
            .iter()
            .filter(|(_, it)| it.as_ref().is_none_or(|it| it.expires_at < Timestamp::now()))
        {
            records.delete(id)?;
        }
        let code = new_secret().map_err(autorag_engine::StoreError::from)?;
        let grant = Grant {
            session: session.to_owned(),
            client_name: self.client_name.clone(),
            bound_to: ["client_id", "redirect_uri", "code_challenge"].map(|name| self.get(name).to_owned()),
            expires_at: Timestamp::now().plus(CODE_LIFETIME_MS),
        };
        records.put(&sha256(code.as_bytes()), &grant)?;
        Ok(self.answer("code", &code))
    }

    /// The address that tells the client this, with its `state`.
    pub(super) fn answer(&self, name: &str, outcome: &str) -> String {
        let mut url = self.redirect.clone();
        let echoed = ["state", "iss"].map(|name| (name, self.get(name))).into_iter().filter(|(_, it)| !it.is_empty());
        url.query_pairs_mut().append_pair(name, outcome).extend_pairs(echoed);
        url.into()
    }
}

fn codes(engine: &Engine) -> Records {
    engine.workspace().stores.records("codes")
}

/// The last value of a parameter, or nothing.
fn value<'a>(pairs: &'a [(String, String)], name: &str) -> &'a str {
    pairs.iter().rfind(|(key, _)| key == name).map_or("", |(_, value)| value)
}

fn safe_redirect(uri: &str) -> Option<Url> {
    let url = Url::parse(uri).ok().filter(|url| url.fragment().is_none() && url.username().is_empty())?;
    let is_local = url.scheme() == "http" && url.host_str().is_some_and(is_loopback);
    Some(url).filter(|url| is_local || !UNSAFE_SCHEMES.contains(&url.scheme()))
}
