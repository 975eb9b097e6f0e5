//! Dates and ages as people type them.

use jiff::{civil, tz::TimeZone};

/// An RFC 3339 instant, or the start of a year, a month, a day, `today` or `yesterday` in the system's time zone.
pub fn parse_date(text: &str) -> Option<i64> {
    if let Ok(instant) = text.parse::<jiff::Timestamp>() {
        return Some(instant.as_millisecond());
    }
    let numbers: Option<Vec<i16>> = text.split(['-', '/', '.']).map(|number| number.parse().ok()).collect();
    let today = || jiff::Timestamp::now().to_zoned_datetime(TimeZone::system()).date();
    let start = match numbers.as_deref() {
        _ if text.eq_ignore_ascii_case("today") => today().at(0, 0, 0, 0),
        _ if text.eq_ignore_ascii_case("yesterday") => today().yesterday().ok()?.at(0, 0, 0, 0),
        Some(&[year, ref rest @ ..]) if year >= 1000 && rest.len() <= 2 => {
            let part = |index: usize| i8::try_from(*rest.get(index).unwrap_or(&1)).ok();
            civil::Date::new(year, part(0)?, part(1)?).ok()?.at(0, 0, 0, 0)
        }
        _ => text.parse::<civil::DateTime>().ok()?,
    };
    Some(TimeZone::system().to_timestamp(start).ok()?.as_millisecond())
}

/// The instant that lies an age such as `12h`, `7d`, `2w`, `6m` or `1y` back. `m` is months, as in Gmail.
pub(super) fn parse_age(text: &str) -> Option<i64> {
    const HOUR: i64 = 3_600_000;
    let (count, unit) = text.split_at_checked(text.len().checked_sub(1)?)?;
    let (count, now) = (i64::from(count.parse::<u32>().ok()?), jiff::Timestamp::now());
    let months = match unit.to_ascii_lowercase().as_str() {
        "h" => return Some(now.as_millisecond() - count * HOUR),
        "d" => return Some(now.as_millisecond() - count * 24 * HOUR),
        "w" => return Some(now.as_millisecond() - count * 7 * 24 * HOUR),
        "m" => count,
        "y" => count * 12,
        _ => return None,
    };
    let local = now.to_zoned_datetime(TimeZone::system()).datetime();
    let earlier = local.checked_sub(jiff::Span::new().try_months(months).ok()?).ok()?;
    Some(TimeZone::system().to_timestamp(earlier).ok()?.as_millisecond())
}
