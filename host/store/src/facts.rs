//! What the operators find a document by, and what it is counted under.
//!
//! A **fact** is one term: a letter for its kind, and then its value. A name is indexed from each of its words on, so
//! that any words of it in a row, the last perhaps unfinished, are the start of a term.

use std::{borrow::Cow, collections::BTreeSet};

use autorag_model::{document::Description, person::Role, query::quotable};
use xxhash_rust::xxh3::xxh3_128;

use crate::{
    analysis::{self, analyse_as_written},
    threads,
};

/// A longer name is known by its beginning.
const MAX_NAME_BYTES: usize = 96;
const MAX_FACET_BYTES: usize = 400;

#[derive(Clone, Copy)]
#[repr(u8)]
pub(crate) enum Kind {
    From = b'f',
    To = b't',
    Cc = b'c',
    OtherRole = b'o',
    Filename = b'n',
    Path = b'p',
    Type = b'x',
    HasAttachment = b'h',
    Reference = b'r',
    Url = b'u',
    Timeline = b's',
    Link = b'l',
}

impl Kind {
    pub(crate) fn letter(self) -> char {
        char::from(self as u8)
    }

    /// The fact with this very value.
    pub(crate) fn plain(self, value: &str) -> String {
        [self.letter().encode_utf8(&mut [0]), value].concat()
    }

    /// The same, for a value of any length.
    pub(crate) fn hashed(self, value: &str) -> String {
        format!("{}{:024x}", self.letter(), xxh3_128(value.as_bytes()) >> 32)
    }

    /// The fact of just this person, known by their address or, if they have none, by their name.
    pub(crate) fn person(self, address_or_name: &str) -> String {
        self.hashed(&quotable(&address_or_name.to_lowercase())).to_ascii_uppercase()
    }

    /// What the facts of the names with these words start with. There is nothing if there are no words.
    pub(crate) fn starts(self, typed: &str) -> Vec<String> {
        spellings(typed).filter_map(|typed| self.spelling(&typed).next()).collect()
    }

    fn name(self, name: &str) -> impl Iterator<Item = String> {
        spellings(name).flat_map(move |name| self.spelling(&name))
    }

    fn spelling(self, name: &str) -> impl Iterator<Item = String> + use<> {
        let (mut words, mut starts) = (String::with_capacity(name.len()), Vec::new());
        analyse_as_written(name, |term| {
            if matches!(term.role, analysis::Role::Word | analysis::Role::Grammar) {
                words.push_str(if words.is_empty() { "" } else { " " });
                starts.push(words.len());
                words.push_str(term.text);
            }
        });
        starts
            .into_iter()
            .map(move |start| self.plain(&words[start..words.floor_char_boundary(start + MAX_NAME_BYTES)]))
    }
}

/// A name as it is, respelled, without apostrophes, and with the parts of `QuarterlyReport` apart.
fn spellings(name: &str) -> impl Iterator<Item = Cow<'_, str>> {
    let joined = name.contains(['\'', '’']).then(|| name.replace(['\'', '’'], ""));
    let words = || name.split(|character: char| !character.is_alphanumeric());
    let apart = words().any(|word| !analysis::parts(word, false).is_empty()).then(|| {
        let starts = |word: &str| analysis::parts(word, false).into_iter().skip(1).map(|part| part.start).rev();
        let spaced =
            words().map(|word| starts(word).fold(word.to_owned(), |word, at| [&word[..at], &word[at..]].join(" ")));
        spaced.collect::<Vec<_>>().join(" ")
    });
    [name.into()].into_iter().chain(analysis::respellings(name).into_iter().chain(joined).chain(apart).map(Cow::Owned))
}

pub(crate) fn link(stored: u64) -> String {
    format!("{}{stored:016x}", Kind::Link.letter())
}

/// What the index holds of a description, beside its words.
pub(crate) struct Facts {
    /// Some may come twice.
    pub terms: Vec<String>,
    /// Its authors and the types of its files, each after the letter of its kind.
    pub facets: BTreeSet<String>,
    /// See [`threads::stored_links`].
    pub links: Vec<u64>,
}

impl Facts {
    pub(crate) fn of(description: &Description) -> Self {
        let Description { attachments, files, thread, url, .. } = description;
        let (mut terms, mut facets) = (Vec::new(), BTreeSet::new());
        for person in description.everyone() {
            let (kind, name) = (kind_of(person.role), person.to_string());
            terms.extend(kind.name(&name));
            terms.extend(person.address.as_ref().or(person.name.as_ref()).map(|who| kind.person(who)));
            if person.role == Role::From && !name.is_empty() {
                facets.insert(kind.plain(&name[..name.floor_char_boundary(MAX_FACET_BYTES)]));
            }
        }
        let path = description.path();
        let own_name = path.as_deref().and_then(|path| path.rsplit('/').next());
        let names = files.iter().map(|file| &file.name).chain(attachments).map(String::as_str).chain(own_name);
        for name in names.collect::<BTreeSet<_>>() {
            terms.extend(Kind::Filename.name(name));
            let kind = extension(name).map(|extension| Kind::Type.plain(&extension));
            terms.extend(kind.clone());
            facets.extend(kind);
        }
        // No profile is shown the folders above a source, so of a whole path only the name is found.
        let is_whole = |path: &&str| path.starts_with('/') || path.get(1..3) == Some(":/");
        let shown = path.as_deref().filter(|path| !is_whole(path)).or(own_name);
        terms.extend(shown.into_iter().flat_map(|path| Kind::Path.name(path)));

        terms.extend((!attachments.is_empty()).then(|| Kind::HasAttachment.plain("")));
        for (kind, value) in
            [(Kind::Reference, &thread.reference), (Kind::Url, url), (Kind::Timeline, &thread.timeline)]
        {
            terms.extend(value.as_deref().map(|value| kind.hashed(value)));
        }
        let links = threads::stored_links(description);
        terms.extend(links.iter().skip(1).copied().map(link));
        Self { terms, facets, links }
    }
}

fn kind_of(role: Role) -> Kind {
    match role {
        Role::From => Kind::From,
        Role::To | Role::Bcc => Kind::To,
        Role::Cc => Kind::Cc,
        _ => Kind::OtherRole,
    }
}

fn extension(name: &str) -> Option<String> {
    let (_, end) = name.rsplit_once('.').filter(|(start, _)| !start.is_empty())?;
    let is_plain = end.len() <= 8 && end.bytes().all(|byte| byte.is_ascii_alphanumeric());
    (is_plain && end.bytes().any(|byte| byte.is_ascii_alphabetic())).then(|| end.to_ascii_lowercase())
}

#[test]
fn any_words_of_a_name_in_a_row_start_a_fact() {
    let facts: Vec<String> = Kind::To.name("Zoë Jones <zoe.j@Example.org>").chain(Kind::To.name("김미라")).collect();
    let finds = |typed: &str| facts.iter().any(|fact| fact.starts_with(&Kind::To.starts(typed)[0]));
    assert!(["zoe", "JONES", "Zoe Jo", "zoe.j@example.org", "@example.org", "김", "미라"].into_iter().all(finds));
    assert!(!["ones", "zoe@example.org", "jones zoey", "라미"].into_iter().any(finds));
}
