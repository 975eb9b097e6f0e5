//! No failure deletes a document or leaves the receipt complete.

use autorag_sdk::{Error, ErrorKind, Result, http::Response};
use serde_json::Value;

use super::{fake::*, *};

fn faults() -> Vec<(Result<Response>, ErrorKind, Option<&'static str>)> {
    let page = "<html><body>Sign in to the network</body></html>";
    vec![
        (Ok(error(401, "unauthorized")), ErrorKind::Auth, Some("bad-token")),
        (Ok(error(403, "restricted_resource")), ErrorKind::Permission, Some("restricted")),
        (Ok(Response::new(404, page)), ErrorKind::NotFound, Some("http-404")),
        (Ok(error(429, "rate_limited")), ErrorKind::RateLimited, Some("http-429")),
        (Ok(error(529, "service_overload")), ErrorKind::RateLimited, Some("http-529")),
        (Ok(error(500, "internal_server_error")), ErrorKind::Unavailable, Some("http-500")),
        (Ok(Response::new(502, page)), ErrorKind::Unavailable, Some("http-502")),
        (Ok(Response::new(200, page)), ErrorKind::InvalidData, Some("not-notion")),
        (Ok(Response::new(200, "{}")), ErrorKind::InvalidData, Some("not-notion")),
        (Err(Error::new(ErrorKind::Unavailable, "connection reset")), ErrorKind::Unavailable, None),
    ]
}

#[test]
fn a_failing_service_gives_the_right_kind_and_reason() {
    for (answer, kind, reason) in faults() {
        let fake = Fake::sample();
        let mut host = fake.synced();
        fake.get().fault = Some(Box::new(move |_| Some(answer.clone())));
        let receipt = host.force();
        assert_eq!((receipt.errors[0].kind, receipt.errors[0].reason.as_deref(), receipt.deleted), (kind, reason, 0));
    }
}

#[test]
fn any_fault_from_any_request_on_deletes_nothing_and_is_made_good() {
    let sample = || {
        let fake = Fake::sample();
        fake.text(110, 102, "nested").comment(2, 50, "Really?").wait(60).get().unlisted.extend([3, 5].map(id));
        fake
    };
    let requests = sample().synced().reconcile().requests.len();
    for (answer, ..) in faults() {
        for (first, lasts) in (0..requests).flat_map(|first| [(first, 1), (first, requests * 9)]) {
            let fake = sample();
            let mut host = fake.synced();
            let expected = host.documents();
            let (mut numbers, fault) = (0.., answer.clone());
            fake.get().fault =
                Some(Box::new(move |_| (first..first + lasts).contains(&numbers.next()?).then(|| fault.clone())));
            let receipt = host.reconcile();
            let case = format!("{lasts} from request {first}: {answer:?}");
            assert_eq!(receipt.deleted, 0, "{case}");
            // A 403 for a user is a capability that the connection may lack.
            if receipt.ignored.contains_key("no-users") && receipt.complete() {
                continue;
            }
            assert!(!receipt.complete(), "{case}");
            fake.mend();
            assert!(host.refresh().complete(), "{case}");
            // Names that were refused return only with the next reconcile.
            let texts = |documents: Vec<Document>| documents.into_iter().map(|it| it.text.replace("Editor: ", ""));
            assert!(texts(host.documents()).eq(texts(expected)), "{case}");
        }
    }
}

#[test]
fn a_page_that_always_times_out_stops_no_other_and_stays_due() {
    let fake = Fake::sample();
    fake.fail(&format!("blocks/{}", id(6)), error(504, "gateway_timeout"));
    let mut host = fake.host();
    for _ in 0..2 {
        assert_eq!(counts(&host.refresh().unread), [("http-504", 1)]);
        assert_eq!(host.documents().len(), 5);
    }
    fake.mend();
    assert_eq!(host.refresh().added, 1);
}

#[test]
fn a_block_that_is_not_found_leaves_the_rest_of_its_page() {
    let fake = Fake::sample();
    fake.text(110, 102, "nested").wait(60).fail(&format!("blocks/{}", id(102)), error(404, "object_not_found"));
    let mut host = fake.host();
    assert_eq!(counts(&host.refresh().unread), [("partial-page", 1)]);
    assert_eq!(document(&host, 2).text, "25 days");
    fake.mend();
    assert!(host.refresh().complete());
    assert_eq!(document(&host, 2).text, "25 days\n\nnested");
}

#[test]
fn a_page_that_search_still_lists_is_not_deleted_for_a_404() {
    let fake = Fake::sample();
    let mut host = fake.synced();
    fake.fail(&id(6), error(404, "object_not_found"));
    let receipt = host.reconcile();
    assert_eq!((counts(&receipt.unread), receipt.deleted), (vec![("not-found", 1)], 0));
}

#[test]
fn nothing_shared_is_said_aloud_and_empties_the_index_only_by_force() {
    let reason = |receipt: autorag_sdk::testing::Receipt| (receipt.errors[0].reason.clone().unwrap(), receipt.deleted);
    assert_eq!(reason(Fake::new().host().refresh()), ("nothing-shared".into(), 0));
    let fake = Fake::sample();
    let mut host = fake.synced();
    fake.get().objects.clear();
    assert_eq!(reason(host.refresh()), ("nothing-shared".into(), 0));
    assert_eq!(reason(host.reconcile()), ("nothing-shared".into(), 0));
    let receipt = host.force();
    assert_eq!((receipt.deleted, counts(&receipt.unread)), (6, vec![("nothing-shared", 1)]));
}

#[test]
fn a_token_of_another_workspace_replaces_the_pages_only_by_force() {
    let fake = Fake::sample();
    let mut host = fake.synced();
    fake.get().objects.clear();
    fake.page(9, TOP, "Elsewhere").get().name = "other";
    assert_eq!(host.reconcile().errors[0].reason.as_deref(), Some("other-workspace"));
    assert_eq!(host.documents().len(), 6);
    assert!(host.force().complete());
    assert_eq!(titles(&host), ["Elsewhere"]);
}

#[test]
fn a_listing_that_would_never_end_is_an_error() {
    for cursor in ["null", "\"same\""] {
        let fake = Fake::sample();
        fake.fail("/search", Response::new(200, format!(r#"{{"results":[],"has_more":true,"next_cursor":{cursor}}}"#)));
        assert_eq!(fake.host().refresh().errors[0].kind, ErrorKind::InvalidData);
    }
}

#[test]
fn a_field_of_the_wrong_type_never_panics() {
    let fake = Fake::sample();
    fake.comment(2, 50, "Hello");
    let pointers = ["/type", "/paragraph", "/paragraph/rich_text", "/properties/Name", "/created_by", "/title", "/url"];
    for wrong in [Value::Null, 7.into(), "text".into(), Value::Array(vec![7.into()])] {
        for pointer in pointers {
            let original = fake.get().objects.clone();
            let mut workspace = fake.get();
            workspace.objects.values_mut().filter_map(|it| it.pointer_mut(pointer)).for_each(|it| *it = wrong.clone());
            drop(workspace);
            assert_eq!(fake.synced().documents().len(), 6, "{pointer} = {wrong}");
            fake.get().objects = original;
        }
    }
}

#[test]
fn a_refused_cursor_does_not_pass_for_an_empty_page() {
    let fake = Fake::sample();
    fake.get().page_size = 1;
    let mut host = fake.synced();
    fake.fail("children?page_size=100&start_cursor", error(400, "validation_error"));
    assert_eq!(counts(&host.reconcile().unread), [("refused-cursor", 2)]);
    assert_eq!(document(&host, 1).text, "Welcome");
}
