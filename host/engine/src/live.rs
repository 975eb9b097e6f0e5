//! An engine for a process that stays up: it follows the config file and the stores' commits.
//!
//! Each call compares a few small files with what was last read. So there is no watcher and no interval: a grant
//! that was withdrawn, or a commit by any process, is in effect for the very next call.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use autorag_agent::Reader;
use autorag_model::{
    builtins::Builtins,
    config::{Config, ConfigError, Location, path_variable},
    diagnostic::Severity,
    error::Error,
};
use autorag_search::Caller;
use autorag_sync::{RunRecord, Scheduler};
use autorag_workspace::{Instance, Provider};
use parking_lot::{Mutex, RwLock};

use crate::{engine::Engine, last_used, setup};

/// The engine and the readers of a config file, kept up to date. Share it between threads.
pub struct Live {
    location: Location,
    workspace: Option<PathBuf>,
    state: RwLock<State>,
}

struct State {
    /// What reading the file last gave.
    text: Result<Option<String>, ConfigError>,
    /// Why `text` is not what is running.
    error: Option<ConfigError>,
    running: Arc<Generation>,
}

/// One version of the config, with a place for each profile's reader.
struct Generation {
    engine: Arc<Engine>,
    readers: HashMap<Option<String>, Mutex<Option<Arc<Cached>>>>,
}

struct Cached {
    reader: Reader,
    /// The instances whose stores the reader depends on.
    watched: Vec<Arc<Instance>>,
    /// The stores' revisions just before the reader opened them.
    revisions: Vec<u64>,
}

impl Live {
    /// Loads the config as [`setup::load`] does. `workspace` replaces the config's, in each version of it.
    #[cfg(feature = "builtins")]
    pub fn open(config: Option<&Path>, workspace: Option<&Path>) -> Result<Self, ConfigError> {
        Self::with_builtins(config, workspace, &autorag_builtins::BUILTINS)
    }

    /// The same, with this catalogue of built-in components.
    pub fn with_builtins(
        config: Option<&Path>,
        workspace: Option<&Path>,
        builtins: &'static Builtins,
    ) -> Result<Self, ConfigError> {
        let location = Location::find(config)?;
        setup::refuse_legacy_file(&location)?;
        let workspace = workspace.map(Path::to_owned).or_else(|| path_variable("AUTORAG_WORKSPACE"));
        let text = location.read()?;
        let engine =
            Engine::with_builtins(parse(text.as_deref().unwrap_or("{}"), &location, workspace.as_deref())?, builtins)?;
        let state = State { text: Ok(text), error: None, running: Generation::new(take_up(engine)?) };
        Ok(Self { location, workspace, state: RwLock::new(state) })
    }

    /// The config file.
    pub fn config_file(&self) -> &Path {
        &self.location.file
    }

    /// The engine of the newest config that was sound. It is the same `Arc` until the config changes.
    pub fn engine(&self) -> Arc<Engine> {
        Arc::clone(&self.running().engine)
    }

    /// Why the config file is not in effect, if it is not. The text may name any datasource: it is for the operator.
    pub fn config_error(&self) -> Option<ConfigError> {
        self.running();
        self.state.read().error.clone()
    }

    /// What a caller may read now, as [`Engine::reader`] gives it. Ask again for each request.
    pub fn reader(&self, caller: impl Into<Caller>) -> Result<Reader, Error> {
        let caller = caller.into();
        Ok(self.running().reader(&caller.without_person())?.shared_with(&caller)?.into())
    }

    /// Keeps every instance fresh in the background, and tells `on_run` of each refresh that ends.
    pub fn schedule(self: Arc<Self>, on_run: impl Fn(&RunRecord) + Send + Sync + 'static) -> Scheduler {
        Scheduler::start(move || Arc::clone(self.engine().indexer()), on_run)
    }

    fn running(&self) -> Arc<Generation> {
        let text = self.location.read();
        let state = self.state.read();
        if state.text == text {
            return Arc::clone(&state.running);
        }
        drop(state);
        let mut state = self.state.write();
        // Read again under the lock, so that a slow thread cannot put back an older version.
        let text = self.location.read();
        if state.text != text {
            match self.load(&text, &state.running.engine) {
                Ok(engine) => {
                    autorag_agent::ask::model_warnings(engine.config()).iter().for_each(|warning| warning.log());
                    state.running = Generation::new(engine);
                    state.error = None;
                }
                Err(error) if state.error.as_ref() == Some(&error) => {}
                Err(error) => {
                    tracing::error!("the config has a mistake, so the previous config stays in effect: {error}");
                    state.error = Some(error);
                }
            }
            state.text = text;
        }
        Arc::clone(&state.running)
    }

    fn load(&self, text: &Result<Option<String>, ConfigError>, previous: &Engine) -> Result<Engine, ConfigError> {
        // An editor removes or empties the file for a moment while it saves.
        let text = text.as_ref().map_err(Clone::clone)?.as_deref().filter(|text| !text.trim().is_empty());
        let text =
            text.ok_or_else(|| ConfigError::general("the config is gone or empty; to grant nothing, write {}"))?;
        take_up(previous.reconfigured(parse(text, &self.location, self.workspace.as_deref())?)?)
    }
}

/// A process that stays up claims its workspace at once, or another config could fill it meanwhile.
fn take_up(engine: Engine) -> Result<Engine, ConfigError> {
    engine.claim_workspace()?;
    last_used::remember(engine.config());
    Ok(engine)
}

fn parse(text: &str, location: &Location, workspace: Option<&Path>) -> Result<Config, ConfigError> {
    let mut config = Config::parse(text, location.paths())?;
    if let Some(workspace) = workspace {
        config.set_workspace(workspace);
    }
    Ok(config)
}

impl Generation {
    fn new(engine: Engine) -> Arc<Self> {
        let profiles = engine.config().profiles.keys().cloned().map(Some).chain([None]);
        let readers = profiles.map(|profile| (profile, Mutex::default())).collect();
        Arc::new(Self { engine: Arc::new(engine), readers })
    }

    /// The reader that all callers with this one's profile share.
    fn reader(&self, caller: &Caller) -> Result<Reader, Error> {
        let filter = caller.grant(self.engine.config())?;
        let place = &self.readers[&caller.profile().map(str::to_owned)];
        let share = |cached: &Option<Arc<Cached>>| {
            cached.as_ref().filter(|cached| cached.is_current(&self.engine)).map(|cached| cached.reader.clone())
        };
        let cached = place.lock().clone();
        if let Some(reader) = share(&cached) {
            return Ok(reader);
        }
        // An idle profile's reader would keep merged-away files on the disk.
        for mut other in self.readers.values().filter_map(Mutex::try_lock) {
            other.take_if(|cached| !cached.is_current(&self.engine));
        }

        // Of many threads that notice a commit, one opens the stores and the others share its reader.
        let mut place = place.lock();
        if let Some(reader) = share(&place) {
            return Ok(reader);
        }
        // A component from a file gets its tags, and so perhaps a grant, from its first refresh.
        let matters = |instance: &&Arc<Instance>| {
            matches!(instance.provider, Provider::File(_))
                || filter.instance(instance.key(), &instance.tags()).is_some()
        };
        let watched: Vec<_> = self.engine.workspace.with_companions().filter(matters).cloned().collect();
        let revisions = revisions(&self.engine, &watched);
        let reader = self.engine.reader(caller.clone())?;
        // A store that failed to open may open next time, with no commit in between.
        let is_whole = reader.diagnostics().iter().all(|diagnostic| diagnostic.severity != Severity::Error);
        *place = is_whole.then(|| Arc::new(Cached { reader: reader.clone(), watched, revisions }));
        Ok(reader)
    }
}

impl Cached {
    fn is_current(&self, engine: &Engine) -> bool {
        revisions(engine, &self.watched) == self.revisions
    }
}

fn revisions(engine: &Engine, instances: &[Arc<Instance>]) -> Vec<u64> {
    engine.workspace.stores.revisions(instances.iter().map(|instance| &instance.store))
}
