//! One instance's refresh: plan, sync the partitions side by side, sweep, commit.

use std::{
    collections::{BTreeMap, HashSet},
    sync::{Arc, atomic::Ordering::Relaxed},
    time::{Duration, Instant},
};

use autorag_model::{
    diagnostic::{Code, Severity},
    sync::{Partition, Plan},
    time::Timestamp,
};
use autorag_sandbox::Stop;
use autorag_store::{Store, StoreError, SyncTerms, Tolerance};
use autorag_workspace::{Continuation, FileCount, IdleRefresh, LastRefresh};

use super::{
    InstanceReceipt, Progress,
    budget::{self, Budget},
    call::{Call, Outcome, sync_partition},
    deletion, deselection,
    diagnose::Findings,
    idle, observer, pool,
    state::{Job, Purpose},
};
use crate::refresh::{
    outcome::{PartitionOutcome, Round},
    state::{Fraction, RefreshState, Skips, Tally},
};

/// A probe of each of a thousand channels would spend the quota that the refresh needs.
const MAX_PROBED_PARTITIONS: usize = 25;

/// Someone is waiting for a probe's answer, so it does not sit out an hourly quota.
const LONGEST_PROBE_WAIT: Duration = Duration::from_secs(10);

impl Job {
    /// `is_wanted` is asked once the store is held, since another process may have done the work until just then.
    /// `inputs` is the hash of all that it depends on, if that is known.
    pub(super) fn run(
        &self,
        store: &Store,
        purpose: Purpose,
        inputs: Option<u64>,
        is_wanted: impl Fn() -> bool,
    ) -> InstanceReceipt {
        let instance = &self.instance;
        let mut writer = match store.writer(instance.config.max_chunk_chars) {
            Ok(_) if !is_wanted() => {
                return InstanceReceipt { was_busy: true, ..InstanceReceipt::failed(instance, Vec::new()) };
            }
            Ok(writer) => writer,
            Err(error) => {
                if !matches!(error, StoreError::Locked { .. }) {
                    observer::log(&*self.observer, instance.key(), &error.to_string());
                }
                let failed = InstanceReceipt::failed(instance, vec![instance.store_failure(&error)]);
                return InstanceReceipt { was_busy: error.is_busy(), ..failed };
            }
        };
        let manifest = self.connector.manifest();
        writer.set_traits(manifest.content);
        let (tags, description) = (manifest.tags.clone(), manifest.description.clone());
        let began = Timestamp::now();
        let (instance_id, began_at) = (Some(instance.key().instance_id.clone()), Some(began));
        let mut status =
            LastRefresh { instance_id, tags, description, began_at, idle: None, ..instance.last_refresh() };
        let first_revision = inputs.and_then(|_| writer.revision().ok());
        status.schedule.clone_from(&manifest.schedule);
        let next_refresh = instance.schedule(&status).after(began, began).filter(|_| purpose != Purpose::Probe);
        let run = Arc::new(RefreshState::new(self.clone(), purpose, Budget::new(began, next_refresh), writer));

        let mut findings = Findings::new(instance, manifest, &self.grant);
        let settings = (Some(instance.settings_hash()), Some(self.fingerprint()));
        let has_another_component = self.note_component(&mut status);
        let tolerance = match purpose {
            Purpose::Refresh { force: true } => Tolerance::All,
            _ if has_another_component || settings != (status.settings, status.fingerprint) => Tolerance::Most,
            _ => Tolerance::Some,
        };
        let earlier = status.continuation.take().unwrap_or(Continuation { since: began, tolerance });
        let continuation = Continuation { tolerance: tolerance.max(earlier.tolerance), ..earlier };
        findings.waiting.clone_from(&status.waiting);
        run.note_tesseract(store, &mut status);
        run.rereads.store(status.ocr_rereads + status.component_changes, Relaxed);
        // A stop is the store's failure or the observer's wish, and both are read from `run` below.
        let _ = run
            .write(|writer| writer.write_status(&status))
            .and_then(|()| sync_instance(&run, continuation, &mut findings));
        let _ = match purpose {
            Purpose::Probe => Ok(()),
            // Whoever stops a refresh is not to wait for its merges, which the next one begins again.
            _ if run.interrupted.load(Relaxed) => run.write(|writer| writer.commit()),
            Purpose::Refresh { .. } | Purpose::Reconcile => run.write(|writer| writer.close().map(drop)),
        };
        let snapshot = run.write(|_| store.snapshot()).ok().flatten();
        run.tidy_spool(snapshot.as_ref());
        let totals = snapshot.as_ref().map(|snapshot| snapshot.totals());
        let withheld = snapshot.as_ref().map(|last| last.withheld()).unwrap_or_default();
        if withheld.contains_key(&autorag_store::Withheld::Secret) {
            run.log_secret_files();
        }
        findings.withheld(withheld.into_iter());
        let unread_files = snapshot.and_then(|last| run.write(|_| FileCount::of(&last, None)).ok()).unwrap_or_default();
        findings.files_unread(&unread_files);
        deselection::report(self, &mut findings, &mut status);
        findings.conclude(&run, totals.is_none_or(|(documents, _)| documents == 0) && purpose != Purpose::Probe);

        let (changes, (documents, chunks)) = (run.writer.lock().changes(), totals.unwrap_or_default());
        let earlier_success = if status.ok { status.ended_at } else { status.succeeded_at };
        status.ended_at = Some(Timestamp::now());
        status.succeeded_at = if findings.ok { status.ended_at } else { earlier_success };
        status.ok = findings.ok;
        status.complete = findings.complete;
        status.unread_scopes = findings.unread_scopes.take();
        (status.settings, status.fingerprint) = settings;
        status.failures = if findings.ok { 0 } else { status.failures.saturating_add(1) };
        status.interrupted = run.interrupted.load(Relaxed);
        status.continuation = findings.has_backlog.then_some(continuation);
        status.waiting = std::mem::take(&mut findings.waiting);
        status.orphaned = findings.orphaned.take().unwrap_or(status.orphaned);
        status.diagnostics.clone_from(&findings.diagnostics);
        if let Some((inputs, revision)) = inputs.zip(first_revision)
            && status.ok && status.complete && !status.interrupted && !findings.has_backlog
            && run.writer.lock().revision().is_ok_and(|last| last == revision)
            // Only the connector's schema can give these warnings again.
            && self.connector.validate(&instance.config).is_ok_and(|unknown_keys| unknown_keys.is_empty())
        {
            status.idle = Some(IdleRefresh { inputs, revision, skipped: findings.skipped });
        }
        let _ = run.write(|writer| writer.write_status(&status));
        InstanceReceipt {
            key: instance.key().clone(),
            ok: findings.ok,
            complete: findings.complete,
            added: changes.added,
            updated: changes.updated,
            deleted: changes.deleted,
            unchanged: documents.saturating_sub(changes.added + changes.updated),
            skipped: findings.skipped,
            unread_files,
            documents,
            chunks,
            took_ms: 0,
            partitions: findings.partitions,
            was_busy: false,
            was_disturbed: self.grant.file_notes().was_disturbed,
            has_backlog: findings.has_backlog,
            diagnostics: findings.diagnostics,
        }
    }

    /// Whether the last refresh ran another component. That may have made other scopes or audiences of the same
    /// items, whatever its `dataVersion` says, so the source is read again.
    fn note_component(&self, status: &mut LastRefresh) -> bool {
        let has_changed = match status.component.replace(self.component.clone()) {
            Some(last) => last != self.component,
            // The pin is among the settings.
            None => {
                self.instance.config.component.is_some()
                    && status.settings.is_some_and(|last| last != self.instance.settings_hash())
            }
        };
        status.component_changes += u64::from(has_changed);
        has_changed
    }

    /// A hash of all that decides which documents the source yields, and in what form.
    fn fingerprint(&self) -> u64 {
        let manifest = self.connector.manifest();
        let host_keys = manifest.host_keys();
        let is_neutral =
            |key: &String| manifest.neutral_keys.contains(key) || host_keys.iter().any(|(host_key, _)| host_key == key);
        let selecting: BTreeMap<_, _> =
            self.instance.config.connector.iter().filter(|(key, _)| !is_neutral(key)).collect();
        let extraction = self.extractors.as_ref().map(|extractors| extractors.fingerprint(self.grant.limits()));
        let mut all = serde_json::json!([manifest.name, manifest.data_version, selecting, extraction]);
        if let (Some(detector), Some(parts)) = (self.grant.detector(), all.as_array_mut()) {
            // Under other rules each stored file is opened again, to see whether it is now to be handed over.
            let rules = detector.rules().iter().map(|rule| &rule.written).filter(|rule| rule.hands_over());
            parts.extend(rules.map(|rule| serde_json::json!(rule)));
        }
        // What an earlier release stored has no audiences.
        if self.instance.config.is_mirrored && manifest.can_mirror(&self.instance.config.connector) {
            all = serde_json::json!([all, "mirrored"]);
        }
        all.sort_all_objects();
        xxhash_rust::xxh3::xxh3_64(all.to_string().as_bytes())
    }
}

fn sync_instance(run: &Arc<RefreshState>, continuation: Continuation, findings: &mut Findings<'_>) -> Result<(), Stop> {
    let Job { instance, connector, grant, .. } = &run.job;
    let known = run.writer.lock().partitions();
    let empty_plan = run.job.empty_plan(&known);
    if let Some(advice) = grant.missing_secret().filter(|_| empty_plan.is_none()) {
        findings.fail(Code::DatasourceUnavailable, Severity::Warning, advice);
        return Ok(());
    }
    if run.purpose == Purpose::Probe {
        grant.http().wait_at_most(LONGEST_PROBE_WAIT);
    }
    let make_plan = |call: &Call<'_>| {
        let draft = run.writer.lock().begin_planning();
        call.make(draft, Skips::new(), |sink| {
            empty_plan.clone().map_or_else(|| connector.partitions(grant, &known, sink), Ok)
        })
    };
    // A spent quota is met at the first request, and that wait has to show too.
    let (plan, tally) = pool::map(&[Call::for_plan(run)], 1, make_plan, || report_progress(run, 0.0)).remove(0);
    findings.count(tally.skips);
    findings.time_left = tally.time_left;
    // A folder that changed while the plan was made may hide a partition, or the place that a document has moved to.
    let was_plan_disturbed = tally.was_disturbed;
    let mut plan = match plan {
        Ok(plan) => plan,
        Err(_) if run.interrupted.load(Relaxed) => return Err(Stop),
        Err(failure) => {
            run.log(&failure.to_string());
            findings.planning_failed(&failure);
            return Ok(());
        }
    };
    let mut listed = HashSet::new();
    plan.partitions.retain(|partition| listed.insert(partition.id.clone()));
    if run.purpose == Purpose::Probe {
        findings.partitions = plan.partitions.iter().map(|partition| partition.name.clone()).collect();
    }
    if run.purpose == Purpose::Probe && plan.partitions.len() > MAX_PROBED_PARTITIONS {
        let message = format!("tried {MAX_PROBED_PARTITIONS} of {} partitions", plan.partitions.len());
        findings.diagnostics.push(instance.diagnostic(Code::DatasourceSkipped, Severity::Info, message));
        plan.partitions.truncate(MAX_PROBED_PARTITIONS);
    }

    budget::longest_waiting_first(&mut plan.partitions, &findings.waiting);
    let ended = sync_partitions(run, &plan, continuation.since);
    findings.time_left = findings.time_left.max(time_for_backlogs(&ended));
    let mut endings = Vec::new();
    for (partition, (outcome, tally)) in plan.partitions.iter().zip(ended) {
        findings.count(tally.skips);
        findings.time_left = findings.time_left.max(tally.time_left);
        let paused_in = tally.paused_in.filter(|_| outcome.is_ok());
        let is_backfilling = paused_in.is_some() && !run.writer.lock().has_finished_a_sync(&partition.id);
        endings.push(PartitionOutcome {
            partition,
            paused_in,
            is_unfinished: (tally.is_unfinished || is_backfilling) && (plan.partitions.len() > 1 || outcome.is_err()),
            outcome,
            was_capped: tally.capped,
            was_disturbed: tally.was_disturbed || was_plan_disturbed,
        });
    }
    findings.waiting = budget::still_waiting(&endings);
    findings.has_backlog =
        endings.iter().any(|ending| ending.paused_in.is_some() && !ending.was_capped) && !run.halted.load(Relaxed);
    if run.purpose != Purpose::Probe && !run.interrupted.load(Relaxed) {
        let unlisted: Vec<&str> = known.iter().filter(|id| !listed.contains(*id)).map(String::as_str).collect();
        let tolerance = deselection::apply(run, &mut endings, continuation.tolerance)?;
        deletion::conclude(run, &mut endings, &unlisted, &plan.gone, tolerance, findings)?;
        deselection::note_endings(run, &endings);
    }
    findings.partitions_ended(&endings);
    Ok(())
}

fn report_progress(run: &RefreshState, fraction: f64) {
    let waiting = run.waiting_until.lock().and_then(|until| until.checked_duration_since(Instant::now()));
    let progress = Progress { fraction, delivered: run.delivered.load(Relaxed), waiting };
    run.job.observer.progress(run.job.instance.key(), progress);
}

/// Paused partitions take turns, so their estimates add up.
fn time_for_backlogs(ended: &[(Outcome, Tally)]) -> Duration {
    let paused = ended.iter().filter(|(_, tally)| tally.paused_in.is_some());
    paused.fold(Duration::ZERO, |sum, (_, tally)| sum.saturating_add(tally.time_left))
}

/// Syncs every partition for its news, and then those with a backlog for as long as the budget lasts.
fn sync_partitions(run: &Arc<RefreshState>, plan: &Plan, since: Timestamp) -> Vec<(Outcome, Tally)> {
    let Job { instance, connector, grant, .. } = &run.job;
    let manifest = connector.manifest();
    let now = run.budget.began;
    let interval = match run.purpose {
        // With 0, a refresh that continues this one would reconcile again what this one has finished.
        Purpose::Reconcile => 1,
        _ => idle::reconcile_interval_ms(instance, manifest),
    };
    let terms = SyncTerms {
        fingerprint: run.job.fingerprint().wrapping_add(run.rereads.load(Relaxed)),
        force: run.purpose == Purpose::Refresh { force: true },
        reconcile_interval_ms: interval.saturating_add(now.millis().abs_diff(since.millis())),
        reads_files: !grant.paths().is_empty(),
        now,
    };
    let work: Vec<(&Partition, Arc<Fraction>)> =
        plan.partitions.iter().map(|partition| (partition, Arc::default())).collect();
    let sync = |(partition, fraction): &(&Partition, Arc<Fraction>), terms, round| {
        let (outcome, tally) = sync_partition(run, partition, &plan.shared, terms, round, fraction);
        fraction.set(if tally.paused_in.is_some() { 0.0 } else { 1.0 });
        (outcome, tally)
    };
    let weight = |partition: &Partition| partition.size.unwrap_or(1).max(1) as f64;
    let whole: f64 = plan.partitions.iter().map(weight).sum();
    let keep_house = || {
        let fraction = work.iter().map(|(partition, fraction)| weight(partition) * fraction.get()).sum::<f64>() / whole;
        report_progress(run, fraction);
        if run.purpose != Purpose::Probe && run.store_error.lock().is_none() {
            let _ = run.write(|writer| writer.commit_if_due());
        }
    };
    let threads = instance.config.limits.parallelism.unwrap_or(manifest.parallelism) as usize;
    let round = if work.len() == 1 || run.purpose == Purpose::Probe { Round::Backlog } else { Round::News };
    let mut ended = pool::map(&work, threads, |item| sync(item, terms, round), keep_house);
    run.job.observer.time_left(instance.key(), time_for_backlogs(&ended));

    let is_waiting =
        |(outcome, tally): &(Outcome, Tally)| outcome.is_ok() && tally.paused_in == Some(Round::News) && !tally.capped;
    let waiting: Vec<usize> = (0..ended.len()).filter(|index| is_waiting(&ended[*index])).collect();
    let take_turn = |index: &usize| {
        let may_start = !run.halted.load(Relaxed) && (!run.budget.is_spent() || *index == waiting[0]);
        may_start.then(|| (*index, sync(&work[*index], SyncTerms { force: false, ..terms }, Round::Backlog)))
    };
    for (index, (outcome, mut tally)) in pool::map(&waiting, threads, take_turn, keep_house).into_iter().flatten() {
        tally.was_disturbed |= ended[index].1.was_disturbed;
        ended[index] = (outcome, tally);
    }
    ended
}
