//! What a refresh deletes, once every partition has ended.
//!
//! **A failure never deletes.** Documents go only on the word of a sync that returned without error and whose files
//! held still, when no failed partition may have received them, and when they are not most of the source. A partition
//! that the plan merely leaves out is kept, and so is one that holds the only copy.

use std::collections::HashSet;

use autorag_model::sync::{ErrorKind, Reason, SourceError};
use autorag_sandbox::{Failure, Stop};
use autorag_store::{StoreError, Tolerance, Writer};

use super::{
    diagnose::Findings,
    outcome::{PartitionOutcome, Unlisted},
};
use crate::refresh::state::RefreshState;

/// Carries out the deletions that are safe, reports the others, and settles the scopes of the new documents.
pub(super) fn conclude(
    run: &RefreshState,
    endings: &mut [PartitionOutcome<'_>],
    unlisted: &[&str],
    gone: &[String],
    tolerance: Tolerance,
    findings: &mut Findings<'_>,
) -> Result<(), Stop> {
    let is_forced = tolerance == Tolerance::All;
    let is_disturbed = endings.iter().any(|ending| ending.was_disturbed);
    let must_wait = !run.job.connector.manifest().content.stable_scopes
        && (is_disturbed || !is_forced && endings.iter().any(PartitionOutcome::may_hide_a_move));
    let has_read_any = endings.is_empty() || endings.iter().any(|ending| ending.outcome.is_ok());
    let failed = endings.iter().filter(|ending| ending.outcome.is_err() || ending.was_capped || ending.is_unfinished);
    let mut unread: Vec<&str> = failed.map(|ending| ending.partition.id.as_str()).collect();
    run.write(|writer| {
        let mut unlisted = sort_unlisted(run, writer, endings, unlisted, gone, is_forced)?;
        let mut has_unknown_scopes = false;
        for PartitionOutcome { partition, .. } in endings.iter().filter(|ending| ending.is_unfinished) {
            has_unknown_scopes |=
                !writer.has_finished_a_sync(&partition.id) || writer.partition_size(&partition.id)? == 0;
        }
        let is_due = |ending: &&mut PartitionOutcome<'_>| {
            let is_relisting = ending.paused_in.is_some() && writer.must_relist(&ending.partition.id);
            ending.outcome.is_ok() && !is_relisting && writer.has_pending_sweep(&ending.partition.id)
        };
        let due: Vec<&mut PartitionOutcome<'_>> = endings.iter_mut().filter(is_due).collect();
        let ids: Vec<&str> = due.iter().map(|ending| ending.partition.id.as_str()).collect();
        let loses_most = tolerance == Tolerance::Some && writer.would_lose_most(&ids, &unlisted.removed)?;
        if must_wait || loses_most {
            unlisted.spared.append(&mut unlisted.removed);
        }
        let mut postponed = 0;
        for ending in due {
            let id = &ending.partition.id;
            if loses_most {
                writer.postpone_sweep(id, true)?;
            } else if must_wait || ending.was_disturbed {
                writer.postpone_sweep(id, ending.was_disturbed)?;
                postponed += 1;
                continue;
            } else if writer.sweep(id, tolerance)? {
                continue;
            }
            run.log(&format!("{}: all or most of it seems gone", ending.partition.name));
            let is_all = writer.looks_emptied(id)?;
            let reason = if is_all { Reason::WouldEmpty } else { Reason::WouldLoseMost };
            ending.outcome = Err(Failure::Source(SourceError::new(ErrorKind::Unavailable, reason, "")));
            // A folder that looks empty may well come back, with the scopes that it gives.
            unread.extend(is_all.then_some(id.as_str()));
        }
        unlisted.removed.iter().try_for_each(|id| writer.remove_partition(id))?;
        unread.extend(unlisted.orphaned.iter().chain(&unlisted.spared));
        if !is_disturbed && !has_unknown_scopes {
            writer.settle(&unread)?;
        }
        if has_read_any {
            findings.unread_scopes = Some(writer.scopes_held_by(&unread)?);
        }
        findings.postponed(postponed, is_disturbed);
        findings.kept(&unlisted);
        Ok(())
    })
}

fn sort_unlisted<'a>(
    run: &RefreshState,
    writer: &mut Writer,
    endings: &[PartitionOutcome<'_>],
    ids: &[&'a str],
    gone: &[String],
    is_forced: bool,
) -> Result<Unlisted<'a>, StoreError> {
    let mut unlisted = Unlisted::default();
    if ids.is_empty() {
        return Ok(unlisted);
    }
    // A mistyped path is a new partition that fails, and an old one that seems to have been taken out.
    // A companion has no path to mistype, and its owner has seen that the folder is there.
    let mut is_doubtful = endings.is_empty() && run.job.instance.files.owner.is_none();
    for PartitionOutcome { partition, .. } in endings {
        is_doubtful |= !writer.has_finished_a_sync(&partition.id) && writer.partition_size(&partition.id)? == 0;
    }
    let gone: HashSet<&str> = gone.iter().map(String::as_str).collect();
    for &id in ids {
        match (gone.contains(id), writer.partition_size(id)?) {
            (_, 0) => writer.remove_partition(id)?,
            (false, _) => unlisted.orphaned.push(id),
            (true, _) if run.is_only_copy(id) => unlisted.only_copies.push(id),
            (true, _) if is_doubtful && !is_forced => unlisted.spared.push(id),
            (true, _) => unlisted.removed.push(id),
        }
    }
    Ok(unlisted)
}
