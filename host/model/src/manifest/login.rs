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
    /// Well-known providers, for which the config need not name the server.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub providers: Vec<MailProvider>,
    /// A condition.
    pub when: Option<When>,
}

/// How one provider's accounts are reached.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct MailProvider {
    /// Its IMAP server.
    pub host: String,
    /// What its addresses have after the `@`.
    pub domains: Vec<String>,
    /// Whether the login takes only what an address has before the `@`.
    #[serde(default)]
    pub local_part: bool,
    /// Its own OAuth provider, in place of the credential's.
    pub oauth: Option<OAuthProvider>,
}

impl MailNeed {
    /// The provider of the config's `host`, or without that key, of the address in `user`.
    pub fn provider(&self, config: &Value) -> Option<&MailProvider> {
        if let Some(host) = config.get("host").filter(|host| !host.is_null()) {
            let host = host.as_str()?;
            return self.providers.iter().find(|provider| provider.host.eq_ignore_ascii_case(host));
        }
        let domain = config["user"].as_str()?.rsplit_once('@')?.1.to_ascii_lowercase();
        self.providers.iter().find(|provider| provider.domains.contains(&domain))
    }

    pub(super) fn check(&self) -> Result<(), ManifestError> {
        let is_name = |name: &String| {
            name.contains('.') && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'.' | b'-'))
        };
        for (index, MailProvider { host, domains, oauth, .. }) in self.providers.iter().enumerate() {
            let key = format!("needs.mail.providers[{index}]");
            if !domains.iter().chain([host]).all(is_name) {
                return Err(ManifestError::new(key, "write `host` and `domains` as lower-case names like example.org"));
            }
            oauth.iter().try_for_each(|oauth| oauth.check(&key))?;
        }
        Ok(())
    }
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
    /// The loopback URL that its clients are registered with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub redirect_uri: Option<String>,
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

    pub(super) fn check(&self, place: &str) -> Result<(), ManifestError> {
        let mistake = |key: &str, message: &str| Err(ManifestError::new(format!("{place}.oauth.{key}"), message));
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
