//! A repository, and the ids and scopes of its documents.

use autorag_sdk::{Placement, http};
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub struct Repository {
    /// It outlives renames and transfers, so partitions and documents are keyed by it.
    pub id: u64,
    pub full_name: String,
    pub html_url: Option<String>,
    pub default_branch: Option<String>,
    pub fork: Option<bool>,
    pub archived: Option<bool>,
    pub private: Option<bool>,
    pub visibility: Option<String>,
    /// The names under which it was synced before.
    #[serde(skip)]
    pub former_names: Vec<String>,
}

impl Repository {
    /// Its place in the API.
    pub fn path(&self) -> String {
        format!("repos/{}", encode_path(&self.full_name))
    }

    /// The audience of all documents of the repository with this id.
    pub fn audience(id: u64) -> String {
        format!("repo:{id}")
    }

    pub fn thread_id(&self, number: u64) -> String {
        format!("{}-{number}", self.id)
    }

    pub fn number_of(&self, id: &str) -> Option<u64> {
        id.strip_prefix(&format!("{}-", self.id))?.parse().ok()
    }

    pub fn file_id(&self, path: &str) -> String {
        format!("{}:{path}", self.id)
    }

    pub fn path_of<'a>(&self, id: &'a str) -> Option<&'a str> {
        id.strip_prefix(&self.file_id(""))
    }

    pub fn thread_placement(&self, is_pull: bool, labels: &[String]) -> Placement {
        self.placement(&[if is_pull { "pulls" } else { "issues" }]).labels(labels)
    }

    pub fn file_placement(&self, path: &str) -> Placement {
        let mut segments: Vec<&str> = ["files"].into_iter().chain(path.split('/')).collect();
        segments.pop();
        self.placement(&segments)
    }

    fn placement(&self, below: &[&str]) -> Placement {
        let under = |root: &str| root.split('/').chain(below.iter().copied()).map(str::to_owned).collect::<Vec<_>>();
        // GitHub keeps the name `repositories` for itself, so no owner's scope can be taken for an id's.
        let current =
            Placement::default().scope(under(&self.full_name)).scope(under(&format!("repositories/{}", self.id)));
        self.former_names.iter().fold(current, |placement, name| placement.former_scope(under(name)))
    }
}

/// Percent-encodes each segment of a path.
pub fn encode_path(path: &str) -> String {
    path.split('/').map(http::encode).collect::<Vec<_>>().join("/")
}
