//! Turns documents into chunks and hands them to tantivy's indexing threads.

use std::{path::Path, sync::Arc, time::Duration};

use autorag_model::document::Document;
use parking_lot::{Condvar, Mutex};
use tantivy::{
    Index, IndexSettings, IndexWriter, TantivyDocument,
    directory::MmapDirectory,
    indexer::{IndexWriterOptions, LogMergePolicy, UserOperation},
    store::{Compressor, ZstdCompressor},
};

use super::{CURRENT_SCOPE, DocumentKey, FIELDS, FORMER_SCOPE, Head, Payload, label_term, problem_term, tokenizer};
use crate::{Result, chunker};

const MEMORY_PER_THREAD: usize = 56 << 20;
const MAX_THREADS: usize = 4;

/// How much text may wait for the indexing threads. tantivy's own queue counts documents, whatever their size.
const MAX_QUEUED_BYTES: usize = 4 << 20;

/// How much of the title each chunk after the first repeats.
const MAX_REPEATED_TITLE_BYTES: usize = 512;

pub(crate) struct ChunkWriter {
    writer: IndexWriter<Chunk>,
    max_chunk_chars: usize,
    queue: Arc<Queue>,
}

impl ChunkWriter {
    pub(crate) fn open(folder: &Path, max_chunk_chars: usize) -> Result<Self> {
        std::fs::create_dir_all(folder)?;
        let settings = IndexSettings {
            docstore_compression: Compressor::Zstd(ZstdCompressor { compression_level: Some(1) }),
            ..IndexSettings::default()
        };
        let directory = MmapDirectory::open(folder).map_err(tantivy::TantivyError::from)?;
        let index = Index::builder().schema(FIELDS.schema.clone()).settings(settings).open_or_create(directory)?;
        index.tokenizers().register(tokenizer::NAME, tokenizer::Analyser::default());
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
        let options = IndexWriterOptions::builder()
            .num_worker_threads(threads)
            .memory_budget_per_thread(MEMORY_PER_THREAD)
            .num_merge_threads(1)
            .build();
        let writer = index.writer_with_options(options)?;
        let mut merge_policy = LogMergePolicy::default();
        merge_policy.set_del_docs_ratio_before_merge(0.25);
        writer.set_merge_policy(Box::new(merge_policy));
        Ok(Self { writer, max_chunk_chars, queue: Arc::default() })
    }

    /// Adds a document that the index does not hold.
    pub(crate) fn add(&self, document: Document) -> Result<()> {
        let Document { description, placement, text } = document;
        let key = DocumentKey::of(&description.id).bytes();
        let ranges = chunker::chunk_document(&description, &text, self.max_chunk_chars);
        let has_locations = description.breaks().next().is_some();
        let starts = ranges.iter().filter(|_| has_locations).map(|range| range.start).collect();
        let head = Head { description, placement, chunks: ranges.len() as u32, starts };
        let title = &head.description.title;
        let mut chunks = Vec::with_capacity(ranges.len());
        for (ordinal, range) in ranges.into_iter().enumerate() {
            let mut fields = TantivyDocument::with_capacity(2 * range.len() + 1024);
            fields.add_bytes(FIELDS.key, &key);
            fields.add_u64(FIELDS.ordinal, ordinal as u64);
            let [text_hash, likeness] = super::hashes::of(title, &text[range.clone()]);
            fields.add_u64(FIELDS.text_hash, text_hash);
            fields.add_u64(FIELDS.likeness, likeness);
            if ordinal == 0 {
                add_head(&mut fields, &head)?;
            } else {
                fields.add_text(FIELDS.content, &title[..title.floor_char_boundary(MAX_REPEATED_TITLE_BYTES)]);
            }
            fields.add_text(FIELDS.content, &text[range.clone()]);
            fields.add_text(FIELDS.text, &text[range]);
            chunks.push(Chunk { fields, _place: None });
        }
        if let Some(last) = chunks.last_mut() {
            last._place = Some(self.queue.enter(text.len()));
        }
        self.writer.run(chunks.into_iter().map(UserOperation::Add))?;
        Ok(())
    }

    pub(crate) fn delete(&self, id: &str) {
        self.writer.delete_term(DocumentKey::of(id).term());
    }

    pub(crate) fn commit(&mut self, payload: &Payload) -> Result<()> {
        let mut commit = self.writer.prepare_commit()?;
        commit.set_payload(&serde_json::to_string(payload).map_err(std::io::Error::from)?);
        commit.commit()?;
        Ok(())
    }

    /// Lets running merges finish, so that their work is not lost with the process.
    pub(crate) fn close(self) -> Result<()> {
        Ok(self.writer.wait_merging_threads()?)
    }
}

fn add_head(fields: &mut TantivyDocument, head: &Head) -> std::io::Result<()> {
    let Head { description, placement, .. } = head;
    fields.add_bytes(FIELDS.head, &serde_json::to_vec(head)?);
    for words in std::iter::once(&description.title).chain(&description.keywords) {
        fields.add_text(FIELDS.content, words);
    }
    for author in &description.authors {
        fields.add_text(FIELDS.author, author);
    }
    for label in &placement.labels {
        fields.add_bytes(FIELDS.label, &label_term(label));
    }
    for file in &description.files {
        file.key.iter().for_each(|key| fields.add_text(FIELDS.file, key));
        if let Some(problem) = file.outline.problem {
            fields.add_text(FIELDS.file, problem_term(problem, !file.text.is_empty()));
            fields.add_bytes(FIELDS.label, &label_term(&problem.label()));
        }
    }
    for (mark, scopes) in [(CURRENT_SCOPE, &placement.scopes.current), (FORMER_SCOPE, &placement.scopes.former)] {
        scopes.iter().for_each(|scope| fields.add_text(FIELDS.scope, format!("{mark}{}", scope.as_str())));
    }
    if let Some(date) = description.date() {
        fields.add_i64(FIELDS.date, date.millis());
    }
    Ok(())
}

struct Chunk {
    fields: TantivyDocument,
    _place: Option<Place>,
}

impl tantivy::Document for Chunk {
    type Value<'a> = <TantivyDocument as tantivy::Document>::Value<'a>;
    type FieldsValuesIter<'a> = <TantivyDocument as tantivy::Document>::FieldsValuesIter<'a>;

    fn iter_fields_and_values(&self) -> Self::FieldsValuesIter<'_> {
        self.fields.iter_fields_and_values()
    }
}

#[derive(Default)]
struct Queue {
    bytes: Mutex<usize>,
    drained: Condvar,
}

/// A document's share of the queue, which is given back when the indexing thread drops it.
struct Place {
    queue: Arc<Queue>,
    bytes: usize,
}

impl Queue {
    fn enter(self: &Arc<Self>, bytes: usize) -> Place {
        let mut queued = self.bytes.lock();
        if *queued > MAX_QUEUED_BYTES {
            // If the indexing threads have died nothing drains, and it is the next send that says why.
            self.drained.wait_for(&mut queued, Duration::from_secs(2));
        }
        *queued += bytes;
        Place { queue: Arc::clone(self), bytes }
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut queued = self.queue.bytes.lock();
        *queued -= self.bytes;
        if *queued <= MAX_QUEUED_BYTES / 2 {
            self.queue.drained.notify_all();
        }
    }
}
