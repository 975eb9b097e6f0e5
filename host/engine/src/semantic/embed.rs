//! Gives a vector to each chunk that has none, newest first. Each batch is saved, so stopping loses nothing.

use std::time::Instant;

use autorag_model::{
    config::{
        ConfigError,
        retrieval::{Embedder, ModelSource, Semantic},
    },
    diagnostic::{Code, Diagnostic, Severity},
};
use autorag_semantic::OPTIONAL_FILES;
use autorag_store::{Snapshot, StoreError};
use rayon::{ThreadPool, ThreadPoolBuilder, prelude::*};
use serde::Serialize;

use super::{EmbedWatcher, Encoder, Models, Shelf, Trouble, hub};
use crate::{Engine, instance::Instance};

/// Enough to keep a thread busy for about a second between two saves.
const TEXTS_PER_THREAD: usize = 24;
const MAX_REQUESTS_IN_FLIGHT: usize = 64;

/// What to embed, and how.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct EmbedOptions {
    /// `SKILL` or `SKILL/INSTANCE`. With none, every instance.
    pub only: Vec<String>,
    /// Use half of the cores, and on Linux the lowest priority.
    pub background: bool,
}

/// How far embedding is.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are as their names say")]
pub enum EmbedEvent<'a> {
    /// A model's file is arriving. The counts are bytes.
    Downloading { model: &'a str, file: &'a str, done: u64, total: Option<u64> },
    /// The counts are distinct texts.
    Embedding { done: u64, total: u64 },
    /// Why something failed, for the operator's own terminal.
    Detail(&'a str),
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
    pub(super) fn failed(&mut self, instance: &Instance, error: &StoreError) {
        self.ok = false;
        self.diagnostics.push(instance.store_failure(error));
    }

    pub(super) fn busy(&mut self, instance: &Instance) {
        self.diagnostics.push(instance.diagnostic(
            Code::SemanticIncomplete,
            Severity::Info,
            "another process is embedding it",
        ));
    }

    pub(super) fn refused(&mut self, instance: &Instance, chunks: u64) {
        let message = format!(
            "the model refused {chunks} of its chunks, which only keywords find; if they are too long for it, lower \
             maxChunkChars and run `autorag-host index rebuild`"
        );
        let refusal = instance.diagnostic(Code::SemanticIncomplete, Severity::Warning, message).count(chunks);
        self.diagnostics.extend((chunks > 0).then_some(refusal));
    }
}

impl Engine {
    /// Downloads the models if need be, and embeds the selected instances' stored text. It reads no source.
    /// `None` if semantic search is off.
    pub fn embed(&self, options: &EmbedOptions, watch: EmbedWatcher<'_>) -> Result<Option<EmbedReceipt>, ConfigError> {
        let began = Instant::now();
        let instances = self.select_stored(&options.only)?;
        let unranked = self.models.settings.rerank.enabled.then(|| self.fetch_reranker(watch).err()).flatten();
        let Some(semantic) = &self.models.settings.semantic else { return Ok(None) };
        let mut receipt = EmbedReceipt { ok: true, diagnostics: Vec::from_iter(unranked), ..EmbedReceipt::default() };
        let snapshots = self.stores.snapshots(instances.iter().map(|instance| &instance.store));
        let mut stores = Vec::new();
        for (instance, snapshot) in instances.into_iter().zip(snapshots) {
            match snapshot {
                Ok(snapshot) => {
                    stores.extend(snapshot.filter(|last| last.totals().0 > 0).map(|last| (&**instance, last)))
                }
                Err(error) => receipt.failed(instance, &error),
            }
        }
        let (withheld, allowed): (Vec<_>, Vec<_>) = stores
            .iter()
            .cloned()
            .partition(|(instance, _)| !self.config.allow_remote_pii && is_withheld(instance, semantic));
        for (instance, _) in withheld {
            let message = "it is tagged pii, so its text is not sent to the embedding server and only keywords find \
                           it; to send it, set \"allowRemotePii\": true";
            let code = Code::DatasourceEmbeddingEgressRejected;
            receipt.diagnostics.push(instance.diagnostic(code, Severity::Warning, message));
        }
        let run = Run { models: &self.models, semantic, background: options.background, watch };
        if !allowed.is_empty()
            && let Err(trouble) = run.embed(&allowed, &mut receipt)
        {
            watch(EmbedEvent::Detail(&trouble.detail));
            receipt.ok = false;
            receipt.diagnostics.push(trouble.diagnostic(Severity::Warning, "embedding is not finished"));
        }
        for (instance, commit) in stores.iter().filter_map(|(instance, last)| Some((instance, last.embedded()?))) {
            let key = instance.key();
            let concerns =
                |problem: &&Diagnostic| problem.skill.is_none() || (*problem).clone().about(key) == **problem;
            let problems = receipt.diagnostics.iter().filter(concerns).filter(|told| told.severity > Severity::Info);
            // A store that cannot be written is in the receipt already.
            let _ = Shelf::of(&commit).set_problems(&problems.map(|told| told.clone().about(key)).collect::<Vec<_>>());
        }
        receipt.took_ms = began.elapsed().as_millis() as u64;
        Ok(Some(receipt))
    }

    /// Downloads the cross-encoder if need be, which a search never does.
    pub fn fetch_reranker(&self, watch: EmbedWatcher<'_>) -> Result<(), Diagnostic> {
        let ModelSource::Hub(name) = &self.models.settings.rerank.model else { return Ok(()) };
        hub::fetch(name, &[], watch).map_err(|trouble| {
            watch(EmbedEvent::Detail(&trouble.detail));
            trouble.diagnostic(Severity::Warning, "results are not reranked")
        })
    }
}

/// Replacing an instance's tags does not make its connector's text any less personal.
fn is_withheld(instance: &Instance, semantic: &Semantic) -> bool {
    matches!(&semantic.embedder, Embedder::Endpoint(endpoint) if !endpoint.is_local()) && instance.is_personal()
}

pub(super) struct Run<'a> {
    pub models: &'a Models,
    pub semantic: &'a Semantic,
    background: bool,
    pub watch: EmbedWatcher<'a>,
}

impl Run<'_> {
    fn embed(&self, stores: &[(&Instance, Snapshot)], receipt: &mut EmbedReceipt) -> Result<(), Trouble> {
        if let Embedder::Local(ModelSource::Hub(name)) = &self.semantic.embedder {
            hub::fetch(name, &OPTIONAL_FILES, self.watch)?;
        }
        let identity = self.models.identity(self.semantic)?;
        let beside = stores.iter().filter_map(|(instance, snapshot)| Some((*instance, snapshot.embedded()?)));
        self.embed_beside(beside.collect(), identity, receipt)?;
        let in_cluster = stores.iter().filter_map(|(instance, snapshot)| Some((*instance, snapshot.in_cluster()?)));
        self.embed_in_cluster(in_cluster.collect(), identity, receipt)
    }

    pub(super) fn vectors(
        &self,
        encoder: &Encoder,
        texts: &[String],
        goes_on: &(dyn Fn() -> bool + Sync),
    ) -> Result<Vec<Option<Vec<f32>>>, Trouble> {
        let prefix = &self.semantic.passage_prefix;
        match encoder {
            Encoder::Local(model) => Ok(model.embed_all(prefix, texts).into_iter().map(Result::ok).collect()),
            Encoder::Remote(client) => {
                let requests = texts.par_chunks(client.settings.batch_size);
                let answers: Result<Vec<_>, _> = requests.map(|texts| client.embed(prefix, texts, goes_on)).collect();
                Ok(answers?.into_iter().flatten().collect())
            }
        }
    }

    /// Threads of its own, so that no search waits behind it, and how many texts to hand them at once.
    pub(super) fn pool(&self, encoder: &Encoder) -> Result<(ThreadPool, usize), Trouble> {
        let (threads, texts) = match encoder {
            Encoder::Local(_) if self.background => (rayon::current_num_threads().div_ceil(2), TEXTS_PER_THREAD),
            Encoder::Local(_) => (rayon::current_num_threads(), TEXTS_PER_THREAD),
            Encoder::Remote(client) => {
                (client.settings.max_concurrent.min(MAX_REQUESTS_IN_FLIGHT), client.settings.batch_size)
            }
        };
        let builder = ThreadPoolBuilder::new().num_threads(threads);
        let builder = if self.background {
            builder.start_handler(|_| autorag_platform::lower_thread_priority())
        } else {
            builder
        };
        let pool = builder.build().map_err(|error| Trouble::new("no thread could be started").because(&error))?;
        Ok((pool, threads.saturating_mul(texts)))
    }
}
