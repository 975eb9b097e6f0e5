//! The documents of one call that wait for the text of their files, while the connector reads on.
//!
//! **A cursor never runs ahead of them**: a checkpoint, a listing's edge and the end of the call wait until all are
//! stored, and whatever names one of them waits too, so the connector sees its own order.

use std::{collections::HashSet, sync::Arc};

use autorag_sandbox::Stop;
use parking_lot::{Condvar, Mutex};

const MAX_BYTES: usize = 64 << 20;
const MAX_DOCUMENTS: usize = 128;

#[derive(Default)]
pub(super) struct ExtractionQueue {
    waiting: Mutex<Waiting>,
    shrunk: Condvar,
}

#[derive(Default)]
struct Waiting {
    ids: HashSet<String>,
    bytes: usize,
    /// A document left without being stored.
    has_lost: bool,
}

/// A document's place in the queue. Dropping it unstored stops the call.
pub(super) struct Ticket {
    extraction_queue: Arc<ExtractionQueue>,
    id: String,
    bytes: usize,
    is_stored: bool,
}

impl ExtractionQueue {
    /// Waits for room.
    pub(super) fn enter(self: &Arc<Self>, id: &str, bytes: usize) -> Ticket {
        let mut waiting = self.waiting.lock();
        self.shrunk.wait_while(&mut waiting, |waiting| waiting.bytes > MAX_BYTES || waiting.ids.len() >= MAX_DOCUMENTS);
        waiting.ids.insert(id.to_owned());
        waiting.bytes += bytes;
        Ticket { extraction_queue: Arc::clone(self), id: id.to_owned(), bytes, is_stored: false }
    }

    /// Waits until every document is stored.
    pub(super) fn settle(&self) -> Result<(), Stop> {
        let mut waiting = self.waiting.lock();
        self.shrunk.wait_while(&mut waiting, |waiting| !waiting.ids.is_empty());
        if waiting.has_lost { Err(Stop) } else { Ok(()) }
    }

    /// Settles if any of these documents is waiting.
    pub(super) fn settle_any_of<'a>(&self, ids: impl IntoIterator<Item = &'a str>) -> Result<(), Stop> {
        let waiting = self.waiting.lock();
        let must = waiting.has_lost || !waiting.ids.is_empty() && ids.into_iter().any(|id| waiting.ids.contains(id));
        drop(waiting);
        if must { self.settle() } else { Ok(()) }
    }
}

impl Ticket {
    pub(super) fn leave(mut self, outcome: Result<(), Stop>) {
        self.is_stored = outcome.is_ok();
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let mut waiting = self.extraction_queue.waiting.lock();
        waiting.ids.remove(&self.id);
        waiting.bytes -= self.bytes;
        waiting.has_lost |= !self.is_stored;
        self.extraction_queue.shrunk.notify_all();
    }
}

#[test]
fn settling_waits_for_each_document_and_tells_of_a_lost_one() {
    let extraction_queue = Arc::new(ExtractionQueue::default());
    let (stored, lost) = (extraction_queue.enter("a", 1), extraction_queue.enter("b", 1));
    stored.leave(Ok(()));
    assert_eq!(extraction_queue.settle_any_of(["a", "c"]), Ok(()));
    std::thread::scope(|scope| {
        let settling = scope.spawn(|| extraction_queue.settle_any_of(["b"]));
        drop(lost);
        assert_eq!(settling.join().unwrap(), Err(Stop));
    });
}
