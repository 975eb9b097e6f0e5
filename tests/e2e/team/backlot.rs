//! Against a Slack and a Drive that other people wrote: each person sees what their own token lists there.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Mutex},
};

use super::*;
use crate::support::{Answer, Backlot, Cluster, Server, counts, send};

type Names = BTreeSet<String>;

/// The value of `key` in each item of a list.
fn each(list: &Value, key: &str) -> Names {
    list.as_array().unwrap().iter().map(|item| item[key].as_str().unwrap().to_owned()).collect()
}

/// backlot cannot take anyone out of a channel, so this leaves the account in `gone` out of each list of members.
fn slack_without(backlot: &Backlot, gone: Arc<Mutex<Value>>) -> Server {
    let url = backlot.url("");
    Server::start(move |request| {
        let headers = [("Authorization", request.header("authorization").unwrap())];
        let mut answer = send(&url, &request.method, &request.target, &headers, &request.body).expect(200);
        if request.target.contains("conversations.members") {
            answer["members"].as_array_mut().unwrap().retain(|id| *id != *gone.lock().unwrap());
        }
        Answer::json(&answer)
    })
}

fn company(backlot: &Backlot, slack: &Server, users: &[Value]) -> Workspace {
    let mut groups = BTreeMap::<String, Vec<&Value>>::new();
    for user in users {
        for group in user["groups"].as_array().unwrap() {
            groups.entry(format!("{}@acme.com", group.as_str().unwrap())).or_default().push(&user["email"]);
        }
    }
    let source = |url: String| json!({"pollingIntervalMs": 0, "limits": {"requestsPerSecond": 1000}, "connector": {"baseUrl": url}});
    let grant = json!({"allowedTags": ["slack", "gdrive"], "allowedScopes": ["/**"]});
    let mut workspace = Workspace::empty();
    workspace.set_config(&json!({
        "datasources": {"slack": source(slack.url("/slack/api")), "gdrive": source(backlot.url("/drive/v3"))},
        "datasourceAccess": grant,
        "profiles": {"team": grant},
        "people": {"profile": "team", "groups": groups},
        "server": {"requestsPerSecond": 0},
    }));
    workspace.set_env("SLACK_BOT_TOKEN", Backlot::ADMIN_TOKEN).set_env("GDRIVE_ACCESS_TOKEN", Backlot::ADMIN_TOKEN);
    workspace
}

/// Those of the documents that the services show to this token.
fn listed_at_source(backlot: &Backlot, token: &str, documents: &[Value]) -> Names {
    let channels = backlot.get("/slack/api/conversations.list?types=public_channel,private_channel", token);
    let channels = each(&channels["channels"], "name");
    let files = backlot.get("/drive/v3/files?pageSize=1000", token);
    let mut files = files["files"].as_array().unwrap().clone();
    files.retain(|file| file["mimeType"] != "application/vnd.google-apps.folder");
    let files = each(&files.into(), "name");
    let is_listed = |document: &&Value| match document["metadata"]["channel"].as_str() {
        Some(channel) => channels.contains(channel),
        None => files.contains(document["title"].as_str().unwrap()),
    };
    each(&documents.iter().filter(is_listed).cloned().collect(), "source")
}

/// Fails unless each route and tool that lists or opens documents gives exactly those that are expected.
fn assert_sees(serving: &Serving, token: &str, all: &Names, expected: &Names) {
    let everything = json!({"query": "-label:none", "topK": 100});
    let tool = |name: &str, arguments: Value| {
        let params = json!({"name": name, "arguments": arguments});
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
        serving.call("POST", "/mcp", token, request).expect(200)["result"].take()
    };
    let post = |path: &str, body: &Value| serving.call("POST", path, token, body.clone()).expect(200);
    let listings = [
        post("/v1/search", &everything),
        post("/v1/search", &json!({"query": "e", "method": "grep", "topK": 100})),
        serving.get("/v1/documents?limit=100", token).expect(200),
        tool("search_datasource_documents", everything),
        tool("find_documents", json!({"limit": 100})),
    ];
    let named = |answer: &Value| -> Names {
        let text = answer.to_string();
        all.iter().filter(|source| text.contains(&json!(source).to_string())).cloned().collect()
    };
    for (number, listing) in listings.iter().enumerate() {
        assert_eq!(named(listing), *expected, "listing {number}");
    }
    assert_eq!(post("/v1/count", &json!({"by": "source"}))["total"], expected.len());
    assert_eq!(tool("count_documents", json!({"by": "source"}))["structuredContent"]["total"], expected.len());
    let question = json!({"query": "What do we know of Acme, the ingest lag, design and pricing?"});
    for answer in [post("/v1/context", &question), tool("get_context", question), tool("grep", json!({"pattern": "e"}))]
    {
        assert!(named(&answer).is_subset(expected) && !named(&answer).is_empty(), "{answer}");
    }
    for source in all {
        let query = source.bytes().map(|byte| format!("%{byte:02X}")).collect::<String>();
        let opened = ["get_document", "get_thread", "get_adjacent_chunks"]
            .map(|name| tool(name, json!({"source": source}))["isError"] == false);
        assert_eq!(opened, [expected.contains(source); 3], "{source}");
        let status = serving.get(&format!("/v1/thread?source={query}"), token).status;
        assert_eq!(status, if expected.contains(source) { 200 } else { 404 }, "{source}");
    }
}

fn each_sees_their_own(cluster: Option<&Cluster>) {
    let backlot = Backlot::bundled();
    let gone = Arc::<Mutex<Value>>::default();
    let slack = slack_without(&backlot, Arc::clone(&gone));
    let users = backlot.get("/_meta/users", Backlot::ADMIN_TOKEN)["users"].as_array().unwrap().clone();
    assert_eq!(users.len(), 10);
    let workspace = company(&backlot, &slack, &users);
    cluster.inspect(|cluster| cluster.adopt(&workspace));
    workspace.refresh();
    let documents = workspace.documents();
    let all = each(&json!(documents), "source");
    let serving = Serving::start(&workspace);
    let mut views = BTreeSet::new();
    for user in &users {
        let expected = listed_at_source(&backlot, user["token"].as_str().unwrap(), &documents);
        assert_sees(&serving, &token_as(&workspace, user["email"].as_str().unwrap()), &all, &expected);
        views.insert(expected);
    }
    assert!(views.len() > 3, "the people should differ in what they see");

    let ava = "ava.chen@acme.com";
    let before = listed_at_source(&backlot, &backlot.token_of(ava), &documents);
    let is_private = |document: &&Value| document["scopes"].to_string().contains("/private-channels/");
    let after = &before - &each(&documents.iter().filter(is_private).cloned().collect(), "source");
    assert!(after.len() < before.len());
    *gone.lock().unwrap() = backlot.post("/slack/api/auth.test", &backlot.token_of(ava), &json!({}))["user_id"].take();
    assert_eq!(counts(&workspace.refresh())[..3], [0, 0, 0]);
    assert_sees(&serving, &token_as(&workspace, ava), &all, &after);
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn ten_people_see_their_own_slack_and_drive() {
    each_sees_their_own(None);
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn ten_people_see_their_own_slack_and_drive_in_a_cluster() {
    each_sees_their_own(Some(&Cluster::new()));
}
