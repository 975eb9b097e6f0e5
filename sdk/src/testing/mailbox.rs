//! The mail stream in a native test: a closure or a real connection stands for the server.

use std::{
    collections::VecDeque,
    io::{self, Read, Write},
};

use crate::{Error, ErrorKind, Result};

pub(super) type Dialer = Box<dyn FnMut() -> Result<MailConnection>>;

trait Duplex: Read + Write {}

impl<T: Read + Write> Duplex for T {}

/// A connection that is logged in already. Unlike the real host's, it lets every command pass.
pub struct MailConnection {
    capabilities: Vec<String>,
    stream: Box<dyn Duplex>,
}

impl MailConnection {
    /// A real stream, on which the test has logged in and read the answer.
    pub fn new(capabilities: &[&str], stream: impl Read + Write + 'static) -> Self {
        Self { capabilities: capabilities.iter().map(|name| name.to_uppercase()).collect(), stream: Box::new(stream) }
    }

    /// A closure that gets each command with its tag and without CRLF, and gives the bytes of the answer.
    /// Reading past them looks like a closed connection.
    pub fn answering(capabilities: &[&str], answer: impl FnMut(&str) -> Vec<u8> + 'static) -> Self {
        Self::new(capabilities, Scripted { answer, unread: VecDeque::new() })
    }

    pub(crate) fn capabilities(&self) -> Vec<String> {
        self.capabilities.clone()
    }

    pub(super) fn write(&mut self, command: &[u8]) -> Result<()> {
        self.stream.write_all(&[command, b"\r\n"].concat()).map_err(broken)
    }

    pub(crate) fn receive(&mut self, length: u32) -> Result<Vec<u8>> {
        let mut bytes = vec![0; length.min(1 << 20) as usize];
        let count = self.stream.read(&mut bytes).map_err(broken)?;
        bytes.truncate(count);
        Ok(bytes)
    }
}

fn broken(error: io::Error) -> Error {
    Error::new(ErrorKind::Unavailable, error.to_string()).reason("network")
}

struct Scripted<F> {
    answer: F,
    unread: VecDeque<u8>,
}

impl<F> Read for Scripted<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.unread.read(buffer)
    }
}

impl<F: FnMut(&str) -> Vec<u8>> Write for Scripted<F> {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        self.unread.extend((self.answer)(String::from_utf8_lossy(line).trim_end_matches("\r\n")));
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
