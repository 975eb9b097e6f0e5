//! Gives a vector to each chunk that has none, newest first. Each batch is saved, so stopping loses nothing.

use std::time::Instant;

use autorag_model::{
    config::{
        ConfigError,
        retrieval::{Embedder, Semantic},
    },
    diagnostic::{Code, Diagnostic, Severity},
};
use autorag_semantic::{EmbedEvent, EmbedWatcher, Encoder, ModelError};
use autorag_store::{Embedding, Snapshot, StoreError};
use autorag_workspace::Instance;
use serde::Serialize;

use crate::indexer::Indexer;

/// What to embed, and how.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct EmbedOptions {
    /// `SKILL` or `SKILL/INSTANCE`. With none, every instance.
    pub only: Vec<String>,
    /// Use half of the cores, and on Linux the lowest priority.
    pub background: bool,
}

/// What embedding did.
#[derive(Clone, Debug, Default, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct EmbedReceipt {
    /// False if the model or a store could not be used.
    pub ok: bool,
    /// The texts that were given a vector in this run.
    pub embedded: u64,
    /// How long it took.
    pub took_ms: u64,
    /// What went wrong or was left out.
    pub diagnostics: Vec<Diagnostic>,
}

impl EmbedReceipt {
    fn store_failed(&mut self, instance: &Instance, error: &StoreError) {
        if error.is_busy() {
            let message = "another process is embedding it";
            return self.diagnostics.push(instance.diagnostic(Code::SemanticIncomplete, Severity::Info, message));
        }
        tracing::trace!(instance = %instance.key(), "{error}");
        self.ok = false;
        self.diagnostics.push(instance.store_failure(error));
    }
}

/// One store's part of the work.
struct Pass<'a> {
    instance: &'a Instance,
    /// `None` once it has ended.
    embedding: Option<Box<dyn Embedding>>,
    refused: u64,
}

impl Indexer {
    /// Downloads the models if need be, and embeds the selected instances' stored text. It reads no source.
    /// `None` if semantic search is off.
    pub fn embed(&self, options: &EmbedOptions, watch: EmbedWatcher<'_>) -> Result<Option<EmbedReceipt>, ConfigError> {
        let began = Instant::now();
        let instances = self.workspace.select_stored(&options.only)?;
        let mut receipt = EmbedReceipt { ok: true, ..EmbedReceipt::default() };
        if self.models.settings.rerank.enabled {
            receipt.diagnostics.extend(self.fetch_reranker(watch).err());
        }
        let Some(semantic) = &self.models.settings.semantic else { return Ok(None) };

        let snapshots = self.workspace.stores.snapshots(instances.iter().map(|instance| &instance.store));
        let mut stores = Vec::new();
        for (instance, snapshot) in instances.into_iter().zip(snapshots) {
            match snapshot {
                Ok(Some(snapshot)) if snapshot.totals().0 > 0 => stores.push((&**instance, snapshot)),
                Ok(_) => {}
                Err(error) => receipt.store_failed(instance, &error),
            }
        }
        let is_remote = matches!(&semantic.embedder, Embedder::Endpoint(endpoint) if !endpoint.is_local());
        let withholds_personal = is_remote && !self.workspace.config.allow_remote_pii;
        let (withheld, allowed): (Vec<_>, Vec<_>) =
            stores.iter().partition(|(instance, _)| withholds_personal && instance.is_personal());
        for (instance, _) in withheld {
            let message = "it is tagged pii, so its text is not sent to the embedding server and only keywords find \
                           it; to send it, set \"allowRemotePii\": true";
            let code = Code::DatasourceEmbeddingEgressRejected;
            receipt.diagnostics.push(instance.diagnostic(code, Severity::Warning, message));
        }
        if !allowed.is_empty()
            && let Err(error) = self.embed_stores(&allowed, semantic, options, watch, &mut receipt)
        {
            receipt.ok = false;
            receipt.diagnostics.push(error.diagnostic(Severity::Warning, "embedding is not finished"));
        }
        stores.iter().for_each(|(instance, snapshot)| record_problems(instance, snapshot, &receipt));
        receipt.took_ms = began.elapsed().as_millis() as u64;
        Ok(Some(receipt))
    }

    /// Downloads the cross-encoder if need be, which a search never does.
    pub fn fetch_reranker(&self, watch: EmbedWatcher<'_>) -> Result<(), Diagnostic> {
        self.models
            .fetch_reranker(watch)
            .map_err(|error| error.diagnostic(Severity::Warning, "results are not reranked"))
    }

    fn embed_stores(
        &self,
        stores: &[&(&Instance, Snapshot)],
        semantic: &Semantic,
        options: &EmbedOptions,
        watch: EmbedWatcher<'_>,
        receipt: &mut EmbedReceipt,
    ) -> Result<(), ModelError> {
        self.models.fetch_embedder(semantic, watch)?;
        let model = self.models.identity(semantic)?;
        let (mut passes, mut total) = (Vec::new(), 0);
        for (instance, snapshot) in stores {
            let mut begin = || {
                let Some(mut embedding) = snapshot.embedding(model)? else { return Ok(()) };
                match embedding.chunks()? {
                    0 => return embedding.finish(),
                    chunks => total += chunks,
                }
                passes.push(Pass { instance, embedding: Some(embedding), refused: 0 });
                Ok(())
            };
            begin().unwrap_or_else(|error| receipt.store_failed(instance, &error));
        }
        if passes.is_empty() || !watch(EmbedEvent::Embedding { done: 0, total }) {
            return Ok(());
        }
        let encoder = self.models.encoder(semantic, options.background)?;
        let outcome = fill(&mut passes, &encoder, total, watch, receipt);
        for Pass { instance, refused, .. } in passes.into_iter().filter(|pass| pass.refused > 0) {
            let message = format!(
                "the model refused {refused} of its chunks, which only keywords find; if they are too long for it, \
                 lower maxChunkChars and run `autorag-host index rebuild`"
            );
            receipt
                .diagnostics
                .push(instance.diagnostic(Code::SemanticIncomplete, Severity::Warning, message).count(refused));
        }
        outcome
    }
}

/// Embeds one page at a time, always from the store whose next page is the newest. A store's failure ends only its pass.
fn fill(
    passes: &mut [Pass<'_>],
    encoder: &Encoder,
    total: u64,
    watch: EmbedWatcher<'_>,
    receipt: &mut EmbedReceipt,
) -> Result<(), ModelError> {
    let mut done = 0;
    while let Some(pass) = passes.iter_mut().rev().max_by_key(|pass| pass.embedding.as_ref().map(|it| it.next_date()))
        && let Some(mut embedding) = pass.embedding.take()
    {
        let page = match embedding.next_page(encoder.batch_size) {
            Ok(Some(page)) => page,
            ended => {
                let finished = ended.and_then(|_| embedding.finish());
                finished.unwrap_or_else(|error| receipt.store_failed(pass.instance, &error));
                continue;
            }
        };
        let is_cancelled = || !watch(EmbedEvent::Embedding { done, total });
        let mut vectors = Vec::new();
        for batch in page.texts.chunks(encoder.batch_size) {
            if is_cancelled() {
                return Ok(());
            }
            vectors.extend(encoder.embed(batch, &is_cancelled)?);
        }
        let embedded = vectors.iter().flatten().count() as u64;
        pass.refused += vectors.len() as u64 - embedded;
        match embedding.save(vectors) {
            Ok(()) => {
                receipt.embedded += embedded;
                pass.embedding = Some(embedding);
            }
            Err(error @ StoreError::OtherDimension) => return Err(ModelError::new(error.advice())),
            Err(error) => receipt.store_failed(pass.instance, &error),
        }
        done = (done + page.chunks).min(total);
        watch(EmbedEvent::Embedding { done, total });
    }
    Ok(())
}

/// Keeps the receipt's warnings that concern an instance beside its store, for `status`.
fn record_problems(instance: &Instance, snapshot: &Snapshot, receipt: &EmbedReceipt) {
    let own = |problem: &Diagnostic| {
        let named = problem.clone().about(instance.key());
        (problem.severity > Severity::Info && (problem.skill.is_none() || named == *problem)).then_some(named)
    };
    // A store that cannot be written is in the receipt already.
    let _ = snapshot.set_embedding_problems(&receipt.diagnostics.iter().filter_map(own).collect::<Vec<_>>());
}
