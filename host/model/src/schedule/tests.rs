use std::collections::BTreeSet;

use jiff::{SignedDuration, civil::DateTime};
use proptest::prelude::*;

use super::*;

fn at(time: &str) -> Timestamp {
    Timestamp::from_millis(time.parse::<jiff::Timestamp>().unwrap().as_millisecond()).unwrap()
}

/// The next times, on the zone's clocks.
fn upcoming(expression: &str, zone: &str, after: &str, count: usize) -> String {
    let (cron, zone) = (expression.parse::<Cron>().unwrap(), TimeZone::get(zone).unwrap());
    let times = std::iter::successors(Some(at(after)), |time| cron.next_after(*time, &zone)).skip(1).take(count);
    let zoned =
        times.map(|time| jiff::Timestamp::from_millisecond(time.millis()).unwrap().to_zoned_datetime(zone.clone()));
    zoned.map(|time| time.strftime("%a %m-%d %H:%M%z").to_string().replace("+0000", "")).collect::<Vec<_>>().join(", ")
}

#[test]
fn fields_mean_what_they_do_in_crontab() {
    for (expression, expected) in [
        ("0 9 * * 1-5", "Fri 05-01 09:00, Mon 05-04 09:00, Tue 05-05 09:00"),
        ("0 0 * * 0", "Sun 05-03 00:00, Sun 05-10 00:00, Sun 05-17 00:00"),
        ("0 0 * * 7", "Sun 05-03 00:00, Sun 05-10 00:00, Sun 05-17 00:00"),
        ("0 0 * * Sat-SUN", "Sat 05-02 00:00, Sun 05-03 00:00, Sat 05-09 00:00"),
        ("0 0 * * */3", "Sat 05-02 00:00, Sun 05-03 00:00, Wed 05-06 00:00"),
        ("0 0 13 * friday", "Fri 05-08 00:00, Wed 05-13 00:00, Fri 05-15 00:00"),
        ("0 0 */2 * fri", "Fri 05-15 00:00, Fri 05-29 00:00, Fri 06-05 00:00"),
        ("0 0 31 * *", "Sun 05-31 00:00, Fri 07-31 00:00, Mon 08-31 00:00"),
        ("0 0 29 feb *", "Tue 02-29 00:00, Sun 02-29 00:00, Fri 02-29 00:00"),
        ("10/25 0 1 jan,may-6 *", "Fri 05-01 00:10, Fri 05-01 00:35, Mon 06-01 00:10"),
        (" */60\t*/24 * * * ", "Sat 05-02 00:00, Sun 05-03 00:00, Mon 05-04 00:00"),
        ("@daily", "Sat 05-02 00:00, Sun 05-03 00:00, Mon 05-04 00:00"),
        ("@Weekly", "Sun 05-03 00:00, Sun 05-10 00:00, Sun 05-17 00:00"),
    ] {
        assert_eq!(upcoming(expression, "UTC", "2026-05-01T00:00Z", 3), expected, "{expression}");
    }
}

#[test]
fn a_change_of_the_clocks_neither_loses_nor_doubles_a_run() {
    let (spring, autumn) = ("2026-03-08T01:10-05:00", "2026-11-01T00:40-04:00");
    for (expression, after, expected) in [
        ("30 2 * * *", spring, "Sun 03-08 03:00-0400, Mon 03-09 02:30-0400, Tue 03-10 02:30-0400"),
        ("0,30 2,3 * * *", spring, "Sun 03-08 03:00-0400, Sun 03-08 03:30-0400, Mon 03-09 02:00-0400"),
        ("30 * * * *", spring, "Sun 03-08 01:30-0500, Sun 03-08 03:30-0400, Sun 03-08 04:30-0400"),
        ("30 1 * * *", autumn, "Sun 11-01 01:30-0400, Mon 11-02 01:30-0500, Tue 11-03 01:30-0500"),
        ("30 * * * *", autumn, "Sun 11-01 01:30-0400, Sun 11-01 01:30-0500, Sun 11-01 02:30-0500"),
    ] {
        assert_eq!(upcoming(expression, "America/New_York", after, 3), expected, "{expression}");
    }
    assert_eq!(upcoming("@daily", "America/Santiago", "2026-09-05T12:00Z", 1), "Sun 09-06 01:00-0300");
}

#[test]
fn a_mistake_says_what_to_write() {
    let mistakes = [
        "",
        "0 */5 * * * *",
        "@reboot",
        "60 * * * *",
        "0 22-6 * * *",
        "*/0 * * * *",
        "1,,2 * * * *",
        "0 0 0 * *",
        "0 0 * ju *",
        "0 0 * * 8",
        "0 0 * * 월요일",
        "0 0 30 2 *",
        "*/90 * * * *",
    ];
    for expression in mistakes {
        let error = expression.parse::<Cron>().expect_err(expression).to_string();
        assert!(error.contains("or five fields"), "{expression}: {error}");
    }
}

#[test]
fn the_config_comes_before_the_manifest_and_that_before_a_quarter_of_an_hour() {
    let (began, ended) = (at("2026-05-01T10:20Z"), at("2026-05-01T10:21Z"));
    for (schedule, interval, default, expected) in [
        (Some("@daily"), None, Some("@hourly"), Some("2026-05-01T15:00Z")),
        (None, Some(120_000), Some("@hourly"), Some("2026-05-01T10:22Z")),
        (None, Some(30_000), None, Some("2026-05-01T10:21:30Z")),
        (None, Some(-1), Some("@hourly"), None),
        (None, None, Some("@daily"), Some("2026-05-01T15:00Z")),
        (None, None, None, Some("2026-05-01T10:35Z")),
    ] {
        let timing = Timing::new(schedule, Some("Asia/Seoul"), interval, None).unwrap();
        assert_eq!(timing.schedule(default).after(began, ended), expected.map(at));
        assert_eq!(timing.watch, expected.is_some());
    }
    let endless = Timing::new(None, None, Some(i64::MAX), None).unwrap();
    assert!(endless.schedule(None).after(began, ended).unwrap().to_string().starts_with("9999-"));
}

/// A field's text, and the numbers that it stands for.
fn field(first: i8, last: i8, names: &'static [&str]) -> impl Strategy<Value = (String, BTreeSet<i8>)> {
    let item =
        (0..5, first..=last, first..=last, 1..=last, any::<bool>()).prop_map(move |(form, a, b, step, named)| {
            let (low, high) = (a.min(b), a.max(b));
            let name = |number: i8| names.get((number - first) as usize).filter(|_| named);
            let [from, to] = [low, high].map(|number| name(number).map_or(number.to_string(), |name| name.to_string()));
            let (text, low, high, step) = match form {
                0 => (from, low, low, 1),
                1 => (format!("{from}-{to}"), low, high, 1),
                2 => (format!("{from}-{to}/{step}"), low, high, step),
                3 => (format!("{from}/{step}"), low, last, step),
                _ => (format!("*/{step}"), first, last, step),
            };
            (text, (low..=high).filter(|number| (number - low) % step == 0).collect::<Vec<_>>())
        });
    let list = prop::collection::vec(item, 1..4).prop_map(|items| {
        let (texts, numbers): (Vec<_>, Vec<_>) = items.into_iter().unzip();
        (texts.join(","), numbers.concat().into_iter().collect())
    });
    prop_oneof![Just(("*".to_owned(), (first..=last).collect())), list]
}

const MONTHS: &[&str] = &["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const WEEKDAYS: &[&str] = &["sun", "mon", "tue", "wed", "thu", "fri", "sat"];

/// Changes by an hour, half an hour and two hours, at night and at midnight, in both hemispheres.
const ZONES: &[&str] = &[
    "America/New_York",
    "Europe/Dublin",
    "Australia/Lord_Howe",
    "America/Santiago",
    "Antarctica/Troll",
    "Asia/Beirut",
];

proptest! {
    /// The model looks at the wall clock once a minute, as a cron daemon does, for the days round a change of the clocks.
    #[test]
    fn cron_agrees_with_a_daemon_that_looks_at_every_minute(
        fields in [field(0, 59, &[]), field(0, 23, &[]), field(1, 31, &[]), field(1, 12, MONTHS), field(0, 7, WEEKDAYS)],
        zone in prop::sample::select(ZONES),
        nth_change in 0..12_usize,
        entry in 0..4 * 86_400_000_i64,
    ) {
        const MINUTE: SignedDuration = SignedDuration::from_mins(1);
        let text = fields.each_ref().map(|field| field.0.as_str()).join(" ");
        let [minutes, hours, days, months, weekdays] = fields.each_ref().map(|field| &field.1);
        let is_either = !fields[2].0.starts_with('*') && !fields[4].0.starts_with('*');
        let cron = match text.parse::<Cron>() {
            Ok(cron) => cron,
            Err(error) => {
                prop_assert!(!is_either && days.first() >= Some(&30), "{text}: {error}");
                return Ok(());
            }
        };
        let matches = |wall: DateTime| {
            let day = days.contains(&wall.day());
            let weekday = [wall.weekday().to_sunday_zero_offset(), wall.weekday().to_monday_one_offset()];
            let weekday = weekday.iter().any(|number| weekdays.contains(number));
            let is_the_day = months.contains(&wall.month()) && if is_either { day || weekday } else { day && weekday };
            is_the_day && hours.contains(&wall.hour()) && minutes.contains(&wall.minute())
        };

        let zone = TimeZone::get(zone).unwrap();
        let change = zone.following("2020-01-01T00:00Z".parse().unwrap()).nth(nth_change).unwrap().timestamp();
        let start = change - MINUTE * 2 * 1440;
        let (mut latest_wall, mut expected) = (zone.to_datetime(start), Vec::new());
        for now in (1..=4 * 1440).map(|minutes| start + MINUTE * minutes) {
            let (wall, mut passed_a_match) = (zone.to_datetime(now), false);
            while latest_wall < wall {
                latest_wall += MINUTE;
                passed_a_match |= matches(latest_wall);
            }
            if if hours.len() == 24 { matches(wall) } else { passed_a_match } {
                expected.push(now.as_millisecond());
            }
        }

        let (start, end) = (start.as_millisecond(), start.as_millisecond() + 4 * 86_400_000);
        let next = |after: &i64| {
            let next = cron.next_after(Timestamp::from_millis(*after).unwrap(), &zone).unwrap().millis();
            (next <= end).then_some(next)
        };
        prop_assert_eq!(&std::iter::successors(next(&start), next).collect::<Vec<_>>(), &expected, "{}", text);
        prop_assert_eq!(next(&(start + entry)), expected.iter().copied().find(|time| *time > start + entry));
    }

    #[test]
    fn no_text_panics(text in "([0-9*/,a-z@?L#é-]{0,6} ){4}[0-9*/,-]{1,12}") {
        if let Ok(cron) = text.parse::<Cron>() {
            prop_assert!(cron.next_after(at("2026-01-01T00:00Z"), &TimeZone::UTC).is_some());
        }
    }
}
