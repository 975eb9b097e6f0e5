//! Answers that were recorded from Notion, served in the place of the fake's.

use autorag_sdk::http::Response;
use serde_json::{Value, json};

use super::{fake::*, *};

fn recorded(name: &str) -> Vec<Value> {
    let corpus = std::env::var("AUTORAG_CORPUS").expect("set AUTORAG_CORPUS to the folder of the public corpus");
    let file = std::fs::read(format!("{corpus}/api/notion/recorded/{name}.json")).unwrap();
    serde_json::from_slice::<Vec<Value>>(&file).unwrap().iter().map(|call| call["response"].clone()).collect()
}

fn first(name: &str) -> Value {
    recorded(name).remove(0)
}

fn list(results: &[Value]) -> Value {
    json!({"results": results, "has_more": false})
}

/// Gives each answer once, to the first request whose URL has its key.
fn replay(answers: Vec<(&str, Value)>) -> Fake {
    let mut answers: Vec<(String, Value)> = answers.into_iter().map(|(key, body)| (key.to_owned(), body)).collect();
    let fake = Fake::new();
    fake.wait(600_000).get().fault = Some(Box::new(move |request| {
        let (_, body) = answers.remove(answers.iter().position(|(key, _)| request.url.contains(key))?);
        let status = body["status"].as_u64().unwrap_or(200);
        Some(Ok(Response::new(status as u16, body.to_string())))
    }));
    fake
}

fn found(object: Value) -> Vec<(&'static str, Value)> {
    let results = list(&[object]);
    vec![("/users/me", first("users_me")), ("/search", results.clone()), ("/search", results)]
}

#[test]
#[ignore = "needs AUTORAG_CORPUS"]
fn a_recorded_page_with_paged_blocks_and_a_comment() {
    let mut answers = found(first("pages_retrieve"));
    answers.extend([("/comments", first("comments_list")), ("/users/7775", first("users_me"))]);
    answers.extend(recorded("iterate_paginated_api").into_iter().map(|blocks| ("/children", blocks)));
    let page = replay(answers).synced().documents().remove(0);
    assert_eq!(page.title, "Test 2026-07-04 11:08:14.736683");
    let paragraphs: String = (0..5).map(|number| format!("paragraph {number}\n\n")).collect();
    assert_eq!(page.text, paragraphs + "## Comments\n\nnotion-sdk-py: This is a test comment.");
    assert_eq!(page.authors, ["notion-sdk-py"]);
    assert_eq!(page.updated.unwrap().to_string(), "2026-07-04T09:08:00Z");
    assert!(page.placement.scopes.contains(&vec!["pages".into(), "393abc1e-edcd-80f3-813b-e205934558c6".into()]));
}

#[test]
#[ignore = "needs AUTORAG_CORPUS"]
fn recorded_blocks_and_mentions() {
    let mut answers = found(first("pages_retrieve"));
    answers.push(("/children", list(&[first("blocks_retrieve"), first("is_mention_rich_text_item_response")])));
    assert_eq!(replay(answers).synced().documents()[0].text, "I'm a paragraph.\n\n2022-12-16");
}

#[test]
#[ignore = "needs AUTORAG_CORPUS"]
fn a_recorded_data_source_leads_to_its_database() {
    let (mut source, database) = (first("data_sources_retrieve"), first("databases_retrieve"));
    source["parent"]["database_id"] = database["id"].clone();
    let mut answers = found(source);
    answers.extend([("/databases/e234", database), ("/data_sources/b71e1213", first("data_sources_query"))]);
    let host = replay(answers).synced();
    assert_eq!(titles(&host), ["Test Database - 2026-07-04 11:08:57.449785"]);
    assert_eq!(host.documents()[0].metadata["objectType"], "database");
}

#[test]
#[ignore = "needs AUTORAG_CORPUS"]
fn recorded_errors_and_an_empty_search_have_their_reasons() {
    let errors = recorded("api_response_error");
    for (answer, reason) in
        [(&errors[0], "not-notion"), (&errors[1], "bad-token"), (&first("search"), "nothing-shared")]
    {
        let receipt = replay(vec![("/search", answer.clone())]).host().refresh();
        assert_eq!(receipt.errors[0].reason.as_deref(), Some(reason));
    }
}
