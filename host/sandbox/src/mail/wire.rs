//! The socket to an IMAP server, with or without TLS.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpStream, ToSocketAddrs},
    sync::{Arc, OnceLock},
    time::Duration,
};

use autorag_model::sync::{ErrorKind, Reason, SourceError};
use rustls::{
    ClientConfig, ClientConnection, StreamOwned,
    pki_types::{CertificateDer, ServerName},
};
use rustls_platform_verifier::Verifier;

use super::{Connection, Response};
use crate::http::is_public;

/// The longest response before the guest takes over.
const MAX_RESPONSE_BYTES: usize = 64 << 10;

const BUFFER_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Tls {
    Implicit,
    Upgraded,
    None,
}

pub(super) struct Server {
    pub name: ServerName<'static>,
    pub port: u16,
    pub tls: Tls,
    /// Whether the operator named it, and not the manifest.
    pub may_be_private: bool,
    pub authorities: Vec<CertificateDer<'static>>,
    pub timeout: Duration,
    /// Built on first use, since loading the system's certificates is slow.
    pub tls_config: OnceLock<Result<Arc<ClientConfig>, rustls::Error>>,
}

impl Server {
    pub(super) fn dial(&self) -> Result<TcpStream, SourceError> {
        self.socket().map_err(broken)
    }

    fn socket(&self) -> io::Result<TcpStream> {
        let mut outcome = Err(io::Error::other("the name has no address that may be used"));
        for address in (self.name.to_str().as_ref(), self.port).to_socket_addrs()? {
            // Even `localhost` is only what the resolver says it is.
            let is_protected = self.tls != Tls::None || address.ip().to_canonical().is_loopback();
            if outcome.is_err() && is_protected && (self.may_be_private || is_public(address.ip())) {
                outcome = TcpStream::connect_timeout(&address, self.timeout);
            }
        }
        let socket = outcome?;
        socket.set_nodelay(true)?;
        socket.set_read_timeout(Some(self.timeout))?;
        socket.set_write_timeout(Some(self.timeout))?;
        Ok(socket)
    }

    fn secure(&self, mut stream: Box<dyn Duplex>) -> Result<Box<dyn Duplex>, SourceError> {
        let config = self.tls_config.get_or_init(|| {
            #[allow(deprecated, reason = "the provider that HTTP uses")]
            let provider = Arc::new(rustls::crypto::ring::default_provider());
            let verifier = Verifier::new_with_extra_roots(self.authorities.clone(), Arc::clone(&provider))?;
            let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
            // The platform's verifier checks chains and names in full, but rustls takes it only through this door.
            Ok(Arc::new(builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier)).with_no_client_auth()))
        });
        let connection = config.clone().and_then(|config| ClientConnection::new(config, self.name.clone()));
        let mut connection = connection.map_err(insecure)?;
        while connection.is_handshaking() {
            connection.complete_io(&mut stream).map_err(|error| match error.kind() {
                io::ErrorKind::InvalidData => insecure(error),
                _ => broken(error),
            })?;
        }
        Ok(Box::new(StreamOwned::new(connection, stream)))
    }
}

trait Duplex: Read + Write + Send {}

impl<T: Read + Write + Send> Duplex for T {}

pub(super) struct Wire {
    stream: BufReader<Box<dyn Duplex>>,
    /// The socket beneath `stream`.
    socket: TcpStream,
    pub capabilities: Vec<String>,
}

impl Wire {
    pub(super) fn start(server: &Server, socket: TcpStream) -> Result<Self, SourceError> {
        let stream = Box::new(socket.try_clone().map_err(broken)?);
        Ok(Self::over(if server.tls == Tls::Implicit { server.secure(stream)? } else { stream }, socket))
    }

    fn over(stream: Box<dyn Duplex>, socket: TcpStream) -> Self {
        Self { stream: BufReader::with_capacity(BUFFER_BYTES, stream), socket, capabilities: Vec::new() }
    }

    /// Starts TLS, and forgets all that was learnt in the clear.
    pub(super) fn upgrade(self, server: &Server) -> Result<Self, SourceError> {
        if !self.stream.buffer().is_empty() {
            return Err(insecure("the server sent more after its answer to STARTTLS"));
        }
        Ok(Self::over(server.secure(self.stream.into_inner())?, self.socket))
    }

    /// One response, without its literals and its CRLF.
    pub(super) fn response(&mut self) -> Result<String, SourceError> {
        let mut stream = (&mut self.stream).take(MAX_RESPONSE_BYTES as u64);
        match Response::read(&mut stream) {
            Ok(response) => Ok(response.text),
            Err(_) if stream.limit() == 0 => Err(not_imap("over 64 KiB")),
            Err(error) => Err(broken(error)),
        }
    }
}

impl Connection for Wire {
    fn socket(&self) -> Option<TcpStream> {
        self.socket.try_clone().ok()
    }

    fn capabilities(&self) -> Vec<String> {
        self.capabilities.clone()
    }

    fn send(&mut self, command: &[u8]) -> Result<(), SourceError> {
        let stream = self.stream.get_mut();
        stream.write_all(&[command, b"\r\n"].concat()).and_then(|()| stream.flush()).map_err(broken)
    }

    fn receive(&mut self, length: usize) -> Result<Vec<u8>, SourceError> {
        loop {
            let bytes = match self.stream.fill_buf() {
                Ok(bytes) => bytes[..length.min(bytes.len())].to_vec(),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                // Many servers close without TLS's goodbye. IMAP's own framing shows whether an answer is whole.
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Vec::new(),
                Err(error) => return Err(broken(error)),
            };
            self.stream.consume(bytes.len());
            return Ok(bytes);
        }
    }
}

fn broken(error: io::Error) -> SourceError {
    match error.kind() {
        io::ErrorKind::TimedOut | io::ErrorKind::WouldBlock => {
            SourceError::new(ErrorKind::Unavailable, Reason::Timeout, "the mail server stays silent")
        }
        _ => SourceError::new(ErrorKind::Unavailable, Reason::Network, format!("the mail server: {error}")),
    }
}

pub(super) fn insecure(cause: impl ToString) -> SourceError {
    SourceError::new(ErrorKind::NotConfigured, Reason::MailTls, cause.to_string())
}

pub(super) fn not_imap(answer: &str) -> SourceError {
    SourceError::new(ErrorKind::NotConfigured, Reason::NotImap, format!("the server's answer: {answer:.200}"))
}
