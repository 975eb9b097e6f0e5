//! OAuth 2.0 for connectors. The host logs in, keeps the refresh token and renews access tokens; a guest sees neither.
//!
//! A refresh token may be good for one use only. So a renewal holds the login's file lock from reading it to saving
//! its successor, and runs in a task of its own, which a cancelled request does not cancel.

mod client;
mod consent;
mod endpoint;
mod redirect;
mod saved;
mod service_account;
#[cfg(test)]
mod tests;
mod token;

use std::{path::Path, sync::Arc};

use autorag_model::{
    config::{ConfigError, InstanceConfig, Paths},
    manifest::Manifest,
    sync::{ErrorKind, Reason, SourceError},
};
pub use client::Flow;
pub use consent::{Consent, LoginError, LoginStatus, Logout};
pub use saved::{forget_login, forget_logins};
use serde_json::Value;
use tokio::sync::Mutex;

use self::{client::Client, endpoint::TokenResponse, saved::Login};
use crate::{
    http::{Pending, SecretSource, TokenSource},
    oauth::token::AccessToken,
};

/// One instance's source of access tokens. Clones share them.
#[derive(Clone)]
pub struct OAuth {
    client: Arc<Client>,
    current: Arc<Mutex<Option<AccessToken>>>,
}

impl OAuth {
    /// The client that the config's `oauth` object describes, if it has one and the manifest a use for it.
    pub(crate) fn resolve(
        manifest: &Manifest,
        instance: &InstanceConfig,
        config: &mut Value,
        paths: &Paths,
        logins: &Path,
    ) -> Result<Option<Self>, ConfigError> {
        let client = Client::resolve(manifest, instance, config, paths, logins)?;
        Ok(client.map(|client| Self { client: Arc::new(client), current: Arc::default() }))
    }

    /// How it gets its tokens.
    pub fn flow(&self) -> Flow {
        self.client.flow
    }

    /// What a person runs to log in, if its flow has one.
    pub fn login_command(&self) -> Option<&str> {
        (self.client.flow == Flow::Login).then_some(&self.client.login_command)
    }

    /// Whether a login for this client is saved. The provider is not asked.
    pub fn is_logged_in(&self) -> bool {
        self.client.login().is_ok()
    }

    /// Where the tokens come from, and what keeps them from coming.
    pub(crate) fn source(&self) -> SecretSource {
        let client = &self.client;
        let unusable = self.login_command().and_then(|_| client.login().err());
        SecretSource {
            place: "connector.oauth".to_owned(),
            variable: client.secret_variable.clone(),
            missing: client.missing.clone().or(unusable),
        }
    }

    /// A token that has not expired, and is not the one that a server has just `refused`.
    pub(crate) async fn access_token(&self, refused: Option<String>) -> Result<String, SourceError> {
        let mut current = Arc::clone(&self.current).lock_owned().await;
        if let Some(token) = current.as_ref().filter(|token| token.is_usable(refused.as_deref())) {
            return Ok(token.value.clone());
        }
        let client = Arc::clone(&self.client);
        let renewal = tokio::spawn(async move {
            *current = None;
            Ok(current.insert(client.renew(refused.as_deref()).await?).value.clone())
        });
        renewal.await.map_err(|error| SourceError::new(ErrorKind::Other, Reason::Network, error.to_string()))?
    }
}

impl TokenSource for OAuth {
    fn source(&self) -> SecretSource {
        self.source()
    }

    fn access_token(&self, refused: Option<String>) -> Pending<'_, Result<String, SourceError>> {
        Box::pin(self.access_token(refused))
    }
}

impl Client {
    async fn renew(&self, refused: Option<&str>) -> Result<AccessToken, SourceError> {
        if let Some(missing) = &self.missing {
            return Err(SourceError::new(ErrorKind::NotConfigured, Reason::MissingSecret, missing));
        }
        let scope = self.scopes.join(" ");
        let issued = match &self.service_account {
            None if self.flow == Flow::Login => return self.refresh(refused).await,
            None => self.issue(&[("grant_type", "client_credentials"), ("scope", &scope)]).await,
            Some(account) => {
                let assertion = account.assertion(self.token_url.as_str(), &scope)?;
                self.issue(&[("grant_type", service_account::GRANT_TYPE), ("assertion", &assertion)]).await
            }
        };
        Ok(issued?.access)
    }

    async fn refresh(&self, refused: Option<&str>) -> Result<AccessToken, SourceError> {
        let expired = |detail: String| SourceError::new(ErrorKind::Auth, Reason::LoginExpired, detail);
        let not_saved = |error: std::io::Error| {
            SourceError::new(ErrorKind::NotConfigured, Reason::LoginNotSaved, format!("the login's file: {error}"))
        };
        let lock = self.file.lock().await.map_err(not_saved)?;
        let login = self.login().map_err(expired)?;
        // An earlier run, or another process, may have renewed it.
        if login.access.is_usable(refused) {
            return Ok(login.access);
        }
        let token = login.refresh_token.clone().ok_or_else(|| expired("there is no refresh token".to_owned()))?;
        // Before the old token is spent, make sure that a new one can be kept.
        let draft = lock.draft().map_err(not_saved)?;
        let TokenResponse { access, refresh_token, .. } =
            self.issue(&[("grant_type", "refresh_token"), ("refresh_token", &token)]).await?;
        let login = Login { access, refresh_token: refresh_token.or(Some(token)), ..login };
        draft.commit(&login).map_err(not_saved)?;
        Ok(login.access)
    }

    /// The saved login, or what to do for lack of one that fits the config.
    fn login(&self) -> Result<Login, String> {
        let flaw = match self.file.read() {
            Ok(None) => "not logged in",
            Err(_) => "the saved login cannot be read",
            // A token goes to no other address or client than the one that it came from.
            Ok(Some(login)) if login.token_url != self.token_url.as_str() || login.client_id != self.id => {
                "the saved login is for another OAuth client"
            }
            Ok(Some(login)) if !self.scopes.iter().all(|scope| login.scopes.contains(scope)) => {
                "the saved login is for other scopes"
            }
            Ok(Some(login)) => return Ok(login),
        };
        Err(format!("{flaw}; run `{}`", self.login_command))
    }
}
