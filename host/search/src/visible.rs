//! Whole documents for the reading tools. Only this file makes one, and only from what the gate lets through.

use std::ops::Range;

use autorag_model::{diagnostic::Diagnostic, document::Description, scope::InstanceKey, text::nfc};
use autorag_store::{ChunkId, ChunkedDocument, DocumentKey, Place, StoreError};

use crate::{target::Target, view::View};

/// A document that the caller may see.
pub struct Visible<'a> {
    /// Its instance.
    pub key: &'a InstanceKey,
    /// Its title, authors, dates and files.
    pub description: Description,
    /// Those of its scopes that the caller is granted.
    pub scopes: Vec<String>,
    /// Its text.
    pub text: String,
    chunk_starts: Vec<usize>,
}

impl Visible<'_> {
    /// How many chunks it has.
    pub fn chunk_count(&self) -> usize {
        self.chunk_starts.len()
    }

    /// The bytes of a chunk.
    pub fn chunk(&self, ordinal: usize) -> Range<usize> {
        let start = |ordinal: usize| self.chunk_starts.get(ordinal).copied().unwrap_or(self.text.len());
        start(ordinal)..start(ordinal + 1)
    }

    /// The chunk that holds a byte.
    pub fn chunk_at(&self, offset: usize) -> usize {
        self.chunk_starts.partition_point(|start| *start <= offset).saturating_sub(1)
    }

    pub(crate) fn chunk_id(&self, ordinal: usize) -> ChunkId {
        ChunkId { document: DocumentKey::of(&self.description.id), ordinal: ordinal as u32 }
    }

    /// The source of a chunk.
    pub fn source(&self, ordinal: usize) -> String {
        self.key.source(&self.chunk_id(ordinal).to_string())
    }

    /// Its path within its source, if it is a file.
    pub fn path(&self) -> Option<String> {
        self.description.path()
    }
}

impl<'a> Target<'a> {
    /// The document at each place, if it is still there and passes. Without `whole`, the text is the first chunk's.
    pub(crate) fn open<'b>(
        &'b self,
        places: &'b [Place],
        whole: bool,
    ) -> impl Iterator<Item = Result<Option<Visible<'a>>, StoreError>> + use<'a, 'b> {
        let admit = move |(mut document, chunk_starts): ChunkedDocument| {
            let scopes = std::mem::take(&mut document.placement.scopes);
            let audiences = std::mem::take(&mut document.description.audiences);
            let permitted = self.access.admit(&scopes, &audiences, document)?;
            let mut metadata = permitted.shown_metadata(&permitted.item().description.metadata);
            let (mut document, scopes) = permitted.into_parts();
            if self.store.conceals_paths {
                self.store.instance.conceal_path(&mut document.description, &mut metadata);
            }
            document.description.metadata = serde_json::Value::Object(metadata).to_string();
            let key = self.store.instance.key();
            Some(Visible { key, description: document.description, scopes, text: document.text, chunk_starts })
        };
        self.store.snapshot.read_chunked(places, whole).map(move |read| Ok(read?.and_then(admit)))
    }
}

impl View {
    /// The document that a source belongs to, and which of its chunks the source is. Denied looks the same as absent.
    pub fn open(&self, source: &str) -> Result<Option<(Visible<'_>, usize)>, Diagnostic> {
        let source = nfc(source.trim());
        for target in self.targets(None) {
            let instance = &target.store.instance;
            let Some(id) = instance.key().chunk_id(&source).and_then(|id| id.parse::<ChunkId>().ok()) else { continue };
            let read = || {
                // The gate comes before the text, so that reading a denied document takes no telling time.
                let found = target.find(id)?;
                found.and_then(|found| target.open(&[found.item().candidate.place], true).next()).unwrap_or(Ok(None))
            };
            let document = read().map_err(|error| instance.store_failure(&error))?;
            return Ok(document.map(|document| (document, id.ordinal as usize)));
        }
        self.absent(&source)
    }

    /// The same, by a document's instance and its connector's id.
    pub fn open_by_id(&self, instance: &InstanceKey, id: &str) -> Option<Visible<'_>> {
        let chunk = ChunkId { document: DocumentKey::of(id), ordinal: 0 };
        Some(self.open(&instance.source(&chunk.to_string())).ok()??.0)
    }
}
