//! From a bearer token to whom it stands for.
//!
//! Only hashes are compared, so the time that a comparison takes says nothing of a secret.

use autorag_engine::{
    Engine, Role,
    model::{
        config::{Config, StoreBackend, secret_variable},
        diagnostic::{Code, Diagnostic, Severity},
    },
    sha256,
};
use axum::http::{HeaderMap, header};

use super::problem::{Problem, ProblemCode};
use crate::tokens::Tokens;

/// A shorter token from the environment might be guessed.
const SAFE_LENGTH: usize = 20;

/// What a token stands for.
pub(super) struct Identity {
    /// The token's id, which is no secret.
    pub token: String,
    /// The person or program that it was made for.
    pub name: String,
    pub role: Role,
    /// Whether the token is short enough to be guessed.
    pub is_guessable: bool,
    /// Whether a sign-in gave it to a browser.
    pub is_session: bool,
}

impl Identity {
    /// Whom the request counts against. Tokens with the same key share one rate and one share of the server.
    pub(super) fn limit_key(&self) -> &str {
        if let Role::Person { address, .. } = &self.role { address } else { &self.token }
    }
}

pub(super) fn identify(headers: &HeaderMap, engine: &Engine, sign_in: Option<&str>) -> Result<Identity, Problem> {
    match engine.config().store.backend {
        StoreBackend::Embedded => look_up(headers, engine, sign_in),
        // The runtime's own threads fetch the cluster's answer, so they must not wait for it.
        _ => tokio::task::block_in_place(|| look_up(headers, engine, sign_in)),
    }
}

fn look_up(headers: &HeaderMap, engine: &Engine, sign_in: Option<&str>) -> Result<Identity, Problem> {
    let config = engine.config();
    let refuse = |why: &str| ProblemCode::Unauthorized.because(why);
    let secret = bearer(headers)
        .ok_or_else(|| refuse("send `Authorization: Bearer TOKEN`; `autorag-host token create` makes a token"))?;
    let hash = sha256(secret.as_bytes());

    let mut from_environment = environment_tokens(config).filter(|token| sha256(token.secret.as_bytes()) == hash);
    let identity = if sign_in == Some(hash.as_str()) {
        Identity {
            token: "sign-in-link".to_owned(),
            name: "operator".to_owned(),
            role: Role::Operator,
            is_session: false,
            is_guessable: false,
        }
    } else if let Some(EnvironmentToken { profile, variable, .. }) = from_environment.next() {
        if from_environment.next().is_some() {
            return Err(refuse("several profiles have this token in their tokenEnv; give each its own"));
        }
        Identity {
            token: format!("${variable}"),
            name: profile.to_owned(),
            role: Role::Profile(profile.to_owned()),
            is_guessable: secret.len() < SAFE_LENGTH,
            is_session: false,
        }
    } else {
        let unreadable = |error: autorag_engine::StoreError| {
            ProblemCode::Unavailable.because(format!("the token cannot be looked up: {}", error.advice()))
        };
        let token = Tokens::of(engine).find(&hash).map_err(unreadable)?;
        let token = token.ok_or_else(|| refuse("this token is unknown or has been revoked"))?;
        if token.expired {
            return Err(refuse("this token has expired; ask for a new one"));
        }
        let mut role = token.role();
        if let Role::Person { address, profile } = &mut role {
            let (_, is_confirmed) = engine.workspace().person(address)?;
            if token.needs_login && !is_confirmed {
                return Err(refuse(
                    "this person's login has not been confirmed lately; their tokens work once they sign in again",
                ));
            }
            // Whoever signs in has the profile that the config names now.
            config.people.iter().filter(|_| token.needs_login).for_each(|people| profile.clone_from(&people.profile));
        }
        Identity { token: token.id, name: token.name, role, is_guessable: false, is_session: token.is_session }
    };
    if let Role::Profile(name) | Role::Person { profile: name, .. } = &identity.role
        && !config.profiles.contains_key(name)
    {
        return Err(refuse("this token's profile is no longer configured"));
    }
    Ok(identity)
}

fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, secret) = std::str::from_utf8(headers.get(header::AUTHORIZATION)?.as_bytes()).ok()?.split_once(' ')?;
    Some(secret.trim()).filter(|secret| scheme.eq_ignore_ascii_case("bearer") && !secret.is_empty())
}

struct EnvironmentToken<'a> {
    profile: &'a str,
    variable: &'a str,
    /// Empty if the variable is not set, and no bearer's token is empty.
    secret: String,
}

fn environment_tokens(config: &Config) -> impl Iterator<Item = EnvironmentToken<'_>> {
    config.rights.iter().filter_map(|(profile, rights)| {
        let variable = rights.token_env.as_deref()?;
        let secret = secret_variable(variable).unwrap_or_default().trim().to_owned();
        Some(EnvironmentToken { profile, variable, secret })
    })
}

/// What is wrong with the tokens that profiles take from the environment.
pub(crate) fn token_warnings(config: &Config) -> Vec<Diagnostic> {
    let tokens: Vec<_> = environment_tokens(config).collect();
    let warning = |token: &EnvironmentToken<'_>| {
        // The variable goes unnamed, in case the token itself was written in its place.
        let fault = if token.secret.is_empty() {
            "is not set, so it admits nobody".to_owned()
        } else if tokens.iter().filter(|other| other.secret == token.secret).count() > 1 {
            "holds the same token as another profile's, so it admits nobody".to_owned()
        } else if token.secret.len() < SAFE_LENGTH {
            format!("holds a token that might be guessed; use at least {SAFE_LENGTH} random characters")
        } else {
            return None;
        };
        let message = format!("the variable that profiles.{}.tokenEnv names {fault}", token.profile);
        Some(Diagnostic::new(Code::AccessTokenDoubtful, Severity::Warning, message))
    };
    tokens.iter().filter_map(warning).collect()
}
