//! What the state remembers of each message, so that a new label or name needs no request.

use std::collections::BTreeMap;

use autorag_sdk::{Result, SyncRun, report, state};

use super::labels::{LabelIds, Labels};

const HELD: &str = "m/";
const FAILED: &str = "failed/";
const IGNORED: &str = "ignored/";
const IGNORED_REASONS: [&str; 3] = ["spam", "trash", "broken"];

/// The labels of a message that the host holds.
pub fn labels(id: &str) -> Result<Option<LabelIds>> {
    state::get(&format!("{HELD}{id}"))
}

pub fn remember(id: &str, labels: &LabelIds) -> Result<()> {
    clear_ignored(id);
    state::set(&format!("{HELD}{id}"), labels)
}

pub fn ids() -> Vec<String> {
    under(HELD)
}

pub fn forget(id: &str) {
    state::remove(&format!("{HELD}{id}"));
    clear_failure(id);
    clear_ignored(id);
}

/// Notes why a message is left out, so that each refresh can count it.
pub fn note_ignored(id: &str, reason: &str) -> Result<()> {
    clear_ignored(id);
    state::set(&format!("{IGNORED}{reason}/{id}"), &())
}

fn clear_ignored(id: &str) {
    IGNORED_REASONS.iter().for_each(|reason| state::remove(&format!("{IGNORED}{reason}/{id}")));
}

pub fn clear_all_ignored() {
    state::keys(IGNORED).iter().for_each(|key| state::remove(key));
}

pub fn report_ignored() {
    for reason in IGNORED_REASONS {
        report::ignored(reason, state::keys(&format!("{IGNORED}{reason}/")).len() as u64);
    }
}

/// The messages that could not be read or had to wait, which history will not mention again.
pub fn failures() -> Vec<String> {
    under(FAILED)
}

pub fn note_failure(id: &str) -> Result<()> {
    state::set(&format!("{FAILED}{id}"), &())
}

pub fn clear_failure(id: &str) {
    state::remove(&format!("{FAILED}{id}"));
}

/// Gives held messages these labels, with one call for all that share a set.
pub fn relabel(run: &mut SyncRun, names: &Labels, messages: Vec<(String, LabelIds)>) -> Result<()> {
    let mut groups: BTreeMap<LabelIds, Vec<String>> = BTreeMap::new();
    for (id, now) in messages {
        if labels(&id)?.as_ref() != Some(&now) {
            remember(&id, &now)?;
        }
        groups.entry(now).or_default().push(id);
    }
    for (labels, ids) in groups {
        run.set_placement(&ids, &names.placement(&labels));
    }
    Ok(())
}

fn under(prefix: &str) -> Vec<String> {
    state::keys(prefix).into_iter().map(|key| key[prefix.len()..].to_owned()).collect()
}
