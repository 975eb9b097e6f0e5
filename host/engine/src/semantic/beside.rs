//! Embedding into the file beside each embedded store.

use std::{cmp::Reverse, io::ErrorKind, sync::Arc};

use autorag_platform::FileLock;
use autorag_semantic::VectorWriter;
use autorag_store::{EmbeddedCommit, StoreError};

use super::{EmbedEvent, EmbedReceipt, Shelf, Trouble, embed::Run};
use crate::instance::Instance;

/// One instance's part of a run.
struct Part<'a> {
    instance: &'a Instance,
    commit: Arc<EmbeddedCommit>,
    hashes: Vec<u64>,
    writer: VectorWriter,
    pending: Vec<u32>,
    embedded: u64,
    refused: u64,
    failure: Option<StoreError>,
    _lock: FileLock,
}

impl Run<'_> {
    pub(super) fn embed_beside(
        &self,
        stores: Vec<(&Instance, Arc<EmbeddedCommit>)>,
        identity: u64,
        receipt: &mut EmbedReceipt,
    ) -> Result<(), Trouble> {
        let mut parts = Vec::new();
        for (instance, commit) in stores {
            match Part::open(instance, commit, identity) {
                Ok(Some(part)) => parts.push(part),
                Ok(None) => receipt.busy(instance),
                Err(error) => receipt.failed(instance, &error),
            }
        }
        let outcome = self.fill(&mut parts);
        for mut part in parts {
            receipt.embedded += part.embedded;
            receipt.refused(part.instance, part.refused);
            part.tidy(identity).unwrap_or_else(|error| receipt.failed(part.instance, &error));
        }
        outcome
    }

    fn fill(&self, parts: &mut [Part<'_>]) -> Result<(), Trouble> {
        let mut queue = Vec::new();
        for (number, part) in parts.iter().enumerate() {
            queue.extend(part.pending.iter().map(|place| (Reverse(part.commit.date_at(*place)), number, *place)));
        }
        queue.sort_unstable();
        let (mut done, total) = (0, queue.len() as u64);
        if total == 0 || !(self.watch)(EmbedEvent::Embedding { done, total }) {
            return Ok(());
        }
        let encoder = self.models.encoder(self.semantic)?;
        let (pool, batch_size) = self.pool(&encoder)?;
        for batch in queue.chunks(batch_size) {
            let (mut owners, mut texts) = (Vec::new(), Vec::new());
            for &(_, number, place) in batch {
                match parts[number].commit.text_to_embed(place) {
                    Ok(text) if parts[number].failure.is_none() => {
                        owners.push((number, parts[number].hashes[place as usize]));
                        texts.push(text);
                    }
                    Ok(_) => {}
                    Err(error) => parts[number].failure = Some(error),
                }
            }
            let goes_on = || (self.watch)(EmbedEvent::Embedding { done, total });
            let vectors = pool.install(|| self.vectors(&encoder, &texts, &goes_on))?;
            let mut by_part = vec![Vec::new(); parts.len()];
            for ((number, hash), vector) in owners.into_iter().zip(vectors) {
                match vector {
                    Some(vector) => by_part[number].push((hash, vector)),
                    None => parts[number].refused += 1,
                }
            }
            parts.iter_mut().zip(by_part).try_for_each(|(part, vectors)| part.save(&vectors))?;
            done += batch.len() as u64;
            if !(self.watch)(EmbedEvent::Embedding { done, total }) {
                break;
            }
        }
        Ok(())
    }
}

impl<'a> Part<'a> {
    /// `None` if another process has the instance.
    fn open(instance: &'a Instance, commit: Arc<EmbeddedCommit>, identity: u64) -> Result<Option<Self>, StoreError> {
        let shelf = Shelf::of(&commit);
        let Some(_lock) = shelf.lock()? else { return Ok(None) };
        // A purge holds the lock too, and what it has removed since the commit was opened is not to be embedded.
        let commit = instance.store.snapshot()?.and_then(|latest| latest.embedded()).unwrap_or(commit);
        let (hashes, writer) = (commit.text_hashes()?, VectorWriter::open(&shelf.file(identity))?);
        let pending = writer.missing(&hashes)?;
        Ok(Some(Self { instance, commit, hashes, writer, pending, embedded: 0, refused: 0, failure: None, _lock }))
    }

    fn save(&mut self, vectors: &[(u64, Vec<f32>)]) -> Result<(), Trouble> {
        match self.writer.append(vectors) {
            Ok(()) => self.embedded += vectors.len() as u64,
            Err(error) if error.kind() == ErrorKind::InvalidInput => return Err(Trouble::other_dimension()),
            Err(error) => self.failure = Some(error.into()),
        }
        Ok(())
    }

    /// Another model's vectors stay until this one's are whole, so that a mistyped or abandoned change costs nothing.
    fn tidy(&mut self, identity: u64) -> Result<(), StoreError> {
        self.failure.take().map_or(Ok(()), Err)?;
        if self.embedded + self.refused == self.pending.len() as u64 && (self.embedded > 0 || self.refused == 0) {
            self.writer.prune(&self.hashes)?;
            Shelf::of(&self.commit).remove_all_but(identity)?;
        }
        Ok(())
    }
}
