//! Gives a vector to each chunk that has none, newest first. Each batch is saved, so stopping loses nothing.

use std::{cmp::Reverse, fs::File, io::ErrorKind, time::Instant};

use autorag_model::{
    config::{
        ConfigError,
        retrieval::{Embedder, ModelSource, Semantic},
    },
    diagnostic::{Code, Diagnostic, Severity},
};
use autorag_semantic::{OPTIONAL_FILES, VectorWriter};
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

/// One instance's part of a run.
struct Part<'a> {
    instance: &'a Instance,
    snapshot: Snapshot,
    hashes: Vec<u64>,
    writer: VectorWriter,
    pending: Vec<u32>,
    embedded: u64,
    refused: u64,
    failure: Option<StoreError>,
    _lock: File,
}

impl Engine {
    /// Downloads the models if need be, and embeds the selected instances' stored text. It reads no source.
    /// `None` if semantic search is off.
    pub fn embed(&self, options: &EmbedOptions, watch: EmbedWatcher<'_>) -> Result<Option<EmbedReceipt>, ConfigError> {
        let began = Instant::now();
        let mut instances: Vec<&Instance> = self.select(&options.only)?.into_iter().map(|each| &**each).collect();
        let unranked = self.models.settings.rerank.enabled.then(|| self.fetch_reranker(watch).err()).flatten();
        let Some(semantic) = &self.models.settings.semantic else { return Ok(None) };
        let mut receipt = EmbedReceipt { ok: true, diagnostics: Vec::from_iter(unranked), ..EmbedReceipt::default() };
        instances.retain(|instance| instance.store.snapshot().ok().flatten().is_some_and(|last| last.totals().0 > 0));
        let (withheld, allowed): (Vec<&Instance>, Vec<&Instance>) = instances
            .iter()
            .copied()
            .partition(|instance| !self.config.allow_remote_pii && is_withheld(instance, semantic));
        for instance in withheld {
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
        for instance in instances {
            let key = instance.key();
            let concerns =
                |problem: &&Diagnostic| problem.skill.is_none() || (*problem).clone().about(key) == **problem;
            let problems = receipt.diagnostics.iter().filter(concerns).filter(|told| told.severity > Severity::Info);
            // A store that cannot be written is in the receipt already.
            let _ = Shelf::of(instance).set_problems(&problems.map(|told| told.clone().about(key)).collect::<Vec<_>>());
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
    matches!(&semantic.embedder, Embedder::Endpoint(endpoint) if !endpoint.is_loopback()) && instance.is_personal()
}

struct Run<'a> {
    models: &'a Models,
    semantic: &'a Semantic,
    background: bool,
    watch: EmbedWatcher<'a>,
}

impl Run<'_> {
    fn embed(&self, instances: &[&Instance], receipt: &mut EmbedReceipt) -> Result<(), Trouble> {
        if let Embedder::Local(ModelSource::Hub(name)) = &self.semantic.embedder {
            hub::fetch(name, &OPTIONAL_FILES, self.watch)?;
        }
        let identity = self.models.identity(self.semantic)?;
        let mut parts = Vec::new();
        let mut failures = Vec::new();
        for instance in instances {
            match Part::open(instance, identity) {
                Ok(Some(part)) => parts.push(part),
                Ok(None) => {
                    let message = "another process is embedding it";
                    receipt.diagnostics.push(instance.diagnostic(Code::SemanticIncomplete, Severity::Info, message));
                }
                Err(error) => failures.push(instance.store_failure(&error)),
            }
        }
        let outcome = self.fill(&mut parts);
        for mut part in parts {
            receipt.embedded += part.embedded;
            failures.extend(part.tidy(identity).err().map(|error| part.instance.store_failure(&error)));
            if part.refused > 0 {
                let message = format!(
                    "the model refused {} of its chunks, which only keywords find; if they are too long for it, lower \
                     maxChunkChars and run `autorag-host index rebuild`",
                    part.refused
                );
                let refusal = part.instance.diagnostic(Code::SemanticIncomplete, Severity::Warning, message);
                receipt.diagnostics.push(refusal.count(part.refused));
            }
        }
        receipt.ok &= failures.is_empty();
        receipt.diagnostics.extend(failures);
        outcome
    }

    fn fill(&self, parts: &mut [Part<'_>]) -> Result<(), Trouble> {
        let mut queue = Vec::new();
        for (number, part) in parts.iter().enumerate() {
            queue.extend(part.pending.iter().map(|place| (Reverse(part.snapshot.date_at(*place)), number, *place)));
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
                match parts[number].snapshot.text_to_embed(place) {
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

    fn vectors(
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
    fn pool(&self, encoder: &Encoder) -> Result<(ThreadPool, usize), Trouble> {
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

impl<'a> Part<'a> {
    /// `None` if another process has the instance.
    fn open(instance: &'a Instance, identity: u64) -> Result<Option<Self>, StoreError> {
        let shelf = Shelf::of(instance);
        let Some(_lock) = shelf.lock()? else { return Ok(None) };
        let Some(snapshot) = instance.store.snapshot()? else { return Ok(None) };
        let (hashes, writer) = (snapshot.text_hashes(), VectorWriter::open(&shelf.file(identity))?);
        let pending = writer.missing(&hashes)?;
        Ok(Some(Self { instance, snapshot, hashes, writer, pending, embedded: 0, refused: 0, failure: None, _lock }))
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
            Shelf::of(self.instance).remove_all_but(identity)?;
        }
        Ok(())
    }
}
