//! Counting dates by year, month or day, in the system's time zone.

use std::ops::Range;

use jiff::{civil::Date, tz::TimeZone};

/// A unit of the calendar.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Period {
    /// Named as `2026`.
    Year,
    /// Named as `2026-03`.
    Month,
    /// Named as `2026-03-02`.
    Day,
}

/// One year, month or day, and how many dates lie in it.
#[derive(Clone, Debug)]
pub struct Bucket {
    /// Its name, which `after:` takes.
    pub name: String,
    /// The name of the one that follows, which `before:` takes.
    pub next: String,
    /// How many.
    pub count: u64,
    /// When it starts and ends.
    pub millis: Range<i64>,
}

/// The buckets that hold any date, oldest first.
#[derive(Clone, Debug)]
pub struct Histogram {
    /// How long each is.
    pub period: Period,
    /// The buckets.
    pub buckets: Vec<Bucket>,
}

impl Histogram {
    /// One without dates.
    pub fn new(period: Period) -> Self {
        Self { period, buckets: Vec::new() }
    }

    /// Counts a date, given in milliseconds, so many times. The calendar is asked once for each bucket.
    pub fn add(&mut self, date: i64, count: u64) {
        let at = self.buckets.partition_point(|bucket| bucket.millis.end <= date);
        match self.buckets.get_mut(at).filter(|bucket| bucket.millis.contains(&date)) {
            Some(bucket) => bucket.count += count,
            None => drop(self.buckets.splice(at..at, self.period.bucket(date, count))),
        }
    }

    /// Adds the counts of another with the same period.
    pub fn merge(&mut self, other: &Self) {
        other.buckets.iter().for_each(|bucket| self.add(bucket.millis.start, bucket.count));
    }
}

impl Period {
    fn bucket(self, date: i64, count: u64) -> Option<Bucket> {
        let zone = TimeZone::system();
        let day = jiff::Timestamp::from_millisecond(date).ok()?.to_zoned_datetime(zone.clone()).date();
        let (first, last, format) = match self {
            Self::Year => (day.first_of_year(), day.last_of_year(), "%Y"),
            Self::Month => (day.first_of_month(), day.last_of_month(), "%Y-%m"),
            Self::Day => (day, day, "%Y-%m-%d"),
        };
        let next = last.tomorrow().unwrap_or(last);
        let start = |day: Date| zone.to_timestamp(day.at(0, 0, 0, 0)).ok().map(|it| it.as_millisecond());
        let millis = start(first)?..start(next).unwrap_or(i64::MAX);
        Some(Bucket {
            name: first.strftime(format).to_string(),
            next: next.strftime(format).to_string(),
            count,
            millis,
        })
    }
}

#[test]
fn a_month_ends_at_local_midnight() {
    let mut months = Histogram::new(Period::Month);
    let march = crate::query::parse_date("2024-03").unwrap();
    [march, march - 1, march + 86_400_000, march - 28 * 86_400_000].into_iter().for_each(|date| months.add(date, 2));
    let counts: Vec<_> = months.buckets.iter().map(|it| (&*it.name, &*it.next, it.count)).collect();
    assert_eq!(counts, [("2024-02", "2024-03", 4), ("2024-03", "2024-04", 4)]);
}
