//! From what happened in a refresh to its diagnostics.
//!
//! A message is made of counts, config keys, and hints that were fixed before the connector saw any content.
//! Nothing that a guest says at run time gets into one.

use std::{collections::BTreeMap, sync::atomic::Ordering::Relaxed, time::Duration};

use autorag_model::{
    access::Scopes,
    diagnostic::{Code, Diagnostic, Severity},
    manifest::Manifest,
    sync::{ErrorKind, Partition, Reason, SkipKind, SourceError},
    text::{counted, time_left},
};
use autorag_sandbox::{Crash, Failure, Grant, oauth::OAuth};
use autorag_store::{LeftOut, Withheld};
use autorag_workspace::{FileCount, Instance};
use serde_json::Value;

use crate::refresh::{
    outcome::{PartitionOutcome, Unlisted},
    state::{Extent, RefreshState, Skips},
};

/// How many failed partitions a message names.
const MAX_NAMED: usize = 5;

const TOO_LARGE_FOR_CLUSTER: &str =
    "too large for the cluster; raise its limit and store.maxRequestMb, and refresh --force";

/// What a refresh has found so far.
pub(super) struct Findings<'a> {
    instance: &'a Instance,
    manifest: &'a Manifest,
    grant: &'a Grant,
    skips: Skips,
    /// The longest of the partitions' last estimates, or the sum of those of the paused ones.
    pub time_left: Duration,
    /// The partitions that the next refresh is to begin with.
    pub waiting: Vec<u64>,
    /// The budget ran out before a first sync or a reconcile ended.
    pub has_backlog: bool,
    pub ok: bool,
    pub complete: bool,
    pub skipped: u64,
    /// The partitions that are kept though unlisted, if the refresh got so far as to tell.
    pub orphaned: Option<Vec<String>>,
    /// The scopes of the documents in the partitions that were not read, unless the instance failed as a whole.
    pub unread_scopes: Option<Vec<Scopes>>,
    /// For a probe: the names of the partitions.
    pub partitions: Vec<String>,
    pub diagnostics: Vec<Diagnostic>,
}

impl<'a> Findings<'a> {
    pub(super) fn new(instance: &'a Instance, manifest: &'a Manifest, grant: &'a Grant) -> Self {
        Self {
            instance,
            manifest,
            grant,
            skips: Skips::new(),
            partitions: Vec::new(),
            time_left: Duration::ZERO,
            waiting: Vec::new(),
            has_backlog: false,
            ok: true,
            complete: true,
            skipped: 0,
            orphaned: None,
            unread_scopes: None,
            diagnostics: Vec::new(),
        }
    }

    /// The instance has failed.
    pub(super) fn fail(&mut self, code: Code, severity: Severity, message: impl Into<String>) {
        self.ok = false;
        self.unread_scopes = None;
        self.miss(self.instance.diagnostic(code, severity, message));
    }

    fn miss(&mut self, diagnostic: Diagnostic) {
        self.complete = false;
        self.diagnostics.push(diagnostic);
    }

    pub(super) fn count(&mut self, skips: Skips) {
        for (reason, count) in skips {
            let total = self.skips.entry(reason).or_default();
            *total = total.saturating_add(count);
        }
    }

    pub(super) fn planning_failed(&mut self, failure: &Failure) {
        self.ok = false;
        self.miss(self.total_failure(failure));
    }

    /// The diagnostic of a failure that leaves nothing to sync.
    pub(super) fn total_failure(&self, failure: &Failure) -> Diagnostic {
        let (mut code, mut severity) = classify(failure, true);
        let answered = |error: &SourceError| error.reason.as_ref().is_some_and(|reason| reason.starts_with("http-"));
        if code == Code::DatasourceUnavailable && matches!(failure, Failure::Source(error) if answered(error)) {
            (code, severity) = (Code::DatasourceIndexFailed, Severity::Error);
        }
        self.instance.diagnostic(code, severity, self.hint(failure))
    }

    pub(super) fn partitions_ended(&mut self, endings: &[PartitionOutcome<'_>]) {
        let paused = endings.iter().filter(|ending| ending.paused_in.is_some()).count() as u64;
        if paused > 0 {
            let message = format!(
                "a first sync or a reconcile is under way in {}; the next refresh reads what is new and then goes on",
                counted(paused, "partition")
            );
            self.miss(self.instance.diagnostic(Code::DatasourceSkipped, Severity::Info, message).count(paused));
        }
        let all_failed = !endings.is_empty() && endings.iter().all(|ending| ending.outcome.is_err());
        let mut groups: BTreeMap<String, (&Failure, Vec<&Partition>)> = BTreeMap::new();
        for PartitionOutcome { partition, outcome, .. } in endings {
            match outcome {
                Ok(()) => {}
                // Whatever stopped it has its own diagnostic.
                Err(Failure::Stopped(_)) => self.complete = false,
                Err(failure) => groups.entry(self.hint(failure)).or_insert((failure, Vec::new())).1.push(partition),
            }
        }
        for (hint, (failure, failed)) in groups {
            let (code, severity) = classify(failure, all_failed);
            self.ok &= !all_failed && severity != Severity::Error;
            let message = match self.name(&failed) {
                Some(keys) => format!("{keys} failed: {hint}"),
                None if endings.len() == 1 => hint,
                None => {
                    format!("{} of {} partitions failed (--verbose names them): {hint}", failed.len(), endings.len())
                }
            };
            self.miss(self.instance.diagnostic(code, severity, message).count(failed.len() as u64));
        }
    }

    /// The partitions that the plan left out and that are kept.
    pub(super) fn kept(&mut self, Unlisted { orphaned, only_copies, spared, .. }: &Unlisted<'_>) {
        let advice = [
            (
                orphaned,
                "the source no longer lists them, and lost access looks the same as deletion; restore access, or run `purge --orphaned`",
            ),
            (
                only_copies,
                "the config no longer selects them, and they cannot be fetched again; put the setting back, or run `purge --orphaned`",
            ),
            (
                spared,
                "they seem removed, but that may be a mishap; check the config and the source, or run refresh --force to delete them",
            ),
        ];
        for (ids, advice) in advice.into_iter().filter(|(ids, _)| !ids.is_empty()) {
            let count = ids.len() as u64;
            let message = format!("the documents of {} are kept: {advice}", counted(count, "partition"));
            let diagnostic =
                self.instance.diagnostic(Code::DatasourceOrphaned, Severity::Warning, message).count(count);
            // An archive that is kept on purpose leaves nothing unread.
            self.complete &= ids == only_copies;
            self.diagnostics.push(diagnostic);
        }
        self.orphaned = Some(orphaned.iter().chain(only_copies).chain(spared).map(|id| (*id).to_owned()).collect());
    }

    /// So many partitions' deletions wait for a later refresh.
    pub(super) fn postponed(&mut self, count: u64, is_disturbed: bool) {
        let why = match is_disturbed {
            true => "files changed while they were read, so the next refresh looks again",
            false => "they may have moved to a partition that could not be read; mend that, or run refresh --force",
        };
        if count > 0 {
            let message = format!("the documents that seem gone from {} are kept: {why}", counted(count, "partition"));
            self.miss(self.instance.diagnostic(Code::DatasourceHeldBack, Severity::Warning, message).count(count));
        }
    }

    pub(super) fn withheld(&mut self, counts: impl Iterator<Item = (Withheld, u64)>) {
        for (reason, count) in counts {
            match reason {
                Withheld::Secret => self.skip(
                    SkipKind::Ignored,
                    count,
                    "keys, credential files or backups; refresh --verbose names them",
                ),
                Withheld::TooLarge => self.skip(SkipKind::Unread, count, TOO_LARGE_FOR_CLUSTER),
            }
        }
    }

    fn left_out(&mut self, LeftOut { purged, too_large }: LeftOut) {
        for (kind, count, why) in [
            (SkipKind::Ignored, purged, "purged; `purge --readmit` lets them back in"),
            (SkipKind::Unread, too_large, TOO_LARGE_FOR_CLUSTER),
        ] {
            if count > 0 {
                self.skip(kind, count, why);
            }
        }
    }

    fn skip(&mut self, kind: SkipKind, count: u64, why: &str) {
        self.skipped = self.skipped.saturating_add(count);
        self.lack(kind, count, format!("{count} skipped: {why}"));
    }

    fn lack(&mut self, kind: SkipKind, count: u64, message: String) {
        let (code, severity) = weigh(kind);
        self.complete &= kind == SkipKind::Ignored;
        self.diagnostics.push(self.instance.diagnostic(code, severity, message).count(count));
    }

    pub(super) fn files_unread(&mut self, counts: &[FileCount]) {
        for files in counts {
            self.complete &= !files.is_curable();
            self.diagnostics.push(files.diagnostic(self.instance));
        }
    }

    pub(super) fn conclude(&mut self, run: &RefreshState, is_empty: bool) {
        for ((kind, extent, reason), count) in std::mem::take(&mut self.skips) {
            let hint = self.manifest.hint(&reason);
            let why = hint.as_deref().unwrap_or("the connector's manifest does not say why");
            match extent {
                Extent::Whole => self.skip(kind, count, why),
                Extent::Part => self.lack(kind, count, format!("{count} indexed in part: {why}")),
            }
        }
        self.left_out(run.writer.lock().left_out());
        if run.write(|writer| writer.refuses_state()) == Ok(true) {
            let message = "documents have been purged, and the connector's manifest does not say `content.cleanState`, so \
                           no state of it is saved, which may slow each refresh";
            self.diagnostics.push(self.instance.diagnostic(Code::DatasourceSkipped, Severity::Info, message));
        }
        if let refusals @ 1.. = run.refusals.load(Relaxed) {
            let message = format!(
                "the sandbox refused {} outside the manifest; --verbose lists them",
                counted(refusals, "attempt")
            );
            self.miss(
                self.instance.diagnostic(Code::DatasourceSandboxViolation, Severity::Warning, message).count(refusals),
            );
        }
        if run.interrupted.load(Relaxed) {
            let message = "the refresh was stopped at a checkpoint; the next one goes on from there";
            self.miss(self.instance.diagnostic(Code::DatasourceSkipped, Severity::Info, message));
        }
        if let Some(message) = time_left(self.time_left).filter(|_| !self.complete) {
            self.diagnostics.push(self.instance.diagnostic(Code::DatasourceSkipped, Severity::Info, message));
        }
        if let Some(error) = &*run.store_error.lock() {
            self.fail(Code::StoreError, Severity::Error, error.advice());
        }
        if is_empty && self.complete {
            self.diagnostics.push(self.instance.diagnostic(
                Code::DatasourceEmpty,
                Severity::Info,
                "the source holds nothing to index",
            ));
        }
    }

    fn hint(&self, failure: &Failure) -> String {
        let error = match failure {
            Failure::Source(error) => error,
            Failure::Crashed { crash, .. } => return crash.to_string(),
            Failure::Stopped(stop) => return stop.to_string(),
        };
        let hint = error.reason.as_deref().and_then(|reason| self.manifest.hint(reason));
        let hint = hint.as_deref().unwrap_or(match error.kind {
            ErrorKind::NotConfigured => "a setting is missing or wrong; run with --verbose",
            ErrorKind::Unavailable => "the source cannot be reached just now; try again, or run with --verbose",
            ErrorKind::NotFound => "it does not exist, or is hidden from this account",
            ErrorKind::Auth => "the credentials were refused",
            ErrorKind::Permission => "this account may not read it",
            ErrorKind::RateLimited => "the service's rate limit was reached; the next refresh goes on from here",
            ErrorKind::InvalidData => "the source's answer cannot be read; run with --verbose",
            ErrorKind::Other => "the connector failed; run with --verbose",
        });
        let places: Vec<&str> = self.grant.secrets().map(|secret| secret.place.as_str()).collect();
        let is = |reason: Reason| error.reason.as_deref() == Some(reason.key());
        let login = self.grant.oauth().and_then(OAuth::login_command);
        match error.kind {
            ErrorKind::Auth if is(Reason::OAuthClient) => hint.to_owned(),
            ErrorKind::Auth if let Some(command) = login => format!("{hint}; log in again with `{command}`"),
            ErrorKind::Auth if !places.is_empty() => format!("{hint}; check the secret in {}", places.join(" and ")),
            _ => hint.to_owned(),
        }
    }

    /// The partitions' settings, if each names one that the config really has.
    fn name(&self, partitions: &[&Partition]) -> Option<String> {
        let config = Value::Object(self.instance.config.connector.clone());
        let is_setting = |key: &&str| {
            key.len() < 100 && config.pointer(&format!("/{}", key.replace(['.', '['], "/").replace(']', ""))).is_some()
        };
        let keys: Option<Vec<&str>> =
            partitions.iter().map(|partition| partition.config_key.as_deref().filter(is_setting)).collect();
        let mut keys = keys?;
        keys.dedup();
        let share = if keys.len() < partitions.len() {
            format!("{} of ", counted(partitions.len() as u64, "partition"))
        } else {
            String::new()
        };
        let more = if keys.len() > MAX_NAMED { format!(" and {} more", keys.len() - MAX_NAMED) } else { String::new() };
        keys.truncate(MAX_NAMED);
        Some(format!("{share}{}{more}", keys.join(", ")))
    }
}

fn weigh(kind: SkipKind) -> (Code, Severity) {
    match kind {
        SkipKind::Ignored => (Code::DatasourceSkipped, Severity::Info),
        SkipKind::Unread => (Code::DatasourceIndexFailed, Severity::Warning),
    }
}

/// AutoRAG's codes: one channel or feed that fails is a warning, and what needs the operator is an error.
fn classify(failure: &Failure, is_total: bool) -> (Code, Severity) {
    let error = match failure {
        Failure::Source(error) => error,
        Failure::Crashed { crash: Crash::Full, .. } => return (Code::StoreError, Severity::Error),
        _ => return (Code::DatasourceSandboxViolation, Severity::Error),
    };
    let by_extent = if is_total { Severity::Error } else { Severity::Warning };
    let is = |reason: Reason| error.reason.as_deref() == Some(reason.key());
    match error.kind {
        _ if is(Reason::EmbeddingEgress) => (Code::DatasourceEmbeddingEgressRejected, Severity::Error),
        ErrorKind::Auth => (Code::DatasourceAuthError, Severity::Error),
        ErrorKind::RateLimited => (Code::DatasourceRateLimited, Severity::Error),
        ErrorKind::Permission if !is(Reason::FileDenied) => (Code::DatasourcePermissionDenied, by_extent),
        ErrorKind::InvalidData | ErrorKind::Other => (Code::DatasourceIndexFailed, by_extent),
        _ if is_total => (Code::DatasourceUnavailable, Severity::Warning),
        _ => (Code::DatasourceIndexFailed, Severity::Warning),
    }
}
