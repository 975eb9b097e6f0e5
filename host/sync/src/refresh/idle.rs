//! Refreshing unchanged files without starting the sandbox.
//!
//! **A refresh is left out only if the last one had the very same inputs and changed nothing.** A `deterministic`
//! connector would then do the same again, so that refresh's receipt is this one's too.

use std::{
    path::PathBuf,
    sync::LazyLock,
    time::{Duration, Instant},
};

use autorag_model::{
    config::ExtractorSetting,
    manifest::Manifest,
    time::{Timestamp, system_zone_name},
};
use autorag_platform::file_stamp;
use autorag_workspace::{FileCount, Instance, LastRefresh};

use super::InstanceReceipt;
use crate::{extract::Tesseract, indexer::Indexer};

/// File systems keep times this coarsely, so a file that is younger may be written again without a new stamp.
const COARSEST_TIME: Duration = Duration::from_secs(2);

/// Stands for the built-in connectors and extractors, and for all that the host does with their documents.
static PROGRAM: LazyLock<Option<[u64; 7]>> =
    LazyLock::new(|| file_stamp(&std::env::current_exe().ok()?.metadata().ok()?));

impl Indexer {
    /// A hash of all that the instance's refresh depends on beside its store, if that can be told without running it.
    /// It cannot for a folder, or for a component from a file.
    pub(super) fn inputs_of(&self, instance: &Instance) -> Option<u64> {
        let (manifest, config) = (instance.builtin_manifest()?, &self.workspace.config);
        let adds_extractor = config.extractors.iter().any(|(_, it)| matches!(it, ExtractorSetting::Added(_)));
        if !manifest.deterministic || adds_extractor || instance.has_companions() || instance.files.paths.is_empty() {
            return None;
        }
        let stamp = |path: &PathBuf| {
            let file = path.metadata().ok().filter(|file| file.is_file())?;
            file_stamp(&file)
                .filter(|_| file.modified().is_ok_and(|time| time.elapsed().is_ok_and(|age| age > COARSEST_TIME)))
        };
        let files: Vec<_> =
            instance.files.paths.iter().map(|path| Some((path, stamp(path)?))).collect::<Option<_>>()?;
        let zone = manifest.needs.timezone.then(system_zone_name);
        let surroundings = ((*PROGRAM)?, zone, Tesseract::find().is_some(), &self.surroundings.private_paths);
        let all = (files, &instance.config, &config.extractors, surroundings);
        Some(xxhash_rust::xxh3::xxh3_64(format!("{all:?}").as_bytes()))
    }

    /// Whether the instance's last refresh was idle, and its inputs are still the same.
    pub(super) fn seems_unchanged(&self, instance: &Instance) -> bool {
        self.inputs_of(instance).is_some_and(|now| instance.last_refresh().idle.is_some_and(|idle| idle.inputs == now))
    }

    /// The receipt, if the instance proves unchanged once its store is held. Any trouble is left to a real refresh.
    pub(super) fn confirm_unchanged(&self, instance: &Instance) -> Option<InstanceReceipt> {
        let (began, began_at) = (Instant::now(), Timestamp::now());
        let mut writer = instance.store.writer(instance.config.max_chunk_chars).ok()?;
        let last = instance.last_refresh();
        let idle = last.idle?;
        if self.inputs_of(instance)? != idle.inputs
            || writer.revision().ok()? != idle.revision
            || !writer.is_at_rest(reconcile_interval_ms(instance, instance.builtin_manifest()?), began_at)
        {
            return None;
        }
        let snapshot = instance.store.snapshot().ok()??;
        let ((documents, chunks), unread_files) = (snapshot.totals(), FileCount::of(&snapshot, None).ok()?);
        let ended_at = Some(Timestamp::now());
        let status = LastRefresh { began_at: Some(began_at), ended_at, succeeded_at: ended_at, ..last };
        writer.write_status(&status).ok()?;
        Some(InstanceReceipt {
            ok: true,
            complete: true,
            skipped: idle.skipped,
            unread_files,
            took_ms: began.elapsed().as_millis() as u64,
            ..InstanceReceipt::without_changes(instance, (documents, chunks), status.diagnostics)
        })
    }
}

pub(super) fn reconcile_interval_ms(instance: &Instance, manifest: &Manifest) -> u64 {
    instance.config.reconcile_interval_ms.unwrap_or(u64::from(manifest.reconcile_hours) * 3_600_000)
}
