//! From the entries of `repos` to partitions.

use std::collections::{BTreeMap, BTreeSet};

use autorag_sdk::{Error, ErrorKind, Partition, Plan, Result, state};
use serde::{Deserialize, Serialize};

use crate::{
    api::{self, Api},
    config::{Config, Selector},
    repository::Repository,
};

/// The state key of what each entry of `repos` has ever selected, as names by id.
const SELECTED: &str = "selected";

/// What a partition is to sync.
#[derive(Serialize, Deserialize)]
pub enum Target {
    Repository(Repository),
    /// An entry of `repos` that could not be looked up. It fails as a partition, so that the others are synced.
    Failed {
        kind: Failure,
        reason: Option<String>,
        detail: String,
    },
}

#[derive(Serialize, Deserialize)]
pub enum Failure {
    NotFound,
    Permission,
    Unavailable,
    InvalidData,
    Other,
}

impl Target {
    fn failed(error: &Error) -> Self {
        let kind = match error.kind {
            ErrorKind::NotFound => Failure::NotFound,
            ErrorKind::Permission => Failure::Permission,
            ErrorKind::Unavailable => Failure::Unavailable,
            ErrorKind::InvalidData => Failure::InvalidData,
            _ => Failure::Other,
        };
        Self::Failed { kind, reason: error.reason.clone(), detail: error.detail.clone() }
    }

    pub fn repository(self) -> Result<Repository> {
        let (kind, reason, detail) = match self {
            Self::Repository(repository) => return Ok(repository),
            Self::Failed { kind, reason, detail } => (kind, reason, detail),
        };
        let kind = match kind {
            Failure::NotFound => ErrorKind::NotFound,
            Failure::Permission => ErrorKind::Permission,
            Failure::Unavailable => ErrorKind::Unavailable,
            Failure::InvalidData => ErrorKind::InvalidData,
            Failure::Other => ErrorKind::Other,
        };
        let mut error = Error::new(kind, detail);
        error.reason = reason;
        Err(error)
    }
}

pub fn plan(config: &Config, known: &[String]) -> Result<Plan> {
    let api = Api::new(config);
    let (selectors, exclusions) = (config.selectors()?, config.exclusions()?);
    let mut selected: BTreeMap<String, BTreeMap<String, String>> = state::get(SELECTED)?.unwrap_or_default();
    let mut partitions = Vec::new();
    let mut listed = BTreeSet::new();
    let mut unwanted = BTreeSet::new();
    let mut failures = Vec::new();

    for (index, selector) in selectors.iter().enumerate() {
        let config_key = format!("repos[{index}]");
        let repositories = match look_up(&api, selector, one) {
            Ok(repositories) => repositories,
            Err(error) if api::is_fatal(&error) => return Err(error),
            Err(error) => {
                failures.push((selector, config_key, error));
                continue;
            }
        };
        let names = selected.entry(selector.key()).or_default();
        for repository in repositories {
            let id = repository.id.to_string();
            // An exclusion outlives a rename: the name that it matched is the one remembered.
            let name = names.entry(id.clone()).or_default();
            if !is_excluded(&exclusions, name) {
                name.clone_from(&repository.full_name);
            }
            let excluded = is_excluded(&exclusions, name);
            if is_unwanted_kind(config, selector, &repository) {
                names.remove(&id);
                unwanted.insert(id);
            } else if !excluded && listed.insert(id.clone()) {
                let partition = Partition::new(id).name(&repository.full_name).config_key(&config_key);
                partitions.push(partition.data(&Target::Repository(repository))?);
            }
        }
    }
    if let Some((_, _, error)) = failures.first().filter(|_| failures.len() == selectors.len()) {
        return Err(error.clone());
    }

    // A failed entry may be a stored repository's new name, so nothing is forgotten until it can be looked up.
    if failures.is_empty() {
        let dropped = selected.extract_if(.., |key, _| !selectors.iter().any(|selector| selector.key() == *key));
        for (id, name) in dropped.flat_map(|(_, names)| names).collect::<Vec<_>>() {
            // If `owner/*` replaced `owner/repo` and cannot see that repository, it counts as hidden and not as
            // excluded.
            let successor = selectors.iter().find(|selector| selector.matches(&name));
            if let Some(selector) = successor.filter(|_| !unwanted.contains(&id)) {
                selected.entry(selector.key()).or_default().entry(id).or_insert(name);
            }
        }
    }
    for (selector, config_key, error) in failures {
        let ids = selected.get(&selector.key()).filter(|_| selector.name.is_some()).into_iter().flatten();
        let stored = ids.map(|(id, _)| id).find(|id| known.contains(id) && !listed.contains(*id));
        let id = stored.cloned().unwrap_or_else(|| selector.key());
        if listed.insert(id.clone()) {
            partitions
                .push(Partition::new(id).name(selector.key()).config_key(config_key).data(&Target::failed(&error))?);
        }
    }
    state::set(SELECTED, &selected)?;

    let is_wanted =
        |id: &String| selected.values().filter_map(|names| names.get(id)).any(|name| !is_excluded(&exclusions, name));
    Ok(Plan::new(partitions).gone(known.iter().filter(|id| !listed.contains(*id) && !is_wanted(id))))
}

/// Whether `owner/*` leaves it out as a fork or as archived.
pub fn is_unwanted_kind(config: &Config, selector: &Selector, repository: &Repository) -> bool {
    let is_unwanted = repository.fork == Some(true) && !config.include_forks
        || repository.archived == Some(true) && !config.include_archived;
    selector.name.is_none() && is_unwanted
}

pub fn is_excluded(exclusions: &[Selector], full_name: &str) -> bool {
    exclusions.iter().any(|exclusion| exclusion.matches(full_name))
}

/// The repositories that an entry selects. `one` reads a single one by its path.
pub fn look_up(api: &Api, selector: &Selector, one: fn(&Api, &str) -> Result<Repository>) -> Result<Vec<Repository>> {
    let found = match &selector.name {
        Some(name) => one(api, &format!("repos/{}/{name}", selector.owner)).map(|repository| vec![repository]),
        None => all_of_owner(api, selector),
    };
    match found.map_err(api::not_visible)? {
        none if none.is_empty() => Err(Error::new(ErrorKind::NotFound, "no repositories").reason("no-repositories")),
        repositories => Ok(repositories),
    }
}

fn one(api: &Api, path: &str) -> Result<Repository> {
    let url = api.url(path);
    let cached: Option<(String, Repository)> = state::get(&url)?;
    let answer = api.get_if_changed(&url, cached.as_ref().map(|(etag, _)| etag.as_str()))?;
    let Some(response) = answer else {
        return cached.map(|(_, repository)| repository).ok_or_else(|| Error::invalid_data("304 without a condition"));
    };
    let repository: Repository = api::json(&response)?;
    if let Some(etag) = api::etag(&response) {
        state::set(&url, &(etag, &repository))?;
    }
    Ok(repository)
}

fn all_of_owner(api: &Api, selector: &Selector) -> Result<Vec<Repository>> {
    match api.list(&format!("orgs/{}/repos?type=all&sort=full_name", selector.owner)) {
        Err(error) if api::has_status(&error, 404) => {}
        organization => return organization,
    }
    // A user's list has only public repositories. The private ones are in the list of the token's own account, which
    // does not exist without a token (401) or for an app's token (403).
    let mut repositories: Vec<Repository> = api.list(&format!("users/{}/repos?sort=full_name", selector.owner))?;
    match api.list::<Repository>("user/repos?visibility=private&affiliation=owner,collaborator") {
        Ok(own) => repositories.extend(own.into_iter().filter(|repository| selector.matches(&repository.full_name))),
        Err(error) if matches!(error.kind, ErrorKind::Auth | ErrorKind::Permission) => {}
        Err(error) => return Err(error),
    }
    Ok(repositories)
}
