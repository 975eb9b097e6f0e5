//! What helped before: kept for each profile, and used to rank similar queries.
//!
//! Memory holds no grant. It moves only hits that have passed the access filter, and whatever it shows or learns is
//! read through that filter at the time.

mod forget;
mod lessons;
mod sessions;
mod signals;

use std::{fs, io, path::PathBuf, sync::Arc, time::SystemTime};

use autorag_model::{
    config::{Config, ConfigError},
    diagnostic::{Code, Diagnostic, Severity},
    time::Timestamp,
};
pub(crate) use forget::forget;
pub use lessons::Adjustment;
pub(crate) use lessons::Lessons;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub(crate) use sessions::Shown;

use self::{lessons::Experience, signals::Signal};
use crate::{Reader, instance::folder_name, sha256, tools::ToolError};

const FOLDER: &str = "memory";
const SESSIONS_FOLDER: &str = "sessions";

/// One caller's memory.
pub(crate) struct Memory {
    folder: PathBuf,
    is_on: bool,
    loaded: Mutex<Option<(Stamp, Arc<Experience>)>>,
}

/// A file's length and time of change.
type Stamp = (u64, Option<SystemTime>);

/// Which results of a session helped.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Feedback {
    /// The sessionId of a search, a context or an answer.
    pub session_id: String,
    /// The numbers of the results that helped.
    #[serde(default)]
    pub useful: Vec<usize>,
    /// The numbers of the results that did not.
    #[serde(default)]
    pub not_useful: Vec<usize>,
}

/// What feedback changed.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct FeedbackReceipt {
    /// Always true.
    pub ok: bool,
    /// How many verdicts were recorded.
    pub applied: usize,
    /// How many were not, because their documents have gone or cannot be read.
    pub skipped: usize,
    /// The session.
    pub session_id: String,
    /// How many of the oldest verdicts made room for them.
    pub forgotten: usize,
    /// Which stores cannot be read.
    pub diagnostics: Vec<Diagnostic>,
}

/// What a caller's memory holds.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Verdicts {
    /// Newest first.
    pub verdicts: Vec<Verdict>,
    /// Why some may be missing.
    pub diagnostics: Vec<Diagnostic>,
}

/// A remembered verdict.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Verdict {
    /// When it was given, in RFC 3339.
    pub at: String,
    /// What was asked.
    pub query: String,
    /// Whether the document helped.
    pub useful: bool,
    /// The document.
    pub source: String,
    /// Its title.
    pub title: String,
    /// Its granted scopes.
    pub scopes: Vec<String>,
    /// The method that ranked it higher than the others did.
    pub method: Option<String>,
}

impl Memory {
    pub(crate) fn of(config: &Config, profile: Option<&str>) -> Self {
        // The hash keeps `Agent` and `agent` apart where the file system would not.
        let name = profile.map(|name| format!("profile-{}-{}", folder_name(name), &sha256(name.as_bytes())[..8]));
        let folder = config.data_folder().join(FOLDER).join(name.as_deref().unwrap_or("default"));
        Self { folder, is_on: config.memory, loaded: Mutex::default() }
    }

    /// The id of a new session, unless there is nothing to judge or it cannot be written. That never fails a search.
    pub(crate) fn open_session(&self, query: &str, results: impl Iterator<Item = Shown>) -> Option<String> {
        let results: Vec<Shown> = results.take(sessions::MAX_RESULTS).collect();
        (self.is_on && !results.is_empty()).then(|| sessions::record(&self.sessions(), query, results).ok())?
    }

    pub(crate) fn lessons(&self, query: &str, rarity: impl FnMut(&str) -> f32) -> Option<Lessons> {
        let file = self.is_on.then(|| self.folder.join(signals::FILE).metadata().ok())??;
        let stamp = (file.len(), file.modified().ok());
        let experience = match &mut *self.loaded.lock() {
            Some((loaded, experience)) if *loaded == stamp => Arc::clone(experience),
            stale => Arc::clone(&stale.insert((stamp, Arc::new(Experience::new(signals::read(&self.folder).ok()?)))).1),
        };
        experience.lessons(query, Timestamp::now(), rarity)
    }

    fn sessions(&self) -> PathBuf {
        self.folder.join(SESSIONS_FOLDER)
    }
}

impl Reader {
    /// Records which results of one of this caller's sessions helped. A second verdict on a result replaces the first.
    pub fn record_feedback(&self, feedback: &Feedback) -> Result<FeedbackReceipt, ToolError> {
        let memory = self.memory();
        if !memory.is_on {
            return Err(ConfigError::at("memory", "it is switched off in the config").into());
        }
        let unknown = "this caller has no such session, or it is over a week old; search again";
        let session = sessions::find(&memory.sessions(), &feedback.session_id).map_err(unusable)?;
        let session = session.ok_or_else(|| ConfigError::at("sessionId", unknown))?;

        let mut verdicts = std::collections::BTreeMap::new();
        for (key, numbers, useful) in [("useful", &feedback.useful, true), ("notUseful", &feedback.not_useful, false)] {
            for &number in numbers {
                if !(1..=session.results.len()).contains(&number) {
                    let kept = session.results.len();
                    let why = if kept == sessions::MAX_RESULTS { ", as a session keeps no more" } else { "" };
                    return Err(ConfigError::at(key, format!("give numbers from 1 to {kept}{why}")).into());
                }
                if verdicts.insert(number, useful).is_some_and(|earlier| earlier != useful) {
                    return Err(ConfigError::at(key, format!("{number} is also given as useful; choose one")).into());
                }
            }
        }
        if verdicts.is_empty() {
            return Err(
                ConfigError::at("useful", "give the number of a result that helped, or of one that did not").into()
            );
        }
        let (mut signals, mut diagnostics) = (Vec::<Signal>::new(), Vec::new());
        for (&number, &useful) in &verdicts {
            let Shown { sources, method } = &session.results[number - 1];
            for source in sources {
                let Some((document, _)) = or_noted(self.open(source), &mut diagnostics) else { continue };
                let (source, scopes, at) = (document.source(0), document.scopes, Timestamp::now());
                if !signals.iter().any(|signal| signal.number == number && signal.source == source) {
                    let (session, query, method) = (session.id.clone(), session.query.clone(), method.clone());
                    signals.push(Signal { session, number, at, query, useful, source, scopes, method });
                }
            }
        }
        let applied = verdicts.keys().filter(|number| signals.iter().any(|signal| signal.number == **number)).count();
        let forgotten = signals::add(&memory.folder, &signals).map_err(unusable)?;
        Ok(FeedbackReceipt {
            ok: true,
            applied,
            skipped: verdicts.len() - applied,
            session_id: session.id,
            forgotten,
            diagnostics,
        })
    }

    /// This caller's verdicts on documents that it may still see.
    pub fn verdicts(&self) -> Result<Verdicts, ToolError> {
        let (mut verdicts, mut diagnostics) = (Vec::new(), Vec::new());
        for Signal { at, query, useful, source, method, .. } in
            signals::read(&self.memory().folder).map_err(unusable)?
        {
            if let Some((document, _)) = or_noted(self.open(&source), &mut diagnostics) {
                let (at, title, scopes) = (at.to_string(), document.description.title, document.scopes);
                verdicts.push(Verdict { at, query, useful, source, title, scopes, method });
            }
        }
        verdicts.reverse();
        Ok(Verdicts { verdicts, diagnostics })
    }

    /// Deletes this caller's verdicts and sessions.
    pub fn reset_memory(&self) -> Result<(), ToolError> {
        let memory = self.memory();
        let _lock = signals::lock(&memory.folder).map_err(unusable)?;
        let removals = [fs::remove_file(memory.folder.join(signals::FILE)), fs::remove_dir_all(memory.sessions())];
        let failure =
            removals.into_iter().filter_map(Result::err).find(|error| error.kind() != io::ErrorKind::NotFound);
        failure.map_or(Ok(()), |error| Err(unusable(error)))
    }
}

/// A store that cannot be read is named once, and the others go on.
fn or_noted<T>(opened: Result<Option<T>, Diagnostic>, diagnostics: &mut Vec<Diagnostic>) -> Option<T> {
    opened.unwrap_or_else(|diagnostic| {
        if !diagnostics.contains(&diagnostic) {
            diagnostics.push(diagnostic);
        }
        None
    })
}

fn unusable(error: io::Error) -> ToolError {
    let message = format!("the memory cannot be read or written ({}); check the workspace's .autorag", error.kind());
    ToolError::Store(Diagnostic::new(Code::StoreError, Severity::Error, message))
}
