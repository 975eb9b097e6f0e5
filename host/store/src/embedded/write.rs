//! Hands chunks to tantivy's indexing threads.

use std::{path::Path, sync::Arc, time::Duration};

use parking_lot::{Condvar, Mutex};
use tantivy::{
    Index, IndexSettings, IndexWriter, TantivyDocument, TantivyError,
    index::{SegmentComponent, SegmentMeta},
    indexer::{IndexWriterOptions, LogMergePolicy, NoMergePolicy, UserOperation},
    store::{Compressor, ZstdCompressor},
};

use super::{
    COMMIT_POINT,
    directory::{IndexFolder, WritePermit},
    schema::{CURRENT_SCOPE, FIELDS, FORMER_SCOPE, Payload, key_term},
    tokenizer,
};
use crate::{
    DocumentKey, Result, StoreError,
    chunked::{Chunked, Head},
    facts::Facts,
    hashes,
    ledger::Pointers,
};

const MEMORY_PER_THREAD: usize = 56 << 20;
const MAX_THREADS: usize = 4;

/// How much text may wait for the indexing threads. tantivy's own queue counts documents, whatever their size.
const MAX_QUEUED_BYTES: usize = 4 << 20;

pub(super) struct ChunkWriter {
    writer: IndexWriter<Chunk>,
    queue: Arc<Queue>,
    _permit: WritePermit,
}

impl ChunkWriter {
    pub(super) fn open(folder: &Path) -> tantivy::Result<Self> {
        std::fs::create_dir_all(folder)?;
        let (directory, permit) = IndexFolder::writable(folder)?;
        Self::start(directory, permit)
    }

    /// A writer of an empty index that takes the old one's place when its commit point is renamed.
    pub(super) fn staged(folder: &Path) -> tantivy::Result<Self> {
        let (directory, permit) = IndexFolder::writable(folder)?;
        Self::start(directory.staged(), permit)
    }

    fn start(directory: IndexFolder, _permit: WritePermit) -> tantivy::Result<Self> {
        let settings = IndexSettings {
            docstore_compression: Compressor::Zstd(ZstdCompressor { compression_level: Some(1) }),
            ..IndexSettings::default()
        };
        let index = Index::builder().schema(FIELDS.schema.clone()).settings(settings).open_or_create(directory)?;
        tokenizer::register(&index);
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
        Ok(Self { writer, queue: Arc::default(), _permit })
    }

    pub(super) fn add(&self, document: &Chunked) -> tantivy::Result<()> {
        let Chunked { key, head, .. } = document;
        let mut chunks = Vec::with_capacity(head.chunks as usize);
        for ordinal in 0..head.chunks {
            let text = document.chunk(ordinal);
            let mut fields = TantivyDocument::with_capacity(2 * text.len() + 1024);
            fields.add_bytes(FIELDS.key, &key.bytes());
            fields.add_u64(FIELDS.ordinal, ordinal.into());
            fields.add_u64(FIELDS.text_hash, hashes::of_vector(&head.model_text(ordinal, text)));
            fields.add_u64(FIELDS.likeness, hashes::likeness(&head.description.title, text));
            if ordinal == 0 {
                fields.add_u64(FIELDS.tiebreak, key.tiebreak());
                fields.add_u64(FIELDS.generation, head.generation);
                add_head(&mut fields, head)?;
            }
            document.searched(ordinal).for_each(|words| fields.add_text(FIELDS.content, words));
            fields.add_text(FIELDS.spelling, "");
            fields.add_text(FIELDS.text, text);
            chunks.push(Chunk { fields, _place: None });
        }
        if let Some(last) = chunks.last_mut() {
            last._place = Some(self.queue.enter(document.text.len()));
        }
        self.writer.run(chunks.into_iter().map(UserOperation::Add))?;
        Ok(())
    }

    pub(super) fn delete(&self, key: DocumentKey) {
        self.writer.delete_term(key_term(key));
    }

    pub(super) fn commit(&mut self, payload: &Payload) -> tantivy::Result<()> {
        let mut commit = self.writer.prepare_commit()?;
        commit.set_payload(&serde_json::to_string(payload).map_err(std::io::Error::from)?);
        commit.commit()?;
        Ok(())
    }

    /// Lets running merges finish, so that their work is not lost with the process.
    pub(super) fn close(self) -> tantivy::Result<()> {
        self.writer.wait_merging_threads()
    }

    /// Writes each segment again that has deleted chunks, and removes the files that no commit names.
    pub(super) fn erase_deleted(mut self) -> tantivy::Result<()> {
        self.writer.set_merge_policy(Box::new(NoMergePolicy));
        for segment in self.writer.index().searchable_segment_metas()?.into_iter().filter(SegmentMeta::has_deletes) {
            self.writer.merge(&[segment.id()]).wait()?;
        }
        let failed = self.writer.garbage_collect_files().wait()?.failed_to_delete_files;
        self.close()?;
        if failed.is_empty() { Ok(()) } else { Err(std::io::Error::from(std::io::ErrorKind::ResourceBusy).into()) }
    }
}

/// Reads every file of the last commit, and compares it with its checksum.
pub(super) fn check(folder: &Path, pointers: &Pointers) -> Result<()> {
    // It has no checksum, and damage can leave it valid JSON.
    let altered = || StoreError::damaged(format!("{COMMIT_POINT} is altered"));
    let index = match Index::open(IndexFolder::read_only(folder)?) {
        Err(error @ TantivyError::DataCorruption(_)) if error.to_string().contains("meta.json") => {
            return Err(altered());
        }
        opened => opened?,
    };
    if index.schema() != FIELDS.schema && !pointers.is_outdated {
        return Err(altered());
    }
    for segment in index.searchable_segment_metas()? {
        let deletes = segment.has_deletes().then_some(SegmentComponent::Delete);
        let parts = {
            use SegmentComponent::*;
            [Postings, Positions, FastFields, FieldNorms, Terms, Store]
        };
        for file in parts.into_iter().chain(deletes).map(|part| segment.relative_path(part)) {
            if !index.directory().validate_checksum(&file).unwrap_or(false) {
                return Err(StoreError::damaged(format!("index/{} is missing or altered", file.display())));
            }
        }
    }
    Ok(())
}

fn add_head(fields: &mut TantivyDocument, head: &Head) -> std::io::Result<()> {
    let Head { description, placement, .. } = head;
    fields.add_bytes(FIELDS.head, &serde_json::to_vec(head)?);
    fields.add_text(FIELDS.title, &description.title);
    let Facts { terms, facets, links } = Facts::of(description);
    terms.iter().for_each(|fact| fields.add_text(FIELDS.fact, fact));
    facets.iter().for_each(|facet| fields.add_text(FIELDS.facet, facet));
    links.into_iter().for_each(|link| fields.add_u64(FIELDS.link, link));
    description.audiences.iter().for_each(|audience| fields.add_text(FIELDS.audience, audience));
    head.label_terms().for_each(|label| fields.add_bytes(FIELDS.label, &label));
    head.file_keys().for_each(|key| fields.add_text(FIELDS.file, key));
    head.problem_terms().for_each(|problem| fields.add_text(FIELDS.file, problem));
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
