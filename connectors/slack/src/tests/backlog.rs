//! News goes first while a first sync or a reconcile is under way.

use std::{cell::RefCell, collections::BTreeMap, rc::Rc, time::Duration};

use autorag_sdk::{
    Timestamp,
    http::Response,
    testing::{Host, Receipt, advance_clock},
};
use serde_json::json;

use super::{fake::*, find, texts};
use crate::Slack;

const CHANNELS: usize = 200;
const THREADS_PER_CHANNEL: i64 = 200;
const INTERVAL: Duration = Duration::from_secs(15 * 60);

/// A workspace with a thread a day in each channel, where each request takes a fiftieth of a minute. It is written as
/// text, since the usual fake is too slow for so many. The map has the latest message of some channels.
fn large_workspace() -> (Rc<RefCell<BTreeMap<String, String>>>, Host<Slack>) {
    let shared = Rc::<RefCell<BTreeMap<String, String>>>::default();
    let (mut host, news) = (Host::new(json!({})), Rc::clone(&shared));
    host.set_now(Timestamp::from_seconds(NOW)).set_interval(INTERVAL).serve(move |request| {
        advance_clock(Duration::from_millis(1200));
        let parameter = |name| request.url.split(['?', '&']).find_map(|pair| pair.strip_prefix(name));
        let root = |ts: &str| format!(r#"{{"ts":"{ts}","thread_ts":"{ts}","reply_count":1,"text":"question"}}"#);
        let messages = match (parameter("channel="), parameter("ts=")) {
            (_, Some(ts)) => vec![
                root(ts),
                format!(r#"{{"ts":"{ts}","thread_ts":"{ts}","text":"answer"}}"#).replacen("204009", "304009", 1),
            ],
            (Some(channel), _) => {
                let latest = parameter("latest=");
                let new = news.borrow().get(channel).map(|text| json!({"ts": ts(0), "text": text}).to_string());
                let times = (1..=THREADS_PER_CHANNEL).map(|days| ts(days * DAY));
                let roots = times.filter(|ts| latest.is_none_or(|latest| ts.as_str() < latest)).map(|ts| root(&ts));
                new.filter(|_| latest.is_none()).into_iter().chain(roots).collect()
            }
            _ => {
                let channels: Vec<_> = (0..CHANNELS).map(|number| json!({"id": format!("C{number}")})).collect();
                return Ok(answer(json!({"ok": true, "channels": channels, "members": []})));
            }
        };
        Ok(Response::new(200, format!(r#"{{"ok":true,"messages":[{}]}}"#, messages.join(","))))
    });
    (shared, host)
}

/// Refreshes once, and checks that the message is there although the backlog is not done.
fn assert_news_comes_first(host: &mut Host<Slack>, text: &str) -> Receipt {
    let began = host.now();
    let receipt = host.refresh();
    let took = Duration::from_millis(host.now().millis().abs_diff(began.millis()));
    assert!(took < INTERVAL + Duration::from_secs(60), "{took:?}");
    assert!(!receipt.complete() && receipt.errors.is_empty() && receipt.deleted == 0);
    assert!(calls(&receipt, "replies") > 400, "the backlog gets the rest of the time");
    find(host, text);
    receipt
}

#[test]
fn with_forty_thousand_threads_a_new_message_shows_within_one_refresh() {
    let (news, mut host) = large_workspace();
    let estimates = host.refresh().time_left;
    let hours = estimates[..CHANNELS].iter().sum::<Duration>().as_secs() / 3600;
    assert_eq!(hours, 13, "40,000 threads at 50 a minute");
    news.borrow_mut().insert("C199".into(), "during the first sync".into());
    assert_news_comes_first(&mut host, "during the first sync");
    assert!(host.set_interval(100 * INTERVAL).refresh().complete());
    assert_eq!(host.documents().len(), 40_000 + 1);

    assert_eq!(host.set_interval(INTERVAL).reconcile().paused.len(), CHANNELS - 2);
    news.borrow_mut().insert("C198".into(), "during the reconcile".into());
    assert_news_comes_first(&mut host, "during the reconcile");
}

/// A thread a day for a hundred days, in pages of 40.
fn hundred_days() -> (Fake, Vec<String>) {
    let slack = Fake::new();
    slack.get().page_size = 40;
    let roots: Vec<String> = (1..=100).map(|days| slack.say(days * DAY, &format!("day {days}."))).collect();
    let replies = roots.iter().zip(1..).map(|(root, days)| slack.reply(root, days * DAY - 1, "yes")).collect();
    slack.add("C1", 70 * DAY + 9, json!({"subtype": "channel_join", "user": "U2"}));
    (slack, replies)
}

#[test]
fn a_backfill_in_single_steps_ends_as_an_unbroken_one_does() {
    let (slack, replies) = hundred_days();
    let mut host = slack.host(json!({}));
    host.set_interval(Duration::ZERO);
    for pass in ["first sync", "reconcile"] {
        slack.set(&replies[90], "text", pass);
        let mut receipt = host.reconcile();
        let mut steps = 0;
        while !receipt.complete() {
            steps += 1;
            let news = slack.say(1000 - steps, &format!("{pass} {steps}."));
            receipt = host.refresh();
            find(&host, &format!("{pass} {steps}."));
            assert!(calls(&receipt, "replies") <= 25 + 2 && steps < 10, "{receipt:?}");
            slack.delete(&news);
        }
        assert!(steps >= 3 && receipt.ignored["notice"] == 1, "{receipt:?}");
        host.refresh();
        assert_eq!(host.documents(), slack.synced().documents());
    }
}

#[test]
fn history_that_the_plan_hides_during_a_backfill_stays() {
    let (slack, _) = hundred_days();
    let mut host = slack.host(json!({}));
    host.set_interval(Duration::ZERO).refresh();
    let stored = texts(&host);
    slack.get().hidden_before = Some(ts(10 * DAY + 5));
    assert!(host.refresh().complete());
    assert_eq!(texts(&host), stored);
}

#[test]
fn the_estimate_counts_a_channels_age_and_the_pace_of_a_distributed_app() {
    for (page_size, minutes) in [(40, 1..3), (15, 90..130)] {
        let (slack, _) = hundred_days();
        slack.get().page_size = page_size;
        slack.get().channels[0]["created"] = (NOW - 101 * DAY).into();
        let first = slack.host(json!({})).refresh().time_left[0];
        assert!(minutes.contains(&(first.as_secs() / 60)), "{first:?}");
    }
}
