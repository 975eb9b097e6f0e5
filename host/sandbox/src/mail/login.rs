//! From the greeting to the authenticated state (RFC 9051, with 4959 for SASL-IR and 2971 for `ID`).

use std::net::TcpStream;

use autorag_model::sync::{ErrorKind, Reason, SourceError};
use base64::{Engine, engine::general_purpose::STANDARD};

use super::{
    Connection,
    wire::{Server, Tls, Wire, insecure, not_imap},
};

/// The tag of all the host's commands. Each is answered before the next.
const TAG: &str = "host";

/// How many responses one command may bring.
const MAX_RESPONSES: usize = 100;

/// The response codes (RFC 5530) of a refusal that does not blame the credentials.
const PASSING: [&str; 4] = ["[UNAVAILABLE]", "[INUSE]", "[LIMIT]", "[SERVERBUG]"];

#[derive(Clone)]
pub(super) enum LoginSecret {
    Password(String),
    Token(String),
}

/// `OK`, or the text of a `NO` or `BAD`.
type Verdict = Result<(), String>;

pub(super) fn log_in(server: &Server, socket: TcpStream, user: &str, proof: &LoginSecret) -> Result<Wire, SourceError> {
    let mut wire = Wire::start(server, socket)?;
    let greeting = wire.response()?;
    let is_logged_in = match greeting.to_ascii_uppercase().split(' ').take(2).collect::<Vec<_>>()[..] {
        ["*", "OK"] => false,
        ["*", "PREAUTH"] => true,
        ["*", "BYE"] => return Err(busy(&greeting)),
        _ => return Err(not_imap(&greeting)),
    };
    wire.note_capabilities(&greeting);
    if server.tls == Tls::Upgraded {
        if is_logged_in {
            return Err(insecure("the server greets with PREAUTH, after which TLS cannot start"));
        }
        wire.command(&["STARTTLS"])?.map_err(insecure)?;
        wire = wire.upgrade(server)?;
    }
    wire.learn_capabilities()?;
    let wants_id = wire.offers("ID");
    if !is_logged_in {
        wire.authenticate(user, proof)?;
        wire.learn_capabilities()?;
    }
    // Some providers open no mailbox without it, and none minds it.
    if wants_id || wire.offers("ID") {
        let _ =
            wire.command(&[concat!(r#"ID ("name" "autorag-host" "version" ""#, env!("CARGO_PKG_VERSION"), "\")")])?;
    }
    Ok(wire)
}

impl Wire {
    fn authenticate(&mut self, user: &str, proof: &LoginSecret) -> Result<(), SourceError> {
        let (LoginSecret::Password(secret) | LoginSecret::Token(secret)) = proof;
        let (mechanism, message) = match proof {
            LoginSecret::Token(token) => ("XOAUTH2", format!("user={user}\x01auth=Bearer {token}\x01\x01")),
            LoginSecret::Password(password) => ("PLAIN", format!("\0{user}\0{password}")),
        };
        let message = STANDARD.encode(message);
        let quoted = |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"");
        let may_login = matches!(proof, LoginSecret::Password(_)) && !self.offers("LOGINDISABLED");
        let lines = if may_login && user.is_ascii() && secret.is_ascii() {
            vec![format!("LOGIN \"{}\" \"{}\"", quoted(user), quoted(secret))]
        } else if self.offers(&format!("AUTH={mechanism}")) && self.offers("SASL-IR") {
            vec![format!("AUTHENTICATE {mechanism} {message}")]
        } else if self.offers(&format!("AUTH={mechanism}")) {
            vec![format!("AUTHENTICATE {mechanism}"), message.clone()]
        } else if may_login {
            vec![format!("LOGIN {{{}}}", user.len()), format!("{user} {{{}}}", secret.len()), secret.clone()]
        } else {
            let detail = format!("the server offers no {mechanism} login on this connection");
            return Err(SourceError::new(ErrorKind::NotConfigured, Reason::MailMechanism, detail));
        };

        // They change with the login.
        self.capabilities.clear();
        // A server may repeat what it was sent, and the guest reads these errors.
        let redact = |text: &str| {
            let spellings = [&message, &quoted(secret), secret];
            spellings.iter().fold(text.to_owned(), |text, spelling| text.replace(*spelling, "[redacted]"))
        };
        match self.command(&lines.iter().map(String::as_str).collect::<Vec<_>>()) {
            Ok(Ok(())) => Ok(()),
            Ok(Err(text)) if PASSING.iter().any(|code| text.to_ascii_uppercase().contains(code)) => {
                Err(busy(&redact(&text)))
            }
            Ok(Err(text)) => Err(SourceError::new(ErrorKind::Auth, Reason::MailLogin, redact(&text))),
            Err(error) => Err(SourceError { detail: redact(&error.detail), ..error }),
        }
    }

    /// Sends the first line, and each further one when the server asks for more.
    fn command(&mut self, lines: &[&str]) -> Result<Verdict, SourceError> {
        let mut lines = lines.iter();
        self.send(format!("{TAG} {}", lines.next().unwrap_or(&"")).as_bytes())?;
        let mut farewell = None;
        for _ in 0..MAX_RESPONSES {
            let response = self.response().map_err(|error| farewell.as_deref().map_or(error, busy))?;
            let (tag, text) = response.split_once(' ').unwrap_or((&response, ""));
            let status = text.split(' ').next().unwrap_or_default().to_ascii_uppercase();
            match (tag, status.as_str()) {
                // After a failed XOAUTH2 the server explains, and holds back its `NO` until it gets an empty line.
                ("+", _) => self.send(lines.next().unwrap_or(&"").as_bytes())?,
                ("*", "BYE") => farewell = Some(response),
                (TAG, "OK") => {
                    self.note_capabilities(&response);
                    return Ok(Ok(()));
                }
                (TAG, _) => return Ok(Err(text.to_owned())),
                _ => self.note_capabilities(&response),
            }
        }
        Err(not_imap("it has no end"))
    }

    fn learn_capabilities(&mut self) -> Result<(), SourceError> {
        if self.capabilities.is_empty() {
            self.command(&["CAPABILITY"])?.map_err(|text| not_imap(&text))?;
        }
        Ok(())
    }

    /// Takes them from `* CAPABILITY …` or from a status with `[CAPABILITY …]`.
    fn note_capabilities(&mut self, response: &str) {
        let response = response.to_ascii_uppercase();
        let in_code = || Some(response.splitn(3, ' ').nth(2)?.strip_prefix("[CAPABILITY ")?.split_once(']')?.0);
        if let Some(list) = response.strip_prefix("* CAPABILITY ").or_else(in_code) {
            self.capabilities = list.split_whitespace().map(str::to_owned).collect();
        }
    }

    fn offers(&self, capability: &str) -> bool {
        self.capabilities.iter().any(|offered| offered == capability)
    }
}

fn busy(answer: &str) -> SourceError {
    SourceError::new(ErrorKind::Unavailable, Reason::MailBusy, answer)
}
