//! An OpenAI-compatible `embeddings` route.

use std::time::{Duration, Instant};

use autorag_model::config::{retrieval::Endpoint, secret_variable};
use autorag_net::{EndpointError, Retry};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde::Deserialize;

use crate::error::ModelError;

/// A search waits no longer than this for its vector, and then goes on without.
const QUERY_TIMEOUT: Duration = Duration::from_secs(10);
const FIRST_WAIT: Duration = Duration::from_millis(500);

pub(super) struct Client {
    pub settings: Endpoint,
    server: autorag_net::Endpoint,
}

#[derive(Deserialize)]
struct Answer {
    data: Vec<Item>,
}

#[derive(Deserialize)]
struct Item {
    index: Option<usize>,
    embedding: Numbers,
}

/// Not every server follows `encoding_format`.
#[derive(Deserialize)]
#[serde(untagged)]
enum Numbers {
    Base64(String),
    Plain(Vec<f32>),
}

impl Client {
    pub(super) fn new(settings: Endpoint) -> Result<Self, ModelError> {
        let key = settings.api_key_env.as_ref().map(|name| {
            let key = secret_variable(name).map(|key| key.trim().to_owned()).filter(|key| !key.is_empty());
            key.ok_or_else(|| ModelError::new(format!("set {name}, which minSync.embedder.apiKeyEnv names")))
        });
        let headers = Vec::from_iter(key.transpose()?.map(|key| ("authorization", format!("Bearer {key}"))));
        let server = autorag_net::Endpoint::new(settings.url.as_str(), headers)
            .map_err(|why| ModelError::new(format!("minSync.embedder cannot be used: {why}")))?;
        Ok(Self { settings, server })
    }

    /// The inner error is a refusal of this one text, which says nothing about other callers' queries.
    pub(super) fn embed_query(&self, prefix: &str, query: &str) -> Result<Result<Vec<f32>, ModelError>, ModelError> {
        match self.request(prefix, &[query], self.settings.timeout.min(QUERY_TIMEOUT)) {
            Ok(answer) => Ok(Ok(self.read(answer, 1)?.concat())),
            Err(error @ EndpointError::Status { status: 400 | 413 | 422, .. }) => Ok(Err(explain(error))),
            Err(error) => Err(explain(error)),
        }
    }

    /// Each text's vector, or `None` for one that the server refuses though it takes others.
    pub(super) fn embed(
        &self,
        prefix: &str,
        texts: &[String],
        is_cancelled: &(dyn Fn() -> bool + Sync),
    ) -> Result<Vec<Option<Vec<f32>>>, ModelError> {
        let send = |texts: &[String]| {
            let retry = Retry::new(FIRST_WAIT).at_most(self.settings.max_retries).unless(is_cancelled);
            retry.run(|| self.request(prefix, texts, self.settings.timeout))
        };
        match send(texts) {
            Ok(answer) => Ok(self.read(answer, texts.len())?.into_iter().map(Some).collect()),
            // Some servers answer 500 to a text that is too long for them.
            Err(EndpointError::Status { status: 400 | 413 | 422 | 500, .. }) if !is_cancelled() => {
                if texts.len() == 1 {
                    return self.read(send(&["hello".to_owned()]).map_err(explain)?, 1).map(|_| vec![None]);
                }
                let (front, back) = texts.split_at(texts.len() / 2);
                Ok([self.embed(prefix, front, is_cancelled)?, self.embed(prefix, back, is_cancelled)?].concat())
            }
            Err(error) => Err(explain(error)),
        }
    }

    fn request(&self, prefix: &str, texts: &[impl AsRef<str>], timeout: Duration) -> Result<Answer, EndpointError> {
        let input: Vec<String> = texts.iter().map(|text| format!("{prefix}{}", text.as_ref())).collect();
        let body = serde_json::json!({"model": self.settings.model, "input": input, "encoding_format": "base64"});
        self.server.call(Some(&body), Instant::now() + timeout, &|| false)
    }

    fn read(&self, Answer { mut data }: Answer, count: usize) -> Result<Vec<Vec<f32>>, ModelError> {
        data.sort_by_key(|item| item.index);
        let vectors: Option<Vec<Vec<f32>>> = data.into_iter().map(|item| item.embedding.decode()).collect();
        let vectors = vectors.filter(|vectors| vectors.len() == count).ok_or_else(malformed)?;
        match vectors.iter().find(|vector| self.settings.dimension.is_some_and(|wanted| wanted != vector.len())) {
            Some(odd) => Err(ModelError::new(format!(
                "the server's vectors have {} numbers; set minSync.embedder.dimension to that",
                odd.len()
            ))),
            None => Ok(vectors),
        }
    }
}

impl Numbers {
    fn decode(self) -> Option<Vec<f32>> {
        let numbers = match self {
            Self::Plain(numbers) => numbers,
            Self::Base64(text) => {
                BASE64_STANDARD.decode(text).ok()?.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect()
            }
        };
        (!numbers.is_empty() && numbers.iter().all(|number| number.is_finite())).then_some(numbers)
    }
}

fn malformed() -> ModelError {
    ModelError::new("the server's answer is not one vector a text; check minSync.embedder.baseUrl")
}

fn explain(error: EndpointError) -> ModelError {
    match error {
        EndpointError::Status { status, .. } => {
            let advice = match status {
                401 | 403 => "check the key that minSync.embedder.apiKeyEnv names",
                400 | 413 | 422 => "check minSync.embedder.id",
                408 | 429 | 500.. => "try again later",
                _ => "check minSync.embedder.baseUrl and id",
            };
            ModelError::new(format!("the embedding server answered HTTP {status}; {advice}"))
        }
        EndpointError::NotJson => malformed(),
        EndpointError::Cancelled => ModelError::new("embedding was stopped"),
        EndpointError::TooLarge => {
            ModelError::new(format!("{error}; check minSync.embedder.baseUrl, or lower its batchSize"))
        }
        EndpointError::Unreachable(_) | EndpointError::TimedOut => {
            let advice = "the server of minSync.embedder.baseUrl does not answer; see that it runs, or raise timeoutMs";
            ModelError::new(advice).because(&error)
        }
    }
}
