//! `config.json`, read once into checked values.

mod component;
mod entries;
mod extractors;
pub mod file;
mod instance;
pub mod json;
mod librarian;
mod locate;
mod people;
pub mod retrieval;
mod search_paths;
mod secret;
mod server;
mod store;
mod typos;

use std::{collections::BTreeMap, path::PathBuf};

pub use entries::Entry;
pub use extractors::ExtractorSetting;
pub use instance::{DEFAULT_MAX_CHUNK_CHARS, InstanceConfig};
pub use librarian::{AgentsConfig, Citations, ContextConfig, JikjiConfig, ModelConfig, Policy};
pub use locate::{Location, Paths, cache_folder, path_variable};
pub use people::{OidcConfig, PeopleConfig};
pub use search_paths::LOCAL_SKILL;
pub use secret::{SECRETS_VARIABLE, secret_variable};
use serde_json::Value;
pub use server::{ProfileRights, ServerConfig, parse_address};
pub use store::{StoreBackend, StoreConfig};
pub use typos::AGENT_PROFILE;

use self::file::{ConfigFile, ProfileEntry};
pub use crate::config::component::ComponentFile;
use crate::{
    access::AccessFilter,
    diagnostic::{Code, Diagnostic, Severity},
    pattern::Pattern,
    text::nearest,
};

/// A mistake in the config or on the command line.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{key}{}{message}", if key.is_empty() { "" } else { ": " })]
pub struct ConfigError {
    /// Its place in the file, such as `datasources.rss.connector.feeds[2]`, if it has one.
    pub key: String,
    /// What is wrong and what to do.
    pub message: String,
}

impl ConfigError {
    /// A mistake at a key.
    pub fn at(key: impl Into<String>, message: impl Into<String>) -> Self {
        Self { key: key.into(), message: message.into() }
    }

    /// A mistake at no key in particular.
    pub fn general(message: impl Into<String>) -> Self {
        Self::at("", message)
    }

    /// An unknown key that is only worth a warning.
    pub fn into_warning(self) -> Diagnostic {
        Diagnostic::new(Code::ConfigUnknownKey, Severity::Warning, self.to_string())
    }
}

/// A checked config.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Config {
    /// Where its relative paths start.
    pub paths: Paths,
    /// The folder whose `.autorag` holds the stores.
    pub workspace: PathBuf,
    /// Whether the config, a flag or a variable names the workspace. Only then may it be another config's too.
    pub is_workspace_named: bool,
    /// What it says of extractors, by name and in the file's order.
    pub extractors: Vec<(String, ExtractorSetting)>,
    /// The enabled instances, in the file's order.
    pub instances: Vec<InstanceConfig>,
    /// The instances as they are written, the disabled ones too.
    pub entries: Vec<Entry>,
    /// Each skill and key of its `connector` that none of the skill's `instances` inherits.
    pub unused_settings: Vec<(String, String)>,
    /// How many instances are refreshed at once, at most.
    pub max_concurrent_refreshes: usize,
    /// The grant of a caller without a profile.
    pub access: AccessFilter,
    /// The grants of named callers, each with the top-level denials.
    pub profiles: BTreeMap<String, AccessFilter>,
    /// What each profile has under `serve`.
    pub rights: BTreeMap<String, ProfileRights>,
    /// Who signs in, if permissions are mirrored.
    pub people: Option<PeopleConfig>,
    /// The defaults of `context`.
    pub context: ContextConfig,
    /// The models and the budget of `ask`.
    pub agents: AgentsConfig,
    /// Jikji's settings, if it is to be used.
    pub jikji: Option<JikjiConfig>,
    /// The paths of `searchPaths`.
    pub search_paths: Vec<PathBuf>,
    /// Whether sessions are recorded, and feedback changes the ranking.
    pub memory: bool,
    /// Where the stores are kept.
    pub store: StoreConfig,
    /// The settings of `serve`.
    pub server: ServerConfig,
    /// Whether the text of instances tagged `pii` may go to a model on another machine.
    pub allow_remote_pii: bool,
    /// How searches are answered.
    pub retrieval: retrieval::Retrieval,
    /// What is doubtful but does not stop anything.
    pub warnings: Vec<Diagnostic>,
    /// An unknown key that seems meant as a profile.
    stray_profile: Option<String>,
}

impl Config {
    /// Reads a config's text, which may have comments and trailing commas.
    pub fn parse(text: &str, paths: Paths) -> Result<Self, ConfigError> {
        Self::from_value(&json::parse(text)?, paths)
    }

    /// Reads a config that is already JSON.
    pub fn from_value(value: &Value, paths: Paths) -> Result<Self, ConfigError> {
        let mut file: ConfigFile = json::typed(value, "")?;
        let mut unknown = json::unknown_keys(&json::schema_of::<ConfigFile>(), value, "");
        // Misspelt, `deniedScopes` would open what it was to close, `auditLog` record nothing and `backend` share nothing.
        let guards_access = |key: &str| {
            ["datasourceAccess.", "profiles.", "people.", "server.", "store."]
                .iter()
                .any(|section| key.starts_with(section))
        };
        if let Some(mistake) = unknown.iter().find(|mistake| guards_access(&mistake.key)) {
            return Err(mistake.clone());
        }
        if let Some(section) =
            ["datasourceAccess", "people", "server", "store"].into_iter().find(|section| value[section].is_array())
        {
            return Err(ConfigError::at(section, "expected an object, not an array"));
        }
        file.server.check()?;
        if !(1..=100).contains(&file.context.top_k) {
            return Err(ConfigError::at("context.topK", "give a number from 1 to 100"));
        }
        let unused_settings = entries::unused_settings(&file.datasources);
        let listed_in = search_paths::expand(&file.search_paths, &mut file.datasources)?;
        let mut instances = instance::read_all(&file.datasources, &paths, &mut unknown)?;
        let people = file.people.map(PeopleConfig::checked).transpose()?;
        instances.iter_mut().for_each(|instance| instance.is_mirrored &= people.is_some());
        if people.as_ref().is_some_and(|people| !file.profiles.contains_key(&people.profile)) {
            return Err(ConfigError::at(
                "people.profile",
                "there is no such profile; `access grant SKILL --for NAME` makes one",
            ));
        }
        let entries = entries::read_all(&file.datasources);
        let is_denial = |key: &str| key.ends_with("deniedScopes") || value[key].get("deniedScopes").is_some();
        if let Some(mistake) = unknown.iter().find(|mistake| is_denial(&mistake.key)) {
            return Err(ConfigError::at(&mistake.key, "`deniedScopes` counts only in `datasourceAccess` or a profile"));
        }

        let max_concurrent_refreshes = file.max_concurrent_refreshes.unwrap_or(16);
        if max_concurrent_refreshes == 0 {
            return Err(ConfigError::at("maxConcurrentRefreshes", "give 1 or more"));
        }

        let granted = file.datasource_access;
        let mut access =
            filter("datasourceAccess", granted.allowed_tags, &granted.allowed_scopes, &granted.denied_scopes)?;
        access.opens_companions = true;
        if let Some(instance) = listed_in.and_then(|id| instances.iter().find(|it| search_paths::is_target(it, &id))) {
            access.listed_scopes = search_paths::scopes(&file.search_paths, instance, &paths)?;
        }
        let (mut profiles, mut rights) = (BTreeMap::new(), BTreeMap::new());
        for (name, entry) in &file.profiles {
            let place = json::child("profiles", name);
            let entry: ProfileEntry = json::typed(entry, &place)?;
            let mut profile = filter(&place, entry.allowed_tags, &entry.allowed_scopes, &entry.denied_scopes)?;
            profile.denied_scopes = profile.denied_scopes.and(&access.denied_scopes);
            profiles.insert(name.clone(), profile);
            rights.insert(
                name.clone(),
                ProfileRights {
                    token_env: entry.token_env,
                    allow_refresh: entry.allow_refresh,
                    allow_feedback: entry.allow_feedback,
                    allow_ask: entry.allow_ask.unwrap_or(true),
                },
            );
        }

        let workspace = file.workspace_path.as_ref().map_or_else(|| paths.default_workspace(), |it| paths.resolve(it));
        let stray_profile = typos::stray_profile(value, &unknown);
        let extractors = extractors::read_all(&file.extractors, &paths)?;
        let mut warnings: Vec<_> = unknown.into_iter().map(ConfigError::into_warning).collect();
        let retrieval = retrieval::Retrieval::read(value, &paths, &mut warnings)?;
        let allow_remote_pii = file.allow_remote_pii;
        file.agents.orchestrator = file.agents.orchestrator.or(file.model);
        let jikji = match file.jikji {
            Value::Null | Value::Bool(false) => None,
            Value::Bool(true) => Some(JikjiConfig::default()),
            settings => Some(json::typed(&settings, "jikji")?),
        };
        Ok(Self {
            allow_remote_pii,
            retrieval,
            context: file.context,
            agents: file.agents,
            jikji,
            search_paths: file.search_paths.iter().map(|written| paths.resolve(written)).collect(),
            store: file.store.checked(&paths)?,
            memory: file.memory.unwrap_or(true),
            paths,
            workspace,
            is_workspace_named: file.workspace_path.is_some(),
            extractors,
            instances,
            entries,
            unused_settings,
            max_concurrent_refreshes,
            access,
            profiles,
            rights,
            people,
            server: file.server,
            warnings,
            stray_profile,
        })
    }

    /// The workspace's private folder, which holds the stores, the logs and the memory.
    pub fn data_folder(&self) -> PathBuf {
        self.workspace.join(".autorag")
    }

    /// Moves the workspace, as a flag or a variable does. A relative path starts at the current folder.
    pub fn set_workspace(&mut self, folder: &std::path::Path) {
        self.workspace = Paths::starting_at(folder).base;
        self.is_workspace_named = true;
    }

    /// The grant of a profile, or with `None` of the caller without one.
    pub fn filter(&self, profile: Option<&str>) -> Result<&AccessFilter, ConfigError> {
        let Some(name) = profile else { return Ok(&self.access) };
        self.profiles.get(name).ok_or_else(|| {
            let advice = nearest(name, self.profiles.keys().map(String::as_str))
                .map_or("add it to the config".to_owned(), |known| format!("did you mean `{known}`?"));
            ConfigError::at(json::child("profiles", name), format!("there is no such profile; {advice}"))
        })
    }
}

fn filter(place: &str, tags: Vec<String>, allowed: &[String], denied: &[String]) -> Result<AccessFilter, ConfigError> {
    let patterns = |key: &str, written: &[String]| {
        let parse = |(index, pattern): (usize, &String)| {
            Pattern::parse(pattern)
                .map_err(|error| ConfigError::at(format!("{place}.{key}[{index}]"), error.to_string()))
        };
        written.iter().enumerate().map(parse).collect::<Result<Vec<_>, _>>()
    };
    Ok(AccessFilter {
        allowed_tags: tags,
        allowed_scopes: patterns("allowedScopes", allowed)?.into_iter().collect(),
        denied_scopes: patterns("deniedScopes", denied)?.into_iter().map(Pattern::with_subtrees).collect(),
        ..AccessFilter::default()
    })
}

#[cfg(test)]
mod tests;
