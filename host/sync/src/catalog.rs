//! The connectors that a config can name: those embedded in the binary, and components from files.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    fs,
    path::PathBuf,
    sync::{Arc, OnceLock},
};

use autorag_model::{
    builtins::Builtins,
    config::{ComponentFile, json::decode},
    scope::InstanceKey,
    text::sha256,
};
use autorag_recipe::Recipe;
use autorag_sandbox::{Connector, Detector, Extractor, LoadError, Sandbox};
use autorag_workspace::{Instance, Provider, UNSUPPORTED_ADVICE};
use parking_lot::Mutex;

use crate::workers::Workers;

/// Why an instance's connector cannot be run. The text is fit for a diagnostic.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Unloadable {
    #[error("{UNSUPPORTED_ADVICE}")]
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
pub(crate) struct Catalog {
    pub builtins: &'static Builtins,
    detector: OnceLock<Arc<Detector>>,
    sandbox: OnceLock<Result<Sandbox, LoadError>>,
    /// By a built-in's name or a file's hash.
    compiled: Mutex<HashMap<String, Arc<Connector>>>,
    extractors: Mutex<HashMap<String, Arc<ExtractorSlot>>>,
    pub workers: Workers,
    /// What each instance handed over to its companions in its last refresh by this process.
    pub handed_over: Mutex<BTreeMap<InstanceKey, BTreeSet<PathBuf>>>,
}

type ExtractorSlot = OnceLock<Result<Arc<Extractor>, LoadError>>;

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
    pub(crate) fn new(builtins: &'static Builtins) -> Self {
        let (detector, sandbox, compiled, extractors, workers, handed_over) = Default::default();
        Self { builtins, detector, sandbox, compiled, extractors, workers, handed_over }
    }

    /// What recognises the files that an instance hands over, if it does.
    pub(crate) fn detector(&self, instance: &Instance) -> Option<Arc<Detector>> {
        let detector = || self.detector.get_or_init(|| Arc::new(Detector::new(self.builtins.manifests())));
        instance.has_companions().then(|| Arc::clone(detector()))
    }

    fn sandbox(&self) -> Result<&Sandbox, LoadError> {
        self.sandbox.get_or_init(Sandbox::new).as_ref().map_err(Clone::clone)
    }

    pub(crate) fn connector(&self, provider: &Provider) -> Result<Arc<Connector>, Unloadable> {
        self.identified(provider).map(|(_, connector)| connector)
    }

    /// A connector, with what tells it from any other: a built-in's name, or the hash of the bytes that run.
    pub(crate) fn identified(&self, provider: &Provider) -> Result<(String, Arc<Connector>), Unloadable> {
        match provider {
            Provider::Unsupported => Err(Unloadable::Unsupported),
            Provider::Builtin(builtin) => Ok((builtin.name.to_owned(), self.compile(builtin.name, builtin.component)?)),
            Provider::File(file) => {
                let (hash, bytes) = read_pinned(file)?;
                let connector = self.compile(&hash, &bytes)?;
                Ok((hash, connector))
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
        let connector = Arc::new(match decode(bytes).ok().filter(|text| Recipe::is_meant(text)) {
            Some(text) => {
                let recipe = Recipe::parse(&text)?;
                self.compile("the interpreter", self.builtins.interpreter)?.running(recipe)?
            }
            None => self.sandbox()?.load(bytes)?,
        });
        self.compiled.lock().insert(key.to_owned(), Arc::clone(&connector));
        Ok(connector)
    }
}
