//! Instants, ranges, and parsing the dates that services write.

use jiff::{civil, fmt::rfc2822, tz::Offset};
use serde::{Deserialize, Serialize};

/// An instant, to the millisecond. It displays as RFC 3339 and serialises as a number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Timestamp(i64);

impl Timestamp {
    /// From milliseconds since 1970-01-01T00:00:00Z.
    pub const fn from_millis(millis: i64) -> Self {
        Self(millis)
    }

    /// From seconds since 1970-01-01T00:00:00Z.
    pub const fn from_seconds(seconds: i64) -> Self {
        Self(seconds.saturating_mul(1000))
    }

    /// Milliseconds since 1970-01-01T00:00:00Z.
    pub const fn millis(self) -> i64 {
        self.0
    }

    /// The host's clock.
    pub fn now() -> Self {
        crate::host::now()
    }

    /// Reads RFC 3339, ISO 8601 with or without a time, and RFC 2822. A time without a zone is taken as UTC.
    ///
    /// ```
    /// # use autorag_sdk::Timestamp;
    /// let time = Timestamp::parse("Mon, 02 Mar 2026 10:15:00 +0900").unwrap();
    /// assert_eq!(time.to_string(), "2026-03-02T01:15:00Z");
    /// assert_eq!(Timestamp::parse("2026-03-02 01:15"), Some(time));
    /// ```
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let instant = text
            .parse::<jiff::Timestamp>()
            .or_else(|_| Offset::UTC.to_timestamp(text.parse::<civil::DateTime>()?))
            .or_else(|_| rfc2822::DateTimeParser::new().relaxed_weekday(true).parse_timestamp(text));
        instant.ok().map(|instant| Self(instant.as_millisecond()))
    }
}

impl std::fmt::Display for Timestamp {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match jiff::Timestamp::from_millisecond(self.0) {
            Ok(instant) => instant.fmt(formatter),
            Err(_) => self.0.fmt(formatter),
        }
    }
}

/// From `start` up to, but not including, `end`. It is compared with a document's `created`, else its `updated`.
/// A range with either bound leaves out undated documents.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimeRange {
    /// The first instant inside.
    pub start: Option<Timestamp>,
    /// The first instant outside.
    pub end: Option<Timestamp>,
}

impl TimeRange {
    /// Every document, dated or not.
    pub const ALL: Self = Self { start: None, end: None };

    /// Everything from `start` on.
    pub const fn since(start: Timestamp) -> Self {
        Self { start: Some(start), end: None }
    }

    /// Everything from `start` up to, but not including, `end`.
    pub const fn between(start: Timestamp, end: Timestamp) -> Self {
        Self { start: Some(start), end: Some(end) }
    }

    /// Whether a document of this date lies in the range.
    pub fn contains(&self, time: Option<Timestamp>) -> bool {
        self.start.is_none_or(|start| time.is_some_and(|time| time >= start))
            && self.end.is_none_or(|end| time.is_some_and(|time| time < end))
    }
}
