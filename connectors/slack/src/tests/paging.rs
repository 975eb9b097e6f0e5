//! Small pages, resuming, and what a refresh costs.

use serde_json::json;

use super::{fake::*, texts};

/// Messages `spacing` seconds apart. Every tenth has replies, and the oldest has more than a page of them.
fn busy(messages: i64, spacing: i64, page_size: usize) -> Fake {
    let slack = Fake::new();
    slack.get().page_size = page_size;
    for index in 1..=messages {
        let root = slack.say(index * spacing, &format!("message {index}"));
        let replies = if index == messages { 40 } else { i64::from(index % 10 == 0) };
        (1..=replies).for_each(|reply| drop(slack.reply(&root, index * spacing - reply, &format!("reply {reply}"))));
    }
    slack
}

#[test]
fn small_and_empty_pages_give_the_same_documents() {
    let expected = busy(120, 50 * 60, 999).synced();
    assert_eq!(texts(&expected).iter().map(|text| text.split('|').count()).sum::<usize>(), 120 + 11 + 40);
    for (page_size, stutters) in [(15, false), (15, true), (1, false)] {
        let slack = busy(120, 50 * 60, page_size);
        slack.get().stutters = stutters;
        assert_eq!(slack.synced().documents(), expected.documents());
    }
}

#[test]
fn a_refresh_with_nothing_new_costs_a_few_requests_whatever_the_history() {
    for (messages, spacing, history_calls, reply_calls) in
        [(12, 60, 1, 2), (600, 60, 3, 2), (600, HOUR, 3, 2), (600, 20 * DAY, 1, 0)]
    {
        let receipt = busy(messages, spacing, 15).synced().refresh();
        assert_eq!((calls(&receipt, "history"), calls(&receipt, "replies").min(2)), (history_calls, reply_calls));
        assert!(receipt.requests.len() <= 3 + 5 && receipt.delivered == 0 && receipt.complete(), "{receipt:?}");
    }
}

#[test]
fn one_new_message_rereads_neither_old_days_nor_unchanged_threads() {
    let slack = busy(600, 3 * HOUR, 15);
    let mut host = slack.synced();
    slack.say(0, "news");
    let receipt = host.refresh();
    assert_eq!((receipt.delivered, calls(&receipt, "history"), calls(&receipt, "replies")), (1, 4, 2));
}

#[test]
fn a_crash_at_any_checkpoint_resumes_at_that_day() {
    for spacing in [60, 5 * HOUR] {
        let slack = busy(100, spacing, 15);
        let expected = slack.synced().documents();
        for nth in 1.. {
            let mut host = slack.host(json!({}));
            if host.crash_after_checkpoint(nth).is_some() {
                assert!(nth > 7);
                break;
            }
            assert!(spacing == 60 || !host.documents().is_empty(), "it is searchable as it goes");
            assert!(!host.saved_text().contains("message "));
            let receipt = host.refresh();
            assert!(receipt.complete());
            let most = 8_usize.saturating_sub(nth) + 4;
            assert!(spacing == 60 || calls(&receipt, "history") <= most, "the rest, and the recent window");
            assert_eq!(host.documents(), expected);
        }
    }
}

#[test]
fn a_backlog_that_is_cut_off_leaves_no_gap() {
    let whole = busy(200, 5 * HOUR, 15);
    for nth in 1..10 {
        let slack = Fake::new();
        slack.get().page_size = 15;
        slack.get().messages = whole.get().messages.clone().into_iter().take(60).collect();
        let mut host = slack.synced();
        slack.get().messages = whole.get().messages.clone();
        assert!(host.crash_after_checkpoint(nth).is_none());
        assert!(host.refresh().complete());
        assert_eq!(host.documents(), whole.synced().documents());
    }
}

#[test]
fn an_expired_cursor_is_replaced_by_a_time() {
    let slack = busy(50, HOUR, 15);
    let expected = slack.synced().documents();
    slack.fail(|method, query| {
        (method.ends_with("history") && query.contains_key("cursor")).then(|| refusal("invalid_cursor"))
    });
    assert_eq!(slack.synced().documents(), expected);
}

#[test]
fn a_forced_refresh_delivers_everything_again() {
    let mut host = busy(50, HOUR, 15).synced();
    let receipt = host.force();
    assert_eq!((receipt.delivered, receipt.updated, receipt.deleted), (host.documents().len(), 0, 0));
    assert_eq!(host.reconcile().delivered, 0);
}
