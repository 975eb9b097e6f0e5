//! Models, and the vectors beside each store. Nothing here is read or loaded until a search or a refresh needs it.

mod beside;
mod cluster;
mod coverage;
mod embed;
mod endpoint;
mod hub;
mod shelf;

use std::{
    path::PathBuf,
    sync::{
        Arc, LazyLock,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use autorag_model::{
    config::retrieval::{Embedder, ModelSource, Retrieval, Semantic},
    diagnostic::{Code, Diagnostic, Severity},
};
use autorag_semantic::{ModelError, OPTIONAL_FILES, Precision, Reranker};
pub use embed::{EmbedEvent, EmbedOptions, EmbedReceipt};
use parking_lot::Mutex;
pub(crate) use shelf::{Joined, Shelf};

use self::endpoint::Client;

/// How long searches leave an embedder alone after it failed, so that a dead server does not slow each of them.
const REST: Duration = Duration::from_secs(15);

/// Told of progress. `false` stops the work, and loses nothing.
pub type EmbedWatcher<'a> = &'a (dyn Fn(EmbedEvent<'_>) -> bool + Sync);

/// Why a model cannot be used.
#[derive(Clone, Debug)]
pub(crate) struct Trouble {
    /// What to do, without a path or an address.
    pub advice: String,
    /// For the operator's own terminal.
    pub detail: String,
}

impl Trouble {
    fn new(advice: impl Into<String>) -> Self {
        Self { advice: advice.into(), detail: String::new() }
    }

    fn because(self, error: &(dyn std::error::Error + 'static)) -> Self {
        let causes = std::iter::successors(Some(error), |error| error.source()).map(ToString::to_string);
        Self { detail: causes.collect::<Vec<_>>().join(": "), ..self }
    }

    fn of_model(key: &str, error: ModelError) -> Self {
        Self::new(format!("the model of {key} cannot be used: {error}"))
    }

    pub(crate) fn of_store(error: &autorag_store::StoreError) -> Self {
        Self::new(error.advice()).because(error)
    }

    pub(crate) fn nothing_embedded() -> Self {
        Self::new("nothing has vectors of this model yet; run `autorag-host refresh`, or set \"semantic\": false")
    }

    pub(crate) fn other_dimension() -> Self {
        Self::new(
            "the server's vectors differ in length from the stored ones; set minSync.embedder.id or dimension to its \
             new model's, and refresh",
        )
    }

    pub(crate) fn diagnostic(&self, severity: Severity, consequence: &str) -> Diagnostic {
        Diagnostic::new(Code::SemanticUnavailable, severity, format!("{consequence}: {}", self.advice))
    }
}

/// The models of one config.
pub(crate) struct Models {
    pub settings: Retrieval,
    identity: Mutex<Option<u64>>,
    encoder: Mutex<Option<Arc<Encoder>>>,
    reranker: Mutex<Option<Arc<Reranker>>>,
    last_failure: Mutex<Option<(Instant, Trouble)>>,
    has_told_of_fallback: AtomicBool,
}

/// What makes vectors.
enum Encoder {
    Local(Box<autorag_semantic::Embedder>),
    Remote(Box<Client>),
}

impl Models {
    pub(crate) fn new(mut settings: Retrieval) -> Self {
        let is_off = |value: String| ["off", "0", "false"].contains(&value.to_lowercase().as_str());
        if cfg!(test) || std::env::var("AUTORAG_SEMANTIC").is_ok_and(is_off) {
            settings.semantic = None;
        }
        let (identity, encoder, reranker, last_failure, has_told_of_fallback) = Default::default();
        Self { settings, identity, encoder, reranker, last_failure, has_told_of_fallback }
    }

    /// The variable that holds the embedding server's key.
    pub(crate) fn key_variable(&self) -> Option<String> {
        match &self.settings.semantic.as_ref()?.embedder {
            Embedder::Endpoint(endpoint) => endpoint.api_key_env.clone(),
            Embedder::Local(_) => None,
        }
    }

    /// After this, the next fallback is news again.
    pub(crate) fn note_recovery(&self) {
        self.has_told_of_fallback.store(false, Ordering::Relaxed);
    }

    /// True only the first time.
    pub(crate) fn should_tell_of_fallback(&self) -> bool {
        !self.has_told_of_fallback.swap(true, Ordering::Relaxed)
    }

    /// A number that is the same whenever the vectors would be. It loads no model.
    pub(crate) fn identity(&self, semantic: &Semantic) -> Result<u64, Trouble> {
        let mut known = self.identity.lock();
        if let Some(identity) = *known {
            return Ok(identity);
        }
        let model = match &semantic.embedder {
            Embedder::Local(source) => autorag_semantic::fingerprint(&folder_of(source, &OPTIONAL_FILES)?)
                .map_err(|error| Trouble::of_model("semantic.model", error))?
                .to_string(),
            Embedder::Endpoint(endpoint) => format!("{}\0{}", endpoint.model, endpoint.dimension.unwrap_or(0)),
        };
        Ok(*known.insert(xxhash_rust::xxh3::xxh3_64(format!("{model}\0{}", semantic.passage_prefix).as_bytes())))
    }

    /// A query's vector. Loading a model uses rayon under a lock, so this must not be called from one of its threads.
    pub(crate) fn embed_query(&self, semantic: &Semantic, query: &str) -> Result<Vec<f32>, Trouble> {
        if let Some((_, trouble)) = self.last_failure.lock().as_ref().filter(|(at, _)| at.elapsed() < REST) {
            return Err(trouble.clone());
        }
        let vector = self.encoder(semantic).and_then(|encoder| match &*encoder {
            Encoder::Local(model) => model
                .embed(&semantic.query_prefix, query)
                .map(Ok)
                .map_err(|error| Trouble::of_model("semantic.model", error)),
            Encoder::Remote(client) => client.embed_query(&semantic.query_prefix, query),
        });
        vector.inspect_err(|trouble| *self.last_failure.lock() = Some((Instant::now(), trouble.clone())))?
    }

    fn encoder(&self, semantic: &Semantic) -> Result<Arc<Encoder>, Trouble> {
        load_once(&self.encoder, || match &semantic.embedder {
            Embedder::Local(source) => {
                autorag_semantic::Embedder::load(&folder_of(source, &OPTIONAL_FILES)?, self.precision())
                    .map(|model| Encoder::Local(Box::new(model)))
                    .map_err(|error| Trouble::of_model("semantic.model", error))
            }
            Embedder::Endpoint(endpoint) => {
                Client::new(endpoint.clone()).map(|client| Encoder::Remote(Box::new(client)))
            }
        })
    }

    pub(crate) fn reranker(&self) -> Result<Arc<Reranker>, Trouble> {
        load_once(&self.reranker, || {
            let folder = folder_of(&self.settings.rerank.model, &[])
                .map_err(|_| Trouble::new("its model is not downloaded; run `autorag-host search --rerank` once"))?;
            Reranker::load(&folder, self.precision()).map_err(|error| Trouble::of_model("rerank.model", error))
        })
    }

    fn precision(&self) -> Precision {
        if self.settings.full_precision { Precision::Float } else { Precision::Int8 }
    }
}

/// A failure is not kept, so a process that stays up finds a model that arrives later.
fn load_once<T>(place: &Mutex<Option<Arc<T>>>, load: impl FnOnce() -> Result<T, Trouble>) -> Result<Arc<T>, Trouble> {
    let mut place = place.lock();
    match &*place {
        Some(loaded) => Ok(Arc::clone(loaded)),
        None => Ok(Arc::clone(place.insert(Arc::new(load()?)))),
    }
}

fn folder_of(source: &ModelSource, optional: &[&str]) -> Result<PathBuf, Trouble> {
    match source {
        ModelSource::Folder(folder) => Ok(folder.clone()),
        ModelSource::Hub(name) => hub::cached(name, optional).ok_or_else(|| {
            Trouble::new("the model is not downloaded; run `autorag-host refresh`, or set \"semantic\": false")
        }),
    }
}

/// Waits for a request. The runtime is never dropped, since an engine may be dropped inside someone else's.
fn wait<T>(request: impl Future<Output = Result<T, Trouble>>) -> Result<T, Trouble> {
    static RUNTIME: LazyLock<std::io::Result<tokio::runtime::Runtime>> =
        LazyLock::new(|| tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build());
    RUNTIME.as_ref().map_err(|error| Trouble::new("no thread could be started").because(error))?.block_on(request)
}
