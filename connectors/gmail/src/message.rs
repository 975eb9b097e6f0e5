//! Raw bytes to a document, the same for every backend.

use autorag_mail::Mail;
use autorag_sdk::{Document, Error, Result, SyncRun, Timestamp, http, report};

/// A message's content never changes under its id.
pub const VERSION: &str = "1";

/// Parses a message, or counts it as unread. `received` dates one whose headers do not.
pub fn parse(run: &SyncRun, id: &str, mail: &Mail, with_files: bool, received: Option<Timestamp>) -> Option<Document> {
    let parsed: Result<Document> = run.guard(id, || {
        let content = mail.parse().ok_or_else(|| Error::invalid_data("neither headers nor text").reason("broken"))?;
        Ok(if with_files { content.into_document_with_files(id) } else { content.into_document(id) })
    })?;
    let mut document = parsed.inspect_err(|error| report::failed(id, error)).ok()?;
    document.created = document.created.or(received);
    Some(document.version(VERSION))
}

/// Where Gmail's web pages show a message.
pub fn permalink(address: Option<&str>, id: &str) -> String {
    let account = address.map(|address| format!("?authuser={}", http::encode(address))).unwrap_or_default();
    format!("https://mail.google.com/mail/{account}#all/{}", http::encode(id))
}
