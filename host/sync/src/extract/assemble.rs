//! Puts the text of a document's files into the document.

use std::collections::{HashMap, HashSet};

use autorag_model::{
    document::{Description, Document},
    file::{Blob, CarriedFile, Problem},
};
use autorag_sandbox::Delivery;

use super::tree::{Node, Tree, UNNAMED};

/// How much of a document's start is searched for the names of its attachments.
const LISTING_BYTES: usize = 8 << 10;

/// The whole document, with at most about `max_bytes` of text, and its version. `read` is told how much room is left.
pub(crate) fn assemble<E>(
    Delivery { mut document, version, file, attachments }: Delivery,
    max_bytes: usize,
    mut read: impl FnMut(&Blob, usize) -> Result<Tree, E>,
) -> Result<(Document, String), E> {
    // The offsets have to be those of the text that is stored.
    document.normalise();
    let named = std::mem::take(&mut document.description.attachments);
    for (blob, is_attached) in
        file.map(|file| (file, false)).into_iter().chain(attachments.into_iter().map(|it| (it, true)))
    {
        let room = max_bytes.saturating_sub(document.text.len());
        let tree = if room > 0 { read(&blob, room)? } else { Tree::unread(&blob, Problem::TooLarge) };
        let Node { name, outcome, .. } = &tree.nodes[0];
        document.description.attachments.extend((is_attached && !blob.name.is_empty()).then(|| name.clone()));
        if let Some(title) = outcome.extracted.outline.title.clone().filter(|_| !is_attached) {
            let given = std::mem::replace(&mut document.description.title, title);
            document.description.keywords.push(given);
        }
        add_names(&mut document, &tree, is_attached);
        append_tree(&mut document, name, &tree, is_attached);
    }
    let carried: HashSet<String> = document.description.attachments.iter().cloned().collect();
    document.description.attachments.extend(named.into_iter().filter(|name| !carried.contains(name)));
    Ok((document, version))
}

/// Puts new readings, by their files' digests, in place of those that a stored document has.
pub(crate) fn replace_files(document: &mut Document, trees: &HashMap<String, Tree>) {
    let (files, text) = (std::mem::take(&mut document.description.files), std::mem::take(&mut document.text));
    let own = text.get(..files.first().map_or(text.len(), |first| first.start)).unwrap_or(&text);
    let has_separator = files.first().is_some_and(|first| !first.text.is_empty());
    own.strip_suffix("\n\n").filter(|_| has_separator).unwrap_or(own).clone_into(&mut document.text);
    for files in files.chunk_by(|_, next| next.is_inner()) {
        let CarriedFile { name, digest, .. } = &files[0];
        match digest.as_ref().and_then(|digest| trees.get(digest)) {
            Some(tree) => append_tree(document, name, tree, is_attached(&document.description, name)),
            None => files.iter().for_each(|file| {
                append(
                    document,
                    file.clone(),
                    text.get(file.text.clone()).unwrap_or_default(),
                    file.start < file.text.start,
                );
            }),
        }
    }
}

/// Whether the file of this name is an attachment, and not the document itself.
pub(crate) fn is_attached(description: &Description, name: &str) -> bool {
    name == UNNAMED || description.attachments.iter().any(|attachment| attachment == name)
}

/// Makes each file findable by its name. Saying a name twice would rank it higher.
fn add_names(Document { description, text, .. }: &mut Document, tree: &Tree, is_attached: bool) {
    for Node { name, parent, outcome } in &tree.nodes {
        let has_heading = (is_attached || *parent > 0) && !outcome.extracted.text.is_empty();
        // A mail lists its attachments at its top.
        let is_named = has_heading
            || description.title == *name
            || description.keywords.last() == Some(name)
            || text[..text.floor_char_boundary(LISTING_BYTES)].contains(name);
        if !is_named {
            description.keywords.push(name.clone());
        }
    }
}

fn append_tree(document: &mut Document, outermost_name: &str, tree: &Tree, is_attached: bool) {
    for Node { name, parent, outcome } in &tree.nodes {
        let is_inner = *parent > 0;
        let file = CarriedFile {
            name: if is_inner { name } else { outermost_name }.to_owned(),
            parent: *parent,
            digest: tree.digest.clone().filter(|_| !is_inner),
            key: outcome.key.clone(),
            outline: outcome.extracted.outline.clone(),
            ..CarriedFile::default()
        };
        append(document, file, &outcome.extracted.text, is_attached || is_inner);
    }
}

fn append(Document { description, text, .. }: &mut Document, mut file: CarriedFile, own: &str, has_heading: bool) {
    if !own.is_empty() && !text.is_empty() {
        text.push_str("\n\n");
    }
    file.start = text.len();
    if has_heading && !own.is_empty() {
        text.extend(["# ", &file.name, "\n\n"]);
    }
    file.text = text.len()..text.len() + own.len();
    text.push_str(own);
    description.files.push(file);
}

#[test]
fn each_byte_of_the_text_knows_its_file_and_page() {
    use autorag_model::file::{Extracted, Outline, Place};
    let blob = |name: &str| Blob { name: name.to_owned(), ..Blob::default() };
    let document = Document { text: "Cafe\u{301}".to_owned(), ..Document::default() };
    let attachments = vec![blob("a.pdf"), blob("photo.png"), blob("b.pdf"), blob("c.pdf")];
    let read = |blob: &Blob, _| {
        let places = vec![(0, Some(Place::Page(1))), (5, Some(Place::Page(2)))];
        let extracted = Extracted { text: "one\n\ntwo".to_owned(), outline: Outline { places, ..Outline::default() } };
        let mut tree = Tree::unread(blob, Problem::Unsupported);
        if blob.name.ends_with(".pdf") {
            tree.nodes[0].outcome = super::Outcome::new(extracted, None).into();
        }
        Ok::<_, ()>(tree)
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
