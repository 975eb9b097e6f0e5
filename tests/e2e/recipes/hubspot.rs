//! Against backlot's HubSpot.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::{seen_by, source};
use crate::support::{Answer, Backlot, Server, counts, send, whole};

/// backlot searches only the properties that it is given, so these include two that HubSpot keeps itself.
fn record(kind: &str, id: u32, is_new: bool, mut properties: Value) -> Value {
    let (seconds, id) = (if is_new { 4_000_000_000_u64 } else { 1_700_000_000 }, id.to_string());
    let modified = if kind == "contacts" { "lastmodifieddate" } else { "hs_lastmodifieddate" };
    properties[modified] = format!("{seconds}000").into();
    properties["hs_object_id"] = id.as_str().into();
    json!({
        "source_type": "hubspot", "object_type": kind, "record_id": id, "title": id, "content": id,
        "author_email": "ava@example.org", "created": 1_700_000_000, "updated": seconds, "properties": properties,
    })
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn records_are_added_edited_and_deleted() {
    let lasting = [
        record("companies", 1, false, json!({"name": "Harbour Freight"})),
        record("deals", 2, false, json!({"dealname": "A new roof", "amount": "9000"})),
        record("notes", 3, false, json!({"hs_note_body": "<p>They want <b>slate</b>.</p>"})),
    ];
    let ticket = |is_new, content: &str| record("tickets", 4, is_new, json!({"subject": "Gutter", "content": content}));
    let (mut before, mut after) = (lasting.to_vec(), lasting.to_vec());
    before.extend([ticket(false, "It drips."), record("contacts", 5, false, json!({"firstname": "Iris"}))]);
    after.push(ticket(true, "It is mended."));
    // More than one page of a search.
    after.extend((100..305).map(|id| record("contacts", id, true, json!({"email": format!("{id}@example.org")}))));
    let (before, after) = (Backlot::with(&before), Backlot::with(&after));

    // backlot cannot be written to, so one address leads first to one and then to the other.
    let current = Arc::new(Mutex::new(before.url("")));
    let target = Arc::clone(&current);
    let hubspot = Server::start(move |request| {
        let headers =
            [("Authorization", request.header("authorization").unwrap()), ("Content-Type", "application/json")];
        let url = target.lock().unwrap().clone();
        let reply = send(&url, &request.method, &request.target, &headers, &request.body);
        Answer::new(reply.status, reply.body)
    });
    let workspace = source("hubspot", json!({"baseUrl": hubspot.url("/hubspot")}), Backlot::ADMIN_TOKEN);
    assert_eq!(counts(&whole(workspace.refresh())), [5, 0, 0, 0]);
    assert_eq!(workspace.all_titles(), ["A new roof", "Gutter", "Harbour Freight", "Iris", "Note"]);
    assert_eq!(workspace.hit("slate")["content"], "They want slate.");
    assert!(seen_by(&workspace, "ava@example.org").is_empty(), "HubSpot does not tell who may read a record");

    hubspot.take_requests();
    assert_eq!(counts(&whole(workspace.refresh()))[..3], [0, 0, 0]);
    assert_eq!(hubspot.take_requests().len(), 5);

    *current.lock().unwrap() = after.url("");
    assert_eq!(counts(&whole(workspace.refresh()))[..3], [205, 1, 0]);
    assert_eq!(workspace.titles("mended"), ["Gutter"]);
    assert_eq!(workspace.json(&["refresh", "--force"])["datasources"][0]["deleted"], 1);
    assert!(!workspace.all_titles().contains(&"Iris".to_owned()));
}
