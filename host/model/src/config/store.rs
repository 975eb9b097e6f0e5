//! Where the stores are kept.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

use super::{ConfigError, Paths};

/// What keeps the documents and cursors.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum StoreBackend {
    /// Files in the workspace.
    #[default]
    Embedded,
    /// A cluster that several hosts share.
    OpenSearch,
}

/// Where the stores are kept. All but `backend` and `commitIntervalMs` is about the OpenSearch cluster.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", expecting = "an object")]
#[schemars(deny_unknown_fields)]
#[non_exhaustive]
pub struct StoreConfig {
    /// `embedded`, the default, or `opensearch`.
    pub backend: StoreBackend,
    /// How often a running refresh saves its work and shows it to searches. The default is 5000.
    pub commit_interval_ms: u64,
    /// The cluster's address.
    pub url: Option<String>,
    /// The user to log in as.
    pub username: Option<String>,
    /// The environment variable that holds that user's password.
    pub password_env: Option<String>,
    /// The environment variable that holds a bearer token, in place of a user.
    pub token_env: Option<String>,
    /// A PEM file of certificate authorities to trust, beside the system's.
    pub ca_file: Option<PathBuf>,
    /// What the name of each index starts with. Hosts with the same prefix share their stores. The default is `autorag`.
    pub index_prefix: String,
    /// The primary shards of each new instance. The default is 1.
    #[schemars(range(min = 1))]
    pub shards: u32,
    /// The replicas of each new index. By default one, if the cluster has a second node.
    pub replicas: Option<u32>,
    /// How long a silent host keeps an instance before another takes over. The default is 30.
    #[schemars(range(min = 1))]
    pub lease_seconds: u32,
    /// How long to wait for an answer, and for a cluster that is busy to take a write. The default is 60.
    #[schemars(range(min = 1))]
    pub timeout_seconds: u32,
    /// The cluster's `http.max_content_length`, in MiB. A document that needs more is skipped. The default is 100.
    #[schemars(range(min = 8))]
    pub max_request_mb: u32,
}

impl Default for StoreConfig {
    fn default() -> Self {
        Self {
            backend: StoreBackend::Embedded,
            commit_interval_ms: 5000,
            url: None,
            username: None,
            password_env: None,
            token_env: None,
            ca_file: None,
            index_prefix: "autorag".to_owned(),
            shards: 1,
            replicas: None,
            lease_seconds: 30,
            timeout_seconds: 60,
            max_request_mb: 100,
        }
    }
}

impl StoreConfig {
    /// The cluster's address.
    pub fn address(&self) -> Result<Url, ConfigError> {
        let url = self.url.as_deref().and_then(|url| Url::parse(url.trim()).ok());
        match url.filter(|url| matches!(url.scheme(), "http" | "https") && url.query().is_none()) {
            Some(url) if url.username().is_empty() && url.password().is_none() => Ok(url),
            Some(_) => Err(ConfigError::at("store.url", "move the login to store.username and store.passwordEnv")),
            None => Err(ConfigError::at("store.url", "give the cluster's address, such as https://localhost:9200")),
        }
    }

    pub(super) fn checked(mut self, paths: &Paths) -> Result<Self, ConfigError> {
        if self.backend == StoreBackend::OpenSearch || self.url.is_some() {
            self.address()?;
        }
        if self.username.is_some() != self.password_env.is_some() || self.username.is_some() && self.token_env.is_some()
        {
            return Err(ConfigError::at("store", "give username with passwordEnv, or tokenEnv alone"));
        }
        let is_plain = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit();
        let prefix = self.index_prefix.as_bytes();
        if !prefix.first().copied().is_some_and(is_plain)
            || prefix.len() > 64
            || !prefix.iter().all(|byte| is_plain(*byte) || b"-_".contains(byte))
        {
            let advice = "give up to 64 of a-z, 0-9, - and _, starting with a letter or a digit";
            return Err(ConfigError::at("store.indexPrefix", advice));
        }
        for (key, value, least) in [
            ("store.shards", self.shards, 1),
            ("store.leaseSeconds", self.lease_seconds, 1),
            ("store.timeoutSeconds", self.timeout_seconds, 1),
            ("store.maxRequestMb", self.max_request_mb, 8),
        ] {
            if value < least {
                return Err(ConfigError::at(key, format!("give a number of at least {least}")));
            }
        }
        self.ca_file = self.ca_file.map(|written| paths.resolve(&written.to_string_lossy()));
        Ok(self)
    }
}

#[test]
fn each_mistake_is_named_by_its_key() {
    use serde_json::json;
    for (store, key) in [
        (json!({"backend": "opensearch"}), "store.url"),
        (json!({"backend": "elastic"}), "store.backend"),
        (json!({"backnd": "opensearch"}), "store.backnd"),
        (json!({"url": "localhost:9200"}), "store.url"),
        (json!({"url": "https://admin:secret@localhost"}), "store.url"),
        (json!({"password": "secret"}), "store.password"),
        (json!({"username": "admin"}), "store"),
        (json!({"indexPrefix": "*"}), "store.indexPrefix"),
        (json!({"leaseSeconds": 0}), "store.leaseSeconds"),
        (json!([]), "store"),
    ] {
        let mistake =
            super::Config::from_value(&json!({"store": store}), Paths::starting_at("/".as_ref())).unwrap_err();
        assert_eq!(mistake.key, key);
        assert!(!mistake.message.contains("secret"), "{mistake}");
    }
}
