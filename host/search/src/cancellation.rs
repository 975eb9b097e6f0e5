//! When work is to stop: its time is up, or nobody waits for it any more.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use autorag_model::error::{Error, ErrorKind};

use crate::view::View;

/// Tells whether the caller has gone. By default it never has.
#[derive(Clone, Default)]
pub(crate) struct Cancellation(Option<Arc<dyn Fn() -> bool + Send + Sync>>);

impl Cancellation {
    pub(crate) fn is_cancelled(&self) -> bool {
        self.0.as_ref().is_some_and(|is_cancelled| is_cancelled())
    }

    /// Keeps the outcome of work that was cut short from passing for an answer.
    pub(crate) fn check(&self) -> Result<(), Error> {
        if self.is_cancelled() { Err(ErrorKind::Unavailable.because("the request was cancelled")) } else { Ok(()) }
    }
}

/// When a scan or a match is to stop. Cancelling its view makes it pass at once.
#[derive(Clone)]
pub struct Deadline {
    at: Instant,
    cancellation: Cancellation,
}

impl Deadline {
    /// A deadline that only time makes pass.
    pub fn after(limit: Duration) -> Self {
        Self { at: Instant::now() + limit, cancellation: Cancellation::default() }
    }

    /// Whether to stop.
    pub fn has_passed(&self) -> bool {
        Instant::now() >= self.at || self.cancellation.is_cancelled()
    }
}

impl View {
    /// The same view, whose searches and scans stop once `is_cancelled` is true. That is asked often, so keep it cheap.
    pub fn cancelled_when(&self, is_cancelled: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self { cancellation: Cancellation(Some(Arc::new(is_cancelled))), ..self.clone() }
    }

    /// The deadline of work in this view that may take `limit`.
    pub fn deadline(&self, limit: Duration) -> Deadline {
        Deadline { cancellation: self.cancellation.clone(), ..Deadline::after(limit) }
    }
}
