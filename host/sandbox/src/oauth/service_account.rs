//! A service account's key, which signs its own requests for tokens (RFC 7523).

use std::path::Path;

use autorag_model::{
    config::json::read_text,
    sync::{ErrorKind, Reason, SourceError},
};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use ring::{
    rand::SystemRandom,
    signature::{RSA_PKCS1_SHA256, RsaKeyPair},
};
use rustls::pki_types::{PrivateKeyDer, pem::PemObject};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::oauth::token::now;

pub(super) const GRANT_TYPE: &str = "urn:ietf:params:oauth:grant-type:jwt-bearer";

/// An assertion is dated this far back, for a clock that runs ahead.
const SKEW_SECONDS: u64 = 30;

#[derive(Deserialize)]
struct KeyFile {
    client_email: String,
    private_key: String,
    private_key_id: Option<String>,
    token_uri: Option<String>,
}

pub(super) struct ServiceAccount {
    issuer: String,
    subject: Option<String>,
    key: RsaKeyPair,
    key_id: Option<String>,
    pub token_url: Option<String>,
}

impl ServiceAccount {
    /// The error completes "the file …".
    pub(super) fn read(path: &Path, subject: Option<&str>) -> Result<Self, &'static str> {
        let text = read_text(path).map_err(|_| "cannot be read")?;
        let file: KeyFile = serde_json::from_str(&text)
            .map_err(|_| "is not a service account's JSON key, with `client_email` and `private_key`")?;
        let key = match PrivateKeyDer::from_pem_slice(file.private_key.as_bytes()) {
            Ok(PrivateKeyDer::Pkcs8(key)) => RsaKeyPair::from_pkcs8(key.secret_pkcs8_der()).ok(),
            Ok(PrivateKeyDer::Pkcs1(key)) => RsaKeyPair::from_der(key.secret_pkcs1_der()).ok(),
            _ => None,
        };
        Ok(Self {
            issuer: file.client_email,
            subject: subject.map(str::to_owned),
            key: key.ok_or("holds no RSA key of 2048 bits or more; download the key again")?,
            key_id: file.private_key_id,
            token_url: file.token_uri,
        })
    }

    /// A JWT that asks `audience` for a token.
    pub(super) fn assertion(&self, audience: &str, scope: &str) -> Result<String, SourceError> {
        let issued = now().saturating_sub(SKEW_SECONDS);
        let header = json!({"alg": "RS256", "typ": "JWT", "kid": self.key_id});
        let claims = json!({
            "iss": self.issuer, "sub": self.subject, "aud": audience, "scope": scope, "iat": issued, "exp": issued + 3600,
        });
        let encode = |mut part: Value| {
            part.as_object_mut().into_iter().for_each(|part| part.retain(|_, value| !value.is_null()));
            URL_SAFE_NO_PAD.encode(part.to_string())
        };
        let message = [header, claims].map(encode).join(".");
        let mut signature = vec![0; self.key.public().modulus_len()];
        self.key
            .sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), message.as_bytes(), &mut signature)
            .map_err(|_| SourceError::new(ErrorKind::NotConfigured, Reason::OAuthClient, "the key cannot sign"))?;
        Ok(format!("{message}.{}", URL_SAFE_NO_PAD.encode(signature)))
    }
}
