//! Notion's API: requests, errors and paging here, and what a page says in the modules below.

mod blocks;
mod content;
mod object;
mod properties;
mod render;

use std::{cell::Cell, collections::HashSet};

use autorag_sdk::{
    Error, ErrorKind, Result, Timestamp,
    http::{self, Request, Response},
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

pub use self::{
    blocks::Child,
    content::{Content, Reader},
    object::{Object, Parent},
};

const VERSION: &str = "2026-03-11";
const PAGE_SIZE: u32 = 100;

const NOT_FOUND: &str = "not-found";
const REFUSED: &str = "refused";

pub struct Api {
    base_url: String,
    clock_offset: Cell<i64>,
}

/// What a search lists, by the time of the last edit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    NewestFirst,
    OldestFirst,
    /// Newest first, without the pages.
    DataSourcesOnly,
}

/// One page of a listing.
#[derive(Default, Deserialize)]
pub struct List {
    pub results: Vec<Value>,
    pub has_more: bool,
    next_cursor: Option<String>,
    #[serde(default)]
    request_status: Value,
    /// A listing has another first page each time it starts again.
    #[serde(skip)]
    pub is_first: bool,
}

impl List {
    /// Whether Notion stopped at its limit of rows. It says so beside `has_more: false`, or keeps refusing a cursor.
    pub fn hit_limit(&self) -> bool {
        !self.has_more && self.request_status["type"] == "incomplete"
    }
}

impl Api {
    pub fn new(base_url: &str) -> Self {
        Self { base_url: base_url.to_owned(), clock_offset: Cell::new(0) }
    }

    /// The time by Notion's clock, which is the one that edit times are compared with.
    pub fn now(&self) -> Timestamp {
        Timestamp::from_millis(Timestamp::now().millis() + self.clock_offset.get())
    }

    /// `GET /<collection>/<id>`.
    pub fn fetch<T: DeserializeOwned>(&self, collection: &str, id: &str) -> Result<T> {
        self.read(self.get(&format!("{collection}/{}", http::encode(id))).send())
    }

    /// Pages and data sources.
    pub fn search(&self, order: Order) -> Result<Pager<'_>> {
        let direction = if order == Order::OldestFirst { "ascending" } else { "descending" };
        let mut body = json!({"sort": {"timestamp": "last_edited_time", "direction": direction}});
        if order == Order::DataSourcesOnly {
            body["filter"] = json!({"property": "object", "value": "data_source"});
        }
        self.post("search", body)
    }

    /// Whether search finds anything.
    pub fn shares_anything(&self) -> Result<bool> {
        let first = self.post("search", json!({"page_size": 1}))?.next().transpose()?;
        Ok(first.is_some_and(|list| list.has_more || !list.results.is_empty()))
    }

    /// The rows of a data source that pass all `filters`, oldest first.
    pub fn query(&self, source: &str, filters: &[Value]) -> Result<Pager<'_>> {
        let mut body = json!({"sorts": [{"timestamp": "created_time", "direction": "ascending"}]});
        match filters {
            [] => {}
            [filter] => body["filter"] = filter.clone(),
            _ => body["filter"] = json!({"and": filters}),
        }
        self.post(&format!("data_sources/{}/query", http::encode(source)), body)
    }

    fn get(&self, path: &str) -> Request {
        Request::get(http::join(&self.base_url, path)).header("notion-version", VERSION)
    }

    fn post(&self, path: &str, mut body: Value) -> Result<Pager<'_>> {
        if body["page_size"].is_null() {
            body["page_size"] = PAGE_SIZE.into();
        }
        let request = Request::post_json(http::join(&self.base_url, path), &body)?.header("notion-version", VERSION);
        Ok(Pager { body: Some(body), ..Pager::new(self, request) })
    }

    /// Starts a GET listing, so that several can be in flight.
    fn list(&self, request: Request) -> Pager<'_> {
        Pager::new(self, request.query("page_size", PAGE_SIZE))
    }

    fn read<T: DeserializeOwned>(&self, answer: Result<Response>) -> Result<T> {
        let response = answer?;
        if let Some(date) = response.header("date").and_then(Timestamp::parse) {
            self.clock_offset.set(date.millis() - Timestamp::now().millis());
        }
        if (200..300).contains(&response.status) {
            return response.json().map_err(|error| error.reason("not-notion"));
        }
        let body: Value = response.json().unwrap_or_default();
        let status = response.status;
        let mut error = response.success().err().unwrap_or_else(|| Error::invalid_data("an unexpected status"));
        if status == 529 {
            error.kind = ErrorKind::RateLimited;
        }
        // Only Notion's own error code means that something was deleted. A proxy's 404 does not.
        Err(match (status, body["code"].as_str()) {
            (401, _) => error.reason("bad-token"),
            (403, Some("restricted_resource")) => error.reason("restricted"),
            (404, Some("object_not_found")) => error.reason(NOT_FOUND),
            (400, Some("validation_error")) => error.reason(REFUSED),
            (400, Some("invalid_request_url")) => error.reason("not-notion"),
            _ => error,
        })
    }
}

/// Whether Notion says that the object is deleted or not shared.
pub fn is_gone(error: &Error) -> bool {
    error.reason.as_deref() == Some(NOT_FOUND)
}

/// Whether Notion does not serve this kind of object here: a linked database, say, or the inside of an AI block.
pub fn is_refused(error: &Error) -> bool {
    error.reason.as_deref() == Some(REFUSED)
}

/// Whether a capability is missing.
pub fn is_restricted(error: &Error) -> bool {
    error.reason.as_deref() == Some("restricted")
}

/// The pages of a listing. The first is asked for at once. It ends after an error, and never at an empty page.
pub struct Pager<'a> {
    api: &'a Api,
    first: Request,
    body: Option<Value>,
    started: Option<http::Pending>,
    next: Option<Request>,
    cursors: HashSet<String>,
    /// After how many pages a cursor was last refused.
    refused_after: usize,
}

impl<'a> Pager<'a> {
    fn new(api: &'a Api, first: Request) -> Self {
        Self {
            api,
            started: Some(first.start()),
            first,
            body: None,
            next: None,
            cursors: HashSet::new(),
            refused_after: 0,
        }
    }

    /// The results of every page.
    fn all(self) -> Result<Vec<Value>> {
        let mut results = Vec::new();
        for list in self {
            results.extend(list?.results);
        }
        Ok(results)
    }

    fn follow(&mut self, mut list: List) -> Result<List> {
        list.is_first = self.cursors.is_empty();
        if list.has_more {
            let cursor = list.next_cursor.as_ref().filter(|cursor| self.cursors.insert((*cursor).clone()));
            let cursor = cursor.ok_or_else(|| Error::invalid_data("more is to come, but there is no new cursor"))?;
            self.next = Some(match &mut self.body {
                Some(body) => {
                    body["start_cursor"] = cursor.as_str().into();
                    self.first.clone().body(body.to_string())
                }
                None => self.first.clone().query("start_cursor", cursor),
            });
        }
        Ok(list)
    }

    /// A search or query waits while its pages are read, which may outlast a cursor. So it starts again for as long as
    /// that gets further. A refusal that comes no later than the one before is a limit.
    fn after_refused_cursor(&mut self, refusal: Error) -> Option<Result<List>> {
        if self.body.is_none() {
            // It must not be mistaken for a block that cannot be opened.
            return Some(Err(refusal.reason("refused-cursor")));
        }
        if self.cursors.len() <= self.refused_after {
            return Some(Ok(List { request_status: json!({"type": "incomplete"}), ..List::default() }));
        }
        self.refused_after = self.cursors.len();
        self.cursors.clear();
        self.next = Some(self.first.clone());
        self.next()
    }
}

impl Iterator for Pager<'_> {
    type Item = Result<List>;

    fn next(&mut self) -> Option<Result<List>> {
        let pending = self.started.take().or_else(|| Some(self.next.take()?.start()))?;
        match self.api.read(pending.wait()) {
            Err(error) if is_refused(&error) && !self.cursors.is_empty() => self.after_refused_cursor(error),
            list => Some(list.and_then(|list| self.follow(list))),
        }
    }
}
