//! A model's quotations, checked against the stored text. What a caller gets is the store's wording, not the model's.

use autorag_model::text::nfc;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::quotation::{locate, without_gutters};
use crate::{reader::Reader, summary::DocumentSummary, text::line_at};

/// What a model says that a document says.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub(super) struct Quote {
    /// The source of the document, as a tool gave it.
    pub source: String,
    /// One unbroken passage of it, copied word for word.
    pub excerpt: String,
}

/// A passage that does stand in a document.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Evidence {
    /// The passage, as it is stored.
    pub excerpt: String,
    /// The line in which it starts, or null if it is from the title.
    pub line_number: Option<usize>,
    /// Its document, by the chunk in which it starts.
    #[serde(flatten)]
    pub document: DocumentSummary,
}

impl Quote {
    /// `None` if the caller can see no such document, or the passage is not in it.
    pub(super) fn verify(&self, reader: &Reader) -> Option<Evidence> {
        let (document, _) = reader.open(&self.source).ok()??;
        let (text, title) = (&document.text, &document.description.title);
        let quoted = nfc(&self.excerpt);
        let in_text = locate(text, &quoted).or_else(|| locate(text, &without_gutters(&quoted)));
        let (excerpt, offset) = match in_text {
            Some(found) => (&text[found.clone()], Some(found.start)),
            None => (&title[locate(title, &quoted)?], None),
        };
        Some(Evidence {
            excerpt: excerpt.to_owned(),
            line_number: offset.map(|offset| line_at(text, offset)),
            document: DocumentSummary::of(&document, offset.map_or(0, |offset| document.chunk_at(offset))),
        })
    }
}
