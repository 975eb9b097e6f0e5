//! A person's view: the part of their profile's that the sources let them read.
//!
//! Their groups and each instance's members are looked up for every request. The view is made again only if one of
//! those has changed, and it shares the profile's open stores.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use autorag_model::{
    audience::Identity,
    diagnostic::{Code, Diagnostic, Severity},
    error::{Error, ErrorKind},
    scope::InstanceKey,
};
use autorag_store::StoreError;
use autorag_workspace::{LastRefresh, Members};
use parking_lot::Mutex;

use crate::{
    freshness::Freshness,
    memory::Memory,
    target::OpenStore,
    view::{Granted, View},
};

/// By address, with all that each was made from: the person, and for each list of members its hash and whether it held.
pub(crate) type PersonViews = Mutex<HashMap<String, (Identity, Vec<(u64, bool)>, View)>>;

/// The members of each instance that mirrors permissions, whether they have been confirmed lately, and which of its
/// scopes are concealed.
type Standing<'a> = Vec<(&'a InstanceKey, Arc<Members>, bool, Vec<String>)>;

impl View {
    pub(crate) fn of_person(&self, address: &str) -> Result<Self, Error> {
        let (identity, _) = self.workspace.person(address)?;
        let unreadable = |error: StoreError| ErrorKind::Unavailable.because(error.advice());
        let standing = self.standing().map_err(unreadable)?;
        let revisions: Vec<_> = standing.iter().map(|(_, members, holds, _)| (members.hash, *holds)).collect();
        if let Some((.., view)) = self.people.lock().get(address).filter(|it| it.0 == identity && it.1 == revisions) {
            return Ok(view.clone());
        }
        let view = self.narrowed_to(&identity, &standing).map_err(unreadable)?;
        self.people.lock().insert(address.to_owned(), (identity, revisions, view.clone()));
        Ok(view)
    }

    fn standing(&self) -> Result<Standing<'_>, StoreError> {
        let mirrored = || self.granted.iter().map(|granted| &granted.instance).filter(|it| it.config.is_mirrored);
        let confirmations = self.workspace.confirmations(mirrored().map(|instance| instance.key()))?;
        let mut standing = Vec::new();
        for (instance, confirmation) in mirrored().zip(confirmations).filter(|(_, it)| it.confirmed_at.is_some()) {
            let can_mirror = instance.can_mirror() != Some(false);
            let holds =
                can_mirror && self.config().people.as_ref().is_some_and(|people| confirmation.holds(instance, people));
            let members = self.workspace.members(instance, &confirmation)?;
            standing.push((instance.key(), members, holds, confirmation.concealed_scopes));
        }
        Ok(standing)
    }

    fn narrowed_to(&self, person: &Identity, standing: &Standing<'_>) -> Result<Self, StoreError> {
        let (mut granted, mut stores, mut unreadable, mut diagnostics) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let is_about = |diagnostic: &Diagnostic, key: &InstanceKey| {
            diagnostic.skill.as_ref() == Some(&key.skill) && diagnostic.instance_id.as_ref() == Some(&key.instance_id)
        };
        for own in self.granted.iter() {
            let (instance, key) = (&own.instance, own.instance.key());
            let store = self.stores.iter().find(|store| Arc::ptr_eq(&store.instance, instance));
            let failure = self.unreadable.iter().find(|(other, _)| other == key);
            if !instance.config.is_mirrored {
                granted.push(own.clone());
                stores.extend(store.cloned());
                unreadable.extend(failure.cloned());
                diagnostics.extend(self.diagnostics.iter().filter(|diagnostic| is_about(diagnostic, key)).cloned());
                continue;
            }
            // An instance is not even named to someone who can read nothing in it: it may be a colleague's mailbox.
            let Some((_, members, holds, concealed)) = standing.iter().find(|(other, ..)| *other == key) else {
                continue;
            };
            let audiences: HashSet<String> = members.index.of(person, key).into_keys().map(str::to_owned).collect();
            if audiences.is_empty() {
                continue;
            }
            if !holds {
                let message =
                    "who may read it has not been confirmed lately, so it is left out; tell the operator if this lasts";
                diagnostics.push(instance.diagnostic(Code::PermissionsUnconfirmed, Severity::Warning, message));
                continue;
            }
            unreadable.extend(failure.cloned());
            diagnostics.extend(failure.map(|(_, failure)| failure.clone()));
            let access = own.access.for_member(audiences, concealed);
            let Some(OpenStore { snapshot, .. }) = store.map(Arc::as_ref) else { continue };
            if !snapshot.shows_anything(&access)? {
                continue;
            }
            // That a partition failed would tell of a channel that they are not in.
            let mut last = LastRefresh::clone(&own.last);
            if let Some(unread) = last.unread_scopes.as_mut().filter(|unread| !unread.is_empty()) {
                let seen = snapshot.census(Some(&access))?.scopes;
                unread.retain(|scopes| scopes.current.iter().all(|scope| seen.contains_key(scope)));
            }
            diagnostics.extend(Freshness::of(&last, Some(&access)).staleness().map(|warning| warning.about(key)));
            granted.push(Granted { instance: Arc::clone(instance), access: access.clone(), last: Arc::new(last) });
            let (instance, snapshot) = (Arc::clone(instance), snapshot.clone());
            stores.push(Arc::new(OpenStore { instance, access, conceals_paths: true, snapshot }));
        }
        diagnostics
            .extend(self.diagnostics.iter().filter(|it| it.code == Code::StoreError && it.skill.is_none()).cloned());
        if granted.is_empty() && diagnostics.is_empty() {
            let message =
                "no source lets this person read anything; the operator can see why with `access explain --as`";
            diagnostics.push(Diagnostic::new(Code::AccessNothingGranted, Severity::Warning, message));
        }
        Ok(Self {
            memory: Arc::new(Memory::of_person(self.config(), person)),
            granted: granted.into(),
            stores: stores.into(),
            unreadable: unreadable.into(),
            diagnostics: diagnostics.into(),
            people: Arc::default(),
            ..self.clone()
        })
    }
}
