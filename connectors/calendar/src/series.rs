//! Works out when each of a calendar's entries takes place.

use std::collections::{BTreeMap, BTreeSet};

use autorag_sdk::{Document, content_id, report};
use autorag_vobject::{Property, describe};
use jiff::SignedDuration;

use crate::{
    document::Entry,
    mirror::Counts,
    parse::Component,
    rule::Rule,
    time::{Time, Zones},
};

/// Of a longer series, the latest occurrences are kept. A daily one has this many after 13 years.
const MAX_OCCURRENCES: usize = 5_000;
/// How far a series' rules are followed to find those.
const MAX_STEPS: usize = 100_000;

/// Turns one calendar into documents.
pub struct Expander<'a> {
    pub zones: &'a mut Zones,
    /// Rules are followed up to this instant.
    pub horizon: i64,
    /// What was left out or could not be read, by reason.
    pub counts: &'a mut Counts,
}

impl Expander<'_> {
    /// Delivers a document for each occurrence. Their ids and threads are unique only within the calendar.
    pub fn expand(&mut self, calendar: &Component<'_>, deliver: &mut impl FnMut(Document)) {
        self.zones.enter(calendar);
        let mut by_uid = BTreeMap::<String, Vec<&Component<'_>>>::new();
        for part in calendar.parts.iter().filter(|part| part.kind != "VTIMEZONE") {
            if part.is_entry() {
                by_uid.entry(part.text("UID").unwrap_or_else(|| fingerprint(part))).or_default().push(part);
            } else {
                self.count("not-an-event", part);
            }
        }
        for (uid, mut parts) in by_uid {
            parts.sort_by_cached_key(|part| sequence(part));
            let (changes, originals): (Vec<_>, Vec<_>) =
                parts.into_iter().partition(|it| it.first("RECURRENCE-ID").is_some());
            let latest = originals.last().map(|part| sequence(part));
            let (current, earlier): (Vec<_>, Vec<_>) =
                originals.into_iter().partition(|part| Some(sequence(part)) == latest);
            earlier.into_iter().for_each(|part| self.count("superseded", part));
            // Some feeds give one UID to different events.
            let mut distinct = BTreeMap::from_iter(current.into_iter().map(|part| (fingerprint(part), part)));
            let first = distinct.pop_first().map(|(_, part)| part);
            self.series(&content_id([&uid]), first, &changes, deliver);
            for (fingerprint, part) in distinct {
                self.series(&content_id([&uid, &fingerprint]), Some(part), &[], deliver);
            }
        }
    }

    /// One entry with its changed occurrences. Someone who is invited to single occurrences has only those.
    fn series(
        &mut self,
        id: &str,
        original: Option<&Component<'_>>,
        changes: &[&Component<'_>],
        deliver: &mut impl FnMut(Document),
    ) {
        let entry = original.map(|part| self.entry(part));
        let start = entry.as_ref().and_then(|entry| entry.start.as_ref());
        let mut changed = BTreeMap::new();
        for part in changes {
            let Some(replaced) = self.times(part, "RECURRENCE-ID", start).pop() else {
                self.series(&content_id([id, &fingerprint(part)]), Some(part), &[], deliver);
                continue;
            };
            if let Some((_, earlier)) = changed.insert(replaced.instant(), (replaced, *part)) {
                self.count("superseded", earlier);
            }
        }
        let changed = BTreeMap::from_iter(changed.into_iter().map(|(at, (time, part))| (at, (time, self.entry(part)))));
        let mut deliver_one = |this: &mut Self, planned: &Time, entry: &Entry<'_>, start: &Time| {
            if entry.component.is_cancelled() && original.is_some() {
                return this.count("cancelled", entry.component);
            }
            let suffix = if planned.is_date { planned.clock.date().to_string() } else { planned.instant().to_string() };
            deliver(entry.document(format!("{id}/{suffix}"), Some(start)).thread(id));
        };
        for (planned, change) in changed.values() {
            deliver_one(self, planned, change, change.start.as_ref().unwrap_or(planned));
        }
        let Some(entry) = &entry else { return };
        let repeats = ["RRULE", "RDATE"].into_iter().any(|name| entry.component.text(name).is_some());
        let Some(start) = start
            .filter(|start| !entry.component.is_cancelled() && (repeats || changed.contains_key(&start.instant())))
        else {
            return deliver(entry.document(id.to_owned(), start).thread(id));
        };
        let mut ranges = changed.iter().filter(|(_, (_, change))| changes_the_future(change.component)).peekable();
        let (mut current, mut shift) = (entry, SignedDuration::ZERO);
        for (instant, planned) in self.occurrences(entry.component, start) {
            while let Some((from, (_, change))) = ranges.next_if(|(from, _)| **from <= instant) {
                current = change;
                shift = SignedDuration::from_secs(change.start.as_ref().map_or(0, |moved| moved.instant() - from));
            }
            if !changed.contains_key(&instant) {
                deliver_one(self, &planned, current, &planned.at(planned.clock.saturating_add(shift)));
            }
        }
    }

    /// The start, the rules' times and the added dates, without the excluded ones.
    fn occurrences(&mut self, part: &Component<'_>, start: &Time) -> BTreeMap<i64, Time> {
        let mut times = vec![start.clone()];
        let mut is_cut = false;
        for text in part.all("RRULE").map(Property::value).filter(|text| !text.trim().is_empty()) {
            let Some(rule) = Rule::parse(&text, start) else {
                self.count("bad-rule", part);
                continue;
            };
            for time in rule.occurrences() {
                is_cut = times.len() > MAX_STEPS;
                if is_cut {
                    break;
                }
                if time.instant() >= self.horizon {
                    self.count("future", part);
                    break;
                }
                times.push(time);
            }
        }
        // RFC 5545 has dropped this property.
        if part.first("EXRULE").is_some() {
            self.count("bad-rule", part);
        }
        times.extend(self.times(part, "RDATE", Some(start)));
        let excluded = BTreeSet::from_iter(self.times(part, "EXDATE", Some(start)).iter().map(Time::instant));
        let mut all = BTreeMap::from_iter(times.into_iter().map(|time| (time.instant(), time)));
        all.retain(|instant, _| !excluded.contains(instant));
        if is_cut || all.len() > MAX_OCCURRENCES {
            self.count("long-series", part);
        }
        all.into_iter().rev().take(MAX_OCCURRENCES).collect()
    }

    fn entry<'a>(&mut self, part: &'a Component<'a>) -> Entry<'a> {
        let mut zone_names = part.properties.iter().filter_map(|property| property.parameter("TZID"));
        if zone_names.any(|name| self.zones.find(name).is_none()) {
            self.count("unknown-zone", part);
        }
        let [start, end, due] = ["DTSTART", "DTEND", "DUE"].map(|name| self.times(part, name, None).pop());
        let modified = part.first("LAST-MODIFIED").and_then(|line| self.zones.time(line, &line.value()));
        Entry::new(part, start, end, due, modified)
    }

    /// The times in all properties of this name, in the form of the series' start if there is one.
    fn times(&mut self, part: &Component<'_>, name: &'static str, start: Option<&Time>) -> Vec<Time> {
        let mut times = Vec::new();
        for property in part.all(name) {
            for value in property.items() {
                match (self.zones.time(property, &value), start) {
                    (Some(time), Some(start)) => times.push(start.align(time)),
                    (Some(time), None) => times.push(time),
                    (None, _) => self.count("bad-date", part),
                }
            }
        }
        times
    }

    fn count(&mut self, reason: &str, part: &Component<'_>) {
        report::log(format_args!("{} {}: {reason}", part.kind, part.text("UID").unwrap_or_default()));
        *self.counts.entry(reason.to_owned()).or_default() += 1;
    }
}

fn sequence(part: &Component<'_>) -> u64 {
    part.text("SEQUENCE").and_then(|number| number.parse().ok()).unwrap_or(0)
}

/// It leaves out `DTSTAMP`, which many feeds set anew for each download.
fn fingerprint(part: &Component<'_>) -> String {
    content_id([describe(&part.properties)])
}

fn changes_the_future(change: &Component<'_>) -> bool {
    let range = change.first("RECURRENCE-ID").and_then(|property| property.parameter("RANGE"));
    range.is_some_and(|range| range.eq_ignore_ascii_case("THISANDFUTURE"))
}
