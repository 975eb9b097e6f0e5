//! One instance's turn: whether it runs, waiting for its store, and its line in the log.
//!
//! The store's lock or lease is all that keeps two refreshes of an instance apart, on one host or on several.

use std::{sync::Arc, time::Duration};

use autorag_model::{
    diagnostic::{Code, Diagnostic, Severity},
    time::Timestamp,
};
use autorag_workspace::{History, Instance, Trigger};

use super::{InstanceReceipt, Observer, RefreshOptions, RunLog, RunRecord, prepare::Prepared};
use crate::{indexer::Indexer, refresh::state::Purpose, scheduler_lock::SchedulerLock};

const LOCK_POLL: Duration = Duration::from_millis(200);

/// Why `refresh --due` is to refresh the instance now.
pub(super) fn why_due(instance: &Instance) -> Option<Trigger> {
    let last = instance.last_refresh();
    History::of(instance, &last).due_by_poll(&instance.schedule(&last), Timestamp::now())
}

impl Indexer {
    /// The receipts of the instance and its companions for [`refresh`](Self::refresh), or none if it is left out.
    pub(super) fn refresh_asked(
        &self,
        prepared: &Prepared,
        options: &RefreshOptions,
        observer: &Arc<dyn Observer>,
    ) -> Vec<InstanceReceipt> {
        let instance = &prepared.instance;
        let receipts = |records: Vec<RunRecord>| records.into_iter().map(|record| record.receipt);
        if options.due {
            let records =
                why_due(instance).map(|trigger| self.take_turns(prepared, options.purpose(), trigger, observer));
            return receipts(records.unwrap_or_default()).filter(|receipt| !receipt.was_busy).collect();
        }
        let mut has_said_so = false;
        let mut earlier: Option<InstanceReceipt> = None;
        loop {
            let is_started = options.force && earlier.is_some();
            let purpose = if is_started { Purpose::Refresh { force: false } } else { options.purpose() };
            let mut records = self.take_turns(prepared, purpose, Trigger::Command, observer);
            earlier.iter().for_each(|earlier| records[0].receipt.add_earlier(earlier));
            // Whoever asks for a refresh expects all of it, and may have no scheduler to finish a backlog.
            if records[0].receipt.has_backlog {
                earlier = Some(records.swap_remove(0).receipt);
                continue;
            }
            // A scheduler starts refreshes when it likes, so meeting one is no fault of the caller's.
            let was_busy = records[0].receipt.was_busy;
            if !was_busy
                || !SchedulerLock::exists(&self.workspace.config.data_folder())
                || observer.is_cancelled(instance.key())
            {
                return receipts(records).collect();
            }
            if !std::mem::replace(&mut has_said_so, true) {
                observer.queued(instance.key());
            }
            std::thread::sleep(LOCK_POLL);
        }
    }

    /// The same for an instance that seems unchanged.
    pub(super) fn refresh_unchanged(
        &self,
        instance: &Arc<Instance>,
        options: &RefreshOptions,
        observer: &Arc<dyn Observer>,
    ) -> Vec<InstanceReceipt> {
        let Some(trigger) = (if options.due { why_due(instance) } else { Some(Trigger::Command) }) else {
            return Vec::new();
        };
        let started_at = Some(Timestamp::now());
        match self.confirm_unchanged(instance) {
            Some(receipt) => vec![self.logged(instance, RunRecord { started_at, trigger, receipt }).receipt],
            None => {
                observer.preparing(instance.key());
                self.refresh_asked(&self.prepare_alone(instance, observer.as_ref()), options, observer)
            }
        }
    }

    /// A scheduler's refresh of one instance and its companions.
    pub(crate) fn refresh_scheduled(
        &self,
        instance: &Arc<Instance>,
        force: bool,
        trigger: Trigger,
        observer: &Arc<dyn Observer>,
    ) -> Vec<RunRecord> {
        let records = self.take_turns(
            &self.prepare_alone(instance, observer.as_ref()),
            Purpose::Refresh { force },
            trigger,
            observer,
        );
        // A new document may have a new audience, whose members would otherwise wait for their next turn.
        let is_wanted = trigger == Trigger::Request || records[0].receipt.added > 0;
        if is_wanted && !observer.is_cancelled(instance.key()) {
            self.sync_members(std::slice::from_ref(instance), observer.as_ref()).iter().for_each(Diagnostic::log);
        }
        records
    }

    /// The instance's turn, and then those of its companions.
    fn take_turns(
        &self,
        prepared: &Prepared,
        purpose: Purpose,
        trigger: Trigger,
        observer: &Arc<dyn Observer>,
    ) -> Vec<RunRecord> {
        let own = self.take_turn(prepared, purpose, trigger, observer);
        let companions = self.prepare_companions(prepared);
        let companions = companions.iter().take_while(|_| !observer.is_cancelled(prepared.instance.key()));
        std::iter::once(own)
            .chain(companions.map(|companion| self.take_turn(companion, purpose, trigger, observer)))
            .collect()
    }

    fn take_turn(
        &self,
        prepared: &Prepared,
        purpose: Purpose,
        trigger: Trigger,
        observer: &Arc<dyn Observer>,
    ) -> RunRecord {
        let started_at = Some(Timestamp::now());
        let is_by_the_clock = matches!(trigger, Trigger::First | Trigger::Schedule | Trigger::CatchUp);
        let is_wanted =
            || !is_by_the_clock || prepared.instance.files.owner.is_some() || why_due(&prepared.instance).is_some();
        let inputs = self.inputs_of(&prepared.instance);
        let receipt = prepared.attempt(observer, |job| job.run(&job.instance.store, purpose, inputs, is_wanted));
        self.logged(&prepared.instance, RunRecord { started_at, trigger, receipt })
    }

    fn logged(&self, instance: &Instance, mut record: RunRecord) -> RunRecord {
        if !record.receipt.was_busy
            && let Err(error) = RunLog::of(&self.workspace.config).append(&record)
        {
            let advice = if autorag_platform::is_lack_of_descriptors(&error) {
                "logs/runs.jsonl cannot be written, as too many files are open; raise `ulimit -Hn`".to_owned()
            } else {
                let cause = error.kind();
                format!("logs/runs.jsonl cannot be written ({cause}); check the workspace's permissions and free space")
            };
            record.receipt.diagnostics.push(instance.diagnostic(Code::RunLogFailed, Severity::Warning, advice));
        }
        record
    }
}
