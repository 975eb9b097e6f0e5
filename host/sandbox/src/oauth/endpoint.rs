//! Requests to the provider's token and revocation endpoints (RFC 6749 and 7009).

use autorag_model::sync::{ErrorKind, Reason, SourceError};
use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::Value;
use url::{Url, form_urlencoded};

use super::client::{Client, Flow};
use crate::{
    Reservation,
    http::{Hop, Request, Response, check_literal},
    oauth::{
        AccessToken,
        token::{MARGIN_SECONDS, now},
    },
};

const MAX_ANSWER_BYTES: usize = 1 << 20;

pub(super) struct TokenResponse {
    pub access: AccessToken,
    pub refresh_token: Option<String>,
    /// The scopes that were granted, if the provider says.
    pub scope: Option<String>,
}

impl Client {
    /// Trades a grant for tokens.
    pub(super) async fn issue(&self, grant: &[(&str, &str)]) -> Result<TokenResponse, SourceError> {
        let asked_at = now();
        let response = self.post(&self.token_url, grant).await?;
        let answer: Value = serde_json::from_slice(&response.body).unwrap_or_default();
        let text = |key: &str| answer[key].as_str().filter(|text| !text.is_empty()).map(str::to_owned);
        // It goes into headers and IMAP commands.
        let value = text("access_token").filter(|token| token.bytes().all(|byte| byte.is_ascii_graphic()));
        let Some(value) = value.filter(|_| response.status == 200) else {
            return Err(self.failure(response.status, &answer, grant));
        };
        let lifetime = answer["expires_in"].as_u64().or_else(|| text("expires_in")?.parse().ok());
        let renew_at = lifetime.map(|seconds| asked_at.saturating_add(seconds - MARGIN_SECONDS.min(seconds / 2)));
        Ok(TokenResponse {
            access: AccessToken { value, renew_at },
            refresh_token: text("refresh_token"),
            scope: text("scope"),
        })
    }

    /// Sends a form with the client's credentials: in the form, as most providers want, else as Basic.
    pub(super) async fn post(&self, url: &Url, fields: &[(&str, &str)]) -> Result<Response, SourceError> {
        let client = [("client_id", self.id.as_str()), ("client_secret", self.secret.as_deref().unwrap_or_default())];
        let response = self.send(url, &[fields, &client].concat(), None).await?;
        let error = serde_json::from_slice::<Value>(&response.body).unwrap_or_default()["error"].take();
        if self.secret.is_none() || (response.status != 401 && error != "invalid_client") {
            return Ok(response);
        }
        let pair = client.map(|(_, text)| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>());
        self.send(url, fields, Some(format!("Basic {}", STANDARD.encode(pair.join(":"))))).await
    }

    async fn send(&self, url: &Url, fields: &[(&str, &str)], basic: Option<String>) -> Result<Response, SourceError> {
        check_literal(url, self.may_be_private)?;
        let fields = fields.iter().filter(|(_, value)| !value.is_empty());
        let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        let headers = [("content-type", "application/x-www-form-urlencoded"), ("accept", "application/json")];
        let headers = headers.into_iter().chain(basic.as_deref().map(|basic| ("authorization", basic)));
        let request = Request {
            method: "POST".to_owned(),
            url: url.to_string(),
            headers: headers.map(|(name, value)| (name.to_owned(), value.to_owned())).collect(),
            body: Some(form.into_bytes()),
        };
        let may_be_private = self.may_be_private;
        self.transport
            .send(Hop {
                request: &request,
                url,
                secret: None,
                may_be_private,
                max_bytes: MAX_ANSWER_BYTES,
                share: &Reservation::unlimited(),
            })
            .await
    }

    fn failure(&self, status: u16, answer: &Value, grant: &[(&str, &str)]) -> SourceError {
        let [error, description] = ["error", "error_description"].map(|key| answer[key].as_str().unwrap_or_default());
        let (kind, reason) = match (status, error) {
            (408 | 429 | 500.., _) | (_, "temporarily_unavailable") => (ErrorKind::Unavailable, Reason::Network),
            (_, "invalid_grant") if self.flow == Flow::Login => (ErrorKind::Auth, Reason::LoginExpired),
            _ => (ErrorKind::Auth, Reason::OAuthClient),
        };
        // The guest reads this, and a provider may repeat what it was sent.
        let sent = grant.iter().filter(|(name, _)| !matches!(*name, "grant_type" | "scope")).map(|(_, value)| *value);
        let said = sent
            .chain(self.secret.as_deref())
            .filter(|secret| !secret.is_empty())
            .fold(format!("{error} {description}"), |text, secret| text.replace(secret, "[redacted]"));
        SourceError::new(
            kind,
            reason,
            format!("the token endpoint gave no token (HTTP {status}): {:.300}", said.trim()),
        )
    }
}
