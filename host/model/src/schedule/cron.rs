//! Five-field cron expressions, as crontab reads them.
//!
//! The cron crate expands the fields. It has a field for seconds, counts Sunday as 1 and wants both day fields to
//! match, so names, weekdays and the walk through the calendar are handled here.

use std::str::FromStr;

use cron::TimeUnitSpec;
use jiff::{
    SignedDuration,
    civil::{Date, DateTime},
    tz::{AmbiguousOffset, TimeZone},
};

use crate::time::Timestamp;

/// The 29th of February falls on a given weekday at least once in 40 years.
const HORIZON_DAYS: usize = 41 * 366;

const NICKNAMES: [(&str, &str); 7] = [
    ("@hourly", "0 * * * *"),
    ("@daily", "0 0 * * *"),
    ("@midnight", "0 0 * * *"),
    ("@weekly", "0 0 * * 0"),
    ("@monthly", "0 0 1 * *"),
    ("@yearly", "0 0 1 1 *"),
    ("@annually", "0 0 1 1 *"),
];

/// A cron expression that matches at least one day.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cron {
    minutes: Set,
    hours: Set,
    days: Set,
    months: Set,
    weekdays: Set,
    /// Neither day field starts with `*`, so a day that matches one of them is enough.
    either_day: bool,
}

/// What is wrong with a cron expression, and what to write.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct CronError(String);

/// Numbers below 64.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Set(u64);

impl Set {
    fn has(self, number: i8) -> bool {
        self.0 >> number & 1 == 1
    }
}

struct Field {
    name: &'static str,
    first: u32,
    last: u32,
    /// The names of the numbers from `first` on.
    words: &'static str,
}

const MINUTE: Field = Field { name: "minute", first: 0, last: 59, words: "" };
const HOUR: Field = Field { name: "hour", first: 0, last: 23, words: "" };
const DAY: Field = Field { name: "day of the month", first: 1, last: 31, words: "" };
const MONTH: Field = Field {
    name: "month",
    first: 1,
    last: 12,
    words: "january february march april may june july august september october november december",
};
const WEEKDAY: Field = Field {
    name: "day of the week",
    first: 0,
    last: 7,
    words: "sunday monday tuesday wednesday thursday friday saturday",
};

impl Field {
    fn expand(&self, text: &str) -> Result<Set, CronError> {
        let ranges = text.split(',').map(|item| self.numeric_range(item)).collect::<Result<Vec<_>, _>>();
        let mistake = |advice| CronError(format!("the {} `{text}` cannot be read; {advice}", self.name));
        // Every field's numbers fit the crate's minutes, which it takes as they are.
        let expression = format!("0 {} * * * *", ranges.map_err(mistake)?.join(","));
        let expanded = cron::Schedule::from_str(&expression).map_err(|_| mistake(self.advice()))?;
        Ok(Set(expanded.minutes().iter().fold(0, |set, number| set | 1 << number)))
    }

    /// One item of a list, as `first-last/step`.
    fn numeric_range(&self, item: &str) -> Result<String, String> {
        let (range, step) = item.split_once('/').map_or((item, None), |(range, step)| (range, Some(step)));
        let (first, last) = match range.split_once('-') {
            _ if range == "*" => (self.first, self.last),
            Some((first, last)) => match (self.number(first)?, self.number(last)?) {
                // In `fri-sun`, Sunday ends the week.
                (first @ 1.., 0) if self.name == WEEKDAY.name => (first, 7),
                (first, last) if first > last => {
                    return Err(format!("a range goes upwards, so write {first}-{},{}-{last}", self.last, self.first));
                }
                range => range,
            },
            None if step.is_some() => (self.number(range)?, self.last),
            None => (self.number(range)?, self.number(range)?),
        };
        let count = self.last - self.first + 1;
        match step.map_or(Some(1), digits) {
            // A step over the whole field, as in `*/60`, leaves the first number.
            Some(step) if step == count => Ok(first.to_string()),
            Some(step) if (1..count).contains(&step) => Ok(format!("{first}-{last}/{step}")),
            _ => Err(format!("a step is from 1 to {count}; for other intervals, use pollingIntervalMs")),
        }
    }

    fn number(&self, text: &str) -> Result<u32, String> {
        let is_meant = |word: &str| text.len() >= 3 && word.starts_with(&text.to_ascii_lowercase());
        let named = || self.words.split(' ').zip(self.first..).find(|(word, _)| is_meant(word)).map(|named| named.1);
        digits(text)
            .or_else(named)
            .filter(|number| (self.first..=self.last).contains(number))
            .ok_or_else(|| self.advice())
    }

    fn advice(&self) -> String {
        let names = self.words.get(..3).map(|name| format!(" or names such as {name}")).unwrap_or_default();
        format!("use `*` or {} to {}{names}, with `-`, `,` and `/`", self.first, self.last)
    }
}

fn digits(text: &str) -> Option<u32> {
    text.parse().ok().filter(|_| text.bytes().all(|byte| byte.is_ascii_digit()))
}

impl FromStr for Cron {
    type Err = CronError;

    fn from_str(text: &str) -> Result<Self, CronError> {
        let text = text.trim();
        let nicknamed = NICKNAMES.iter().find(|(nickname, _)| nickname.eq_ignore_ascii_case(text));
        let fields: Vec<&str> = nicknamed.map_or(text, |(_, fields)| fields).split_whitespace().collect();
        let [minutes, hours, days, months, weekdays] = fields[..] else {
            return Err(CronError(if text.starts_with('@') {
                "use @hourly, @daily, @weekly, @monthly or @yearly, or five cron fields".to_owned()
            } else {
                let example = "minute, hour, day of the month, month and day of the week, as in \"*/15 9-18 * * 1-5\"";
                format!("give five fields, not {}: {example}", fields.len())
            }));
        };
        let cron = Self {
            minutes: MINUTE.expand(minutes)?,
            hours: HOUR.expand(hours)?,
            days: DAY.expand(days)?,
            months: MONTH.expand(months)?,
            weekdays: WEEKDAY.expand(weekdays).map(|Set(days)| Set(days & 0x7F | days >> 7))?,
            either_day: !days.starts_with('*') && !weekdays.starts_with('*'),
        };
        match cron.first_from(DateTime::constant(2000, 1, 1, 0, 0, 0, 0)) {
            Some(_) => Ok(cron),
            None => Err(CronError("that day never comes; check the day of the month against the month".to_owned())),
        }
    }
}

impl Cron {
    /// The first time after `after` that it names in `zone`.
    ///
    /// An expression for every hour keeps its pace through a change of the clocks. One that names hours runs once
    /// for each time: a time that the clocks skip runs as they jump, and one that they repeat runs the first time.
    pub(super) fn next_after(&self, after: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        const MINUTE: SignedDuration = SignedDuration::from_mins(1);
        let names_hours = (0..24).any(|hour| !self.hours.has(hour));
        let mut passed = jiff::Timestamp::from_millisecond(after.millis()).ok()?;
        let mut offset = zone.to_offset(passed);
        let mut from = offset.to_datetime(passed).checked_add(MINUTE).ok()?;
        loop {
            let wall = self.first_from(from)?;
            let instant = offset.to_timestamp(wall).ok()?;
            if let Some(change) = zone.following(passed).next().filter(|change| change.timestamp() <= instant) {
                (passed, offset) = (change.timestamp(), change.offset());
                from = offset.to_datetime(passed);
                if names_hours && wall < from {
                    return Timestamp::from_millis(passed.as_millisecond());
                }
                continue;
            }
            match zone.to_ambiguous_timestamp(wall).offset() {
                AmbiguousOffset::Fold { after, .. } if names_hours && after == offset => {
                    from = wall.checked_add(MINUTE).ok()?;
                }
                _ => return Timestamp::from_millis(instant.as_millisecond()),
            }
        }
    }

    /// The first matching time on a wall clock, from the minute in which `from` lies.
    fn first_from(&self, from: DateTime) -> Option<DateTime> {
        let dates = std::iter::successors(Some(from.date()), |date| date.tomorrow().ok()).take(HORIZON_DAYS);
        dates.filter(|date| self.matches(*date)).find_map(|date| {
            let hours = (0..24).filter(|hour| self.hours.has(*hour));
            let mut times = hours.flat_map(|hour| (0..60).map(move |minute| (hour, minute)));
            let is_ahead = |time| date > from.date() || time >= (from.hour(), from.minute());
            let (hour, minute) = times.find(|time| self.minutes.has(time.1) && is_ahead(*time))?;
            Some(date.at(hour, minute, 0, 0))
        })
    }

    fn matches(&self, date: Date) -> bool {
        let (day, weekday) = (self.days.has(date.day()), self.weekdays.has(date.weekday().to_sunday_zero_offset()));
        self.months.has(date.month()) && if self.either_day { day || weekday } else { day && weekday }
    }
}
