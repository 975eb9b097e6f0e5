//! Dates and times as KakaoTalk writes them, which follows the device's language and clock.
//!
//! Each function reads from the start of a text, and returns what it found with the rest.

use jiff::civil::{Date, DateTime, Time};

const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
const WEEKDAYS: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
const KOREAN_WEEKDAYS: [&str; 7] = ["월요일", "화요일", "수요일", "목요일", "금요일", "토요일", "일요일"];

/// The words for each half of the day, with the hour at which it starts.
const HALVES: [(&str, i16); 8] =
    [("오전", 0), ("오후", 12), ("AM", 0), ("PM", 12), ("am", 0), ("pm", 12), ("午前", 0), ("午後", 12)];

/// `2026년 3월 2일 오후 3:20`, `Mar 2, 2026 at 15:20`, `2026-03-02 15:20:11` and the like.
pub fn date_time(text: &str) -> Option<(DateTime, &str)> {
    let (date, rest) = date(text)?;
    let rest = [",", "at", "T"].iter().find_map(|word| rest.trim_start().strip_prefix(word)).unwrap_or(rest);
    let (time, rest) = time(rest.trim_start())?;
    Some((date.to_datetime(time), rest))
}

/// A date, with or without its weekday. `3/2/26` is not one, since nothing says which number is the month.
pub fn date(text: &str) -> Option<(Date, &str)> {
    let after_weekday = WEEKDAYS.iter().find_map(|weekday| text.strip_prefix(weekday));
    let text = after_weekday.map_or(text, after_comma);
    let ((year, month, day), rest) = year_first(text).or_else(|| month_first(text)).or_else(|| day_first(text))?;
    let rest = KOREAN_WEEKDAYS.iter().find_map(|weekday| rest.trim_start().strip_prefix(weekday)).unwrap_or(rest);
    Some((Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok()?, rest))
}

/// `오후 3:20`, `3:20 PM` or `15:20`, with or without seconds.
pub fn time(text: &str) -> Option<(Time, &str)> {
    let before = half(text);
    let (hour, rest) = number(before.map_or(text, |(_, rest)| rest.trim_start()), 1, 2)?;
    let (minute, rest) = number(rest.strip_prefix(':')?, 2, 2)?;
    let (second, rest) = rest.strip_prefix(':').and_then(|rest| number(rest, 2, 2)).unwrap_or((0, rest));
    let after = half(rest.trim_start()).filter(|_| before.is_none());
    let hour = match before.or(after) {
        Some((start, _)) if hour <= 12 => start + hour % 12,
        _ => hour,
    };
    Some((Time::new(hour as i8, minute as i8, second as i8, 0).ok()?, after.map_or(rest, |(_, rest)| rest)))
}

type Numbers<'a> = Option<((i16, i16, i16), &'a str)>;

fn year_first(text: &str) -> Numbers<'_> {
    let (year, rest) = number(text, 4, 4)?;
    let (month, rest) = number(rest.strip_prefix(['년', '年', '.', '-', '/'])?.trim_start(), 1, 2)?;
    let (day, rest) = number(rest.strip_prefix(['월', '月', '.', '-', '/'])?.trim_start(), 1, 2)?;
    Some(((year, month, day), rest.strip_prefix(['일', '日', '.']).unwrap_or(rest)))
}

fn month_first(text: &str) -> Numbers<'_> {
    let (month, rest) = month(text)?;
    let (day, rest) = number(rest.trim_start(), 1, 2)?;
    let (year, rest) = number(after_comma(rest), 4, 4)?;
    Some(((year, month, day), rest))
}

fn day_first(text: &str) -> Numbers<'_> {
    let (day, rest) = number(text, 1, 2)?;
    let (month, rest) = month(rest.trim_start())?;
    let (year, rest) = number(after_comma(rest), 4, 4)?;
    Some(((year, month, day), rest))
}

fn month(text: &str) -> Option<(i16, &str)> {
    let (word, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_alphabetic).count());
    let index = MONTHS.iter().position(|month| word.len() >= 3 && month.starts_with(word))?;
    Some((index as i16 + 1, rest.strip_prefix('.').unwrap_or(rest)))
}

fn half(text: &str) -> Option<(i16, &str)> {
    HALVES.iter().find_map(|(word, start)| Some((*start, text.strip_prefix(word)?)))
}

fn number(text: &str, fewest_digits: usize, most_digits: usize) -> Option<(i16, &str)> {
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    Some((digits.parse().ok().filter(|_| (fewest_digits..=most_digits).contains(&digits.len()))?, rest))
}

fn after_comma(text: &str) -> &str {
    text.strip_prefix(',').unwrap_or(text).trim_start()
}
