//! A first sync or a reconcile gives way to news and to the user's other programs.

use std::{cell::Cell, time::Duration};

use autorag_sdk::{Timestamp, testing::advance_clock};

use super::*;

/// Counts an hourly quota down as GitHub does, and returns the least that was ever left of it.
fn ration(rig: &mut Rig, limit: u64, mut remaining: u64) -> Rc<Cell<u64>> {
    let (fake, lowest) = (rig.fake.clone(), Rc::new(Cell::new(remaining)));
    let (noted, mut reset) = (lowest.clone(), fake.borrow().now + 3600);
    rig.host.set_now(Timestamp::from_seconds(0)).serve(move |request| {
        let mut fake = fake.borrow_mut();
        let response = if request.url == format!("{BASE}/rate_limit") {
            fake.now += 60;
            advance_clock(Duration::from_secs(60));
            if fake.now >= reset {
                (remaining, reset) = (limit, fake.now + 3600);
            }
            fake.get(&format!("{BASE}/repos/acme/app"), None)
        } else {
            let response = fake.get(&request.url, header(request, "if-none-match"));
            remaining -= u64::from(response.status != 304);
            response
        };
        noted.set(noted.get().min(remaining));
        Ok(response
            .with_header("x-ratelimit-limit", limit.to_string())
            .with_header("x-ratelimit-remaining", remaining.to_string())
            .with_header("x-ratelimit-reset", reset.to_string()))
    });
    lowest
}

fn with_pulls(count: u64) -> Rig {
    let rig = Rig::new();
    (0..count).for_each(|_| _ = rig.fake().pull("Change", ""));
    rig.fake().pace = 1;
    rig
}

#[test]
fn a_first_sync_leaves_a_reserve_says_how_long_it_takes_and_lets_news_through() {
    let mut rig = with_pulls(1400);
    let lowest = ration(&mut rig, 1000, 1000);
    let first = rig.host.set_interval(Duration::from_secs(900)).refresh();
    assert_eq!((first.time_left[0].as_secs() / 3600, first.paused.len()), (2, 1));
    assert!((600..800).contains(&first.added), "{}", first.added);

    let number = rig.fake().issue("Urgent", "");
    assert_eq!(rig.host.refresh().paused.len(), 1);
    assert_eq!(rig.document(&format!("1-{number}")).title, "#1401 Urgent");

    assert!((0..12).any(|_| rig.host.refresh().complete()));
    assert_eq!(rig.ids().len(), 1401);
    assert!(lowest.get() >= 200, "{}", lowest.get());
}

#[test]
fn news_waits_for_the_reset_at_the_reserve_unless_there_is_none() {
    for (percent, first_wait) in [(20, Some(&Duration::from_secs(3601))), (0, None)] {
        let mut rig = Rig::with_history(3);
        rig.configure("reservePercent", json!(percent));
        rig.refresh();
        ration(&mut rig, 5000, 1000);
        assert_eq!(rig.refresh().throttles.first(), first_wait);
    }
}

#[test]
fn each_step_of_a_first_sync_or_a_reconcile_comes_after_the_news() {
    for start in [Host::force, Host::reconcile] {
        let mut rig = Rig::with_history(350);
        rig.configure("includeMarkdown", json!(true));
        (0..3).for_each(|number| rig.fake().write_file(&format!("{number}.md"), number.to_string()));
        rig.refresh();
        (1..=45).for_each(|number| rig.fake().remove_issue(number, 410));
        rig.host.set_now(Timestamp::from_seconds(0)).set_interval(Duration::ZERO);
        let (mut receipt, mut steps) = (start(&mut rig.host), 0);
        while !receipt.paused.is_empty() {
            steps += 1;
            assert!(steps < 20);
            rig.fake().comment(340, "bo", &format!("News {steps}"));
            receipt = rig.host.refresh();
            assert!(rig.document("1-340").text.ends_with(&format!("News {steps}")));
        }
        assert!(complete(receipt).paused.is_empty() && steps >= 4, "{steps}");
        rig.assert_up_to_date();
    }
}

#[test]
fn an_issue_that_the_list_lacks_is_asked_about_before_it_is_swept() {
    for status in [200, 422] {
        let mut rig = Rig::with_history(5);
        rig.refresh();
        rig.fake().remove_issue(4, 410);
        rig.intercept(move |fake, url| {
            if url.ends_with("/issues/2") && status != 200 {
                return Some(Ok(Response::new(status, "{}")));
            }
            let mut issues: Vec<Value> = fake.get(url, None).json().ok().filter(|_| url.contains("/issues?"))?;
            issues.retain(|issue| issue["number"] != 2);
            Some(Ok(Response::new(200, json!(issues).to_string())))
        });
        assert_eq!(rig.host.force().complete(), status == 200);
        assert_eq!(rig.ids(), ["1-1", "1-2", "1-3", "1-5"]);
    }
}

#[test]
fn a_refused_link_is_named_and_deletes_nothing() {
    let mut rig = Rig::new();
    rig.fake().pace = 0;
    (0..150).for_each(|_| _ = rig.fake().issue("Imported", ""));
    rig.refresh();
    rig.fail("after=", Response::new(422, "{}"));
    let receipt = rig.host.force();
    assert_eq!((errors(&receipt)[0].1, receipt.deleted), ("refused-cursor", 0));
}
