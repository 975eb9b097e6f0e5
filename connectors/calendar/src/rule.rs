//! Recurrence rules. The crate `rrule` knows only the IANA's zones, so it is given clock times as if they were UTC.

use jiff::{
    SignedDuration,
    civil::{self, DateTime},
    tz::TimeZone,
};
use rrule::RRuleSet;

use crate::time::{Time, Zone, parse_clock};

pub const EPOCH: DateTime = civil::datetime(1970, 1, 1, 0, 0, 0, 0);

pub struct Rule {
    set: RRuleSet,
    start: Time,
    /// The last instant at which an occurrence may start.
    until: i64,
}

impl Rule {
    pub fn parse(text: &str, start: &Time) -> Option<Self> {
        let text = text.split_whitespace().collect::<String>().to_ascii_uppercase();
        let (mut parts, mut until) = (Vec::new(), i64::MAX);
        for part in text.split(';').filter(|part| !part.is_empty()) {
            match part.split_once('=')? {
                ("UNTIL", value) => until = last_instant(value, start)?,
                // RFC 5545, 3.3.10 has these ignored for a date.
                ("BYHOUR" | "BYMINUTE" | "BYSECOND", _) if start.is_date => {}
                // `rrule` would hold every second of a year in memory.
                ("BYSECOND", seconds) if seconds.contains(',') => return None,
                ("INTERVAL", "0") => return None,
                ("RSCALE", "GREGORIAN") | ("SKIP", "OMIT") => {}
                (name, _) if name.starts_with("X-") => {}
                // `rrule` panics at a weekday that is not ASCII.
                _ if !part.is_ascii() => return None,
                _ => parts.push(part),
            }
        }
        let lines = format!("DTSTART:{}Z\nRRULE:{}", start.clock.strftime("%Y%m%dT%H%M%S"), parts.join(";"));
        Some(Self { set: lines.parse::<RRuleSet>().ok()?.limit(), start: start.clone(), until })
    }

    /// In order, and perhaps without end.
    pub fn occurrences(&self) -> impl Iterator<Item = Time> {
        let clocks =
            self.set.into_iter().map_while(|time| EPOCH.checked_add(SignedDuration::from_secs(time.timestamp())).ok());
        clocks.map(|clock| self.start.at(clock)).take_while(|time| time.instant() <= self.until)
    }
}

fn last_instant(until: &str, start: &Time) -> Option<i64> {
    // Some programs write the year 9999 for a series without end.
    if until.starts_with("9999") {
        return Some(i64::MAX);
    }
    let clock = parse_clock(until)?;
    let last = if until.ends_with('Z') {
        start.align(Time { clock, is_date: false, zone: Zone::Known(TimeZone::UTC), zone_name: "UTC".into() })
    } else {
        start.at(if until.contains('T') { clock } else { clock.end_of_day() })
    };
    Some(last.instant())
}
