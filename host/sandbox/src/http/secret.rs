//! Secrets: where they come from, how they are attached, and keeping them out of what a guest gets back.

use std::{fmt, io, sync::Arc};

use autorag_model::{
    config::{ConfigError, InstanceConfig, Paths, json::read_text, secret_variable},
    manifest::{Credential, Scheme},
    sync::SourceError,
};
use base64::{Engine, engine::general_purpose::STANDARD};
use percent_encoding::percent_decode_str;
use serde_json::Value;
use url::Url;

use super::secret_forms::{REDACTED, SecretForms};
use crate::http::Pending;

/// Where a secret is to come from. Nothing here is secret.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SecretSource {
    /// The variable or config key, in words that fit a diagnostic.
    pub place: String,
    /// The environment variable that it is read from, if any.
    pub variable: Option<String>,
    /// What to do, if requests cannot go without the secret and it is not there.
    pub missing: Option<String>,
}

/// A secret, ready to be attached.
pub struct Secret {
    attachment: Attachment,
    forms: SecretForms,
}

enum Attachment {
    Header(String, String),
    Query(String, String),
    Renewing(Arc<dyn TokenSource>),
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(REDACTED)
    }
}

impl SecretSource {
    /// Reads the secret `name` from the variable or file that the config names, else from the variable `default`.
    pub(crate) fn read(
        name: &str,
        default: Option<&str>,
        optional: bool,
        instance: &InstanceConfig,
        config: &Value,
        paths: &Paths,
    ) -> Result<(Self, Option<String>), ConfigError> {
        let setting = |key: &str| key.split('.').try_fold(config, |object, key| object.get(key));
        let (env_key, file_key) = (format!("{name}Env"), format!("{name}File"));
        if setting(name).is_some() {
            let advice = format!("a secret does not belong in the config; use `{env_key}` or `{file_key}`");
            return Err(instance.mistake(&format!("connector.{name}"), advice));
        }
        let [variable, file] = [&env_key, &file_key].map(|key| setting(key).and_then(Value::as_str));
        let is_required = !optional || variable.or(file).is_some();
        let read_from = variable.or(default.filter(|_| file.is_none())).map(str::to_owned);
        let mut unreadable = None;
        let (place, value) = match (variable, file, default) {
            (None, Some(file), _) => {
                let text = read_text(&paths.resolve(file)).map_err(|error| unreadable = Some(error)).ok();
                (format!("the file that connector.{file_key} names"), text)
            }
            (Some(variable), ..) | (None, None, Some(variable)) => {
                // People paste the secret itself where its variable's name belongs.
                let is_a_name = variable.chars().all(|character| matches!(character, 'A'..='Z' | '0'..='9' | '_'));
                let shown = if is_a_name { variable.to_owned() } else { format!("that connector.{env_key} names") };
                (format!("the environment variable {shown}"), secret_variable(variable))
            }
            (None, None, None) => (format!("a variable that connector.{env_key} names"), None),
        };
        let value = value.map(|value| value.trim().to_owned()).filter(|value| !value.is_empty());
        let missing = match &value {
            Some(value) if value.contains(char::is_control) => {
                Some(format!("{place} holds more than the secret; keep it to one line"))
            }
            None if let Some(error) = unreadable.filter(|error| error.kind() != io::ErrorKind::NotFound) => {
                Some(format!("{place} cannot be read: {error}"))
            }
            None if is_required => Some(format!("no secret was found; put it in {place}")),
            _ => None,
        };
        let value = value.filter(|_| missing.is_none());
        Ok((Self { place, variable: read_from, missing }, value))
    }
}

/// Gives out tokens that expire.
pub(crate) trait TokenSource: Send + Sync {
    /// Where the tokens come from, and what keeps them from coming.
    fn source(&self) -> SecretSource;

    /// A token that has not expired, and is not the one that a server has just `refused`.
    fn access_token(&self, refused: Option<String>) -> Pending<'_, Result<String, SourceError>>;
}

impl Secret {
    /// Reads the credential `name`.
    pub(super) fn find(
        name: &str,
        credential: &Credential,
        instance: &InstanceConfig,
        config: &mut Value,
        paths: &Paths,
    ) -> Result<(SecretSource, Option<Self>), ConfigError> {
        let (mut source, value) =
            SecretSource::read(name, credential.env.as_deref(), credential.optional, instance, config, paths)?;
        if let Some(advice) = source.missing.as_mut().filter(|_| credential.oauth.is_some()) {
            advice.push_str(", or set connector.oauth and run `autorag-host auth login`");
        }
        let user = credential.user_config.as_ref().and_then(|reference| reference.strings(config).next());
        Ok((source, value.map(|value| Self::new(credential, user.map_or("", |(_, user)| user), value))))
    }

    /// Stands for whichever access token is current when a request is sent.
    pub(super) fn renewing(oauth: Arc<dyn TokenSource>) -> Self {
        Self { attachment: Attachment::Renewing(oauth), forms: SecretForms::of(&[]) }
    }

    pub(super) fn oauth(&self) -> Option<&Arc<dyn TokenSource>> {
        if let Attachment::Renewing(oauth) = &self.attachment { Some(oauth) } else { None }
    }

    pub(super) fn bearer(token: String) -> Self {
        Self::with_spellings(Attachment::Header("authorization".to_owned(), format!("Bearer {token}")), vec![token])
    }

    fn new(credential: &Credential, user: &str, value: String) -> Self {
        let name = credential.name.clone().unwrap_or_default();
        let attachment = match credential.scheme {
            Scheme::Basic => return Self::basic(user, value),
            Scheme::Bearer if !user.is_empty() => return Self::basic(user, value),
            Scheme::Bearer | Scheme::OAuth => return Self::bearer(value),
            Scheme::Prefix => Attachment::Header("authorization".to_owned(), format!("{name} {value}")),
            Scheme::Header => Attachment::Header(name, value.clone()),
            Scheme::Query => Attachment::Query(name, value.clone()),
        };
        Self::with_spellings(attachment, vec![value])
    }

    fn basic(user: &str, password: String) -> Self {
        let encoded = STANDARD.encode(format!("{user}:{password}"));
        Self::with_spellings(
            Attachment::Header("authorization".to_owned(), format!("Basic {encoded}")),
            vec![encoded, password],
        )
    }

    fn with_spellings(attachment: Attachment, plain: Vec<String>) -> Self {
        Self { attachment, forms: SecretForms::of(&plain) }
    }

    /// Takes a `user:password@` out of a configured URL.
    pub(super) fn take_from(url: &mut Url) -> Option<Self> {
        let plain = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let (user, password) = (plain(url.username()), plain(url.password().unwrap_or_default()));
        let _ = (url.set_username(""), url.set_password(None));
        (!user.is_empty() || !password.is_empty()).then(|| Self::basic(&user, password))
    }

    /// Attaches the secret, in place of anything of the same name that the connector gave.
    pub(super) fn attach(&self, url: &mut Url, headers: &mut Vec<(String, String)>) {
        match &self.attachment {
            Attachment::Header(name, value) => {
                headers.retain(|(given, _)| !given.eq_ignore_ascii_case(name));
                headers.push((name.clone(), value.clone()));
            }
            Attachment::Query(name, value) => {
                let others: Vec<(String, String)> =
                    url.query_pairs().into_owned().filter(|(given, _)| given != name).collect();
                url.query_pairs_mut().clear().extend_pairs(others).append_pair(name, value);
            }
            Attachment::Renewing(_) => {}
        }
    }

    /// Blanks the secret wherever a server has echoed it.
    pub(super) fn redact(&self, bytes: Vec<u8>) -> Vec<u8> {
        self.forms.redact(bytes)
    }
}
