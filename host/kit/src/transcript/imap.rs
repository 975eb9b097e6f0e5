//! One IMAP command and its answer, without tags, so that it serves on any connection and in any order.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Base64;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Question {
    /// The mailbox that is open, for a command whose answer depends on that.
    pub mailbox: Option<String>,
    pub command: String,
}

impl fmt::Display for Question {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "IMAP {}", self.command)?;
        self.mailbox.iter().try_for_each(|mailbox| write!(formatter, " in {mailbox}"))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ImapExchange {
    #[serde(skip_serializing_if = "Option::is_none")]
    mailbox: Option<String>,
    command: String,
    /// The untagged responses, cut at each CRLF.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    lines: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    base64: Option<Base64>,
    /// The tagged line without its tag, unless that says `OK`.
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<String>,
}

impl ImapExchange {
    pub(crate) fn record(question: &Question, untagged: Vec<u8>, status: &str) -> Self {
        let Question { mailbox, command } = question.clone();
        // A plain `OK` goes on with timings, and one with a code says something.
        let status = Some(status.to_owned()).filter(|status| !status.starts_with("OK") || status.starts_with("OK ["));
        let mut exchange = Self { mailbox, command, status, ..Self::default() };
        match String::from_utf8(untagged) {
            Ok(text) => exchange.lines = text.split_terminator("\r\n").map(str::to_owned).collect(),
            Err(error) => exchange.base64 = Some(Base64(error.into_bytes())),
        }
        exchange
    }

    pub(crate) fn answers(&self, question: &Question) -> bool {
        self.command == question.command && self.mailbox == question.mailbox
    }

    pub(crate) fn status(&self) -> &str {
        self.status.as_deref().unwrap_or("OK done")
    }

    pub(crate) fn untagged(&self) -> Vec<u8> {
        let text = || self.lines.iter().flat_map(|line| [line, "\r\n"]).collect::<String>().into_bytes();
        self.base64.clone().map_or_else(text, |bytes| bytes.0)
    }
}

#[test]
fn an_answer_is_replayed_byte_for_byte_in_its_own_mailbox() {
    let question = Question { mailbox: Some("INBOX".to_owned()), command: "UID FETCH 1 BODY.PEEK[]".to_owned() };
    for untagged in [&b"* 1 FETCH (BODY[] {7}\r\na\nb\r\n\r\n)\r\n"[..], b"* 1 FETCH (BODY[] {1}\r\n\xFF)\r\n", b""] {
        let saved = serde_json::json!(ImapExchange::record(&question, untagged.to_vec(), "NO gone"));
        let exchange: ImapExchange = serde_json::from_value(saved).unwrap();
        assert_eq!((&exchange.untagged()[..], exchange.status()), (untagged, "NO gone"));
        let elsewhere = Question { mailbox: Some("Sent".to_owned()), ..question.clone() };
        assert!(exchange.answers(&question) && !exchange.answers(&elsewhere));
    }
}
