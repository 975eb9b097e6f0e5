//! Sizes and counts: real use passes, and what is over a limit is refused by name. All of it under a cap on memory.

use std::{fs::File, io::Write};

use serde_json::{Value, json};

use super::{MEMORY_CAP_MB, message};
use crate::support::{Agent, Answer, Server, Workspace, codes, counts};

fn indexed() -> Workspace {
    let mut workspace = Workspace::with(json!({"obsidian": {"connector": {"vaultPath": "vault"}}}));
    workspace.write("vault/Roof.md", format!("tiles {}", "a".repeat(50_000)));
    workspace.refresh();
    workspace.cap_memory(MEMORY_CAP_MB);
    workspace
}

#[track_caller]
fn assert_refused(workspace: &Workspace, arguments: &[&str], advice: &str) {
    let stderr = workspace.run(arguments).expect_code(2).stderr;
    assert!(stderr.contains(advice) && stderr.len() < 500, "{stderr:.600}");
}

/// A file of zeros that takes no room on the disk.
fn hollow(workspace: &Workspace, name: &str, gibibytes: u64) {
    File::create(workspace.path(name)).unwrap().set_len(gibibytes << 30).unwrap();
}

#[test]
fn a_config_has_room_for_ten_thousand_feeds_and_no_more_is_read_than_its_limit() {
    let workspace = indexed();
    let feeds: Vec<Value> =
        (0..10_000).map(|it| json!({"path": format!("feeds/{it}.xml"), "name": "A feed"})).collect();
    workspace.edit_config(|config| config["datasources"]["rss"] = json!({"connector": {"feeds": feeds}}));
    assert_eq!(workspace.titles("tiles"), ["Roof"]);

    let densest = |bytes: usize| {
        format!(r#"{{"parserOptions":[{}1{}]}}"#, "1,".repeat((bytes - 21) / 2), " ".repeat((bytes - 21) % 2))
    };
    workspace.write("config.json", densest(2 << 20));
    workspace.run(&["status"]).expect_code(0);
    workspace.write("config.json", densest((2 << 20) + 1));
    assert_refused(&workspace, &["status"], "it is over 2 MiB");
    hollow(&workspace, "config.json", 12);
    assert_refused(&workspace, &["status"], "it is over 2 MiB");
}

#[test]
fn a_huge_file_in_place_of_a_token_or_a_certificate_is_named() {
    let server = Server::start(|_| Answer::new(500, ""));
    let with = |key: &str| json!({"slack": {"connector": {"baseUrl": server.url(""), key: "huge"}}});
    let mut workspace = Workspace::with(with("tokenFile"));
    workspace.run(&["config", "check"]).expect_code(0);
    hollow(&workspace, "huge", 12);
    let receipt = workspace.cap_memory(MEMORY_CAP_MB).failing_refresh();
    assert!(receipt.to_string().contains("connector.tokenFile names cannot be read: it is over 2 MiB"), "{receipt}");
    workspace.set_datasources(with("caFile"));
    assert_refused(&workspace, &["refresh"], "connector.caFile: the file cannot be read: it is over 2 MiB");
    assert!(server.take_requests().is_empty());
}

#[test]
fn a_message_larger_than_memory_is_indexed_from_its_start_and_costs_no_other() {
    let mut workspace = Workspace::with(json!({"mail-export": {"connector": {"paths": ["inbox.mbox"]}}}));
    workspace.write("inbox.mbox", message("Before", "\nalder"));
    workspace.refresh();
    let mut mbox = File::options().append(true).open(workspace.path("inbox.mbox")).unwrap();
    let parts = "Content-Type: multipart/mixed; boundary=b\n\n--b\n\nbirch\n--b\nContent-Type: video/mp4\n\n";
    mbox.write_all(message("Huge", parts).as_bytes()).unwrap();
    mbox.set_len(u64::from(MEMORY_CAP_MB + 60) << 20).unwrap();
    mbox.write_all(format!("\n--b--\n\n{}", message("After", "\ncedar")).as_bytes()).unwrap();

    let receipt = workspace.cap_memory(MEMORY_CAP_MB).refresh();
    assert_eq!((&receipt["documents"], &receipt["complete"]), (&json!(3), &json!(false)), "{receipt:#}");
    assert!(receipt["diagnostics"].to_string().contains("maxMessageBytes"), "{receipt:#}");
    assert_eq!(["alder", "birch", "cedar"].map(|word| workspace.titles(word)), [["Before"], ["Huge"], ["After"]]);
}

#[test]
fn a_note_or_an_answer_over_its_limit_keeps_what_was_stored() {
    let mut is_first = true;
    let server = Server::start(move |_| {
        if std::mem::take(&mut is_first) {
            return Answer::new(200, "<rss><channel><item><title>Fair</title></item></channel></rss>");
        }
        let mut member = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        (0..130).for_each(|_| member.write_all(&vec![b' '; 1 << 20]).unwrap());
        Answer::new(200, member.finish().unwrap()).header("content-encoding", "gzip")
    });
    let mut workspace = Workspace::with(json!({
        "obsidian": {"connector": {"vaultPath": "vault"}, "limits": {"documentMb": 1}},
        "rss": {"connector": {"feeds": [server.url("/feed")]}},
    }));
    workspace.write("vault/Roof.md", "tiles");
    workspace.refresh();
    workspace.write("vault/Roof.md", "slate ".repeat(200_000));
    let receipts = workspace.cap_memory(MEMORY_CAP_MB).run(&["refresh", "--json"]).expect_code(1).json();
    for receipt in receipts["datasources"].as_array().unwrap() {
        assert_eq!((counts(receipt), codes(receipt)), ([0, 0, 0, 1], vec!["datasource-index-failed"]));
        assert!(receipt["diagnostics"].to_string().contains("limits"), "{receipt:#}");
    }
    assert_eq!(workspace.all_titles(), ["Fair", "Roof"]);
}

#[test]
fn an_embedding_server_cannot_answer_without_bound() {
    let server = Server::start(|_| Answer::new(200, vec![b' '; (64 << 20) + 1]));
    let mut workspace = indexed();
    workspace.edit_config(|config| config["minSync"] = json!({"embedder": {"id": "model", "baseUrl": server.url("")}}));
    let stderr = workspace.unset_env("AUTORAG_SEMANTIC").run(&["refresh", "--method=semantic"]).expect_code(1).stderr;
    assert!(stderr.contains("the answer is over 64 MiB"), "{stderr}");
}

#[test]
fn a_query_may_be_pages_long_and_one_that_is_longer_stops_no_other() {
    let workspace = indexed();
    let of_length = |unit: &dyn Fn(usize) -> String, length: usize| {
        let filler: String = (0..length).map(unit).collect();
        format!("{:length$}", format!("tiles {}", &filler[..filler.floor_char_boundary(length - 6)]))
            .trim_end()
            .to_owned()
    };
    let units: [&dyn Fn(usize) -> String; 4] = [
        &|at| format!("w{at} "),
        &|at| format!("-\"w{at} x\" "),
        &|at| char::from_u32(0xAC00 + at as u32 % 11_000).unwrap().to_string(),
        &|_| "(a-".to_owned(),
    ];
    for unit in units {
        assert_eq!(workspace.titles(&of_length(unit, 16 << 10)), ["Roof"]);
    }
    let too_long = "a".repeat((16 << 10) + 1);
    assert_refused(&workspace, &["search", &too_long], "query: it is over 16384 bytes");

    workspace.write("queries.txt", format!("tiles\n{too_long}\ntiles\n"));
    let lines = workspace.run(&["search", "--queries", "queries.txt"]).expect_code(1).stdout;
    let answers: Vec<Value> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(Vec::from_iter(answers.iter().map(|it| it["results"].as_array().unwrap().len())), [1, 0, 1]);
    assert_eq!(codes(&answers[1]), ["query-warning"]);
}

#[test]
fn top_k_and_a_scope_have_their_bounds() {
    let workspace = indexed();
    assert_eq!(workspace.json(&["search", "tiles", "--top-k", "100000"])["results"][0]["title"], "Roof");
    for top_k in ["0", "100001", &u64::MAX.to_string()] {
        assert_refused(&workspace, &["search", "tiles", "--top-k", top_k], "topK: give a number from 1 to 100000");
    }
    assert_refused(&workspace, &["context", "tiles", "--top-k", "101"], "topK: give a number from 1 to 100");
    for scope in ["/**/*a".repeat(1300), "*a".repeat(4000)] {
        assert_eq!(workspace.json(&["search", "tiles", "--scope", &scope])["results"], json!([]));
    }
    assert_refused(&workspace, &["search", "tiles", "--scope", &"/a".repeat(5000)], "scope: the scope pattern is over");
}

#[test]
fn an_expression_is_refused_or_runs_without_backtracking() {
    let workspace = indexed();
    let mut agent = Agent::start(&workspace, &[]);
    for (pattern, advice) in [
        ("((a{100}){100}){100}".to_owned(), "cost too much"),
        (r"(\pL|\d){900}".to_owned(), "cost too much"),
        ("a".repeat(1001), "1000 characters"),
        (format!("{}a{}", "(".repeat(400), ")".repeat(400)), "nested"),
    ] {
        let failure = agent.failure("grep", json!({"pattern": pattern, "regex": true}));
        assert!(failure.contains(advice), "{failure}");
    }
    for pattern in ["(a+)+b", "(a|aa)*c", "(.*a){20}b"] {
        assert_eq!(agent.call("grep", json!({"pattern": pattern, "regex": true}))["documents"], json!([]));
    }
    assert_eq!(
        agent.call("grep", json!({"pattern": r"t\w{4} a{500}", "regex": true}))["documents"][0]["title"],
        "Roof"
    );
    agent.finish();
}

#[test]
fn mcp_outlives_a_line_that_is_too_long_or_too_deep() {
    let workspace = indexed();
    let mut agent = Agent::start(&workspace, &[]);
    let search = |query: String| json!({"name": "search_datasource_documents", "arguments": {"query": query}});
    assert_eq!(agent.request("tools/call", search("a".repeat(17 << 20)))["error"]["code"], -32600);
    agent.send(&format!(r#"{{"jsonrpc": "2.0", "id": 2, "method": "ping", "params": {{"a": {}"#, "[".repeat(1 << 20)));
    let failure = agent.failure("search_datasource_documents", json!({"query": "a".repeat(1 << 20)}));
    assert!(failure.contains("over 16384 bytes"), "{failure:.300}");
    assert!(agent.both("search_datasource_documents", json!({"query": "tiles"})).0.contains("Roof"));
    agent.finish();
}
