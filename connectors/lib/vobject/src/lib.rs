//! iCalendar and vCard as the text that a calendar or an address book shows. Both are lists of `NAME;PARAMETER:value`.
//!
//! ```
//! let event = b"BEGIN:VCALENDAR\nBEGIN:VEVENT\nUID:1\nLOCATION:Boat\n house\nSUMMARY:Visit\nEND:VEVENT\nEND:VCALENDAR";
//! assert_eq!(autorag_vobject::to_text(event, None).unwrap(), "## Visit\n\nLocation: Boathouse");
//! ```

mod property;
#[cfg(test)]
mod tests;

use autorag_sdk::{html, text};

pub use self::property::Property;

/// The properties that people read, and what each is called.
const LABELS: [(&str, &str); 31] = [
    ("X-WR-CALNAME", "Calendar"),
    ("X-WR-CALDESC", "About"),
    ("DTSTART", "Start"),
    ("DTEND", "End"),
    ("DUE", "Due"),
    ("RRULE", "Repeats"),
    ("LOCATION", "Location"),
    ("ORGANIZER", "Organizer"),
    ("ATTENDEE", "Attendee"),
    ("CONTACT", "Contact"),
    ("STATUS", "Status"),
    ("CATEGORIES", "Categories"),
    ("RESOURCES", "Resources"),
    ("COMMENT", "Comment"),
    ("URL", "Link"),
    ("CONFERENCE", "Link"),
    ("X-GOOGLE-CONFERENCE", "Link"),
    ("ATTACH", "Link"),
    ("N", "Name"),
    ("NICKNAME", "Nickname"),
    ("ORG", "Organization"),
    ("TITLE", "Title"),
    ("ROLE", "Role"),
    ("EMAIL", "Email"),
    ("TEL", "Phone"),
    ("IMPP", "Chat"),
    ("ADR", "Address"),
    ("LABEL", "Address"),
    ("BDAY", "Birthday"),
    ("ANNIVERSARY", "Anniversary"),
    ("X-ABRELATEDNAMES", "Related"),
];

/// The text with each property on one line. `None` if the bytes are neither format.
pub fn unfolded(bytes: &[u8], charset: Option<&str>) -> Option<String> {
    // A line may be folded inside a character, so only UTF-16 is decoded before the lines are put together.
    let decoded = bytes.iter().take(4).any(|byte| *byte == 0).then(|| text::decode(bytes, charset));
    let bytes = decoded.as_ref().map_or(bytes, |text| text.as_bytes());
    let bytes = bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes).trim_ascii_start();
    let starts_with = |start: &[u8]| bytes.get(..start.len()).is_some_and(|own| own.eq_ignore_ascii_case(start));
    if !starts_with(b"BEGIN:VCALENDAR") && !starts_with(b"BEGIN:VCARD") {
        return None;
    }
    Some(text::decode(&property::unfold(bytes), charset).into_owned())
}

/// The text of one event, task or card that has these properties.
pub fn describe<'a>(properties: impl IntoIterator<Item = &'a Property<'a>>) -> String {
    let (mut text, mut entry) = (String::new(), Entry::default());
    properties.into_iter().for_each(|property| entry.add(property));
    entry.write(&mut text);
    text
}

/// A heading and lines for each event, task or card. `None` if the bytes are neither format.
pub fn to_text(bytes: &[u8], charset: Option<&str>) -> Option<String> {
    let (mut text, mut entry, mut is_hidden) = (String::new(), Entry::default(), false);
    for property in unfolded(bytes, charset)?.lines().filter_map(Property::parse) {
        match property.name.as_str() {
            edge @ ("BEGIN" | "END") => match property.value().trim().to_ascii_uppercase().as_str() {
                "VTIMEZONE" | "VALARM" => is_hidden = edge == "BEGIN",
                "STANDARD" | "DAYLIGHT" => {}
                _ => std::mem::take(&mut entry).write(&mut text),
            },
            _ if is_hidden => {}
            _ => entry.add(&property),
        }
    }
    entry.write(&mut text);
    Some(text)
}

#[derive(Default)]
struct Entry {
    heading: String,
    lines: Vec<String>,
    description: String,
    /// Outlook's description with its formatting, which mostly says the same.
    page: String,
}

impl Entry {
    fn add(&mut self, property: &Property) {
        match property.name.as_str() {
            "SUMMARY" | "FN" => self.heading = property.value().replace('\n', " "),
            "DESCRIPTION" | "NOTE" => {
                let value = property.value();
                // Google's calendar writes HTML here.
                let is_html = ["<br", "</a>", "</p>", "</b>"].iter().any(|tag| value.contains(tag));
                self.description
                    .extend(["\n", &if is_html { html::to_text(&value.replace('\n', "<br>")) } else { value }]);
            }
            "X-ALT-DESC" => self.page = property.value(),
            name => {
                let label = LABELS.iter().find(|(known, _)| *known == name);
                let shown = label.map(|(_, label)| (label, shown(property))).filter(|(_, shown)| !shown.is_empty());
                self.lines.extend(shown.map(|(label, shown)| format!("{label}: {shown}")));
            }
        }
    }

    fn write(self, text: &mut String) {
        let heading =
            if self.heading.trim().is_empty() { String::new() } else { format!("## {}", self.heading.trim()) };
        let description = if self.description.trim().is_empty() { html::to_text(&self.page) } else { self.description };
        for block in [&heading, &self.lines.join("\n"), description.trim()].into_iter().filter(|it| !it.is_empty()) {
            text.extend([if text.is_empty() { "" } else { "\n\n" }, block]);
        }
    }
}

fn shown(property: &Property) -> String {
    let value = match property.name.as_str() {
        "N" | "ORG" | "ADR" => property.fields().join(", "),
        _ => property.value(),
    };
    let value = value.split_whitespace().collect::<Vec<_>>().join(" ");
    match property.name.as_str() {
        "DTSTART" | "DTEND" | "DUE" | "BDAY" | "ANNIVERSARY" => {
            [&time(&value).unwrap_or(value), property.parameter("TZID").unwrap_or_default()].join(" ").trim().to_owned()
        }
        "ORGANIZER" | "ATTENDEE" => {
            let address = value.split_once(':').map_or(&*value, |(_, address)| address);
            property
                .parameter("CN")
                .filter(|name| *name != address)
                .map_or(address.to_owned(), |name| format!("{name} <{address}>"))
        }
        // Any other is the file itself, in Base64.
        "ATTACH" if !value.starts_with("http") => String::new(),
        _ => value,
    }
}

/// `20260317T090000Z` as `2026-03-17 09:00 UTC`.
fn time(value: &str) -> Option<String> {
    let digits = value.get(..8).filter(|digits| digits.bytes().all(|byte| byte.is_ascii_digit()))?;
    let date = format!("{}-{}-{}", &digits[..4], &digits[4..6], &digits[6..]);
    let zone = if value.ends_with('Z') { " UTC" } else { "" };
    Some(
        value
            .get(9..11)
            .zip(value.get(11..13))
            .map_or(date.clone(), |(hour, minute)| format!("{date} {hour}:{minute}{zone}")),
    )
}
