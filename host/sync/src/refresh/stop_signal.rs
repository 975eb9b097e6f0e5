//! Ending refreshes gently.

use std::{
    ops::ControlFlow,
    sync::OnceLock,
    time::{Duration, Instant},
};

/// How long a connector has to reach its next checkpoint. One that waits out a rate limit would take an hour.
const GRACE: Duration = Duration::from_secs(2);

/// A wish to stop, with the answers that an [`Observer`](super::Observer) gives for it.
#[derive(Debug, Default)]
pub struct StopSignal(OnceLock<Instant>);

impl StopSignal {
    /// One that has not been asked to stop.
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    /// Asks for a stop at the next checkpoint, or at the last one if no other comes soon.
    pub fn stop(&self) {
        self.0.get_or_init(Instant::now);
    }

    /// Whether a stop was asked for.
    pub fn is_stopping(&self) -> bool {
        self.0.get().is_some()
    }

    /// The answer for [`Observer::checkpoint`](super::Observer::checkpoint).
    pub fn checkpoint(&self) -> ControlFlow<()> {
        if self.is_stopping() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    /// The answer for [`Observer::is_cancelled`](super::Observer::is_cancelled).
    pub fn is_cancelled(&self) -> bool {
        self.0.get().is_some_and(|since| since.elapsed() >= GRACE)
    }
}
