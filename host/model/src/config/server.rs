//! The settings of `serve`.

use std::net::{Ipv4Addr, SocketAddr};

use schemars::JsonSchema;
use serde::Deserialize;

use super::ConfigError;

/// The settings of `serve`. All but `listen` take effect without a restart.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", expecting = "an object")]
#[schemars(deny_unknown_fields)]
#[non_exhaustive]
pub struct ServerConfig {
    /// The address to listen on: a port, or an IP address and a port. The default is 127.0.0.1:7870.
    pub listen: Option<String>,
    /// The host names by which callers reach the server, beside `localhost` and IP addresses.
    pub allowed_hosts: Vec<String>,
    /// The address at which people reach the server, if a proxy changes the host or adds a prefix. A sign-in leads back there.
    pub public_url: Option<String>,
    /// The largest request body, in bytes. The default is 65536.
    #[schemars(range(min = 1))]
    pub max_body_bytes: usize,
    /// The largest `topK`. The default is 100.
    #[schemars(range(min = 1))]
    pub max_top_k: usize,
    /// The lasting rate of requests for each token, or 0 for no limit. The default is 20.
    pub requests_per_second: u32,
    /// Records in `.autorag/logs/audit.jsonl` who read which source.
    pub audit_log: bool,
}

/// What a profile has under `serve`, beside its grant.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ProfileRights {
    /// The environment variable that holds a bearer token for it.
    pub token_env: Option<String>,
    /// Whether it may start a refresh of the datasources that it sees.
    pub allow_refresh: bool,
    /// Whether it may record feedback.
    pub allow_feedback: bool,
    /// Whether it may spend the models' tokens.
    pub allow_ask: bool,
}

impl Default for ServerConfig {
    fn default() -> Self {
        Self {
            listen: None,
            allowed_hosts: Vec::new(),
            public_url: None,
            max_body_bytes: 64 << 10,
            max_top_k: 100,
            requests_per_second: 20,
            audit_log: false,
        }
    }
}

impl ServerConfig {
    /// The address to listen on.
    pub fn address(&self) -> Result<SocketAddr, ConfigError> {
        parse_address(self.listen.as_deref().unwrap_or("7870")).map_err(|why| ConfigError::at("server.listen", why))
    }

    /// The names that it answers to, besides `localhost` and IP addresses.
    pub fn host_names(&self) -> Vec<String> {
        let public = self.public_url.as_deref().and_then(|url| Some(url::Url::parse(url).ok()?.domain()?.to_owned()));
        self.allowed_hosts.iter().cloned().chain(public.filter(|name| name != "localhost")).collect()
    }

    pub(super) fn check(&self) -> Result<(), ConfigError> {
        self.address()?;
        let is_plain = |url: url::Url| url.scheme().starts_with("http") && url.query().or(url.fragment()).is_none();
        if self.public_url.as_ref().is_some_and(|url| !url::Url::parse(url).is_ok_and(is_plain)) {
            return Err(ConfigError::at("server.publicUrl", "give an address such as https://search.example.org/"));
        }
        for (key, limit) in [("server.maxBodyBytes", self.max_body_bytes), ("server.maxTopK", self.max_top_k)] {
            if limit == 0 {
                return Err(ConfigError::at(key, "give a number of at least 1"));
            }
        }
        let is_name = |host: &String| {
            !host.is_empty() && host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte))
        };
        match self.allowed_hosts.iter().position(|host| !is_name(host)) {
            Some(index) => Err(ConfigError::at(
                format!("server.allowedHosts[{index}]"),
                "give a host name in ASCII, such as search.example.org, without a scheme, a port or a wildcard",
            )),
            None => Ok(()),
        }
    }
}

/// Reads `PORT`, `localhost:PORT` or `IP:PORT`. A port alone is on loopback.
pub fn parse_address(text: &str) -> Result<SocketAddr, &'static str> {
    let text = text.trim();
    let on_loopback = text.strip_prefix("localhost:").unwrap_or(text).parse().map(|port| (Ipv4Addr::LOCALHOST, port));
    (on_loopback.map(SocketAddr::from).or_else(|_| text.parse()))
        .map_err(|_| "give a port, or an IP address and a port, such as 127.0.0.1:7870, 0.0.0.0:7870 or [::1]:7870")
}

#[test]
fn only_an_explicit_address_leaves_loopback() {
    for (text, address) in [("80", "127.0.0.1:80"), ("localhost:0", "127.0.0.1:0"), (" [::]:81", "[::]:81")] {
        assert_eq!(parse_address(text).unwrap().to_string(), address);
    }
    for text in ["", ":80", "0.0.0.0", "65536", "example.org:80", "http://127.0.0.1:80"] {
        assert!(parse_address(text).is_err(), "{text}");
    }
}
