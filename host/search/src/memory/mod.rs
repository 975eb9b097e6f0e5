//! What helped before: kept for each profile and each person, and used to rank similar queries.
//!
//! Memory holds no grant. It moves only hits that have passed the access filter, and whatever it shows or learns is
//! read through that filter at the time.

mod forget;
pub(crate) mod sessions;
pub(crate) mod signals;
mod verdicts;

use std::{path::PathBuf, sync::Arc, time::SystemTime};

use autorag_model::{config::Config, text::sha256, time::Timestamp};
use autorag_workspace::folder_name;
pub use forget::forget;
use parking_lot::Mutex;
pub use sessions::Shown;
pub use verdicts::Adjustment;
pub(crate) use verdicts::RelevantVerdicts;

use self::verdicts::VerdictIndex;

const FOLDER: &str = "memory";
const SESSIONS_FOLDER: &str = "sessions";

/// One caller's memory.
pub(crate) struct Memory {
    pub folder: PathBuf,
    pub is_on: bool,
    loaded: Mutex<Option<(Stamp, Arc<VerdictIndex>)>>,
}

/// A file's length and time of change.
type Stamp = (u64, Option<SystemTime>);

impl Memory {
    pub(crate) fn of(config: &Config, profile: Option<&str>) -> Self {
        // The hash keeps `Agent` and `agent` apart where the file system would not.
        let name = profile.map(|name| format!("profile-{}-{}", folder_name(name), &sha256(name.as_bytes())[..8]));
        Self::named(config, name.as_deref().unwrap_or("default"))
    }

    pub(crate) fn of_person(config: &Config, person: &autorag_model::audience::Identity) -> Self {
        Self::named(config, &format!("person-{}-{}", &sha256(person.address.as_bytes())[..32], person.predecessors))
    }

    fn named(config: &Config, name: &str) -> Self {
        let folder = config.data_folder().join(FOLDER).join(name);
        Self { folder, is_on: config.memory, loaded: Mutex::default() }
    }

    /// The id of a new session, unless there is nothing to judge or it cannot be written. That never fails a search.
    pub(crate) fn open_session(
        &self,
        query: &str,
        results: impl Iterator<Item = Shown>,
        is_local: bool,
    ) -> Option<String> {
        let results: Vec<Shown> = results.take(sessions::MAX_RESULTS).collect();
        (self.is_on && !results.is_empty())
            .then(|| sessions::record(&self.sessions(), query, results, is_local).ok())?
    }

    pub(crate) fn relevant_verdicts(&self, query: &str, rarity: impl FnMut(&str) -> f32) -> Option<RelevantVerdicts> {
        let file = self.is_on.then(|| self.folder.join(signals::FILE).metadata().ok())??;
        let stamp = (file.len(), file.modified().ok());
        let verdict_index = match &mut *self.loaded.lock() {
            Some((loaded, verdict_index)) if *loaded == stamp => Arc::clone(verdict_index),
            stale => {
                Arc::clone(&stale.insert((stamp, Arc::new(VerdictIndex::new(signals::read(&self.folder).ok()?)))).1)
            }
        };
        verdict_index.relevant_verdicts(query, Timestamp::now(), rarity)
    }

    pub(crate) fn sessions(&self) -> PathBuf {
        self.folder.join(SESSIONS_FOLDER)
    }
}
