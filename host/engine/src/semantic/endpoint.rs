//! An OpenAI-compatible `embeddings` route.

use std::time::{Duration, Instant};

use autorag_model::config::{retrieval::Endpoint, secret_variable};
use autorag_sandbox::http::{self, EndpointError};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde::Deserialize;

use super::Trouble;

/// A search waits no longer than this for its vector, and then goes on without.
const QUERY_TIMEOUT: Duration = Duration::from_secs(10);
const LONGEST_WAIT: Duration = Duration::from_secs(60);

pub(super) struct Client {
    pub settings: Endpoint,
    server: http::Endpoint,
}

enum Failure {
    /// It may work later, perhaps after the wait that the server asked for.
    Passing(Trouble, Option<Duration>),
    /// It may work with other texts.
    Refused(Trouble),
    Lasting(Trouble),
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
    pub(super) fn new(settings: Endpoint) -> Result<Self, Trouble> {
        let key = settings.api_key_env.as_ref().map(|name| {
            let key = secret_variable(name).map(|key| key.trim().to_owned()).filter(|key| !key.is_empty());
            key.ok_or_else(|| Trouble::new(format!("set {name}, which minSync.embedder.apiKeyEnv names")))
        });
        let headers = Vec::from_iter(key.transpose()?.map(|key| ("authorization", format!("Bearer {key}"))));
        let server = http::Endpoint::new(settings.url.as_str(), headers)
            .map_err(|why| Trouble::new(format!("minSync.embedder cannot be used: {why}")))?;
        Ok(Self { settings, server })
    }

    /// The inner error is a refusal of this one text, which says nothing about other callers' queries.
    pub(super) fn embed_query(&self, prefix: &str, query: &str) -> Result<Result<Vec<f32>, Trouble>, Trouble> {
        match self.request(prefix, &[query.to_owned()], self.settings.timeout.min(QUERY_TIMEOUT)) {
            Ok(vectors) => Ok(Ok(vectors.concat())),
            Err(Failure::Refused(trouble)) => Ok(Err(trouble)),
            Err(failure) => Err(failure.into_trouble()),
        }
    }

    /// Each text's vector, or `None` for one that the server refuses though it takes others.
    pub(super) fn embed(
        &self,
        prefix: &str,
        texts: &[String],
        goes_on: &(dyn Fn() -> bool + Sync),
    ) -> Result<Vec<Option<Vec<f32>>>, Trouble> {
        match self.persist(prefix, texts, goes_on) {
            Ok(vectors) => Ok(vectors.into_iter().map(Some).collect()),
            Err(Failure::Refused(_)) if texts.len() > 1 => {
                let (front, back) = texts.split_at(texts.len() / 2);
                Ok([self.embed(prefix, front, goes_on)?, self.embed(prefix, back, goes_on)?].concat())
            }
            Err(Failure::Refused(_)) => {
                let probe = self.persist(prefix, &["hello".to_owned()], goes_on);
                probe.map(|_| vec![None]).map_err(Failure::into_trouble)
            }
            Err(failure) => Err(failure.into_trouble()),
        }
    }

    fn persist(&self, prefix: &str, texts: &[String], goes_on: &dyn Fn() -> bool) -> Result<Vec<Vec<f32>>, Failure> {
        let mut retries = 0..self.settings.max_retries;
        loop {
            let outcome = self.request(prefix, texts, self.settings.timeout);
            let (asked, retry) = match (&outcome, retries.next()) {
                (Err(Failure::Passing(_, asked)), Some(retry)) => (*asked, retry),
                // Some servers answer 500 to a text that is too long for them.
                (Err(Failure::Passing(trouble, _)), None) if trouble.detail == "HTTP 500" => {
                    return Err(Failure::Refused(trouble.clone()));
                }
                _ => return outcome,
            };
            let pause = asked.unwrap_or(Duration::from_millis(500 << retry.min(7))).min(LONGEST_WAIT);
            for _ in 0..pause.as_millis() / 100 {
                if !goes_on() {
                    return outcome;
                }
                std::thread::sleep(Duration::from_millis(100));
            }
        }
    }

    fn request(&self, prefix: &str, texts: &[String], timeout: Duration) -> Result<Vec<Vec<f32>>, Failure> {
        let input: Vec<String> = texts.iter().map(|text| format!("{prefix}{text}")).collect();
        let body = serde_json::json!({"model": self.settings.model, "input": input, "encoding_format": "base64"});
        let answer = self.server.post_json(&body, Instant::now() + timeout).map_err(Failure::of)?;
        self.read(answer, texts.len()).map_err(Failure::Lasting)
    }

    fn read(&self, Answer { mut data }: Answer, count: usize) -> Result<Vec<Vec<f32>>, Trouble> {
        data.sort_by_key(|item| item.index);
        let vectors: Option<Vec<Vec<f32>>> = data.into_iter().map(|item| item.embedding.decode()).collect();
        let vectors = vectors.filter(|vectors| vectors.len() == count).ok_or_else(malformed)?;
        match vectors.iter().find(|vector| self.settings.dimension.is_some_and(|wanted| wanted != vector.len())) {
            Some(odd) => Err(Trouble::new(format!(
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

fn malformed() -> Trouble {
    Trouble::new("the server's answer is not one vector a text; check minSync.embedder.baseUrl")
}

impl Failure {
    fn of(error: EndpointError) -> Self {
        let (status, pause) = match error {
            EndpointError::Status { status, retry_after, .. } => (status, retry_after),
            EndpointError::NotJson => return Self::Lasting(malformed()),
            EndpointError::TooLarge => {
                let advice = format!("{error}; check minSync.embedder.baseUrl, or lower its batchSize");
                return Self::Lasting(Trouble::new(advice));
            }
            _ => {
                let advice =
                    "the server of minSync.embedder.baseUrl does not answer; see that it runs, or raise timeoutMs";
                return Self::Passing(Trouble::new(advice).because(&error), None);
            }
        };
        let trouble = |advice: &str| Trouble {
            advice: format!("the embedding server answered HTTP {status}; {advice}"),
            detail: format!("HTTP {status}"),
        };
        match status {
            401 | 403 => Self::Lasting(trouble("check the key that minSync.embedder.apiKeyEnv names")),
            400 | 413 | 422 => Self::Refused(trouble("check minSync.embedder.id")),
            408 | 429 | 500.. => Self::Passing(trouble("try again later"), pause),
            _ => Self::Lasting(trouble("check minSync.embedder.baseUrl and id")),
        }
    }

    fn into_trouble(self) -> Trouble {
        let (Self::Passing(trouble, _) | Self::Refused(trouble) | Self::Lasting(trouble)) = self;
        trouble
    }
}
