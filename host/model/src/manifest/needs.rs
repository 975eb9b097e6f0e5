//! What a connector asks to reach.

use std::{collections::BTreeMap, path::PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{CommandNeed, ConfigRef, MailNeed, ManifestError, OAuthProvider, When, number};
use crate::{config::Paths, manifest::is_word};

/// All that a connector may be granted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Needs {
    /// Files and folders to read.
    pub files: Vec<FileNeed>,
    /// Requests to make.
    pub http: Vec<HttpNeed>,
    /// Programs to run, by name.
    pub commands: BTreeMap<String, CommandNeed>,
    /// An IMAP account to read.
    pub mail: Option<MailNeed>,
    /// Secrets for the host to attach, by name.
    pub credentials: BTreeMap<String, Credential>,
    /// Text from the files that its documents carry.
    pub extraction: Option<ExtractionNeed>,
    /// The system's time zone, as `systemTimezone` in its config.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub timezone: bool,
}

/// Having the host turn files into text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExtractionNeed {
    /// A condition.
    pub when: Option<When>,
}

/// Reading the files or folders that the config names.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FileNeed {
    /// Where the config names them.
    pub config: ConfigRef,
    /// A condition.
    pub when: Option<When>,
}

/// Requests below some base URLs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct HttpNeed {
    /// Where the config names the base URLs.
    pub config: Option<ConfigRef>,
    /// The base URL if the config names none.
    pub url: Option<String>,
    /// GET on any public origin, without credentials.
    #[serde(default)]
    pub public: bool,
    /// The routes start at the origin, not at the base URL's path.
    #[serde(default)]
    pub whole_origin: bool,
    /// The methods and paths.
    #[serde(default = "any_get")]
    pub allow: Vec<Route>,
    /// The allowed POSTs only read, so they may be retried.
    #[serde(default)]
    pub read_only_post: bool,
    /// The credential to attach.
    pub credential: Option<String>,
    /// The pace of all partitions together.
    pub requests_per_second: Option<f64>,
    /// The service counts requests for each path, so a rate limit on one holds back no other.
    #[serde(default)]
    pub limits_per_path: bool,
    /// A 429 whose headers name no wait goes to the connector at once, which works out the wait and throttles.
    #[serde(default)]
    pub own_backoff: bool,
    /// The longest rate limit to wait out. The default outlasts an hourly quota.
    #[serde(default = "number::<3900>")]
    pub max_wait_seconds: u32,
    /// How often a failed connection or a 5xx is tried again.
    #[serde(default = "number::<4>")]
    pub retries: u32,
    /// A condition.
    pub when: Option<When>,
}

fn any_get() -> Vec<Route> {
    vec![Route { method: "GET".to_owned(), path: "/**".to_owned() }]
}

/// A method and a glob over paths, written `GET /repos/**`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Route {
    /// The method, in capitals.
    pub method: String,
    /// The glob.
    pub path: String,
}

impl TryFrom<String> for Route {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        const METHODS: [&str; 8] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "PROPFIND", "REPORT"];
        match text.split_once(' ') {
            Some((method, path)) if METHODS.contains(&method) && path.starts_with('/') => {
                globset::Glob::new(path).map_err(|error| error.to_string())?;
                Ok(Self { method: method.to_owned(), path: path.to_owned() })
            }
            _ => Err(format!("{text:?} is not a method and a path, such as \"GET /items/**\"")),
        }
    }
}

impl From<Route> for String {
    fn from(route: Route) -> Self {
        format!("{} {}", route.method, route.path)
    }
}

/// A secret, and how the host sends it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Credential {
    /// How it is sent.
    pub scheme: Scheme,
    /// The prefix, header or parameter.
    pub name: Option<String>,
    /// Where the config has the user name, for [`Scheme::Basic`]. With one, [`Scheme::Bearer`] is sent as that too.
    pub user_config: Option<ConfigRef>,
    /// The variable that holds it, unless the config names another.
    pub env: Option<String>,
    /// Requests go without it when it is not set.
    #[serde(default)]
    pub optional: bool,
    /// The provider, for [`Scheme::OAuth`].
    pub oauth: Option<OAuthProvider>,
}

/// How a secret is sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scheme {
    /// `Authorization: Bearer <secret>`.
    Bearer,
    /// `Authorization: <name> <secret>`.
    Prefix,
    /// `Authorization: Basic`, with the secret as the password.
    Basic,
    /// `<name>: <secret>`.
    Header,
    /// `?<name>=<secret>`.
    Query,
    /// As [`Scheme::Bearer`], with an access token that the host gets and renews.
    OAuth,
}

/// Whether a credential may have this name. By it the host knows a config's `<name>File` for a secret, and keeps it out of
/// every grant, without starting the connector that declares it.
pub fn is_secret_name(name: &str) -> bool {
    ["token", "key", "secret", "password"].iter().any(|end| name.to_lowercase().ends_with(end))
}

impl Needs {
    /// The files and folders that a `connector` object names.
    pub fn paths(&self, connector: &Map<String, Value>, paths: &Paths) -> Vec<PathBuf> {
        let mut config = Value::Object(connector.clone());
        let mut found = Vec::new();
        for need in &self.files {
            if need.when.as_ref().is_none_or(|when| when.holds(&mut config)) {
                let written = need.config.strings(&mut config).filter(|(_, path)| !path.trim().is_empty());
                found.extend(written.map(|(_, path)| paths.resolve(path)));
            }
        }
        found
    }

    pub(super) fn check(&self) -> Result<(), ManifestError> {
        for (index, need) in self.http.iter().enumerate() {
            let mistake =
                |key: &str, message: &str| Err(ManifestError::new(format!("needs.http[{index}]{key}"), message));
            let names_a_url = need.config.is_some() || need.url.is_some();
            if !need.public && !names_a_url {
                return mistake("", "give `config`, `url` or `public`");
            }
            if need.public && (names_a_url || need.credential.is_some() || need.allow != any_get()) {
                return mistake(".public", "it stands alone: no `config`, `url`, `allow` or `credential`");
            }
            if need.credential.as_ref().is_some_and(|name| !self.credentials.contains_key(name)) {
                return mistake(".credential", "declare it under `needs.credentials`");
            }
            if need.requests_per_second.is_some_and(|pace| pace < 0.001) {
                return mistake(".requestsPerSecond", "give 0.001 or more");
            }
        }
        for (name, credential) in &self.credentials {
            let mistake =
                |key: &str, message: &str| Err(ManifestError::new(format!("needs.credentials.{name}{key}"), message));
            if !is_word(name) || !credential.env.as_deref().is_none_or(is_word) {
                return mistake("", "its name and `env` may hold letters, digits, `_` and `-`");
            }
            if !is_secret_name(name) {
                return mistake("", "end its name in `token`, `key`, `secret` or `password`, as in `sessionToken`");
            }
            match credential.scheme {
                Scheme::Prefix | Scheme::Header | Scheme::Query if !credential.name.as_deref().is_some_and(is_word) => {
                    return mistake(".name", "this scheme needs the name of its prefix, header or parameter");
                }
                Scheme::Basic if credential.user_config.is_none() => {
                    return mistake(".userConfig", "say which config key holds the user name");
                }
                scheme if (scheme == Scheme::OAuth) != credential.oauth.is_some() => {
                    return mistake(".oauth", "the scheme `oauth` and this key go together");
                }
                _ => credential
                    .oauth
                    .iter()
                    .try_for_each(|provider| provider.check(&format!("needs.credentials.{name}")))?,
            }
        }
        if self.credentials.values().filter(|credential| credential.oauth.is_some()).count() > 1 {
            return Err(ManifestError::new("needs.credentials", "only one credential may have the scheme `oauth`"));
        }
        if let Some(name) = self.mail.as_ref().and_then(|mail| mail.credential.as_ref())
            && self.credentials.get(name).is_none_or(|credential| credential.oauth.is_none())
        {
            return Err(ManifestError::new("needs.mail.credential", "name a credential with the scheme `oauth`"));
        }
        self.mail.iter().try_for_each(MailNeed::check)?;
        self.commands.iter().try_for_each(|(program, need)| need.check(program))
    }
}
