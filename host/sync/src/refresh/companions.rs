//! A companion's refresh, which follows its owner's and reads what that has found.

use std::{
    collections::{BTreeSet, HashSet},
    path::{Path, PathBuf},
    sync::Arc,
};

use autorag_model::{
    diagnostic::{Code, Severity},
    manifest::{Claim, Manifest},
    scope::Hierarchy,
    sync::Plan,
};
use autorag_platform::encode_path;
use autorag_sandbox::{FileNotes, Grant, Stop};
use autorag_workspace::{Instance, builtin_paths};

use super::{
    prepare::{Prepared, Tools},
    sink::StoreSink,
};
use crate::{extract::Extractors, indexer::Indexer, refresh::state::Job};

impl Indexer {
    /// The companions that have something to do, now that their owner has been refreshed.
    pub(super) fn prepare_companions(&self, owner: &Prepared) -> Vec<Prepared> {
        let Ok(Tools { grant: owner_grant, .. }) = &owner.tools else { return Vec::new() };
        let notes = std::mem::take(&mut *owner_grant.file_notes());
        if !notes.has_ended || owner_grant.paths().iter().all(|root| notes.unread.contains_key(root)) {
            return Vec::new();
        }
        self.catalog.handed_over.lock().insert(owner.instance.key().clone(), notes.found.keys().cloned().collect());
        let is_its_own = |companion: &&Arc<Instance>| {
            companion.files.owner.as_ref().is_some_and(|its_owner| its_owner.key() == owner.instance.key())
        };
        let own: Vec<_> = self.workspace.companions.iter().filter(is_its_own).collect();
        let active = self.workspace.active_among(own.clone(), &self.workspace.stores);
        let prepare = |companion: &Arc<Instance>| {
            let is_active = active.iter().any(|active| Arc::ptr_eq(active, companion));
            if !is_active && notes.found.values().all(|rule| rule.skill != companion.key().skill) {
                return None;
            }
            let notes = self.notes_for(companion, &owner.instance, &notes);
            if notes.found.is_empty() && !is_active {
                return None;
            }
            let tools = self.companion_tools(companion, &owner.instance, owner_grant, notes);
            let tools = tools.map_err(|why| companion.diagnostic(Code::DatasourceUnavailable, Severity::Error, why));
            Some(Prepared { instance: Arc::clone(companion), tools })
        };
        own.into_iter().filter_map(prepare).collect()
    }

    /// What concerns one companion of its owner's notes.
    fn notes_for(&self, companion: &Instance, owner: &Instance, notes: &FileNotes) -> FileNotes {
        let skill = &companion.key().skill;
        // An instance of the same skill that is given the very same folder reads it itself, under its own denials.
        let configured = builtin_paths(&self.workspace.config, self.workspace.builtins)
            .into_iter()
            .filter(|(key, _)| key.skill == *skill);
        let configured: HashSet<PathBuf> =
            configured.flat_map(|(_, paths)| paths).filter_map(|path| path.canonicalize().ok()).collect();
        let is_configured = |root: &&PathBuf| root.canonicalize().is_ok_and(|root| configured.contains(&root));
        let shared: Vec<&PathBuf> = owner.files.paths.iter().filter(is_configured).collect();

        let mut own =
            FileNotes { ignored: HashSet::new(), in_cloud: HashSet::new(), has_ended: false, ..notes.clone() };
        own.found.retain(|path, rule| rule.skill == *skill && !shared.iter().any(|root| path.starts_with(root)));
        own.rules.extend([owner.settings_hash(), shared.len() as u64]);
        own
    }

    fn companion_tools(
        &self,
        companion: &Instance,
        owner: &Instance,
        owner_grant: &Grant,
        notes: FileNotes,
    ) -> Result<Tools, String> {
        let (component, connector) = self.catalog.identified(&companion.provider).map_err(|why| why.to_string())?;
        let manifest = connector.manifest();
        let in_doubt = places_in_doubt(companion, manifest, owner, &notes)?;
        let mut sources = BTreeSet::new();
        let claims = notes.found.iter().map(|(path, rule)| (path, rule.written.in_folders));
        for (path, claim) in claims.chain(in_doubt.iter().map(|path| (path, Some(Claim::Together)))) {
            match claim {
                Some(Claim::Each) => sources.extend([path]),
                Some(Claim::Together) => sources.extend(owner.files.paths.iter().filter(|root| path.starts_with(root))),
                _ => {}
            }
        }
        let mut config = companion.config.clone();
        if let Some(rule) = manifest.detect.iter().find(|rule| rule.hands_over()) {
            for path in &sources {
                rule.config.insert(&mut config.connector, encode_path(path).into());
            }
        }

        let mut grant = Grant::resolve(manifest, &config, &self.surroundings).map_err(|mistake| mistake.to_string())?;
        if !sources.is_empty() {
            let unread = in_doubt.into_iter().filter(|path| notes.unread.contains_key(path)).collect();
            grant = grant.within(owner_grant, notes.found.keys().cloned().collect(), unread);
        }
        *grant.file_notes() = notes;
        let extractors =
            grant.has_extraction().then(|| Extractors::load(&self.workspace.config, &self.catalog)).transpose()?;
        Ok(Tools { component, connector, grant, extractors })
    }
}

/// The places where the companion has documents from and that its owner could not look into, or found empty. It is
/// made to see them as they are, so that it keeps what it has.
fn places_in_doubt(
    companion: &Instance,
    manifest: &Manifest,
    owner: &Instance,
    notes: &FileNotes,
) -> Result<Vec<PathBuf>, String> {
    if manifest.content.only_copy || notes.unread.is_empty() && notes.empty_roots.is_empty() {
        return Ok(Vec::new());
    }
    let scopes = companion.census(None).map_err(|error| error.advice().to_string())?.scopes;
    let above: HashSet<Hierarchy> = scopes.keys().flat_map(Hierarchy::ancestors).collect();
    let has_documents = |(path, is_folder): &(&PathBuf, bool)| {
        let is_used = |scope: &Hierarchy| if *is_folder { above.contains(scope) } else { scopes.contains_key(scope) };
        owner.scopes_at(path, *is_folder).iter().any(is_used)
    };
    let unread = notes.unread.iter().map(|(path, is_folder)| (path, *is_folder));
    let places = unread.chain(notes.empty_roots.iter().map(|root| (root, true)));
    Ok(places.filter(has_documents).map(|(path, _)| path.clone()).collect())
}

impl Job {
    /// The plan of a companion for which nothing is left to read. Its connector cannot be run without a path.
    pub(super) fn empty_plan(&self, known: &[String]) -> Option<Plan> {
        self.instance.files.owner.as_ref().filter(|_| self.grant.paths().is_empty())?;
        let gone = if self.grant.file_notes().was_disturbed { Vec::new() } else { known.to_vec() };
        Some(Plan { gone, ..Plan::default() })
    }
}

impl StoreSink {
    /// For a companion, the scopes of the folders that the partition has ever read a file in, with that of `opened`.
    /// Nothing tells which of its files a document was made from, so each document has all of them.
    pub(super) fn folder_scopes(&self, opened: Option<&Path>) -> Result<Vec<Hierarchy>, Stop> {
        let Some(owner) = self.run.job.instance.files.owner.as_ref().filter(|_| !self.partition.is_empty()) else {
            return Ok(Vec::new());
        };
        let scopes = opened.map(|path| owner.scopes_at(path, false)).unwrap_or_default();
        let mut known = self.folders.lock();
        if !known.as_ref().is_some_and(|known| scopes.iter().all(|scope| known.contains(scope))) {
            let mut all = self.write(|writer, draft| writer.add_foreign_scopes(draft, &scopes))?;
            // The store knows only those that a document has yet.
            all.extend(known.take().into_iter().flatten());
            all.sort_unstable();
            all.dedup();
            *known = Some(all);
        }
        Ok(known.clone().unwrap_or_default())
    }
}
