//! When an instance is next due.
//!
//! That follows from its schedule and its last refresh alone, which lies beside its store. So a scheduler,
//! `refresh --due` and `status` agree, a restart forgets nothing, and any number of missed times make one run.

use autorag_model::{
    diagnostic::{Code, Diagnostic},
    schedule::{Cadence, Schedule},
    time::Timestamp,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{instance::Instance, last_refresh::LastRefresh};

const FIRST_BACKOFF_MS: i64 = 30_000;
const LONGEST_BACKOFF_MS: i64 = 3_600_000;

/// A run that is later than this was missed, and one that lies further ahead shows that the clock was put back.
const TOLERANCE_MS: i64 = 60_000;

/// Why a refresh ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Trigger {
    /// A command, or a call of the library.
    Command,
    /// A request to a running scheduler.
    Request,
    /// The instance had never been refreshed.
    First,
    /// Its time had come.
    Schedule,
    /// Its time had passed while no scheduler ran, or its last refresh was cut off.
    CatchUp,
    /// Its last refresh had failed.
    Retry,
    /// Its local files had changed.
    Change,
    /// Its settings had changed.
    Config,
}

/// What matters of an instance's last refresh.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct History {
    /// When it began.
    pub began: Option<Timestamp>,
    /// When it ended.
    pub ended: Option<Timestamp>,
    /// How many refreshes in a row have failed.
    pub failures: u32,
    /// The service turned it away, so asking sooner than usual would do harm.
    pub was_refused: bool,
    /// It was stopped at a checkpoint.
    pub was_interrupted: bool,
    /// It ran out of time for a first sync or a reconcile.
    pub has_backlog: bool,
    /// It ran with other settings than the instance has now.
    pub is_outdated: bool,
}

/// The next refresh.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Due {
    /// When.
    pub at: Timestamp,
    /// Why.
    pub trigger: Trigger,
}

impl History {
    /// That of an instance's last refresh.
    pub fn of(instance: &Instance, last: &LastRefresh) -> Self {
        let is_refusal = |diagnostic: &Diagnostic| {
            use Code::{DatasourceAuthError, DatasourcePermissionDenied, DatasourceRateLimited};
            matches!(diagnostic.code, DatasourceAuthError | DatasourcePermissionDenied | DatasourceRateLimited)
        };
        Self {
            began: last.began_at,
            ended: last.ended_at,
            failures: last.failures,
            was_refused: !last.ok && last.diagnostics.iter().any(is_refusal),
            was_interrupted: last.interrupted,
            has_backlog: last.continuation.is_some(),
            is_outdated: last.settings.is_some_and(|settings| settings != instance.settings_hash()),
        }
    }

    /// The next run, which may lie in the past.
    pub fn due(&self, schedule: &Schedule, now: Timestamp) -> Option<Due> {
        let at_once = |trigger| Some(Due { at: self.began.map_or(now, |began| began.min(now)), trigger });
        let (began, ended) = match (self.began, self.ended) {
            _ if *schedule.cadence() == Cadence::Manual => return None,
            (None, _) => return at_once(Trigger::First),
            _ if self.is_outdated => return at_once(Trigger::Config),
            (Some(began), Some(ended)) if began <= ended && ended <= now.plus(TOLERANCE_MS) => (began, ended),
            _ => return at_once(Trigger::CatchUp),
        };
        if self.has_backlog && !self.was_refused {
            return at_once(Trigger::CatchUp);
        }
        let regular = schedule.after(began, ended)?;
        if self.failures > 0 {
            let backoff = self.backoff_ms();
            let may_be_early = backoff < LONGEST_BACKOFF_MS && !self.was_refused;
            let at = if may_be_early { ended.plus(backoff) } else { ended.plus(backoff).max(regular) };
            return Some(Due { at, trigger: Trigger::Retry });
        }
        if self.was_interrupted {
            return at_once(Trigger::CatchUp);
        }
        let trigger = if regular.plus(TOLERANCE_MS) < now { Trigger::CatchUp } else { Trigger::Schedule };
        Some(Due { at: regular, trigger })
    }

    /// Why it is due now, for a caller that system cron starts. A caller with the instance's own interval would
    /// otherwise come a moment too early every other time.
    pub fn due_by_poll(&self, schedule: &Schedule, now: Timestamp) -> Option<Trigger> {
        let slack = if let Cadence::Interval(interval) = schedule.cadence() { interval / 10 } else { 0 };
        self.due(schedule, now).filter(|due| due.at <= now.plus(slack.min(TOLERANCE_MS))).map(|due| due.trigger)
    }

    /// Until when a change to its files does not start a refresh.
    pub fn refused_until(&self) -> Option<Timestamp> {
        self.ended.filter(|_| self.was_refused && !self.is_outdated).map(|ended| ended.plus(self.backoff_ms()))
    }

    fn backoff_ms(&self) -> i64 {
        (FIRST_BACKOFF_MS << self.failures.saturating_sub(1).min(20)).min(LONGEST_BACKOFF_MS)
    }
}
