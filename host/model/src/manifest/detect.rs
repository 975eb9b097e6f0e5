//! How a source is recognised, and what a connector of mixed folders says of them.

use serde::{Deserialize, Serialize};

use super::ConfigRef;

/// One way to recognise a source. All of its conditions must fit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct DetectRule {
    /// Rules are tried by rising rank.
    pub rank: u32,
    /// Where the path or address goes.
    pub config: ConfigRef,
    /// What becomes of something that fits in a folder of documents. Without it, only an argument of `init` is tried.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub in_folders: Option<Claim>,
    /// It is an `http` or `https` URL.
    #[serde(default)]
    pub url: bool,
    /// It is a file that starts with one of these.
    #[serde(default)]
    pub starts_with: Vec<String>,
    /// It is a file whose opening matches each of these regular expressions.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub matches: Vec<String>,
    /// Its path ends in one of these globs.
    #[serde(default)]
    pub names: Vec<String>,
    /// It is a file beside one that matches one of these globs, and that another rule of the connector recognises.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub beside: Vec<String>,
    /// It is a folder with an entry that matches one of these globs.
    #[serde(default)]
    pub contains: Vec<String>,
    /// It is a folder with an entry for each of these globs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub contains_all: Vec<String>,
    /// It is a folder in which every file matches one of these globs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub contains_only: Vec<String>,
}

/// What becomes of something that is recognised in a folder of documents.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Claim {
    /// `init` makes it a source of its own.
    Source,
    /// Each refresh hands it over, and the connector is given its path.
    Each,
    /// Each refresh hands it over, and the connector is given the whole folder with nothing else in it.
    Together,
    /// It belongs to something that is handed over, and is no source by itself.
    Attachment,
}

impl DetectRule {
    /// Whether a refresh keeps what fits from the connector of the folder that it lies in.
    pub fn hands_over(&self) -> bool {
        self.in_folders.is_some_and(|claim| claim != Claim::Source)
    }
}

/// Said by a connector that makes one document of each file, whose id is its path, absolute or below the granted one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct FolderTraits {
    /// The scope of a granted path. `{root}` stands for its last name, and the folders below it follow.
    pub scope: Vec<String>,
    /// Git's ignore files do not count in a granted folder that has an entry of this name.
    #[serde(default)]
    pub git_ignore_unless: Option<String>,
    /// What it never reads, so that a change there starts no refresh, as the lines of an ignore file.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unwatched: Vec<String>,
    /// A setting that names more such files, as `exclude` does for the connector `files`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub excluded_by: Option<String>,
}
