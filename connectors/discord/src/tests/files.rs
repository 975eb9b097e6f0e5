use autorag_sdk::{http::Response, testing::Receipt};
use serde_json::{Value, json};

use super::{Rig, reasons, respond};

fn attached(id: u8, name: &str) -> Value {
    let url = format!("https://cdn.discordapp.com/attachments/1/{id}/{name}?ex=OLD");
    json!({"attachments": [{"id": id.to_string(), "filename": name, "size": 9, "url": url}]})
}

fn downloads(receipt: &Receipt) -> usize {
    receipt.requests.iter().filter(|request| request.url.contains("/attachments/")).count()
}

/// The content of the files of the document that has these words, which is their address.
fn carried(rig: &Rig, words: &str) -> Vec<String> {
    let whole = rig.find(words).attachments.into_iter().filter(|blob| blob.whole);
    whole.map(|blob| serde_json::from_slice(&blob.bytes).unwrap()).collect()
}

/// From now on messages have new signatures, and the old ones have expired.
fn sign_anew(rig: &mut Rig) {
    rig.meddle(|target, (status, body)| {
        Ok(Response::new(if target.contains("OLD") { 404 } else { status }, body.to_string().replace("OLD", "NEW")))
    });
}

#[test]
fn attachments_are_downloaded_on_request_and_a_new_signature_changes_nothing() {
    let mut rig = Rig::new();
    rig.fake().post(rig.general, attached(1, "plan.pdf"));
    rig.fake().post(rig.general, attached(2, "photo.png"));
    rig.fake().post(rig.general, json!({"message_snapshots": [{"message": attached(3, "sent.txt")}]}));
    assert_eq!(downloads(&rig.refresh()), 0);

    rig.configure(json!({"includeAttachments": true}));
    assert_eq!(downloads(&rig.refresh()), 2);
    assert_eq!(carried(&rig, "plan"), ["/attachments/1/1/plan.pdf?ex=OLD", "/attachments/1/3/sent.txt?ex=OLD"]);
    sign_anew(&mut rig);
    assert_eq!(downloads(&rig.refresh()) + downloads(&rig.reconcile()), 0);
}

#[test]
fn the_start_of_a_long_thread_gets_fresh_addresses() {
    let mut rig = Rig::new();
    rig.configure(json!({"includeAttachments": true}));
    let opening = rig.fake().post(rig.general, attached(1, "first.pdf"));
    let thread = rig.fake().thread_from(rig.general, opening, "long");
    rig.fake().post(thread, attached(2, "second.pdf"));
    rig.chatter(thread, 300);
    rig.refresh();
    sign_anew(&mut rig);
    rig.fake().say(thread, "latest");
    rig.refresh();
    assert_eq!(carried(&rig, "latest"), ["/attachments/1/1/first.pdf?ex=NEW", "/attachments/1/2/second.pdf?ex=NEW"]);
}

#[test]
fn an_attachment_that_fails_holds_back_no_message_and_is_tried_again() {
    let mut rig = Rig::new();
    rig.configure(json!({"includeAttachments": true}));
    rig.fake().post(rig.general, attached(1, "plan.pdf"));
    rig.meddle(|target, answer| respond(if target.contains("plan.pdf") { (403, Value::Null) } else { answer }));
    assert_eq!(reasons(&rig.host.refresh()), ["file-failed"]);
    assert!(carried(&rig, "plan").is_empty());
    rig.heal();
    rig.refresh();
    assert_eq!(carried(&rig, "plan").len(), 1);
}

#[test]
fn exports_have_no_files() {
    let mut rig = Rig::new();
    rig.configure(json!({"includeAttachments": true, "exportPath": "exports"}));
    assert_eq!(rig.host.check().unwrap_err().key, "includeAttachments");
}
