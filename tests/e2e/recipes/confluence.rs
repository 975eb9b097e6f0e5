//! Confluence, against a server that other people wrote, and one refresh at a time against the Data Center fixtures.

use std::{
    collections::BTreeSet,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use regex::Regex;
use serde_json::{Value, json};

use super::{seen_by, source};
use crate::support::{Answer, Backlot, Server, Workspace, assert_fails, counts, repository, whole};

/// The text under `key` in each item, sorted.
fn each(items: &[Value], key: &str) -> Vec<String> {
    let mut texts: Vec<String> = items.iter().map(|item| item[key].as_str().unwrap().to_owned()).collect();
    texts.sort();
    texts
}

#[track_caller]
fn seen(workspace: &Workspace, person: &str) -> Vec<String> {
    each(&seen_by(workspace, person), "title")
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn ten_people_see_their_own_pages_and_a_wrong_token_deletes_nothing() {
    let backlot = Backlot::bundled();
    let list = |what: &str, key: &str, token: &str| {
        let answer = backlot.get(&format!("/atlassian/wiki/rest/api/{what}?limit=100"), token);
        each(answer["results"].as_array().unwrap(), key)
    };
    let listed = |token: &str| list("content", "title", token);
    let mut workspace = source("confluence", json!({"baseUrl": backlot.url("/atlassian/wiki")}), Backlot::ADMIN_TOKEN);
    workspace.refresh();
    let all = listed(Backlot::ADMIN_TOKEN);
    assert_eq!(workspace.all_titles(), all);

    // backlot does not tell who may view a space. Its spaces are open to all, and only pages are restricted.
    assert!(seen(&workspace, "ava.chen@acme.com").is_empty());
    let spaces = list("space", "key", Backlot::ADMIN_TOKEN);
    workspace.edit_config(|config| config["datasources"]["confluence"]["connector"]["openSpaces"] = json!(spaces));
    whole(workspace.refresh());
    let users = backlot.get("/_meta/users", Backlot::ADMIN_TOKEN)["users"].as_array().unwrap().clone();
    let mut views = BTreeSet::new();
    for user in &users {
        let expected = listed(user["token"].as_str().unwrap());
        assert_eq!(seen(&workspace, user["email"].as_str().unwrap()), expected, "{}", user["email"]);
        views.insert(expected);
    }
    assert!(users.len() == 10 && views.len() > 2, "the people should differ in what they see");

    workspace.set_env("TOKEN", "wrong");
    assert_eq!(workspace.failing_refresh()["deleted"], 0);
    workspace.run(&["refresh", "--force"]).expect_code(1);
    assert_eq!(workspace.all_titles(), all);
}

/// A request's path and parameters, whatever their order and encoding, and however old the news that it asks for.
fn normalised(target: &str) -> BTreeSet<String> {
    let (percent, age) = (Regex::new("%[0-9A-F]{2}").unwrap(), Regex::new(r"-\d+m").unwrap());
    let decoded = |code: &regex::Captures<'_>| char::from(u8::from_str_radix(&code[0][1..], 16).unwrap()).to_string();
    target.split(['?', '&']).map(|part| age.replace(&percent.replace_all(part, decoded), "").into_owned()).collect()
}

/// Answers from the fixtures' `before`, or once `has_changed` is set, from their `after`.
fn data_center(has_changed: Arc<AtomicBool>) -> Server {
    let [before, after] = ["before", "after"].map(|state| {
        let file = repository(&format!("connectors/confluence/fixtures/data-center/{state}/http.json"));
        let exchanges: Vec<Value> = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
        let target =
            |exchange: &Value| exchange["request"]["url"].as_str().unwrap().replace("https://wiki.example", "");
        Vec::from_iter(exchanges.iter().map(|exchange| (normalised(&target(exchange)), exchange["response"].clone())))
    });
    Server::start(move |request| {
        if request.header("authorization") != Some("Bearer right") {
            // A site that allows anonymous visitors takes a wrong token for one.
            return Answer::json(&json!({"type": "anonymous", "results": []}));
        }
        let changes = after.iter().filter(|_| has_changed.load(Ordering::SeqCst));
        let asked = normalised(&request.target);
        match changes.chain(&before).find(|(target, _)| *target == asked) {
            Some((_, response)) if response["json"].is_null() => Answer::new(200, response["text"].as_str().unwrap()),
            Some((_, response)) => Answer::json(&response["json"]),
            None => Answer::new(400, "no such fixture"),
        }
    })
}

#[test]
fn a_comment_on_an_old_page_is_news_and_a_moved_page_is_hidden_until_it_is_read_again() {
    let has_changed = Arc::<AtomicBool>::default();
    let server = data_center(Arc::clone(&has_changed));
    let connector = json!({"baseUrl": server.url("/confluence"), "spaces": ["ENG"], "trustAddresses": true});
    let mut workspace = source("confluence", connector, "right");
    assert_eq!(counts(&whole(workspace.refresh())), [6, 0, 0, 0]);
    assert_eq!(workspace.titles("drain"), ["Handbook"]);
    assert!(workspace.titles("bash").is_empty(), "a macro's settings are not text");
    assert_eq!(seen(&workspace, "cy@example.org"), ["Handbook", "Launch", "Old notes", "On call"]);

    has_changed.store(true, Ordering::SeqCst);
    assert_eq!(counts(&whole(workspace.refresh()))[..3], [1, 2, 0]);
    assert_eq!(workspace.titles("three"), ["Budget"]);
    // One page is deleted and one has moved below a restricted page, and search has told of neither.
    assert_eq!(seen(&workspace, "cy@example.org"), ["Glossary", "Handbook", "Launch"]);
    assert_eq!(seen(&workspace, "ava@example.org"), ["Budget", "Glossary", "Handbook", "Plans"]);

    workspace.run(&["refresh", "--force"]).expect_code(0);
    assert_eq!(workspace.scopes("weekly"), ["spaces/ENG/pages/Handbook/Plans/On call"]);
    assert_eq!(seen(&workspace, "ava@example.org"), ["Budget", "Glossary", "Handbook", "On call", "Plans"]);

    workspace.edit_config(|config| config["datasources"]["confluence"]["connector"]["trustAddresses"] = json!(false));
    whole(workspace.refresh());
    assert!(seen(&workspace, "ava@example.org").is_empty());

    workspace.edit_config(|config| config.as_object_mut().unwrap().retain(|key, _| key != "people"));
    whole(workspace.refresh());
    has_changed.store(false, Ordering::SeqCst);
    server.take_requests();
    whole(workspace.refresh());
    assert_eq!(server.take_requests().len(), 3, "with nothing new");

    workspace.set_env("TOKEN", "wrong");
    assert_fails(&workspace, "datasource-auth-error", "anonymous visitor");
    assert_eq!(workspace.all_titles(), ["Budget", "Glossary", "Handbook", "Launch", "On call", "Plans"]);
}
