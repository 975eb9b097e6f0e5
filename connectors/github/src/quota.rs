//! The hourly quota, which all of a user's tokens and apps share.

use std::time::Duration;

use autorag_sdk::{Timestamp, http::Response};

/// The share of the quota, beyond the reserve, that a backlog leaves for what is new.
const NEWS_PERCENT: u64 = 10;
const HOUR_SECONDS: u64 = 3600;

/// What the last answer said of it.
#[derive(Clone, Copy)]
pub struct Quota {
    limit: u64,
    remaining: u64,
    reserve_percent: u64,
    until_reset: Duration,
}

impl Quota {
    /// `None` if the server has no limit, which is Enterprise Server's default.
    pub fn of(response: &Response, reserve_percent: u8) -> Option<Self> {
        let number = |name: &str| response.header(&format!("x-ratelimit-{name}"))?.trim().parse::<u64>().ok();
        let now = u64::try_from(server_time(response).millis() / 1000).ok()?;
        Some(Self {
            limit: number("limit").filter(|limit| *limit > 0)?,
            remaining: number("remaining")?,
            reserve_percent: reserve_percent.into(),
            // The second is added because `Date` is rounded down.
            until_reset: Duration::from_secs(number("reset")?.checked_sub(now)?.saturating_add(1)),
        })
    }

    /// How long any request has to wait, so that the reserve is left to the user's other programs.
    pub fn wait(self) -> Option<Duration> {
        self.wait_at(self.reserve_percent)
    }

    /// How long a first sync or a reconcile has to wait.
    pub fn backlog_wait(self) -> Option<Duration> {
        self.wait_at(self.reserve_percent + NEWS_PERCENT)
    }

    /// How long a backlog of this many requests takes in the long run.
    pub fn time_for(self, requests: u64) -> Duration {
        let per_hour = self.share(100u64.saturating_sub(self.reserve_percent + NEWS_PERCENT)).max(1);
        Duration::from_secs(requests.saturating_mul(HOUR_SECONDS) / per_hour)
    }

    fn wait_at(self, percent: u64) -> Option<Duration> {
        (self.remaining <= self.share(percent)).then_some(self.until_reset)
    }

    fn share(self, percent: u64) -> u64 {
        self.limit.saturating_mul(percent) / 100
    }
}

/// The time by the server's clock, which ours may not agree with.
pub fn server_time(response: &Response) -> Timestamp {
    response.header("date").and_then(Timestamp::parse).unwrap_or_else(Timestamp::now)
}
