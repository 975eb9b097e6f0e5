//! A document, as the host holds it.

use serde::{Deserialize, Serialize};

use crate::{
    access::Scopes,
    file::{CarriedFile, Location, Problem},
    scope::Hierarchy,
    text::make_nfc,
    time::Timestamp,
};

/// Where a document lies, and its labels.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Placement {
    /// What access is granted by.
    pub scopes: Scopes,
    /// What `label:` finds. Labels never grant access.
    pub labels: Vec<String>,
}

impl Placement {
    /// A placement in canonical form. With no scope it is at the root of its instance.
    pub fn new(mut current: Vec<Hierarchy>, former: Vec<Hierarchy>, mut labels: Vec<String>) -> Self {
        if current.is_empty() {
            current.push(Hierarchy::default());
        }
        labels.iter_mut().for_each(make_nfc);
        Self { scopes: Scopes { current: sorted(current), former: sorted(former) }, labels: sorted(labels) }
    }

    /// The same, in these further scopes.
    pub fn with_scopes(self, scopes: &[Hierarchy]) -> Self {
        Self::new([&self.scopes.current, scopes].concat(), self.scopes.former, self.labels)
    }

    /// Everything that any of the placements has.
    pub fn union<'a>(placements: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut all = Self::default();
        for placement in placements {
            all.scopes.current.extend_from_slice(&placement.scopes.current);
            all.scopes.former.extend_from_slice(&placement.scopes.former);
            all.labels.extend_from_slice(&placement.labels);
        }
        Self::new(all.scopes.current, all.scopes.former, all.labels)
    }
}

fn sorted<T: Ord>(mut values: Vec<T>) -> Vec<T> {
    values.sort_unstable();
    values.dedup();
    values
}

/// All that describes a document, but for its text and placement.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Description {
    /// Unique within the instance.
    pub id: String,
    /// Shown with each hit, and searched with each chunk.
    pub title: String,
    /// Other words that find it.
    pub keywords: Vec<String>,
    /// Where a person opens it.
    pub url: Option<String>,
    /// What `from:` finds.
    pub authors: Vec<String>,
    /// When it was written.
    pub created: Option<Timestamp>,
    /// When it was last edited.
    pub updated: Option<Timestamp>,
    /// A JSON object, or nothing.
    pub metadata: String,
    /// The files that it is or carries, in the order of their text.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<CarriedFile>,
    /// Whether a key or a token in it has been blanked.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_redacted: bool,
}

impl Description {
    /// The date by which it is shown, filtered and listed.
    pub fn date(&self) -> Option<Timestamp> {
        self.created.or(self.updated)
    }

    /// Whether a secret was blanked in it, or a credential file that it carries was emptied.
    pub fn has_lost_secrets(&self) -> bool {
        self.is_redacted || self.files.iter().any(|file| file.outline.problem == Some(Problem::Secret))
    }

    /// The file and page that a byte of the document's text comes from, if it comes from a file.
    pub fn location_at(&self, offset: usize) -> Option<Location> {
        let file =
            self.files.iter().find(|file| !file.text.is_empty() && (file.start..file.text.end).contains(&offset));
        file.map(|file| file.location_at(offset))
    }

    /// The offsets in the document's text at which a location starts, in order.
    pub fn breaks(&self) -> impl Iterator<Item = usize> {
        self.files.iter().flat_map(CarriedFile::breaks)
    }
}

/// One mail, note, feed entry, page, issue, chat thread or file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Document {
    /// What it is.
    pub description: Description,
    /// Where it lies.
    pub placement: Placement,
    /// The whole text.
    pub text: String,
}

impl Document {
    /// Puts all that is searched into NFC, since macOS writes Hangul and accents decomposed.
    pub fn normalise(&mut self) {
        let Description { title, keywords, authors, .. } = &mut self.description;
        [title, &mut self.text].into_iter().chain(keywords).chain(authors).for_each(make_nfc);
    }
}
