//! The mail stream. The host dials and logs in, and then lets only commands that read pass.

mod account;
mod filter;
mod login;
#[cfg(test)]
mod tests;
mod wire;

use std::sync::Arc;

use autorag_model::{
    config::{ConfigError, InstanceConfig},
    manifest::Manifest,
    sync::{ErrorKind, Reason, SourceError},
};
use serde_json::Value;

use self::account::Account;
use crate::{
    Surroundings,
    http::{Pending, SecretSource},
    oauth::OAuth,
};

/// The most that one `receive` gives.
const MAX_RECEIVED_BYTES: usize = 1 << 20;

/// Makes logged-in connections: to the real server, or to a recording of it. The login is not part of them, so a
/// recording cannot hold a password.
pub trait Dialer: Send + Sync {
    /// Connects and logs in.
    fn dial(&self) -> Pending<'_, Result<Box<dyn Connection>, SourceError>>;
}

/// A connection in the authenticated state. Its methods block.
pub trait Connection: Send {
    /// What the server offers, in capitals.
    fn capabilities(&self) -> Vec<String>;
    /// Sends one command that has passed the grant. It has no CRLF.
    fn send(&mut self, command: &[u8]) -> Result<(), SourceError>;
    /// The server's next bytes, up to `length`. None mean that it has closed the connection.
    fn receive(&mut self, length: usize) -> Result<Vec<u8>, SourceError>;
}

/// The account that one instance may read, if any.
#[derive(Default)]
pub(crate) struct MailGrant {
    dialer: Option<Arc<dyn Dialer>>,
    pub secret: Option<SecretSource>,
}

impl MailGrant {
    pub(crate) fn resolve(
        manifest: &Manifest,
        instance: &InstanceConfig,
        config: &mut Value,
        oauth: Option<&OAuth>,
        surroundings: &Surroundings,
    ) -> Result<Self, ConfigError> {
        let applying = manifest.needs.mail.as_ref().filter(|need| need.when.iter().all(|when| when.holds(config)));
        let Some(need) = applying else { return Ok(Self::default()) };
        let (account, secret) = Account::resolve(need, instance, config, oauth, &surroundings.paths)?;
        let real = Arc::new(account);
        let dialer = if let Some(wrap) = &surroundings.dialer { wrap(real) } else { real };
        Ok(Self { dialer: Some(dialer), secret: Some(secret) })
    }

    pub(crate) async fn open(&self) -> Result<ReadOnly, SourceError> {
        let dialer = self.dialer.as_ref().ok_or_else(|| refusal("a mail stream, without needs.mail".to_owned()))?;
        dialer.dial().await.map(ReadOnly)
    }
}

/// A connection as a guest holds it.
pub struct ReadOnly(Box<dyn Connection>);

impl ReadOnly {
    pub(crate) fn capabilities(&self) -> Vec<String> {
        self.0.capabilities()
    }

    pub(crate) fn send(&mut self, command: &[u8]) -> Result<(), SourceError> {
        filter::check(command).map_err(|flaw| {
            let start = command[..command.len().min(80)].escape_ascii();
            refusal(format!("the IMAP command \"{start}\", which {flaw}"))
        })?;
        self.0.send(command)
    }

    pub(crate) fn receive(&mut self, length: usize) -> Result<Vec<u8>, SourceError> {
        if length == 0 { Ok(Vec::new()) } else { self.0.receive(length.min(MAX_RECEIVED_BYTES)) }
    }
}

fn refusal(attempt: String) -> SourceError {
    SourceError::new(ErrorKind::Permission, Reason::NotGranted, attempt)
}
