//! Dates, times and their zones.

use std::{collections::HashMap, rc::Rc};

use autorag_export::zone_named;
use autorag_sdk::content_id;
use autorag_vobject::Property;
use jiff::{
    SignedDuration, Timestamp,
    civil::{self, DateTime},
    tz::{Offset, TimeZone},
};
use windows_timezones::WindowsTimezone;

use crate::{
    parse::Component,
    rule::{self, Rule},
};

/// A zone that a calendar defines is worked out up to here.
const LAST_CHANGE: DateTime = civil::datetime(2100, 1, 1, 0, 0, 0, 0);
/// Outlook's zones start in 1601, and change twice a year.
const MAX_CHANGES: usize = 4_000;

#[derive(Clone)]
pub enum Zone {
    Known(TimeZone),
    /// The offset in seconds from each time on, in order.
    Defined(Rc<[(DateTime, i64)]>),
}

/// A time as a calendar writes it.
#[derive(Clone)]
pub struct Time {
    /// What a clock in the zone shows.
    pub clock: DateTime,
    pub is_date: bool,
    pub zone: Zone,
    /// Empty for local time.
    pub zone_name: Rc<str>,
}

impl Time {
    /// Seconds since 1970. A time that the clocks skip or repeat has the offset from before, as in RFC 5545, 3.3.5.
    pub fn instant(&self) -> i64 {
        let offset = match &self.zone {
            Zone::Known(zone) => return zone.to_timestamp(self.clock).unwrap_or(Timestamp::MAX).as_second(),
            Zone::Defined(changes) => changes[changes.partition_point(|(from, _)| *from <= self.clock).max(1) - 1].1,
        };
        self.clock.duration_since(rule::EPOCH).as_secs() - offset
    }

    pub fn at(&self, clock: DateTime) -> Self {
        Self { clock, ..self.clone() }
    }

    /// The occurrence of this start's series that `other` stands for. Programs do not always write both in one form.
    pub fn align(&self, other: Self) -> Self {
        if self.is_date && &*other.zone_name == "UTC" {
            // It is a day's first or last second in a zone that is not named.
            let to_noon = SignedDuration::from_hours(if other.clock.second() == 59 { -12 } else { 12 });
            self.at(other.clock.saturating_add(to_noon).start_of_day())
        } else if self.is_date || other.is_date {
            self.at(other.clock.date().to_datetime(self.clock.time()))
        } else if other.zone_name.is_empty() {
            self.at(other.clock)
        } else {
            other
        }
    }
}

/// Reads the times of one calendar after another.
pub struct Zones {
    local: TimeZone,
    /// For this calendar's times that name no zone.
    floating: TimeZone,
    by_name: HashMap<String, Zone>,
    /// Every event on a CalDAV server repeats its zone's definition, which is slow to work out.
    by_definition: HashMap<String, Option<Zone>>,
}

impl Zones {
    pub fn new(local: TimeZone) -> Self {
        Self { floating: local.clone(), local, by_name: HashMap::new(), by_definition: HashMap::new() }
    }

    /// Takes up a calendar's own zones. The IANA's go first, since a calendar often defines only a few of their years.
    pub fn enter(&mut self, calendar: &Component<'_>) {
        self.floating = calendar.text("X-WR-TIMEZONE").and_then(|name| known(&name)).unwrap_or(self.local.clone());
        self.by_name.clear();
        for zone in calendar.parts.iter().filter(|part| part.kind == "VTIMEZONE") {
            let Some(name) = zone.text("TZID").filter(|name| zone_named(name).is_err()) else { continue };
            let lines = zone.parts.iter().flat_map(|period| &period.properties);
            let definition = content_id(lines.flat_map(|line| [line.name.clone(), line.value()]));
            let defined = self.by_definition.entry(definition).or_insert_with(|| define(zone)).clone();
            self.by_name.extend(defined.map(|defined| (name.trim_matches('"').to_owned(), defined)));
        }
    }

    pub fn find(&mut self, name: &str) -> Option<Zone> {
        if !self.by_name.contains_key(name) {
            self.by_name.insert(name.to_owned(), Zone::Known(known(name)?));
        }
        self.by_name.get(name).cloned()
    }

    /// One of a property's values. A period counts as its start.
    pub fn time(&mut self, property: &Property<'_>, value: &str) -> Option<Time> {
        let value = value.split('/').next()?.trim();
        let clock = parse_clock(value)?;
        let is_date = value.len() <= "2026-03-17".len()
            || property.parameter("VALUE").is_some_and(|kind| kind.eq_ignore_ascii_case("DATE"));
        if is_date {
            let zone = Zone::Known(self.local.clone());
            return Some(Time { clock: clock.start_of_day(), is_date, zone, zone_name: "".into() });
        }
        let offset = value.get(11..).and_then(|time| time.get(time.find(['+', '-'])?..));
        let name = if value.ends_with(['Z', 'z']) { Some("UTC") } else { offset.or(property.parameter("TZID")) };
        let zone = name.and_then(|name| self.find(name)).unwrap_or_else(|| Zone::Known(self.floating.clone()));
        Some(Time { clock, is_date, zone, zone_name: name.unwrap_or_default().into() })
    }
}

/// `20260317`, `20260317T090000Z`, or the same with dashes and colons.
pub fn parse_clock(value: &str) -> Option<DateTime> {
    value.trim_end_matches(['Z', 'z']).parse().ok().filter(|clock: &DateTime| (1..9999).contains(&clock.year()))
}

/// A zone by its IANA or Windows name, or by one such as `/mozilla.org/20050126_1/Europe/Berlin`.
fn known(name: &str) -> Option<TimeZone> {
    let name = name.trim().parse().map_or(name.trim(), |windows: WindowsTimezone| windows.tzdb_id());
    let ends = name.rmatch_indices('/').take(3).map(|(slash, _)| &name[slash + 1..]);
    zone_named(name).ok().or_else(|| ends.filter_map(|end| zone_named(end).ok()).last())
}

fn define(zone: &Component<'_>) -> Option<Zone> {
    let mut changes = Vec::new();
    for period in &zone.parts {
        let offset = |name| jiff::fmt::strtime::parse("%z", period.text(name)?).ok()?.offset().map(Offset::seconds);
        let (before, after) = (i64::from(offset("TZOFFSETFROM")?), i64::from(offset("TZOFFSETTO")?));
        let clock = parse_clock(&period.text("DTSTART")?)?;
        let start = Time { clock, is_date: false, zone: Zone::Defined([(clock, before)].into()), zone_name: "".into() };
        let mut onsets = vec![clock];
        onsets.extend(period.all("RDATE").flat_map(Property::items).filter_map(|date| parse_clock(&date)));
        if let Some(rule) = period.text("RRULE") {
            let rule = Rule::parse(&rule, &start)?;
            onsets
                .extend(rule.occurrences().map(|time| time.clock).take_while(|it| *it < LAST_CHANGE).take(MAX_CHANGES));
        }
        let skipped = SignedDuration::from_secs((after - before).max(0));
        changes.extend(onsets.into_iter().map(|onset| (onset.saturating_add(skipped), before, after)));
        if changes.len() > MAX_CHANGES {
            return None;
        }
    }
    changes.sort_unstable();
    let earliest = (DateTime::MIN, changes.first()?.1);
    Some(Zone::Defined([earliest].into_iter().chain(changes.iter().map(|(from, _, after)| (*from, *after))).collect()))
}
