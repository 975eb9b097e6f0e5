//! Stops a guest that makes no progress, or never ends. The time that the host spends for it, on disk or network,
//! counts only for the second.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::{Crash, Limits};

pub(crate) struct Watchdog {
    patience: Duration,
    deadline: Option<Instant>,
    /// `None` while the guest waits for the host.
    last_progress: Mutex<Option<Instant>>,
}

impl Watchdog {
    pub(super) fn new(limits: Limits) -> Self {
        let now = Instant::now();
        Self {
            patience: limits.stall,
            deadline: now.checked_add(limits.duration),
            last_progress: Mutex::new(Some(now)),
        }
    }

    pub(super) fn progress(&self) {
        *self.last_progress.lock() = Some(Instant::now());
    }

    /// Stops the clock until the next progress, and answers what it shows.
    pub(super) fn pause(&self) -> Duration {
        self.last_progress.lock().take().map_or(Duration::ZERO, |last| last.elapsed())
    }

    /// Lets the clock go on from what it showed, after a wait that was no progress.
    pub(super) fn resume(&self, shown: Duration) {
        let now = Instant::now();
        *self.last_progress.lock() = Some(now.checked_sub(shown).unwrap_or(now));
    }

    pub(super) fn check(&self) -> Result<(), Crash> {
        if self.last_progress.lock().is_some_and(|last| last.elapsed() > self.patience) {
            Err(Crash::Stall)
        } else if self.deadline.is_some_and(|deadline| Instant::now() > deadline) {
            Err(Crash::Overtime)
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

/// How often a running guest is interrupted to see whether it has stalled.
pub(crate) const EPOCH: Duration = Duration::from_millis(200);
