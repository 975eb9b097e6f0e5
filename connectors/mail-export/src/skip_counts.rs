//! Counts of what is not indexed. They live in the cursor, so that a sync that reads nothing still reports them.

use std::collections::BTreeMap;

use autorag_mail::Junk;
use autorag_sdk::{report, retention};
use serde::{Deserialize, Serialize};

const ON_PURPOSE: &[&str] = &["spam", "trash", "deleted", "bookkeeping", "link", "nested-zip"];
/// Nobody can mend these.
const DAMAGED: &[&str] = &["broken", "not-mail", "damaged"];
/// Reasons that hold back no other mail. These files may stay unreadable for good.
const LASTING: &[&str] =
    &["unsupported", "no-access", "packed", "encrypted", "bad-pst", "bad-archive", "msg-too-large"];
const CRASHED: &str = "crashed";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SkipCounts {
    counts: BTreeMap<String, u64>,
    /// The host has counted the crashes of this sync itself.
    #[serde(skip)]
    fresh_crashes: u64,
}

impl SkipCounts {
    /// Counts one item under a key of the manifest's `reasons`.
    pub fn add(&mut self, reason: &str) {
        *self.counts.entry(reason.to_owned()).or_default() += 1;
    }

    pub fn add_junk(&mut self, junk: Junk) {
        self.add(match junk {
            Junk::Spam => "spam",
            Junk::Trash => "trash",
            Junk::Deleted => "deleted",
            Junk::Bookkeeping => "bookkeeping",
        });
    }

    pub fn add_crash(&mut self) {
        self.add(CRASHED);
        self.fresh_crashes += 1;
    }

    pub fn absorb(&mut self, other: &Self) {
        for (reason, count) in &other.counts {
            *self.counts.entry(reason.clone()).or_default() += count;
        }
    }

    pub fn is_empty(&self) -> bool {
        self.counts.is_empty()
    }

    /// Whether there were items, and all were left out on purpose.
    pub fn is_only_junk(&self) -> bool {
        !self.is_empty() && self.counts.keys().all(|reason| ON_PURPOSE.contains(&reason.as_str()))
    }

    pub fn report(&self) {
        for (reason, &count) in &self.counts {
            match reason.as_str() {
                reason if ON_PURPOSE.contains(&reason) || DAMAGED.contains(&reason) => report::ignored(reason, count),
                "part-damaged" => report::part_ignored(reason, count),
                "cut" | "detached" => report::part_unread(reason, count),
                CRASHED => report::unread(CRASHED, count - self.fresh_crashes),
                reason if LASTING.contains(&reason) => report::unread(reason, count),
                reason => {
                    report::unread(reason, count);
                    retention::mark_unfinished();
                }
            }
        }
    }
}

/// Counts a mailbox that changed while it was read, so that some of its mail may have been missed.
pub fn report_changing() {
    report::part_unread("changing", 1);
    retention::mark_unfinished();
}
