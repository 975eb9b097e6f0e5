//! Puts the text of a document's files into the document.

use std::{collections::HashSet, sync::Arc};

use autorag_model::{
    document::Document,
    file::{Blob, CarriedFile, Problem},
    text::{nfc, one_line},
};
use autorag_sandbox::Delivery;

use super::Outcome;

const MAX_NAME_BYTES: usize = 1 << 10;

/// The whole document, with at most about `max_bytes` of text, and its version.
pub(crate) fn assemble<E>(
    Delivery { mut document, version, file, attachments }: Delivery,
    max_bytes: usize,
    mut read: impl FnMut(&Blob) -> Result<Arc<Outcome>, E>,
) -> Result<(Document, String), E> {
    // The offsets have to be those of the text that is stored.
    document.normalise();
    let named = std::mem::take(&mut document.description.attachments);
    for (blob, is_attached) in
        file.map(|file| (file, false)).into_iter().chain(attachments.into_iter().map(|it| (it, true)))
    {
        let outcome = if document.text.len() < max_bytes { read(&blob)? } else { Arc::new(Problem::TooLarge.into()) };
        let name = one_line(&blob.name[..blob.name.floor_char_boundary(MAX_NAME_BYTES)]);
        let name = if name.is_empty() { "(unnamed)".to_owned() } else { nfc(&name).into_owned() };
        document.description.attachments.extend((is_attached && !blob.name.is_empty()).then(|| name.clone()));
        if let Some(title) = outcome.extracted.outline.title.clone().filter(|_| !is_attached) {
            let given = std::mem::replace(&mut document.description.title, title);
            document.description.keywords.push(given);
        }
        append(&mut document, name, &outcome, is_attached);
    }
    let carried: HashSet<String> = document.description.attachments.iter().cloned().collect();
    document.description.attachments.extend(named.into_iter().filter(|name| !carried.contains(name)));
    Ok((document, version))
}

fn append(Document { description, text, .. }: &mut Document, name: String, outcome: &Outcome, is_attached: bool) {
    let own = &outcome.extracted.text;
    let has_heading = is_attached && !own.is_empty();
    // A mail lists its attachments at its top. Saying a name twice would rank it higher.
    let is_named = has_heading
        || description.title == name
        || description.keywords.last() == Some(&name)
        || text[..text.floor_char_boundary(8 * MAX_NAME_BYTES)].contains(&name);
    if !is_named {
        description.keywords.push(name.clone());
    }
    if !own.is_empty() && !text.is_empty() {
        text.push_str("\n\n");
    }
    let start = text.len();
    if has_heading {
        text.extend(["# ", &name, "\n\n"]);
    }
    let range = text.len()..text.len() + own.len();
    text.push_str(own);
    let (key, outline) = (outcome.key.clone(), outcome.extracted.outline.clone());
    description.files.push(CarriedFile { name, key, start, text: range, outline });
}

#[test]
fn each_byte_of_the_text_knows_its_file_and_page() {
    use autorag_model::file::{Extracted, Outline, Place};
    let blob = |name: &str| Blob { name: name.to_owned(), ..Blob::default() };
    let document = Document { text: "Cafe\u{301}".to_owned(), ..Document::default() };
    let attachments = vec![blob("a.pdf"), blob("photo.png"), blob("b.pdf"), blob("c.pdf")];
    let read = |blob: &Blob| {
        let places = vec![(0, Some(Place::Page(1))), (5, Some(Place::Page(2)))];
        let extracted = Extracted { text: "one\n\ntwo".to_owned(), outline: Outline { places, ..Outline::default() } };
        let is_pdf = blob.name.ends_with(".pdf");
        Ok::<_, ()>(Arc::new(if is_pdf { Outcome { extracted, key: None } } else { Problem::Unsupported.into() }))
    };
    let delivery = Delivery { document, version: String::new(), file: None, attachments };
    let (Document { description, text, .. }, _) = assemble(delivery, 40, read).unwrap();
    assert_eq!(text, "Café\n\n# a.pdf\n\none\n\ntwo\n\n# b.pdf\n\none\n\ntwo");
    let labels: Vec<_> = description.breaks().map(|offset| description.location_at(offset).unwrap().label).collect();
    assert_eq!(labels, ["a.pdf, page 1", "a.pdf, page 2", "b.pdf, page 1", "b.pdf, page 2"]);
    assert_eq!(description.location_at(0), None);
    assert_eq!(description.keywords, ["photo.png", "c.pdf"]);
    assert_eq!(description.files[3].outline.problem, Some(Problem::TooLarge));
}
