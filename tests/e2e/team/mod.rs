//! People: mirrored permissions, signing in, and several hosts.

mod backlot;
mod failures;
mod hosts;
mod sign_in;

use serde_json::{Value, json};

use crate::support::{Serving, Workspace, guest};

const AVA: &str = "ava@example.org";
const BOB: &str = "bob@example.org";

/// A source whose documents are each titled by their audiences, and all have the word `roof`.
fn office() -> Workspace {
    let workspace = Workspace::empty();
    let document = |title: &str| {
        let audiences: Vec<&str> = title.split('+').filter(|id| *id != "none").collect();
        format!("{}\n", json!({"id": title, "title": title, "text": format!("roof {title}"), "audiences": audiences}))
    };
    workspace.write(
        "shared/documents.jsonl",
        ["all", "ava", "board", "eng", "eng+board", "invented", "none"].map(document).concat(),
    );
    set_members(&workspace, json!({}));
    let grant = json!({"allowedTags": ["shared"], "allowedScopes": ["/**"]});
    workspace.set_config(&json!({
        "datasources": {"shared": {"component": guest("guest-shared"), "tags": ["shared"], "pollingIntervalMs": 0, "connector": {"folder": "shared"}}},
        "datasourceAccess": grant,
        "profiles": {"team": {"allowedTags": ["shared"], "allowedScopes": ["/**"], "allowFeedback": true}},
        "people": {"profile": "team"},
        "server": {"requestsPerSecond": 0, "auditLog": true},
    }));
    workspace
}

/// The usual members, with these in place of some.
fn set_members(workspace: &Workspace, changes: Value) {
    let [ava, bob] = [AVA, BOB].map(|address| format!("address:{address}"));
    let mut members =
        json!({"all": ["domain:example.org"], "ava": [ava], "board": [bob], "eng": ["group:eng", "account:7"]});
    members.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    workspace.write("shared/members.json", members.to_string());
}

fn titles(answer: &Value) -> String {
    let mut titles: Vec<&str> =
        answer["results"].as_array().unwrap().iter().map(|it| it["title"].as_str().unwrap()).collect();
    titles.sort_unstable();
    titles.join(" ")
}

#[track_caller]
fn seen(workspace: &Workspace, person: &str) -> String {
    titles(&workspace.json(&["search", "roof", "--as", person]))
}

#[track_caller]
fn served(serving: &Serving, token: &str) -> String {
    titles(&serving.call("POST", "/v1/search", token, json!({"query": "roof"})).expect(200))
}

#[track_caller]
fn token_as(workspace: &Workspace, person: &str) -> String {
    workspace.json(&["token", "create", "laptop", "--as", person])["token"].as_str().unwrap().to_owned()
}
