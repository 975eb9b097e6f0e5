//! The himalaya program, whose two major versions differ in arguments, output and errors.

use autorag_sdk::{
    Error, ErrorKind, Result,
    command::{Command, Output},
    content_id,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Himalaya {
    One,
    Two,
}

#[derive(Serialize, Deserialize)]
pub struct Envelope {
    pub id: String,
    pub flags: Vec<String>,
    /// An id is a UID, which a server may give to another message later. This tells them apart.
    pub version: String,
    /// The same for the message's copies in other folders.
    pub fingerprint: String,
    /// Those folders.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub copies: Vec<String>,
}

impl Himalaya {
    pub fn detect() -> Result<Self> {
        let output = success(Command::new("himalaya", "version").run()?)?;
        let text = String::from_utf8_lossy(&output.stdout);
        let version = text.split_whitespace().nth(1).unwrap_or_default().trim_start_matches('v');
        match version.split('.').next() {
            Some("1") => Ok(Self::One),
            Some("2") => Ok(Self::Two),
            _ => Err(Error::new(ErrorKind::NotConfigured, format!("version {version}")).reason("himalaya-version")),
        }
    }

    fn command(self, action: &str, folder: Option<&str>) -> Command {
        let major = if self == Self::One { 1 } else { 2 };
        Command::new("himalaya", format!("{action}-{major}")).slot_if("folder", folder)
    }

    /// One page, from 1. It is empty past the end.
    pub fn list(self, folder: Option<&str>, page: u32, page_size: u32) -> Result<Vec<Envelope>> {
        let output = self.command("list", folder).slot("page", page).slot("pageSize", page_size).run()?;
        if page > 1 && !output.succeeded() && error_text(&output).contains("out of bounds") {
            return Ok(Vec::new());
        }
        let strange = || Error::invalid_data("the output is no list of envelopes").reason("himalaya-output");
        let json: Value = success(output)?.json().map_err(|_| strange())?;
        let envelopes = if self == Self::One { &json } else { &json["envelopes"] };
        envelopes.as_array().ok_or_else(strange)?.iter().map(|it| Envelope::read(it).ok_or_else(strange)).collect()
    }

    pub fn read(self, folder: Option<&str>, id: &str) -> Command {
        self.command("read", folder).slot("id", id)
    }
}

impl Envelope {
    fn read(json: &Value) -> Option<Self> {
        let flags = json["flags"].as_array().into_iter().flatten();
        let mut flags: Vec<String> = flags
            .filter_map(|flag| flag.as_str().or(flag["raw"].as_str()))
            .map(|flag| flag.trim_start_matches('\\').to_owned())
            .filter(|flag| !flag.eq_ignore_ascii_case("recent"))
            .collect();
        flags.sort_unstable();
        let fields = ["message-id", "subject", "from", "to", "date", "size"].map(|field| json[field].to_string());
        let version = content_id(fields.iter().chain(&flags));
        let fingerprint = content_id(&fields[..5]);
        Some(Self { id: json["id"].as_str()?.to_owned(), flags, version, fingerprint, copies: Vec::new() })
    }

    /// Notes a copy in another folder. It changes the document's placement, and so its version.
    pub fn add_copy(&mut self, folder: &str) {
        self.version = content_id([self.version.as_str(), folder]);
        self.copies.push(folder.to_owned());
    }

    pub fn is_deleted(&self) -> bool {
        self.flags.iter().any(|flag| flag.eq_ignore_ascii_case("deleted"))
    }
}

/// The output of a successful run, or the error that matches its message.
pub fn success(output: Output) -> Result<Output> {
    if output.succeeded() {
        return Ok(output);
    }
    let error_text = error_text(&output);
    let has = |phrases: &[&str]| phrases.iter().any(|phrase| error_text.contains(phrase));
    let is_unknown_account = has(&["account"]) && has(&["cannot find", "not found"]);
    // A folder's name is part of its error, and may be `Authors`.
    let (kind, reason) = if has(&["cannot select", "cannot examine", "select failed", "mailbox doesn't exist"]) {
        (ErrorKind::NotFound, "no-folder")
    } else if is_unknown_account || has(&["cannot find configuration", "no configuration", "not a tty", "parse config"])
    {
        (ErrorKind::NotConfigured, "himalaya-config")
    } else if has(&["quota exceeded", "rate limit", "ratelimitexceeded", "bandwidth limits", "too many simultaneous"]) {
        (ErrorKind::RateLimited, "himalaya-quota")
    } else if has(&["cannot connect", "connection refused", "lookup address", "timed out", "unreachable"]) {
        (ErrorKind::Unavailable, "himalaya-offline")
    } else if has(&["auth", "login", "credential", "password"]) {
        (ErrorKind::Auth, "himalaya-login")
    } else {
        (ErrorKind::Other, "himalaya-failed")
    };
    Err(Error::new(kind, format!("himalaya: {error_text}")).reason(reason))
}

/// What went wrong, in lower case. Version 1 says it on stderr, in colour and after its logs; version 2 on stdout.
fn error_text(output: &Output) -> String {
    let json: Value = output.json().unwrap_or_default();
    let text = match json["error"].as_str() {
        Some(error) => format!("{error} {}", json["sources"]),
        None => format!("{}\n{}", String::from_utf8_lossy(&output.stdout), output.stderr),
    };
    let mut pieces = text.split('\x1b');
    let start = pieces.next().unwrap_or_default();
    let plain: String = [start].into_iter().chain(pieces.map(|it| it.split_once('m').map_or(it, |it| it.1))).collect();
    let error = plain.split_once("Error:").map_or(plain.as_str(), |(_, error)| error).to_lowercase();
    let cause = error.split("backtrace").next().unwrap_or_default();
    cause.split_whitespace().filter(|word| !word.starts_with('━')).take(80).collect::<Vec<_>>().join(" ")
}
