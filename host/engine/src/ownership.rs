//! Who owns a file.
//!
//! The most specific source does: a path that one instance names is hidden from any whose folder it lies in. Mail and
//! chat in a folder of documents go to a **companion**, an instance of their own skill that no config names. Its
//! documents also carry the scopes of the folders that they were found in, so the denials of those hold.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    path::{Path, PathBuf},
    sync::{Arc, LazyLock},
};

use autorag_model::{
    access::Owner,
    config::{Config, ConfigError, Entry},
    document::Description,
    manifest::{FolderTraits, Manifest, SEPARATE_MAIL_AND_CHAT},
    scope::{Hierarchy, InstanceKey},
    text::nfc,
};
use autorag_sandbox::{Detector, encode_path};
use autorag_store::Stores;
use serde_json::{Map, Value};

use crate::{
    Engine, builtins,
    catalog::{Provider, find_builtin},
    instance::{Instance, LastRefresh},
};

/// The `detect` rules of the built-ins.
pub(crate) static DETECTOR: LazyLock<Detector> =
    LazyLock::new(|| Detector::new(builtins().iter().filter_map(|builtin| builtin.manifest())));

/// An instance's part in the division of files. Only built-in connectors have one that is known without WASM.
#[derive(Default)]
pub(crate) struct Ownership {
    /// The files and folders that it names.
    pub paths: Vec<PathBuf>,
    /// Those of other instances that are written below them.
    pub taken: Vec<PathBuf>,
    /// Set if its folders may hold anything.
    pub folder: Option<FolderTraits>,
    /// For a companion, the instance that finds its files.
    pub owner: Option<Arc<Instance>>,
}

pub(crate) fn manifest_of(skill: &str) -> Option<Manifest> {
    find_builtin(skill)?.manifest()
}

/// The paths of each instance with a built-in connector, enabled or not.
pub(crate) fn builtin_paths(config: &Config) -> Vec<(InstanceKey, Vec<PathBuf>)> {
    let paths_of = |entry: &Entry| {
        let manifest = manifest_of(&entry.key.skill).filter(|_| entry.component(&config.paths).is_none())?;
        let paths = manifest.needs.paths(&entry.connector, &config.paths);
        Some((InstanceKey { skill: manifest.name, ..entry.key.clone() }, paths))
    };
    config.entries.iter().filter_map(paths_of).collect()
}

/// Refuses a config in which adding `instances` has left a source to none of them.
pub(crate) fn check_sources_are_used(config: &Config) -> Result<(), ConfigError> {
    let is_source = |(skill, key): &&(String, String)| manifest_of(skill).is_some_and(|it| it.is_source_key(key));
    let Some((skill, key)) = config.unused_settings.iter().find(is_source) else { return Ok(()) };
    let advice = "none of `instances` inherits this, so the source would drop out; to keep it and its data, add \
                  \"default\": {} to `instances`, or else delete this key";
    Err(ConfigError::at(format!("datasources.{skill}.connector.{key}"), advice))
}

impl Instance {
    /// Works out its [`Ownership`] from the [`builtin_paths`].
    pub(crate) fn claim_files(&mut self, all: &[(InstanceKey, Vec<PathBuf>)]) {
        let (own, others): (Vec<_>, Vec<_>) = all.iter().partition(|(key, _)| key == self.key());
        let paths: Vec<PathBuf> = own.into_iter().flat_map(|(_, paths)| paths.clone()).collect();
        let folders: HashSet<&Path> = paths.iter().map(PathBuf::as_path).collect();
        let is_below = |path: &&PathBuf| path.ancestors().skip(1).any(|folder| folders.contains(folder));
        let taken = others.into_iter().flat_map(|(_, paths)| paths).filter(is_below).cloned().collect();
        let builtin = manifest_of(&self.key().skill).filter(|_| self.config.component.is_none());
        let folder = builtin.and_then(|manifest| manifest.folder);
        self.files = Ownership { paths, taken, folder, owner: None };
    }

    /// What recognises the files that it hands over, if it does.
    pub(crate) fn detector(&self) -> Option<&'static Detector> {
        let is_on = self.config.connector.get(SEPARATE_MAIL_AND_CHAT) != Some(&Value::Bool(false));
        (self.files.folder.is_some() && is_on).then(|| &*DETECTOR)
    }

    /// The scopes that it gives to a folder's files, or to a file, as a companion's documents carry them.
    pub(crate) fn scopes_at(&self, path: &Path, is_folder: bool) -> Vec<Hierarchy> {
        let scope_below = |root: &PathBuf| {
            let (traits, below) = (self.files.folder.as_ref()?, path.strip_prefix(root).ok()?);
            let folders = if is_folder { below } else { below.parent().unwrap_or(below) };
            let name = encode_path(root.file_name().unwrap_or_default().as_ref());
            let start = traits.scope.iter().map(|segment| segment.replace("{root}", &name));
            let names = start.chain(folders.iter().map(|name| encode_path(name.as_ref())));
            Some(Hierarchy::new(names).foreign(&self.key().root()))
        };
        self.files.paths.iter().filter_map(scope_below).collect()
    }

    /// Takes the folders above its paths out of a file's link and metadata, and answers with its id without them.
    /// They are no part of any scope, so no profile is granted them.
    pub(crate) fn conceal_path(&self, description: &mut Description, metadata: &mut Map<String, Value>) -> String {
        let id = description.id.as_str();
        if self.files.folder.is_none() || !Path::new(id).is_absolute() {
            return id.to_owned();
        }
        // Of paths that overlap, the caller may be granted only the innermost.
        let below_parent = |root: &PathBuf| {
            let (root, name) = (encode_path(root), encode_path(root.file_name()?.as_ref()));
            let rest = [&root, &*nfc(&root)].into_iter().find_map(|root| id.strip_prefix(root))?;
            (rest.is_empty() || rest.starts_with('/')).then(|| name + rest)
        };
        let shown = self.files.paths.iter().filter_map(below_parent).min_by_key(String::len);
        let shown = shown.unwrap_or_else(|| id.rsplit('/').next().unwrap_or_default().to_owned());
        metadata.insert("path".to_owned(), shown.as_str().into());
        description.url = None;
        shown
    }
}

/// The key of the companion by which a skill reads what an instance finds: `mail-export/in-files`.
pub(crate) fn companion_key(skill: &str, owner: &InstanceKey) -> InstanceKey {
    let suffix = if owner.instance_id == "default" { String::new() } else { format!("-{}", owner.instance_id) };
    InstanceKey { skill: skill.to_owned(), instance_id: format!("in-{}{suffix}", owner.skill) }
}

/// Makes the companions of the instances, and tells each grant of the config whose they are.
pub(crate) fn companions(
    config: &mut Config,
    instances: &[Arc<Instance>],
    stores: &Stores,
) -> Result<Vec<Arc<Instance>>, ConfigError> {
    let (mut companions, mut owners) = (Vec::new(), BTreeMap::new());
    for (owner, detector) in instances.iter().filter_map(|instance| Some((instance, instance.detector()?))) {
        let rules = detector.rules().iter().filter(|rule| rule.written.hands_over());
        let tags = owner.tags();
        for skill in rules.map(|rule| &rule.skill).collect::<BTreeSet<_>>() {
            let key = companion_key(skill, owner.key());
            if let Some(namesake) = instances.iter().find(|instance| *instance.key() == key) {
                let advice = format!("the name {key} is kept for what is found in {}; rename it", owner.key());
                return Err(namesake.config.mistake("", advice));
            }
            owners.insert(key.clone(), Owner { root: owner.key().root(), tags: tags.clone() });
            let mut companion = Instance::new(owner.config.companion(key), stores)?;
            companion.files.owner = Some(Arc::clone(owner));
            companions.push(Arc::new(companion));
        }
    }
    let owners = Arc::new(owners);
    config.profiles.values_mut().chain([&mut config.access]).for_each(|filter| filter.owners = Arc::clone(&owners));
    Ok(companions)
}

impl Engine {
    /// The instances that have a connector, and all companions, whether or not anything has been found for them.
    pub(crate) fn with_companions(&self) -> impl Iterator<Item = &Arc<Instance>> {
        self.supported().chain(&self.companions)
    }

    /// The companions for which something has been found.
    pub(crate) fn active_companions(&self, stores: &Stores) -> Vec<&Arc<Instance>> {
        if self.companions.is_empty() {
            return Vec::new();
        }
        // A back end that cannot be read fails their owners.
        let paths = stores.paths().unwrap_or_default();
        let statuses = self.stores.statuses::<LastRefresh>(self.companions.iter().map(|companion| &companion.store));
        let is_active = |(companion, status): &(&Arc<Instance>, Result<Option<LastRefresh>, _>)| {
            matches!(status, Ok(Some(_))) || paths.iter().any(|path| path == companion.store.path())
        };
        self.companions.iter().zip(statuses).filter(is_active).map(|(companion, _)| companion).collect()
    }

    /// The paths of all other instances, enabled or not.
    pub(crate) fn paths_of_others(&self, instance: &Instance) -> Vec<PathBuf> {
        let others = builtin_paths(&self.config).into_iter().filter(|(key, _)| key != instance.key());
        let mut paths: Vec<PathBuf> = others.flat_map(|(_, paths)| paths).collect();
        for entry in self.config.entries.iter().filter(|entry| entry.key != *instance.key()) {
            let Some(file) = entry.component(&self.config.paths) else { continue };
            match self.catalog.connector(&Provider::File(file)) {
                Ok(connector) => paths.extend(connector.manifest().needs.paths(&entry.connector, &self.config.paths)),
                // Its files must not fall to another source just because it is broken, so any setting may name them.
                Err(_) => {
                    let values = entry.connector.values();
                    let values =
                        values.flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), |all| all));
                    paths.extend(values.filter_map(Value::as_str).map(|path| self.config.paths.resolve(path)));
                }
            }
        }
        paths
    }
}
