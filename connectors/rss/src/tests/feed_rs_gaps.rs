//! Ordinary feeds that feed-rs alone misreads. Each is the reason for some code of ours, which can go when feed-rs
//! reads it.

use super::{only, rss};

fn entries(feed: &str) -> Vec<feed_rs::model::Entry> {
    feed_rs::parser::parse(feed.as_bytes()).map(|feed| feed.entries).unwrap_or_default()
}

#[test]
fn feeds_in_which_feed_rs_finds_no_item() {
    for (module, feed) in [
        ("xml", rss(&["<title>Fair</title><link>https://news.test/?a=1&b=2</link>"])),
        ("xml", format!("<br />\n<b>Warning</b>: headers already sent{}", rss(&["<title>Fair</title>"]))),
        ("dialect", "<rss><channel><item><title>Fair</title></item></channel></rss>".into()),
        (
            "dialect",
            r#"<feed version="0.3" xmlns="http://purl.org/atom/ns#"><entry><title>Fair</title></entry></feed>"#.into(),
        ),
        (
            "json",
            r#"{"version": "https://jsonfeed.org/version/1", "title": "Town",
                "items": [{"id": "1", "title": "Fair", "attachments": [{"url": "https://news.test/a.mp3"}]}]}"#
                .into(),
        ),
    ] {
        assert!(entries(&feed).is_empty(), "{module}: feed-rs now reads {feed}");
        assert_eq!(only(feed).title, "Fair");
    }
}

#[test]
fn dates_that_feed_rs_drops() {
    for date in ["Mon, 02 Mar 2026 22:15:00 KST", "2026-03-02 13:15:00", "Mo, 02 Mär 2026 14:15:00 +0100"] {
        let feed = rss(&[format!("<title>Fair</title><pubDate>{date}</pubDate>")]);
        assert_eq!(entries(&feed)[0].published, None, "feed-rs now reads {date}");
        assert_eq!(only(feed).created.unwrap().to_string(), "2026-03-02T13:15:00Z");
    }
}
