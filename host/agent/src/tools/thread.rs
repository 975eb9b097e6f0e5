//! `get_thread`.

use autorag_model::{diagnostic::Diagnostic, error::Error, text::clip};
use autorag_search::{Hit, ThreadRequest};
use schemars::JsonSchema;
use serde::Serialize;

use super::{Answer, Request, fitting};
use crate::{reader::Reader, summary::DocumentSummary, text::Text};

/// One pasted log must not crowd out the rest of a thread.
const MAX_MESSAGE_BYTES: usize = 8000;

/// A thread, or as much of it as fits.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ThreadPage {
    /// What `thread:` takes.
    pub thread_id: Option<String>,
    /// How many messages there are on all pages.
    pub total: usize,
    /// Oldest first.
    pub messages: Vec<Message>,
    /// How to go on, if it was cut.
    pub next_cursor: Option<String>,
    /// Why messages may be missing.
    pub diagnostics: Vec<Diagnostic>,
}

/// One message of a thread.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Message {
    /// Its place in the thread, from 1.
    pub number: usize,
    /// Its document.
    #[serde(flatten)]
    pub document: DocumentSummary,
    /// Its author's own words.
    pub content: String,
    /// Whether those are only the start.
    pub truncated: bool,
}

impl Reader {
    /// A thread without its quotations, signatures and attachments, a page at a time.
    pub fn get_thread(&self, request: &ThreadRequest) -> Result<ThreadPage, Error> {
        let thread = self.thread(request)?;
        let message = |hit: Hit| {
            let own = hit.own_text.as_ref().unwrap_or(&hit.content);
            let (content, truncated) = (clip(own, MAX_MESSAGE_BYTES), own.len() > MAX_MESSAGE_BYTES);
            Message { number: hit.number, content, truncated, document: DocumentSummary::of_hit(hit) }
        };
        let mut messages: Vec<Message> = thread.messages.into_iter().map(message).collect();
        let first_left_out = messages.drain(fitting(&messages)..).next();
        let next_cursor = first_left_out.map(|message| (message.number - 1).to_string()).or(thread.next_cursor);
        Ok(ThreadPage {
            thread_id: thread.thread_id,
            total: thread.total,
            messages,
            next_cursor,
            diagnostics: thread.diagnostics,
        })
    }
}

impl Request for ThreadRequest {
    const NAME: &'static str = "get_thread";
    const DESCRIPTION: &'static str = "Read the whole conversation that a source belongs to, oldest first and \
        without quotations. get_document has a message's quotations and attachments.";
    type Answer = ThreadPage;

    fn run(&self, reader: &Reader) -> Result<ThreadPage, Error> {
        reader.get_thread(self)
    }
}

impl Answer for ThreadPage {
    fn write(&self, text: &mut Text) {
        let [first, last] = [self.messages.first(), self.messages.last()].map(|it| it.map_or(0, |it| it.number));
        text.heading(format!("Messages {first}-{last} of {}:", self.total));
        for Message { number, document, content, truncated } in &self.messages {
            document.write(
                text,
                &format!("[{number}] "),
                if *truncated { " (cut; get_document reads it all)" } else { "" },
            );
            content.lines().for_each(|line| text.line("| ", line));
        }
        text.more("no more messages fit into one answer", self.next_cursor.as_deref());
        text.diagnostics(&self.diagnostics);
    }
}
