use autorag_sdk::{Error, ErrorKind, http::Response};

use super::{fake::refusal, *};

#[test]
fn no_failure_of_any_request_deletes_or_passes_for_complete() {
    let faults = [
        Ok(refusal(401, "authError")),
        Ok(refusal(403, "insufficientPermissions")),
        Ok(refusal(503, "backendError")),
        Ok(Response::new(200, "<html>Sign in to the Wi-Fi")),
        Ok(Response::new(200, "{}")),
        Err(Error::new(ErrorKind::Unavailable, "reset")),
    ];
    for fault in faults {
        for nth in 0.. {
            let (mut host, account) = start(json!({}));
            ["a", "b", "c", "d"].iter().for_each(|id| account.borrow_mut().add(id, &["INBOX"]));
            whole(host.refresh());
            let (before, fault, mut count) = (host.documents(), fault.clone(), 0..);
            account.borrow_mut().intercept = Box::new(move |_| (count.next() == Some(nth)).then(|| fault.clone()));
            let receipt = host.force();
            if receipt.requests.len() <= nth {
                assert!(nth > 15);
                break;
            }
            assert!(!receipt.complete() && host.documents() == before, "{}", receipt.requests[nth].url);
            whole(host.refresh());
            assert!(host.documents() == before);
        }
    }
}

#[test]
fn the_plan_proves_the_account() {
    for (response, kind, reason) in [
        (refusal(401, "authError"), ErrorKind::Auth, "bad-token"),
        (refusal(403, "accessNotConfigured"), ErrorKind::NotConfigured, "api-disabled"),
        (refusal(400, "failedPrecondition"), ErrorKind::NotConfigured, "no-mailbox"),
        (Response::new(404, "Not Found"), ErrorKind::NotFound, "not-google"),
    ] {
        let (mut host, account) = start(json!({}));
        account.borrow_mut().intercept = Box::new(move |_| Some(Ok(response.clone())));
        let receipt = host.refresh();
        assert_eq!((failure(&receipt), receipt.errors[0].kind, receipt.requests.len()), (reason, kind, 1));
    }
    assert_eq!(failure(&start(json!({"labelIds": ["Wrok"]})).0.refresh()), "no-label");
}

#[test]
fn a_bad_message_costs_only_itself_and_is_asked_for_again() {
    let (mut host, account) = start(json!({}));
    ["a", "faulty", "garbled", "empty", "vanished", "z"].iter().for_each(|id| account.borrow_mut().add(id, &[]));
    account.borrow_mut().message("empty").raw.clear();
    account.borrow_mut().intercept = Box::new(|target| match target.split('?').next()? {
        "messages/faulty" => Some(Ok(refusal(500, "backendError"))),
        "messages/garbled" => Some(Ok(Response::new(200, r#"{"id": "garbled", "raw": "*"}"#))),
        "messages/vanished" => Some(Ok(refusal(404, "notFound"))),
        _ => None,
    });
    for _ in 0..2 {
        let receipt = host.refresh();
        assert_eq!(receipt.unread, [("not-delivered".into(), 2)].into());
        assert_eq!(receipt.ignored, [("broken".into(), 1)].into());
        assert_eq!(titles(&host), ["a", "z"]);
    }
    account.borrow_mut().intercept = Box::new(|_| None);
    account.borrow_mut().delete("empty");
    assert_eq!(downloads(&whole(host.refresh())), ["garbled", "faulty"]);
}

#[test]
fn an_outage_stops_the_sync() {
    let (mut host, account) = start(json!({}));
    (0..40).for_each(|number| account.borrow_mut().add(&format!("m{number}"), &[]));
    account.borrow_mut().intercept =
        Box::new(|target| target.contains("raw").then(|| Ok(refusal(503, "backendError"))));
    let receipt = host.refresh();
    assert_eq!(failure(&receipt), "http-503");
    assert!(downloads(&receipt).len() < 15);
}

#[test]
fn a_quota_that_arrives_as_403_is_waited_out() {
    let (mut host, account) = start(json!({}));
    account.borrow_mut().add("a", &[]);
    let mut refusals = 0..3;
    account.borrow_mut().intercept = Box::new(move |target| {
        (target.contains("raw") && refusals.next().is_some()).then(|| Ok(refusal(403, "userRateLimitExceeded")))
    });
    assert_eq!(whole(host.refresh()).throttles.len(), 3);
    assert_eq!(titles(&host), ["a"]);
}

#[test]
fn an_expired_page_token_starts_the_listing_again() {
    let (mut host, account) = start(json!({"maxPages": 1}));
    (1..=5).for_each(|number| account.borrow_mut().add(&format!("m{number}"), &[]));
    host.refresh();
    let mut refusals = 0..1;
    account.borrow_mut().intercept = Box::new(move |target| {
        (target.contains("pageToken") && refusals.next().is_some()).then(|| Ok(refusal(400, "invalidArgument")))
    });
    assert_eq!(downloads(&whole(host.set_config(json!({"baseUrl": BASE_URL})).refresh())), ["m2", "m1"]);
    assert_eq!(titles(&host).len(), 5);
}

#[test]
fn a_token_of_another_account_deletes_nothing() {
    let (mut host, account) = start(json!({}));
    account.borrow_mut().add("a", &[]);
    whole(host.refresh());
    account.borrow_mut().address = "joon@example.org".into();
    account.borrow_mut().messages.clear();
    account.borrow_mut().add("b", &[]);
    assert_eq!(host.refresh().orphaned, ["rest:mira+1@example.org"]);
    assert_eq!(titles(&host), ["a", "b"]);
}

#[test]
fn a_page_token_that_is_always_refused_is_named_and_deletes_nothing() {
    let (mut host, account) = start(json!({}));
    (1..=5).for_each(|number| account.borrow_mut().add(&format!("m{number}"), &[]));
    whole(host.refresh());
    account.borrow_mut().intercept =
        Box::new(|target| target.contains("pageToken").then(|| Ok(refusal(400, "invalidArgument"))));
    for receipt in [host.reconcile(), host.refresh()] {
        assert_eq!((receipt.errors[0].reason.as_deref(), receipt.deleted), (Some("refused-cursor"), 0));
    }
}
