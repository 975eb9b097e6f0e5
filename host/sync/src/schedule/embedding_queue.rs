//! Embedding and OCR, which follow a refresh and must not hold up the next. They are done for one instance at a time.

use std::{
    collections::VecDeque,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    time::Duration,
};

use autorag_model::{diagnostic::Diagnostic, scope::InstanceKey};
use parking_lot::MutexGuard;

use super::Shared;
use crate::{Observer, OcrOptions, OcrReceipt, embed::EmbedOptions};

/// How long one instance's OCR keeps the others waiting, beyond the documents that it has begun.
const OCR_TURN: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct EmbeddingQueue {
    queue: VecDeque<InstanceKey>,
    pub is_busy: bool,
}

impl EmbeddingQueue {
    pub(super) fn queue(&mut self, key: &InstanceKey) {
        if !self.queue.contains(key) {
            self.queue.push_back(key.clone());
        }
    }
}

/// Does the chores as they come, until the scheduler stops.
pub(super) fn work(shared: &Arc<Shared>) {
    let mut told = Vec::new();
    let mut state = shared.state.lock();
    while !shared.stopper.is_stopping() {
        let Some(key) = state.embedding_queue.queue.pop_front() else {
            shared.changed.wait(&mut state);
            continue;
        };
        if !state.members.contains_key(&key) {
            continue;
        }
        state.embedding_queue.is_busy = true;
        let has_new_text = MutexGuard::unlocked(&mut state, || {
            // A panic has been printed, and the other instances still need their turn.
            let embedded = catch_unwind(AssertUnwindSafe(|| embed(shared, &key))).unwrap_or_default();
            let ocr = catch_unwind(AssertUnwindSafe(|| read_scans(shared, &key))).unwrap_or_default();
            for diagnostic in embedded.into_iter().chain(ocr.diagnostics) {
                if !told.contains(&diagnostic) {
                    diagnostic.log();
                    told.push(diagnostic);
                }
            }
            ocr.documents > 0
        });
        if has_new_text {
            state.embedding_queue.queue(&key);
        }
        state.embedding_queue.is_busy = false;
        shared.changed.notify_all();
    }
}

/// A change of the config starts it again, so that a withdrawn opt-in or another model takes effect at once.
fn embed(shared: &Shared, key: &InstanceKey) -> Vec<Diagnostic> {
    let options = EmbedOptions { only: vec![key.to_string()], background: true };
    while !shared.stopper.is_stopping() {
        let indexer = (shared.current)();
        let goes_on = || !shared.stopper.is_stopping() && Arc::ptr_eq(&indexer, &(shared.current)());
        match indexer.embed(&options, &|_| goes_on()) {
            Ok(Some(receipt)) if goes_on() => return receipt.diagnostics,
            Ok(Some(_)) => {}
            _ => break,
        }
    }
    Vec::new()
}

fn read_scans(shared: &Arc<Shared>, key: &InstanceKey) -> OcrReceipt {
    struct UntilStopped(Arc<Shared>);

    impl Observer for UntilStopped {
        fn is_cancelled(&self, _: &InstanceKey) -> bool {
            self.0.stopper.is_stopping()
        }
    }

    let options = OcrOptions { only: vec![key.to_string()], time: Some(OCR_TURN) };
    (shared.current)()
        .read_scans(&options, Arc::new(UntilStopped(Arc::clone(shared))))
        .ok()
        .flatten()
        .unwrap_or_default()
}
