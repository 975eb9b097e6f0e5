use autorag_sdk::{Document, http::Response};
use serde_json::{Value, json};

use super::{
    fake::{DAY, Fake, HOUR, calls},
    find,
};

fn file(name: &str) -> Value {
    let url = format!("https://files.slack.com/files-pri/T1-F1/{name}");
    json!({"id": format!("F{name}"), "name": name, "mode": "hosted", "size": 9, "url_private": url})
}

fn upload(fake: &Fake, ago: i64, files: Value) -> String {
    fake.add("C1", ago, json!({"user": "U1", "text": "", "files": files}))
}

/// The names of the files whose content it carries.
fn carried(document: &Document) -> Vec<&str> {
    let whole = document.attachments.iter().filter(|blob| blob.whole);
    whole.inspect(|blob| assert!(blob.bytes.ends_with(blob.name.as_bytes()))).map(|blob| blob.name.as_str()).collect()
}

#[test]
fn uploads_are_downloaded_on_request_and_only_when_their_document_changes() {
    let fake = Fake::new();
    let mut drive = file("linked.doc");
    drive["is_external"] = true.into();
    upload(&fake, DAY, json!([file("plan.pdf"), file("photo.png"), drive, {"id": "F9", "mode": "tombstone"}]));
    let root = fake.say(HOUR, "numbers?");
    fake.add("C1", 60, json!({"user": "U1", "thread_ts": root, "files": [file("budget.xlsx")]}));
    let mut host = fake.host(json!({}));
    assert_eq!(calls(&host.refresh(), "files-pri"), 0);

    let receipt = host.set_config(json!({"includeAttachments": true})).refresh();
    assert_eq!((receipt.complete(), calls(&receipt, "files-pri")), (true, 2));
    assert_eq!(carried(&find(&host, "plan.pdf")), ["plan.pdf"]);
    assert_eq!(carried(&find(&host, "numbers")), ["budget.xlsx"]);
    fake.say(0, "unrelated");
    assert_eq!(calls(&host.refresh(), "files-pri") + calls(&host.reconcile(), "files-pri"), 0);

    host.set_config(json!({})).refresh();
    assert!(host.documents().iter().all(|document| document.attachments.is_empty()));
}

#[test]
fn a_pdf_comes_from_the_address_that_does_not_redirect() {
    let fake = Fake::new();
    let mut pdf = file("plan.pdf");
    pdf["url_private_download"] = "https://files.slack.com/files-pri/T1-F1/download/plan.pdf".into();
    upload(&fake, DAY, json!([pdf]));
    fake.fail(|path, _| path.ends_with("F1/plan.pdf").then(|| Response::new(302, "")));
    let mut host = fake.host(json!({"includeAttachments": true}));
    assert!(host.refresh().complete());
    assert_eq!(carried(&find(&host, "plan.pdf")), ["plan.pdf"]);
}

#[test]
fn a_file_that_fails_holds_back_no_message_and_counts_until_it_is_read() {
    let sign_in = Response::new(200, "<html>Sign in</html>").with_header("content-type", "text/html; charset=utf-8");
    for (answer, reason) in
        [(sign_in, "file-refused"), (Response::new(401, ""), "file-refused"), (Response::new(503, ""), "file-failed")]
    {
        let fake = Fake::new();
        upload(&fake, DAY, json!([file("bad.pdf"), file("good.pdf")]));
        let fail = || {
            let answer = answer.clone();
            fake.fail(move |path, _| path.ends_with("bad.pdf").then(|| answer.clone()));
        };
        fail();
        let mut host = fake.host(json!({"includeAttachments": true}));
        for receipt in [host.refresh(), host.refresh()] {
            assert_eq!((receipt.errors.len(), receipt.unread), (0, [(reason.to_owned(), 1)].into()));
        }
        assert_eq!(carried(&find(&host, "bad.pdf")), ["good.pdf"]);

        fake.recover();
        assert!(host.reconcile().complete());
        fail();
        assert!(!host.force().complete());
        assert_eq!(carried(&find(&host, "bad.pdf")), ["bad.pdf", "good.pdf"]);
    }
}

#[test]
fn a_file_that_is_gone_counts_and_leaves_the_refresh_complete() {
    let fake = Fake::new();
    upload(&fake, DAY, json!([file("gone.pdf")]));
    fake.fail(|path, _| path.ends_with("gone.pdf").then(|| Response::new(404, "")));
    let mut host = fake.host(json!({"includeAttachments": true}));
    for receipt in [host.refresh(), host.refresh(), host.force()] {
        assert_eq!((receipt.complete(), receipt.ignored["file-gone"]), (true, 1));
    }
}

#[test]
fn a_file_elsewhere_is_not_asked_for_and_counts_until_its_message_goes() {
    let fake = Fake::new();
    fake.say(2 * DAY, "hello");
    let mut foreign = file("a.pdf");
    foreign["url_private"] = "https://files.slack.com.example/files-pri/a.pdf".into();
    let message = upload(&fake, DAY, json!([foreign]));
    let mut host = fake.host(json!({"includeAttachments": true}));
    let receipt = host.refresh();
    assert_eq!((calls(&receipt, "files-pri"), receipt.unread["file-elsewhere"]), (0, 1));
    fake.delete(&message);
    host.refresh();
    assert!(host.refresh().complete());
}

#[test]
fn a_server_of_files_that_is_down_is_asked_three_times() {
    let fake = Fake::new();
    (1..=10).for_each(|day| drop(upload(&fake, day * DAY, json!([file("a.pdf")]))));
    fake.fail(|path, _| path.contains("files-pri").then(|| Response::new(502, "")));
    let receipt = fake.host(json!({"includeAttachments": true})).refresh();
    assert_eq!((receipt.added, calls(&receipt, "files-pri"), receipt.unread["file-failed"]), (10, 3, 10));
}
