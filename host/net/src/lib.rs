//! The one HTTP client, async runtime and retry policy, for connectors, models, downloads and the cluster.

mod client;
mod endpoint;
mod retry;

use std::sync::LazyLock;

pub use client::{causes, client_builder, download, read_body};
pub use endpoint::{Endpoint, EndpointError};
pub use retry::{Retry, Transient, backoff};
use tokio::runtime::{Builder, Runtime};

/// The workers only move bytes. Searches and connectors run on their callers' threads.
const WORKER_THREADS: usize = 2;

/// The process's runtime, which starts on first use. It is never dropped, as that would panic inside an embedder's own.
///
/// # Panics
/// If the system has no thread or file descriptor left.
pub fn runtime() -> &'static Runtime {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
        let runtime = Builder::new_multi_thread().worker_threads(WORKER_THREADS).enable_all().build();
        runtime.expect("the system has no thread or file descriptor left")
    });
    &RUNTIME
}
