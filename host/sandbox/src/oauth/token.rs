//! An access token, and when it expires.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};

/// A token is renewed this long before its end, so that none expires on the way.
pub(super) const MARGIN_SECONDS: u64 = 60;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct AccessToken {
    pub value: String,
    /// In seconds since 1970, since a monotonic clock stands still while a laptop sleeps.
    pub renew_at: Option<u64>,
}

impl AccessToken {
    pub(super) fn is_usable(&self, refused: Option<&str>) -> bool {
        refused != Some(&self.value) && self.renew_at.is_none_or(|time| now() < time)
    }
}

pub(super) fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}
