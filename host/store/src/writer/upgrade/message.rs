//! A chat message as format 1 kept it in a connector's state.

use autorag_model::document::Document;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Message {
    pub id: String,
    pub time: i64,
    pub author: String,
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub edited: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thread: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sequence: Option<u32>,
}

impl Message {
    pub fn order(&self) -> (i64, Option<u32>, usize, &str) {
        (self.time, self.sequence, self.id.len(), &self.id)
    }

    pub fn has_text(&self) -> bool {
        !self.text.trim().is_empty()
    }

    /// Whether it belongs in a conversation.
    pub fn is_loose(&self) -> bool {
        self.thread.is_none() && self.has_text()
    }

    pub fn blank(&self) -> Self {
        Self { author: String::new(), text: String::new(), ..self.clone() }
    }
}

/// What is left of a document without its purged messages.
pub(super) struct Remainder {
    pub messages: Vec<Message>,
    pub has_lost_opening: bool,
}

impl Remainder {
    /// The document with only these messages, which serves until its connector next makes it.
    pub(super) fn apply(&self, mut document: Document) -> Option<Document> {
        self.messages.first()?;
        let paragraph = |message: &Message| match message.author.as_str() {
            "" => message.text.trim().to_owned(),
            author => format!("{author}: {}", message.text.trim()),
        };
        document.text = self.messages.iter().map(paragraph).collect::<Vec<_>>().join("\n\n");
        let description = &mut document.description;
        description.authors.retain(|author| self.messages.iter().any(|message| message.author == *author));
        let mut metadata: Map<String, Value> = serde_json::from_str(&description.metadata).unwrap_or_default();
        metadata.insert("messages".to_owned(), self.messages.len().into());
        if self.has_lost_opening {
            description.title.truncate(description.title.find(": ").unwrap_or_default());
            metadata.retain(|key, _| key != "user" && key != "author");
        }
        description.metadata = Value::from(metadata).to_string();
        Some(document)
    }
}
