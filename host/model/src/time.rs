//! Instants, which the host keeps as milliseconds and shows as RFC 3339.

use std::sync::LazyLock;

use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize, Serializer};

/// The system's zone. Finding it by name lists every zone that there is, which takes a tenth of a search's process.
static SHOWN_ZONE: LazyLock<TimeZone> = LazyLock::new(|| {
    let file = std::env::var_os("TZ").is_none().then(|| std::fs::read("/etc/localtime").ok()).flatten();
    file.and_then(|rules| TimeZone::tzif("local", &rules).ok()).unwrap_or_else(TimeZone::system)
});

/// The system's zone by its IANA name or, if it has none, as its present offset.
pub fn system_zone_name() -> String {
    let zone = TimeZone::system();
    let offset = || jiff::Timestamp::now().to_zoned_datetime(zone.clone()).strftime("%:z").to_string();
    zone.iana_name().map_or_else(offset, str::to_owned)
}

/// Milliseconds since 1970-01-01T00:00:00Z. It serialises as that number; see [`rfc3339`] for output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Timestamp(i64);

impl Timestamp {
    /// The instant, if it lies in the years 0 to 9999 that RFC 3339 can write.
    pub fn from_millis(millis: i64) -> Option<Self> {
        const YEAR_ZERO: i64 = -62_167_219_200_000;
        (millis >= YEAR_ZERO && jiff::Timestamp::from_millisecond(millis).is_ok()).then_some(Self(millis))
    }

    /// The system's clock.
    pub fn now() -> Self {
        Self(jiff::Timestamp::now().as_millisecond())
    }

    /// Milliseconds since 1970-01-01T00:00:00Z.
    pub fn millis(self) -> i64 {
        self.0
    }

    /// Whether it is less than `millis` before or after `other`. A time far ahead shows a wrong clock, so it is not near.
    pub fn is_within(self, millis: u64, other: Self) -> bool {
        self.millis().abs_diff(other.millis()) < millis
    }

    /// So many milliseconds later, or at most the last instant that RFC 3339 can write.
    pub fn plus(self, millis: i64) -> Self {
        Self(self.0.saturating_add(millis).min(jiff::Timestamp::MAX.as_second() * 1000))
    }

    /// The instant in the system's time zone, in a `strftime` format.
    pub fn local(self, format: &str) -> String {
        self.instant().to_zoned_datetime(SHOWN_ZONE.clone()).strftime(format).to_string()
    }

    fn instant(self) -> jiff::Timestamp {
        jiff::Timestamp::from_millisecond(self.0).unwrap_or_default()
    }
}

impl std::fmt::Display for Timestamp {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.instant().fmt(formatter)
    }
}

/// For `#[serde(serialize_with)]`: writes an optional instant as RFC 3339.
pub fn rfc3339<S: Serializer>(time: &Option<Timestamp>, serializer: S) -> Result<S::Ok, S::Error> {
    time.map(|time| time.to_string()).serialize(serializer)
}

/// For `#[serde(deserialize_with)]`: reads what [`rfc3339`] wrote.
pub fn from_rfc3339<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<Timestamp>, D::Error> {
    let parse = |text: String| text.parse::<jiff::Timestamp>().map(|time| Timestamp(time.as_millisecond()));
    Option::deserialize(deserializer)?.map(parse).transpose().map_err(serde::de::Error::custom)
}

/// From `start` up to, but not including, `end`, in milliseconds. With either bound it leaves out what has no date.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TimeRange {
    /// The first instant inside.
    pub start: Option<i64>,
    /// The first instant outside.
    pub end: Option<i64>,
}

impl TimeRange {
    /// Whether something of this date lies in the range.
    pub fn contains(&self, time: Option<Timestamp>) -> bool {
        self.start.is_none_or(|start| time.is_some_and(|time| time.0 >= start))
            && self.end.is_none_or(|end| time.is_some_and(|time| time.0 < end))
    }

    /// Whether the range has no bound.
    pub fn is_everything(&self) -> bool {
        *self == Self::default()
    }
}
