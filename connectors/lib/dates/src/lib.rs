//! Dates as mail programs and feeds write them.

use autorag_sdk::Timestamp;
use jiff::{civil, tz::Offset};

/// How each month's name starts in English, German, French, Spanish, Italian, Portuguese, Dutch and Russian.
const MONTHS: [&[&str]; 12] = [
    &["jan", "jän", "ene", "gen", "янв"],
    &["feb", "fév", "fev", "фев"],
    &["mar", "mär", "mrz", "maa", "mrt", "мар"],
    &["apr", "avr", "abr", "апр"],
    &["may", "mai", "mag", "mei", "мая", "май"],
    &["jun", "juin", "giu", "июн"],
    &["jul", "juil", "lug", "июл"],
    &["aug", "aoû", "aou", "ago", "авг"],
    &["sep", "set", "сен"],
    &["oct", "okt", "ott", "out", "окт"],
    &["nov", "ноя"],
    &["dec", "dez", "déc", "dic", "дек"],
];

/// Minutes east of UTC. `CST` is the American zone of RFC 822.
const ZONES: [(i32, &[&str]); 17] = [
    (-600, &["hst"]),
    (-540, &["akst"]),
    (-480, &["pst", "akdt", "pacific"]),
    (-420, &["pdt", "mst", "mountain"]),
    (-360, &["mdt", "cst", "central"]),
    (-300, &["cdt", "est", "eastern"]),
    (-240, &["edt"]),
    (60, &["cet", "met", "mez", "europe", "european", "bst", "west"]),
    (120, &["cest", "mest", "mesz", "eet", "sast"]),
    (180, &["eest", "msk"]),
    (330, &["ist"]),
    (480, &["hkt", "sgt", "awst"]),
    (540, &["kst", "jst"]),
    (600, &["aest"]),
    (660, &["aedt"]),
    (720, &["nzst"]),
    (780, &["nzdt"]),
];

/// Reads RFC 3339 and RFC 822, and their usual corruptions. A time without a zone is taken as UTC.
/// A date that could be read in two ways, such as `01/02/2026`, is none.
pub fn parse(text: &str) -> Option<Timestamp> {
    let text = text.trim();
    let instant = match text.parse::<jiff::Timestamp>() {
        Ok(instant) => instant,
        Err(_) if text.len() == 10 && text.bytes().all(|byte| byte.is_ascii_digit()) => {
            jiff::Timestamp::from_second(text.parse().ok()?).ok()?
        }
        Err(_) => parse_lenient(&with_colons(text.to_lowercase()))?,
    };
    // Generators write the epoch or the year 1 where they have no date.
    Some(Timestamp::from_millis(instant.as_millisecond()))
        .filter(|time| time.millis() != 0 && instant.as_second() > -(1 << 33))
}

fn parse_lenient(text: &str) -> Option<jiff::Timestamp> {
    let (before, clock, after) = split_at_clock(text);
    let (after, numeric_zone) = match after.find(['+', '-']) {
        Some(sign) => (&after[..sign], Some(&after[sign..])),
        None => (after, None),
    };
    // `Mon Mar 2 10:15:00 UTC 2026` has its year last.
    let date = date(before).or_else(|| date(&format!("{before} {after}{}", year_after(numeric_zone))))?;
    let has_word = |wanted: &[&str]| words(text).any(|word| wanted.contains(&word));
    let mut units = clock.split(['.', ',']).next()?.split(':').map(|unit| unit.parse::<i64>().unwrap_or(0));
    let mut next_unit = || units.next().unwrap_or(0);
    let (mut hour, minute, second) = (next_unit(), next_unit(), next_unit());
    if hour > 24 || minute > 59 || second > 60 {
        return None;
    }
    if hour <= 12 && has_word(&["am", "오전", "上午", "午前"]) {
        hour %= 12;
    } else if hour < 12 && has_word(&["pm", "오후", "下午", "午後"]) {
        hour += 12;
    }
    let minutes_east = numeric_zone.and_then(offset).or_else(|| named_zone(after)).unwrap_or(0);
    let midnight = Offset::from_seconds(minutes_east * 60).ok()?.to_timestamp(date.into()).ok()?;
    jiff::Timestamp::from_second(midnight.as_second() + hour * 3600 + minute * 60 + second).ok()
}

/// In minutes. The last name counts, since `Central European Time` is not `Central Time`.
fn named_zone(text: &str) -> Option<i32> {
    let zone = words(text).filter_map(|word| ZONES.iter().find(|(_, names)| names.contains(&word))).last()?;
    let is_summer = words(text).any(|word| matches!(word, "dst" | "daylight" | "summer"));
    Some(zone.0 + if is_summer { 60 } else { 0 })
}

/// Some locales write a time as `13.41.00`. It is told from a date by standing after one.
fn with_colons(text: String) -> String {
    if text.contains(':') {
        return text;
    }
    let is_clock =
        |word: &&str| word.contains('.') && word.split('.').all(|it| it.len() <= 2 && it.parse::<u8>().is_ok());
    match text.rsplit(' ').find(is_clock).and_then(|clock| Some((clock, text.rsplit_once(clock)?))) {
        Some((clock, (before, after))) if date(before).is_some() => [before, &clock.replace('.', ":"), after].concat(),
        _ => text,
    }
}

fn split_at_clock(text: &str) -> (&str, &str, &str) {
    let Some(colon) = text.find(':') else { return (text, "", "") };
    let start = text[..colon].trim_end_matches(|letter: char| letter.is_ascii_digit()).len();
    let after = text[colon..].trim_start_matches(|letter: char| letter.is_ascii_digit() || ":.".contains(letter));
    (&text[..start], &text[start..text.len() - after.len()], after)
}

fn year_after(numeric_zone: Option<&str>) -> &str {
    numeric_zone.and_then(|zone| zone.find(' ').map(|space| &zone[space..])).unwrap_or_default()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphabetic()).filter(|word| !word.is_empty())
}

fn date(text: &str) -> Option<civil::Date> {
    let numbers: Vec<&str> =
        text.split(|letter: char| !letter.is_ascii_digit()).filter(|run| !run.is_empty()).collect();
    let month_of = |word: &str| MONTHS.iter().position(|names| names.iter().any(|name| word.starts_with(name)));
    // The last name counts, because `mar` is also Tuesday in French, Spanish and Italian.
    let named_month = words(text).filter_map(month_of).last().map(|index| index as i8 + 1);
    let small = |number: &str| number.parse::<i8>().ok();
    let (year, month, day) = match (numbers.as_slice(), named_month) {
        (&[year, day], Some(month)) if year.len() == 4 => (year, month, small(day)?),
        (&[day, year], Some(month)) => (year, month, small(day)?),
        (&[year, month, day], _) if year.len() == 4 => (year, small(month)?, small(day)?),
        // With a short year, `14-11-02` may be in either order.
        (&[first, second, year], _)
            if year.len() == 4 || text.contains('.') || text.contains('/') && small(first)? <= 12 =>
        {
            match (small(first)?, small(second)?) {
                (month, day) if day > 12 => (year, month, day),
                // `02.03.2026` and `02 3월 2026` put the day first wherever they are written.
                (day, month) if day > 12 || day == month || text.contains(['.', '월', '月']) => (year, month, day),
                _ => return None,
            }
        }
        _ => return None,
    };
    let year = match (year.len(), year.parse::<i16>().ok()?) {
        (2, short @ ..70) => 2000 + short,
        // Programs that missed the year 2000 went on with 100.
        (2 | 3, short) => 1900 + short,
        (4, year) => year,
        _ => return None,
    };
    civil::Date::new(year, month, day).ok()
}

/// `+0900`, `+09:00` or `+9`, in minutes.
fn offset(zone: &str) -> Option<i32> {
    let digits: String = zone[1..].chars().filter(|letter| *letter != ':').take_while(char::is_ascii_digit).collect();
    let number = i32::from(digits.parse::<i16>().ok()?);
    let minutes = if digits.len() <= 2 { number * 60 } else { number / 100 * 60 + number % 100 };
    Some(if zone.starts_with('-') { -minutes } else { minutes })
}
