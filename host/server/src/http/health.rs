//! `/healthz`: whether a search would be answered now.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use autorag_engine::Error;
use axum::{Json, extract::State};
use schemars::JsonSchema;
use serde::Serialize;
use tokio::sync::Mutex;

use super::{
    App,
    problem::{Problem, ProblemCode},
};
use crate::workers;

/// Anyone may ask, so one probe runs at a time, and its outcome is used for this long.
const MAX_AGE: Duration = Duration::from_secs(1);

const TIMEOUT: Duration = Duration::from_secs(5);

/// Searches can be answered. This says nothing of how fresh the datasources are.
#[derive(Serialize, JsonSchema)]
pub(super) struct Health {
    /// Always true.
    ok: bool,
}

/// When the last probe ended, and how.
pub(super) type LastProbe = Arc<Mutex<Option<(Instant, Result<(), Error>)>>>;

pub(super) async fn health(State(app): State<Arc<App>>) -> Result<Json<Health>, Problem> {
    match tokio::time::timeout(TIMEOUT, probe(app)).await {
        Ok(Some(outcome)) => Ok(outcome.map(|()| Json(Health { ok: true }))?),
        _ => Err(ProblemCode::Unavailable.because(format!(
            "no search could begin within {} seconds; the server is overloaded, or its store does not answer",
            TIMEOUT.as_secs()
        ))),
    }
}

async fn probe(app: Arc<App>) -> Option<Result<(), Error>> {
    let mut last = Arc::clone(&app.last_probe).lock_owned().await;
    if let Some((_, outcome)) = last.as_ref().filter(|(ended, _)| ended.elapsed() < MAX_AGE) {
        return Some(outcome.clone());
    }
    // It waits for a worker as a search does. The worker has the lock, so a stuck probe is not joined by more.
    let check = move || {
        let outcome = app.live.engine().check_readiness();
        *last = Some((Instant::now(), outcome.clone()));
        outcome
    };
    workers::run(check).await.ok()
}
