//! When an instance is refreshed: at the times of a cron expression, at an interval, or only on request.

mod cron;
#[cfg(test)]
mod tests;

use jiff::tz::TimeZone;

pub use self::cron::{Cron, CronError};
use crate::{text::nearest, time::Timestamp};

/// AutoRAG's interval, for an instance whose config and manifest name no schedule.
const DEFAULT_INTERVAL_MS: i64 = 900_000;

/// How often an instance is refreshed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cadence {
    /// At the times of a cron expression.
    Cron(Cron),
    /// Every so many milliseconds.
    Interval(i64),
    /// Only on request.
    Manual,
}

/// What the config says about when to refresh an instance.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Timing {
    /// From `schedule` or `pollingIntervalMs`.
    pub cadence: Option<Cadence>,
    /// Whether a change to its local files starts a refresh.
    pub watch: bool,
    zone: Option<TimeZone>,
}

impl Timing {
    /// Checks the four settings. A mistake is the setting's key, and what to do.
    pub fn new(
        schedule: Option<&str>,
        timezone: Option<&str>,
        interval_ms: Option<i64>,
        watch: Option<bool>,
    ) -> Result<Self, (&'static str, String)> {
        let cadence = match (schedule, interval_ms) {
            (Some(_), Some(_)) => return Err(("pollingIntervalMs", "give this or `schedule`, not both".to_owned())),
            (Some(text), None) => Some(Cadence::Cron(text.parse().map_err(|error| ("schedule", format!("{error}")))?)),
            (None, Some(..=0)) => Some(Cadence::Manual),
            (None, Some(1..1000)) => {
                let advice = "it counts milliseconds; give 1000 or more, or 0 to refresh only on request";
                return Err(("pollingIntervalMs", advice.to_owned()));
            }
            (None, interval_ms) => interval_ms.map(Cadence::Interval),
        };
        let zone = timezone.map(zone_named).transpose().map_err(|advice| ("timezone", advice))?;
        Ok(Self { watch: watch.unwrap_or(cadence != Some(Cadence::Manual)), cadence, zone })
    }

    /// The schedule in effect, given the manifest's default.
    pub fn schedule(&self, default: Option<&str>) -> Schedule {
        let default = || default?.parse().ok().map(Cadence::Cron);
        let cadence = self.cadence.clone().or_else(default).unwrap_or(Cadence::Interval(DEFAULT_INTERVAL_MS));
        Schedule { cadence, zone: self.zone.clone() }
    }
}

fn zone_named(name: &str) -> Result<TimeZone, String> {
    TimeZone::get(name).ok().filter(|zone| !zone.is_unknown()).ok_or_else(|| {
        let known: Vec<String> = jiff::tz::db().available().map(|known| known.to_string()).collect();
        let city = name.trim().replace(' ', "_");
        let in_city =
            known.iter().find(|known| known.rsplit('/').next().is_some_and(|end| end.eq_ignore_ascii_case(&city)));
        match in_city.map(String::as_str).or_else(|| nearest(name, known.iter().map(String::as_str))) {
            Some(meant) => format!("unknown time zone; did you mean `{meant}`?"),
            None if known.is_empty() => "this system has no time zone database; install tzdata".to_owned(),
            None => "unknown time zone; give a name such as `Europe/Berlin` or `UTC`".to_owned(),
        }
    })
}

/// An instance's rhythm, in its time zone.
#[derive(Clone, Debug)]
pub struct Schedule {
    cadence: Cadence,
    /// Without one it follows the system's, also when that changes.
    zone: Option<TimeZone>,
}

impl Schedule {
    /// How often it refreshes.
    pub fn cadence(&self) -> &Cadence {
        &self.cadence
    }

    /// When the refresh after one from `began` to `ended` is due. A time that passed while that one ran is left out.
    pub fn after(&self, began: Timestamp, ended: Timestamp) -> Option<Timestamp> {
        match self.cadence {
            Cadence::Cron(ref cron) => cron.next_after(ended, &self.zone.clone().unwrap_or_else(TimeZone::system)),
            Cadence::Interval(interval) if began.plus(interval) > ended => Some(began.plus(interval)),
            Cadence::Interval(interval) => Some(ended.plus(interval)),
            Cadence::Manual => None,
        }
    }
}
