//! From the keys as they are written to checked values.

use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use super::{
    Embedder, Endpoint, ModelSource, Rerank, Retrieval, Semantic,
    entries::{Bm25Entry, EmbedderEntry, MinSyncEntry, RerankEntry, SemanticEntry},
};
use crate::{
    config::{ConfigError, Paths, json},
    diagnostic::{Code, Diagnostic, Severity},
};

const DEFAULT_EMBEDDER: &str = "ibm-granite/granite-embedding-107m-multilingual";
const DEFAULT_RERANKER: &str = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1";

impl Retrieval {
    /// Reads the keys of a whole config, and adds to `doubts` what it does not follow.
    pub(crate) fn read(config: &Value, paths: &Paths, doubts: &mut Vec<Diagnostic>) -> Result<Self, ConfigError> {
        let bm25: Bm25Entry = switch(config, "bm25")?;
        let semantic: SemanticEntry = switch(config, "semantic")?;
        let min_sync: MinSyncEntry = switch(config, "minSync")?;
        let rerank: RerankEntry = switch(config, "rerank")?;
        let full_precision = semantic.full_precision;
        let is_semantic = semantic.enabled.or(min_sync.enabled) != Some(false);
        let semantic = is_semantic.then(|| read_semantic(semantic, min_sync.embedder, paths, doubts)).transpose()?;
        let rerank = Rerank {
            enabled: rerank.enabled.unwrap_or(config["rerank"].is_object()),
            model: model_source("rerank.model", rerank.model.as_deref().unwrap_or(DEFAULT_RERANKER), paths)?,
            candidates: positive("rerank.candidates", rerank.candidates.unwrap_or(20))?,
            budget: milliseconds("rerank.budgetMs", rerank.budget_ms.unwrap_or(2000))?,
        };
        Ok(Self { bm25: bm25.enabled != Some(false), semantic, full_precision, rerank })
    }
}

fn switch<T: DeserializeOwned + Default>(config: &Value, key: &str) -> Result<T, ConfigError> {
    match &config[key] {
        Value::Null => Ok(T::default()),
        Value::Bool(enabled) => json::typed(&serde_json::json!({"enabled": enabled}), key),
        settings => json::typed(settings, key),
    }
}

fn read_semantic(
    entry: SemanticEntry,
    server: EmbedderEntry,
    paths: &Paths,
    doubts: &mut Vec<Diagnostic>,
) -> Result<Semantic, ConfigError> {
    let embedder = match (&server.base_url, &entry.model) {
        (Some(_), Some(_)) => {
            return Err(ConfigError::at("semantic.model", "minSync.embedder names a server too; remove one of them"));
        }
        (Some(base), None) => Embedder::Endpoint(read_endpoint(base, &server)?),
        (None, model) => {
            if server.id.is_some() {
                let message = "minSync.embedder.id is not used without baseUrl; add that, or name a model for this \
                               process in semantic.model";
                doubts.push(Diagnostic::new(Code::ConfigUnsupported, Severity::Warning, message));
            }
            Embedder::Local(model_source("semantic.model", model.as_deref().unwrap_or(DEFAULT_EMBEDDER), paths)?)
        }
    };
    let weight = entry.weight.unwrap_or(0.4);
    if !(0.0..=1.0).contains(&weight) {
        return Err(ConfigError::at("semantic.weight", "give a number from 0 to 1"));
    }
    let server = if server.base_url.is_some() { server } else { EmbedderEntry::default() };
    Ok(Semantic {
        embedder,
        query_prefix: entry.query_prefix.or(server.query_prefix).unwrap_or_default(),
        passage_prefix: entry.passage_prefix.or(server.passage_prefix).unwrap_or_default(),
        fusion: entry.fusion,
        weight,
    })
}

fn read_endpoint(base: &str, entry: &EmbedderEntry) -> Result<Endpoint, ConfigError> {
    let place = |key: &str| format!("minSync.embedder.{key}");
    let url = Url::parse(base).ok().filter(|url| matches!(url.scheme(), "http" | "https") && url.password().is_none());
    let advice = "give an http or https address without a password, such as http://localhost:11434/v1";
    let mut url = url.ok_or_else(|| ConfigError::at(place("baseUrl"), advice))?;
    let folder = url.path().trim_end_matches('/').trim_end_matches("/embeddings");
    url.set_path(&format!("{}/embeddings", if url.path() == "/" { "/v1" } else { folder }));
    let id = entry.id.as_deref().filter(|id| !id.is_empty());
    let id = id.ok_or_else(|| ConfigError::at(place("id"), "give the server's name for the model"))?;
    let is_variable = |name: &String| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if !entry.api_key_env.iter().all(is_variable) {
        return Err(ConfigError::at(place("apiKeyEnv"), "give the name of an environment variable, not the key"));
    }
    Ok(Endpoint {
        url,
        model: id.trim_start_matches("openai:").trim_start_matches("tei:").to_owned(),
        api_key_env: entry.api_key_env.clone(),
        dimension: entry.dimension.map(|size| positive(&place("dimension"), size)).transpose()?,
        timeout: milliseconds(&place("timeoutMs"), entry.timeout_ms.unwrap_or(60_000))?,
        batch_size: positive(&place("batchSize"), entry.batch_size.unwrap_or(64))?,
        max_retries: entry.max_retries.unwrap_or(3),
        max_concurrent: positive(&place("maxConcurrent"), entry.max_concurrent.unwrap_or(2))?,
    })
}

fn model_source(key: &str, written: &str, paths: &Paths) -> Result<ModelSource, ConfigError> {
    if written.starts_with(['.', '~', '/']) || std::path::Path::new(written).is_absolute() {
        return Ok(ModelSource::Folder(paths.resolve(written)));
    }
    let is_name = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphanumeric())
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    match written.split_once('/') {
        Some((owner, name)) if is_name(owner) && is_name(name) => Ok(ModelSource::Hub(written.to_owned())),
        _ => Err(ConfigError::at(key, "give `owner/name` on Hugging Face, or a folder such as ./model")),
    }
}

fn positive(key: &str, number: usize) -> Result<usize, ConfigError> {
    if (1..=u32::MAX as usize).contains(&number) {
        return Ok(number);
    }
    Err(ConfigError::at(key, format!("give a number from 1 to {}", u32::MAX)))
}

fn milliseconds(key: &str, number: usize) -> Result<Duration, ConfigError> {
    positive(key, number).map(|number| Duration::from_millis(number as u64))
}
