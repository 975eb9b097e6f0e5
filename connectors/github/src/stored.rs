//! The versions of a repository's stored documents.

use std::collections::{BTreeMap, HashMap};

use autorag_sdk::{Result, SyncRun, TimeRange, state};
use serde::{Deserialize, Serialize};

use crate::repository::Repository;

/// The state key of every name that the repository has been synced under, the latest last.
const NAMES: &str = "names";

/// The version of an issue's document. Unlike state, it is committed with the document itself.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Stamp {
    /// The repository's name when its link and metadata were written.
    pub repository: String,
    /// The fingerprint of the issue.
    pub issue: String,
    /// The fingerprint of its comments and review comments, or `None` if some could not be read.
    pub comments: Option<String>,
    /// The ETag of its reviews if it has any, since their text can be edited, and empty if they came without one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reviews: Option<String>,
    /// With `labels`, what it takes to place the document again without a request.
    pub pull: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<String>,
}

impl Stamp {
    pub fn version(&self) -> Result<String> {
        Ok(serde_json::to_string(self)?)
    }

    fn of(version: &str) -> Self {
        serde_json::from_str(version).unwrap_or_default()
    }
}

/// The stamps of the stored issues by number, read when first needed.
#[derive(Default)]
pub struct StoredVersions(Option<HashMap<u64, Stamp>>);

impl StoredVersions {
    pub fn stamps(&mut self, run: &mut SyncRun, repository: &Repository) -> &mut HashMap<u64, Stamp> {
        self.0.get_or_insert_with(|| stamps_in(run, repository, TimeRange::ALL))
    }
}

pub fn stamps_in(run: &mut SyncRun, repository: &Repository, range: TimeRange) -> HashMap<u64, Stamp> {
    let stored = run.stored(range).into_iter();
    stored.filter_map(|item| Some((repository.number_of(&item.id)?, Stamp::of(&item.version)))).collect()
}

/// Gives the repository its former names, and after a rename or transfer moves what is stored to the new one.
pub fn follow_rename(run: &mut SyncRun, repository: &mut Repository) -> Result<()> {
    let mut names: Vec<String> = state::get(NAMES)?.unwrap_or_default();
    let is_unchanged = names.last() == Some(&repository.full_name);
    names.retain(|name| *name != repository.full_name);
    repository.former_names.clone_from(&names);
    if is_unchanged {
        return Ok(());
    }
    let mut alike: BTreeMap<_, (_, Vec<String>)> = BTreeMap::new();
    for item in run.stored(TimeRange::ALL) {
        let placement = match repository.path_of(&item.id) {
            Some(path) => repository.file_placement(path),
            None => {
                let stamp = Stamp::of(&item.version);
                repository.thread_placement(stamp.pull, &stamp.labels)
            }
        };
        let key = (placement.scopes.clone(), placement.labels.clone());
        alike.entry(key).or_insert((placement, Vec::new())).1.push(item.id);
    }
    for (placement, ids) in alike.values() {
        run.set_placement(ids, placement);
    }
    names.push(repository.full_name.clone());
    state::set(NAMES, &names)
}
