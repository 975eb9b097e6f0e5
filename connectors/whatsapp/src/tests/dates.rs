//! Stamps of many regions, and the order of day and month.

use autorag_archive::testing::zip;

use super::*;

#[test]
fn each_region_has_the_same_instant() {
    let android = [
        "18/03/2024, 15:05",
        "3/18/24, 3:05\u{202F}PM",
        "18/3/2024 3:05\u{A0}p.\u{A0}m.",
        "18.03.24, 3:05 nachm.",
        "18/03/24, 3:05 in the afternoon",
        "18/03/2024 3:05 da tarde",
        "18-03-2024 15:05",
        "18/03/24 15.05",
        "18.3.2024 klo 15.05",
        "18.03.24 г., 15:05 ч.",
        "18. 03. 24 3:05 odp.",
        "18. 03. 2024. 15:05",
        "2024-03-18, 3:05 p.m.",
        "2024-03-18 15 h 05",
        "2024. 03. 18. du. 3:05",
        "24. 3. 18. 오후 3:05",
        "2024년 3월 18일 오후 3:05",
        "2024/3/18 下午3:05",
        "2024/03/18 午後3:05",
        "18.03.2024 ÖS 3:05",
        "18/3/24, 3:05 μ.μ.",
        "18/3/24, 3:05 i.n.",
        "15:05 18/3/24",
        "18. 3. 2024. u 15:05",
        "2024/3/18 (15:05)",
        "18/3/24, 03:05 YM",
        "18.3.2024, 03:05 e.h.",
        "2024-03-18, ප.ව. 03.05",
        "3:05 CH, 18/3/24",
        "3:05 CH 18/3/24",
        "<R>١٨<R>/٣<R>/٢٠٢٤، ٣:٠٥ م",
        "১৮/৩/২৪, ৩:০৫ PM",
        "१८/३/२४, दोपहर ३:०५",
        "۱۴۰۲/۱۲/۲۸, ۱۵:۰۵",
        "18/3/67 15:05",
        "民國113/3/18 下午3:05",
        "3/18/113 Minguo, 3:05 PM",
        "18/3/6 R, 15:05",
        "令和6/3/18 15:05",
        "佛曆2567/3/18 下午3:05",
        "AH1445/09/08 15:05",
    ];
    let ios = ["[3/18/2567 BE, 15:05:00]", "[3/18/R6, 15:05:00]", "[18/03/24 15.05.00]", "18.03.24 15:05:00:"];
    for stamp in android.map(|stamp| format!("{stamp} -")).iter().map(String::as_str).chain(ios) {
        let rig = Rig::with(CHAT, marked(&format!("{stamp} Ava: hi")));
        assert_eq!(rig.conversations(), ["Ava 2024-03-18T15:05:00Z Ava: hi"], "{stamp}");
    }
}

#[test]
fn islamic_dates_are_those_of_saudi_arabia() {
    for (stamp, date) in [
        ("2/29/1430 AH, 3:05 PM", "2009-02-24"),
        ("٢٢<R>/٧<R>/١٤٤٨ هـ، ٣:٠٥ م", "2026-12-31"),
        ("17/11/1478, 15:05", "2056-06-01"),
    ] {
        let rig = Rig::with(CHAT, marked(&format!("{stamp} - Ava: hi")));
        assert_eq!(rig.conversations(), [format!("Ava {date}T15:05:00Z Ava: hi")]);
    }
}

#[test]
fn twelve_o_clock_and_the_night_fall_on_the_right_side() {
    let times =
        [("12:10 AM", 0), ("12:10 PM", 12), ("凌晨12:10", 0), ("中午12:10", 12), ("रात 11:10", 23), ("रात 2:10", 2)];
    for (time, hour) in times {
        let rig = Rig::with(CHAT, format!("18/03/24, {time} - Ava: hi"));
        assert_eq!(rig.conversations(), [format!("Ava 2024-03-18T{hour:02}:10:00Z Ava: hi")], "{time}");
    }
}

fn chat(dates: &[&str], text: &str) -> String {
    dates.iter().map(|date| format!("{date}, 10:00 - Ava: {text}\n")).collect()
}

#[test]
fn the_file_shows_its_order() {
    for (dates, text, first) in [
        (&["01/02/24", "13/02/24"][..], "hi", "2024-02-01"),
        (&["01/02/24", "01/13/24"], "hi", "2024-01-02"),
        (&["05/02/24", "01/03/24"], "hi", "2024-02-05"),
        (&["02/05/24", "03/01/24"], "hi", "2024-02-05"),
        (&["01/02/24"], "IMG-20240102-WA0001.jpg (file attached)\nhi", "2024-01-02"),
        (&["01/02/24"], "IMG-20240201-WA0001.jpg (file attached)\nhi", "2024-02-01"),
        (&["01.02.24"], "hi", "2024-02-01"),
        (&["03/03/24"], "hi", "2024-03-03"),
        (&["16/3/18", "16/3/30", "16/4/2"], "hi", "2016-03-18"),
    ] {
        let conversations = Rig::with(CHAT, chat(dates, text)).conversations();
        assert!(conversations.iter().any(|it| it.starts_with(&format!("Ava {first}"))), "{dates:?}: {conversations:?}");
    }
    let ios = "<L>[01/02/24, 10:00:00] Ava: hi <L><attached: 00000003-PHOTO-2024-01-02-10-00-00.jpg>";
    assert_eq!(Rig::with(CHAT, marked(ios)).conversations(), ["Ava 2024-01-02T10:00:00Z Ava: hi"]);
}

#[test]
fn the_date_in_a_zip_shows_the_order() {
    // These ZIPs are dated 1 January 2026.
    for date in ["02/01/26", "01/02/26"] {
        let rig = Rig::with("a.zip", zip([(CHAT, chat(&[date], "hi"))]));
        assert_eq!(rig.conversations(), ["Ava 2026-01-02T10:00:00Z Ava: hi"]);
    }
}

#[test]
fn an_order_that_nothing_shows_is_asked_for_and_costs_no_other_file() {
    let mut rig = Rig::new();
    rig.write(CHAT, chat(&["01/02/24", "03/04/24"], "unclear"));
    assert_eq!(rig.host.refresh().errors[0].reason.as_deref(), Some("date-order"));
    rig.write("WhatsApp Chat with Ben.txt", chat(&["13/02/24"], "clear"));
    let clear = "Ben 2024-02-13T10:00:00Z Ava: clear";
    assert_eq!((rig.host.refresh().unread["date-order"], rig.conversations()), (1, vec![clear.to_owned()]));
    rig.configure(json!({"dateOrder": "mdy"}));
    complete(rig.host.refresh());
    let unclear = ["Ava 2024-01-02T10:00:00Z Ava: unclear", "Ava 2024-03-04T10:00:00Z Ava: unclear"];
    assert_eq!(rig.conversations(), [unclear[0], unclear[1], clear]);
}

#[test]
fn birthdays_are_not_taken_for_days_of_one_month() {
    let mut rig = Rig::new();
    rig.write(CHAT, chat(&["18/03/22", "18/03/23", "18/03/24"], "Happy birthday"));
    assert_eq!(rig.host.refresh().errors[0].reason.as_deref(), Some("date-order"));
}

#[test]
fn an_unknown_calendar_or_part_of_the_day_is_counted_and_not_guessed() {
    let mut rig = Rig::new();
    rig.write(CHAT, "18/03/24, 9:00 am - Ava: known\n18/03/24, 9:00 usiku - Ava: unknown\n");
    rig.write("hebrew.txt", "8/9/5784, 10:00 - Ava: unknown\n");
    assert_eq!((rig.host.refresh().unread["bad-date"], rig.text()), (2, "Ava: known".to_owned()));
}

#[test]
fn the_first_system_zone_stays_until_one_is_set() {
    let mut rig = Rig::new();
    for (config, time) in [
        (json!({"systemTimezone": "America/New_York"}), "15:00"),
        (json!({"systemTimezone": "Asia/Seoul"}), "15:00"),
        (json!({"systemTimezone": "Asia/Seoul", "timezone": "+05:30"}), "04:30"),
    ] {
        rig.configure(config);
        rig.add(CHAT, chat(&["13/02/24"], "hi"));
        assert_eq!(rig.conversations(), [format!("Ava 2024-02-13T{time}:00Z Ava: hi")]);
    }
}
