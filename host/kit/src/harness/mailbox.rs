//! The mail stream in the harness. A replay dials no server.

use std::{collections::VecDeque, sync::Arc};

use autorag_engine::{
    model::sync::{ErrorKind, Reason, SourceError},
    sandbox::{
        http::Pending,
        mail::{Connection, Dialer},
    },
};
use parking_lot::Mutex;

use super::{
    imap_client::{Client, closed},
    replayer::{Fault, Replayer},
};
use crate::transcript::{ImapExchange, Question};

const LOGIN: &str = "IMAP login";

pub(super) struct Mailbox {
    pub real: Arc<dyn Dialer>,
    pub replayer: Replayer,
}

impl Mailbox {
    async fn connect(&self) -> Result<Box<dyn Connection>, SourceError> {
        let replayer = self.replayer.clone();
        if let Some(fault) = replayer.avoidable_fault_at(LOGIN) {
            let (kind, reason) = match fault {
                Fault::Status(401) => (ErrorKind::Auth, Reason::MailLogin),
                Fault::Status(_) => (ErrorKind::Unavailable, Reason::MailBusy),
                Fault::Cut => (ErrorKind::Unavailable, Reason::Network),
            };
            return Err(SourceError::new(kind, reason, "the login failed"));
        }
        // All of a recording's refreshes share one login.
        let client = replayer.library.as_ref().map(|library| Arc::clone(&library.imap)).unwrap_or_default();
        if !replayer.is_replay() && client.lock().is_none() {
            let connection = self.real.dial().await?;
            *client.lock() = Some(Client::new(connection));
        }
        let mut stream = Stream {
            replayer,
            client,
            capabilities: Vec::new(),
            examine: None,
            unread: VecDeque::new(),
            is_closed: false,
        };
        let offer = stream.answer(&Question { mailbox: None, command: "CAPABILITY".to_owned() })?.untagged();
        let offer = String::from_utf8_lossy(&offer).to_uppercase();
        let names = offer.lines().filter_map(|line| line.strip_prefix("* CAPABILITY ")).flat_map(str::split_whitespace);
        stream.capabilities = names.map(str::to_owned).collect();
        Ok(Box::new(stream))
    }
}

impl Dialer for Mailbox {
    fn dial(&self) -> Pending<'_, Result<Box<dyn Connection>, SourceError>> {
        Box::pin(async {
            let outcome = self.connect().await;
            self.replayer.list(LOGIN.to_owned(), &outcome, |_| "OK".to_owned());
            outcome
        })
    }
}

/// A connector's connection. Each command is answered whole as it is sent.
struct Stream {
    replayer: Replayer,
    client: Arc<Mutex<Option<Client>>>,
    capabilities: Vec<String>,
    /// The command that opened the present mailbox.
    examine: Option<String>,
    unread: VecDeque<u8>,
    is_closed: bool,
}

impl Stream {
    fn answer(&self, question: &Question) -> Result<ImapExchange, SourceError> {
        let library = self.replayer.library.as_deref();
        let known = self.replayer.look_up(&question.to_string(), |state| {
            library?.look_up(state, |all| all.dialogues.iter().find(|exchange| exchange.answers(question)).cloned())
        });
        if let Some(exchange) = known {
            return Ok(exchange);
        }
        if self.replayer.is_replay() {
            return Err(self.replayer.unanswered(&question.to_string()));
        }
        let mut client = self.client.lock();
        let examine = self.examine.as_deref().filter(|_| question.mailbox.is_some());
        let outcome = client.as_mut().ok_or_else(closed)?.ask(examine, &question.command);
        let (untagged, status) = outcome.inspect_err(|_| *client = None)?;
        let exchange = ImapExchange::record(question, untagged, &status);
        let state = self.replayer.state();
        library.iter().for_each(|library| library.transcripts(state).dialogues.push(exchange.clone()));
        Ok(exchange)
    }

    /// Queues the answer, or what a fault makes of it, and gives its last words.
    fn respond(&mut self, tag: &str, question: &Question) -> Result<String, SourceError> {
        let status = match self.replayer.avoidable_fault_at(&question.to_string()) {
            None => {
                let exchange = self.answer(question)?;
                self.unread.extend(exchange.untagged());
                exchange.status().to_owned()
            }
            Some(Fault::Status(429)) => "NO [LIMIT] too many commands".to_owned(),
            Some(Fault::Status(401)) => return Ok(self.hang_up(b"* BYE the login has expired\r\n")),
            Some(Fault::Status(_)) => "NO [SERVERBUG] internal error".to_owned(),
            Some(Fault::Cut) => {
                let whole = self.answer(question)?.untagged();
                return Ok(self.hang_up(&whole[..whole.len() / 2]));
            }
        };
        self.unread.extend(format!("{tag} {status}\r\n").bytes());
        Ok(status)
    }

    fn hang_up(&mut self, last_bytes: &[u8]) -> String {
        self.unread.extend(last_bytes);
        self.is_closed = true;
        "closed".to_owned()
    }
}

impl Connection for Stream {
    fn capabilities(&self) -> Vec<String> {
        self.capabilities.clone()
    }

    fn send(&mut self, line: &[u8]) -> Result<(), SourceError> {
        let line = String::from_utf8_lossy(line);
        let (tag, command) = line.split_once(' ').filter(|_| !self.is_closed).ok_or_else(closed)?;
        let mailbox = match command.split(' ').next().unwrap_or_default().to_uppercase().as_str() {
            // Nothing depends on how it ends, so it is neither kept nor made to fail.
            "LOGOUT" => {
                self.hang_up(format!("* BYE\r\n{tag} OK done\r\n").as_bytes());
                return Ok(());
            }
            "EXAMINE" => {
                self.examine = Some(command.to_owned());
                None
            }
            "UID" | "FETCH" | "SEARCH" | "UNSELECT" => self.examine.as_deref().map(mailbox_in),
            _ => None,
        };
        let question = Question { mailbox, command: command.to_owned() };
        let outcome = self.respond(tag, &question);
        self.replayer.list(question.to_string(), &outcome, String::clone);
        outcome.map(drop)
    }

    fn receive(&mut self, length: usize) -> Result<Vec<u8>, SourceError> {
        Ok(self.unread.drain(..length.min(self.unread.len())).collect())
    }
}

/// The name in `EXAMINE "Sent mail" (CONDSTORE)`.
fn mailbox_in(examine: &str) -> String {
    let arguments = examine.split_once(' ').unwrap_or_default().1;
    let quoted = arguments.strip_prefix('"').and_then(|rest| rest.rsplit_once('"'));
    quoted.or_else(|| arguments.split_once(' ')).map_or(arguments, |(name, _)| name).to_owned()
}
