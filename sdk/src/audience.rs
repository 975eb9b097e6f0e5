//! Mirrored permissions: documents name their audiences, and the audiences' members are listed apart from them.

use crate::Document;

/// Who belongs to an audience.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Member {
    /// The person with this mail address, which the source has verified.
    Address(String),
    /// An account that has no such address. The operator ties `<skill>:<this id>` to a person in `people.aliases`.
    Account(String),
    /// Everyone whose address ends in `@` and this domain.
    Domain(String),
    /// A group whose members the source does not tell. The login or `people.groups` does.
    Group(String),
    /// All members of another audience of this instance.
    Audience(String),
    /// Everyone.
    Everyone,
}

/// Who belongs to each audience now. An audience that is not listed has no members.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Membership {
    /// Each audience's id and members.
    pub audiences: Vec<(String, Vec<Member>)>,
    /// These are only the audiences that have changed since the cursor, and the others stay as they are.
    pub changes_only: bool,
    /// What the next call of [`Connector::audiences`](crate::Connector::audiences) is given. At most 64 KiB.
    pub cursor: Option<String>,
}

impl Membership {
    /// Lists an audience. Its id is the same in every sync, and at most 1 KiB.
    pub fn add(&mut self, id: impl Into<String>, members: impl IntoIterator<Item = Member>) {
        self.audiences.push((id.into(), members.into_iter().collect()));
    }
}

impl Document {
    /// Adds an audience. Where permissions are mirrored, a reader must belong to every one of a document's audiences.
    pub fn audience(mut self, id: impl Into<String>) -> Self {
        self.details.audiences.push(id.into());
        self
    }
}
