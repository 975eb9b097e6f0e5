//! The connectors that a config can name: those embedded in the binary, and components from files.

use std::{collections::HashMap, fs, sync::Arc};

use autorag_model::{
    config::{ComponentFile, ConfigError, InstanceConfig},
    manifest::{Manifest, is_skill_name},
    text::nearest,
};
use autorag_sandbox::{Connector, Extractor, LoadError, Sandbox};
use parking_lot::Mutex;
use sha2::{Digest, Sha256};

static BUILTINS: &[Builtin] = include!(concat!(env!("OUT_DIR"), "/connectors.rs"));

/// Skills of AutoRAG that run a program for which there is no connector. A config that names one loads, with a
/// diagnostic, unless it names a source of the built-in of that name.
const UNSUPPORTED_SKILLS: &str = include_str!("unsupported-skills.txt");

/// A component that is embedded in the binary.
pub struct Builtin {
    /// Its name.
    pub name: &'static str,
    /// The component.
    pub component: &'static [u8],
    pub(crate) manifest: &'static str,
}

impl Builtin {
    /// Its manifest, without the config schema. Reading it starts no WASM.
    pub fn manifest(&self) -> Option<Manifest> {
        Manifest::parse(self.manifest).ok()
    }

    fn has_source_in(&self, instance: &InstanceConfig) -> bool {
        instance.is_companion()
            || self.manifest().is_some_and(|manifest| instance.connector.keys().any(|key| manifest.is_source_key(key)))
    }
}

/// The built-in connectors, by name.
pub fn builtins() -> &'static [Builtin] {
    BUILTINS
}

/// The built-in connector with this name or alias.
pub fn find_builtin(name: &str) -> Option<&'static Builtin> {
    let has_alias = |builtin: &&Builtin| {
        builtin.manifest().is_some_and(|manifest| manifest.aliases.iter().any(|alias| alias == name))
    };
    BUILTINS.iter().find(|builtin| builtin.name == name).or_else(|| BUILTINS.iter().find(has_alias))
}

/// The SHA-256 of some bytes, in lower-case hex.
pub fn sha256(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

/// Where an instance's connector comes from.
pub(crate) enum Provider {
    Builtin(&'static Builtin),
    File(ComponentFile),
    Unsupported,
}

impl Provider {
    pub(crate) fn of(instance: &InstanceConfig) -> Result<Self, ConfigError> {
        let skill = instance.key.skill.as_str();
        let mistake = |message: String| Err(ConfigError::at(format!("datasources.{skill}"), message));
        let is_unsupported = UNSUPPORTED_SKILLS.lines().any(|name| name == skill);
        match (find_builtin(skill), &instance.component) {
            (Some(builtin), None) if is_unsupported && !builtin.has_source_in(instance) => Ok(Self::Unsupported),
            (Some(builtin), None) => Ok(Self::Builtin(builtin)),
            // A component keeps its name when a later release has a built-in of that name.
            (_, Some(file)) if is_skill_name(skill) => Ok(Self::File(file.clone())),
            (_, Some(_)) => {
                mistake("a skill's name has lower-case letters, digits and `-`, and starts with a letter".to_owned())
            }
            (None, None) if is_unsupported => Ok(Self::Unsupported),
            (None, None) => {
                let names = || BUILTINS.iter().map(|builtin| builtin.name);
                mistake(match nearest(skill, names()) {
                    Some(name) => format!("unknown skill; did you mean `{name}`?"),
                    None => format!(
                        "unknown skill; give its `component`, or use one of {}",
                        names().collect::<Vec<_>>().join(", ")
                    ),
                })
            }
        }
    }
}

/// Why an instance's connector cannot be run. The text is fit for a diagnostic.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Unloadable {
    #[error(
        "autorag-host has no connector for this skill's program; remove it, set \"enabled\": false, or for whatsapp \
         and telegram set connector.exportPath to the app's exports"
    )]
    Unsupported,
    #[error("the file that `component` names cannot be read ({0}); check the setting")]
    Unreadable(std::io::ErrorKind),
    #[error(
        "the component is not the one that `sha256` pins; review what it now needs with `autorag-host connector update`"
    )]
    Changed,
    #[error(transparent)]
    Load(#[from] LoadError),
}

/// The sandbox and the connectors that it has compiled. Nothing is started before the first refresh.
#[derive(Default)]
pub(crate) struct Catalog {
    sandbox: std::sync::OnceLock<Result<Sandbox, LoadError>>,
    /// By a built-in's name or a file's hash.
    compiled: Mutex<HashMap<String, Arc<Connector>>>,
    extractors: Mutex<HashMap<String, Arc<ExtractorSlot>>>,
    pub workers: crate::extract::Workers,
}

type ExtractorSlot = std::sync::OnceLock<Result<Arc<Extractor>, LoadError>>;

/// A component's hash and bytes. The bytes that are hashed are the bytes that run.
pub(crate) fn read_pinned(file: &ComponentFile) -> Result<(String, Vec<u8>), Unloadable> {
    let bytes = fs::read(&file.path).map_err(|error| Unloadable::Unreadable(error.kind()))?;
    let hash = sha256(&bytes);
    if file.sha256.as_ref().is_some_and(|pinned| *pinned != hash) {
        Err(Unloadable::Changed)
    } else {
        Ok((hash, bytes))
    }
}

impl Catalog {
    pub(crate) fn sandbox(&self) -> Result<&Sandbox, LoadError> {
        self.sandbox.get_or_init(Sandbox::new).as_ref().map_err(Clone::clone)
    }

    pub(crate) fn connector(&self, provider: &Provider) -> Result<Arc<Connector>, Unloadable> {
        match provider {
            Provider::Unsupported => Err(Unloadable::Unsupported),
            Provider::Builtin(builtin) => Ok(self.compile(builtin.name, builtin.component)?),
            Provider::File(file) => {
                let (hash, bytes) = read_pinned(file)?;
                Ok(self.compile(&hash, &bytes)?)
            }
        }
    }

    /// The extractor with this key, which is compiled once however many threads ask for it.
    pub(crate) fn extractor(&self, key: &str, bytes: &[u8]) -> Result<Arc<Extractor>, LoadError> {
        let slot = Arc::clone(self.extractors.lock().entry(key.to_owned()).or_default());
        slot.get_or_init(|| self.sandbox()?.load_extractor(bytes).map(Arc::new)).clone()
    }

    pub(crate) fn compile(&self, key: &str, bytes: &[u8]) -> Result<Arc<Connector>, LoadError> {
        if let Some(connector) = self.compiled.lock().get(key) {
            return Ok(Arc::clone(connector));
        }
        let connector = Arc::new(self.sandbox()?.load(bytes)?);
        self.compiled.lock().insert(key.to_owned(), Arc::clone(&connector));
        Ok(connector)
    }
}
