//! A JSON API that the host itself calls, such as a model's.

use std::time::{Duration, Instant};

use autorag_model::loopback::is_loopback;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue, RETRY_AFTER};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use crate::{Transient, causes, client_builder, read_body, retry::TICK, runtime};

const MAX_ANSWER_BYTES: usize = 64 << 20;
const MAX_DETAIL_CHARS: usize = 600;

/// One address that the operator has configured. No redirect is followed, and loopback never goes through a proxy, so
/// what is sent to a local server stays on this computer. Its calls block.
#[derive(Clone)]
pub struct Endpoint {
    url: Url,
    headers: HeaderMap,
    client: reqwest::Client,
}

/// Why a call has no answer. The text is for the operator, and holds no header that was sent.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EndpointError {
    /// The connection failed.
    #[error("{0}")]
    Unreachable(String),
    /// The deadline passed.
    #[error("no answer came in time")]
    TimedOut,
    /// The caller gave up.
    #[error("the call was cancelled")]
    Cancelled,
    /// The server refused.
    #[error("HTTP {status}: {detail}")]
    Status {
        /// Its status.
        status: u16,
        /// The wait that it asked for.
        retry_after: Option<Duration>,
        /// The start of its body.
        detail: String,
    },
    /// The answer is too large.
    #[error("the answer is over {} MiB", MAX_ANSWER_BYTES >> 20)]
    TooLarge,
    /// The answer is not JSON, or has another form.
    #[error("the answer is not the JSON that was expected")]
    NotJson,
}

impl Transient for EndpointError {
    fn is_transient(&self) -> bool {
        matches!(self, Self::Unreachable(_) | Self::TimedOut | Self::Status { status: 408 | 429 | 500.., .. })
    }

    fn retry_after(&self) -> Option<Duration> {
        if let Self::Status { retry_after, .. } = self { *retry_after } else { None }
    }
}

impl Endpoint {
    /// `headers` go with each call. The error says what is wrong.
    pub fn new(url: &str, headers: Vec<(&'static str, String)>) -> Result<Self, String> {
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or("give an address that starts with http:// or https://")?;
        let mut sent = HeaderMap::new();
        for (name, value) in headers {
            let mut value =
                HeaderValue::try_from(value.trim()).map_err(|_| "its key holds a character that no key has")?;
            value.set_sensitive(true);
            sent.insert(name, value);
        }
        let builder = client_builder();
        let builder = if url.host_str().is_some_and(is_loopback) { builder.no_proxy() } else { builder };
        let builder = builder.connect_timeout(Duration::from_secs(15)).redirect(reqwest::redirect::Policy::none());
        let client = builder.build().map_err(|error| causes(&error))?;
        Ok(Self { url, headers: sent, client })
    }

    /// Whether it is on this computer.
    pub fn is_loopback(&self) -> bool {
        self.url.host_str().is_some_and(is_loopback)
    }

    /// Another path of the same server, relative to this one.
    pub fn join(&self, path: &str) -> Self {
        Self { url: self.url.join(path).unwrap_or_else(|_| self.url.clone()), ..self.clone() }
    }

    /// One POST of `body`, or without one a GET. Cancelling closes the connection, which stops a model's writing.
    pub fn call<T: DeserializeOwned>(
        &self,
        body: Option<&Value>,
        deadline: Instant,
        is_cancelled: &dyn Fn() -> bool,
    ) -> Result<T, EndpointError> {
        let cancellation = async {
            while !is_cancelled() {
                tokio::time::sleep(TICK).await;
            }
        };
        runtime().block_on(async {
            tokio::select! {
                biased;
                () = cancellation => Err(EndpointError::Cancelled),
                answer = self.send(body, deadline) => answer,
            }
        })
    }

    async fn send<T: DeserializeOwned>(&self, body: Option<&Value>, deadline: Instant) -> Result<T, EndpointError> {
        let failed = |error: reqwest::Error| match error.is_timeout() && !error.is_connect() {
            true => EndpointError::TimedOut,
            false => EndpointError::Unreachable(causes(&error.without_url())),
        };
        let request = match body {
            Some(body) => {
                self.client.post(self.url.clone()).header(CONTENT_TYPE, "application/json").body(body.to_string())
            }
            None => self.client.get(self.url.clone()),
        };
        let request = request.headers(self.headers.clone());
        let answer =
            request.timeout(deadline.saturating_duration_since(Instant::now())).send().await.map_err(failed)?;
        let status = answer.status();
        let seconds = answer.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
        let bytes =
            read_body(answer, |size| size <= MAX_ANSWER_BYTES).await.map_err(failed)?.ok_or(EndpointError::TooLarge)?;
        if status.is_success() {
            return serde_json::from_slice(&bytes).map_err(|_| EndpointError::NotJson);
        }
        let secrets = self.headers.values().filter_map(|value| value.to_str().ok()?.split(' ').next_back());
        let blank = |text: String, secret: &str| text.replace(secret, "[redacted]");
        let detail =
            secrets.filter(|secret| !secret.is_empty()).fold(String::from_utf8_lossy(&bytes).into_owned(), blank);
        let detail = detail.chars().take(MAX_DETAIL_CHARS).collect();
        Err(EndpointError::Status { status: status.as_u16(), retry_after: seconds.map(Duration::from_secs), detail })
    }
}
