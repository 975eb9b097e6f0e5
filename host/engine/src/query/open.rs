//! Opens one caller's view of the stores.

use std::sync::Arc;

use autorag_model::{
    config::ConfigError,
    diagnostic::{Code, Diagnostic, Severity},
};
use autorag_store::Snapshot;

use super::{Granted, OpenStore, Reader};
use crate::{Engine, freshness::Freshness, instance::LastRefresh, memory::Memory, semantic::Joined};

impl Engine {
    /// The view of a profile, or with `None` of the caller without one.
    pub fn reader(&self, profile: Option<&str>) -> Result<Reader, ConfigError> {
        let filter = self.config.filter(profile)?;
        let visible: Vec<_> =
            self.with_companions().filter_map(|it| Some((it, filter.instance(it.key(), &it.tags())?))).collect();
        let stores = || visible.iter().map(|(instance, _)| &instance.store);
        let stored = self.stores.snapshots(stores()).into_iter().zip(self.stores.statuses::<LastRefresh>(stores()));
        let mut reader = Reader {
            profile: profile.map(str::to_owned),
            memory: Arc::new(Memory::of(&self.config, profile)),
            records_sessions: true,
            granted: Vec::new(),
            models: Arc::clone(&self.models),
            stores: Vec::new(),
            unreadable: Vec::new(),
            diagnostics: Vec::new(),
        };
        // Which instances those are is not for a caller who may turn out not to see them.
        let untagged = self.supported().filter(|instance| instance.has_stored_tags()).map(|instance| &instance.store);
        if let Some(error) = self.stores.statuses::<LastRefresh>(untagged).into_iter().find_map(Result::err) {
            reader.diagnostics.push(Diagnostic::new(Code::StoreError, Severity::Error, error.advice()));
        } else if visible.is_empty() {
            let place = profile.map_or("datasourceAccess".to_owned(), |name| format!("profiles.{name}"));
            let message = format!(
                "no datasource is granted to this caller; {place} needs allowedTags and allowedScopes that fit one"
            );
            reader.diagnostics.push(Diagnostic::new(Code::AccessNothingGranted, Severity::Warning, message));
        }
        for ((instance, access), (snapshot, last)) in visible.into_iter().zip(stored) {
            let last = Arc::new(last.ok().flatten().unwrap_or_default());
            let freshness = Freshness::of(&last, Some(&access));
            // A companion is not even named until the caller sees something in it.
            let is_hidden = match &snapshot {
                _ if instance.files.owner.is_none() => false,
                Ok(snapshot) => !snapshot.as_ref().is_some_and(|it| it.shows_anything(&access).unwrap_or(true)),
                Err(_) => last.began_at.is_none(),
            };
            if is_hidden {
                continue;
            }
            reader.granted.push(Granted { instance: Arc::clone(instance), access: access.clone(), last });
            // A store in which all is denied has to look the same as an empty one.
            let shown = |snapshot: Option<Snapshot>| match snapshot {
                Some(snapshot) if snapshot.shows_anything(&access)? => Ok(Some(snapshot)),
                _ => Ok(None),
            };
            if let Ok(Some(snapshot)) = &snapshot
                && profile.is_none()
                && access.has_denials()
            {
                reader.diagnostics.extend(instance.held_back(snapshot));
            }
            match snapshot.and_then(shown) {
                Ok(Some(snapshot)) => {
                    reader.diagnostics.extend(freshness.staleness().map(|warning| warning.about(instance.key())));
                    let (instance, vectors) = (Arc::clone(instance), Joined::default());
                    reader.stores.push(Arc::new(OpenStore {
                        instance,
                        access,
                        conceals_paths: profile.is_some(),
                        snapshot,
                        vectors,
                    }));
                }
                Ok(None) if freshness.ok => {}
                Ok(None) => reader.diagnostics.push(instance.not_indexed()),
                Err(error) => {
                    let failure = instance.store_failure(&error);
                    reader.unreadable.push((instance.key().clone(), failure.clone()));
                    reader.diagnostics.push(failure);
                }
            }
        }
        Ok(reader)
    }
}
