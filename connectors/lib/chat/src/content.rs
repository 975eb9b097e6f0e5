//! Saves and loads message text. No other module stores it.

use autorag_sdk::{Result, Timestamp, retention};
use serde::{Deserialize, Serialize};

use crate::Message;

/// What a document was made from. The host deletes it when the document is purged.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Content {
    /// The messages, in order.
    pub messages: Vec<Message>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) subject: Option<String>,
    /// When the thread had that subject.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) named_at: Option<Timestamp>,
}

impl Content {
    /// Messages without a subject.
    pub fn of(messages: Vec<Message>) -> Self {
        Self { messages, ..Self::default() }
    }

    /// What was saved for a document, unless it has been purged.
    pub fn load(document: &str) -> Result<Option<Self>> {
        retention::content(document)
    }

    /// Saves it for a document.
    pub fn save(&self, document: &str) -> Result<()> {
        // The host holds each written value until the next checkpoint, and a reconcile passes over all of them.
        if Self::load(document)?.as_ref() == Some(self) { Ok(()) } else { retention::set_content(document, self) }
    }
}
