//! A document, as the host holds it.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::{
    access::Scopes,
    details::{Origin, Part, Thread},
    file::{CarriedFile, Location, PATH_SEPARATOR, Problem},
    person::{Person, Role},
    scope::Hierarchy,
    text::{make_nfc, nfc},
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
    /// The files that it is or carries, in the order of their text. Each comes before those within it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<CarriedFile>,
    /// Whether a key or a token in it has been blanked.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_redacted: bool,
    /// The people that its connector names. See [`everyone`](Self::everyone).
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub people: Vec<Person>,
    /// What ties it to other documents.
    #[serde(default, skip_serializing_if = "Thread::is_empty")]
    pub thread: Thread,
    /// The parts of its text that are not the author's own words, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<Part>,
    /// The names of its attachments, whether or not they were read.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<String>,
    /// Set if its connector can give its original.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
    /// The audiences to which a person must belong, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub audiences: Vec<String>,
}

impl Description {
    /// Its people. The authors stand in for those of the role `from`, if the connector names none.
    pub fn everyone(&self) -> Vec<Person> {
        let authors = if self.people.iter().any(|person| person.role == Role::From) { &[][..] } else { &self.authors };
        authors.iter().map(|author| Person::parse(Role::From, author)).chain(self.people.iter().cloned()).collect()
    }

    /// Its path within its source, if it is a file.
    pub fn path(&self) -> Option<String> {
        #[derive(Deserialize)]
        struct Metadata {
            path: String,
        }
        let metadata = Some(&self.metadata).filter(|metadata| metadata.contains(r#""path""#))?;
        serde_json::from_str(metadata).ok().map(|Metadata { path }| path)
    }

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
        let index = self.files.partition_point(|file| file.text.end <= offset);
        let file = self.files.get(index).filter(|file| !file.text.is_empty() && file.start <= offset)?;
        Some(file.location_at(&self.path_to(index), offset))
    }

    /// Each file with a problem. One within another is named as `papers.zip > scan.pdf`.
    pub fn unread_files(&self) -> Vec<(String, Problem)> {
        let problems = self.files.iter().enumerate().filter_map(|(index, file)| Some((index, file.outline.problem?)));
        problems.map(|(index, problem)| (self.path_to(index).join(PATH_SEPARATOR), problem)).collect()
    }

    /// The names of the files that hold one, outermost first, and then its own.
    fn path_to(&self, index: usize) -> Vec<&str> {
        let parent = |index: &usize| index.checked_sub(self.files[*index].parent).filter(|parent| parent < index);
        let mut path: Vec<_> =
            std::iter::successors(Some(index), parent).map(|it| self.files[it].name.as_str()).collect();
        path.reverse();
        path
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
        let Description { title, keywords, authors, people, parts, attachments, .. } = &mut self.description;
        let of_people = people.iter_mut().flat_map(|person| person.name.iter_mut().chain(&mut person.address));
        [title].into_iter().chain(keywords).chain(authors).chain(attachments).chain(of_people).for_each(make_nfc);
        if let Cow::Owned(composed) = nfc(&self.text) {
            let (mut before, mut after) = (0, 0);
            for offset in parts.iter_mut().flat_map(|Part(_, start, end)| [start, end]) {
                after += self.text.get(before..*offset).map_or(0, |piece| nfc(piece).len());
                before = std::mem::replace(offset, composed.floor_char_boundary(after));
            }
            self.text = composed;
        }
    }
}

#[test]
fn parts_follow_their_text_into_nfc() {
    use crate::details::{PartKind, own_words};
    let text = "Cafe\u{301}\n> re\u{301}sume\u{301}\nend".to_owned();
    let description = Description { parts: vec![Part(PartKind::Quotation, 7, 20)], ..Description::default() };
    let mut document = Document { description, text, ..Document::default() };
    document.normalise();
    assert_eq!(own_words(&document.description.parts, &document.text, 0), "Café\n\nend");
}
