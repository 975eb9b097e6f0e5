//! How edits and deletions show, and what looking for them costs.

use super::*;

#[test]
fn a_refresh_with_nothing_new_is_five_conditional_requests_whatever_the_history() {
    for count in [10, 450] {
        let mut rig = Rig::with_history(count);
        rig.fake().now += 3600;
        rig.refresh();
        let second = rig.refresh();
        assert_eq!((second.requests.len(), second.delivered), (5, 0));

        let third = rig.refresh();
        assert_eq!((third.requests.len(), third.delivered), (5, 0));
        for request in &third.requests {
            assert_eq!(rig.fake().get(&request.url, header(request, "if-none-match")).status, 304, "{}", request.url);
        }
    }
}

#[test]
fn a_first_sync_and_a_reconcile_read_comments_by_the_hundred() {
    let mut rig = Rig::with_history(450);
    // The repository, the newest issues, 5 pages of issues, 10 of comments, 1 of review comments, and the reviews.
    assert_eq!(rig.refresh().requests.len(), 18 + 45);
    rig.assert_up_to_date();
    let reconcile = rig.reconcile();
    assert_eq!((reconcile.requests.len(), reconcile.delivered), (21 + 45, 0));
    assert_eq!(rig.host.force().delivered, 450);
}

#[test]
fn text_that_is_added_to_a_bare_approval_shows_at_the_next_reconcile() {
    let mut rig = Rig::with_history(10);
    let review = rig.fake().review(10, "bo", "APPROVED", "");
    rig.refresh();
    rig.fake().edit_comment(review, "With one reservation.");
    rig.reconcile();
    assert!(rig.document("1-10").text.contains("With one reservation."));
}

#[test]
fn new_and_edited_things_show_at_the_next_refresh_however_old_their_issue() {
    let mut rig = Rig::with_history(150);
    let comment = rig.fake().comment(2, "bo", "First wording.");
    let on_diff = rig.fake().review_comment(20, "bo", "First nit.", json!({}));
    rig.fake().issue("Later", "");
    rig.refresh();

    let mut fake = rig.fake();
    fake.edit(1, json!({"title": "Renamed", "state": "closed"}));
    fake.edit_comment(comment, "Second wording.");
    fake.comment(3, "bo", "Late reply.");
    fake.review(10, "bo", "APPROVED", "Ship it.");
    fake.edit_comment(on_diff, "Second nit.");
    fake.pull("New", "");
    drop(fake);
    let receipt = rig.refresh();
    assert_eq!((receipt.added, receipt.updated, receipt.delivered), (1, 5, 6));
    assert!(rig.document("1-2").text.ends_with("bo: Second wording."));
    assert!(rig.document("1-20").text.ends_with("Second nit."));
    rig.assert_up_to_date();
}

#[test]
fn an_edit_within_the_same_second_shows_whether_or_not_since_includes_it() {
    for since_is_exclusive in [false, true] {
        let mut rig = Rig::new();
        (rig.fake().pace, rig.fake().since_is_exclusive) = (0, since_is_exclusive);
        rig.fake().issue("One", "");
        let comment = rig.fake().comment(1, "bo", "Before.");
        rig.fake().now += 3600;
        rig.refresh();

        rig.fake().now -= 3600;
        rig.fake().edit_comment(comment, "After.");
        rig.refresh();
        assert_eq!(rig.document("1-1").text, "One\n\nbo: After.");
    }
}

#[test]
fn a_write_that_reaches_the_list_late_is_not_passed_over() {
    let mut rig = Rig::with_history(150);
    rig.refresh();
    rig.fake().now -= 800;
    rig.fake().edit(1, json!({"title": "Slow to show"}));
    rig.fake().now += 200;
    assert_eq!(rig.refresh().updated, 1);
}

#[test]
fn deletions_among_the_newest_issues_show_at_once_and_the_rest_at_a_reconcile() {
    let mut rig = Rig::with_history(150);
    let comments = [2, 141].map(|number| rig.fake().comment(number, "bo", "A secret."));
    let on_diff = rig.fake().review_comment(20, "bo", "Nit secret.", json!({}));
    let review = rig.fake().review(30, "bo", "COMMENTED", "Review secret.");
    rig.fake().add_repository_with_issue("acme/other");
    rig.refresh();

    let mut fake = rig.fake();
    comments.into_iter().chain([on_diff]).for_each(|id| fake.delete_comment(id));
    fake.edit_comment(review, "Redacted.");
    for (number, status) in [(5, 410), (6, 301), (145, 410), (146, 301)] {
        fake.remove_issue(number, status);
    }
    drop(fake);
    let (refresh, reconcile) = (rig.refresh(), rig.reconcile());
    assert_eq!((refresh.deleted, refresh.updated), (2, 1));
    assert_eq!((reconcile.deleted, reconcile.updated), (2, 3));
    assert!(rig.host.documents().iter().all(|document| !document.text.contains("secret")));
    rig.assert_up_to_date();
}

#[test]
fn an_issue_that_answers_404_is_kept_and_reported_until_forced() {
    let mut rig = Rig::with_history(3);
    rig.refresh();
    rig.fake().remove_issue(2, 404);
    for receipt in [rig.host.refresh(), rig.host.refresh(), rig.host.reconcile()] {
        assert_eq!((unread(&receipt), receipt.deleted), (vec![("hidden", 1)], 0));
    }
    assert_eq!(complete(rig.host.force()).deleted, 1);
}

#[test]
fn a_review_comment_edited_long_after_its_pull_request_is_never_lost() {
    let mut rig = Rig::new();
    rig.fake().pull("Old", "");
    let comment = rig.fake().review_comment(1, "bo", "Early.", json!({}));
    for _ in 0..120 {
        let number = rig.fake().pull("Busy", "");
        rig.fake().review_comment(number, "bo", "One.", json!({}));
        rig.fake().review_comment(number, "bo", "Two.", json!({}));
    }
    rig.fake().edit_comment(comment, "Late.");
    rig.refresh();
    assert_eq!(rig.document("1-1").text, "Old\n\nbo (src/main.rs): Late.");
    assert_eq!(rig.reconcile().delivered, 0);
}

#[test]
fn random_histories_end_as_a_fresh_sync_would() {
    for seed in 1..=20u64 {
        let mut state = seed;
        let mut random = move |below: u64| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            (state >> 33) % below
        };
        let mut rig = Rig::with_history(10);
        let (mut count, mut comments) = (10, Vec::new());
        for step in 0..80 {
            rig.fake().pace = [0, 1, 200, 4000][random(4) as usize];
            let (number, text) = (1 + random(count), format!("Step {step}"));
            let is_pull = rig.fake().app().issues[&number].get("pull_request").is_some();
            match random(9) {
                0 => count = rig.fake().issue(&text, ""),
                1 => count = rig.fake().pull(&text, ""),
                2 => rig.fake().edit(number, json!({"body": text})),
                3 | 4 if is_pull => comments.push(rig.fake().review_comment(number, "bo", &text, json!({}))),
                3..=5 => comments.push(rig.fake().comment(number, "bo", &text)),
                6 if !comments.is_empty() => {
                    rig.fake().edit_comment(comments[random(comments.len() as u64) as usize], &text)
                }
                7 => _ = rig.host.crash_after_checkpoint(1 + random(5) as usize),
                _ => {
                    rig.refresh();
                    rig.assert_up_to_date();
                }
            }
        }
    }
}
