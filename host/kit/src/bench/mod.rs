//! Runs the real component in the real sandbox, into a scratch store.

mod player;

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    ops::ControlFlow,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, SystemTime},
};

use autorag_engine::{
    Engine, InstanceReceipt, Observer, RefreshOptions,
    model::{
        config::{Config, Paths},
        document::Document,
        scope::InstanceKey,
        time::{Timestamp, rfc3339},
    },
    sandbox::Surroundings,
};
use parking_lot::Mutex;
pub(crate) use player::{Fault, Library};
use serde::Serialize;
use serde_json::{Map, Value, json};
use tempfile::TempDir;

use self::player::Player;
use crate::{AtPath, Error, Result, Scenario, State, Subject, tree};

/// A document as a search would return it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[allow(missing_docs)]
pub struct Seen {
    pub id: String,
    pub title: String,
    pub scopes: Vec<String>,
    pub labels: Vec<String>,
    pub keywords: Vec<String>,
    pub url: Option<String>,
    pub authors: Vec<String>,
    #[serde(serialize_with = "rfc3339")]
    pub created_at: Option<Timestamp>,
    #[serde(serialize_with = "rfc3339")]
    pub updated_at: Option<Timestamp>,
    pub metadata: Value,
    pub text: String,
}

/// A request that a connector made.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Request {
    /// Its method, URL and body, without credentials.
    pub request: String,
    /// The answer's status, or why there was none.
    pub answer: String,
}

/// One refresh into a scratch store.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Trial {
    /// Its receipt.
    pub receipt: InstanceReceipt,
    /// All that the store then holds, by id.
    #[serde(serialize_with = "values")]
    pub documents: BTreeMap<String, Seen>,
    /// The requests, in the order they were answered.
    pub requests: Vec<Request>,
    /// What `--verbose` would have shown.
    pub log: Vec<String>,
    #[serde(skip)]
    pub(crate) watched: Watched,
}

fn values<S: serde::Serializer>(documents: &BTreeMap<String, Seen>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(documents.values())
}

/// What the checks ask of a refresh, beside its outcome.
#[derive(Clone, Debug, Default)]
pub(crate) struct Watched {
    pub checkpoints: usize,
    /// The ids that were delivered for documents that differ.
    pub shared_ids: BTreeSet<String>,
    pub refused: BTreeSet<String>,
    pub unanswered: BTreeSet<String>,
    pub fault_hits: usize,
    requests: Vec<Request>,
    log: Vec<String>,
    contents: BTreeMap<String, (String, String)>,
}

/// How one refresh is run.
#[derive(Clone, Debug)]
pub(crate) struct Take {
    pub state: State,
    pub reconcile: bool,
    /// It is cut off at this checkpoint, counted from 1.
    pub cut_at: Option<usize>,
    /// This request fails, each time it is made.
    pub fault: Option<(String, Fault)>,
}

impl Take {
    pub(crate) fn of(state: State) -> Self {
        Self { state, reconcile: false, cut_at: None, fault: None }
    }
}

struct Watcher {
    watched: Arc<Mutex<Watched>>,
    cut_at: Option<usize>,
}

impl Observer for Watcher {
    fn log(&self, _: &InstanceKey, line: &str) {
        self.watched.lock().log.push(line.to_owned());
    }

    fn delivered(&self, _: &InstanceKey, _partition: &str, document: &Document) {
        let (id, content) = (&document.description.id, (document.description.title.clone(), document.text.clone()));
        let mut watched = self.watched.lock();
        if watched.contents.insert(id.clone(), content.clone()).is_some_and(|earlier| earlier != content) {
            watched.shared_ids.insert(id.clone());
        }
    }

    fn refused(&self, instance: &InstanceKey, attempt: &str) {
        self.log(instance, &format!("refused: {attempt}"));
        self.watched.lock().refused.insert(attempt.to_owned());
    }

    fn checkpoint(&self, _: &InstanceKey) -> ControlFlow<()> {
        let mut watched = self.watched.lock();
        watched.checkpoints += 1;
        if Some(watched.checkpoints) == self.cut_at { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}

impl Subject {
    /// Refreshes against the real source, into a scratch store. Relative paths in `settings` start at `folder`.
    pub fn run(&self, engine: &Engine, settings: &Map<String, Value>, folder: &Path) -> Result<Trial> {
        let store = scratch()?;
        let engine = self.engine(engine, json!({"connector": settings}), folder, store.path())?;
        refresh(engine, None, |surroundings, watched| Player::install(surroundings, None, Take::of(State::Before), watched))
    }

    /// Refreshes against a scenario's first state, into a scratch store.
    pub fn replay(&self, engine: &Engine, scenario: &Scenario) -> Result<Trial> {
        let bench = Bench::new(engine, self, scenario, None)?;
        bench.stage(Some(State::Before))?;
        bench.sync(&scratch()?, Take::of(State::Before))
    }

    pub(crate) fn engine(&self, engine: &Engine, entry: Value, folder: &Path, store: &Path) -> Result<Engine> {
        Ok(engine.reconfigured(Config::from_value(&self.config(entry, store), Paths::starting_at(folder))?)?)
    }
}

pub(crate) fn scratch() -> Result<TempDir> {
    tempfile::tempdir().at(&std::env::temp_dir())
}

fn refresh(mut engine: Engine, cut_at: Option<usize>, install: impl FnOnce(&mut Surroundings, &Arc<Mutex<Watched>>)) -> Result<Trial> {
    let watched = Arc::default();
    install(engine.surroundings_mut(), &watched);
    let receipt = engine.refresh(&RefreshOptions::default(), Arc::new(Watcher { watched: Arc::clone(&watched), cut_at }))?;
    let receipt = receipt.datasources.into_iter().next().ok_or_else(|| Error::Failed("nothing was refreshed".to_owned()))?;
    let mut documents = BTreeMap::new();
    let collect = |_: &InstanceKey, document: Document, scopes| {
        let about = document.description;
        let seen = Seen {
            id: about.id.clone(),
            title: about.title,
            scopes,
            labels: document.placement.labels,
            keywords: about.keywords,
            url: about.url,
            authors: about.authors,
            created_at: about.created,
            updated_at: about.updated,
            metadata: serde_json::from_str(&about.metadata).unwrap_or_default(),
            text: document.text,
        };
        documents.insert(about.id, seen);
    };
    engine.reader(None)?.for_each_document(collect).map_err(|diagnostic| Error::Failed(diagnostic.message))?;
    let mut watched = std::mem::take(&mut *watched.lock());
    let (requests, log) = (std::mem::take(&mut watched.requests), std::mem::take(&mut watched.log));
    Ok(Trial { receipt, documents, requests, log, watched })
}

/// A connector with a scenario.
pub(crate) struct Bench<'a> {
    engine: &'a Engine,
    pub subject: &'a Subject,
    pub scenario: &'a Scenario,
    pub library: Arc<Library>,
    /// Holds the folder in which a state's files are laid, at the same paths for both states.
    stage: TempDir,
}

impl<'a> Bench<'a> {
    /// With `recording`, what that state's fixtures cannot answer is asked of the real source, and kept.
    pub(crate) fn new(engine: &'a Engine, subject: &'a Subject, scenario: &'a Scenario, recording: Option<State>) -> Result<Self> {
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
            file.and_then(|file| file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(days * 86_400))).at(&path)?;
        }
        Ok(())
    }

    /// An engine for other settings than the scenario's, which can reach no network.
    pub(crate) fn engine_with(&self, settings: &Map<String, Value>, store: &TempDir) -> Result<Engine> {
        let mut engine = self.subject.engine(self.engine, json!({"connector": settings}), &self.source(), store.path())?;
        let library = Arc::new(Library::new(self.scenario, None));
        Player::install(engine.surroundings_mut(), Some(library), Take::of(State::Before), &Arc::default());
        Ok(engine)
    }

    /// Refreshes into `store`. The state's files have to be staged.
    pub(crate) fn sync(&self, store: &TempDir, take: Take) -> Result<Trial> {
        let entry = json!({
            "connector": self.scenario.terms.connector,
            "reconcileIntervalMs": if take.reconcile { 0 } else { u64::MAX },
            // One partition at a time, so that the nth checkpoint is the same one in every run.
            "limits": {"parallelism": 1, "retries": if take.fault.is_some() { Some(0) } else { None }, "stallSeconds": 30},
        });
        let engine = self.subject.engine(self.engine, entry, &self.source(), store.path())?;
        refresh(engine, take.cut_at, |surroundings, watched| {
            surroundings.clock = self.scenario.fixtures(take.state).now;
            Player::install(surroundings, Some(Arc::clone(&self.library)), take, watched);
        })
    }
}

/// A second store that holds what `store` does.
pub(crate) fn copy_of(store: &TempDir) -> Result<TempDir> {
    let (copy, mut files) = (scratch()?, tree::Tree::new());
    tree::read_into(&mut files, store.path(), copy.path())?;
    files.iter().try_for_each(|(path, bytes)| tree::write(path, bytes))?;
    Ok(copy)
}
