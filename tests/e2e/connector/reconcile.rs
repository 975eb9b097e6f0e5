//! Asking for one reconcile.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use serde_json::json;

use crate::support::{Answer, Server, Workspace, counts, guest, repository};

#[test]
fn refresh_and_run_reconcile_once_when_asked() {
    let is_deleted = Arc::new(AtomicBool::new(false));
    let switch = Arc::clone(&is_deleted);
    let server = Server::start(move |request| {
        let item = |id: u8| json!({"id": id, "project": "coast", "title": "Tide", "body": "It ebbs.", "updated": ""});
        match request.target.as_str() {
            "/items" if is_deleted.load(Relaxed) => Answer::json(&json!({"items": [item(1)]})),
            "/items" => Answer::json(&json!({"items": [item(1), item(2)]})),
            "/items/2" => Answer::new(404, ""),
            _ => Answer::json(&json!({"items": []})),
        }
    });
    let component = guest("template-http");
    let mut workspace =
        Workspace::with(json!({"items": {"component": component, "connector": {"baseUrl": server.url("")}}}));
    workspace.set_env("MY_CONNECTOR_TOKEN", "a-token-for-this-test");
    workspace.refresh();
    switch.store(true, Relaxed);
    assert_eq!(counts(&workspace.refresh()), [0, 0, 0, 2]);
    assert_eq!(counts(&workspace.json(&["refresh", "--reconcile"])["datasources"][0]), [0, 0, 1, 1]);
    server.take_requests();
    workspace.refresh();
    assert_eq!(server.take_requests().len(), 1, "the next refresh only asks for what is new");

    let run = |more: [&str; 2]| {
        workspace
            .json(&[&["connector", "run", component.to_str().unwrap(), "--yes", "--reconcile"][..], &more].concat())
    };
    let live = run(["--set", &format!("baseUrl={}", server.url(""))]);
    assert_eq!((counts(&live["receipt"]), live["requests"].as_array().unwrap().len()), ([0, 0, 0, 1], 2));
    let replayed = run(["--fixtures", repository("sdk/templates/http/fixtures").to_str().unwrap()]);
    assert_eq!(counts(&replayed["receipt"]), [1, 1, 1, 1]);
}
