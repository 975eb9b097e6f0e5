//! Files that are still on the disk and no longer an instance's: ignored, excluded, or another source's. Losing them is
//! no mishap, however many they are.

use std::path::Path;

use autorag_model::{
    diagnostic::{Code, Severity},
    manifest::Claim,
    sync::{Reason, SkipKind},
};
use autorag_platform::encode_path;
use autorag_sandbox::Stop;
use autorag_store::Tolerance;
use autorag_workspace::LastRefresh;

use super::diagnose::Findings;
use crate::refresh::{
    outcome::PartitionOutcome,
    state::{Extent, Job, RefreshState},
};

/// Deletes those that are known one by one, and answers with how much the sweeps may delete beside them.
pub(super) fn apply(
    run: &RefreshState,
    endings: &mut [PartitionOutcome<'_>],
    tolerance: Tolerance,
) -> Result<Tolerance, Stop> {
    let Job { instance, connector, grant, .. } = &run.job;
    let is_folder_source = connector.manifest().folder.is_some();
    let mut notes = grant.file_notes();
    endings.iter_mut().for_each(|ending| ending.was_disturbed |= notes.was_disturbed);
    notes.was_disturbed = endings.iter().any(|ending| ending.was_disturbed);
    let has_new_rule =
        !is_folder_source && !notes.rules.is_empty() && !notes.rules.is_subset(&instance.last_refresh().file_rules);
    drop(notes);

    for ending in endings.iter().filter(|ending| is_folder_source && ending.outcome.is_ok() && !ending.was_disturbed) {
        run.write(|writer| writer.sweep_only(&ending.partition.id, |id| grant.has_file(id)))?;
    }
    Ok(if has_new_rule && tolerance == Tolerance::Some { Tolerance::Most } else { tolerance })
}

/// Completes the notes on the files once the sweeps are over, for the instance's companions.
pub(super) fn note_endings(run: &RefreshState, endings: &[PartitionOutcome<'_>]) {
    let (roots, mut notes) = (run.job.grant.paths(), run.job.grant.file_notes());
    for ending in endings.iter().filter(|ending| ending.outcome.is_err() && run.job.instance.files.folder.is_some()) {
        let is_its_own = |root: &Path| roots.len() == 1 || encode_path(root) == ending.partition.id;
        notes.unread.extend(roots.iter().filter(|root| is_its_own(root)).map(|root| (root.clone(), true)));
    }
    notes.has_ended = true;
}

/// Counts what the host has kept from the connector, and remembers the rules whose deletions are done.
pub(super) fn report(job: &Job, findings: &mut Findings<'_>, status: &mut LastRefresh) {
    let notes = job.grant.file_notes();
    // An owner counts nothing that it hands over, or a caller who sees only the folder would learn how much that is.
    let handed = notes.found.values().filter(|_| job.instance.files.owner.is_some());
    let attachments = handed.filter(|rule| rule.written.in_folders == Some(Claim::Attachment)).count();
    for (reason, count) in [(Reason::IgnoreFile, notes.ignored.len()), (Reason::ExportAttachment, attachments)] {
        if count > 0 {
            findings.count([((SkipKind::Ignored, Extent::Whole, reason.key().to_owned()), count as u64)].into());
        }
    }
    // The connector has counted these as unreadable, and may not know why.
    if let (count @ 1.., Some(hint)) = (notes.in_cloud.len() as u64, Reason::hint(Reason::InCloud.key())) {
        findings
            .diagnostics
            .push(job.instance.diagnostic(Code::DatasourceSkipped, Severity::Warning, hint).count(count));
    }
    // The connector's own hints speak of settings that a companion does not have.
    if job.instance.files.owner.is_some() && !findings.complete {
        let advice = "it reads what was found in a folder of documents; to leave a file out name it in .autoragignore, \
                      and for other settings configure it as a source of its own";
        findings.diagnostics.push(job.instance.diagnostic(Code::DatasourceSkipped, Severity::Info, advice));
    }

    let is_waiting =
        findings.diagnostics.iter().any(|it| matches!(it.code, Code::DatasourceHeldBack | Code::DatasourceOrphaned));
    if notes.has_ended && !is_waiting && job.connector.manifest().folder.is_none() {
        status.file_rules.clone_from(&notes.rules);
    }
}
