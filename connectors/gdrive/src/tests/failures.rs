//! No failure deletes a document or goes uncounted.

use autorag_sdk::{Error, ErrorKind};

use super::*;

#[test]
fn a_file_that_drive_refuses_is_counted_at_every_refresh_and_asked_for_once() {
    for (cause, reason) in [("exportSizeLimitExceeded", "export-too-large"), ("cannotExportFile", "not-downloadable")] {
        let mut rig = Rig::new(json!({}));
        rig.refuse("/b/export", 403, cause);
        assert_eq!((rig.refresh().ignored[reason], rig.ids().as_str()), (1, "a c d"));
        rig.fake().set("b", "version", json!("2"));
        let receipt = rig.host.refresh();
        assert_eq!((receipt.ignored[reason], downloads(&receipt)), (1, 0));
        rig.heal();
        rig.fake().write("b", "shorter");
        assert_eq!(rig.refresh().added, 1);
        assert_explained(reason);
    }
}

#[test]
fn a_failed_download_keeps_the_old_text_and_is_tried_again() {
    for (status, reason) in [(500, "http-500"), (403, "http-403"), (404, "http-404")] {
        let mut rig = Rig::synced(json!({}));
        rig.fake().write("b", "new");
        rig.fake().write("c", "new");
        rig.refuse("/b/export", status, "other");
        let receipt = rig.host.refresh();
        assert_eq!((receipt.unread[reason], receipt.updated, rig.document("b").text.as_str()), (1, 1, "text of b"));
        rig.heal();
        assert_eq!(rig.refresh().updated, 1);
    }
}

#[test]
fn an_outage_stops_the_sync_and_bad_files_do_not_block_the_next() {
    let mut rig = Rig::new(json!({}));
    (0..15).for_each(|number| rig.fake().add(&format!("bad{number}"), ROOT, DOC));
    rig.refuse("/bad", 500, "internalError");
    assert_eq!(rig.host.refresh().errors[0].kind, ErrorKind::Unavailable);
    assert_eq!((rig.host.refresh().unread["http-500"], rig.ids().as_str()), (15, "a b c d"));
}

#[test]
fn a_failure_of_any_one_request_deletes_nothing_and_heals() {
    let failures = [
        Ok(refusal(401, "authError")),
        Ok(refusal(403, "insufficientPermissions")),
        Ok(refusal(403, "other")),
        Ok(refusal(500, "backendError")),
        Err(Error::new(ErrorKind::Unavailable, "reset")),
    ];
    for config in [json!({}), json!({"folderId": "Work"})] {
        let requests = Rig::new(config.clone()).refresh().requests.len();
        for (failure, nth) in failures.iter().flat_map(|it| (0..requests).map(move |nth| (it.clone(), nth))) {
            let (mut rig, mut count) = (Rig::synced(config.clone()), 0..);
            rig.meddle(move |_| (count.next() == Some(nth)).then(|| failure.clone()));
            let receipt = rig.host.force();
            assert!(!receipt.complete() && receipt.deleted == 0, "{}", receipt.requests[nth].url);
            rig.refresh();
            rig.assert_current();
        }
    }
}

#[test]
fn answers_that_are_not_drives_delete_nothing() {
    let endless = r#"{"files": [], "changes": [], "nextPageToken": "0"}"#;
    for part in ["/files/root", "/files?", "/changes?", "/startPageToken"] {
        for body in ["<html>", "{}", endless] {
            let mut rig = Rig::synced(json!({}));
            rig.meddle(move |url| url.contains(part).then(|| Ok(Response::new(200, body))));
            let receipt = rig.host.force();
            assert_eq!(
                (receipt.errors[0].reason.as_deref(), receipt.deleted),
                (Some("not-google"), 0),
                "{part} {body}"
            );
        }
    }
    let mut rig = Rig::synced(json!({}));
    rig.refuse("", 404, "notFound");
    assert_eq!(rig.host.refresh().errors[0].reason.as_deref(), Some("not-google"));
    autorag_google::REASONS.into_iter().for_each(assert_explained);
}

#[test]
fn a_listing_with_gaps_sweeps_nothing_until_a_whole_one() {
    let spoil: [fn(&mut Fake); 2] =
        [|fake| fake.incomplete = true, |fake| fake.files.get_mut("a").unwrap()["name"] = json!(7)];
    for spoil in spoil {
        let mut rig = Rig::synced(json!({}));
        rig.fake().files.remove("d");
        spoil(&mut rig.fake());
        let receipt = rig.host.reconcile();
        assert_eq!((receipt.unread["incomplete-listing"], receipt.deleted), (1, 0));
        rig.fake().incomplete = false;
        rig.fake().set("a", "name", json!("a"));
        assert_eq!(rig.refresh().deleted, 1);
    }
}

#[test]
fn a_rate_limit_that_comes_as_403_is_waited_out() {
    let (mut rig, mut refusals) = (Rig::new(json!({})), 0..2);
    rig.meddle(move |url| {
        url.contains("/export").then(|| refusals.next()).flatten().map(|_| Ok(refusal(403, "userRateLimitExceeded")))
    });
    assert_eq!((rig.refresh().throttles.len(), rig.ids().as_str()), (2, "a b c d"));
}

#[test]
fn a_page_token_that_ran_out_restarts_the_listing() {
    let (mut rig, mut refusals) = (Rig::new(json!({})), 0..1);
    assert!(rig.host.crash_after_checkpoint(3).is_none());
    rig.meddle(move |url| {
        url.contains("pageToken=3").then(|| refusals.next()).flatten().map(|_| Ok(refusal(400, "invalid")))
    });
    rig.refresh();
    rig.assert_current();
}

#[test]
fn a_page_token_that_is_always_refused_is_named_and_deletes_nothing() {
    let mut rig = Rig::synced(json!({}));
    rig.refuse("pageToken=empty", 400, "invalid");
    for receipt in [rig.host.reconcile(), rig.host.refresh()] {
        assert_eq!((receipt.errors[0].reason.as_deref(), receipt.deleted), (Some("refused-cursor"), 0));
    }
}
