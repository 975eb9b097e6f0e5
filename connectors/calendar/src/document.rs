//! An occurrence as a document.

use autorag_sdk::{Document, Role, Timestamp};
use autorag_vobject::{Property, describe};
use jiff::{Span, ToSpan};

use crate::{AUDIENCE, parse::Component, time::Time};

/// An event, a task or a journal entry, which may take place many times.
pub struct Entry<'a> {
    pub component: &'a Component<'a>,
    /// For a task without a start, when it is due.
    pub start: Option<Time>,
    /// The lines that differ between occurrences, with their times in the first.
    times: Vec<(&'static str, Time)>,
    /// All that the occurrences share.
    template: Document,
}

impl<'a> Entry<'a> {
    pub fn new(
        component: &'a Component<'a>,
        start: Option<Time>,
        end: Option<Time>,
        due: Option<Time>,
        modified: Option<Time>,
    ) -> Self {
        let end = start.as_ref().and_then(|start| shown_end(component, start, end));
        let times = [("Start", start), ("End", end), ("Due", due)];
        let times = Vec::from_iter(times.into_iter().filter_map(|(label, time)| Some((label, time?))));
        let template = template(component).updated(modified.as_ref().map(timestamp));
        Self { component, start: times.first().map(|(_, time)| time.clone()), times, template }
    }

    /// The occurrence that starts at `start`.
    pub fn document(&self, id: String, start: Option<&Time>) -> Document {
        let mut document = self.template.clone().created(start.map(timestamp));
        document.id = id;
        let Some(start) = start else { return document };
        let first = self.start.as_ref().unwrap_or(start);
        let shift = start.clock.duration_since(first.clock);
        let mut lines = vec![line(self.times.first().map_or("Start", |(label, _)| label), start)];
        for (label, time) in self.times.iter().skip(1) {
            // An added date may be written in another zone than the first, and the end then follows it.
            let form = if time.zone_name == first.zone_name { start } else { time };
            lines.push(line(label, &form.at(time.clock.saturating_add(shift))));
        }
        document.text = format!("{}\n{}", lines.join("\n"), document.text).trim_end().to_owned();
        document.metadata("allDay", start.is_date)
    }
}

fn template(component: &Component<'_>) -> Document {
    let is_shared =
        |property: &&Property<'_>| !["SUMMARY", "DTSTART", "DTEND", "DUE"].contains(&property.name.as_str());
    let title = component.text("SUMMARY").map_or("(no title)".to_owned(), |title| title.replace('\n', " "));
    let kind = match component.kind.as_str() {
        "VTODO" => "task",
        "VJOURNAL" => "journal",
        _ => "event",
    };
    let states = ["STATUS", "CLASS"].into_iter().filter_map(|name| component.text(name));
    let mut document = Document::new("", title, describe(component.properties.iter().filter(is_shared)))
        .labels([kind])
        .labels(states.map(|state| state.to_lowercase()))
        .labels(component.all("CATEGORIES").flat_map(Property::items))
        .metadata("uid", component.text("UID"))
        .metadata("location", component.text("LOCATION"))
        .audience(AUDIENCE);
    // Whoever sends an invitation chooses this link.
    document.url = component.text("URL").filter(|url| url.starts_with("https://") || url.starts_with("http://"));
    for (name, role) in [("ORGANIZER", Role::From), ("ATTENDEE", Role::Attendee)] {
        for property in component.all(name) {
            let value = property.value();
            let address = value.rsplit(':').next().filter(|it| it.contains('@')).or(property.parameter("EMAIL"));
            let name = property.parameter("CN").filter(|name| !name.is_empty() && Some(*name) != address);
            if let Some(shown) = name.or(address) {
                document = document.person(role, name, address.map(str::trim));
                if role == Role::From {
                    document = document.author(shown);
                }
            }
        }
    }
    document
}

/// When it ends, unless that is when it starts. An all-day event's own end is the day after its last.
fn shown_end(component: &Component<'_>, start: &Time, end: Option<Time>) -> Option<Time> {
    let after = |duration: String| Some(start.at(start.clock.checked_add(duration.parse::<Span>().ok()?).ok()?));
    let end = end.or_else(|| component.text("DURATION").and_then(after))?;
    let end = if end.is_date { end.at(end.clock.saturating_sub(1.day())) } else { end };
    Some(end).filter(|end| end.instant() > start.instant())
}

fn line(label: &str, time: &Time) -> String {
    let form = if time.is_date { "%A %Y-%m-%d" } else { "%A %Y-%m-%d %H:%M" };
    format!("{label}: {} {}", time.clock.strftime(form), time.zone_name).trim_end().to_owned()
}

fn timestamp(time: &Time) -> Timestamp {
    Timestamp::from_seconds(time.instant())
}
