//! Who owns a file.
//!
//! The most specific source does: a path that one instance names is hidden from any whose folder it lies in. Mail and
//! chat in a folder of documents go to a **companion**, an instance of their own skill that no config names. Its
//! documents also carry the scopes of the folders that they were found in, so the denials of those hold.

use std::{
    collections::{BTreeMap, HashMap},
    path::{Path, PathBuf},
    sync::Arc,
};

use autorag_model::{
    access::Owner,
    builtins::Builtins,
    config::{Config, ConfigError, Entry},
    document::Description,
    manifest::{DetectRule, Manifest, SEPARATE_MAIL_AND_CHAT},
    scope::{Hierarchy, InstanceKey},
    text::nfc,
};
use autorag_platform::encode_path;
use autorag_store::Stores;
use serde_json::{Map, Value};

use crate::instance::{Instance, Ownership};

/// The paths of each instance with a built-in connector, enabled or not.
pub fn builtin_paths(config: &Config, builtins: &Builtins) -> Vec<(InstanceKey, Vec<PathBuf>)> {
    let paths_of = |entry: &Entry| {
        let manifest = builtins.manifest(&entry.key.skill).filter(|_| entry.component(&config.paths).is_none())?;
        let paths = manifest.needs.paths(&entry.connector, &config.paths);
        Some((InstanceKey { skill: manifest.name.clone(), ..entry.key.clone() }, paths))
    };
    config.entries.iter().filter_map(paths_of).collect()
}

/// Refuses a config in which adding `instances` has left a source to none of them.
pub(crate) fn check_sources_are_used(config: &Config, builtins: &Builtins) -> Result<(), ConfigError> {
    let is_source = |(skill, key): &&(String, String)| builtins.manifest(skill).is_some_and(|it| it.is_source_key(key));
    let Some((skill, key)) = config.unused_settings.iter().find(is_source) else { return Ok(()) };
    let advice = "none of `instances` inherits this, so the source would drop out; to keep it and its data, add \
                  \"default\": {} to `instances`, or else delete this key";
    Err(ConfigError::at(format!("datasources.{skill}.connector.{key}"), advice))
}

/// The [`builtin_paths`], arranged so that an instance finds its share without going through them all.
pub(crate) struct NamedPaths {
    by_instance: BTreeMap<InstanceKey, Vec<PathBuf>>,
    /// For each folder, the paths strictly below it, each with its number in the config and its instance.
    below: HashMap<PathBuf, Vec<(usize, InstanceKey, PathBuf)>>,
}

impl NamedPaths {
    pub(crate) fn new(all: Vec<(InstanceKey, Vec<PathBuf>)>) -> Self {
        let paths = || all.iter().flat_map(|(key, paths)| paths.iter().map(move |path| (key, path)));
        let mut below: HashMap<_, _> = paths().map(|(_, path)| (path.clone(), Vec::new())).collect();
        let mut by_instance = BTreeMap::<_, Vec<_>>::new();
        for (number, (key, path)) in paths().enumerate() {
            by_instance.entry(key.clone()).or_default().push(path.clone());
            for folder in path.ancestors().skip(1) {
                below.get_mut(folder).into_iter().for_each(|found| found.push((number, key.clone(), path.clone())));
            }
        }
        Self { by_instance, below }
    }
}

impl Instance {
    /// Works out its [`Ownership`].
    pub(crate) fn claim_files(&mut self, all: &NamedPaths) {
        let paths = all.by_instance.get(self.key()).cloned().unwrap_or_default();
        let below = paths.iter().flat_map(|path| &all.below[path]).filter(|(_, key, _)| key != self.key());
        let taken: BTreeMap<_, _> = below.map(|(number, _, path)| (number, path.clone())).collect();
        let taken = taken.into_values().collect();
        let folder = self.builtin_manifest().and_then(|manifest| manifest.folder.as_ref());
        self.files = Ownership { paths, taken, folder, owner: None };
    }

    /// Whether it hands the mail and chat in its folders over to companions.
    pub fn has_companions(&self) -> bool {
        self.files.folder.is_some() && self.config.connector.get(SEPARATE_MAIL_AND_CHAT) != Some(&Value::Bool(false))
    }

    /// The scopes that it gives to a folder's files, or to a file, as a companion's documents carry them.
    pub fn scopes_at(&self, path: &Path, is_folder: bool) -> Vec<Hierarchy> {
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
    pub fn conceal_path(&self, description: &mut Description, metadata: &mut Map<String, Value>) -> String {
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

    /// The ids that [`conceal_path`](Self::conceal_path) may have shown as this.
    pub fn ids_shown_as(&self, shown: &str) -> impl Iterator<Item = String> {
        let whole = move |root: &PathBuf| {
            let rest = shown.strip_prefix(&encode_path(root.file_name()?.as_ref()))?;
            Some(encode_path(root) + rest)
        };
        self.files.paths.iter().filter(|_| self.files.folder.is_some()).filter_map(whole)
    }
}

/// The key of the companion by which a skill reads what an instance finds: `mail-export/in-files`.
pub fn companion_key(skill: &str, owner: &InstanceKey) -> InstanceKey {
    let suffix = if owner.instance_id == "default" { String::new() } else { format!("-{}", owner.instance_id) };
    InstanceKey { skill: skill.to_owned(), instance_id: format!("in-{}{suffix}", owner.skill) }
}

/// Makes the companions of the instances, and tells each grant of the config whose they are.
pub(crate) fn companions(
    config: &mut Config,
    instances: &[Arc<Instance>],
    stores: &Stores,
    builtins: &Builtins,
) -> Result<Vec<Arc<Instance>>, ConfigError> {
    let (mut companions, mut owners) = (Vec::new(), BTreeMap::new());
    let by_key: BTreeMap<_, _> = instances.iter().map(|instance| (instance.key(), instance)).collect();
    for owner in instances.iter().filter(|instance| instance.has_companions()) {
        let tags = owner.tags();
        for Manifest { name: skill, .. } in
            builtins.manifests().filter(|it| it.detect.iter().any(DetectRule::hands_over))
        {
            let key = companion_key(skill, owner.key());
            if let Some(namesake) = by_key.get(&key) {
                let advice = format!("the name {key} is kept for what is found in {}; rename it", owner.key());
                return Err(namesake.config.mistake("", advice));
            }
            owners.insert(key.clone(), Owner { root: owner.key().root(), tags: tags.clone() });
            let mut companion = Instance::new(owner.config.companion(key), stores, builtins)?;
            companion.files.owner = Some(Arc::clone(owner));
            companions.push(Arc::new(companion));
        }
    }
    let owners = Arc::new(owners);
    config.profiles.values_mut().chain([&mut config.access]).for_each(|filter| filter.owners = Arc::clone(&owners));
    Ok(companions)
}
