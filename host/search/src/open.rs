//! Opens one caller's view of the stores.

use std::sync::Arc;

use autorag_model::{
    diagnostic::{Code, Diagnostic, Severity},
    error::{Error, ErrorKind},
};
use autorag_semantic::Models;
use autorag_store::Snapshot;
use autorag_workspace::{LastRefresh, Workspace};

use crate::{
    caller::Caller,
    freshness::Freshness,
    memory::Memory,
    target::OpenStore,
    view::{Granted, View},
};

impl View {
    /// Opens the last commit of each store that the caller is granted some of.
    pub fn open_for(caller: Caller, workspace: &Arc<Workspace>, models: &Arc<Models>) -> Result<Self, Error> {
        if caller.person().is_some() {
            return Self::open_for(caller.without_person(), workspace, models)?.shared_with(&caller);
        }
        let (filter, profile) = (caller.grant(&workspace.config)?, caller.profile());
        let visible: Vec<_> =
            workspace.with_companions().filter_map(|it| Some((it, filter.instance(it.key(), &it.tags())?))).collect();
        let stores = || visible.iter().map(|(instance, _)| &instance.store);
        let stored =
            workspace.stores.snapshots(stores()).into_iter().zip(workspace.stores.statuses::<LastRefresh>(stores()));
        let (mut granted, mut open, mut unreadable, mut diagnostics) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());

        // Which instances those are is not for a caller who may turn out not to see them.
        let untagged =
            workspace.supported().filter(|instance| instance.has_stored_tags()).map(|instance| &instance.store);
        if let Some(error) = workspace.stores.statuses::<LastRefresh>(untagged).into_iter().find_map(Result::err) {
            diagnostics.push(Diagnostic::new(Code::StoreError, Severity::Error, error.advice()));
        } else if visible.is_empty() {
            let place = caller.grant_name();
            let message = format!(
                "no datasource is granted to this caller; {place} needs allowedTags and allowedScopes that fit one"
            );
            diagnostics.push(Diagnostic::new(Code::AccessNothingGranted, Severity::Warning, message));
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
            granted.push(Granted { instance: Arc::clone(instance), access: access.clone(), last });
            // A store in which all is denied has to look the same as an empty one.
            let shown = |snapshot: Option<Snapshot>| match snapshot {
                Some(snapshot) if snapshot.shows_anything(&access)? => Ok(Some(snapshot)),
                _ => Ok(None),
            };
            if let Ok(Some(snapshot)) = &snapshot
                && profile.is_none()
                && access.has_denials()
            {
                diagnostics.extend(instance.held_back(snapshot));
            }
            match snapshot.and_then(shown) {
                Ok(Some(snapshot)) => {
                    diagnostics.extend(freshness.staleness().map(|warning| warning.about(instance.key())));
                    let instance = Arc::clone(instance);
                    open.push(Arc::new(OpenStore { instance, access, conceals_paths: profile.is_some(), snapshot }));
                }
                Ok(None) if freshness.ok => {}
                Ok(None) => diagnostics.push(instance.not_indexed()),
                Err(error) => {
                    let failure = instance.store_failure(&error);
                    unreadable.push((instance.key().clone(), failure.clone()));
                    diagnostics.push(failure);
                }
            }
        }
        Ok(Self {
            memory: Arc::new(Memory::of(&workspace.config, profile)),
            caller,
            workspace: Arc::clone(workspace),
            models: Arc::clone(models),
            records_sessions: true,
            cancellation: Default::default(),
            granted: granted.into(),
            stores: open.into(),
            unreadable: unreadable.into(),
            diagnostics: diagnostics.into(),
            people: Arc::default(),
        })
    }

    /// A profile's open stores for another caller that has this profile. A person gets their own part of them.
    pub fn shared_with(&self, caller: &Caller) -> Result<Self, Error> {
        if caller.profile() != self.caller.profile() || self.caller.person().is_some() {
            return Err(ErrorKind::Forbidden.because("this view is another caller's"));
        }
        let view = caller.person().map_or_else(|| Ok(self.clone()), |address| self.of_person(address))?;
        Ok(Self { caller: caller.clone(), ..view })
    }
}
