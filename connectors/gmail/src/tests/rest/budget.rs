use std::time::Duration;

use autorag_sdk::http::Response;

use super::{fake::Account, *};

/// It takes about 27 kB in an answer.
fn add_large(account: &mut Account, id: &str) {
    account.add(id, &["INBOX"]);
    account.message(id).raw.extend(padding().bytes());
}

#[test]
fn a_first_sync_is_spread_over_days_and_new_mail_goes_first() {
    for settings in [json!({"megabytesPerDay": 1}), json!({"megabytesPerDay": 1, "labelIds": ["INBOX"]})] {
        let (mut host, account) = start(settings);
        account.borrow_mut().page_size = 10;
        (0..100).for_each(|number| add_large(&mut account.borrow_mut(), &format!("m{number}")));
        let first = host.set_now(hour(0)).refresh();
        assert!((34..=38).contains(&first.added), "nine tenths of a megabyte, and those in flight: {}", first.added);
        assert_eq!(first.unread, [("daily-bytes".into(), 100 - first.added as u64)].into());
        assert_eq!(first.time_left[0], Duration::from_secs(2 * 86_400));

        assert_eq!(downloads(&host.set_now(hour(23)).refresh()), [""; 0]);
        let days = (1..).find(|day| host.set_now(hour(25 * day)).refresh().complete());
        assert_eq!((days, host.documents().len()), (Some(2), 100));
    }
}

#[test]
fn a_flood_of_new_mail_leaves_room_for_the_next() {
    let (mut host, account) = start(json!({"megabytesPerDay": 10}));
    whole(host.set_now(hour(0)).refresh());
    (0..400).for_each(|number| add_large(&mut account.borrow_mut(), &format!("m{number}")));
    let receipt = host.refresh();
    assert_eq!(receipt.unread, [("daily-bytes".into(), 400 - receipt.added as u64)].into());
    add_large(&mut account.borrow_mut(), "new");
    assert_eq!(downloads(&host.set_now(hour(1)).refresh()), ["new"]);
    whole(host.set_now(hour(26)).refresh());
    assert_eq!(host.documents().len(), 401);
}

#[test]
fn a_lock_is_named_and_respected_until_its_time() {
    let (mut host, account) = start(json!({}));
    account.borrow_mut().add("a", &[]);
    whole(host.set_now(hour(0)).refresh());
    account.borrow_mut().add("b", &[]);
    let message = format!("User-rate limit exceeded.  Retry after {}", hour(3));
    let body = json!({"error": {"code": 429, "message": message, "errors": [{"reason": "rateLimitExceeded"}]}});
    account.borrow_mut().intercept =
        Box::new(move |target| target.contains("raw").then(|| Ok(Response::new(429, body.to_string()))));
    let receipt = host.refresh();
    assert_eq!((failure(&receipt), downloads(&receipt).len(), receipt.throttles.len()), ("locked", 1, 0));
    assert_eq!(receipt.time_left, [Duration::from_secs(3 * 3600)]);

    let receipt = host.set_now(hour(2)).refresh();
    assert_eq!((failure(&receipt), receipt.requests.len()), ("locked", 0));
    account.borrow_mut().intercept = Box::new(|_| None);
    assert_eq!(whole(host.set_now(hour(3)).refresh()).added, 1);
}

#[test]
fn a_first_sync_and_a_reconcile_pause_for_new_mail() {
    let (mut host, account) = start(json!({}));
    account.borrow_mut().page_size = 160;
    (0..500).for_each(|number| account.borrow_mut().add(&format!("m{number}"), &["INBOX"]));
    host.set_now(hour(0)).set_interval(Duration::ZERO);
    let mut news = 0;
    for begin in [Host::refresh, Host::reconcile] {
        let (mut receipt, before) = (begin(&mut host), news);
        while !receipt.paused.is_empty() {
            assert!(receipt.unread.is_empty() && receipt.delivered <= 101 && news < 20);
            news += 1;
            account.borrow_mut().add(&format!("new{news}"), &["INBOX"]);
            receipt = host.refresh();
            assert_eq!(downloads(&receipt)[0], format!("new{news}"));
        }
        assert!(whole(receipt).deleted == 0 && news > before);
        assert_eq!(host.documents().len(), 500 + news);
    }
}
