//! The sink of a call that has no store behind it. Its state is empty, and it keeps only reports.

use std::{collections::BTreeMap, time::Duration};

use autorag_model::{
    document::Placement,
    sync::{Item, SkipKind},
    time::TimeRange,
};

use parking_lot::Mutex;

use crate::{Delivery, Sink, Stop};

/// What a connector reports in a call that has no store.
#[derive(Default)]
pub struct NoSink {
    /// Its counts, by kind and reason. A reason comes from the guest, so it may be looked up but never shown.
    pub skips: Mutex<BTreeMap<(SkipKind, String), u64>>,
    /// Its log.
    pub lines: Mutex<Vec<String>>,
    /// The first thing that it tried outside its grant.
    pub refused: Mutex<Option<String>>,
}

impl NoSink {
    fn count(&self, kind: SkipKind, reason: &str, count: u64) {
        // No manifest has more reasons, or longer ones.
        let mut skips = self.skips.lock();
        let reason = if skips.len() < 1000 && reason.len() < 1000 { reason } else { "" };
        let total = skips.entry((kind, reason.to_owned())).or_default();
        *total = total.saturating_add(count);
    }
}

#[rustfmt::skip]
impl Sink for NoSink {
    fn put(&self, _: Vec<Delivery>) -> Result<(), Stop> { Err(Stop) }
    fn wanted(&self, _: &str, _: &str, _: Option<u64>, _: &[u8]) -> bool { true }
    fn replace(&self, _: &[String], _: Option<&Placement>) -> Result<(), Stop> { Err(Stop) }
    fn changed(&self, _: &[Item]) -> Result<Vec<bool>, Stop> { Err(Stop) }
    fn begin_listing(&self, _: TimeRange) -> Result<(), Stop> { Err(Stop) }
    fn end_listing(&self) -> Result<bool, Stop> { Err(Stop) }
    fn unlisted(&self) -> Result<Vec<String>, Stop> { Err(Stop) }
    fn stored(&self, _: TimeRange) -> Result<Vec<Item>, Stop> { Err(Stop) }
    fn checkpoint(&self, _: String) -> Result<(), Stop> { Err(Stop) }
    fn should_pause(&self) -> bool { false }
    fn may_attempt(&self, _: &str) -> bool { true }
    fn state(&self, _: &str) -> Option<Vec<u8>> { None }
    fn state_of(&self, _: &str, _: &str) -> Option<Vec<u8>> { None }
    fn set_state(&self, _: String, _: Option<Vec<u8>>) {}
    fn state_keys(&self, _: &str) -> Vec<String> { Vec::new() }
    fn release(&self, _: Vec<String>) {}
    fn mark_unfinished(&self) {}
    fn purged(&self, _: &[String]) -> Result<Vec<bool>, Stop> { Err(Stop) }
    fn content(&self, _: &str) -> Option<Vec<u8>> { None }
    fn set_content(&self, _: &str, _: Option<Vec<u8>>) -> Result<(), Stop> { Err(Stop) }
    fn skip(&self, kind: SkipKind, reason: &str, count: u64) { self.count(kind, reason, count) }
    fn skip_part(&self, kind: SkipKind, reason: &str, count: u64) { self.count(kind, reason, count) }
    fn files_changed(&self) {}
    fn progress(&self, _: u64, _: Option<u64>) {}
    fn time_left(&self, _: Duration) {}
    fn waiting(&self, _: Duration) {}
    fn log(&self, line: &str) { self.lines.lock().push(line.to_owned()) }
    fn refused(&self, attempt: &str) { self.refused.lock().get_or_insert_with(|| attempt.to_owned()); }
}
