//! HTTP to the cluster. Every request that the store makes is safe to repeat, so passing failures are tried again.

use std::{
    sync::{Arc, OnceLock, mpsc},
    time::{Duration, Instant},
};

use autorag_model::config::{ConfigError, StoreConfig, secret_variable};
use autorag_net::{Retry, Transient, causes, client_builder, runtime};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use parking_lot::Mutex;
use reqwest::{
    Certificate, Method,
    header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue},
};
use serde_json::{Value, json};
use url::Url;

use super::{ClusterError, ClusterErrorKind};

pub(super) type Result<T> = std::result::Result<T, ClusterError>;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// Someone is waiting for a read, so it is tried again for only this long.
const READ_PATIENCE: Duration = Duration::from_millis(500);

pub(super) struct Client {
    pub settings: StoreConfig,
    base: Url,
    /// It is built on first use, since loading the system's certificates is slow.
    http: OnceLock<reqwest::Client>,
    /// When a write last ran out of patience. Those that clean up after it do not each wait as long again.
    gave_up: Mutex<Option<Instant>>,
}

/// A request on its way.
pub(super) struct Pending(mpsc::Receiver<Result<Value>>);

/// The waits between the attempts at one request.
pub(super) struct Backoff<'a> {
    client: &'a Client,
    retry: Retry<'static>,
    is_write: bool,
}

impl Client {
    pub(super) fn new(settings: &StoreConfig) -> std::result::Result<Self, ConfigError> {
        let (base, http, gave_up) = (settings.address()?, OnceLock::new(), Mutex::default());
        Ok(Self { settings: settings.clone(), base, http, gave_up })
    }

    pub(super) fn control_index(&self) -> String {
        format!("{}-control", self.settings.index_prefix)
    }

    pub(super) fn read(&self, method: Method, path: &str, body: &Value) -> Result<Value> {
        self.backoff(false).retry(|| self.start(method.clone(), path, json_body(body)).wait())
    }

    pub(super) fn write(&self, method: Method, path: &str, body: &Value) -> Result<Value> {
        self.backoff(true).retry(|| self.start(method.clone(), path, json_body(body)).wait().and_then(whole))
    }

    /// The answer of all shards, or an error. The indices go in the body, as they may be too many for an address.
    pub(super) fn search(&self, indices: &[&str], body: &Value) -> Result<Value> {
        let header = json!({"index": indices, "allow_partial_search_results": false});
        self.backoff(false).retry(|| {
            let mut answers = self.start(Method::POST, "_msearch", format!("{header}\n{body}\n")).wait()?;
            match answers.pointer_mut("/responses/0").map(Value::take).unwrap_or_default() {
                answer if answer["hits"].is_object() => whole(answer),
                failure => Err(ClusterError::answered(failure["status"].as_u64().unwrap_or(0), &failure["error"])),
            }
        })
    }

    /// The documents with these ids in order, as they are this instant. One that does not exist is `None`.
    pub(super) fn get(&self, index: &str, ids: &[&str]) -> Result<Vec<Option<Value>>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        self.backoff(false).retry(|| {
            let path = format!("{index}/_mget?preference=_primary");
            let mut answer = self.start(Method::POST, &path, json!({"ids": ids}).to_string()).wait()?;
            let found = answer.get_mut("docs").and_then(Value::as_array_mut).filter(|found| found.len() == ids.len());
            let read = |document: &mut Value| match document["found"].as_bool() {
                Some(is_found) => Ok(is_found.then(|| document.take())),
                None => Err(ClusterError::answered(500, &document["error"])),
            };
            found
                .ok_or_else(|| ClusterError::new(ClusterErrorKind::Unexpected, "no list of documents"))?
                .iter_mut()
                .map(read)
                .collect()
        })
    }

    /// Creates an index, unless it exists.
    pub(super) fn create_index(&self, index: &str, mut definition: Value) -> Result<()> {
        match self.settings.replicas {
            Some(replicas) => definition["settings"]["number_of_replicas"] = replicas.into(),
            None => definition["settings"]["auto_expand_replicas"] = "0-1".into(),
        }
        ignoring(ClusterErrorKind::Conflict, self.write(Method::PUT, index, &definition))
    }

    pub(super) fn delete_index(&self, index: &str) -> Result<()> {
        ignoring(ClusterErrorKind::Missing, self.write(Method::DELETE, index, &Value::Null))
    }

    /// The names of the indices that start with `start`, also closed ones.
    pub(super) fn indices(&self, start: &str) -> Result<Vec<String>> {
        let answer = self.read(Method::GET, &format!("{start}*/_alias?expand_wildcards=open,closed"), &Value::Null)?;
        Ok(answer.as_object().into_iter().flat_map(|indices| indices.keys().cloned()).collect())
    }

    /// Makes all acknowledged writes searchable, on every copy.
    pub(super) fn refresh(&self, index: &str) -> Result<()> {
        self.write(Method::POST, &format!("{index}/_refresh"), &Value::Null).map(drop)
    }

    pub(super) fn delete_matching(&self, indices: &str, query: Value) -> Result<()> {
        let path = format!("{indices}/_delete_by_query?conflicts=proceed&refresh=true");
        self.write(Method::POST, &path, &json!({"query": query})).map(drop)
    }

    pub(super) fn backoff(&self, is_write: bool) -> Backoff<'_> {
        let is_patient = is_write && self.gave_up.lock().is_none_or(|then| then.elapsed() > self.timeout());
        let deadline = Instant::now() + if is_patient { self.timeout() } else { READ_PATIENCE };
        Backoff { client: self, retry: Retry::new(Duration::from_millis(50)).until(deadline), is_write }
    }

    /// Sends once, without waiting. The work is on a thread of its own, so any thread may wait for it, an async one too.
    pub(super) fn start(&self, method: Method, path: &str, body: String) -> Pending {
        let (sender, receiver) = mpsc::channel();
        match self.http() {
            Ok(http) => {
                let kind = if body.ends_with('\n') { "application/x-ndjson" } else { "application/json" };
                let url = format!("{}/{path}", self.base.as_str().trim_end_matches('/'));
                let mut request = http.request(method, url).header(CONTENT_TYPE, kind).body(body);
                // Rewriting an index takes as long as the index is large.
                if !path.contains("/_forcemerge") {
                    request = request.timeout(self.timeout());
                }
                runtime().spawn(async move { drop(sender.send(exchange(request).await)) });
            }
            Err(error) => drop(sender.send(Err(error))),
        }
        Pending(receiver)
    }

    fn timeout(&self) -> Duration {
        Duration::from_secs(self.settings.timeout_seconds.into())
    }

    fn http(&self) -> Result<&reqwest::Client> {
        if let Some(http) = self.http.get() {
            return Ok(http);
        }
        let unusable = |advice: String| ClusterError::new(ClusterErrorKind::Settings(advice.clone()), advice);
        let secret = |key: &str, name: &String| {
            secret_variable(name).ok_or_else(|| unusable(format!("set {name}, which store.{key} names")))
        };
        let login = match &self.settings {
            StoreConfig { token_env: Some(name), .. } => Some(format!("Bearer {}", secret("tokenEnv", name)?.trim())),
            StoreConfig { username: Some(user), password_env: Some(name), .. } => {
                Some(format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{}", secret("passwordEnv", name)?))))
            }
            _ => None,
        };
        let mut headers = HeaderMap::new();
        if let Some(login) = login {
            let mut value = HeaderValue::try_from(login).map_err(|_| {
                unusable("the token that store.tokenEnv names has a character that no token has".into())
            })?;
            value.set_sensitive(true);
            headers.insert(AUTHORIZATION, value);
        }
        let mut builder = client_builder().default_headers(headers).connect_timeout(CONNECT_TIMEOUT);
        if let Some(path) = &self.settings.ca_file {
            let authorities = std::fs::read(path).ok().and_then(|pem| Certificate::from_pem_bundle(&pem).ok());
            let authorities = authorities.filter(|authorities| !authorities.is_empty());
            builder = builder.tls_certs_merge(
                authorities
                    .ok_or_else(|| unusable("store.caFile cannot be read, or holds no PEM certificate".into()))?,
            );
        } else if self.base.scheme() == "http" {
            builder = builder.tls_certs_only([]);
        }
        // A redirect or a proxy that was set up for the internet would take the documents somewhere else.
        let built = builder.redirect(reqwest::redirect::Policy::none()).no_proxy().build().map_err(unanswered)?;
        Ok(self.http.get_or_init(|| built))
    }
}

impl Pending {
    pub(super) fn wait(self) -> Result<Value> {
        self.0.recv().unwrap_or_else(|error| Err(ClusterError::new(ClusterErrorKind::Unreachable, error)))
    }
}

impl Backoff<'_> {
    /// Waits if another attempt is worth making, and else gives the error back.
    pub(super) fn after(&mut self, error: ClusterError) -> Result<()> {
        self.retry.wait_after(error).inspect_err(|error| {
            let mut gave_up = self.client.gave_up.lock();
            let is_recent = gave_up.is_some_and(|then| then.elapsed() <= self.client.timeout());
            if self.is_write && error.is_transient() && !is_recent {
                *gave_up = Some(Instant::now());
            }
        })
    }

    pub(super) fn retry<T>(mut self, attempt: impl Fn() -> Result<T>) -> Result<T> {
        loop {
            match attempt() {
                Ok(answer) => return Ok(answer),
                Err(error) => self.after(error)?,
            }
        }
    }
}

async fn exchange(request: reqwest::RequestBuilder) -> Result<Value> {
    let answer = request.send().await.map_err(unanswered)?;
    let status = answer.status();
    match serde_json::from_slice::<Value>(&answer.bytes().await.map_err(unanswered)?) {
        Ok(body) if status.is_success() && body.is_object() => Ok(body),
        body => {
            let body = body.unwrap_or_default();
            Err(ClusterError::answered(status.as_u16().into(), body.get("error").unwrap_or(&body["failures"])))
        }
    }
}

fn unanswered(error: reqwest::Error) -> ClusterError {
    let detail = causes(&error.without_url());
    ClusterError::new(
        if detail.contains("certificate") { ClusterErrorKind::Certificate } else { ClusterErrorKind::Unreachable },
        detail,
    )
}

/// A success that left out a shard is none.
fn whole(answer: Value) -> Result<Value> {
    let has_failed = answer["_shards"]["failed"].as_u64() > Some(0) && answer.get("_seq_no").is_none();
    let is_short = answer["hits"].is_object() && answer["_shards"]["successful"] != answer["_shards"]["total"];
    let has_no_shard = answer["_shards"]["successful"] == 0 && answer["_shards"]["total"] != 0;
    if has_failed || is_short || has_no_shard || answer["timed_out"] == true || answer["failures"][0].is_object() {
        return Err(ClusterError::new(
            ClusterErrorKind::Shards,
            format!("{} {}", answer["_shards"], answer["failures"][0]),
        ));
    }
    Ok(answer)
}

fn json_body(body: &Value) -> String {
    if body.is_null() { String::new() } else { body.to_string() }
}

fn ignoring<T>(kind: ClusterErrorKind, outcome: Result<T>) -> Result<()> {
    outcome.map(drop).or_else(|error| if error.kind == kind { Ok(()) } else { Err(error) })
}

pub(super) fn hits(answer: &Value) -> &[Value] {
    list(&answer["hits"]["hits"])
}

pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A count, which a sum gives as a float.
pub(super) fn number(value: &Value) -> u64 {
    value.as_u64().or(value.as_f64().map(|sum| sum as u64)).unwrap_or(0)
}

pub(super) type Shared = Arc<Client>;
