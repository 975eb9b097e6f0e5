//! How much may be downloaded now. Gmail locks every program out of an account that passes 2,500 MB a day.
//!
//! Each partition keeps what it has downloaded in its state, by the hour, so the count outlasts refreshes and processes.

use std::{collections::BTreeMap, time::Duration};

use autorag_sdk::{Result, Timestamp, report, state};
use serde::{Deserialize, Serialize};

const KEY: &str = "downloaded";
const HOUR_MILLIS: i64 = 3_600_000;
const DAY_SECONDS: u64 = 86_400;
/// The pace of a shorter time says little.
const MIN_MEASURED_MILLIS: u64 = 10_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Priority {
    /// Mail that has arrived since the last refresh.
    New,
    /// Older mail. It leaves a tenth of the daily limit for new mail.
    Backlog,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Usage {
    bytes: u64,
    messages: u64,
}

/// By the hour since 1970.
type Hours = BTreeMap<i64, Usage>;

pub struct Budget {
    daily_bytes: Option<u64>,
    /// The account's other partitions.
    others: Vec<String>,
    hours: Hours,
    spent_at_start: u64,
    started: Timestamp,
    messages_since_start: u64,
}

impl Budget {
    pub fn load(daily_bytes: Option<u64>, others: Vec<String>) -> Result<Self> {
        let hours = state::get(KEY)?.unwrap_or_default();
        let started = Timestamp::now();
        let mut budget = Self { daily_bytes, others, hours, spent_at_start: 0, started, messages_since_start: 0 };
        if budget.is_limited() {
            budget.spent_at_start = budget.last_day()?.bytes;
        }
        Ok(budget)
    }

    pub fn is_limited(&self) -> bool {
        self.daily_bytes.is_some()
    }

    /// The bytes that are left. A download may start while there are any, so that no message is too large ever to fit.
    pub fn room(&self, priority: Priority) -> Result<u64> {
        let Some(daily) = self.daily_bytes else { return Ok(u64::MAX) };
        let limit = match priority {
            Priority::Backlog => backlog_share(daily),
            // One refresh uses at most half of what is left, so that a large import does not block later mail.
            Priority::New => self.spent_at_start.max(backlog_share(daily)).min(daily).midpoint(daily),
        };
        Ok(limit.saturating_sub(self.last_day()?.bytes))
    }

    /// Counts a download. It is saved with the next checkpoint.
    pub fn spend(&mut self, bytes: u64, messages: u64) -> Result<()> {
        self.messages_since_start += messages;
        if !self.is_limited() {
            return Ok(());
        }
        let now = this_hour();
        self.hours.retain(|hour, _| is_within_a_day(*hour, now));
        let usage = self.hours.entry(now).or_default();
        usage.bytes += bytes;
        usage.messages += messages;
        state::set(KEY, &self.hours)
    }

    /// The mean size of the last day's messages.
    pub fn mean_bytes(&self) -> Result<u64> {
        let usage = self.last_day()?;
        Ok(usage.bytes / usage.messages.max(1))
    }

    /// Tells the operator how long these messages will take, by the daily bytes or by this sync's pace.
    pub fn report_time_left(&self, messages: u64, mean_bytes: u64) -> Result<()> {
        let excess = messages.saturating_mul(mean_bytes).saturating_sub(self.room(Priority::Backlog)?);
        let days = self.daily_bytes.map_or(0, |daily| excess.div_ceil(backlog_share(daily)));
        let elapsed = Timestamp::now().millis().abs_diff(self.started.millis());
        let millis_each = elapsed.checked_div(self.messages_since_start).filter(|_| elapsed >= MIN_MEASURED_MILLIS);
        let by_pace = Duration::from_millis(messages.saturating_mul(millis_each.unwrap_or(0)));
        report::time_left(Duration::from_secs(days.saturating_mul(DAY_SECONDS)).max(by_pace));
        Ok(())
    }

    fn last_day(&self) -> Result<Usage> {
        let mut hours = Vec::from_iter(self.hours.clone());
        for partition in &self.others {
            hours.extend(state::of::<Hours>(partition, KEY)?.unwrap_or_default());
        }
        let (now, mut total) = (this_hour(), Usage::default());
        for (_, usage) in hours.into_iter().filter(|(hour, _)| is_within_a_day(*hour, now)) {
            total.bytes += usage.bytes;
            total.messages += usage.messages;
        }
        Ok(total)
    }
}

fn backlog_share(daily_bytes: u64) -> u64 {
    daily_bytes / 10 * 9
}

fn this_hour() -> i64 {
    Timestamp::now().millis() / HOUR_MILLIS
}

/// Future hours count too, since another host's clock may be fast.
fn is_within_a_day(hour: i64, now: i64) -> bool {
    hour.abs_diff(now) <= 24
}
