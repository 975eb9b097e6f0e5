//! Keeps keys and credentials out of the index. `docs/reference/secrets.md` lists what is recognised.
//!
//! Blanking keeps every byte offset, because an upgraded store keeps its chunks' boundaries. A second pass changes
//! nothing, because backups pass through here again.

mod formats;
mod keys;
mod names;
mod recovery;
mod settings;
mod tables;
#[cfg(test)]
mod tests;
mod tokens;

use std::{ops::Range, sync::LazyLock};

use autorag_model::{
    document::{Description, Document},
    file::{CarriedFile, Outline, Problem},
};
use regex::Regex;

use self::names::Name;

const MARK: &str = "[redacted]";

/// Whether the document is itself a key, a credential file or a backup.
pub(crate) fn is_secret(Document { description, text, .. }: &Document) -> bool {
    match &description.files[..] {
        // An attachment's text follows a body or a heading.
        [file, inner @ ..]
            if inner.iter().all(CarriedFile::is_inner)
                && file.text.start == 0
                && (!file.text.is_empty() || file.name == description.title) =>
        {
            is_secret_file(file, text)
        }
        // A connector that reads a file itself, as GitHub's does, has its path as the title, the id and metadata.
        [] if description.id.ends_with(&description.title) && description.metadata.contains(r#""path":"#) => {
            is_credential_file(description.title.rsplit('/').next().unwrap_or_default(), text)
        }
        _ => false,
    }
}

/// Whether a file with this name and text, or start of a text, is a key, a credential file or a backup.
pub fn is_credential_file(name: &str, text: &str) -> bool {
    let (name, text) = (Name::new(name), text.trim_start_matches('\u{FEFF}').trim());
    if formats::is_backup(text) || (keys::looks_like_key_file(text) && !tokens::find(text).is_empty()) {
        return true;
    }
    !name.is_template()
        && (name.is_always_secret()
            || (name.is_often_secret() && settings::has_secret(text))
            || formats::is_known(text)
            || tables::has_passwords(&name, text)
            || recovery::is_code_file(&name, text))
}

fn is_secret_file(file: &CarriedFile, document_text: &str) -> bool {
    let text = document_text.get(file.text.clone()).unwrap_or_default();
    let mut sheets = file.outline.places.iter().filter_map(|(offset, _)| text.get(*offset..));
    let name = Name::new(file.base_name());
    file.outline.problem == Some(Problem::Secret)
        || is_credential_file(file.base_name(), text)
        || (name.is_table() && !name.is_template() && sheets.any(|sheet| tables::has_passwords(&name, sheet)))
}

/// Empties the attachments that are credential files, and blanks the keys and tokens in all that is left.
pub(crate) fn redact_document(Document { description, text, .. }: &mut Document) {
    let Description { title, keywords, url, authors, metadata, files, is_redacted, people, attachments, .. } =
        description;
    let mut found = Vec::new();
    for index in 0..files.len() {
        let parent = index.checked_sub(files[index].parent).map(|parent| &files[parent]);
        let is_within_secret = parent.is_some_and(|parent| parent.outline.problem == Some(Problem::Secret));
        let file = &mut files[index];
        let Some(own) = text.get(file.text.clone()) else { continue };
        if is_within_secret || is_secret_file(file, text) {
            let padding = " ".repeat(own.len());
            text.replace_range(file.text.clone(), &padding);
            file.text.end = file.text.start;
            file.outline = Outline { problem: Some(Problem::Secret), ..Outline::default() };
            file.key = None;
        } else if Name::new(file.base_name()).is_settings() {
            let start = file.text.start;
            found.extend(settings::random_secrets(own).map(|value| start + value.start..start + value.end));
        }
    }
    found.extend(tokens::find(text));
    found.extend(recovery::codes(title, text));
    for file in files.iter_mut() {
        // Without its key, no other document takes this blanked text for the file's own.
        if found.iter().any(|range| file.text.contains(&range.start)) {
            file.key = None;
        }
    }
    *is_redacted |= blank(text, &found);

    let of_files = files.iter_mut().flat_map(|file| [&mut file.name].into_iter().chain(&mut file.outline.title));
    let of_people = people.iter_mut().flat_map(|person| person.name.iter_mut().chain(&mut person.address));
    let names = authors.iter_mut().chain(attachments).chain(of_files).chain(of_people);
    for field in [title].into_iter().chain(keywords).chain(url).chain(names) {
        *is_redacted |= redact(field);
    }
    if redact(metadata) {
        *is_redacted = true;
        // A key that ran across several values may have taken their syntax with it.
        if serde_json::from_str::<serde::de::IgnoredAny>(metadata).is_err() {
            metadata.clear();
        }
    }
}

/// Blanks the private keys and tokens in a text, and answers whether it had any.
pub fn redact(text: &mut String) -> bool {
    let found = tokens::find(text);
    blank(text, &found)
}

fn blank(text: &mut String, ranges: &[Range<usize>]) -> bool {
    let mut last_end = None;
    for range in ranges {
        // The lines of one key share a mark.
        let is_new = last_end.is_none_or(|end| range.start > end + MARK.len());
        let mark = if is_new && range.len() >= MARK.len() { MARK } else { "" };
        text.replace_range(range.clone(), &(mark.to_owned() + &"*".repeat(range.len() - mark.len())));
        last_end = Some(range.end);
    }
    !ranges.is_empty()
}

/// Whether a value stands in for a secret, as in documentation, or has been blanked.
fn is_placeholder(value: &str) -> bool {
    static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
        regex(r"(?i-u)example|placeholder|redacted|change[-_]?me|your[-_]|[-_]here$|x{6}|\*{3}|\.{3}|^[$%<{\[]")
    });
    PLACEHOLDER.is_match(value)
}

/// Whether a value has the variety of something generated.
fn is_random(value: &str) -> bool {
    let seen = value.bytes().fold(0u128, |seen, byte| seen | 1 << (byte & 127));
    seen.count_ones() >= 6 && !is_placeholder(value)
}

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is a constant, and tested")
}
