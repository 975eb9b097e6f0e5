//! Models in Hugging Face's layout, run on rten's kernels.

mod encoder;
mod linear;
mod tokens;
mod unigram;
mod weights;

use std::{
    fs, io,
    path::Path,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

pub use linear::Precision;
use rayon::prelude::*;
use serde_json::Value;

use self::{
    encoder::{Encoder, Rows},
    linear::Linear,
    tokens::Tokens,
    weights::Weights,
};
use crate::simd::normalise;

const CONFIG: &str = "config.json";
const TOKENIZER: &str = "tokenizer.json";
const WEIGHTS: &str = "model.safetensors";
const MODULES: &str = "modules.json";
const POOLING: &str = "1_Pooling/config.json";
const SENTENCE_CONFIG: &str = "sentence_bert_config.json";

/// The files that every model has.
pub const REQUIRED_FILES: [&str; 3] = [CONFIG, TOKENIZER, WEIGHTS];

/// The files by which sentence-transformers says how to use a model.
pub const OPTIONAL_FILES: [&str; 3] = [MODULES, POOLING, SENTENCE_CONFIG];

/// Why a model cannot be used. It names files within the model's folder, and never the folder.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct InferenceError(String);

impl InferenceError {
    fn of(file: &str, problem: impl std::fmt::Display) -> Self {
        Self(format!("its {file} {problem}"))
    }

    fn unreadable(file: &str, error: &io::Error) -> Self {
        Self::of(file, format_args!("cannot be read ({})", error.kind()))
    }

    fn failed(error: impl std::fmt::Display) -> Self {
        Self(format!("it cannot be run: {error}"))
    }
}

type Result<T> = std::result::Result<T, InferenceError>;

/// Tells one model from another wherever it lies, by reading very little of it.
pub fn fingerprint(folder: &Path) -> Result<u64> {
    let mut hash = xxhash_rust::xxh3::Xxh3::new();
    for file in [CONFIG, POOLING, SENTENCE_CONFIG] {
        hash.update(read_json(folder, file)?.to_string().as_bytes());
    }
    weights::map(folder)?.rchunks(4 << 20).for_each(|stretch| hash.update(&stretch[..stretch.len().min(256)]));
    Ok(hash.digest())
}

/// A file's JSON, which for an optional file that is absent is null.
fn read_json(folder: &Path, file: &str) -> Result<Value> {
    match fs::read(folder.join(file)) {
        Ok(bytes) => serde_json::from_slice(&bytes).map_err(|_| InferenceError::of(file, "is not JSON")),
        Err(error) if error.kind() == io::ErrorKind::NotFound && OPTIONAL_FILES.contains(&file) => Ok(Value::Null),
        Err(error) => Err(InferenceError::unreadable(file, &error)),
    }
}

fn load(folder: &Path, precision: Precision) -> Result<(Encoder, Tokens)> {
    let config = read_json(folder, CONFIG)?;
    let (encoder, tokens) =
        rayon::join(|| Encoder::load(&config, Weights::open(folder)?, precision), || Tokens::load(folder));
    Ok((encoder?, tokens?))
}

/// Turns text into a vector of length 1.
pub struct Embedder {
    encoder: Encoder,
    tokens: Tokens,
    /// The first token's state is the text's, or the mean of all.
    pooled: Rows,
    max_tokens: usize,
}

impl Embedder {
    /// Loads a sentence-transformers model.
    pub fn load(folder: &Path, precision: Precision) -> Result<Self> {
        let is_known = |module: &Value| {
            let kind = module["type"].as_str().unwrap_or_default();
            [".Transformer", ".Pooling", ".Normalize"].iter().any(|known| kind.ends_with(known))
        };
        if !read_json(folder, MODULES)?.as_array().into_iter().flatten().all(is_known) {
            return Err(InferenceError::of(MODULES, "has a module other than Transformer, Pooling and Normalize"));
        }
        let pooling = read_json(folder, POOLING)?;
        let pooled = if pooling["pooling_mode_cls_token"] == true || pooling["pooling_mode"] == "cls" {
            Rows::First
        } else if pooling["pooling_mode_mean_tokens"] == true || pooling["pooling_mode"] == "mean" || pooling.is_null()
        {
            Rows::All
        } else {
            return Err(InferenceError::of(POOLING, "asks for neither mean nor CLS pooling"));
        };
        let (encoder, tokens) = load(folder, precision)?;
        let trained = read_json(folder, SENTENCE_CONFIG)?["max_seq_length"].as_u64().unwrap_or(u64::MAX);
        Ok(Self { max_tokens: trained.min(encoder.max_tokens() as u64) as usize, encoder, tokens, pooled })
    }

    /// Embeds the texts side by side, each after `prefix`.
    pub fn embed_all(&self, prefix: &str, texts: &[String]) -> Vec<Result<Vec<f32>>> {
        let next = AtomicUsize::new(0);
        let take_turns = || -> Vec<_> {
            let turns = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
            turns.map_while(|at| Some((at, self.embed(prefix, texts.get(at)?)))).collect()
        };
        // Inside a pool of one, rten does not split each product among threads that have texts of their own.
        let alone = |_| match rayon::ThreadPoolBuilder::new().num_threads(1).build() {
            Ok(pool) => pool.install(take_turns),
            Err(_) => take_turns(),
        };
        let mut vectors: Vec<_> = (0..rayon::current_num_threads()).into_par_iter().flat_map_iter(alone).collect();
        vectors.sort_by_key(|(at, _)| *at);
        vectors.into_iter().map(|(_, vector)| vector).collect()
    }

    /// Embeds all of a text. One that is too long for the model is the mean of its windows, weighted by their length.
    pub fn embed(&self, prefix: &str, text: &str) -> Result<Vec<f32>> {
        let mut prefix = self.tokens.split(prefix)?;
        prefix.truncate(self.max_tokens / 2);
        let room = self.max_tokens.saturating_sub(self.tokens.frame(&prefix, None)?.len()).max(1);
        let mut sum = vec![0.0; self.encoder.width()];
        for window in self.tokens.split(text)?.chunks(room) {
            let states = self.encoder.run(&self.tokens.frame(&[&prefix, window].concat(), None)?, self.pooled)?;
            let mut pooled = vec![0.0; sum.len()];
            for state in states.chunks_exact(sum.len()) {
                pooled.iter_mut().zip(state).for_each(|(total, value)| *total += value);
            }
            normalise(&mut pooled);
            sum.iter_mut().zip(pooled).for_each(|(total, value)| *total += value * window.len() as f32);
        }
        normalise(&mut sum);
        Ok(sum)
    }
}

/// A cross-encoder, which reads a query and a text together.
pub struct Reranker {
    encoder: Encoder,
    tokens: Tokens,
    pooler: Linear,
    classifier: Linear,
}

impl Reranker {
    /// Loads a sequence classifier with one label.
    pub fn load(folder: &Path, precision: Precision) -> Result<Self> {
        let (encoder, tokens) = load(folder, precision)?;
        let (weights, width) = (encoder.weights(), encoder.width());
        let head = |[pooler, classifier]: [&str; 2]| -> Result<_> {
            let linear = |name, outputs| Linear::load(weights, name, [outputs, width], Precision::Float);
            Ok((linear(pooler, width)?, linear(classifier, 1)?))
        };
        let (pooler, classifier) = head(["pooler.dense", "classifier"])
            .or_else(|_| head(["classifier.dense", "classifier.out_proj"]))
            .map_err(|_| InferenceError("it is not a cross-encoder with one label".to_owned()))?;
        Ok(Self { encoder, tokens, pooler, classifier })
    }

    /// How well the start of `text`, as much as the model reads, answers `query`, as a logit.
    pub fn score(&self, query: &str, text: &str) -> Result<f32> {
        let (mut query, mut text) = (self.tokens.split(query)?, self.tokens.split(text)?);
        query.truncate(self.encoder.max_tokens() / 2);
        text.truncate(self.encoder.max_tokens().saturating_sub(self.tokens.frame(&query, Some(&[]))?.len()));
        let state = self.encoder.run(&self.tokens.frame(&query, Some(&text))?, Rows::First)?;
        let pooled: Vec<f32> = self.pooler.apply(&state)?.into_iter().map(f32::tanh).collect();
        Ok(self.classifier.apply(&pooled)?[0])
    }
}
