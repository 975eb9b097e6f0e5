//! EPUB: web pages, in the order of the book's spine.

use std::collections::{HashMap, HashSet};
use std::io::Read;

use autorag_sdk::extractor::Failure;
use autorag_sdk::{html, text};
use percent_encoding::percent_decode_str;

use crate::limits::{MAX_TEXT_BYTES, too_much_text};
use crate::package::{Package, resolve};
use crate::xml::Node;

pub const CONTAINER: &str = "meta-inf/container.xml";
/// It also lists fonts, in a book whose text is open.
const ENCRYPTION: &str = "meta-inf/encryption.xml";

pub fn read(package: &mut Package) -> Result<(), Failure> {
    let locate = |folder: &str, address: &str| resolve(folder, &percent_decode_str(address).decode_utf8_lossy());
    let mut root = None;
    package.walk(CONTAINER, &[], |node| {
        if let Node::Open("rootfile", tag) = node {
            root.get_or_insert_with(|| locate("", &tag.get("full-path")));
        }
    });
    let root = root.ok_or(Failure::damaged("the book has no table of its files"))?;
    let folder = root.rsplit_once('/').map_or("", |(folder, _)| folder);
    let (mut parts, mut spine, mut encrypted) = (HashMap::new(), Vec::new(), HashSet::new());
    package.walk(&root, &[], |node| match node {
        Node::Open("item", tag) => drop(parts.insert(tag.get("id").into_owned(), locate(folder, &tag.get("href")))),
        Node::Open("itemref", tag) => spine.push(tag.get("idref").into_owned()),
        _ => {}
    });
    if package.has(ENCRYPTION) {
        package.walk(ENCRYPTION, &[], |node| {
            if let Node::Open("CipherReference", tag) = node {
                encrypted.insert(locate("", &tag.get("URI")));
            }
        });
    }
    package.read_title(&root);

    let mut room = MAX_TEXT_BYTES;
    for part in spine.iter().filter_map(|id| parts.remove(id)) {
        package.read(&part, &mut |source, extraction| {
            if encrypted.contains(&part) {
                return Err(Failure::encrypted("the book has DRM"));
            }
            let mut page = Vec::new();
            let outcome = source.take(room as u64 + 1).read_to_end(&mut page);
            let is_cut = page.len() > room;
            let text = html::to_text(&text::decode(&page, text::declared_charset("", &page).as_deref()));
            room = room.saturating_sub(text.len());
            extraction.push(None, text);
            if is_cut { Err(too_much_text()) } else { outcome.map(drop).map_err(Failure::damaged) }
        });
    }
    Ok(())
}
