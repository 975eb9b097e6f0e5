//! Against a Microsoft Graph that other people wrote.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{seen_by, source};
use crate::support::{Answer, Backlot, Server, counts, send, whole};

const GRAPH: &str = "/msgraph/v1.0";

/// The links of the threads that Graph shows to this token.
fn listed_at_source(backlot: &Backlot, token: &str) -> BTreeSet<String> {
    let list = |path: String| {
        let answer = backlot.get(&format!("{GRAPH}{path}"), token);
        assert_eq!(answer["@odata.nextLink"], Value::Null, "{path}");
        answer["value"].as_array().unwrap().clone()
    };
    let mut links = BTreeSet::new();
    for team in list("/me/joinedTeams".into()) {
        let channels = format!("/teams/{}/channels", team["id"].as_str().unwrap());
        for channel in list(channels.clone()) {
            let roots = list(format!("{channels}/{}/messages?$top=50", channel["id"].as_str().unwrap()));
            let written = roots.iter().filter(|root| root["messageType"] == "message");
            links.extend(written.map(|root| root["webUrl"].as_str().unwrap().to_owned()));
        }
    }
    links
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn each_person_finds_the_threads_that_their_own_token_lists() {
    let backlot = Backlot::bundled();
    let workspace = source("teams", json!({"baseUrl": backlot.url(GRAPH)}), Backlot::ADMIN_TOKEN);
    whole(workspace.refresh());
    let found_by = |person: &str| -> BTreeSet<String> {
        seen_by(&workspace, person).iter().map(|hit| hit["url"].as_str().unwrap().to_owned()).collect()
    };
    let mut views = BTreeSet::new();
    for user in backlot.get("/_meta/users", Backlot::ADMIN_TOKEN)["users"].as_array().unwrap() {
        let expected = listed_at_source(&backlot, user["token"].as_str().unwrap());
        assert_eq!(found_by(user["email"].as_str().unwrap()), expected, "{user}");
        views.insert(expected);
    }
    assert!(views.len() > 1, "the people should differ in what they see");
    assert_eq!(found_by("stranger@acme.com"), BTreeSet::new());
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn long_channels_and_threads_are_read_whole() {
    let post = |minute: u32, content: String| {
        let created = format!("2026-02-11T{:02}:{:02}:00Z", minute / 60, minute % 60);
        json!({"author_email": "ava@example.com", "author_name": "Ava", "created": created, "content": content})
    };
    let mut records: Vec<Value> = (0..60).map(|minute| post(minute, format!("root{minute}"))).collect();
    // Graph sends 200 replies along with their root.
    records[0]["replies"] = (100..310).map(|minute| post(minute, format!("reply{minute}"))).collect();
    for (index, record) in records.iter_mut().enumerate() {
        record["source_type"] = "msteams".into();
        record["channel"] = if index == 59 { "alerts" } else { "eng" }.into();
    }
    let backlot = Backlot::with(&records);
    let url = backlot.url("");
    let graph = Server::start(move |request| {
        let reply =
            send(&url, "GET", &request.target, &[("Authorization", request.header("authorization").unwrap())], b"");
        Answer::new(reply.status, reply.body)
    });
    let mut workspace = source("teams", json!({"baseUrl": graph.url(GRAPH)}), &backlot.token_of("ava@example.com"));
    assert_eq!(counts(&whole(workspace.refresh()))[0], 60);
    let thread = workspace.json(&["get", workspace.hit("root0")["source"].as_str().unwrap()]);
    let replies: String = (100..310).map(|minute| format!("\n\nAva: reply{minute}")).collect();
    assert_eq!(thread["content"], format!("Ava: root0{replies}"));

    graph.take_requests();
    assert_eq!(counts(&whole(workspace.refresh()))[..3], [0, 0, 0]);
    let pages = graph.take_requests().iter().filter(|request| request.target.contains("/messages?")).count();
    assert_eq!(pages, 2, "only the first page of each channel is read again");

    workspace.edit_config(|config| config["datasources"]["teams"]["connector"]["exclude"] = json!(["Alerts"]));
    assert_eq!(workspace.refresh()["deleted"], 1);
    assert_eq!(workspace.titles("root59"), [""; 0]);

    workspace.set_env("TOKEN", "expired");
    assert_eq!(workspace.failing_refresh()["deleted"], 0);
    assert_eq!(workspace.documents().len(), 59);
}
