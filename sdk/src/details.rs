//! What a connector may know of a document beside its text: people, its thread, whose words are whose, and its original.

use std::ops::Range;

use crate::{Document, Error};

/// What a person has to do with a document.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// An author. If no person has this role, the document's `authors` do.
    From,
    /// A recipient.
    To,
    /// A recipient of a copy.
    Cc,
    /// A recipient of a blind copy.
    Bcc,
    /// Someone who is to work on it.
    Assignee,
    /// Someone who is invited to it.
    Attendee,
}

/// A person, by a name, a mail address or both.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Person {
    /// What they have to do with the document.
    pub role: Role,
    /// Their name.
    pub name: Option<String>,
    /// Their mail address.
    pub address: Option<String>,
}

/// What a part of a text is, other than the author's own words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PartKind {
    /// Names of people and files.
    Header,
    /// What someone else wrote before.
    Quotation,
    /// What stands under each of the author's or the list's messages.
    Signature,
}

/// Some bytes of a document's text, and what they are.
pub type Part = (PartKind, Range<usize>);

/// What [`Connector::original`](crate::Connector::original) needs to read a document again. Nobody else is shown it.
#[derive(Clone, Debug, Default, Eq)]
#[non_exhaustive]
pub struct Origin {
    /// By this the connector tells that the original has not become another. It changes only with the content.
    pub fingerprint: String,
    /// Where the original lay. If nothing but this has changed, the document counts as the same and keeps its earlier one.
    pub hint: String,
}

impl PartialEq for Origin {
    fn eq(&self, other: &Self) -> bool {
        self.fingerprint == other.fingerprint
    }
}

/// What a connector may know of a document beside its text. [`Document`]'s methods fill it in.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Details {
    /// What `from:`, `to:`, `cc:` and `with:` find.
    pub people: Vec<Person>,
    /// The documents of an instance that share this key are one thread.
    pub thread: Option<String>,
    /// What others call it when they answer it, in any instance: a mail's `Message-ID`.
    pub reference: Option<String>,
    /// The references that it answers, from the thread's first to its parent. They need not be indexed.
    pub answers: Vec<String>,
    /// The documents of an instance that share this key follow one another in time, as in a channel.
    pub timeline: Option<String>,
    /// What of its text is not the author's own, in order and without overlap.
    pub parts: Vec<Part>,
    /// The names of attachments that it does not carry, for `has:attachment` and `filename:`.
    pub attachment_names: Vec<String>,
    /// Set if the connector can give its original.
    pub origin: Option<Origin>,
    /// The ids of the audiences to which a reader must belong, where permissions are mirrored.
    pub audiences: Vec<String>,
}

impl Document {
    /// Adds a person.
    pub fn person(mut self, role: Role, name: Option<&str>, address: Option<&str>) -> Self {
        self.details.people.push(Person { role, name: name.map(str::to_owned), address: address.map(str::to_owned) });
        self
    }

    /// Puts it into the thread with this key.
    pub fn thread(mut self, key: impl Into<String>) -> Self {
        self.details.thread = Some(key.into());
        self
    }

    /// Puts it among the documents of a channel, so that a hit leads to what was said before and after.
    pub fn timeline(mut self, key: impl Into<String>) -> Self {
        self.details.timeline = Some(key.into());
        self
    }

    /// Says that some bytes of the text, after those of any earlier part, are not the author's own words.
    pub fn part(mut self, kind: PartKind, bytes: Range<usize>) -> Self {
        self.details.parts.push((kind, bytes));
        self
    }

    /// Says that [`Connector::original`](crate::Connector::original) can read it again, given these.
    pub fn origin(mut self, fingerprint: impl Into<String>, hint: impl Into<String>) -> Self {
        self.details.origin = Some(Origin { fingerprint: fingerprint.into(), hint: hint.into() });
        self
    }
}

/// Asks for a document as it is at its source.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct OriginalRequest {
    /// The document's id.
    pub id: String,
    /// What it was delivered with.
    pub origin: Origin,
    /// The name of an attachment, in place of the document itself.
    pub attachment: Option<String>,
}

impl OriginalRequest {
    /// The error for an original that has become another since it was delivered.
    pub fn changed(&self) -> Error {
        Error::invalid_data(format!("{} has changed", self.id)).reason("changed")
    }
}
