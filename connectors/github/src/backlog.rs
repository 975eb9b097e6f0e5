//! How long a first sync will take, and when it or a reconcile has to give way.

use std::time::Duration;

use autorag_sdk::{Result, SyncRun, report};
use serde::{Deserialize, Serialize};

use crate::{
    api::{Api, PAGE_SIZE},
    model::Issue,
};

/// A wait for the quota is cut into slices, so that the next refresh can start on time.
const WAIT_SLICE: Duration = Duration::from_secs(60);
/// The pace that the manifest sets.
const REQUESTS_PER_SECOND: u64 = 14;

/// Waits until the quota has room for a backlog. Returns `false` if the host wants a pause first.
pub fn may_go_on(api: &Api, run: &SyncRun) -> Result<bool> {
    while !run.should_pause() {
        match api.quota().and_then(|quota| quota.backlog_wait()) {
            Some(wait) => api.check_quota_after(wait.min(WAIT_SLICE))?,
            None => return Ok(true),
        }
    }
    Ok(false)
}

/// What is left of a first sync.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Estimate {
    issues: u64,
    requests_per_page: u64,
}

impl Estimate {
    /// Judges by the newest issues, whose numbers tell how many there are.
    pub fn of(newest: &[Issue]) -> Self {
        let pulls = newest.iter().filter(|issue| issue.pull_request.is_some()).count();
        let comments = newest.iter().filter_map(|issue| issue.comments).fold(0, usize::saturating_add);
        let requests = (pulls * PAGE_SIZE).saturating_add(comments) / newest.len().max(1);
        let issues = newest.iter().map(|issue| issue.number).max().unwrap_or(0);
        Self { issues, requests_per_page: requests as u64 + 1 }
    }

    pub fn note_read(&mut self, issues: usize) {
        self.issues = self.issues.saturating_sub(issues as u64);
    }

    pub fn report(self, api: &Api) {
        let requests = self.issues.saturating_mul(self.requests_per_page) / PAGE_SIZE as u64;
        let by_quota = api.quota().map_or(Duration::ZERO, |quota| quota.time_for(requests));
        report::time_left(by_quota.max(Duration::from_secs(requests / REQUESTS_PER_SECOND)));
    }
}
