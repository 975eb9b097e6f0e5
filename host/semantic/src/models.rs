//! The models of one config. Nothing is read or loaded until a search or a refresh needs it.

use std::{
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use autorag_model::config::retrieval::{Embedder, ModelSource, Retrieval, Semantic};
use parking_lot::Mutex;
use rayon::{ThreadPool, ThreadPoolBuilder, prelude::*};

use crate::{
    endpoint::Client,
    error::ModelError,
    hub,
    model::{self, OPTIONAL_FILES, Precision, Reranker},
    progress::EmbedWatcher,
};

/// Enough to keep a thread busy for about a second between two saves.
const TEXTS_PER_THREAD: usize = 24;
const MAX_REQUESTS_IN_FLIGHT: usize = 64;

/// How long searches leave an embedder alone after it failed, so that a dead server does not slow each of them.
const REST: Duration = Duration::from_secs(15);

/// Texts without meaning. What a query's vector has in common with theirs is what it has in common with anything.
const NOISE: [&str; 2] = ["kzvtrw", "xfgh hjkq"];

/// The models of one config.
pub struct Models {
    /// The config's settings, with semantic search off if `AUTORAG_SEMANTIC` says so.
    pub settings: Retrieval,
    identity: Mutex<Option<u64>>,
    embedder: Mutex<Option<Arc<Loaded>>>,
    reranker: Mutex<Option<Arc<Reranker>>>,
    noise: Mutex<Option<Arc<Vec<Vec<f32>>>>>,
    last_failure: Mutex<Option<(Instant, ModelError)>>,
    has_told_of_fallback: AtomicBool,
}

/// What makes vectors.
enum Loaded {
    Local(Box<model::Embedder>),
    Remote(Box<Client>),
}

impl Models {
    /// Loads nothing yet.
    pub fn new(mut settings: Retrieval) -> Self {
        let is_off = |value: String| ["off", "0", "false"].contains(&value.to_lowercase().as_str());
        if std::env::var("AUTORAG_SEMANTIC").is_ok_and(is_off) {
            settings.semantic = None;
        }
        let (identity, embedder, reranker, noise, last_failure, has_told_of_fallback) = Default::default();
        Self { settings, identity, embedder, reranker, noise, last_failure, has_told_of_fallback }
    }

    /// The variable that holds the embedding server's key.
    pub fn key_variable(&self) -> Option<String> {
        match &self.settings.semantic.as_ref()?.embedder {
            Embedder::Endpoint(endpoint) => endpoint.api_key_env.clone(),
            Embedder::Local(_) => None,
        }
    }

    /// Notes that semantic search works, so that the next fallback is reported again.
    pub fn note_recovery(&self) {
        self.has_told_of_fallback.store(false, Ordering::Relaxed);
    }

    /// Whether to report a fallback to keywords, which is done once.
    pub fn should_tell_of_fallback(&self) -> bool {
        !self.has_told_of_fallback.swap(true, Ordering::Relaxed)
    }

    /// A number that is the same whenever the vectors would be. It loads no model.
    pub fn identity(&self, semantic: &Semantic) -> Result<u64, ModelError> {
        let mut known = self.identity.lock();
        if let Some(identity) = *known {
            return Ok(identity);
        }
        let model = match &semantic.embedder {
            Embedder::Local(source) => model::fingerprint(&folder_of(source, &OPTIONAL_FILES)?)
                .map_err(|error| ModelError::of_model("semantic.model", error))?
                .to_string(),
            Embedder::Endpoint(endpoint) => format!("{}\0{}", endpoint.model, endpoint.dimension.unwrap_or(0)),
        };
        Ok(*known.insert(xxhash_rust::xxh3::xxh3_64(format!("{model}\0{}", semantic.passage_prefix).as_bytes())))
    }

    /// A query's vector. Loading a model uses rayon under a lock, so this must not be called from one of its threads.
    pub fn embed_query(&self, semantic: &Semantic, query: &str) -> Result<Vec<f32>, ModelError> {
        self.embed_one(semantic, &semantic.query_prefix, query)
    }

    /// The cosine that a query with this vector has with a text that means nothing.
    pub fn noise_level(&self, semantic: &Semantic, query: &[f32]) -> Result<f32, ModelError> {
        let embed = |text: &&str| self.embed_one(semantic, &semantic.passage_prefix, text);
        let noise = load_once(&self.noise, || NOISE.iter().map(embed).collect())?;
        let dot = |left: &[f32], right: &[f32]| left.iter().zip(right).map(|(left, right)| left * right).sum::<f32>();
        let cosine = |noise: &Vec<f32>| dot(noise, query) / (dot(noise, noise) * dot(query, query)).sqrt();
        Ok(noise.iter().map(cosine).fold(0.0, f32::max))
    }

    fn embed_one(&self, semantic: &Semantic, prefix: &str, text: &str) -> Result<Vec<f32>, ModelError> {
        if let Some((_, error)) = self.last_failure.lock().as_ref().filter(|(at, _)| at.elapsed() < REST) {
            return Err(error.clone());
        }
        let vector = self.embedder(semantic).and_then(|embedder| match &*embedder {
            Loaded::Local(model) => {
                model.embed(prefix, text).map(Ok).map_err(|error| ModelError::of_model("semantic.model", error))
            }
            Loaded::Remote(client) => client.embed_query(prefix, text),
        });
        vector.inspect_err(|error| *self.last_failure.lock() = Some((Instant::now(), error.clone())))?
    }

    fn embedder(&self, semantic: &Semantic) -> Result<Arc<Loaded>, ModelError> {
        load_once(&self.embedder, || match &semantic.embedder {
            Embedder::Local(source) => model::Embedder::load(&folder_of(source, &OPTIONAL_FILES)?, self.precision())
                .map(|model| Loaded::Local(Box::new(model)))
                .map_err(|error| ModelError::of_model("semantic.model", error)),
            Embedder::Endpoint(endpoint) => {
                Client::new(endpoint.clone()).map(|client| Loaded::Remote(Box::new(client)))
            }
        })
    }

    /// The cross-encoder, which a search never downloads.
    pub fn reranker(&self) -> Result<Arc<Reranker>, ModelError> {
        load_once(&self.reranker, || {
            let folder = folder_of(&self.settings.rerank.model, &[])
                .map_err(|_| ModelError::new("its model is not downloaded; run `autorag-host search --rerank` once"))?;
            Reranker::load(&folder, self.precision()).map_err(|error| ModelError::of_model("rerank.model", error))
        })
    }

    /// Downloads the embedding model, unless it is there already.
    pub fn fetch_embedder(&self, semantic: &Semantic, watch: EmbedWatcher<'_>) -> Result<(), ModelError> {
        let Embedder::Local(ModelSource::Hub(name)) = &semantic.embedder else { return Ok(()) };
        hub::fetch(name, &OPTIONAL_FILES, watch)
    }

    /// Downloads the cross-encoder, unless it is there already.
    pub fn fetch_reranker(&self, watch: EmbedWatcher<'_>) -> Result<(), ModelError> {
        let ModelSource::Hub(name) = &self.settings.rerank.model else { return Ok(()) };
        hub::fetch(name, &[], watch)
    }

    /// What embeds documents. In the `background` it uses half of the cores, and on Linux the lowest priority.
    pub fn encoder(&self, semantic: &Semantic, background: bool) -> Result<Encoder, ModelError> {
        let embedder = self.embedder(semantic)?;
        let (threads, texts) = match &*embedder {
            Loaded::Local(_) if background => (rayon::current_num_threads().div_ceil(2), TEXTS_PER_THREAD),
            Loaded::Local(_) => (rayon::current_num_threads(), TEXTS_PER_THREAD),
            Loaded::Remote(client) => {
                (client.settings.max_concurrent.min(MAX_REQUESTS_IN_FLIGHT), client.settings.batch_size)
            }
        };
        let mut builder = ThreadPoolBuilder::new().num_threads(threads);
        if background {
            builder = builder.start_handler(|_| autorag_platform::lower_thread_priority());
        }
        let pool = builder.build().map_err(|error| ModelError::new("no thread could be started").because(&error))?;
        let prefix = semantic.passage_prefix.clone();
        Ok(Encoder { embedder, prefix, pool, batch_size: threads.saturating_mul(texts) })
    }

    fn precision(&self) -> Precision {
        if self.settings.full_precision { Precision::Float } else { Precision::Int8 }
    }
}

/// Embeds documents on threads of its own, so that no search waits behind it.
pub struct Encoder {
    embedder: Arc<Loaded>,
    prefix: String,
    pool: ThreadPool,
    /// How many texts keep its threads busy.
    pub batch_size: usize,
}

impl Encoder {
    /// Each text's vector, or `None` for one that the model refuses.
    pub fn embed(
        &self,
        texts: &[String],
        is_cancelled: &(dyn Fn() -> bool + Sync),
    ) -> Result<Vec<Option<Vec<f32>>>, ModelError> {
        self.pool.install(|| match &*self.embedder {
            Loaded::Local(model) => Ok(model.embed_all(&self.prefix, texts).into_iter().map(Result::ok).collect()),
            Loaded::Remote(client) => {
                let requests = texts.par_chunks(client.settings.batch_size);
                let answers = requests.map(|texts| client.embed(&self.prefix, texts, is_cancelled));
                Ok(answers.collect::<Result<Vec<_>, _>>()?.concat())
            }
        })
    }
}

/// A failure is not kept, so a process that stays up finds a model that arrives later.
fn load_once<T>(
    place: &Mutex<Option<Arc<T>>>,
    load: impl FnOnce() -> Result<T, ModelError>,
) -> Result<Arc<T>, ModelError> {
    let mut place = place.lock();
    match &*place {
        Some(loaded) => Ok(Arc::clone(loaded)),
        None => Ok(Arc::clone(place.insert(Arc::new(load()?)))),
    }
}

fn folder_of(source: &ModelSource, optional: &[&str]) -> Result<PathBuf, ModelError> {
    match source {
        ModelSource::Folder(folder) => Ok(folder.clone()),
        ModelSource::Hub(name) => hub::cached(name, optional).ok_or_else(|| {
            ModelError::new("the model is not downloaded; run `autorag-host refresh`, or set \"semantic\": false")
        }),
    }
}
