//! Syncing the members of an instance's audiences. It takes no lock on the store, so no long refresh holds it up.
//!
//! **Only a whole answer confirms anything.** After a failure the last list holds, until it is too old and denies.

use std::sync::Arc;

use autorag_model::{
    audience::{Audiences, Membership},
    diagnostic::{Code, Diagnostic, Severity},
    sync::SkipKind,
    time::Timestamp,
};
use autorag_sandbox::{Connector, Grant, NoSink};
use autorag_store::StoreError;
use autorag_workspace::{Confirmation, Instance, hash_of};

use super::{Observer, PARALLEL_INSTANCES, diagnose::Findings, observer, pool};
use crate::indexer::Indexer;

impl Indexer {
    /// Those of these instances whose members have not been asked for lately, by any host.
    pub(crate) fn with_members_due<'a>(
        &self,
        instances: impl IntoIterator<Item = &'a Arc<Instance>>,
    ) -> Vec<Arc<Instance>> {
        let Some(people) = &self.workspace.config.people else { return Vec::new() };
        let mirrored: Vec<_> = instances.into_iter().filter(|instance| may_mirror(instance)).collect();
        let confirmations = self.workspace.confirmations(mirrored.iter().map(|instance| instance.key()));
        let is_recent = |at: Timestamp| at.is_within(people.sync_interval_ms.into(), Timestamp::now());
        let is_due = |(instance, last): &(&Arc<Instance>, Confirmation)| {
            !last.tried_at.is_some_and(is_recent) || last.settings != instance.settings_hash()
        };
        mirrored
            .into_iter()
            .zip(confirmations.unwrap_or_default())
            .filter(is_due)
            .map(|(it, _)| Arc::clone(it))
            .collect()
    }

    /// Syncs the members of those of these instances that mirror permissions, and answers with what went wrong.
    pub(crate) fn sync_members(&self, instances: &[Arc<Instance>], observer: &dyn Observer) -> Vec<Diagnostic> {
        let mirrored: Vec<_> = instances.iter().filter(|instance| instance.config.is_mirrored).collect();
        let sync = |instance: &&Arc<Instance>| {
            self.sync_members_of(instance, observer).unwrap_or_else(|error| vec![instance.store_failure(&error)])
        };
        pool::map(&mirrored, PARALLEL_INSTANCES, sync, || {}).concat()
    }

    fn sync_members_of(&self, instance: &Instance, observer: &dyn Observer) -> Result<Vec<Diagnostic>, StoreError> {
        let (workspace, key, began) = (&self.workspace, instance.key(), Timestamp::now());
        let read = || Ok::<_, StoreError>(workspace.confirmations([key].into_iter())?.remove(0));
        let connector = self.catalog.connector(&instance.provider);
        let mirroring = connector.as_ref().ok().and_then(|connector| connector.manifest().permissions.clone());
        let tried = Confirmation {
            tried_at: Some(began),
            settings: instance.settings_hash(),
            concealed_scopes: mirroring.map(|it| it.concealed_scopes).unwrap_or_default(),
            ..Confirmation::default()
        };
        if connector.as_ref().is_ok_and(|it| !it.manifest().can_mirror(&instance.config.connector)) {
            if !read()?.cannot_mirror || instance.builtin_manifest().is_none() {
                workspace.confirm(key, &Confirmation { cannot_mirror: true, ..tried }, Some(&Audiences::default()))?;
            }
            return Ok(Vec::new());
        }
        let (last, mut audiences) = (read()?, workspace.audiences(key)?);
        let stored_hash = hash_of(&audiences);
        let hours = connector.as_ref().map_or(24, |connector| connector.manifest().reconcile_hours);
        let interval = instance.config.reconcile_interval_ms.unwrap_or(u64::from(hours) * 3_600_000);
        let goes_on = last.settings == tried.settings
            && last.list == stored_hash
            && last.listed_at.is_some_and(|at| at.is_within(interval, began));
        let cursor = last.cursor.as_deref().filter(|_| goes_on);
        let failure = |why: String| {
            instance.diagnostic(
                Code::PermissionsUnconfirmed,
                Severity::Error,
                format!("its members cannot be listed: {why}"),
            )
        };
        let answer = connector.map_err(|why| why.to_string()).and_then(|it| self.ask(instance, &it, cursor, observer));

        // Another host may have got a later answer meanwhile.
        let current = read()?;
        let is_overtaken = current.confirmed_at.is_some_and(|at| began < at && at <= Timestamp::now());
        let (confirmation, list) = match answer {
            _ if is_overtaken => return Ok(Vec::new()),
            Err(why) => {
                // What was confirmed with other settings does not hold for these.
                let kept = if current.settings == tried.settings { current } else { tried };
                (
                    Confirmation {
                        tried_at: Some(began),
                        cannot_mirror: false,
                        diagnostics: vec![failure(why)],
                        ..kept
                    },
                    None,
                )
            }
            Ok((mut answer, diagnostics)) => {
                answer.changes_only &= cursor.is_some();
                let (listed_at, next) =
                    (if answer.changes_only { last.listed_at } else { Some(began) }, answer.cursor.take());
                audiences.update(answer);
                let list = hash_of(&audiences);
                let confirmed =
                    Confirmation { confirmed_at: Some(began), listed_at, list, cursor: next, diagnostics, ..tried };
                (confirmed, Some(&audiences).filter(|_| list != stored_hash || list != current.list))
            }
        };
        workspace.confirm(key, &confirmation, list)?;
        Ok(confirmation.diagnostics)
    }

    /// The connector's answer and what it has left out, or else why there is none.
    fn ask(
        &self,
        instance: &Instance,
        connector: &Connector,
        cursor: Option<&str>,
        observer: &dyn Observer,
    ) -> Result<(Membership, Vec<Diagnostic>), String> {
        let manifest = connector.manifest();
        let grant = Grant::resolve(manifest, &instance.config, &self.surroundings);
        let grant =
            grant.map_err(|mistake| format!("{} is wrong; `autorag-host config check` says why", mistake.key))?;
        if let Some(advice) = grant.missing_secret() {
            return Err(advice.to_owned());
        }
        let sink = Arc::new(NoSink::default());
        let answer = connector.audiences(&grant, cursor, sink.clone());
        sink.lines.lock().iter().for_each(|line| observer::log(observer, instance.key(), line));
        let answer = answer.map_err(|failure| {
            observer::log(observer, instance.key(), &failure.to_string());
            Findings::new(instance, manifest, &grant).total_failure(&failure).message
        })?;
        let describe = |((kind, reason), count): (&(SkipKind, String), &u64)| {
            let hint = manifest.hint(reason).unwrap_or("the connector gives no reason".to_owned());
            let severity = if *kind == SkipKind::Unread { Severity::Warning } else { Severity::Info };
            instance
                .diagnostic(Code::PermissionsUnconfirmed, severity, format!("permissions, {count} left out: {hint}"))
                .count(*count)
        };
        let diagnostics = sink.skips.lock().iter().filter(|(_, count)| **count > 0).map(describe).collect();
        Ok((answer, diagnostics))
    }
}

/// Whether it is worth starting its connector.
fn may_mirror(instance: &Instance) -> bool {
    instance.config.is_mirrored && instance.can_mirror() != Some(false)
}
