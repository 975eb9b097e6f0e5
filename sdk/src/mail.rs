//! The IMAP server of the manifest's `needs.mail`, logged in and read-only.
//!
//! The host dials, does TLS, logs in and sends `ID`. `docs/reference/manifest.md` lists the commands that pass.

use std::io;

use crate::{Error, Result, host};

/// A connection in the authenticated state. Dropping it closes it.
///
/// It is also an [`io::Read`] of what the server sends; wrap it in an [`io::BufReader`].
pub struct Stream(host::MailHandle);

impl Stream {
    /// Connects and logs in.
    pub fn open() -> Result<Self> {
        host::MailHandle::open().map(Self)
    }

    /// What the server offers after the login, in capitals.
    pub fn capabilities(&self) -> Vec<String> {
        self.0.capabilities()
    }

    /// Sends one command with its tag, such as `a1 EXAMINE INBOX`. The final CRLF may be left out.
    pub fn send(&mut self, command: impl AsRef<[u8]>) -> Result<()> {
        let command = command.as_ref();
        self.0.send(command.strip_suffix(b"\r\n").unwrap_or(command))
    }

    /// Waits for the server's next bytes, up to `length`. None mean that it has closed the connection.
    pub fn receive(&mut self, length: u32) -> Result<Vec<u8>> {
        self.0.receive(length)
    }
}

impl io::Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes = self.receive(buffer.len().try_into().unwrap_or(u32::MAX)).map_err(Error::into_io)?;
        buffer[..bytes.len()].copy_from_slice(&bytes);
        Ok(bytes.len())
    }
}
