//! What the `auth` commands do: the authorization-code flow with PKCE (RFC 7636 and 8252), status and logout.
//!
//! These calls block, so make them outside an async runtime.

use std::{
    io,
    sync::mpsc::Receiver,
    time::{Duration, Instant},
};

use autorag_model::{
    sync::{Reason, SourceError},
    time::Timestamp,
};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use ring::{digest, rand};
use url::{Url, form_urlencoded};

use super::{Flow, OAuth, redirect::Listener, saved::Login};
use crate::oauth::token::now;

/// How long a person has to consent.
const PATIENCE: Duration = Duration::from_secs(15 * 60);

/// Scopes that providers grant under another name, or without saying so.
const UNREPORTED_SCOPES: [&str; 4] = ["offline_access", "openid", "email", "profile"];

/// Why a login or a logout failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LoginError {
    /// The flow has no person in it.
    #[error("connector.oauth uses the flow `{}`, which needs no login", .0.name())]
    NotNeeded(Flow),
    /// The client's secret is not there.
    #[error("{0}")]
    MissingSecret(String),
    /// The provider sent the person back without a code.
    #[error("the provider did not grant access ({0}); log in again and allow it")]
    Denied(String),
    /// What was pasted is not this login's redirect.
    #[error("that is not the address to which this login led; log in again and paste all of it, `state` included")]
    WrongRedirect,
    /// Nobody consented.
    #[error("no consent came within 15 minutes; log in again")]
    TimedOut,
    /// The token endpoint refused, or cannot be reached.
    #[error("{0}; check connector.oauth and the network")]
    Provider(#[from] SourceError),
    /// The login's file, or the port for the redirect, cannot be used.
    #[error("cannot {0}: {1}")]
    Io(&'static str, io::Error),
}

/// Whether tokens can be had.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LoginStatus {
    /// When the saved login was made.
    pub since: Option<Timestamp>,
    /// The scopes that are asked for.
    pub scopes: Vec<String>,
    /// What is wrong and what to do.
    pub problem: Option<String>,
}

/// What a logout came to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Logout {
    /// There was no login.
    NotLoggedIn,
    /// The provider has revoked it, and its file is deleted.
    Revoked,
    /// Its file is deleted, but the provider may still honour it.
    Forgotten,
}

/// A login that waits for a person's consent.
pub struct Consent {
    oauth: OAuth,
    url: Url,
    state: String,
    verifier: String,
    listener: Listener,
}

impl OAuth {
    /// Starts a login, and listens on loopback for its redirect.
    pub fn begin_login(&self) -> Result<Consent, LoginError> {
        let client = &self.client;
        let url = client.auth_url.clone().filter(|_| client.flow == Flow::Login);
        let mut url = url.ok_or(LoginError::NotNeeded(client.flow))?;
        if let Some(missing) = &client.missing {
            return Err(LoginError::MissingSecret(missing.clone()));
        }
        let listener = Listener::bind(client.redirect_uri.as_deref())
            .map_err(|error| LoginError::Io("listen on the port of connector.oauth.redirectUri", error))?;
        let (state, verifier) = (random()?, random()?);
        let challenge = URL_SAFE_NO_PAD.encode(digest::digest(&digest::SHA256, verifier.as_bytes()));
        url.query_pairs_mut()
            .extend_pairs([("response_type", "code"), ("client_id", &client.id), ("redirect_uri", &listener.uri)])
            .extend_pairs((!client.scopes.is_empty()).then(|| ("scope", client.scopes.join(" "))))
            .extend_pairs([("state", &*state), ("code_challenge", &challenge), ("code_challenge_method", "S256")])
            .extend_pairs(&client.params);
        Ok(Consent { oauth: self.clone(), url, state, verifier, listener })
    }

    /// Asks the provider for a fresh token, since only that shows whether a login still holds.
    pub fn status(&self) -> LoginStatus {
        let client = &self.client;
        let login = client.login().ok();
        let renewable = login.as_ref().filter(|login| login.refresh_token.is_some());
        let problem = self.source().missing.or_else(|| {
            let saved = renewable.map(|login| login.access.value.clone());
            let error = autorag_net::runtime().block_on(async { Ok(self.access_token(saved).await?) }).err()?;
            Some(match &error {
                LoginError::Provider(error) if error.reason.as_deref() == Some(Reason::LoginExpired.key()) => {
                    format!("the login has expired or was revoked; run `{}`", client.login_command)
                }
                _ => error.to_string(),
            })
        });
        let since =
            login.and_then(|login| Timestamp::from_millis(i64::try_from(login.made_at).ok()?.checked_mul(1000)?));
        LoginStatus { since, scopes: client.scopes.clone(), problem }
    }

    /// Deletes the saved login, after asking the provider to revoke it.
    pub fn log_out(&self) -> Result<Logout, LoginError> {
        let client = &self.client;
        let not_deleted = |error| LoginError::Io("delete the saved login", error);
        autorag_net::runtime().block_on(async {
            let lock = client.file.lock().await.map_err(not_deleted)?;
            let login = client.file.read().ok().flatten().filter(|login| login.token_url == client.token_url.as_str());
            let mut is_revoked = false;
            if let Some((login, url)) = login.zip(client.revoke_url.as_ref()) {
                let token = login.refresh_token.unwrap_or(login.access.value);
                is_revoked = client.post(url, &[("token", &token)]).await.is_ok_and(|answer| answer.status / 100 == 2);
            }
            Ok(match (lock.remove().map_err(not_deleted)?, is_revoked) {
                (false, _) => Logout::NotLoggedIn,
                (true, true) => Logout::Revoked,
                (true, false) => Logout::Forgotten,
            })
        })
    }
}

impl Consent {
    /// The page on which the person consents.
    pub fn url(&self) -> &str {
        self.url.as_str()
    }

    /// Waits for the browser's redirect, or for its address in `pasted`, and saves the login. The answer is warnings.
    pub fn finish(mut self, pasted: &Receiver<String>) -> Result<Vec<String>, LoginError> {
        let code = self.code(pasted)?;
        let client = &self.oauth.client;
        let not_saved = |error| LoginError::Io("save the login", error);
        autorag_net::runtime().block_on(async {
            let lock = client.file.lock().await.map_err(not_saved)?;
            let draft = lock.draft().map_err(not_saved)?;
            let grant = [
                ("grant_type", "authorization_code"),
                ("code", &code),
                ("code_verifier", &self.verifier),
                ("redirect_uri", &self.listener.uri),
            ];
            let issued = client.issue(&grant).await?;

            let is_granted = |scope: &&String| {
                let mut granted = issued.scope.as_deref().unwrap_or(scope).split([' ', ',']);
                UNREPORTED_SCOPES.contains(&scope.as_str()) || granted.any(|name| name.eq_ignore_ascii_case(scope))
            };
            let withheld = client.scopes.iter().filter(|scope| !is_granted(scope));
            let mut warnings: Vec<String> =
                withheld.map(|scope| format!("the scope {scope} was not granted; log in again and allow it")).collect();
            if issued.refresh_token.is_none() && issued.access.renew_at.is_some() {
                warnings.push("the provider gave no refresh token, so this login will soon expire".to_owned());
            }
            let login = Login {
                token_url: client.token_url.to_string(),
                client_id: client.id.clone(),
                scopes: client.scopes.clone(),
                made_at: now(),
                refresh_token: issued.refresh_token,
                access: issued.access,
            };
            draft.commit(&login).map_err(not_saved)?;
            Ok(warnings)
        })
    }

    fn code(&mut self, pasted: &Receiver<String>) -> Result<String, LoginError> {
        let started = Instant::now();
        while started.elapsed() < PATIENCE {
            if let Some(line) = pasted.try_iter().find(|line| !line.trim().is_empty()) {
                return code_in(&line, &self.state).unwrap_or(Err(LoginError::WrongRedirect));
            }
            // Any page can make a browser call a loopback port, so a request without our state changes nothing.
            if let Some(outcome) = self.listener.poll(|target| code_in(target, &self.state)) {
                return outcome;
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        Err(LoginError::TimedOut)
    }
}

/// What a redirect brings, if it belongs to this login.
fn code_in(address: &str, state: &str) -> Option<Result<String, LoginError>> {
    let query = address.trim().trim_matches(['"', '\'']).split_once('?')?.1.split('#').next()?;
    let value = |key: &str| Some(form_urlencoded::parse(query.as_bytes()).find(|(name, _)| name == key)?.1);
    value("state").filter(|given| given == state)?;
    let denial =
        || LoginError::Denied(format!("{:.100}", value("error").unwrap_or_default().escape_debug().to_string()));
    Some(value("code").map(String::from).ok_or_else(denial))
}

fn random() -> Result<String, LoginError> {
    let bytes = rand::generate::<[u8; 32]>(&rand::SystemRandom::new());
    let bytes = bytes.map_err(|_| LoginError::Io("get random bytes", io::ErrorKind::Other.into()))?;
    Ok(URL_SAFE_NO_PAD.encode(bytes.expose()))
}
