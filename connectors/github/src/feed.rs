//! Reads a list by rising update time, from where the last sync stopped.
//!
//! Each page is asked for with a new `since`. With page numbers, an item edited meanwhile would move to the end and
//! let another slip past a page boundary, and GitHub refuses deep pages anyway. Links are followed where `since`
//! cannot advance: through a page of equal times, or on a server that does not filter or sort.

use std::{collections::HashMap, marker::PhantomData};

use autorag_sdk::{Result, Timestamp, http::Request};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    api::{self, Api, Links, Page},
    model::Change,
};

/// How long a write may take to show in a list. What is younger is asked for again.
const SETTLING_MILLIS: i64 = 5 * 60 * 1000;

/// How far a list has been read.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Position {
    /// Everything that was updated before this has been read. It comes from the server's clock alone.
    since: Option<Timestamp>,
    /// The fingerprints of what has been read and will be listed again, with their update times.
    seen: HashMap<String, Timestamp>,
    /// The ETag of the whole list at `since`.
    etag: Option<String>,
}

impl Position {
    /// Passes over all that was updated before `time`.
    pub fn at(time: Timestamp) -> Self {
        Self { since: Some(time), ..Self::default() }
    }
}

pub struct Feed<T> {
    url: String,
    position: Position,
    /// Where this sync began.
    floor: Option<Timestamp>,
    /// The latest time of which an earlier sync may have read something.
    read_before: Option<Timestamp>,
    newest: Option<Timestamp>,
    /// The `since` of the pages being read, and the next of them.
    since: Option<Timestamp>,
    next: Option<String>,
    links: Links,
    started: bool,
    links_only: bool,
    sorted: bool,
    item: PhantomData<T>,
}

impl<T: Change + DeserializeOwned> Feed<T> {
    pub fn new(api: &Api, path: &str, position: Position) -> Self {
        let url = Request::get(api.list_url(path)).query("sort", "updated").query("direction", "asc").url;
        let since = position.since.map(just_before);
        Self {
            next: Some(Request::get(&url).query_if("since", since).url),
            url,
            floor: since,
            read_before: position.seen.values().copied().max().max(position.since),
            position,
            newest: None,
            since,
            links: Links::default(),
            started: false,
            links_only: false,
            sorted: true,
            item: PhantomData,
        }
    }

    /// The next page's items that no earlier page or sync has had, or `None` at the end.
    pub fn next_page(&mut self, api: &Api) -> Result<Option<Page<T>>> {
        let Some(url) = &self.next else { return Ok(None) };
        let answer = if self.started {
            Some(api.get(url).map_err(api::refused_cursor)?)
        } else {
            api.get_if_changed(url, self.position.etag.as_deref())?
        };
        let Some(response) = answer else {
            self.next = None;
            return Ok(None);
        };
        let mut page = Page::<T>::read(&response)?;
        let link = self.links.next(api, &response)?;
        let times: Vec<Timestamp> = page.items.iter().map(Change::updated).collect();
        self.sorted &= times.is_sorted();
        self.links_only |= !self.sorted || times.iter().any(|time| Some(*time) < self.since);
        self.newest = self.newest.max(times.iter().copied().max());
        self.next = link.map(|link| self.restart(&times).unwrap_or(link));

        let before = self.position.since;
        if let Some(newest) = self.newest.filter(|_| self.sorted || self.next.is_none()) {
            let now = response.header("date").and_then(Timestamp::parse).unwrap_or(newest);
            let settled = Timestamp::from_millis(now.millis() - SETTLING_MILLIS);
            self.position.since = before.max(Some(newest.min(settled)));
        }
        let asks_the_same_next_time = !self.started && self.position.since == before;
        self.position.etag = api::etag(&response).filter(|_| asks_the_same_next_time && page.is_whole_list(&response));
        self.started = true;

        let floor = self.floor;
        page.items.retain(|item| Some(item.updated()) >= floor && self.note(item));
        Ok(Some(page))
    }

    /// The URL with `since` set to the end of a page with these times, if that makes progress.
    fn restart(&mut self, times: &[Timestamp]) -> Option<String> {
        let since = just_before(*times.last()?);
        if self.links_only || *times.first()? >= since {
            return None;
        }
        (self.since, self.links) = (Some(since), Links::default());
        Some(Request::get(&self.url).query("since", since).url)
    }

    /// Marks an item as read, even if it came from another request, and returns whether it is new.
    pub fn note(&mut self, item: &T) -> bool {
        self.position.seen.insert(item.fingerprint(), item.updated()).is_none()
    }

    /// Whether there is nothing left to read of what was updated up to `time`.
    pub fn has_passed(&self, time: Timestamp) -> bool {
        self.is_finished() || self.sorted && self.newest > Some(time)
    }

    pub fn is_finished(&self) -> bool {
        self.next.is_none()
    }

    pub fn has_started(&self) -> bool {
        self.started
    }

    /// Whether all that was written from `time` on is left for this sync to read.
    pub fn begins_before(&self, time: Timestamp) -> bool {
        self.read_before < Some(time)
    }

    /// Where to resume, once everything returned so far has been processed.
    pub fn position(&self) -> Position {
        let since = self.position.since;
        let listed_again = self.position.seen.iter().filter(|(_, time)| Some(**time) >= since.map(just_before));
        let seen = listed_again.map(|(fingerprint, time)| (fingerprint.clone(), *time)).collect();
        Position { since, seen, etag: self.position.etag.clone() }
    }
}

/// `since` counts in whole seconds, and GitHub does not promise that it includes its own.
fn just_before(time: Timestamp) -> Timestamp {
    Timestamp::from_seconds(time.millis().div_euclid(1000) - 1)
}
