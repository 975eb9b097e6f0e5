//! One instance's turn: whether it runs, waiting for its store, and its line in the log.
//!
//! The store's lock or lease is all that keeps two refreshes of an instance apart, on one host or on several.

use std::{cell::OnceCell, sync::Arc, time::Duration};

use autorag_model::{
    diagnostic::{Code, Severity},
    time::Timestamp,
};

use super::{InstanceReceipt, Observer, Prepared, RefreshOptions, RunLog, RunRecord, Trigger, job::Purpose};
use crate::{
    Engine,
    instance::Instance,
    schedule::{History, Presence},
};

const LOCK_POLL: Duration = Duration::from_millis(200);

/// Why `refresh --due` is to refresh the instance now.
pub(super) fn why_due(instance: &Instance) -> Option<Trigger> {
    let last = instance.last_refresh();
    History::of(instance, &last).due_by_poll(&instance.schedule(&last), Timestamp::now())
}

impl Engine {
    /// The instance's part in [`refresh`](Self::refresh), or `None` if it is left out.
    pub(super) fn refresh_asked(
        &self,
        prepared: &Prepared,
        options: &RefreshOptions,
        observer: &Arc<dyn Observer>,
    ) -> Option<InstanceReceipt> {
        let instance = &prepared.instance;
        if options.due {
            let receipt = self.take_turn(prepared, options.force, why_due(instance)?, observer).receipt;
            return (!receipt.was_busy).then_some(receipt);
        }
        let mut has_said_so = false;
        loop {
            let receipt = self.take_turn(prepared, options.force, Trigger::Command, observer).receipt;
            // A scheduler starts refreshes when it likes, so meeting one is no fault of the caller's.
            if !receipt.was_busy || !Presence::exists(&self.data_folder()) || observer.is_cancelled(instance.key()) {
                return Some(receipt);
            }
            if !std::mem::replace(&mut has_said_so, true) {
                observer.queued(instance.key());
            }
            std::thread::sleep(LOCK_POLL);
        }
    }

    /// A scheduler's refresh of one instance, in which a mistake in its settings is a failure like any other.
    pub(crate) fn refresh_scheduled(
        &self,
        instance: &Arc<Instance>,
        force: bool,
        trigger: Trigger,
        observer: &Arc<dyn Observer>,
    ) -> RunRecord {
        let tools =
            self.prepare(instance, &OnceCell::new(), &mut Vec::new(), observer.as_ref()).unwrap_or_else(|mistake| {
                // The mistake's own text may quote a path or an address.
                let advice = format!("{} is wrong; `autorag-host config check` says why", mistake.key);
                Err(instance.diagnostic(Code::ConfigInvalid, Severity::Error, advice))
            });
        self.take_turn(&Prepared { instance: Arc::clone(instance), tools }, force, trigger, observer)
    }

    fn take_turn(&self, prepared: &Prepared, force: bool, trigger: Trigger, observer: &Arc<dyn Observer>) -> RunRecord {
        let started_at = Some(Timestamp::now());
        let is_by_the_clock = matches!(trigger, Trigger::First | Trigger::Schedule | Trigger::CatchUp);
        let is_wanted = || !is_by_the_clock || why_due(&prepared.instance).is_some();
        let receipt =
            prepared.attempt(observer, |job| job.run(&job.instance.store, Purpose::Refresh { force }, is_wanted));
        let mut record = RunRecord { started_at, trigger, receipt };
        if !record.receipt.was_busy
            && let Err(error) = RunLog::of(self).append(&record)
        {
            let advice = format!(
                "logs/runs.jsonl cannot be written ({}); check the workspace's permissions and free space",
                error.kind()
            );
            record.receipt.diagnostics.push(prepared.instance.diagnostic(
                Code::RunLogFailed,
                Severity::Warning,
                advice,
            ));
        }
        record
    }
}
