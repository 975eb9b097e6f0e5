//! When things take place.

use super::*;

#[track_caller]
fn check(lines: &str, expected: &str) -> (Rig, Receipt) {
    let mut rig = Rig::new();
    let receipt = rig.refresh_with("a.ics", calendar(lines));
    assert_eq!(starts(&rig.host).join(" "), expected, "{lines}");
    (rig, receipt)
}

const CUSTOM_ZONE: &str = "BEGIN:VTIMEZONE TZID:Custom BEGIN:STANDARD DTSTART:16010101T030000 TZOFFSETFROM:+0200
    TZOFFSETTO:+0100 RRULE:FREQ=YEARLY;BYDAY=-1SU;BYMONTH=10 END:STANDARD BEGIN:DAYLIGHT DTSTART:16010101T020000
    TZOFFSETFROM:+0100 TZOFFSETTO:+0200 RRULE:FREQ=YEARLY;BYDAY=-1SU;BYMONTH=3 END:DAYLIGHT END:VTIMEZONE";

#[test]
fn every_spelling_of_a_zone_follows_its_clocks() {
    for zone in ["Europe/Berlin", "\"W._Europe_Standard_Time\"", "/mozilla.org/20050126/Europe/Berlin", "Custom"] {
        let series =
            |start, rule| event("a", &format!("DTSTART;TZID={zone}:{start} RRULE:FREQ=DAILY;{rule}")) + CUSTOM_ZONE;
        // The clocks skip 02:30 on 29 March, and show it twice on 25 October.
        let (_, receipt) =
            check(&series("20260328T023000", "COUNT=3"), "2026-03-28T01:30 2026-03-29T01:30 2026-03-30T00:30");
        assert!(receipt.complete(), "{zone}");
        check(&series("20261025T023000", "UNTIL=20261026T013000Z"), "2026-10-25T00:30 2026-10-26T01:30");
    }
}

#[test]
fn a_time_without_a_zone_is_local_and_an_unknown_zone_is_counted() {
    check(&event("a", "DTSTART:20260317T090000"), "2026-03-17T00:00");
    check(&event("a", "DTSTART:2026-03-17T09:00:00-05:00"), "2026-03-17T14:00");
    let in_london = "X-WR-TIMEZONE:Europe/London ".to_owned() + &event("a", "DTSTART:20260317T090000");
    check(&(in_london + &event("b", "DTSTART;VALUE=DATE:20260317")), "2026-03-16T15:00 2026-03-17T09:00");
    let (_, receipt) = check(&event("a", "DTSTART;TZID=Mars:20260317T090000"), "2026-03-17T00:00");
    assert_eq!(receipt.unread["unknown-zone"], 1);
}

#[test]
fn rules_and_dates_make_the_series() {
    for (lines, days) in [
        ("RRULE:FREQ=MONTHLY;COUNT=3", "01-31 03-31 05-31"),
        ("RRULE:FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1;UNTIL=20260331", "01-31 02-27 03-31"),
        ("RRULE:freq=daily;until=20260202T090000;X-A=1; EXDATE:20260201T090000", "01-31 02-02"),
        (
            "RRULE:FREQ=DAILY;COUNT=4 EXDATE;VALUE=DATE:20260131,20260202 EXDATE;TZID=Asia/Seoul:20260203T180000",
            "02-01",
        ),
        ("RDATE:20260131T090000Z,20260205T090000Z RDATE;VALUE=PERIOD:20260206T090000Z/PT1H", "01-31 02-05 02-06"),
        ("RRULE:FREQ=DAILY;UNTIL=20250101T000000Z", "01-31"),
        ("RRULE:FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=30", "01-31"),
        ("RRULE:FREQ=DAILY STATUS:CANCELLED", "01-31"),
    ] {
        let expected = Vec::from_iter(days.split(' ').map(|day| format!("2026-{day}T09:00"))).join(" ");
        assert!(check(&event("a", &format!("DTSTART:20260131T090000Z {lines}")), &expected).1.complete(), "{lines}");
    }
}

#[test]
fn an_all_day_series_ends_on_the_day_that_its_program_means() {
    for until in ["20260303", "20260302T230000Z", "20260303T050000Z", "20260303T235959Z", "20260304T045959Z"] {
        let series = event("a", &format!("DTSTART;VALUE=DATE:20260302 RRULE:FREQ=DAILY;UNTIL={until}"));
        check(&series, "2026-03-01T15:00 2026-03-02T15:00");
    }
}

#[test]
fn occurrences_are_moved_and_cancelled_one_by_one_or_from_then_on() {
    let lines = [
        "DTSTART:20260302T090000Z RRULE:FREQ=DAILY;COUNT=5 SUMMARY:a",
        "RECURRENCE-ID;TZID=Asia/Seoul:20260303T180000 DTSTART:20260310T120000Z SUMMARY:b SEQUENCE:2",
        "RECURRENCE-ID:20260303T090000Z DTSTART:20260309T120000Z SUMMARY:old SEQUENCE:1",
        "RECURRENCE-ID:20260304T090000Z DTSTART:20260304T090000Z STATUS:CANCELLED",
        "RECURRENCE-ID;RANGE=THISANDFUTURE:20260305T090000Z DTSTART:20260305T100000Z SUMMARY:c",
    ];
    let all = String::from_iter(lines.map(|lines| event("a", lines)));
    let (rig, receipt) = check(&all, "2026-03-02T09:00 2026-03-05T10:00 2026-03-06T10:00 2026-03-10T12:00");
    assert_eq!(titles(&rig.host), "a b c c");
    assert_eq!(json!(receipt.ignored), json!({"cancelled": 1, "superseded": 1}));
    let documents = rig.host.documents();
    assert!(documents.iter().all(|it| it.details.thread == documents[0].details.thread));
    check(&event("a", lines[1]), "2026-03-10T12:00");
}

#[test]
fn a_series_without_end_grows_with_the_months() {
    let series = event("a", "DTSTART:20260101T090000Z RRULE:FREQ=MONTHLY;INTERVAL=5;UNTIL=99991231T235959Z");
    let (mut rig, receipt) = check(&series, "2026-01-01T09:00 2026-06-01T09:00 2026-11-01T09:00");
    assert_eq!((receipt.ignored["future"], rig.host.refresh().ignored["future"]), (1, 1));
    let receipt = rig.host.set_now(Timestamp::parse("2026-04-01").unwrap()).refresh();
    assert_eq!((receipt.added, receipt.updated, receipt.deleted), (1, 0, 0));
}

#[test]
fn a_very_long_series_keeps_its_latest_occurrences() {
    let mut rig = Rig::new();
    let receipt = rig.refresh_with("a.ics", calendar(&event("a", "DTSTART:20100101T090000Z RRULE:FREQ=DAILY")));
    assert_eq!((receipt.added, receipt.ignored["long-series"]), (5_000, 1));
    assert_eq!(starts(&rig.host).pop().unwrap(), "2027-03-31T09:00");
}

#[test]
fn a_bad_rule_or_date_is_counted_and_the_event_is_still_found() {
    for rule in [
        "FREQ=OFTEN",
        "FREQ=DAILY;INTERVAL=0",
        "RSCALE=CHINESE;FREQ=YEARLY",
        "FREQ=DAILY;UNTIL=soon",
        "FREQ=DAILY;BYDAY=M€",
    ] {
        let (_, receipt) = check(&event("a", &format!("DTSTART:20260302T090000Z RRULE:{rule}")), "2026-03-02T09:00");
        assert_eq!(receipt.unread["bad-rule"], 1, "{rule}");
    }
    let (rig, receipt) = check(&event("a", "DTSTART:20260230T090000Z SUMMARY:Roof"), "");
    assert_eq!((titles(&rig.host).as_str(), receipt.unread["bad-date"]), ("Roof", 1));
}
