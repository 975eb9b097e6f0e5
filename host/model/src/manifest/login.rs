//! Logins that the host performs for a connector: to an IMAP server, and by OAuth.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{ManifestError, When};

/// A logged-in, read-only stream to the IMAP server that the config names.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MailNeed {
    /// The `oauth` credential for XOAUTH2. Without one, only a password logs in.
    pub credential: Option<String>,
    /// The OAuth scopes that IMAP needs, in place of the credential's.
    pub scopes: Option<Vec<String>>,
    /// A condition.
    pub when: Option<When>,
}

/// An OAuth 2.0 provider. The config's `oauth` object may replace each address and the scopes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct OAuthProvider {
    /// Where the user consents.
    pub auth_url: Option<String>,
    /// Where tokens are issued.
    pub token_url: Option<String>,
    /// Where `auth logout` revokes a token.
    pub revoke_url: Option<String>,
    /// The scopes to ask for.
    #[serde(default)]
    pub scopes: Vec<String>,
    /// More parameters of the consent page.
    #[serde(default)]
    pub params: BTreeMap<String, String>,
}

impl OAuthProvider {
    /// The parameters on which the flow's safety rests.
    const HOST_PARAMS: [&str; 7] =
        ["client_id", "redirect_uri", "response_type", "scope", "state", "code_challenge", "code_challenge_method"];

    pub(super) fn check(&self, credential: &str) -> Result<(), ManifestError> {
        let mistake = |key: &str, message: &str| {
            Err(ManifestError::new(format!("needs.credentials.{credential}.oauth.{key}"), message))
        };
        let is_plain = |text: &String| !text.is_empty() && text.chars().all(|character| character.is_ascii_graphic());
        for (key, url) in [("authUrl", &self.auth_url), ("tokenUrl", &self.token_url), ("revokeUrl", &self.revoke_url)]
        {
            if url.as_ref().is_some_and(|url| !url.starts_with("https://") || !is_plain(url)) {
                return mistake(key, "give an https:// URL");
            }
        }
        if !self.scopes.iter().all(is_plain) {
            return mistake("scopes", "give each scope as a string of its own, without spaces");
        }
        if self.params.keys().any(|name| Self::HOST_PARAMS.contains(&name.as_str())) {
            return mistake("params", "the host sets the client, redirect, response type, scope, state and challenge");
        }
        Ok(())
    }

    /// The JSON Schema of the config's `oauth` object.
    pub(super) fn config_schema() -> Value {
        let text = |about: &str| json!({"type": "string", "minLength": 1, "description": about});
        json!({
            "type": "object",
            "description": "How the host gets and renews access tokens.",
            "properties": {
                "flow": {
                    "enum": ["login", "client-credentials", "service-account"],
                    "description": "The default is `service-account` with a keyFile, else `login`.",
                },
                "clientId": text("The id of your OAuth client."),
                "clientSecretEnv": text("The environment variable that holds the client's secret."),
                "clientSecretFile": text("The file that holds the client's secret."),
                "keyFile": text("A service account's JSON key."),
                "subject": text("The user for whom a service account acts."),
                "scopes": {"type": "array", "items": {"type": "string"}, "description": "Replaces the connector's."},
                "authUrl": text("Replaces the address of the consent page."),
                "tokenUrl": text("Replaces the address that issues tokens."),
                "revokeUrl": text("Replaces the address that revokes tokens."),
                "redirectUri": text("The loopback URL that the client is registered with, if its port is fixed."),
            },
        })
    }
}
