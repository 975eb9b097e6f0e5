//! The sink of a call that has no store behind it. Its state is empty, and nothing that it is told is kept.

use std::time::Duration;

use autorag_model::{
    document::Placement,
    sync::{Item, SkipKind},
    time::TimeRange,
};

use crate::{Delivery, Sink, Stop};

pub(crate) struct NoSink;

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
    fn skip(&self, _: SkipKind, _: &str, _: u64) {}
    fn skip_part(&self, _: SkipKind, _: &str, _: u64) {}
    fn files_changed(&self) {}
    fn progress(&self, _: u64, _: Option<u64>) {}
    fn time_left(&self, _: Duration) {}
    fn waiting(&self, _: Duration) {}
    fn log(&self, _: &str) {}
    fn refused(&self, _: &str) {}
}
