//! Reads the documents that a caller may see, newest first, until enough are found or the time is up.

mod queue;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use autorag_model::{diagnostic::Diagnostic, pattern::Pattern, time::TimeRange};
use autorag_store::{Place, StoreError};
pub use queue::Position;

use self::queue::{Queue, Queued};
use crate::{cancellation::Deadline, view::View, visible::Visible};

/// Batches grow from the first size to the last: a common word is found at once, and a rare one reads in long runs.
const FIRST_BATCH: usize = 32;
const LAST_BATCH: usize = 32 << 10;

const DOCUMENTS_PER_THREAD: usize = 256;
const MAX_THREADS: usize = 8;

/// The threads that are scanning in this process.
static SCANNING: AtomicUsize = AtomicUsize::new(0);

/// What to read.
pub struct Scan {
    /// Only what matches this.
    pub scope: Option<Pattern>,
    /// Only documents of these dates.
    pub dates: TimeRange,
    /// Where an earlier scan stopped.
    pub after: Option<Position>,
    /// Whether the whole text is needed.
    pub whole: bool,
    /// How many findings are enough.
    pub limit: usize,
    /// When to stop.
    pub deadline: Deadline,
}

/// What a scan found.
pub struct Scanned<T> {
    /// The findings, newest first.
    pub found: Vec<(Position, T)>,
    /// Where to go on from, if there is another finding or the time was up.
    pub next: Option<Position>,
    /// Whether the deadline stopped it.
    pub is_out_of_time: bool,
    /// Why documents may be missing.
    pub diagnostics: Vec<Diagnostic>,
}

impl View {
    /// Collects what `inspect` makes of each document. It may be asked about more of them than are returned.
    pub fn scan<T: Send>(&self, scan: &Scan, inspect: impl Fn(&Visible<'_>) -> Option<T> + Sync) -> Scanned<T> {
        let targets = self.targets(scan.scope.as_ref());
        let diagnostics = self.diagnostics.to_vec();
        let mut scanned = Scanned { found: Vec::new(), next: None, is_out_of_time: false, diagnostics };
        let mut report = |target: usize, error: StoreError| {
            let failure = targets[target].store.instance.store_failure(&error);
            if !scanned.diagnostics.contains(&failure) {
                scanned.diagnostics.push(failure);
            }
        };

        let mut queue = Queue::new(&targets, scan.dates, scan.after);
        let mut batch = queue.take(FIRST_BATCH, &mut report);

        // The first is read however late it is, so that every call gets further.
        let first = batch.first().map(|queued| queued.position);
        let read = |run: &[&Queued]| {
            let places: Vec<Place> = run.iter().map(|queued| queued.place).collect();
            let mut documents = targets[run[0].target].open(&places, scan.whole);
            let mut outcomes = Vec::new();
            for (index, queued) in run.iter().enumerate() {
                let outcome = match scan.deadline.has_passed() {
                    false => documents.next(),
                    true if Some(queued.position) == first => {
                        targets[queued.target].open(&places[index..=index], scan.whole).next()
                    }
                    true => None,
                };
                outcomes.push(outcome.map(|document| Ok(document?.as_ref().and_then(&inspect))));
            }
            outcomes
        };
        let (mut size, mut last) = (FIRST_BATCH, None);
        'batches: while !batch.is_empty() {
            for (queued, outcome) in batch.iter().zip(in_store_order(&batch, &read)) {
                match outcome {
                    Some(Ok(None)) => {}
                    Some(Ok(Some(item))) if scanned.found.len() < scan.limit => {
                        scanned.found.push((queued.position, item))
                    }
                    Some(Err(error)) => report(queued.target, error),
                    None | Some(Ok(Some(_))) => {
                        (scanned.next, scanned.is_out_of_time) = (last, outcome.is_none());
                        break 'batches;
                    }
                }
                last = Some(queued.position);
            }
            size = LAST_BATCH.min(size * 4);
            batch = queue.take(size, &mut report);
        }
        scanned
    }
}

/// Maps a batch, visiting it as it lies on the disk, in runs of one target each.
fn in_store_order<R: Send>(batch: &[Queued], read: &(impl Fn(&[&Queued]) -> Vec<R> + Sync)) -> Vec<R> {
    let mut order: Vec<usize> = (0..batch.len()).collect();
    order.sort_unstable_by_key(|index| (batch[*index].target, batch[*index].place));
    let run = |indices: &[usize]| {
        let queued: Vec<&Queued> = indices.iter().map(|index| &batch[*index]).collect();
        let outcomes = queued.chunk_by(|left, right| left.target == right.target).flat_map(read);
        indices.iter().copied().zip(outcomes).collect::<Vec<_>>()
    };
    let threads = Threads::take(batch.len() / DOCUMENTS_PER_THREAD);
    // Threads of its own: in rayon's pool a long scan would hold up every search.
    let mut outcomes = std::thread::scope(|scope| {
        let mut runs = order.chunks(order.len().div_ceil(threads.0));
        let own = runs.next().unwrap_or_default();
        let others: Vec<_> = runs.map(|indices| scope.spawn(move || run(indices))).collect();
        let mut outcomes = run(own);
        for other in others {
            outcomes.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        outcomes
    });
    outcomes.sort_unstable_by_key(|(index, _)| *index);
    outcomes.into_iter().map(|(_, outcome)| outcome).collect()
}

/// How many threads one batch has, with its caller's own. Scans that run side by side share what one would take.
struct Threads(usize);

impl Threads {
    fn take(wanted: usize) -> Self {
        let most =
            if wanted > 1 { std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS) } else { 1 };
        let granted = |scanning: usize| wanted.min(most.saturating_sub(scanning)).max(1);
        let before = SCANNING.fetch_update(Relaxed, Relaxed, |scanning| Some(scanning + granted(scanning)));
        Self(granted(before.unwrap_or_else(|scanning| scanning)))
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        SCANNING.fetch_sub(self.0, Relaxed);
    }
}
