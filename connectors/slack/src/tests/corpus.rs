//! Real exports, and answers recorded from the real API.

use std::path::PathBuf;

use autorag_sdk::testing::Host;
use serde_json::{Value, json};

use super::{fake::*, find, scopes};
use crate::Slack;

fn corpus(path: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("AUTORAG_CORPUS").expect("set AUTORAG_CORPUS to the public corpus")).join(path)
}

fn recorded(name: &str) -> Value {
    serde_json::from_slice(&std::fs::read(corpus(&format!("api/slack/recorded/{name}.json"))).unwrap()).unwrap()
}

fn messages(host: &Host<Slack>) -> u64 {
    host.documents().iter().map(|document| document.metadata["messages"].as_u64().unwrap()).sum()
}

fn import(name: &str, expected_messages: u64, notices: u64) -> Host<Slack> {
    let mut host = Host::new(json!({"exportPath": corpus("chat/slack").join(name)}));
    let receipt = host.refresh();
    assert!(receipt.complete(), "{receipt:?}");
    assert_eq!((messages(&host), receipt.ignored["notice"]), (expected_messages, notices));
    host
}

#[test]
#[ignore = "needs AUTORAG_CORPUS"]
fn real_exports_keep_every_message() {
    let zipped = import("langchain-example.zip", 4, 1);
    assert_eq!(zipped.documents(), import("langchain-example", 4, 1).documents());
    assert_eq!(find(&zipped, "Hello").text, "Example User: Hello, world!\n\nExample User: Example in general");

    let students = import("export-viewer", 123, 11);
    find(&students, "Harry Potter: what should setup.py do?");
    find(&students, "Implement killTask; resolves #20");
    assert!(
        students.documents().iter().all(|document| !document.text.contains("<http") && !document.text.contains("<@"))
    );

    let dump = import("slackdump-obfuscated", 14, 1).documents();
    let threads = dump.iter().filter(|document| document.metadata["kind"] == "thread");
    assert_eq!(threads.map(|thread| &thread.metadata["messages"]).collect::<Vec<_>>(), [3, 2, 1]);
}

#[test]
#[ignore = "needs AUTORAG_CORPUS"]
fn recorded_answers_are_read() {
    let slack = Fake::new();
    let kinds = ["channel_public", "channel_private", "mpim_channel", "im"];
    slack.get().channels = kinds.map(|kind| recorded(&format!("conversations_info_{kind}"))["channel"].take()).to_vec();
    slack.get().users = ["bot", "person_1"].map(|user| recorded(&format!("users_info_{user}"))["user"].take()).to_vec();
    let history = recorded("conversations_history_channel_public");
    for message in history["messages"].as_array().unwrap() {
        slack.get().messages.insert(("CK4M8EWJE".into(), message["ts"].as_str().unwrap().into()), message.clone());
    }
    let count = history["messages"].as_array().unwrap().len() as u64;
    slack.fail(move |method, query| match query.get("channel").filter(|_| method.ends_with("history"))?.as_str() {
        "CK4M8EWJE" => Some(answer(history.clone())),
        _ => Some(answer(recorded("conversations_history_im"))),
    });
    let mut host = slack.host(json!({"includeDms": true}));
    let receipt = host.refresh();
    assert!(receipt.complete(), "{receipt:?}");
    assert_eq!((calls(&receipt, "replies"), messages(&host)), (3, count + 3 * 2));
    find(&host, "[Some post title]\nSome content");
    find(&host, "https://vg.no\nNyheter fra Norges mest leste nettavis");
    let direct = host.documents().into_iter().filter(|document| document.text == "U7JNGMGEB: name@example.com");
    let places: Vec<String> = direct.flat_map(|document| scopes(&document.placement.scopes)).collect();
    for place in ["dms/C042VL9076F", "dms/D9N2KD0V6", "private-channels/CNZQKUU9M"] {
        assert!(places.iter().any(|found| found == place), "{places:?}");
    }

    slack.fail(|method, _| {
        (method == "conversations.list").then(|| answer(recorded("users_conversations_public_channel")))
    });
    slack.add("C0FC4L59T", 0, json!({"bot_id": "BTU6APY9F", "text": "<@U017V7T2D40>"}));
    let host = slack.synced();
    assert_eq!(find(&host, "Polly: @Test 1").title, "#gëneral: @Test 1");
}
