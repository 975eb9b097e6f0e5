//! Embedding into a cluster, one store after another.

use std::{ops::ControlFlow, sync::Arc};

use autorag_store::{ClusterCommit, EmbeddingPass, StoreError};
use rayon::ThreadPool;

use super::{EmbedEvent, EmbedReceipt, Encoder, Trouble, embed::Run};
use crate::instance::Instance;

enum Failure {
    /// It ends this store's pass.
    Store(StoreError),
    /// It ends them all.
    Model(Trouble),
}

#[derive(Default)]
struct Tally {
    /// The chunks that have been looked at, and that are to be.
    done: u64,
    total: u64,
    embedded: u64,
    refused: u64,
    /// Loaded for the first text that has no vector.
    tools: Option<(Arc<Encoder>, ThreadPool, usize)>,
}

impl Run<'_> {
    pub(super) fn embed_in_cluster(
        &self,
        stores: Vec<(&Instance, Arc<ClusterCommit>)>,
        identity: u64,
        receipt: &mut EmbedReceipt,
    ) -> Result<(), Trouble> {
        let mut tally = Tally::default();
        for (instance, commit) in stores {
            let outcome = match commit.embedding(identity) {
                Ok(Some(pass)) => self.make(pass, &mut tally),
                Ok(None) => continue,
                Err(error) => Err(Failure::Store(error)),
            };
            receipt.embedded += std::mem::take(&mut tally.embedded);
            receipt.refused(instance, std::mem::take(&mut tally.refused));
            match outcome {
                Ok(ControlFlow::Continue(())) => {}
                Ok(ControlFlow::Break(())) => break,
                Err(Failure::Store(error)) if error.is_busy() => receipt.busy(instance),
                Err(Failure::Store(error)) => {
                    (self.watch)(EmbedEvent::Detail(&error.to_string()));
                    receipt.failed(instance, &error);
                }
                Err(Failure::Model(trouble)) => return Err(trouble),
            }
        }
        Ok(())
    }

    fn make(&self, mut pass: EmbeddingPass, tally: &mut Tally) -> Result<ControlFlow<()>, Failure> {
        tally.total += pass.chunks().map_err(Failure::Store)?;
        while let Some(page) = pass.next_page().map_err(Failure::Store)? {
            let Some(vectors) = self.vectors_of(&page.texts, tally).map_err(Failure::Model)? else {
                return Ok(ControlFlow::Break(()));
            };
            let mut lengths = vectors.iter().flatten().map(Vec::len).chain(pass.dimension());
            if lengths.next().is_some_and(|first| lengths.any(|length| length != first)) {
                return Err(Failure::Model(Trouble::other_dimension()));
            }
            let (chunks, embedded) = (page.chunks, vectors.iter().flatten().count() as u64);
            pass.save(page, &vectors).map_err(Failure::Store)?;
            (tally.embedded, tally.refused) =
                (tally.embedded + embedded, tally.refused + vectors.len() as u64 - embedded);
            tally.done = (tally.done + chunks).min(tally.total);
            if !(self.watch)(EmbedEvent::Embedding { done: tally.done, total: tally.total }) {
                return Ok(ControlFlow::Break(()));
            }
        }
        pass.finish().map(ControlFlow::Continue).map_err(Failure::Store)
    }

    /// `None` if the watcher has stopped the work.
    fn vectors_of(&self, texts: &[String], tally: &mut Tally) -> Result<Option<Vec<Option<Vec<f32>>>>, Trouble> {
        let (encoder, pool, batch_size) = match &mut tally.tools {
            _ if texts.is_empty() => return Ok(Some(Vec::new())),
            Some(tools) => tools,
            none => {
                let encoder = self.models.encoder(self.semantic)?;
                let (pool, batch_size) = self.pool(&encoder)?;
                none.insert((encoder, pool, batch_size))
            }
        };
        let goes_on = || (self.watch)(EmbedEvent::Embedding { done: tally.done, total: tally.total });
        let mut vectors = Vec::new();
        for batch in texts.chunks(*batch_size) {
            if !goes_on() {
                return Ok(None);
            }
            vectors.extend(pool.install(|| self.vectors(encoder, batch, &goes_on))?);
        }
        Ok(Some(vectors))
    }
}
