//! A source on its way into the config: recognised in an argument, and then filled in.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use autorag_model::{
    builtins::Builtins,
    config::{Config, ConfigError, Entry, Paths},
    manifest::{Link, Manifest},
    scope::InstanceKey,
    text::{nearest, nfc},
};
use autorag_sandbox::Connector;
use autorag_workspace::{PERSONAL_TAG, Provider, builtin_paths};
use serde_json::{Map, Value};

use super::{
    detect::{Detected, detect},
    form::{Form, typed_value},
};
use crate::engine::Engine;

/// A source that is to be added, or changes to one that is there.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Source {
    /// Its skill.
    pub skill: String,
    /// Its instance's name. Without one it is `default`, or if that is taken, `stem`.
    pub name: Option<String>,
    /// What to call it, such as its folder's name.
    pub stem: String,
    /// Whether the instance of that name is there, and is to be changed.
    pub is_edit: bool,
    /// Its entry, but for `connector`.
    pub entry: Map<String, Value>,
    /// Its connector's settings, with secrets as they were typed. In an edit, `null` takes a key out.
    pub settings: Map<String, Value>,
    /// Which of its connector's ways to connect was chosen.
    pub method: Option<usize>,
    /// The profiles that are to see it, beside the operator.
    pub profiles: Vec<String>,
    /// The paths and addresses that it was recognised in.
    pub inputs: Vec<Input>,
}

/// A path or an address that is a source, or a part of one.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Input {
    /// The argument that it is or lies in.
    pub argument: String,
    /// The absolute path, or the address.
    pub value: String,
    /// The mail and chat in it, by skill, as paths below it.
    pub found: BTreeMap<String, Vec<PathBuf>>,
}

impl Source {
    /// A source of this skill, with no settings yet.
    pub fn of(skill: &str) -> Self {
        Self { skill: skill.to_owned(), stem: skill.to_owned(), ..Self::default() }
    }

    /// Changes to the instance with this key.
    pub fn editing(key: &InstanceKey) -> Self {
        Self { name: Some(key.instance_id.clone()), is_edit: true, ..Self::of(&key.skill) }
    }

    /// Takes a path or an address in, unless its setting holds only one and has it.
    pub(super) fn join(&mut self, detected: &Detected) -> bool {
        let Detected { argument, rule, value, found } = detected;
        if !rule.written.config.insert(&mut self.settings, value.as_str().into()) {
            return false;
        }
        if self.inputs.is_empty() {
            let host = url::Url::parse(value).ok().and_then(|url| Some(url.host_str()?.replace("www.", "")));
            self.stem =
                host.unwrap_or_else(|| Path::new(value).file_stem().unwrap_or_default().to_string_lossy().into());
        }
        self.inputs.push(Input { argument: argument.clone(), value: value.clone(), found: found.clone() });
        true
    }

    pub(super) fn put(&mut self, key: &str, value: Value) {
        let Some((object, key)) = key.split_once('.') else { return drop(self.settings.insert(key.to_owned(), value)) };
        let object = self.settings.entry(object).or_insert(Value::Null);
        if !object.is_object() {
            *object = Map::new().into();
        }
        object[key] = value;
    }
}

impl Engine {
    /// The sources that the arguments of `add` stand for. Paths of one kind share an instance where it holds several.
    ///
    /// An address that may be a feed or a site is asked which it is, with any `caFile` and `timeoutMs` in `settings`.
    /// With `None`, its spelling decides.
    pub fn recognise(
        &self,
        arguments: &[String],
        settings: Option<&[(String, String)]>,
    ) -> Result<Vec<Source>, ConfigError> {
        let (mut services, mut places) = (Vec::new(), Vec::new());
        for argument in arguments {
            match self.service(argument)? {
                Some(source) => services.push(source),
                None => places.push(argument.clone()),
            }
        }
        let mut sources: Vec<Source> = Vec::new();
        for mut detected in detect(&places, self.builtins())? {
            let is_argument =
                [Paths::starting_at(".".as_ref()).resolve(&detected.argument), (&detected.argument).into()];
            match self.instance_with(&detected.value) {
                None => self.tell_site_from_feed(&mut detected, settings),
                // Such as a vault in the folder that is being added.
                Some(_) if !is_argument.contains(&PathBuf::from(&detected.value)) => continue,
                Some(key) if self.workspace.instances.iter().any(|instance| *instance.key() == key) => {
                    return Err(already_added(&detected.value, &key));
                }
                Some(paused) => {
                    let input = Input { argument: detected.argument, value: detected.value, found: detected.found };
                    sources.push(Source { inputs: vec![input], ..Source::editing(&paused) });
                    continue;
                }
            }
            let mut of_its_kind = sources.iter_mut().filter(|it| it.skill == detected.rule.skill && !it.is_edit);
            if !of_its_kind.any(|source| source.join(&detected)) {
                let mut source = Source::of(&detected.rule.skill);
                source.join(&detected);
                sources.push(source);
            }
        }
        sources.extend(services);
        Ok(sources)
    }

    /// The source that a skill's name or a link stands for. A skill outranks a folder of its name, which is `./NAME`.
    fn service(&self, argument: &str) -> Result<Option<Source>, ConfigError> {
        let mut installed = self.config().entries.iter().filter(|entry| entry.settings.contains_key("component"));
        if let Some(entry) = installed.find(|entry| entry.key.skill == argument) {
            // `connector add` leaves an instance that has yet to be filled in.
            let instance = self.workspace.instances.iter().find(|instance| *instance.key() == entry.key);
            let is_unused = instance.is_some_and(|instance| instance.last_refresh().succeeded_at.is_none());
            return Ok(Some(if is_unused { Source::editing(&entry.key) } else { Source::of(argument) }));
        }
        if let Some(builtin) = self.builtins().find(&argument.to_lowercase()) {
            return Ok(Some(Source::of(builtin.name)));
        }
        if Paths::starting_at(".".as_ref()).resolve(argument).exists() {
            return Ok(None);
        }
        let Some((manifest, method, link, groups)) = find_link(self.builtins(), argument) else {
            let meant = nearest(argument, self.builtins().connectors.iter().map(|builtin| builtin.name));
            let advice = |skill| format!("{argument} is neither a file nor a service; did you mean `{skill}`?");
            return meant
                .filter(|_| !argument.contains(['/', '.']))
                .map_or(Ok(None), |it| Err(ConfigError::general(advice(it))));
        };
        let expand = |template: &str| {
            let mut text = String::new();
            groups.expand(template, &mut text);
            text
        };
        let mut source = Source { stem: expand(&link.name), ..Source::of(&manifest.name) };
        self.choose_method(&mut source, method)?;
        for (key, text) in link.set.iter().map(|(key, template)| (key, expand(template))) {
            if !text.is_empty() {
                self.answer(&mut source, key, text.into())?;
            }
        }
        Ok(Some(source))
    }

    /// The instance that has this path or address, be it paused or not.
    pub(super) fn instance_with(&self, value: &str) -> Option<InstanceKey> {
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let wanted = real(value.as_ref());
        let mut paths = builtin_paths(self.config(), self.builtins()).into_iter();
        let by_path = paths.find(|(_, paths)| paths.iter().any(|path| real(path) == wanted)).map(|(key, _)| key);
        let has_address = |entry: &&Entry| {
            let lists = ["feeds", "urls"].into_iter().filter_map(|key| entry.connector.get(key)?.as_array());
            lists.flatten().map(|item| item.get("url").unwrap_or(item)).any(|url| url == value)
        };
        by_path.or_else(|| Some(self.config().entries.iter().find(has_address)?.key.clone()))
    }

    /// The questions about a source, given its answers so far.
    pub fn form(&self, source: &Source) -> Result<Form, ConfigError> {
        let mut settings = self.current_settings(source);
        settings.extend(source.settings.clone());
        settings.retain(|_, value| !value.is_null());
        Ok(Form::new(&*self.connector_of(source)?, &settings, source.method))
    }

    /// Chooses one of the [`Form::methods`].
    pub fn choose_method(&self, source: &mut Source, method: usize) -> Result<(), ConfigError> {
        let connector = self.connector_of(source)?;
        let setup = connector.manifest().setup.get(method).ok_or_else(|| ConfigError::general("no such method"))?;
        source.settings.extend(setup.set.clone());
        source.method = Some(method);
        Ok(())
    }

    /// Sets one setting. A string is read as its key's type, and a relative path starts at the current folder.
    pub fn answer(&self, source: &mut Source, key: &str, value: Value) -> Result<(), ConfigError> {
        let connector = self.connector_of(source)?;
        let value = value.as_str().map_or_else(|| value.clone(), |text| typed_value(&connector, key, text));
        source.put(key, value);
        source.settings = with_absolute_paths(connector.manifest(), std::mem::take(&mut source.settings), ".".as_ref());
        Ok(())
    }

    /// Why agents should not see a new source unless the operator says so, if there is a reason.
    pub fn reason_to_withhold(&self, source: &Source) -> Result<Option<String>, ConfigError> {
        let connector = self.connector_of(source)?;
        let (config, manifest) = (self.config(), connector.manifest());
        let paths = manifest.needs.paths(&source.settings, &config.paths);
        let has_old_data = |name: &String| {
            let key = InstanceKey { skill: source.skill.clone(), instance_id: name.clone() };
            autorag_workspace::store_of(&self.workspace.stores, &key).snapshot().is_ok_and(|it| it.is_some())
        };
        Ok(if manifest.tags.iter().any(|tag| tag == PERSONAL_TAG) {
            Some("it is personal".to_owned())
        } else if config.people.is_some() && manifest.can_mirror(&source.settings) {
            Some("an agent would see all of it, whatever its source lets each person see".to_owned())
        } else if let Some(outer) = enclosing(config, self.builtins(), &paths) {
            Some(format!("it lies in {outer}, whose denials do not hold for it"))
        } else if source.name.as_ref().is_some_and(has_old_data) {
            Some("it has documents from earlier".to_owned())
        } else if config.agent_profile().is_err() {
            Some("the config has no profile `agent`".to_owned())
        } else {
            None
        })
    }

    pub(super) fn connector_of(&self, source: &Source) -> Result<Arc<Connector>, ConfigError> {
        let config = self.config();
        let own = source.entry.get("component").and_then(Value::as_str).map(|file| config.paths.resolve(file));
        let installed = config.entries.iter().filter(|entry| entry.key.skill == source.skill);
        let installed = installed.filter_map(|entry| entry.component(&config.paths)).next();
        let provider = match own.map(|path| autorag_model::config::ComponentFile { path, sha256: None }).or(installed) {
            Some(file) => Provider::File(file),
            None => Provider::Builtin(self.builtins().find(&source.skill).ok_or_else(|| {
                ConfigError::general(format!("there is no skill `{}`; `connector list` shows them", source.skill))
            })?),
        };
        self.indexer().connector(&provider).map_err(|why| ConfigError::at(format!("datasources.{}", source.skill), why))
    }

    /// What the instance that is being edited has now. A new one has nothing.
    pub(super) fn current_settings(&self, source: &Source) -> Map<String, Value> {
        let key = InstanceKey { skill: source.skill.clone(), instance_id: source.name.clone().unwrap_or_default() };
        let mut entries = entries(self.config(), self.builtins()).filter(|_| source.is_edit);
        entries.find(|(own, _)| *own == key).map(|(_, entry)| entry.connector.clone()).unwrap_or_default()
    }
}

pub(super) fn already_added(what: &str, key: &InstanceKey) -> ConfigError {
    // An address may hold a secret.
    let what = if what.contains("://") { "this address" } else { what };
    ConfigError::general(format!("{what} is already added, as {key}; nothing was changed"))
}

/// Each entry, paused or not, with its key under the skill's own name rather than an alias.
pub(super) fn entries<'a>(
    config: &'a Config,
    builtins: &'a Builtins,
) -> impl Iterator<Item = (InstanceKey, &'a Entry)> {
    config.entries.iter().map(|entry| {
        let builtin = builtins.find(&entry.key.skill).filter(|_| !entry.settings.contains_key("component"));
        let skill = builtin.map_or(entry.key.skill.clone(), |builtin| builtin.name.to_owned());
        (InstanceKey { skill, instance_id: nfc(&entry.key.instance_id).into_owned() }, entry)
    })
}

/// An instance in whose folders one of these paths lies.
pub(super) fn enclosing(config: &Config, builtins: &Builtins, paths: &[PathBuf]) -> Option<InstanceKey> {
    let real = |path: &PathBuf| path.canonicalize().unwrap_or_else(|_| path.clone());
    let encloses = |outer: PathBuf| paths.iter().map(real).any(|path| path != outer && path.starts_with(&outer));
    builtin_paths(config, builtins).into_iter().find(|(_, own)| own.iter().map(real).any(encloses)).map(|(key, _)| key)
}

/// The first built-in's link that an argument fits, with its method and the groups of its expression.
pub(super) fn find_link<'a>(
    builtins: &Builtins,
    argument: &'a str,
) -> Option<(&'static Manifest, usize, &'static Link, regex::Captures<'a>)> {
    builtins.manifests().find_map(|manifest| {
        manifest.setup.iter().enumerate().find_map(|(method, setup)| {
            setup.links.iter().find_map(|link| {
                let expression = regex::Regex::new(&format!("(?i)^(?:{})$", link.matches)).ok()?;
                Some((manifest, method, link, expression.captures(argument.trim())?))
            })
        })
    })
}

/// The settings with each path, and each secret's file, made absolute from `folder`.
pub fn with_absolute_paths(manifest: &Manifest, settings: Map<String, Value>, folder: &Path) -> Map<String, Value> {
    let paths = Paths::starting_at(folder);
    let absolute = |path: &mut String| *path = paths.resolve(path).to_string_lossy().into_owned();
    let mut settings = Value::Object(settings);
    for need in &manifest.needs.files {
        // An empty path is a mistake, which must not turn into the whole folder.
        need.config
            .strings(&mut settings)
            .filter(|(_, path)| !path.trim().is_empty())
            .for_each(|(_, path)| absolute(path));
    }
    let files = manifest.host_keys().into_iter().map(|(key, _)| key).filter(|key| key.ends_with("File"));
    for key in files.chain(["oauth/keyFile", "oauth/clientSecretFile"].map(str::to_owned)) {
        if let Some(Value::String(path)) = settings.pointer_mut(&format!("/{key}")) {
            absolute(path);
        }
    }
    settings.as_object().cloned().unwrap_or_default()
}
