//! Bounds the open connections. When there is no room an idle one gives way, so idling locks nobody out.

use std::{
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};

/// Each may buffer a request's head.
const MAX_CONNECTIONS: usize = 2048;

const RETRY: Duration = Duration::from_millis(100);

/// How many connections to keep open. The other half of the descriptors is for stores and refreshes.
pub(crate) fn capacity_for(descriptors: usize) -> usize {
    (descriptors / 2).clamp(4, MAX_CONNECTIONS)
}

pub(super) struct ConnectionTable {
    capacity: usize,
    places: Arc<Semaphore>,
    open: Vec<Weak<Connection>>,
}

/// What the table and the requests know of an open connection.
pub(super) struct Connection {
    /// Whether a good token has come over it.
    is_known: AtomicBool,
    /// Its requests with a good token whose answers are not yet written.
    requests: AtomicUsize,
    idle_since: Mutex<Instant>,
    closing: Notify,
}

/// Keeps a connection from giving way to another.
pub(super) struct Busy(Arc<Connection>);

impl ConnectionTable {
    pub(super) fn new(capacity: usize) -> Self {
        Self { capacity, places: Arc::new(Semaphore::new(capacity)), open: Vec::new() }
    }

    /// Waits for a place, which is to be held until the socket is closed.
    pub(super) async fn enter(&mut self) -> (Arc<Connection>, OwnedSemaphorePermit) {
        let place = loop {
            if let Ok(place) = Arc::clone(&self.places).try_acquire_owned() {
                break place;
            }
            self.close_one();
            // If all are busy, one may become idle and free no place.
            if let Ok(Ok(place)) = tokio::time::timeout(RETRY, Arc::clone(&self.places).acquire_owned()).await {
                break place;
            }
        };
        let connection = Arc::new(Connection {
            is_known: AtomicBool::new(false),
            requests: AtomicUsize::new(0),
            idle_since: Mutex::new(Instant::now()),
            closing: Notify::new(),
        });
        if self.open.len() >= 2 * self.capacity {
            self.open.retain(|connection| connection.strong_count() > 0);
        }
        self.open.push(Arc::downgrade(&connection));
        (connection, place)
    }

    /// Closes the stranger that has idled longest. Every client begins as one, so a quarter of the places is theirs.
    fn close_one(&self) {
        let idle = self.open.iter().filter_map(Weak::upgrade).filter(|connection| !connection.is_busy());
        let (known, strangers): (Vec<_>, Vec<_>) = idle.partition(|connection| connection.is_known.load(Relaxed));
        let candidates = if known.is_empty() || strangers.len() > self.capacity / 4 { strangers } else { known };
        if let Some(oldest) = candidates.iter().min_by_key(|connection| *connection.idle_since.lock()) {
            oldest.close();
        }
    }
}

impl Connection {
    pub(super) fn busy(self: &Arc<Self>) -> Busy {
        self.is_known.store(true, Relaxed);
        self.requests.fetch_add(1, Relaxed);
        Busy(Arc::clone(self))
    }

    pub(super) fn is_busy(&self) -> bool {
        self.requests.load(Relaxed) > 0
    }

    pub(super) fn close(&self) {
        self.closing.notify_one();
    }

    pub(super) async fn until_closed(&self) {
        self.closing.notified().await;
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        *self.0.idle_since.lock() = Instant::now();
        self.0.requests.fetch_sub(1, Relaxed);
    }
}
