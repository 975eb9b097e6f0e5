//! Watching a refresh while it runs.

use std::{ops::ControlFlow, time::Duration};

use autorag_model::{document::Document, scope::InstanceKey, text::one_line};
use autorag_store::secrets;

use super::InstanceReceipt;

/// How far one instance's refresh is.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// From 0 to 1, as well as the connector can tell.
    pub fraction: f64,
    /// The documents that it has delivered.
    pub delivered: u64,
    /// How much longer a rate limit or a backoff holds it back.
    pub waiting: Option<Duration>,
}

/// Watches a refresh. Its methods are called from many threads.
#[allow(unused_variables)]
pub trait Observer: Send + Sync {
    /// The instance's connector is being compiled, or read from the cache.
    fn preparing(&self, instance: &InstanceKey) {}

    /// Called about ten times a second while the instance syncs.
    fn progress(&self, instance: &InstanceKey, progress: Progress) {}

    /// The connector estimates how long the source's limits will keep the rest of a partition unread.
    fn time_left(&self, instance: &InstanceKey, duration: Duration) {}

    /// A line of the refresh's log, which also goes to `tracing`. It may hold content and paths, and never a secret.
    fn log(&self, instance: &InstanceKey, line: &str) {}

    /// A partition has delivered a document.
    fn delivered(&self, instance: &InstanceKey, partition: &str, document: &Document) {}

    /// The connector tried something outside its grant. The description is as private as a log line.
    fn refused(&self, instance: &InstanceKey, attempt: &str) {
        log(self, instance, &format!("refused: {attempt}"));
    }

    /// A partition has saved a checkpoint. `Break` ends the instance's refresh there, and the next goes on from it.
    fn checkpoint(&self, instance: &InstanceKey) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }

    /// Asked a few times a second. `true` ends the instance's refresh without waiting for a checkpoint, and the next
    /// goes on from the last one.
    fn is_cancelled(&self, instance: &InstanceKey) -> bool {
        false
    }

    /// Another process is refreshing the instance, and this refresh waits for it.
    fn queued(&self, instance: &InstanceKey) {}

    /// Called about ten times a second while OCR works through the instance's documents.
    fn reading_scans(&self, instance: &InstanceKey, done: u64, total: u64) {}

    /// The instance's refresh has ended.
    fn finished(&self, receipt: &InstanceReceipt) {}
}

/// Watches nothing.
#[derive(Clone, Copy, Debug)]
pub struct Silent;

impl Observer for Silent {}

/// Logs a line that may come from a connector, without any key in it.
pub(crate) fn log(observer: &(impl Observer + ?Sized), instance: &InstanceKey, line: &str) {
    let mut line = line.to_owned();
    secrets::redact(&mut line);
    tracing::trace!(instance = %instance, "{}", one_line(&line));
    observer.log(instance, &line);
}
