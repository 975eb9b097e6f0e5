//! A message of any service.

use autorag_sdk::Timestamp;
use serde::{Deserialize, Serialize};

use crate::File;

/// A message's id and time.
pub(crate) type Stub = (String, Timestamp);

/// One message, with its markup already turned into text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Message {
    /// Unique within its channel, and the same in every sync.
    pub id: String,
    /// When it was sent. It never changes.
    pub time: Timestamp,
    /// The sender's name as people see it.
    pub author: String,
    /// What it says. A message without text, such as a deleted one, is not shown.
    pub text: String,
    /// When it was last edited.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub edited: Option<Timestamp>,
    /// The thread that it starts or answers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub thread: Option<String>,
    /// Its place among messages of the same `time`, where ids do not tell.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sequence: Option<u32>,
    /// What is attached to it. Their names belong in `text`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<File>,
}

impl Message {
    /// A message outside any thread.
    pub fn new(id: impl Into<String>, time: Timestamp, author: impl Into<String>, text: impl Into<String>) -> Self {
        Self { id: id.into(), time, author: author.into(), text: text.into(), ..Self::default() }
    }

    /// Sets when it was last edited.
    pub fn edited(mut self, time: impl Into<Option<Timestamp>>) -> Self {
        self.edited = time.into();
        self
    }

    /// Puts it into a thread.
    pub fn in_thread(mut self, thread: impl Into<String>) -> Self {
        self.thread = Some(thread.into());
        self
    }

    /// Sets its place among messages of the same time.
    pub fn sequence(mut self, sequence: u32) -> Self {
        self.sequence = Some(sequence);
        self
    }

    /// Sets what is attached to it.
    pub fn files(mut self, files: Vec<File>) -> Self {
        self.files = files;
        self
    }

    pub(crate) fn has_text(&self) -> bool {
        !self.text.trim().is_empty()
    }

    /// Drops all that it says, and who said it.
    pub(crate) fn blank(&mut self) {
        self.author.clear();
        self.text.clear();
        self.files.clear();
    }

    pub(crate) fn stub(&self) -> Stub {
        (self.id.clone(), self.time)
    }

    /// Comparing lengths first sorts numeric ids by value.
    fn position(&self) -> (Timestamp, Option<u32>, usize, &str) {
        (self.time, self.sequence, self.id.len(), &self.id)
    }
}

/// Sorts messages as they were sent, and keeps the last edit of one that is there twice.
pub(crate) fn put_in_order(messages: &mut Vec<Message>) {
    messages.sort_by(|left, right| left.position().cmp(&right.position()).then(right.edited.cmp(&left.edited)));
    messages.dedup_by(|later, earlier| later.id == earlier.id);
}
