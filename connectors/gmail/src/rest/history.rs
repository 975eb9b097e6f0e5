//! Applying what has happened since the cursor.

use std::collections::{HashMap, HashSet};

use autorag_sdk::{Result, report};

use super::{
    Sync,
    api::{Event, Record, unless_missing},
    labels::LabelIds,
    stored,
};
use crate::{budget::Priority, message::VERSION};

/// All that happened to one message.
#[derive(Default)]
struct Change {
    /// Rises with the time of its first mention.
    order: usize,
    deleted: bool,
    /// Its labels at its last mention, which Gmail may leave out.
    labels: Option<LabelIds>,
    gained: LabelIds,
    lost: LabelIds,
}

impl Change {
    fn applied_to(&self, labels: &LabelIds) -> LabelIds {
        labels.union(&self.gained).filter(|label| !self.lost.contains(*label)).cloned().collect()
    }
}

#[derive(Default)]
struct Changes(HashMap<String, Change>);

impl Changes {
    fn add(&mut self, record: Record) {
        for event in &record.messages_added {
            self.of(event).deleted = false;
        }
        for (events, is_gain) in [(&record.labels_added, true), (&record.labels_removed, false)] {
            for event in events {
                let Change { gained, lost, .. } = self.of(event);
                let (into, out_of) = if is_gain { (gained, lost) } else { (lost, gained) };
                out_of.retain(|label| !event.label_ids.contains(label));
                into.extend(event.label_ids.iter().cloned());
            }
        }
        for event in &record.messages_deleted {
            self.of(event).deleted = true;
        }
    }

    fn of(&mut self, event: &Event) -> &mut Change {
        let order = self.0.len();
        let change = self.0.entry(event.message.id.clone()).or_insert_with(|| Change { order, ..Change::default() });
        change.labels = event.message.label_ids.as_ref().map(|labels| labels.iter().cloned().collect());
        change
    }
}

impl Sync<'_> {
    /// Returns whether the history reaches back to the cursor. If not, only a full pass can find the changes.
    pub(super) fn replay_history(&mut self) -> Result<bool> {
        let Some(mut latest) = self.cursor.history_id.clone() else { return Ok(false) };
        let mut changes = Changes::default();
        for page in self.api.history(&latest) {
            let Some(page) = unless_missing(page)? else {
                report::log("the history id has expired");
                return Ok(false);
            };
            page.history.into_iter().for_each(|record| changes.add(record));
            latest = page.history_id;
        }
        self.apply(changes)?;
        self.cursor.history_id = Some(latest);
        self.checkpoint()?;
        Ok(true)
    }

    fn apply(&mut self, changes: Changes) -> Result<()> {
        let mut changes: Vec<(String, Change)> = changes.0.into_iter().collect();
        changes.sort_unstable_by_key(|(_, change)| std::cmp::Reverse(change.order));
        let (mut gone, mut relabelled, mut new) = (Vec::new(), Vec::new(), Vec::new());
        let mut junk = Vec::new();
        for (id, change) in changes {
            let stored = stored::labels(&id)?;
            let labels = stored.as_ref().or(change.labels.as_ref()).map(|labels| change.applied_to(labels));
            match labels {
                _ if change.deleted => gone.push(id),
                Some(labels) if !self.selection.admits(&labels) => {
                    junk.extend(self.selection.junk_reason(&labels).map(|reason| (id.clone(), reason)));
                    gone.push(id);
                }
                Some(labels) if stored.is_some() => {
                    // The state may still know a message that was swept, or that a full sync wants again.
                    if self.run.changed(&[(&id, VERSION).into()]) == [true] {
                        new.push(id.clone());
                    }
                    relabelled.push((id, labels));
                }
                _ => new.push(id),
            }
        }
        if self.selection.query.is_some() {
            let candidates = new.iter().chain(relabelled.iter().map(|(id, _)| id));
            let misses = self.not_matching_the_query(candidates.cloned().collect())?;
            new.retain(|id| !misses.contains(id));
            relabelled.retain(|(id, _)| !misses.contains(id));
            gone.extend(misses);
        }
        self.remove(&gone);
        junk.iter().try_for_each(|(id, reason)| stored::note_ignored(id, reason))?;
        self.learn_labels(relabelled.iter().flat_map(|(_, labels)| labels))?;
        stored::relabel(self.run, &self.labels, relabelled)?;
        self.fetch(&new, Priority::New)?.iter().try_for_each(|id| stored::note_failure(id))
    }

    /// History takes no query, and only Gmail can evaluate one.
    fn not_matching_the_query(&self, mut candidates: HashSet<String>) -> Result<HashSet<String>> {
        let mut pages = self.api.pages(&self.selection.filter(), None);
        while !candidates.is_empty()
            && let Some(page) = pages.next()
        {
            for id in page?.0 {
                candidates.remove(&id);
            }
        }
        Ok(candidates)
    }
}
