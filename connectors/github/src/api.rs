//! Requests to the REST API, one at a time, and what its refusals mean.

use std::{cell::Cell, collections::HashSet, time::Duration};

use autorag_sdk::{
    Error, ErrorKind, Result,
    http::{self, Request, Response},
    report,
};
use serde::de::DeserializeOwned;
use serde_json::{Value, value::RawValue};

use crate::{config::Config, model, quota::Quota};

pub const PAGE_SIZE: usize = 100;

/// The only version that github.com and every supported Enterprise Server both know.
const API_VERSION: &str = "2022-11-28";

/// GitHub asks for at least a minute, and more each time, after a secondary limit that names no time.
const SECONDARY_LIMIT_WAITS: [u64; 4] = [60, 120, 240, 480];

/// This many server errors in a row count as an outage, not as a problem with one item.
const MAX_ERRORS_IN_A_ROW: u32 = 3;

/// The API, or the part of it below one repository.
pub struct Api {
    root: String,
    base: String,
    reserve_percent: u8,
    quota: Cell<Option<Quota>>,
}

impl Api {
    pub fn new(config: &Config) -> Self {
        let root = config.base_url.trim_end_matches('/').to_owned();
        Self { base: root.clone(), root, reserve_percent: config.reserve_percent, quota: Cell::default() }
    }

    pub fn below(self, path: &str) -> Self {
        Self { base: self.url(path), ..self }
    }

    pub fn quota(&self) -> Option<Quota> {
        self.quota.get()
    }

    /// Waits, and then reads the quota with the one request that costs none of it.
    pub fn check_quota_after(&self, wait: Duration) -> Result<()> {
        let url = http::join(&self.root, "rate_limit");
        throttle(&url, wait)?;
        match self.get(&url) {
            Err(error) if error.stops_the_sync() => Err(error),
            _ => Ok(()),
        }
    }

    pub fn url(&self, path: &str) -> String {
        http::join(&self.base, path)
    }

    /// The address of a list's first page.
    pub fn list_url(&self, path: &str) -> String {
        Request::get(self.url(path)).query("per_page", PAGE_SIZE).url
    }

    /// A successful answer, or `None` if what `etag` stands for has not changed.
    pub fn get_if_changed(&self, url: &str, etag: Option<&str>) -> Result<Option<Response>> {
        let mut request = Request::get(url)
            .header("accept", "application/vnd.github+json")
            .header("x-github-api-version", API_VERSION);
        if let Some(etag) = etag {
            request = request.header("if-none-match", etag);
        }
        if let Some(wait) = self.quota.take().and_then(Quota::wait) {
            throttle(url, wait)?;
        }
        let mut waits = SECONDARY_LIMIT_WAITS.into_iter();
        loop {
            let response = request.send()?;
            self.quota.set(Quota::of(&response, self.reserve_percent));
            if response.status == 304 && etag.is_some() {
                return Ok(None);
            }
            match waits.next().filter(|_| is_unnamed_wait(&response)) {
                Some(seconds) => throttle(url, Duration::from_secs(seconds))?,
                None => return explain(response).map(Some),
            }
        }
    }

    pub fn get(&self, url: &str) -> Result<Response> {
        self.get_if_changed(url, None)?.ok_or_else(|| Error::invalid_data("304 without a condition"))
    }

    /// A whole list, following its links as they are.
    pub fn list<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>> {
        self.rest_of_list(self.get(&self.list_url(path))?)
    }

    /// The items of this page and of all after it. An unreadable one fails the list.
    pub fn rest_of_list<T: DeserializeOwned>(&self, mut page: Response) -> Result<Vec<T>> {
        let (mut items, mut links) = (Vec::new(), Links::default());
        loop {
            let read = Page::<T>::read(&page)?;
            if !read.unreadable.is_empty() {
                return Err(Error::invalid_data("an item of the list cannot be read").reason("malformed"));
            }
            items.extend(read.items);
            match links.next(self, &page)? {
                Some(url) => page = self.get(&url).map_err(refused_cursor)?,
                None => return Ok(items),
            }
        }
    }
}

fn throttle(url: &str, wait: Duration) -> Result<()> {
    http::throttle(url, wait).map_err(|error| error.reason("rate-limit"))
}

/// The links that one listing has followed.
#[derive(Default)]
pub struct Links(HashSet<String>);

impl Links {
    /// Where the page after this one is.
    pub fn next(&mut self, api: &Api, page: &Response) -> Result<Option<String>> {
        let Some(url) = page.link("next") else { return Ok(None) };
        if !origin(&url).eq_ignore_ascii_case(origin(&api.base)) {
            return Err(Error::invalid_data(format!("the next page is at {}", origin(&url))).reason("foreign-link"));
        }
        if !self.0.insert(url.clone()) {
            return Err(Error::invalid_data("the pages link in a circle").reason("not-the-api"));
        }
        Ok(Some(url))
    }
}

fn origin(url: &str) -> &str {
    let origin = url.match_indices('/').nth(2).map_or(url, |(end, _)| &url[..end]);
    origin.strip_suffix(if url.starts_with("https:") { ":443" } else { ":80" }).unwrap_or(origin)
}

/// One page of a list, read item by item so that a bad one costs only itself.
pub struct Page<T> {
    pub items: Vec<T>,
    /// For each item that could not be read, the number of its issue, if that much could be.
    pub unreadable: Vec<Option<u64>>,
}

impl<T> Default for Page<T> {
    fn default() -> Self {
        Self { items: Vec::new(), unreadable: Vec::new() }
    }
}

impl<T: DeserializeOwned> Page<T> {
    pub fn read(response: &Response) -> Result<Self> {
        let mut page = Self::default();
        for raw in json::<Vec<Box<RawValue>>>(response)? {
            match autorag_sdk::json::parse(raw.get()) {
                Ok(item) => page.items.push(item),
                Err(error) => {
                    report::log(format_args!("an item of {}: {error}", response.url));
                    page.unreadable.push(serde_json::from_str(raw.get()).ok().as_ref().and_then(model::thread_of));
                }
            }
        }
        Ok(page)
    }

    /// Whether the page's ETag covers the whole list. A full page's ETag stays the same when the list grows past it.
    pub fn is_whole_list(&self, response: &Response) -> bool {
        self.items.len() + self.unreadable.len() < PAGE_SIZE && response.link("next").is_none()
    }
}

/// The body, which a login page or a proxy may have replaced.
pub fn json<T: DeserializeOwned>(response: &Response) -> Result<T> {
    response.json().map_err(|error| error.reason("not-the-api"))
}

pub fn etag(response: &Response) -> Option<String> {
    response.header("etag").map(str::to_owned)
}

/// Whether every further request would fail too. A 5xx may be the fault of one huge item or list.
pub fn is_fatal(error: &Error) -> bool {
    error.stops_the_sync() && !is_server_error(error)
}

fn is_server_error(error: &Error) -> bool {
    error.reason.as_ref().is_some_and(|reason| reason.starts_with("http-5"))
}

/// Distinguishes one failing item from an outage.
#[derive(Default)]
pub struct Failures {
    server_errors_in_a_row: u32,
}

impl Failures {
    /// The outer error stops the sync; the inner one is the item's own.
    pub fn sort<T>(&mut self, outcome: Result<T>) -> Result<Result<T>> {
        let server_failed = outcome.as_ref().is_err_and(is_server_error);
        self.server_errors_in_a_row = if server_failed { self.server_errors_in_a_row + 1 } else { 0 };
        match outcome {
            Err(error) if is_fatal(&error) || self.server_errors_in_a_row >= MAX_ERRORS_IN_A_ROW => Err(error),
            outcome => Ok(outcome),
        }
    }
}

/// Whether it is a rate limit without a retry time. The host waits out those that have one, so if one gets here the
/// host has given up.
fn is_unnamed_wait(response: &Response) -> bool {
    is_rate_limit(response) && !names_a_wait(response)
}

fn names_a_wait(response: &Response) -> bool {
    response.header("retry-after").is_some() || response.header("x-ratelimit-remaining") == Some("0")
}

fn is_rate_limit(response: &Response) -> bool {
    let says_so = || {
        let body: Value = response.json().unwrap_or_default();
        let message = body["message"].as_str().unwrap_or_default().to_ascii_lowercase();
        message.contains("rate limit") || message.contains("abuse detection")
    };
    response.status == 429 || response.status == 403 && (names_a_wait(response) || says_so())
}

fn explain(response: Response) -> Result<Response> {
    let (limited, sso) = (is_rate_limit(&response), response.header("x-github-sso").is_some());
    response.success().map_err(|error| match error.kind {
        _ if limited => Error::new(ErrorKind::RateLimited, error.detail).reason("rate-limit"),
        ErrorKind::Auth => error.reason("bad-token"),
        ErrorKind::Permission => error.reason(if sso { "sso" } else { "no-permission" }),
        // Enterprise Server's web pages answer so, where `baseUrl` lacks `/api/v3`.
        _ if has_status(&error, 406) => error.reason("not-the-api"),
        _ => error,
    })
}

/// Whether GitHub answered with this status, for the few that mean more than their kind.
pub fn has_status(error: &Error, status: u16) -> bool {
    error.reason.as_deref() == Some(&format!("http-{status}"))
}

/// Explains a 404 for a repository or an owner, which is also what a private one answers.
pub fn not_visible(error: Error) -> Error {
    if has_status(&error, 404) { error.reason("not-visible") } else { error }
}

/// Explains the refusal of a page that GitHub itself has linked to.
pub fn refused_cursor(error: Error) -> Error {
    if has_status(&error, 400) || has_status(&error, 422) { error.reason("refused-cursor") } else { error }
}
