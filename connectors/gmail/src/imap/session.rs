//! Commands and their answers on one connection.

use std::io::BufReader;

use autorag_sdk::{Error, ErrorKind, Result, mail::Stream, report};
use imap_proto::Response;

use super::{refusal, wire::Frame};

const BUFFER_BYTES: usize = 256 << 10;

pub struct Session {
    stream: BufReader<Stream>,
    capabilities: Vec<String>,
    commands_sent: u64,
    max_message_bytes: u64,
    pub is_uid_only: bool,
    pub bytes_received: u64,
}

/// How commands ended.
#[derive(Default)]
pub struct Outcome {
    /// The last `NO` or `BAD`.
    pub refusal: Option<String>,
    /// The last response with wanted data that could not be parsed.
    garbled: Option<String>,
}

impl Outcome {
    /// Fails unless the response is complete, so that anything missing from it can be treated as deleted.
    pub fn whole(self) -> Result<()> {
        self.unless_busy()?;
        match (self.refusal, self.garbled) {
            (Some(refusal), _) => Err(Error::new(ErrorKind::Other, refusal).reason("refused")),
            (None, Some(garbled)) => Err(Error::invalid_data(garbled).reason("garbled")),
            (None, None) => Ok(()),
        }
    }

    /// Fails if the next command would be refused too.
    pub fn unless_busy(&self) -> Result<()> {
        self.refusal.as_deref().and_then(refusal::lasting).map_or(Ok(()), Err)
    }
}

impl Session {
    pub fn open(max_message_bytes: u64) -> Result<Self> {
        // The host takes a refused login for a wrong password, unless it has a response code.
        let stream = Stream::open().map_err(|error| match error.kind {
            ErrorKind::Auth => refusal::lasting(&error.detail).unwrap_or(error),
            _ => error,
        })?;
        let mut session = Self {
            capabilities: stream.capabilities(),
            stream: BufReader::with_capacity(BUFFER_BYTES, stream),
            commands_sent: 0,
            max_message_bytes,
            is_uid_only: false,
            bytes_received: 0,
        };
        // Yahoo and AOL show all of a large folder only in this mode (RFC 9586).
        if session.offers("UIDONLY") && session.message_limit().is_some() {
            let outcome = session.run("ENABLE UIDONLY", |_, _| Ok(()))?;
            outcome.unless_busy()?;
            session.is_uid_only = outcome.refusal.is_none();
        }
        Ok(session)
    }

    /// The most messages that one command may cover (RFC 9738).
    pub fn message_limit(&self) -> Option<u32> {
        let limit = self.capabilities.iter().find_map(|offered| offered.strip_prefix("MESSAGELIMIT="))?;
        limit.parse().ok().filter(|limit| *limit > 0)
    }

    pub fn offers(&self, capability: &str) -> bool {
        self.capabilities.iter().any(|offered| offered == capability)
    }

    pub fn has_condstore(&self) -> bool {
        self.offers("CONDSTORE") || self.offers("QRESYNC")
    }

    pub fn is_gmail(&self) -> bool {
        self.offers("X-GM-EXT-1")
    }

    pub fn run(&mut self, command: &str, receive: impl FnMut(Response, &Frame) -> Result<()>) -> Result<Outcome> {
        self.run_all(&[command], receive)
    }

    /// Sends the commands at once, and hands over each untagged response until all have ended.
    pub fn run_all(
        &mut self,
        commands: &[impl AsRef<str>],
        mut receive: impl FnMut(Response, &Frame) -> Result<()>,
    ) -> Result<Outcome> {
        let mut open_tags = Vec::new();
        for command in commands {
            self.commands_sent += 1;
            let tag = format!("c{}", self.commands_sent);
            self.stream.get_mut().send(format!("{tag} {}", command.as_ref()))?;
            open_tags.push(tag);
        }
        let mut outcome = Outcome::default();
        while !open_tags.is_empty() {
            let mut frame = Frame::read(&mut self.stream, self.max_message_bytes)?;
            self.bytes_received += frame.text.len() as u64 + frame.body_bytes;
            match frame.status() {
                Some((_, "BYE")) => {
                    Outcome { refusal: Some(frame.opening()), garbled: None }.unless_busy()?;
                    return Err(Error::new(ErrorKind::Unavailable, frame.opening()).reason("hung-up"));
                }
                Some((tag, status)) if tag != b"*" => {
                    open_tags.retain(|open| open.as_bytes() != tag);
                    outcome.refusal = (status != "OK").then(|| frame.opening()).or(outcome.refusal);
                    continue;
                }
                _ => sanitize_response(&mut frame),
            }
            rewrite_uid_fetch(&mut frame);
            match Response::parse(&frame.text) {
                Ok((_, response)) => receive(response, &frame)?,
                Err(_) if carries_data(&frame) => {
                    report::log(format_args!("cannot parse: {}", frame.opening()));
                    outcome.garbled = Some(frame.opening());
                }
                // Servers may send news of extensions at any time.
                Err(_) => {}
            }
        }
        Ok(outcome)
    }

    /// All has been read by now, so it does not matter how the server takes it.
    pub fn log_out(mut self) {
        self.run("LOGOUT", |_, _| Ok(())).ok();
    }
}

/// Rewrites the two inputs on which imap-proto panics: text directly after a response code, and a date of `NIL`.
fn sanitize_response(frame: &mut Frame) {
    const NO_DATE: &[u8] = b"INTERNALDATE NIL";
    if frame.status().is_some() {
        if let Some(bracket) = frame.text.iter().position(|&byte| byte == b']') {
            frame.text.splice(bracket + 1.., *b"\r\n");
        }
    } else if frame.text.get(2).is_some_and(u8::is_ascii_digit) {
        while let Some(at) = frame.text.windows(NO_DATE.len()).position(|text| text.eq_ignore_ascii_case(NO_DATE)) {
            frame.text.splice(at..at + NO_DATE.len(), *b"INTERNALDATE \"\"");
        }
    }
}

/// imap-proto does not know `* 7 UIDFETCH (…)`, which says what `* 7 FETCH (UID 7 …)` does.
fn rewrite_uid_fetch(frame: &mut Frame) {
    const NAME: &[u8] = b" UIDFETCH (";
    let Some(rest) = frame.text.strip_prefix(b"* ") else { return };
    let (uid, rest) = rest.split_at(rest.iter().take_while(|byte| byte.is_ascii_digit()).count());
    if rest.get(..NAME.len()).is_some_and(|name| name.eq_ignore_ascii_case(NAME)) {
        frame.text = [b"* ", uid, b" FETCH (UID ", uid, b" ", &rest[NAME.len()..]].concat();
    }
}

fn carries_data(frame: &Frame) -> bool {
    let mut words = frame.text.split(u8::is_ascii_whitespace).skip(1).take(2);
    let is_data =
        |word: &[u8]| ["FETCH", "SEARCH", "LIST"].iter().any(|name| word.eq_ignore_ascii_case(name.as_bytes()));
    frame.status().is_none() && words.any(is_data)
}
