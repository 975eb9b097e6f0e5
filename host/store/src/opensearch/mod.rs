//! The shared back end: an index for each store, and one small record for each in `<prefix>-control`.
//!
//! **The record is both the lease and the commit point**, and it changes only by compare-and-swap. So a host that has
//! lost its lease cannot commit, and a cursor moves only with a commit.
//!
//! **Nothing in an index is ever changed in place.** Each write carries the *stamp* of the commit that it is meant for,
//! and readers see only committed stamps. Whoever takes over a lease declares the open stamp void, so what a dead or
//! paused host has sent, or sends later, is never seen. A host deletes only what a commit has already superseded,
//! which is harmless however late it arrives.

mod bulk;
mod client;
mod commit;
mod embedding;
mod erase;
mod fetched;
mod filter;
mod gate;
mod lease;
mod mapping;
mod purged;
mod reading;
mod records;
mod scoring;
mod search;
mod session;
mod state;
mod terms;
mod vector_index;
mod vectors;

use std::sync::Arc;

use autorag_model::{
    config::{ConfigError, StoreConfig},
    document::Document,
};
use commit::ClusterCommit;
use reqwest::Method;
use serde_json::{Value, json};

use self::{client::Client, session::ClusterSession, state::State};
use crate::{
    ClusterError, ClusterErrorKind, DocumentKey, Records, Result,
    backend::{Backend, Commit, Name, Session},
};

pub(crate) struct Cluster(Arc<Client>);

impl Cluster {
    pub(crate) fn new(settings: &StoreConfig) -> Result<Self, ConfigError> {
        Ok(Self(Arc::new(Client::new(settings)?)))
    }

    fn states(&self, names: &[&Name]) -> Vec<Result<State>> {
        lease::peek(&self.0, &names.iter().map(|name| name.path.as_str()).collect::<Vec<_>>())
    }
}

impl Backend for Cluster {
    fn commits(&self, names: &[&Name]) -> Vec<Result<Option<Arc<dyn Commit>>>> {
        let open = |(state, name): (Result<State>, &&Name)| {
            let committed = Some(state?).filter(|state| state.commit.is_some());
            Ok(committed.map(|state| Arc::new(ClusterCommit::new(Arc::clone(&self.0), (*name).clone(), state)) as _))
        };
        self.states(names).into_iter().zip(names).map(open).collect()
    }

    fn statuses(&self, names: &[&Name]) -> Vec<Result<Option<String>>> {
        self.states(names).into_iter().map(|state| Ok(state?.status)).collect()
    }

    fn revisions(&self, names: &[&Name]) -> Vec<u64> {
        let revision = |State { committed, status, .. }| {
            xxhash_rust::xxh3::xxh3_64_with_seed(status.unwrap_or_default().as_bytes(), committed)
        };
        self.states(names).into_iter().map(|state| state.map_or(0, revision)).collect()
    }

    fn paths(&self) -> Result<Vec<String>> {
        // Searches lag behind the records. What fails here fails again below, or does no harm.
        let _ = self.0.read(Method::GET, &format!("{}/_refresh", self.0.control_index()), &Value::Null);
        let mut paths: Vec<String> = Vec::new();
        loop {
            let has_index = ["state.index", "state.discarded"].map(|field| json!({"exists": {"field": field}}));
            let mut body = json!({"query": {"bool": {"should": has_index}}, "sort": ["id"], "size": 1000});
            body["_source"] = false.into();
            paths.last().into_iter().for_each(|last| body["search_after"] = json!([last]));
            let answer = match self.0.search(&[&self.0.control_index()], &body) {
                Err(error) if error.kind == ClusterErrorKind::Missing => return Ok(paths),
                answer => answer?,
            };
            let page = client::hits(&answer);
            paths.extend(page.iter().filter_map(|hit| hit["_id"].as_str()).map(str::to_owned));
            if page.len() < 1000 {
                return Ok(paths);
            }
        }
    }

    fn hold_anything(&self, names: &[&Name]) -> Vec<bool> {
        let has_index = |state: State| state.index.is_some() || !state.discarded.is_empty();
        self.states(names).into_iter().map(|state| state.is_ok_and(has_index)).collect()
    }

    fn records(&self, kind: &str) -> Records {
        Records(Arc::new(records::ClusterTable { client: Arc::clone(&self.0), prefix: format!("{kind}:") }))
    }

    fn size(&self, name: &Name) -> u64 {
        let path = format!("{}*/_stats/store", mapping::family(&self.0, name));
        let statistics = self.0.read(Method::GET, &path, &Value::Null).unwrap_or_default();
        client::number(&statistics["_all"]["primaries"]["store"]["size_in_bytes"])
    }

    fn purged(&self, name: &Name) -> Result<Vec<DocumentKey>> {
        purged::read(&self.0, name)
    }

    fn has_room_for(&self, name: &Name, document: &Document, max_chunk_chars: usize) -> bool {
        mapping::fits(&self.0, name, document, max_chunk_chars)
    }

    fn lock(&self, name: &Name) -> Result<Box<dyn Session>> {
        Ok(Box::new(ClusterSession::open(&self.0, name)?))
    }

    fn reset(&self, name: &Name) -> Result<bool> {
        ClusterSession::open(&self.0, name)?.reset()
    }
}
