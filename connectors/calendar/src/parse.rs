//! Divides a calendar into its entries and time zones.

use autorag_vobject::Property;

/// An event, a task, a time zone or one of its periods.
pub struct Component<'a> {
    /// Such as `VEVENT`.
    pub kind: String,
    pub properties: Vec<Property<'a>>,
    /// Its alarms, or a zone's `STANDARD` and `DAYLIGHT`.
    pub parts: Vec<Component<'a>>,
}

impl<'a> Component<'a> {
    fn new(kind: String) -> Self {
        Self { kind, properties: Vec::new(), parts: Vec::new() }
    }

    pub fn all(&self, name: &'static str) -> impl Iterator<Item = &Property<'a>> {
        self.properties.iter().filter(move |property| property.name == name)
    }

    pub fn first(&self, name: &'static str) -> Option<&Property<'a>> {
        self.all(name).next()
    }

    /// A property's value, unless it is blank.
    pub fn text(&self, name: &'static str) -> Option<String> {
        Some(self.first(name)?.value().trim().to_owned()).filter(|text| !text.is_empty())
    }

    pub fn is_entry(&self) -> bool {
        is_entry(&self.kind)
    }

    pub fn is_cancelled(&self) -> bool {
        self.text("STATUS").is_some_and(|status| status.eq_ignore_ascii_case("CANCELLED"))
    }
}

fn is_entry(kind: &str) -> bool {
    matches!(kind, "VEVENT" | "VTODO" | "VJOURNAL")
}

/// All calendars in the text as one component, and whether the text goes on to their end.
pub fn parse(unfolded: &str) -> (Component<'_>, bool) {
    let mut calendar = Component::new(String::new());
    let (mut depth, mut is_whole) = (0_usize, false);
    for property in unfolded.lines().filter_map(Property::parse) {
        let kind = || property.value().trim().to_ascii_uppercase();
        match (property.name.as_str(), calendar.parts.last_mut()) {
            (edge @ ("BEGIN" | "END"), _) if kind() == "VCALENDAR" => (depth, is_whole) = (0, edge == "END"),
            // An entry is never inside another, so one that lacks its `END` does not swallow the next.
            ("BEGIN", Some(outer)) if depth > 0 && !is_entry(&kind()) => {
                outer.parts.push(Component::new(kind()));
                depth += 1;
            }
            ("BEGIN", _) => {
                calendar.parts.push(Component::new(kind()));
                (depth, is_whole) = (1, false);
            }
            ("END", _) => depth = depth.saturating_sub(1),
            (_, Some(outer)) if depth == 1 => outer.properties.push(property),
            (_, Some(Component { parts, .. })) if depth > 1 => {
                if let Some(inner) = parts.last_mut() {
                    inner.properties.push(property);
                }
            }
            _ => calendar.properties.push(property),
        }
    }
    if depth > 0 {
        calendar.parts.pop();
    }
    (calendar, is_whole)
}
