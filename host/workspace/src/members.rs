//! The members of each instance's audiences, as they were last confirmed. They lie beside its store, so that a change
//! of members rewrites no document and waits for no refresh.

use std::sync::Arc;

use autorag_model::{
    audience::{AudienceIndex, Audiences},
    config::PeopleConfig,
    diagnostic::{Code, Diagnostic, Severity},
    scope::InstanceKey,
    text::sha256,
    time::Timestamp,
};
use autorag_store::StoreError;
use serde::{Deserialize, Serialize};

use crate::{Instance, Workspace};

/// The kinds of record: a small one that each request reads, and the list itself, which is read when it has changed.
const CONFIRMATIONS: &str = "members";
const LISTS: &str = "audiences";

/// How the syncs of an instance's members have gone.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Confirmation {
    /// When the last sync that succeeded began.
    pub confirmed_at: Option<Timestamp>,
    /// When the last one without a cursor began.
    pub listed_at: Option<Timestamp>,
    /// When the last one began, however it ended.
    pub tried_at: Option<Timestamp>,
    /// The connector cannot tell who may read, at least not with these settings.
    pub cannot_mirror: bool,
    /// The hash of the settings that it ran with.
    pub settings: u64,
    /// The hash of the list.
    pub list: u64,
    /// The manifest's `concealedScopes`.
    pub concealed_scopes: Vec<String>,
    /// Where the connector goes on.
    pub cursor: Option<String>,
    /// What the last sync failed at or left out.
    pub diagnostics: Vec<Diagnostic>,
}

/// An instance's audiences, ready to be asked.
pub struct Members {
    /// The hash of the list.
    pub hash: u64,
    /// The audiences of each member.
    pub index: AudienceIndex,
}

impl Instance {
    /// Whether its connector tells who may read, with its settings. Of a stranger's connector, only a sync finds out.
    pub fn can_mirror(&self) -> Option<bool> {
        self.builtin_manifest().map(|manifest| manifest.can_mirror(&self.config.connector))
    }
}

impl Confirmation {
    /// Whether its rights still hold. A time in the future shows a wrong clock, and confirms nothing for longer. Other
    /// settings may mean other members, such as a mailbox's new owner.
    pub fn holds(&self, instance: &Instance, people: &PeopleConfig) -> bool {
        let is_recent = |at: Timestamp| at.is_within(people.max_age_ms.into(), Timestamp::now());
        self.confirmed_at.is_some_and(is_recent) && self.settings == instance.settings_hash()
    }
}

impl Workspace {
    /// The confirmation of each of these instances, which is blank if there has been none.
    pub fn confirmations<'a>(
        &self,
        keys: impl Iterator<Item = &'a InstanceKey>,
    ) -> Result<Vec<Confirmation>, StoreError> {
        let found = self.stores.records(CONFIRMATIONS).get_all(&keys.map(record_id).collect::<Vec<_>>())?;
        Ok(found.into_iter().map(Option::unwrap_or_default).collect())
    }

    /// The stored list. One that is absent or damaged has nobody.
    pub fn audiences(&self, key: &InstanceKey) -> Result<Audiences, StoreError> {
        Ok(self.stores.records(LISTS).get_all(&[record_id(key)])?.pop().flatten().unwrap_or_default())
    }

    /// The list that a confirmation is about, or a later one. It is read only if it has changed.
    pub fn members(&self, instance: &Instance, confirmation: &Confirmation) -> Result<Arc<Members>, StoreError> {
        let mut cached = instance.members.lock();
        if let Some(members) = cached.as_ref().filter(|members| members.hash == confirmation.list) {
            return Ok(Arc::clone(members));
        }
        let audiences = self.audiences(instance.key())?;
        Ok(Arc::clone(cached.insert(Arc::new(Members { hash: hash_of(&audiences), index: audiences.index() }))))
    }

    /// Saves a confirmation, after its list if that has changed. So none ever vouches for an older list than its own.
    pub fn confirm(
        &self,
        key: &InstanceKey,
        confirmation: &Confirmation,
        list: Option<&Audiences>,
    ) -> Result<(), StoreError> {
        list.iter().try_for_each(|list| self.stores.records(LISTS).put(&record_id(key), list))?;
        self.stores.records(CONFIRMATIONS).put(&record_id(key), confirmation)
    }

    /// Deletes all that is known of an instance's members.
    pub fn forget_members(&self, key: &InstanceKey) -> Result<(), StoreError> {
        [CONFIRMATIONS, LISTS].iter().try_for_each(|kind| self.stores.records(kind).delete(&record_id(key)).map(drop))
    }

    /// What the operator should know of an instance's permissions, well before anyone loses a right.
    pub fn permission_warnings(&self, instance: &Instance, confirmation: &Confirmation) -> Vec<Diagnostic> {
        let Some(people) = self.config.people.as_ref().filter(|_| instance.config.is_mirrored) else {
            return Vec::new();
        };
        if !instance.can_mirror().unwrap_or(!confirmation.cannot_mirror) {
            let is_granted = self.config.profiles[&people.profile].instance(instance.key(), &instance.tags()).is_some();
            let message = "its source does not tell who may read it, so people do not see it; to show it to all whose \
                           profile grants it, set \"mirrorPermissions\": false";
            return Vec::from_iter(
                is_granted.then(|| instance.diagnostic(Code::PermissionsNotMirrored, Severity::Info, message)),
            );
        }
        let mut warnings = confirmation.diagnostics.clone();
        let mut warn = |severity, message: String| {
            warnings.push(instance.diagnostic(Code::PermissionsUnconfirmed, severity, message))
        };
        let advice = "keep `serve` or `watch` running, or run `autorag-host refresh`";
        match confirmation.confirmed_at {
            None => warn(
                Severity::Error,
                format!("its members have never been confirmed, so people do not see it; {advice}"),
            ),
            Some(_) if confirmation.settings != instance.settings_hash() => warn(
                Severity::Error,
                format!("its settings have changed, so people do not see it until its members are confirmed; {advice}"),
            ),
            Some(at) if !confirmation.holds(instance, people) => {
                warn(
                    Severity::Error,
                    format!("its members were last confirmed at {at}, so people no longer see it; {advice}"),
                );
            }
            Some(at) => {
                let patience = (i64::from(people.max_age_ms) / 4).max(i64::from(people.sync_interval_ms) * 3 / 2);
                if confirmation.tried_at > Some(at) || at.plus(patience) < Timestamp::now() {
                    let end = at.plus(people.max_age_ms.into());
                    warn(
                        Severity::Warning,
                        format!("people stop seeing it at {end}, unless its members are confirmed; {advice}"),
                    );
                }
            }
        }
        warnings
    }
}

/// The same in every build and on every host.
pub fn hash_of(audiences: &Audiences) -> u64 {
    xxhash_rust::xxh3::xxh3_64(&serde_json::to_vec(audiences).unwrap_or_default())
}

fn record_id(key: &InstanceKey) -> String {
    sha256(key.root().as_bytes())
}
