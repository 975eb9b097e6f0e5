use std::{
    fs,
    process::Stdio,
    sync::mpsc,
    time::{Duration, Instant, SystemTime},
};

use serde_json::json;

use super::*;
use crate::support::codes;

#[test]
fn init_writes_the_server_and_requests_follow_it() {
    let server = Server::start(embeddings);
    let mut workspace = vault(NOTES);
    let base = format!("--embedder-base-url={}", server.url(""));
    let flags = "--embedder-id=openai:small --embedder-api-key-env=KEY --embedder-dimension=5 --embedder-batch-size=2 \
                 --embedder-query-prefix=q: --embedder-passage-prefix=p: --embedder-timeout-ms=300000";
    let flags: Vec<&str> = flags.split_whitespace().collect();
    workspace.run(&[&["init", "vault", "--force", &base], &flags[..]].concat()).expect_code(0);
    assert!(workspace.run(&["refresh"]).expect_code(0).stderr.contains("set KEY"));
    workspace.set_env("KEY", "s3cret-key").refresh();
    let requests = server.take_requests();
    assert_eq!(requests.len(), 2);
    for request in &requests {
        assert_eq!((&*request.target, request.header("authorization")), ("/v1/embeddings", Some("Bearer s3cret-key")));
        assert_eq!(serde_json::from_slice::<Value>(&request.body).unwrap()["model"], "small");
        assert!(texts(request).iter().all(|text| text.starts_with("p:")));
    }
    assert_eq!(workspace.titles("doctor"), ["Clinic"]);
    assert_eq!(sent(&server), ["q:doctor", "p:kzvtrw", "p:xfgh hjkq"], "the query, and two texts without meaning");
    workspace.assert_nowhere("s3cret-key");
    set_embedder(&workspace, "dimension", json!(6));
    assert!(workspace.run(&["refresh", "--method=semantic"]).expect_code(1).stderr.contains("have 5 numbers"));
}

#[test]
fn a_text_is_embedded_once_and_again_only_for_another_model() {
    let server = Server::start(embeddings);
    let workspace = served(&server, NOTES);
    workspace.refresh();
    assert_eq!(sent(&server).len(), 3);
    workspace.write("vault/moved/Garage.md", NOTES[0].1);
    workspace.write("vault/Clinic.md", "rain");
    workspace.json(&["refresh", "--force"]);
    workspace.json(&["index", "rebuild"]);
    workspace.refresh();
    assert_eq!(sent(&server), ["Clinic\nrain"]);

    fs::remove_dir_all(workspace.path("vault")).unwrap();
    set_embedder(&workspace, "id", json!("another"));
    assert_eq!(codes(&workspace.json(&["search", "storm"])), ["semantic-unavailable"]);
    assert_eq!(workspace.json(&["refresh", "--method=semantic"])["semantic"]["embedded"], 3);
    let folder = workspace.path(".autorag/datasources/obsidian/default/vectors");
    let files = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
    let files: Vec<_> = files.filter(|file| file.extension().is_some_and(|end| end == "vectors")).collect();
    assert_eq!(files.len(), 1);

    fs::write(&files[0], "damaged").unwrap();
    assert_eq!(workspace.titles("rain"), ["Clinic"]);
    workspace.json(&["refresh", "--method=semantic"]);
    assert_eq!(workspace.titles("storm")[0], "Clinic");
    workspace.json(&["index", "reset", "--yes"]);
    assert!(!folder.exists());
}

#[test]
fn the_newest_go_first_and_a_killed_run_loses_nothing() {
    let ((reached, is_reached), (release, is_released)) = (mpsc::channel(), mpsc::channel::<()>());
    let mut count = 0;
    let server = Server::start(move |request| {
        count += 1;
        if count == 3 {
            reached.send(()).unwrap();
            let _ = is_released.recv();
        }
        embeddings(request)
    });
    let workspace = served(&server, &[]);
    for year in [2021, 2024, 2020, 2023] {
        let name = format!("vault/{year}.md");
        workspace.write(&name, format!("---\ncreated: {year}-01-01\n---\nrain"));
        let modified = SystemTime::UNIX_EPOCH + Duration::from_secs((year - 1970) * 31_557_600);
        fs::File::options().write(true).open(workspace.path(&name)).unwrap().set_modified(modified).unwrap();
    }
    set_embedder(&workspace, "batchSize", json!(1));
    let mut refresh = workspace.command().arg("refresh").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    is_reached.recv_timeout(Duration::from_secs(600)).unwrap();
    assert_eq!(codes(&workspace.json(&["refresh"])["semantic"]), ["semantic-incomplete"], "one process embeds");
    refresh.kill().and_then(|()| refresh.wait()).unwrap();
    drop(release);
    assert_eq!(sent(&server), ["2024\nrain", "2023\nrain", "2021\nrain"]);
    workspace.refresh();
    assert_eq!(sent(&server), ["2021\nrain", "2020\nrain"]);
}

#[test]
fn a_refused_text_stops_no_other_and_a_busy_server_is_asked_again() {
    let mut is_busy = true;
    let server = Server::start(move |request| match std::mem::take(&mut is_busy) {
        true => Answer::new(429, "").header("retry-after", "0"),
        false if texts(request).concat().contains("physician") => Answer::new(400, "too long"),
        false => embeddings(request),
    });
    let workspace = served(&server, NOTES);
    set_embedder(&workspace, "maxRetries", json!(1));
    let receipt = workspace.json(&["refresh"])["semantic"].take();
    assert_eq!((&receipt["embedded"], &receipt["diagnostics"][0]["count"]), (&json!(2), &json!(1)));
    assert_eq!(workspace.titles("Monday")[0], "Clinic");
}

#[test]
fn a_broken_server_leaves_keyword_search() {
    let server = Server::start(|request| match &*texts(request)[0] {
        "bread html" => Answer::new(200, "<html>"),
        "bread short" => Answer::json(&json!({"data": [{"embedding": [1.0]}]})),
        "bread denied" => Answer::new(401, ""),
        _ => embeddings(request),
    });
    let workspace = served(&server, NOTES);
    workspace.refresh();
    for query in ["bread html", "bread short", "bread denied"] {
        let answer = workspace.json(&["search", query]);
        assert_eq!((titles(&answer), codes(&answer)), (vec!["Bakery"], vec!["semantic-unavailable"]), "{query}");
    }
}

#[test]
fn personal_text_leaves_the_machine_only_after_the_opt_in() {
    // As a proxy, this server gets whatever is sent to the remote name.
    let server = Server::start(embeddings);
    let mut workspace = served(&server, NOTES);
    workspace.set_env("HTTP_PROXY", server.url(""));
    workspace.edit_config(|config| config["datasources"]["obsidian"]["tags"] = json!(["obsidian", "pii"]));
    set_embedder(&workspace, "baseUrl", json!("http://embedder.example/v1"));
    assert_eq!(codes(&workspace.json(&["refresh"])["semantic"]), ["datasource-embedding-egress-rejected"]);
    assert_eq!((workspace.titles("bread"), sent(&server)), (vec!["Bakery".to_owned()], vec![]));
    workspace.edit_config(|config| config["allowRemotePii"] = json!(true));
    workspace.refresh();
    assert_eq!(server.take_requests()[0].target, "http://embedder.example/v1/embeddings");

    workspace.edit_config(|config| config["allowRemotePii"] = json!(false));
    workspace.write("vault/New.md", "rain");
    set_embedder(&workspace, "baseUrl", json!(server.url("/v1")));
    workspace.refresh();
    assert_eq!(server.take_requests()[0].target, "/v1/embeddings", "loopback needs no opt-in, and takes no proxy");
}

#[test]
fn watch_embeds_what_is_stored_and_follows_a_change_of_model() {
    let server = Server::start(embeddings);
    let workspace = served(&server, NOTES);
    workspace.json(&["refresh", "--method=bm25"]);
    let _watch = crate::support::Daemon::spawn(workspace.command().arg("watch"));
    let await_coverage = |chunks: u64| {
        let deadline = Instant::now() + Duration::from_secs(600);
        while workspace.json(&["status"])["datasources"][0]["embeddedChunks"] != chunks {
            assert!(Instant::now() < deadline);
            std::thread::sleep(Duration::from_millis(200));
        }
    };
    await_coverage(3);
    workspace.write("vault/Weather.md", "rain");
    await_coverage(4);
    set_embedder(&workspace, "id", json!("another"));
    await_coverage(4);
    assert_eq!(workspace.titles("storm")[0], "Weather");
}

#[test]
fn a_query_that_the_server_refuses_costs_the_next_nothing() {
    let server = Server::start(|request| match &*texts(request)[0] {
        "bread refused" => Answer::new(400, ""),
        _ => embeddings(request),
    });
    let workspace = served(&server, NOTES);
    workspace.refresh();
    workspace.write("queries.txt", "bread refused\ndoctor\n");
    let answers = workspace.run(&["search", "--queries", "queries.txt"]).expect_code(0).stdout;
    assert!(answers.lines().nth(1).unwrap().contains("Clinic"), "{answers}");
}
