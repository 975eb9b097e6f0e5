//! Which components there are.

use std::path::PathBuf;

use autorag_engine::model::{builtins::Builtins, config::Location};
use serde::Serialize;

use super::{Kind, component::hash_of};
use crate::{Error, Result, scaffold::check_name};
use autorag_engine::setup::ConfigText;

/// A built-in or added component.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Listed {
    /// Its name in the config.
    pub name: String,
    /// What it is for.
    pub kind: Kind,
    /// Whether it can be run.
    pub state: ComponentState,
    /// What a built-in does.
    pub description: Option<String>,
    /// The file of one that was added.
    pub component: Option<String>,
    /// The hash that the config pins.
    pub sha256: Option<String>,
}

/// Whether a component can be run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ComponentState {
    /// It comes with the host.
    BuiltIn,
    /// Its file has the pinned hash.
    Pinned,
    /// The config pins no hash.
    Unpinned,
    /// Its file has another hash, so it is refused until it is updated.
    Changed,
    /// Its file cannot be read.
    Missing,
}

/// The built-in connectors, and all components that the config names. None of them is started.
pub fn list(location: &Location, builtins: &Builtins) -> Result<Vec<Listed>> {
    let built_in = builtins.manifests().cloned().map(|manifest| Listed {
        name: manifest.name,
        kind: Kind::Connector,
        state: ComponentState::BuiltIn,
        description: Some(manifest.description),
        component: None,
        sha256: None,
    });
    let added = entries(&ConfigText::read(location)?).into_iter().map(|Entry { name, kind, file, sha256 }| {
        let state = match (hash_of(&file), &sha256) {
            (None, _) => ComponentState::Missing,
            (Some(_), None) => ComponentState::Unpinned,
            (Some(hash), Some(pinned)) if hash == *pinned => ComponentState::Pinned,
            (Some(_), Some(_)) => ComponentState::Changed,
        };
        Listed { name, kind, state, description: None, component: Some(file.display().to_string()), sha256 }
    });
    Ok(built_in.chain(added).collect())
}

/// An entry of the config that has a `component`, enabled or not.
pub(super) struct Entry {
    pub name: String,
    pub kind: Kind,
    pub file: PathBuf,
    pub sha256: Option<String>,
}

fn entries(text: &ConfigText) -> Vec<Entry> {
    let mut entries = Vec::new();
    for kind in Kind::ALL {
        for (name, entry) in text.get(&[kind.section()]).unwrap_or_default().as_object().into_iter().flatten() {
            let sha256 = entry["sha256"].as_str().map(str::to_lowercase);
            let file = entry["component"].as_str().map(|file| text.location.paths().resolve(file));
            entries.extend(file.map(|file| Entry { name: name.clone(), kind, file, sha256 }));
        }
    }
    entries
}

pub(super) fn find(text: &ConfigText, name: &str, builtins: &Builtins) -> Result<Entry> {
    let entry = entries(text).into_iter().find(|entry| entry.name == name);
    if entry.is_none() {
        check_name(name, "it comes with autorag-host, and is switched off in the config", builtins)?;
    }
    entry.ok_or_else(|| {
        Error::Mistake(format!("no connector `{name}` has been added; see `autorag-host connector list`"))
    })
}
