//! Stops a guest that makes no progress. The time that the host spends for it, on disk or network, does not count.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::{Crash, runtime::EPOCH};

pub(crate) struct Watchdog {
    patience: Duration,
    /// `None` while the guest waits for the host.
    last_progress: Mutex<Option<Instant>>,
}

impl Watchdog {
    pub(super) fn new(patience: Duration) -> Self {
        Self { patience, last_progress: Mutex::new(Some(Instant::now())) }
    }

    pub(super) fn progress(&self) {
        *self.last_progress.lock() = Some(Instant::now());
    }

    /// Stops the clock until the next progress.
    pub(super) fn pause(&self) {
        *self.last_progress.lock() = None;
    }

    /// Takes a wait off the clock, without counting it as progress.
    pub(super) fn excuse(&self, wait: Duration) {
        self.last_progress.lock().iter_mut().for_each(|last| *last += wait);
    }

    pub(super) fn check(&self) -> Result<(), Crash> {
        if self.last_progress.lock().is_some_and(|last| last.elapsed() > self.patience) {
            Err(Crash::Stall)
        } else {
            Ok(())
        }
    }

    pub(crate) async fn expiry(&self) -> Crash {
        loop {
            tokio::time::sleep(EPOCH).await;
            if let Err(crash) = self.check() {
                return crash;
            }
        }
    }
}
