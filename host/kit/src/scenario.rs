//! A folder of fixtures: settings, and a source in two states. `docs/reference/testing-connectors.md` has the format.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use autorag_engine::model::time::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{
    AtPath, Error, Result,
    cassette::Exchange,
    transcript::Transcripts,
    tree::{self, Tree},
};

pub(crate) const SCENARIO_FILE: &str = "scenario.json";
pub(crate) const HTTP_FILE: &str = "http.json";
pub(crate) const FILES_FOLDER: &str = "files";

/// One of a source's two states.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    /// As the first sync finds it.
    Before,
    /// After something was added, edited and deleted.
    After,
}

impl State {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Before => "before",
            Self::After => "after",
        }
    }
}

/// `scenario.json`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct ScenarioFile {
    pub connector: Map<String, Value>,
    /// What the connector's clock says in each state.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub now: Map<String, Value>,
    /// The source is a window onto the latest items, so one that leaves it stays stored.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub keeps_deleted: bool,
    /// Settings, each laid over `connector`, that have to be refused.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub bad_configs: Vec<Map<String, Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expect: Option<Expectations>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Expectations {
    pub before: Expectation,
    pub after: Expectation,
}

/// What the store has to hold in one state.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Expectation {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub documents: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ids: Option<BTreeSet<String>>,
    /// By id, words of the title or the text.
    pub contains: BTreeMap<String, Vec<String>>,
    /// By id, all of its scopes, below the instance.
    pub scopes: BTreeMap<String, Vec<String>>,
    /// By address or account, the ids of all that this person may read.
    pub readers: BTreeMap<String, BTreeSet<String>>,
}

/// What a source holds in one state.
#[derive(Clone, Debug, Default)]
pub(crate) struct Fixtures {
    pub files: Tree,
    pub exchanges: Vec<Exchange>,
    pub transcripts: Transcripts,
    pub now: Option<Timestamp>,
}

/// A folder of fixtures.
#[derive(Clone, Debug)]
pub struct Scenario {
    /// Where it lies.
    pub folder: PathBuf,
    pub(crate) terms: ScenarioFile,
    pub(crate) before: Fixtures,
    pub(crate) after: Option<Fixtures>,
}

impl Scenario {
    /// The scenario in `folder`, and those in its immediate subfolders.
    pub fn find_all(folder: &Path) -> Result<Vec<Self>> {
        let mut folders: Vec<PathBuf> =
            folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
        folders.push(folder.to_owned());
        folders.retain(|folder| folder.join(SCENARIO_FILE).is_file());
        folders.sort();
        if folders.is_empty() {
            let advice =
                "record fixtures with `autorag-host connector run --record`, or name their folder with --fixtures";
            return Err(Error::Mistake(format!("{} has no {SCENARIO_FILE}; {advice}", folder.display())));
        }
        folders.iter().map(|folder| Self::read(folder)).collect()
    }

    pub(crate) fn read(folder: &Path) -> Result<Self> {
        let terms: ScenarioFile = tree::read_json(&folder.join(SCENARIO_FILE))?;
        let read = |state: State| {
            let place = folder.join(state.name());
            place.metadata().at(&place)?;
            let mut fixtures = Fixtures { now: clock(&terms, state, folder)?, ..Fixtures::default() };
            tree::read_into(&mut fixtures.files, &place.join(FILES_FOLDER), Path::new(""))?;
            fixtures.transcripts = Transcripts::read(&place)?;
            if place.join(HTTP_FILE).exists() {
                fixtures.exchanges = tree::read_json(&place.join(HTTP_FILE))?;
                fixtures.exchanges.iter_mut().try_for_each(|exchange| exchange.load(&place))?;
            }
            Ok::<_, Error>(fixtures)
        };
        let (before, later) = (read(State::Before)?, folder.join(State::After.name()));
        let mut after = later.exists().then(|| read(State::After)).transpose()?;
        if let Some(after) = &mut after {
            after.now = after.now.or(before.now);
            if !later.join(FILES_FOLDER).exists() {
                after.files.clone_from(&before.files);
            }
        }
        Ok(Self { folder: folder.to_owned(), before, after, terms })
    }

    /// A state's fixtures. Without an `after`, nothing changes.
    pub(crate) fn fixtures(&self, state: State) -> &Fixtures {
        self.after.as_ref().filter(|_| state == State::After).unwrap_or(&self.before)
    }
}

fn clock(terms: &ScenarioFile, state: State, folder: &Path) -> Result<Option<Timestamp>> {
    let Some(written) = terms.now.get(state.name()) else { return Ok(None) };
    let instant = written.as_str().and_then(|text| text.parse::<jiff::Timestamp>().ok());
    let now = instant.and_then(|instant| Timestamp::from_millis(instant.as_millisecond()));
    let file = folder.join(SCENARIO_FILE);
    now.map(Some).ok_or_else(|| {
        Error::Mistake(format!("{}: now.{}: write a time such as 2026-03-02T09:00:00Z", file.display(), state.name()))
    })
}
