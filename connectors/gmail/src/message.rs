//! Raw bytes to a document, the same for every backend.

use autorag_mail::{Content, Mail};
use autorag_sdk::{Document, SyncRun, Timestamp, http, report};

/// A message's content never changes under its id.
pub const VERSION: &str = "1";

/// Why a message gives no document.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unparsed {
    /// It has neither headers nor text, and never will.
    Broken,
    /// It has crashed the connector, which the host has counted.
    Crashed,
}

/// `received` dates a message whose headers do not.
pub fn parse(
    run: &SyncRun,
    id: &str,
    mail: &Mail,
    with_files: bool,
    received: Option<Timestamp>,
) -> Result<Document, Unparsed> {
    let into_document = if with_files { Content::into_document_with_files } else { Content::into_document };
    let parsed = run.guard(id, || mail.parse().map(|content| into_document(content, id)));
    let Some(mut document) = parsed.ok_or(Unparsed::Crashed)? else {
        report::log(format_args!("{id}: neither headers nor text"));
        return Err(Unparsed::Broken);
    };
    document.created = document.created.or(received);
    Ok(document.version(VERSION))
}

/// Where Gmail's web pages show a message.
pub fn permalink(address: Option<&str>, id: &str) -> String {
    let account = address.map(|address| format!("?authuser={}", http::encode(address))).unwrap_or_default();
    format!("https://mail.google.com/mail/{account}#all/{}", http::encode(id))
}
