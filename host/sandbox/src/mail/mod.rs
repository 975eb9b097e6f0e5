//! The mail stream. The host dials and logs in, and then lets only commands that read pass.

mod account;
mod filter;
mod login;
mod response;
#[cfg(test)]
mod tests;
mod wire;

use std::{
    net::{Shutdown, TcpStream},
    sync::Arc,
};

use autorag_model::{
    config::{ConfigError, InstanceConfig, Paths},
    manifest::Manifest,
    sync::{ErrorKind, Reason, SourceError},
};
use parking_lot::Mutex;
use serde_json::Value;

use self::account::Account;
pub use self::response::Response;
use crate::{
    Wrap,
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
    /// A second handle on its socket, if it has one, by which a method that hangs is ended.
    fn socket(&self) -> Option<TcpStream> {
        None
    }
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
        paths: &Paths,
        wrap: Option<&Wrap<dyn Dialer>>,
    ) -> Result<Self, ConfigError> {
        let applying = manifest.needs.mail.as_ref().filter(|need| need.when.iter().all(|when| when.holds(config)));
        let Some(need) = applying else { return Ok(Self::default()) };
        let (account, secret) = Account::resolve(need, instance, config, oauth, paths)?;
        let real = Arc::new(account);
        let dialer = if let Some(wrap) = wrap { wrap(real) } else { real };
        Ok(Self { dialer: Some(dialer), secret: Some(secret) })
    }

    pub(crate) async fn open(&self) -> Result<ReadOnly, SourceError> {
        let dialer = self.dialer.as_ref().ok_or_else(|| refusal("a mail stream, without needs.mail".to_owned()))?;
        let connection = dialer.dial().await?;
        Ok(ReadOnly { _hangup: SocketGuard(connection.socket()), connection: Arc::new(Mutex::new(connection)) })
    }
}

/// A connection as a guest holds it.
pub struct ReadOnly {
    connection: Arc<Mutex<Box<dyn Connection>>>,
    _hangup: SocketGuard,
}

/// Shuts a socket when it is dropped, which wakes the thread that waits on it. So a cancelled call leaves none behind.
struct SocketGuard(Option<TcpStream>);

impl Drop for SocketGuard {
    fn drop(&mut self) {
        self.0.iter().for_each(|socket| drop(socket.shutdown(Shutdown::Both)));
    }
}

/// Waits for a socket on another thread, so that the call can be cancelled meanwhile.
async fn aside<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, SourceError> + Send + 'static,
) -> Result<T, SourceError> {
    let outcome = tokio::task::spawn_blocking(work).await;
    outcome.map_err(|error| SourceError::new(ErrorKind::Other, Reason::Network, error.to_string()))?
}

impl ReadOnly {
    pub(crate) fn capabilities(&self) -> Vec<String> {
        self.connection.lock().capabilities()
    }

    pub(crate) async fn send(&mut self, command: &[u8]) -> Result<(), SourceError> {
        filter::check(command).map_err(|flaw| {
            let start = command[..command.len().min(80)].escape_ascii();
            refusal(format!("the IMAP command \"{start}\", which {flaw}"))
        })?;
        let (connection, command) = (Arc::clone(&self.connection), command.to_vec());
        aside(move || connection.lock().send(&command)).await
    }

    pub(crate) async fn receive(&mut self, length: usize) -> Result<Vec<u8>, SourceError> {
        if length == 0 {
            return Ok(Vec::new());
        }
        let connection = Arc::clone(&self.connection);
        aside(move || connection.lock().receive(length.min(MAX_RECEIVED_BYTES))).await
    }
}

fn refusal(attempt: String) -> SourceError {
    SourceError::new(ErrorKind::Permission, Reason::NotGranted, attempt)
}
