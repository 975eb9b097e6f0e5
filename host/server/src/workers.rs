//! Runs the engine's blocking calls off the async runtime, a bounded number at a time.

use std::sync::LazyLock;

use tokio::{sync::Semaphore, task::JoinError};
use tracing::Span;

/// Enough that a few slow calls hold up nobody. Searches are work for the processor, so more would only take turns.
const CALLS_PER_CORE: usize = 8;

pub(crate) static CORES: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));

static PLACES: LazyLock<Semaphore> = LazyLock::new(|| Semaphore::new(CORES.max(2) * CALLS_PER_CORE));

/// Dropping the future while it waits for a place means that `work` never starts. The error is a panic of `work`.
pub(crate) async fn run<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, JoinError> {
    let (place, span) = (PLACES.acquire().await, Span::current());
    tokio::task::spawn_blocking(move || {
        let _place = place;
        span.in_scope(work)
    })
    .await
}
