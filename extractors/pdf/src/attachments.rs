//! The files that are attached to a PDF, as a whole or on its pages.

use std::collections::HashSet;

use autorag_sdk::extractor::{Extraction, Failure};
use hayro_syntax::Pdf;
use hayro_syntax::object::{Array, Dict, Object, Stream, String as PdfString};

use crate::{notes::text_string, streams::Streams};

pub fn attach_all(pdf: &Pdf, extraction: &mut Extraction) {
    let catalog = pdf.xref().get::<Dict>(pdf.xref().root_id()).unwrap_or_default();
    let mut nodes = Vec::from_iter(catalog.get::<Dict>(b"Names").and_then(|names| names.get::<Dict>(b"EmbeddedFiles")));
    // By where they lie, since the tree may have a cycle, and a page may name a file that the tree has too.
    let mut seen = HashSet::new();
    let mut files = Vec::new();
    while let Some(node) = nodes.pop() {
        if seen.insert(node.data().as_ptr()) {
            nodes.extend(node.get::<Array>(b"Kids").unwrap_or_default().filter_iter::<Dict>());
            files
                .extend(node.get::<Array>(b"Names").unwrap_or_default().iter::<Object>().filter_map(Object::into_dict));
        }
    }
    for page in pdf.pages().iter() {
        let annotations = page.raw().get::<Array>(b"Annots").unwrap_or_default();
        files.extend(annotations.filter_iter::<Dict>().filter_map(|annotation| annotation.get::<Dict>(b"FS")));
    }

    let mut streams = Streams::default();
    for file in files {
        // Without this, it only names a file elsewhere.
        let Some(embedded) = file.get::<Dict>(b"EF") else { continue };
        let name = file.get::<PdfString>(b"UF").or_else(|| file.get(b"F")).map(|name| text_string(name.as_bytes()));
        let name = name.as_deref().and_then(|path| path.rsplit(['/', '\\']).next()).unwrap_or_default();
        match embedded.get::<Stream>(b"F").or_else(|| embedded.get(b"UF")) {
            None => extraction.attach_unread(name, Failure::damaged("its content is missing")),
            Some(stream) if !seen.insert(stream.dict().data().as_ptr()) => {}
            Some(stream) => match (streams.unpack(&stream), streams.take_loss()) {
                (content, None) => extraction.attach(name, "", &*content),
                (_, Some(failure)) => extraction.attach_unread(name, failure),
            },
        }
    }
}
