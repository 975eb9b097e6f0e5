//! The real dialer: the server and the login that the config names.

use std::{sync::Arc, time::Duration};

use autorag_model::{
    config::{ConfigError, InstanceConfig, Paths, json::read_text},
    loopback::is_loopback,
    manifest::MailNeed,
    sync::{ErrorKind, Reason, SourceError},
};
use rustls::pki_types::{CertificateDer, ServerName, pem::PemObject};
use serde_json::Value;

use super::{
    Connection, Dialer, SocketGuard, aside,
    login::{LoginSecret, log_in},
    wire::{Server, Tls},
};
use crate::{
    http::{Pending, SecretSource},
    oauth::OAuth,
};

pub(super) struct Account {
    server: Arc<Server>,
    user: String,
    key: Key,
}

enum Key {
    Missing,
    Fixed(LoginSecret),
    Renewing(OAuth),
}

impl Account {
    pub(super) fn resolve(
        need: &MailNeed,
        instance: &InstanceConfig,
        config: &mut Value,
        oauth: Option<&OAuth>,
        paths: &Paths,
    ) -> Result<(Self, SecretSource), ConfigError> {
        let provider = need.provider(config).filter(|_| config["host"].is_null());
        if let Some(provider) = provider {
            config["host"] = provider.host.as_str().into();
        }
        let config = &*config;
        let server = Arc::new(Server { may_be_private: provider.is_none(), ..server(instance, config, paths)? });
        let user = config["user"].as_str().filter(|user| !user.is_empty() && !user.contains(char::is_control));
        let user = user.ok_or_else(|| instance.mistake("connector.user", "give the account's name, on one line"))?;
        let user = match user.rsplit_once('@') {
            Some((name, _)) if provider.is_some_and(|provider| provider.local_part) => name,
            _ => user,
        };

        let is_named = |name: &str| ["", "Env", "File"].iter().any(|place| !config[format!("{name}{place}")].is_null());
        let fixed = |name: &str, proof: fn(String) -> LoginSecret| {
            let (source, secret) = SecretSource::read(name, None, false, instance, config, paths)?;
            Ok::<_, ConfigError>((source, secret.map(proof).map_or(Key::Missing, Key::Fixed)))
        };
        let (source, key) = match (need.credential.as_deref().filter(|_| !is_named("password")), oauth) {
            (Some(_), Some(oauth)) => (oauth.source(), Key::Renewing(oauth.clone())),
            (Some(name), None) if is_named(name) => fixed(name, LoginSecret::Token)?,
            _ => fixed("password", LoginSecret::Password)?,
        };
        Ok((Self { server, user: user.to_owned(), key }, source))
    }

    async fn connect(&self, proof: LoginSecret) -> Result<Box<dyn Connection>, SourceError> {
        let (server, user) = (Arc::clone(&self.server), self.user.clone());
        let (server, socket) = aside(move || server.dial().map(|socket| (server, socket))).await?;
        let mut unless_done = SocketGuard(socket.try_clone().ok());
        let wire = aside(move || log_in(&server, socket, &user, &proof)).await?;
        unless_done.0 = None;
        Ok(Box::new(wire))
    }
}

impl Dialer for Account {
    fn dial(&self) -> Pending<'_, Result<Box<dyn Connection>, SourceError>> {
        Box::pin(async {
            let oauth = match &self.key {
                Key::Missing => {
                    return Err(SourceError::new(ErrorKind::NotConfigured, Reason::MissingSecret, "no password"));
                }
                Key::Fixed(proof) => return self.connect(proof.clone()).await,
                Key::Renewing(oauth) => oauth,
            };
            let token = oauth.access_token(None).await?;
            match self.connect(LoginSecret::Token(token.clone())).await {
                Err(error) if error.kind == ErrorKind::Auth => {}
                outcome => return outcome,
            }
            self.connect(LoginSecret::Token(oauth.access_token(Some(token)).await?)).await
        })
    }
}

fn server(instance: &InstanceConfig, config: &Value, paths: &Paths) -> Result<Server, ConfigError> {
    let mistake = |key: &str, message: &str| instance.mistake(&format!("connector.{key}"), message);
    let host = config["host"].as_str().unwrap_or_default().trim_matches(['[', ']']);
    let name = ServerName::try_from(host.to_owned())
        .map_err(|_| mistake("host", "give the IMAP server's name, without a scheme or a port; it may be left out only if `user` is at a well-known provider"))?;
    let tls = match if config["tls"].is_null() { Some("implicit") } else { config["tls"].as_str() } {
        Some("implicit") => Tls::Implicit,
        Some("starttls") => Tls::Upgraded,
        Some("none") if is_loopback(host) => Tls::None,
        Some("none") => {
            return Err(mistake("tls", "`none` would expose the password, so it is only for a loopback host"));
        }
        _ => return Err(mistake("tls", "give `implicit`, `starttls` or `none`")),
    };
    let port = match &config["port"] {
        Value::Null => Some(if tls == Tls::Implicit { 993 } else { 143 }),
        port => port.as_u64().and_then(|port| u16::try_from(port).ok()).filter(|port| *port > 0),
    };
    let mut authorities = Vec::new();
    if let Some(file) = config["caFile"].as_str() {
        let pem = read_text(&paths.resolve(file)).unwrap_or_default();
        authorities.extend(CertificateDer::pem_slice_iter(pem.as_bytes()).flatten());
        if authorities.is_empty() {
            return Err(mistake("caFile", "the file cannot be read, or holds no PEM certificate"));
        }
    }
    Ok(Server {
        name,
        port: port.ok_or_else(|| mistake("port", "give a number from 1 to 65535"))?,
        tls,
        may_be_private: true,
        authorities,
        timeout: Duration::from_millis(config["timeoutMs"].as_u64().unwrap_or(30_000).max(1)),
        tls_config: Default::default(),
    })
}
