//! Calls into the connector, each with a sink of its own.

use std::{
    collections::HashMap,
    sync::{Arc, atomic::Ordering::Relaxed},
};

use autorag_model::sync::{ErrorKind, Partition};
use autorag_sandbox::{Crash, Failure, Sink, Stop, SyncRequest};
use autorag_store::{Draft, SyncTerms, Writer};
use parking_lot::Mutex;

use super::sink::StoreSink;
use crate::refresh::{
    outcome::Round,
    state::{Fraction, Job, Purpose, RefreshState, Skips, Tally},
};

/// After so many items have each crashed the connector, the fault is the connector's and not the items'.
const MAX_POISONED_ITEMS: usize = 50;

pub(super) type Outcome = Result<(), Failure>;

/// Syncs one partition. An item that crashes the connector is set aside, and the sync starts again without it.
pub(super) fn sync_partition(
    run: &Arc<RefreshState>,
    partition: &Partition,
    shared: &str,
    mut terms: SyncTerms,
    round: Round,
    fraction: &Arc<Fraction>,
) -> (Outcome, Tally) {
    let Job { connector, grant, .. } = &run.job;
    let mut call = Call { partition: &partition.id, round, fraction: Arc::clone(fraction), ..Call::for_plan(run) };
    let mut skips = Skips::new();
    while !run.halted.load(Relaxed) {
        let draft = run.writer.lock().begin(&partition.id, terms);
        terms.force = false;
        let (cursor, mode) = (draft.cursor.clone(), draft.mode);
        let request = SyncRequest { partition, shared, cursor: cursor.as_deref(), mode };
        let (outcome, tally) = call.make(draft, skips, |sink| connector.sync(grant, request, sink));
        match &outcome {
            Ok(()) => {}
            Err(Failure::Stopped(_)) if run.purpose == Purpose::Probe => return (Ok(()), tally),
            Err(failure @ Failure::Crashed { item: Some(item), crash, .. })
                if call.poisoned.len() < MAX_POISONED_ITEMS && !call.poisoned.contains_key(item) =>
            {
                run.log(&format!("{}: {item}: {failure}", partition.name));
                call.poisoned.insert(item.clone(), *crash);
                skips = tally.saved_skips;
                continue;
            }
            Err(failure) => {
                run.log(&format!("{}: {failure}", partition.name));
                // Services ban an address that keeps sending refused credentials.
                run.halted
                    .fetch_or(matches!(failure, Failure::Source(error) if error.kind == ErrorKind::Auth), Relaxed);
            }
        }
        return (outcome, tally);
    }
    (Err(Failure::Stopped(Stop)), Tally { skips, ..Tally::default() })
}

/// What the calls for one partition, or for the plan, have in common.
pub(super) struct Call<'a> {
    run: &'a Arc<RefreshState>,
    partition: &'a str,
    round: Round,
    fraction: Arc<Fraction>,
    poisoned: HashMap<String, Crash>,
}

impl<'a> Call<'a> {
    pub(super) fn for_plan(run: &'a Arc<RefreshState>) -> Self {
        Self { run, partition: "", round: Round::News, fraction: Arc::default(), poisoned: HashMap::new() }
    }

    pub(super) fn make<T>(
        &self,
        draft: Draft,
        skips: Skips,
        export: impl FnOnce(Arc<dyn Sink>) -> Result<T, Failure>,
    ) -> (Result<T, Failure>, Tally) {
        let sink = Arc::new_cyclic(|this| StoreSink {
            this: this.clone(),
            extraction_queue: Arc::default(),
            run: Arc::clone(self.run),
            partition: self.partition.to_owned(),
            round: self.round,
            draft: Mutex::new(draft),
            tally: Mutex::new(Tally { saved_skips: skips.clone(), skips, ..Tally::default() }),
            fraction: Arc::clone(&self.fraction),
            folders: Mutex::default(),
            poisoned: self.poisoned.clone(),
        });
        let outcome = export(sink.clone());
        let settled = sink.extraction_queue.settle();
        let mut outcome = outcome.and_then(|value| settled.map(|()| value).map_err(Failure::Stopped));
        let tally = std::mem::take(&mut *sink.tally.lock());
        // A paused sync is saved but not finished, so the next one has the same mode.
        let save = if tally.paused_in.is_some() { Writer::checkpoint } else { Writer::finish };
        if outcome.is_ok()
            && !tally.capped
            && let Err(stop) = self.run.write(|writer| save(writer, &mut sink.draft.lock()))
        {
            outcome = Err(Failure::Stopped(stop));
        }
        (outcome, tally)
    }
}
