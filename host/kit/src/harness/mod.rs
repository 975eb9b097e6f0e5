//! Runs the real component in the real sandbox, into a scratch store.

mod imap_client;
mod library;
mod mailbox;
mod network;
mod programs;
mod replayer;
mod trial;

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, SystemTime},
};

use autorag_engine::{
    Engine,
    model::{
        audience::Membership,
        config::{Config, Paths},
    },
    sandbox::{Grant, NoSink, Surroundings},
};
use parking_lot::Mutex;
use serde_json::{Map, Value, json};
use tempfile::TempDir;

pub use self::trial::{Request, StoredDocument, Trial};
pub(crate) use self::{
    library::Library,
    replayer::Fault,
    trial::{Observations, one_for_each_advice},
};
use self::{mailbox::Mailbox, network::Network, programs::Programs, replayer::Replayer, trial::refresh};
use crate::{AtPath, Result, Scenario, State, Subject, tree};

/// How one refresh is run.
#[derive(Clone, Debug)]
pub(crate) struct TrialOptions {
    pub state: State,
    pub reconcile: bool,
    /// It is cut off at this checkpoint, counted from 1.
    pub cut_at: Option<usize>,
    /// This request fails, each time it is made.
    pub fault: Option<(String, Fault)>,
    /// The source goes from `before` to `after` just before it answers this request.
    pub change_at: Option<String>,
    /// The items with these titles have others.
    pub titles_to_change: Vec<String>,
    /// It waits out pauses and rate limits, as it must with a real service.
    pub is_paced: bool,
}

impl TrialOptions {
    pub(crate) fn of(state: State) -> Self {
        Self {
            state,
            reconcile: false,
            cut_at: None,
            fault: None,
            change_at: None,
            titles_to_change: Vec::new(),
            is_paced: false,
        }
    }

    pub(crate) fn reconciling(state: State) -> Self {
        Self { reconcile: true, ..Self::of(state) }
    }

    pub(crate) fn paced(state: State) -> Self {
        Self { is_paced: true, ..Self::of(state) }
    }
}

impl Subject {
    /// Refreshes against the real source, into a scratch store. Relative paths in `settings` start at `folder`.
    /// With `reconcile`, a complete sync is followed by a reconcile, and that is the answer.
    pub fn run(&self, engine: &Engine, settings: &Map<String, Value>, folder: &Path, reconcile: bool) -> Result<Trial> {
        let store = on_disk()?;
        let sync = |entry| {
            refresh(self.engine(engine, entry, folder, store.path())?, None, |surroundings, observations| {
                install_replayer(surroundings, None, TrialOptions::paced(State::Before), observations)
            })
        };
        let first = sync(json!({"connector": settings}))?;
        if !reconcile || !first.receipt.complete {
            return Ok(first);
        }
        sync(json!({"connector": settings, "reconcileIntervalMs": 1}))
    }

    /// Refreshes against a scenario's first state, into a scratch store. With `reconcile`, a complete sync is followed
    /// by a reconcile of the second state, and that is the answer.
    pub fn replay(&self, engine: &Engine, scenario: &Scenario, reconcile: bool) -> Result<Trial> {
        let (harness, store) = (Harness::new(engine, self, scenario, None)?, scratch()?);
        harness.stage(Some(State::Before))?;
        let first = harness.sync(&store, TrialOptions::of(State::Before))?;
        if !reconcile || !first.receipt.complete {
            return Ok(first);
        }
        harness.stage(Some(State::After))?;
        harness.sync(&store, TrialOptions::reconciling(State::After))
    }

    pub(crate) fn engine(&self, engine: &Engine, entry: Value, folder: &Path, store: &Path) -> Result<Engine> {
        Ok(engine.reconfigured(Config::from_value(&self.config(engine, entry, store), Paths::starting_at(folder))?)?)
    }
}

pub(crate) fn scratch() -> Result<TempDir> {
    // The checks commit to hundreds of stores, and on a disk they would mostly wait for it.
    let in_memory = || std::env::var_os("TMPDIR").is_none().then(|| tempfile::tempdir_in("/dev/shm").ok()).flatten();
    in_memory().map_or_else(on_disk, Ok)
}

/// For a real source, which may be of any size.
fn on_disk() -> Result<TempDir> {
    tempfile::tempdir().at(&std::env::temp_dir())
}

/// A connector with a scenario.
pub(crate) struct Harness<'a> {
    engine: &'a Engine,
    pub subject: &'a Subject,
    pub scenario: &'a Scenario,
    pub library: Arc<Library>,
    /// Holds the folder in which a state's files are laid, at the same paths for both states.
    stage: TempDir,
}

impl<'a> Harness<'a> {
    /// With `recording`, what that state's fixtures cannot answer is asked of the real source, and kept.
    pub(crate) fn new(
        engine: &'a Engine,
        subject: &'a Subject,
        scenario: &'a Scenario,
        recording: Option<State>,
    ) -> Result<Self> {
        Ok(Self { engine, subject, scenario, library: Arc::new(Library::new(scenario, recording)), stage: scratch()? })
    }

    fn source(&self) -> PathBuf {
        self.stage.path().join("source")
    }

    /// Lays out a state's files, or with `None` takes them all away. A file that stays the same is not touched.
    pub(crate) fn stage(&self, state: Option<State>) -> Result<()> {
        let (source, nothing) = (self.source(), tree::Tree::new());
        let wanted = state.map_or(&nothing, |state| &self.scenario.fixtures(state).files);
        let mut present = tree::Tree::new();
        tree::read_into(&mut present, &source, Path::new(""))?;
        for path in present.keys().filter(|path| !wanted.contains_key(*path)).map(|path| source.join(path)) {
            fs::remove_file(&path).at(&path)?;
            let _ = path.ancestors().skip(1).take_while(|folder| *folder != source).try_for_each(fs::remove_dir);
        }
        for (name, bytes) in wanted.iter().filter(|(name, bytes)| present.get(*name) != Some(bytes)) {
            // Fixed times make every run of the kit see the same documents.
            let days = if self.scenario.before.files.get(name) == Some(bytes) { 20_000 } else { 20_001 };
            let path = source.join(name);
            tree::write(&path, bytes)?;
            let file = fs::File::options().write(true).open(&path);
            file.and_then(|file| file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(days * 86_400)))
                .at(&path)?;
        }
        Ok(())
    }

    /// An engine for other settings than the scenario's, which can reach no network.
    pub(crate) fn engine_with(&self, settings: &Map<String, Value>, store: &TempDir) -> Result<Engine> {
        let mut engine =
            self.subject.engine(self.engine, json!({"connector": settings}), &self.source(), store.path())?;
        let library = Arc::new(Library::new(self.scenario, None));
        install_replayer(engine.surroundings_mut(), Some(library), TrialOptions::of(State::Before), &Arc::default());
        Ok(engine)
    }

    /// Refreshes into `store`. The state's files have to be staged.
    pub(crate) fn sync(&self, store: &TempDir, take: TrialOptions) -> Result<Trial> {
        refresh(self.engine_for(store, &take)?, take.cut_at, |surroundings, observations| {
            self.install(surroundings, take, observations);
        })
    }

    /// Asks for the audiences' members, or answers why there are none. The state's files have to be staged.
    pub(crate) fn members(
        &self,
        cursor: Option<&str>,
        take: TrialOptions,
    ) -> Result<(Result<Membership, String>, Observations)> {
        let (store, observations) = (scratch()?, Arc::default());
        let mut engine = self.engine_for(&store, &take)?;
        self.install(engine.surroundings_mut(), take, &observations);
        let (connector, sink) = (&self.subject.connector, Arc::new(NoSink::default()));
        let grant =
            Grant::resolve(connector.manifest(), &engine.config().instances[0], &engine.indexer().surroundings)?;
        let answer = connector.audiences(&grant, cursor, sink.clone()).map_err(|failure| failure.to_string());
        let mut observations = std::mem::take(&mut *observations.lock());
        observations.refused.extend(sink.refused.lock().take());
        Ok((answer, observations))
    }

    fn install(&self, surroundings: &mut Surroundings, take: TrialOptions, observations: &Arc<Mutex<Observations>>) {
        surroundings.clock = self.scenario.fixtures(take.state).now;
        install_replayer(surroundings, Some(Arc::clone(&self.library)), take, observations);
    }

    fn engine_for(&self, store: &TempDir, take: &TrialOptions) -> Result<Engine> {
        let entry = json!({
            "connector": self.scenario.terms.connector,
            "reconcileIntervalMs": if take.reconcile { 0 } else { u64::MAX },
            // One partition at a time, so that the nth checkpoint is the same one in every run.
            "limits": {"parallelism": 1, "retries": if take.fault.is_some() { Some(0) } else { None }, "stallSeconds": 60},
        });
        self.subject.engine(self.engine, entry, &self.source(), store.path())
    }
}

/// A second store that holds what `store` does.
pub(crate) fn copy_of(store: &TempDir) -> Result<TempDir> {
    let (copy, mut files) = (scratch()?, tree::Tree::new());
    tree::read_into(&mut files, store.path(), copy.path())?;
    files.iter().try_for_each(|(path, bytes)| tree::write(path, bytes))?;
    Ok(copy)
}

/// Puts a replayer between the connector and everything that it can reach.
fn install_replayer(
    surroundings: &mut Surroundings,
    library: Option<Arc<Library>>,
    take: TrialOptions,
    observations: &Arc<Mutex<Observations>>,
) {
    let replayer = Replayer { library, take, observations: Arc::clone(observations) };
    surroundings.is_replay = replayer.is_replay();
    let [http, commands, mail] = [(); 3].map(|()| replayer.clone());
    surroundings.transport = Some(Arc::new(move |real| Arc::new(Network { real, replayer: http.clone() })));
    surroundings.runner = Some(Arc::new(move |real| Arc::new(Programs { real, replayer: commands.clone() })));
    surroundings.dialer = Some(Arc::new(move |real| Arc::new(Mailbox { real, replayer: mail.clone() })));
}
