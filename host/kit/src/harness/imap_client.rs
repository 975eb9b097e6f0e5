//! Asks a real IMAP server one command at a time, on behalf of any number of the harness's streams.

use std::io::{self, BufReader, Read};

use autorag_engine::{
    model::sync::{ErrorKind, Reason, SourceError},
    sandbox::mail::{Connection, Response},
};

const TAG: &str = "kit ";

pub(super) struct Client {
    stream: BufReader<Received>,
    /// The command that opened the present mailbox.
    examine: Option<String>,
}

/// A connection as a stream of bytes.
struct Received(Box<dyn Connection>);

impl Read for Received {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.receive(buffer.len()).map_err(io::Error::other)?.as_slice().read(buffer)
    }
}

pub(super) fn closed() -> SourceError {
    SourceError::new(ErrorKind::Unavailable, Reason::Network, "the mail server closed the connection")
}

impl Client {
    pub(super) fn new(connection: Box<dyn Connection>) -> Self {
        Self { stream: BufReader::new(Received(connection)), examine: None }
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
        self.stream.get_mut().0.send(format!("{TAG}{command}").as_bytes())?;
        let mut untagged = Vec::new();
        loop {
            let response =
                Response::read(&mut self.stream).map_err(|error| error.downcast().unwrap_or_else(|_| closed()))?;
            match response.text.strip_prefix(TAG) {
                Some(status) => return Ok((untagged, status.to_owned())),
                None => untagged.extend(response.bytes),
            }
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
