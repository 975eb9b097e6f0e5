use serde_json::{Value, json};

use super::{Quickstart, each, workspace};
use crate::support::{Serving, eventually};

#[test]
fn search_and_documents_answer_as_the_commands_do() {
    let site = Quickstart::start();
    let Quickstart { serving, workspace, operator, agent } = &site;
    for (token, flags) in [(operator, &[][..]), (agent, &["--profile", "agent"])] {
        let printed = workspace.json(&[&["search", "roof inspection", "--top-k", "4"], flags].concat());
        assert_eq!(site.search(token, json!({"query": "roof inspection", "topK": 4})), printed["results"]);
        let source = printed["results"][0]["source"].as_str().unwrap();
        assert_eq!(serving.get(&format!("/v1/documents{source}"), token).expect(200), workspace.json(&["get", source]));
    }
    let narrowed = site.search(operator, json!({"query": "roof", "scope": "/obsidian/*/folders/Private"}));
    assert_eq!(each(&narrowed, "title"), ["Budget"]);
    let listed = serving.get("/v1/documents?title=calendar&scope=/obsidian&limit=5", agent).expect(200);
    assert_eq!(each(&listed["documents"], "title"), ["Maintenance calendar"]);

    let denied = serving.get(&format!("/v1/documents{}", narrowed[0]["source"].as_str().unwrap()), agent);
    let absent = serving.get("/v1/documents/slack/default/chunks/0", agent);
    assert_eq!(denied.expect(404), absent.expect(404));
}

#[test]
fn an_unfinished_word_finds_what_it_may_become() {
    let workspace = workspace();
    let hidden: String = ('a'..='z').map(|letter| format!("chim{letter}x ")).collect();
    (0..5).for_each(|number| workspace.write(&format!("vault/Private/Words {number}.md"), &hidden));
    let site = Quickstart::serve(workspace);
    let search = |query: &str, prefix| site.search(&site.agent, json!({"query": query, "prefix": prefix}));
    for length in 4..="inspection".len() {
        assert!(each(&search(&"INSPECTION"[..length], true), "title").contains(&"Roof"), "{length}");
    }
    // The commoner words of denied notes do not crowd this one out.
    let hits = search("after:2026-02 chim", true);
    assert_eq!(each(&hits, "title"), ["Roof"]);
    let [start, end] = [0, 1].map(|side| hits[0]["highlights"][0][side].as_u64().unwrap() as usize);
    assert_eq!(hits[0]["passage"].as_str().unwrap().chars().take(end).skip(start).collect::<String>(), "chimney");
    for (finished, prefix) in [("chim", false), ("chim ", true), ("\"chim\"", true), ("chim from:x", true)] {
        assert_eq!(search(finished, prefix), json!([]), "{finished}");
    }
}

#[test]
fn a_bad_request_says_what_to_change() {
    let Quickstart { serving, agent, workspace: _workspace, .. } = &Quickstart::start();
    let bearer = format!("Bearer {agent}");
    for (method, path, body, status, advice) in [
        ("POST", "/v1/search", &b""[..], 400, "missing field `query`"),
        ("POST", "/v1/search", b"query=roof", 400, "JSON object"),
        ("POST", "/v1/search", br#"["roof"]"#, 400, "JSON object"),
        ("POST", "/v1/search", br#"{"query": "roof"#, 400, "EOF"),
        ("POST", "/v1/search", b"{\"query\": \"\xff\"}", 400, "unicode"),
        ("POST", "/v1/search", br#"{"query": 7}"#, 400, "query: invalid type"),
        ("POST", "/v1/search", br#"{"query": "a", "profile": "b"}"#, 400, "unknown field `profile`"),
        ("POST", "/v1/search", br#"{"query": "a", "topK": 0}"#, 400, "from 1 to 100"),
        ("POST", "/v1/search", br#"{"query": "a", "topK": 101}"#, 400, "server.maxTopK"),
        ("POST", "/v1/search", br#"{"query": "a", "topK": -1}"#, 400, "topK"),
        ("POST", "/v1/search", br#"{"query": "a", "method": "guess"}"#, 400, "bm25"),
        ("POST", "/v1/search?scope=/rss", br#"{"query": "a"}"#, 400, "no query string"),
        ("GET", "/v1/documents/a/b/chunks/c?page=2", b"", 400, "no query string"),
        ("GET", "/metrics?name=up", b"", 400, "no query string"),
        ("GET", "/v1/documents?scop=/rss", b"", 400, "did you mean `scope`?"),
        ("GET", "/v1/documents?after=lunch", b"", 400, "after"),
        ("GET", "/v1/documents/%ff/a/chunks/b", b"", 400, "UTF-8"),
        ("GET", "/v1/status?scopes=perhaps", b"", 400, "scopes"),
        ("GET", "/v1/search", b"", 405, "another method"),
        ("GET", "/v2/search", b"", 404, "/openapi.json"),
    ] {
        let problem = serving.send(method, path, &[("Authorization", &bearer)], body).expect(status);
        assert!(problem["ok"] == false && problem["error"].as_str().unwrap().contains(advice), "{advice}: {problem}");
    }
    // As `curl -d` and PowerShell send it.
    let headers = [("Authorization", bearer.as_str()), ("Content-Type", "application/x-www-form-urlencoded")];
    let found =
        serving.send("POST", "/v1/search", &headers, "\u{FEFF}{\"query\": \"지붕\"}\r\n".as_bytes()).expect(200);
    assert_eq!(each(&found["results"], "title"), ["분기 계획"]);
}

#[test]
fn status_and_metrics_count_only_what_the_caller_sees() {
    let Quickstart { serving, workspace, operator, agent } = &Quickstart::start();
    let all = serving.settle(operator);
    assert_eq!(each(&all["datasources"], "skill"), ["mail-export", "obsidian", "rss"]);
    assert_eq!(
        all["caller"],
        json!({
            "name": "olga", "profile": null, "person": null, "mayConfigure": true, "mayMakeTokens": true,
            "mayRefresh": true, "mayGiveFeedback": true, "maxTopK": 100,
        })
    );
    assert!(all["datasources"][2]["nextRefreshAt"].is_string(), "{all}");
    assert_eq!(all["datasources"][0]["watching"], true);
    let notes = all["datasources"][0]["documents"].as_u64().unwrap();
    assert_eq!(all["datasources"][0]["runs"].as_array().unwrap().last().unwrap()["added"], notes);

    // A path that someone asked for must not become a label.
    serving.get("/mail-export", operator).expect(404);
    serving.get("/v1/documents/mail-export/default/chunks/0", operator).expect(404);
    workspace.edit_config(|config| config["datasources"]["mail-export"]["tags"] = 7.into());
    let complaints = serving.get("/v1/status", operator).expect(200)["diagnostics"].to_string();
    assert!(complaints.contains("not in effect: datasources.mail-export.tags"), "{complaints}");

    let (status, metrics) = (serving.get("/v1/status?scopes=true", agent), serving.get("/metrics", agent).body);
    let [obsidian, rss] = [0, 1].map(|index| status.expect(200)["datasources"][index].take());
    assert_eq!((&obsidian["documents"], &obsidian["runs"]), (&json!(notes - 1), &Value::Null));
    assert_eq!(rss["runs"].as_array().unwrap().last().unwrap()["added"], rss["documents"]);
    let line = format!("autorag_datasource_documents{{instance_id=\"default\",skill=\"obsidian\"}} {}\n", notes - 1);
    assert!(metrics.contains(&line), "{metrics}");
    for text in [&status.body, &metrics] {
        assert!(!text.contains("mail") && !text.contains("Private"), "{text}");
    }
    assert!(serving.get("/metrics", operator).body.contains("skill=\"mail-export\""));
}

#[test]
fn a_refresh_takes_the_right_and_reaches_only_what_the_caller_sees() {
    let Quickstart { serving, workspace, operator, agent } = &Quickstart::start();
    let refresh = |token, body| serving.call("POST", "/v1/refresh", token, body);
    let requested = || {
        let status = serving.settle(operator);
        let count = |source: &Value| each(&source["runs"], "trigger").iter().filter(|it| **it == "request").count();
        status["datasources"].as_array().unwrap().iter().map(count).collect::<Vec<_>>()
    };
    assert_eq!(refresh(agent, json!({})).expect(403)["code"], "forbidden");
    workspace.edit_config(|config| {
        config["profiles"]["agent"]["allowRefresh"] = true.into();
        config["profiles"]["blind"] = json!({"allowRefresh": true});
    });
    assert_eq!(refresh(agent, json!({"force": true})).expect(403)["code"], "forbidden");
    let [denied, absent] = ["mail-export", "mail-expor"].map(|name| refresh(agent, json!({"datasources": [name]})));
    assert_eq!(denied.expect(404), absent.expect(404));
    let blind = workspace.token("bo", Some("blind"));
    assert_eq!(refresh(&blind, Value::Null).expect(202), json!({"datasources": []}));

    assert_eq!(each(&refresh(agent, Value::Null).expect(202)["datasources"], "skill"), ["obsidian", "rss"]);
    eventually("two runs", || (requested() == [1, 0, 1]).then_some(()));
    refresh(operator, json!({"datasources": ["mail-export/default"], "force": true})).expect(202);
    eventually("the third", || (requested() == [1, 1, 1]).then_some(()));
}

#[test]
fn the_audit_log_says_who_read_which_source_or_nothing_is_read() {
    let site = Quickstart::start();
    let Quickstart { serving, workspace, agent, .. } = &site;
    let log = workspace.path(".autorag/logs/audit.jsonl");
    let source = site.search(agent, json!({"query": "timbers"}))[0]["source"].as_str().unwrap().to_owned();
    assert!(!log.exists());

    workspace.edit_config(|config| config["server"]["auditLog"] = true.into());
    let tool = json!({"name": "search_datasource_documents", "arguments": {"query": "timbers"}});
    let read = || {
        [
            serving.call("POST", "/v1/search", agent, json!({"query": "timbers"})),
            serving.get(&format!("/v1/documents{source}"), agent),
            serving.get("/v1/documents?title=roof", agent),
            serving.call(
                "POST",
                "/mcp",
                agent,
                json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": tool}),
            ),
        ]
    };
    assert!(read().iter().all(|reply| reply.body.contains(&source)));
    let (text, id) = (std::fs::read_to_string(&log).unwrap(), &workspace.json(&["token", "list"])["tokens"][1]["id"]);
    let entries: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let actions = ["search", "getDocument", "findDocuments", "search_datasource_documents"];
    assert_eq!(entries.len(), actions.len(), "{text}");
    for (entry, action) in entries.iter().zip(actions) {
        let expected = json!({
            "at": entry["at"].as_str().unwrap(), "name": "mira", "token": id, "profile": "agent",
            "address": "127.0.0.1", "action": action, "sources": [source],
        });
        assert_eq!(*entry, expected);
    }

    serving.get("/v1/documents/mail-export/default/chunks/absent", agent).expect(404);
    let failing = json!({"name": "get_document", "arguments": {"source": "/nowhere"}});
    serving.call("POST", "/mcp", agent, json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": failing}));
    assert_eq!(std::fs::read_to_string(&log).unwrap().matches("\"sources\":[]").count(), 2);

    std::fs::remove_file(&log).and_then(|()| std::fs::create_dir(&log)).unwrap();
    for reply in read() {
        assert!(reply.body.contains("audit log") && !reply.body.contains(&source), "{reply:#?}");
    }
}

#[test]
fn serve_follows_a_saved_note_and_ends_cleanly() {
    let mut site = Quickstart::start();
    site.workspace.write("vault/Pond.md", "The heron came back.");
    eventually("the note", || site.search(&site.agent, json!({"query": "heron"})).get(0).cloned());

    let taken = site.workspace.run(&["serve", "--listen", site.serving.url.trim_start_matches("http://")]);
    assert!(taken.expect_code(1).stderr.contains("--listen"));
    // A connection that says nothing does not hold the server up.
    let _idle = std::net::TcpStream::connect(site.serving.url.trim_start_matches("http://")).unwrap();
    assert_eq!(site.serving.terminate(), Some(0));

    let again = Serving::start(&site.workspace);
    let found = again.call("POST", "/v1/search", &site.agent, json!({"query": "heron"})).expect(200);
    assert_eq!(each(&found["results"], "title"), ["Pond"]);
}
