//! Five-field cron expressions, as crontab reads them.

use std::str::FromStr;

use croner::parser::{CronParser, FixedTimeRule, Seconds, Year};
use jiff::{civil::DateTime, tz::TimeZone};

use crate::time::Timestamp;

/// A cron expression that matches at least one day.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cron(Box<croner::Cron>);

/// What is wrong with a cron expression, and what to write.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "{0}; write @hourly, @daily, @weekly, @monthly, @yearly or five fields (minute, hour, day of the month, month and \
     day of the week), as in \"*/15 9-18 * * 1-5\". For other intervals, use pollingIntervalMs"
)]
pub struct CronError(String);

impl FromStr for Cron {
    type Err = CronError;

    fn from_str(text: &str) -> Result<Self, CronError> {
        // croner takes `*/90` for every hour, and only three letters of a name.
        let is_too_wide = |(field, count): (&str, u32)| {
            field.split(',').any(|item| {
                item.split_once('/').is_some_and(|(_, step)| step.parse().is_ok_and(|step: u32| step > count))
            })
        };
        if text.split_whitespace().zip([60, 24, 31, 12, 7]).any(is_too_wide) {
            return Err(CronError("a step is longer than its field".to_owned()));
        }
        let text = &with_short_names(text);
        let is_starred = |field| text.split_whitespace().nth(field).is_some_and(|field| field.starts_with('*'));
        let parse = |rule| {
            let parser = CronParser::builder().seconds(Seconds::Disallowed).year(Year::Disallowed).sloppy_ranges(true);
            // In crontab one of the two day fields is enough, unless either starts with `*`.
            let parser = parser.dom_and_dow(is_starred(2) || is_starred(4)).fixed_time_rule(rule);
            parser.build().parse(text).map_err(|error| CronError(error.to_string().trim_end_matches('.').to_owned()))
        };
        // When the clocks change, an expression for every hour keeps its pace, and one that names hours runs once.
        let mut cron = parse(FixedTimeRule::All)?;
        if (0..24).all(|hour| cron.pattern.hour_match(hour) == Ok(true)) {
            cron = parse(FixedTimeRule::SingleValue)?;
        }
        match cron.find_next_occurrence(&DateTime::constant(2000, 1, 1, 0, 0, 0, 0), true) {
            Ok(_) => Ok(Self(Box::new(cron))),
            Err(_) => Err(CronError("that day never comes".to_owned())),
        }
    }
}

fn with_short_names(text: &str) -> String {
    let names = "january february march april june july august september october november december sunday monday \
        tuesday wednesday thursday friday saturday";
    names.split(' ').fold(text.to_lowercase(), |text, name| text.replace(name, &name[..3]))
}

impl Cron {
    /// The first time after `after` that it names in `zone`.
    pub(super) fn next_after(&self, after: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        let after = jiff::Timestamp::from_millisecond(after.millis()).ok()?.to_zoned_datetime(zone.clone());
        Timestamp::from_millis(self.0.find_next_occurrence(&after, false).ok()?.timestamp().as_millisecond())
    }
}
