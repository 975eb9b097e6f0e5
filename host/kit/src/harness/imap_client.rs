//! Asks a real IMAP server one command at a time, on behalf of any number of the bench's streams.

use autorag_engine::{
    model::sync::{ErrorKind, Reason, SourceError},
    sandbox::mail::Connection,
};

const TAG: &str = "kit ";

pub(super) struct Client {
    connection: Box<dyn Connection>,
    /// The command that opened the present mailbox.
    examine: Option<String>,
    unread: Vec<u8>,
}

pub(super) fn closed() -> SourceError {
    SourceError::new(ErrorKind::Unavailable, Reason::Network, "the mail server closed the connection")
}

impl Client {
    pub(super) fn new(connection: Box<dyn Connection>) -> Self {
        Self { connection, examine: None, unread: Vec::new() }
    }

    /// A command's untagged responses and its status, in the mailbox that `examine` opens.
    pub(super) fn ask(&mut self, examine: Option<&str>, command: &str) -> Result<(Vec<u8>, String), SourceError> {
        if let Some(examine) = examine.filter(|examine| self.examine.as_deref() != Some(examine)) {
            self.ask(None, examine)?;
        }
        match command.split(' ').next().unwrap_or_default().to_uppercase().as_str() {
            "EXAMINE" => self.examine = Some(command.to_owned()),
            "UNSELECT" => self.examine = None,
            _ => {}
        }
        self.connection.send(format!("{TAG}{command}").as_bytes())?;
        let mut start = 0;
        loop {
            let end = self.end_of_response(start)?;
            if let Some(status) = self.unread[start..end].strip_prefix(TAG.as_bytes()) {
                let status = String::from_utf8_lossy(status).trim_end().to_owned();
                return Ok((self.unread.drain(..end).take(start).collect(), status));
            }
            start = end;
        }
    }

    /// Receives the response that begins at `start`, with its literals, whose lines may look like anything.
    fn end_of_response(&mut self, mut start: usize) -> Result<usize, SourceError> {
        loop {
            let rest = self.unread.get(start..).unwrap_or_default();
            let Some(length) = rest.iter().position(|byte| *byte == b'\n') else {
                let bytes = self.connection.receive(usize::MAX)?;
                self.unread.extend(Some(bytes).filter(|bytes| !bytes.is_empty()).ok_or_else(closed)?);
                continue;
            };
            let line = String::from_utf8_lossy(&rest[..length]);
            let literal = line.trim_end().strip_suffix('}').and_then(|line| line.rsplit_once('{')?.1.parse().ok());
            start += length + 1;
            let Some(literal) = literal else { return Ok(start) };
            start = start.saturating_add(literal);
        }
    }
}

#[test]
fn a_literal_cannot_end_an_answer_and_the_mailbox_is_opened_once() {
    struct Trickle(Vec<&'static str>, std::vec::IntoIter<u8>);
    impl Connection for Trickle {
        fn capabilities(&self) -> Vec<String> {
            Vec::new()
        }
        fn send(&mut self, command: &[u8]) -> Result<(), SourceError> {
            assert_eq!(command, self.0.remove(0).as_bytes());
            Ok(())
        }
        fn receive(&mut self, _: usize) -> Result<Vec<u8>, SourceError> {
            Ok(self.1.next().into_iter().collect())
        }
    }
    let fetched = "* 1 FETCH (BODY[] {8}\r\nkit OK\r\n)\r\n";
    let said = format!("* 1 EXISTS\r\nkit OK\r\n{fetched}kit NO partly\r\n* BYE\r\n").into_bytes();
    let mut client =
        Client::new(Box::new(Trickle(vec!["kit EXAMINE a", "kit FETCH 1", "kit FETCH 2"], said.into_iter())));
    assert_eq!(client.ask(Some("EXAMINE a"), "FETCH 1"), Ok((fetched.into(), "NO partly".to_owned())));
    assert_eq!(client.ask(Some("EXAMINE a"), "FETCH 2"), Err(closed()));
}
