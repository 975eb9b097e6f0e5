//! No failure deletes a document or passes for success.

use std::time::Duration;

use super::*;

fn says(status: u16, message: &str) -> Response {
    Response::new(status, json!({"message": message}).to_string())
}

fn bad_answers() -> Vec<(Response, ErrorKind, &'static str)> {
    let spent = says(403, "API rate limit exceeded").with_header("x-ratelimit-remaining", "0");
    vec![
        (says(401, "Bad credentials"), ErrorKind::Auth, "bad-token"),
        (says(403, "Resource not accessible by personal access token"), ErrorKind::Permission, "no-permission"),
        (says(403, "SAML enforcement").with_header("x-github-sso", "required"), ErrorKind::Permission, "sso"),
        (spent, ErrorKind::RateLimited, "rate-limit"),
        (says(404, "Not Found"), ErrorKind::NotFound, "not-visible"),
        (says(422, "Validation Failed"), ErrorKind::Other, "http-422"),
        (says(429, "Slow down").with_header("retry-after", "9000"), ErrorKind::RateLimited, "rate-limit"),
        (says(500, "Oops"), ErrorKind::Unavailable, "http-500"),
        (Response::new(502, "<html>Unicorn!</html>"), ErrorKind::Unavailable, "http-502"),
        (Response::new(200, "<html>Sign in</html>"), ErrorKind::InvalidData, "not-the-api"),
        (Response::new(200, "[{\"number\": 1, \"ti"), ErrorKind::InvalidData, "not-the-api"),
    ]
}

#[test]
fn each_bad_answer_has_its_diagnosis_and_other_repositories_finish() {
    for (answer, kind, reason) in bad_answers() {
        let mut rig = Rig::with_history(2);
        rig.refresh();
        rig.fake().add_repository_with_issue("acme/other");
        rig.configure("repos", json!(["acme/app", "acme/other"]));
        rig.fail("acme/app/", answer.clone());
        let receipt = rig.host.force();
        assert_eq!(errors(&receipt), [(kind, reason)]);
        assert_eq!(rig.ids(), ["1-1", "1-2", "2-1"]);

        // Listing the partitions is what `health` does.
        rig.fail("/repos/", answer);
        assert_eq!(errors(&rig.host.refresh()), [(kind, reason)]);
    }
}

#[test]
fn no_bad_answer_at_any_endpoint_loses_anything() {
    let endpoints = ["/issues?", "/issues/2?", "/2/comments", "/10/comments", "/10/reviews", "/trees/", "/blobs/"];
    for endpoint in endpoints {
        for (answer, ..) in bad_answers() {
            let mut rig = Rig::with_history(10);
            rig.configure("includeMarkdown", json!(true));
            rig.fake().write_file("README.md", "One");
            let comment = rig.fake().comment(2, "bo", "Before.");
            rig.fake().issue("Later", "");
            rig.refresh();
            let before = rig.host.documents();

            rig.fake().edit_comment(comment, "After.");
            rig.fake().review_comment(10, "bo", "More.", json!({}));
            rig.fake().write_file("README.md", "Two");
            let status = answer.status;
            rig.intercept(move |_, url| format!("{url}?").contains(endpoint).then(|| Ok(answer.clone())));
            let receipts = [rig.host.refresh(), rig.host.refresh()];
            assert!(receipts.iter().all(|receipt| !receipt.complete()), "{endpoint} {status}");
            rig.host.force();
            let after = rig.host.documents();
            assert_eq!(after.len(), before.len(), "{endpoint} {status}");
            let paragraphs = |document: &Document| document.text.split("\n\n").count();
            assert!(before.iter().zip(&after).all(|(old, new)| paragraphs(old) <= paragraphs(new)));

            rig.heal();
            rig.refresh();
            rig.assert_up_to_date();
        }
    }
}

#[test]
fn without_the_repository_wide_lists_a_walk_is_complete_and_a_refresh_says_what_it_missed() {
    let mut rig = Rig::with_history(10);
    let comment = rig.fake().comment(2, "bo", "Before.");
    rig.fail("s/comments", says(404, "Not Found"));
    rig.refresh();
    rig.fake().edit_comment(comment, "After.");
    rig.fake().comment(3, "bo", "New.");
    let receipt = rig.host.refresh();
    assert_eq!((unread(&receipt), receipt.updated), (vec![("comment-list", 2)], 1));
    assert_eq!(rig.reconcile().updated, 1);
    rig.assert_up_to_date();
}

#[test]
fn a_list_of_comments_that_times_out_is_reported_and_worked_around() {
    let mut rig = Rig::with_history(10);
    rig.fail("/issues/comments", Response::new(504, "<html>"));
    assert_eq!(unread(&rig.host.refresh()), [("comment-list", 1)]);
    rig.assert_up_to_date();
}

#[test]
fn a_new_pull_request_whose_reviews_fail_is_indexed_without_them_until_they_can_be_read() {
    let mut rig = Rig::with_history(12);
    rig.fail("/10/reviews", says(502, "Server Error"));
    let receipt = rig.host.refresh();
    assert_eq!((unread(&receipt), receipt.added), (vec![("discussion", 1)], 12));
    assert_eq!(rig.document("1-10").text, "Change 10\n\nA patch.\n\nbo: Seen 10");
    rig.heal();
    assert_eq!(rig.refresh().updated, 1);
    assert!(rig.document("1-10").text.contains("cy (approved)"));
}

#[test]
fn an_outage_stops_the_sync_after_three_items() {
    let mut rig = Rig::new();
    (0..20).for_each(|_| _ = rig.fake().pull("Change", ""));
    rig.fail("/reviews", says(503, "Unavailable"));
    let receipt = rig.host.refresh();
    assert_eq!(errors(&receipt), [(ErrorKind::Unavailable, "http-503")]);
    assert_eq!(receipt.requests.iter().filter(|request| request.url.contains("/reviews")).count(), 3);
    rig.heal();
    rig.refresh();
    assert_eq!(rig.ids().len(), 20);
}

#[test]
fn an_unreadable_issue_or_comment_costs_only_itself_and_is_reported_until_mended() {
    let mut rig = Rig::with_history(5);
    let comment = rig.fake().comment(3, "bo", "Fine.");
    rig.refresh();
    rig.fake().edit(2, json!({"title": 7}));
    rig.fake().edit_comment(comment, "");
    rig.fake().comment_mut(comment)["body"] = json!({});
    rig.fake().issue("New", "");
    for receipt in [rig.host.refresh(), rig.host.refresh(), rig.host.force()] {
        assert_eq!((unread(&receipt), receipt.deleted), (vec![("malformed", 2)], 0));
    }
    assert_eq!(rig.ids().len(), 6);
    assert!(rig.document("1-3").text.ends_with("Fine."));
}

#[test]
fn a_secondary_limit_is_waited_out_with_growing_pauses() {
    let limited = says(403, "You have exceeded a secondary rate limit.");
    let mut rig = Rig::with_history(1);
    let (answer, mut left) = (limited.clone(), 2);
    rig.intercept(move |_, _| {
        left -= 1;
        (left >= 0).then(|| Ok(answer.clone()))
    });
    assert_eq!(rig.refresh().throttles, [60, 120].map(Duration::from_secs));

    rig.fail("/issues", limited);
    assert_eq!(errors(&rig.host.refresh()), [(ErrorKind::RateLimited, "rate-limit")]);
}
