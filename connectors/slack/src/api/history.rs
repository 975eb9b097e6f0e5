//! A channel's history, page by page and newest first.

use std::collections::BTreeSet;

use autorag_sdk::{Result, http::Request};

use super::client::{self, List, call, has_code, not_slack, required};
use crate::ts::Ts;

/// The most that Slack gives. Some apps get 15 whatever they ask for.
pub const PAGE_SIZE: u32 = 999;

pub struct Page {
    pub messages: List,
    pub is_last: bool,
    /// The plan hides what is older.
    pub is_limited: bool,
}

/// It never sends `oldest`, which alone would turn the paging round, and takes `latest` only from a message, so this
/// machine's clock cannot hide one.
pub struct History {
    request: Request,
    /// The `latest` that the present run of cursors began with.
    latest: Option<Ts>,
    cursor: Option<String>,
    followed: BTreeSet<String>,
}

impl History {
    pub fn new(base_url: &str, channel: &str) -> Self {
        let request = client::method(base_url, "conversations.history").query("channel", channel);
        Self { request: request.query("limit", PAGE_SIZE), latest: None, cursor: None, followed: BTreeSet::new() }
    }

    /// The next page, given the oldest message so far. Without a cursor, or when it has expired, that is the bound.
    pub fn next(&mut self, oldest: Option<Ts>) -> Result<Page> {
        let cursor = self.cursor.take();
        if cursor.is_none() {
            if !self.followed.is_empty() && self.latest == oldest {
                return Err(not_slack("the history has more, but no way to it"));
            }
            (self.latest, self.followed) = (oldest, BTreeSet::new());
        }
        if !self.followed.insert(cursor.clone().unwrap_or_default()) {
            return Err(not_slack("the pages go round in a circle"));
        }
        let answer =
            match call(&self.request.clone().query_if("latest", self.latest).query_if("cursor", cursor.as_ref())) {
                Err(error) if cursor.is_some() && has_code(&error, "invalid_cursor") => return self.next(oldest),
                answer => answer?,
            };
        self.cursor = answer.next_cursor();
        Ok(Page {
            is_last: self.cursor.is_none() && answer.has_more != Some(true),
            is_limited: answer.is_limited == Some(true),
            messages: required(answer.messages)?,
        })
    }
}
