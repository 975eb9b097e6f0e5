use super::{only, rss};

fn created(date: &str) -> Option<String> {
    only(rss(&[format!("<title>Fair</title><pubDate>{date}</pubDate>")])).created.map(|time| time.to_string())
}

#[test]
fn odd_dates_are_read() {
    for date in [
        "Mon, 02 Mar 2026 13:15:00 GMT",
        "Mon, 02 Mar 2026 22:15:00 +0900",
        "Mon, 02 Mar 2026 22:15:00 +09:00",
        "Mon, 02 Mar 2026 22:15:00 KST",
        "Mon, 02 Mar 2026 08:15 EST",
        "Fri, 2 Mar 26 13:15:00",
        "Monday, 02-Mar-26 13:15:00 UTC",
        "Mon Mar 2 13:15:00 UTC 2026",
        "Mon Mar 02 08:15:00 -0500 2026",
        "Mon Mar 02 2026 14:15:00 GMT+0100 (Central European Standard Time)",
        "March 2nd, 2026 1:15 PM",
        "lun, 02 mar 2026 14:15:00 +0100",
        "Mo, 02 Mär 2026 14:15:00 MEZ",
        "Пн, 02 марта 2026 16:15:00 MSK",
        "월, 02 3월 2026 22:15:00 +0900",
        "2026년 3월 2일 오후 10:15 KST",
        "2026-03-02T22:15:00+09:00",
        "2026-03-02T22:15:00.000+0900",
        "2026-03-02 22:15:00 +0900",
        "\n 2026-03-02T13:15:00 ",
        "2026/03/02 13:15",
        "02.03.2026 13:15",
        "1772457300",
    ] {
        assert_eq!(created(date).as_deref(), Some("2026-03-02T13:15:00Z"), "{date}");
    }
    for date in ["2026-04-14", "mar, 14 avr 2026", "14/04/2026", "04/14/2026", "13 Apr 2026 24:00:00 Z"] {
        assert_eq!(created(date).as_deref(), Some("2026-04-14T00:00:00Z"), "{date}");
    }
}

#[test]
fn a_bad_date_costs_only_the_date() {
    for date in [
        "",
        "yesterday",
        "01/02/2026",
        "31 Feb 2026",
        "2 Mar 2026 99:99",
        "2 Mar 2026 10:00 +9999",
        "0001-01-01T00:00:00Z",
        "Thu, 01 Jan 1970 00:00:00 +0000",
        "：:-+",
    ] {
        assert_eq!(created(date), None, "{date}");
    }
}
