//! Writing many documents: a few requests in flight and no more, and the outcome of each item checked.

use std::collections::VecDeque;

use reqwest::Method;
use serde_json::{Value, json};

use super::{
    ClusterError, ClusterErrorKind,
    client::{Pending, Result, Shared, list},
};

const REQUEST_BYTES: usize = 2 << 20;
const MAX_IN_FLIGHT: usize = 2;

pub(super) struct Bulk {
    client: Shared,
    path: String,
    actions: Vec<String>,
    bytes: usize,
    in_flight: VecDeque<(Vec<String>, Pending)>,
    /// Requests overtake one another and are sent again, so the cluster is told which of two writes is the later.
    version: u64,
}

/// The name to write to. Writing to an index that has been deleted would make it again, but not writing to its alias.
pub(super) fn alias(index: &str) -> String {
    format!("{index}-in")
}

impl Bulk {
    /// Its writes win over those of any with a lower `stamp`.
    pub(super) fn new(client: &Shared, index: &str, stamp: u64) -> Self {
        let path = format!("{}/_bulk?require_alias=true&filter_path=errors,items.*.status,items.*.error", alias(index));
        let version = stamp << 32;
        Self { client: Shared::clone(client), path, actions: Vec::new(), bytes: 0, in_flight: VecDeque::new(), version }
    }

    pub(super) fn put(&mut self, id: &str, source: &str) -> Result<()> {
        let action = self.action("index", id);
        self.push(format!("{action}\n{source}\n"))
    }

    pub(super) fn delete(&mut self, id: &str) -> Result<()> {
        let action = self.action("delete", id);
        self.push(format!("{action}\n"))
    }

    /// Returns when the cluster has acknowledged every item.
    pub(super) fn flush(&mut self) -> Result<()> {
        self.send()?;
        (0..self.in_flight.len()).try_for_each(|_| self.settle_oldest())
    }

    fn action(&mut self, verb: &str, id: &str) -> Value {
        self.version += 1;
        json!({verb: {"_id": id, "version": self.version, "version_type": "external"}})
    }

    fn push(&mut self, action: String) -> Result<()> {
        if self.bytes + action.len() > REQUEST_BYTES {
            self.send()?;
        }
        self.bytes += action.len();
        self.actions.push(action);
        Ok(())
    }

    /// The back-pressure: it waits for room, and the connector waits with it.
    fn send(&mut self) -> Result<()> {
        if self.actions.is_empty() {
            return Ok(());
        }
        if self.in_flight.len() == MAX_IN_FLIGHT {
            self.settle_oldest()?;
        }
        let pending = self.start(&self.actions);
        self.in_flight.push_back((std::mem::take(&mut self.actions), pending));
        self.bytes = 0;
        Ok(())
    }

    fn start(&self, actions: &[String]) -> Pending {
        self.client.start(Method::POST, &self.path, actions.concat())
    }

    fn settle_oldest(&mut self) -> Result<()> {
        let Some((mut actions, mut pending)) = self.in_flight.pop_front() else { return Ok(()) };
        let mut backoff = self.client.backoff(true);
        loop {
            let before = actions.len();
            let Err(error) = pending.wait().and_then(|answer| keep_failed(&mut actions, &answer)) else {
                return Ok(());
            };
            if actions.len() < before {
                backoff = self.client.backoff(true);
            }
            backoff.after(error)?;
            pending = self.start(&actions);
        }
    }
}

/// Takes out the actions that are done. The error is the worst among the rest.
fn keep_failed(actions: &mut Vec<String>, answer: &Value) -> Result<()> {
    let items = list(&answer["items"]);
    if items.len() != actions.len() {
        return Err(ClusterError::new(ClusterErrorKind::Unexpected, "a bulk answer lacks items"));
    }
    let (mut items, mut errors) = (items.iter(), Vec::new());
    actions.retain(|_| {
        let item = items.next().map_or(&Value::Null, |item| item.get("index").unwrap_or(&item["delete"]));
        match item["status"].as_u64().unwrap_or(0) {
            // With a conflict, this write or a later one is there already.
            200 | 201 | 409 => false,
            404 if item["error"].is_null() => false,
            status => {
                errors.push(ClusterError::answered(status, &item["error"]));
                true
            }
        }
    });
    errors.into_iter().min_by_key(autorag_net::Transient::is_transient).map_or(Ok(()), Err)
}
