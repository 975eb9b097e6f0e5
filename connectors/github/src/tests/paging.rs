//! Long lists, lists that move, and syncs that are cut off.

use super::*;

#[test]
fn a_crash_at_any_checkpoint_resumes_without_starting_over() {
    let whole = Rig::with_history(230).refresh().requests.len();
    for nth in 1.. {
        let mut rig = Rig::with_history(230);
        rig.fake().write_file("README.md", "Hello");
        rig.configure("includeMarkdown", json!(true));
        if rig.host.crash_after_checkpoint(nth).is_some() {
            assert!(nth > 8);
            break;
        }
        let before = rig.ids().len();
        let resumed = rig.refresh();
        assert!(before < 200 || resumed.requests.len() < whole + 30, "{nth}: {}", resumed.requests.len());
        assert!(before == 231 || resumed.delivered == 231 - before, "{nth}");
        rig.assert_up_to_date();
    }
}

#[test]
fn a_refresh_reconcile_or_full_sync_that_is_cut_off_at_any_request_goes_on_later() {
    for run in [Host::refresh, Host::reconcile, Host::force] {
        for nth in 1.. {
            let mut rig = Rig::with_history(105);
            let comment = rig.fake().comment(2, "bo", "Before.");
            rig.refresh();
            rig.fake().edit_comment(comment, "After.");
            rig.fake().review_comment(10, "bo", "More.", json!({}));
            rig.fake().remove_issue(104, 410);
            let mut requests = 0;
            rig.intercept(move |_, _| {
                requests += 1;
                (requests >= nth).then(|| Err(autorag_sdk::Error::new(ErrorKind::Unavailable, "connection refused")))
            });
            let receipt = run(&mut rig.host);
            if receipt.requests.len() < nth {
                break;
            }
            assert!(!receipt.complete());
            rig.heal();
            rig.refresh();
            rig.assert_up_to_date();
        }
    }
}

#[test]
fn an_edit_during_the_sync_lets_no_issue_slip_between_pages() {
    let mut rig = Rig::with_history(250);
    let mut pages = 0;
    rig.intercept(move |fake, url| {
        if url.contains("/issues?") {
            pages += 1;
            fake.comment(pages * 10, "bo", "Meanwhile.");
        }
        None
    });
    assert_eq!(rig.refresh().added, 250);
    rig.heal();
    rig.refresh();
    rig.assert_up_to_date();
}

#[test]
fn hundreds_of_issues_of_one_second_are_read_by_their_links() {
    let mut rig = Rig::new();
    rig.fake().pace = 0;
    (0..450).for_each(|_| _ = rig.fake().issue("Imported", ""));
    let receipt = rig.refresh();
    assert_eq!(receipt.added, 450);
    assert!(receipt.requests.iter().any(|request| request.url.contains("/repositories/1/issues?")));
}

#[test]
fn a_list_that_grows_past_a_full_page_is_not_hidden_by_its_etag() {
    let mut rig = Rig::new();
    rig.fake().pace = 0;
    rig.fake().issue("Busy", "");
    let first = rig.fake().comment(1, "bo", "Early.");
    (0..100).for_each(|_| _ = rig.fake().comment(1, "bo", "+1"));
    rig.fake().comment_mut(first)["updated_at"] = json!("2025-01-01T00:00:00Z");
    (0..3).for_each(|_| _ = rig.refresh());
    rig.fake().pace = 1;
    rig.fake().edit_comment(first, "Edited.");
    assert_eq!(rig.refresh().updated, 1);
}

#[test]
fn an_empty_page_with_a_link_is_not_the_end() {
    let mut rig = Rig::with_history(12);
    rig.fake().pace = 0;
    rig.intercept(|_, url| {
        let empty = Response::new(200, "[]").with_header("link", format!("<{url}&more=1>; rel=\"next\""));
        (url.contains("per_page") && !url.contains("more=1")).then_some(Ok(empty))
    });
    assert_eq!(rig.refresh().added, 12);
    rig.assert_up_to_date();
}

#[test]
fn a_server_that_ignores_since_or_sort_is_still_read_whole() {
    for ignored in ["since=", "direction=asc"] {
        let mut rig = Rig::with_history(130);
        rig.intercept(move |fake, url| {
            let instead = if ignored == "since=" { "unknown=" } else { "direction=desc" };
            Some(Ok(fake.get(&url.replace(ignored, instead), None)))
        });
        rig.refresh();
        rig.fake().comment(1, "bo", "New.");
        assert_eq!(rig.refresh().delivered, 1);
        rig.assert_up_to_date();
    }
}

#[test]
fn a_link_to_another_server_or_in_a_circle_is_not_followed() {
    for (link, reason) in [("https://elsewhere.test/issues?", "foreign-link"), ("/api/v3/issues?", "not-the-api")] {
        let mut rig = Rig::new();
        rig.fail("/issues?", Response::new(200, "[]").with_header("link", format!("<{link}>; rel=\"next\"")));
        let receipt = rig.host.refresh();
        assert_eq!(errors(&receipt), [(ErrorKind::InvalidData, reason)]);
        assert!(receipt.requests.iter().all(|request| request.url.starts_with(BASE)));
    }
}

#[test]
fn comments_beyond_the_memory_bound_are_fetched_with_their_issue() {
    let mut rig = Rig::new();
    rig.fake().pull("Huge", "");
    for index in 0..120 {
        rig.fake().review_comment(1, "bo", &format!("{index} {}", "x".repeat(10_000)), json!({}));
    }
    assert!(rig.refresh().requests.iter().any(|request| request.url.contains("/pulls/1/comments")));
    assert_eq!(rig.document("1-1").text.matches("bo (").count(), 120);
}

#[test]
fn max_pages_is_reported_and_each_refresh_goes_on() {
    let mut rig = Rig::with_history(250);
    rig.configure("maxPages", json!(1));
    for _ in 0..2 {
        let receipt = rig.host.refresh();
        assert_eq!(unread(&receipt), [("max-pages", 1)]);
        assert!(receipt.added > 90);
    }
    rig.refresh();
    rig.configure("maxPages", Value::Null);
    rig.assert_up_to_date();
}
