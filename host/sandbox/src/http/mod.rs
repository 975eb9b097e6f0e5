//! HTTP for connectors. Each hop is checked against the grant, paced, sent with its own credential, and retried.

mod address;
mod network;
mod pace;
mod rules;
mod secret;
mod secret_forms;
#[cfg(test)]
mod tests;

use std::{
    pin::Pin,
    sync::{Arc, OnceLock},
    time::Duration,
};

pub(crate) use address::{check_literal, is_public};
use autorag_model::{
    config::{ConfigError, InstanceConfig, Paths},
    manifest::Manifest,
    sync::{ErrorKind, Reason, SourceError},
};
use autorag_net::backoff;
pub use network::Network;
pub use secret::{Secret, SecretSource};
use serde_json::Value;
use url::Url;

pub(crate) use self::secret::TokenSource;
use self::{
    pace::Pacer,
    rules::{Rule, Rules},
};
use crate::{Reservation, Wrap};

const MAX_REDIRECTS: usize = 10;
const FIRST_WAIT: Duration = Duration::from_millis(500);

/// How many of one instance's requests are on the wire at once.
const MAX_IN_FLIGHT: usize = 16;

/// A request as a connector makes it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Request {
    /// The method.
    pub method: String,
    /// The URL.
    pub url: String,
    /// The connector's own headers.
    pub headers: Vec<(String, String)>,
    /// The body.
    pub body: Option<Vec<u8>>,
}

/// A whole answer.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Response {
    /// The status code.
    pub status: u16,
    /// Where it came from, after redirects.
    pub url: String,
    /// Whether there were redirects and all of them were permanent.
    pub moved_permanently: bool,
    /// The headers, with names in lower case.
    pub headers: Vec<(String, String)>,
    /// The body, decompressed.
    pub body: Vec<u8>,
}

impl Response {
    /// The first header of that name, which is in lower case.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(key, _)| key == name).map(|(_, value)| value.trim())
    }
}

/// One request that has passed the grant, to one URL.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Hop<'a> {
    /// The request. Its `url` is this hop's, in normal form.
    pub request: &'a Request,
    /// That URL, parsed.
    pub url: &'a Url,
    /// What the real network attaches. It is not in the request, so a recording cannot hold it.
    pub secret: Option<&'a Secret>,
    /// Whether the config names the origin, so that it may be a loopback or private one.
    pub may_be_private: bool,
    /// The largest answer.
    pub max_bytes: usize,
    /// What the answer is charged to as it arrives.
    pub share: &'a Reservation,
}

/// What a [`Transport`] returns.
pub type Pending<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// Carries single hops: the real [`Network`], or a recording of it.
pub trait Transport: Send + Sync {
    /// Sends one request, and follows no redirect.
    fn send<'a>(&'a self, hop: Hop<'a>) -> Pending<'a, Result<Response, SourceError>>;

    /// Waits out a backoff or a rate limit. A recording need not.
    fn sleep(&self, duration: Duration) -> Pending<'_, ()> {
        Box::pin(tokio::time::sleep(duration))
    }
}

/// The requests that one instance may make. All of its partitions share it, and so are paced together.
pub struct HttpGrant {
    rules: Rules,
    transport: Arc<dyn Transport>,
    pacer: Pacer,
    in_flight: tokio::sync::Semaphore,
    max_response_bytes: usize,
    /// The longest wait while someone is watching.
    patience: OnceLock<Duration>,
}

/// Tells the operator's display how long a request is held back.
type OnWait<'a> = &'a (dyn Fn(Duration) + Sync);

impl HttpGrant {
    /// Resolves the manifest's needs, and takes any `user:password@` out of the URLs in `config`.
    pub(crate) fn resolve(
        manifest: &Manifest,
        instance: &InstanceConfig,
        config: &mut Value,
        oauth: Option<&Arc<dyn TokenSource>>,
        max_response_bytes: usize,
        paths: &Paths,
        wrap: Option<&Wrap<dyn Transport>>,
    ) -> Result<Self, ConfigError> {
        let rules = Rules::resolve(manifest, instance, config, oauth, paths)?;
        // Without HTTP needs, `caFile` may be a key of the connector's own.
        let settings = if manifest.needs.http.is_empty() { &Value::Null } else { &*config };
        let network: Arc<dyn Transport> = Arc::new(Network::configured(instance, settings, paths)?);
        let transport = wrap.map_or(Arc::clone(&network), |wrap| wrap(network));
        Ok(Self {
            rules,
            transport,
            pacer: Pacer::default(),
            in_flight: tokio::sync::Semaphore::new(MAX_IN_FLIGHT),
            max_response_bytes,
            patience: OnceLock::new(),
        })
    }

    /// From now on a request fails rather than wait out a rate limit for longer than this. It serves a check.
    pub fn wait_at_most(&self, patience: Duration) {
        let _ = self.patience.set(patience);
    }

    /// Where each secret that the granted requests use comes from, and whether it was there.
    pub fn secrets(&self) -> &[SecretSource] {
        &self.rules.secrets
    }

    /// The base URLs, without credentials, in the manifest's order.
    pub fn base_urls(&self) -> impl Iterator<Item = &Url> {
        self.rules.bases()
    }

    /// Sends a request and follows its redirects.
    pub(crate) async fn fetch(
        &self,
        mut request: Request,
        share: &Reservation,
        on_wait: OnWait<'_>,
    ) -> Result<Response, SourceError> {
        let mut url = parse(&request.url, None)?;
        let mut all_permanent = true;
        for redirects in 0..=MAX_REDIRECTS {
            let rule = self.rules.admit(&request, &url).map_err(|refusal| match redirects {
                0 => refusal,
                // The server chose the target, so the connector has done nothing wrong.
                _ => SourceError::new(
                    ErrorKind::Permission,
                    Reason::Redirects,
                    format!("redirected to {}", url.origin().ascii_serialization()),
                ),
            })?;
            request.url = url.to_string();
            let response = self.exchange(rule, &request, &url, share, on_wait).await?;
            let Some(location) =
                response.header("location").filter(|_| matches!(response.status, 301..=303 | 307 | 308))
            else {
                return Ok(Response {
                    url: request.url,
                    moved_permanently: redirects > 0 && all_permanent,
                    ..response
                });
            };
            url = parse(location, Some(&url))?;
            all_permanent &= matches!(response.status, 301 | 308);
            if response.status == 303 || (response.status <= 302 && request.method == "POST") {
                (request.method, request.body) = ("GET".to_owned(), None);
            }
        }
        Err(SourceError::new(ErrorKind::Unavailable, Reason::Redirects, "over 10 redirects"))
    }

    pub(crate) fn throttle(&self, url: &str, duration: Duration) -> Result<(), SourceError> {
        let url = parse(url, None)?;
        let rule = self.rules.for_origin(&url)?;
        self.pacer.pause_origin(&url, duration);
        self.tolerates(rule, duration)
    }

    fn tolerates(&self, rule: &Rule, wait: Duration) -> Result<(), SourceError> {
        if self.patience.get().is_some_and(|patience| wait > *patience) {
            let detail = format!("asked to wait {} s", wait.as_secs());
            return Err(SourceError::new(ErrorKind::RateLimited, Reason::Busy, detail));
        }
        rule.tolerates(wait)
    }

    /// One hop, tried until it is answered or the rule's patience ends.
    async fn exchange(
        &self,
        rule: &Rule,
        request: &Request,
        url: &Url,
        share: &Reservation,
        on_wait: OnWait<'_>,
    ) -> Result<Response, SourceError> {
        let may_be_private = self.rules.config_names(url);
        check_literal(url, may_be_private)?;
        let hop = Hop {
            request,
            url,
            secret: rule.secret.as_deref(),
            may_be_private,
            max_bytes: self.max_response_bytes,
            share,
        };
        let may_repeat = rule.is_safe_to_repeat(&request.method);
        let (mut failures, mut refusals) = (0, 0);
        let mut front_of_line = None;
        loop {
            if let Some(line) = self.pacer.line(url).filter(|_| front_of_line.is_none()) {
                front_of_line = Some(line.lock_owned().await);
            }
            self.wait_for_turn(rule, url, on_wait).await?;
            if front_of_line.is_none() && self.pacer.line(url).is_some() {
                continue;
            }
            let outcome = {
                let _permit = self.in_flight.acquire().await;
                self.transport.send(hop).await
            };
            // A rate limit is the service's word that it did nothing, so any method may be sent again.
            if outcome
                .as_ref()
                .is_ok_and(|response| self.pacer.observe(rule, url, response, backoff(FIRST_WAIT, refusals + 1)))
            {
                refusals += 1;
                if refusals <= rule.retries.saturating_mul(3) {
                    continue;
                }
                return outcome;
            }
            front_of_line = None;
            let is_passing = match &outcome {
                Ok(response) => matches!(response.status, 408 | 500 | 502..=504 | 520..=529),
                Err(error) => {
                    error.kind == ErrorKind::Unavailable && error.reason.as_deref() != Some(Reason::Certificate.key())
                }
            };
            if !is_passing || !may_repeat || failures >= rule.retries {
                return outcome;
            }
            let pause = backoff(FIRST_WAIT, failures);
            on_wait(pause);
            self.transport.sleep(pause).await;
            failures += 1;
        }
    }

    async fn wait_for_turn(&self, rule: &Rule, url: &Url, on_wait: OnWait<'_>) -> Result<(), SourceError> {
        let mut served = None;
        loop {
            // Another partition may meet a rate limit while this one sleeps.
            while let Some(pause) = self.pacer.pause(url).filter(|pause| Some(pause.until) > served) {
                self.tolerates(rule, pause.remaining())?;
                on_wait(pause.remaining());
                self.transport.sleep(pause.remaining()).await;
                served = Some(pause.until);
            }
            if let Some(gap) = rule.gap {
                self.transport.sleep(self.pacer.reserve(url, gap)).await;
            }
            if self.pacer.pause(url).is_none_or(|pause| Some(pause.until) <= served) {
                return Ok(());
            }
        }
    }
}

fn parse(text: &str, base: Option<&Url>) -> Result<Url, SourceError> {
    let url = Url::options().base_url(base).parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut url =
        url.ok_or_else(|| SourceError::new(ErrorKind::InvalidData, Reason::BadUrl, "not an http or https URL"))?;
    // Credentials come from the config alone.
    let _ = (url.set_username(""), url.set_password(None));
    url.set_fragment(None);
    Ok(url)
}
