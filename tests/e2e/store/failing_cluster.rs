//! A cluster that is down, read-only, throttling or without some shards. Each is said, and no cursor is lost.

use std::{
    process::Command,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
};

use super::*;
use crate::support::{Answer, Daemon, Serving, codes, counts, free_port};

fn refreshed() -> (Cluster, Workspace) {
    let (cluster, workspace) = (Cluster::new(), notes_and_mail());
    cluster.adopt(&workspace);
    workspace.refresh();
    workspace.write("home/New.md", "Plant the quince.");
    (cluster, workspace)
}

fn set(workspace: &Workspace, key: &str, value: impl Into<Value>) {
    workspace.edit_config(|config| config["store"][key] = value.into());
}

#[track_caller]
fn assert_says(workspace: &Workspace, command: &[&str], advice: &str) -> Value {
    let output = workspace.run(&[&["--json"], command].concat()).expect_code(1);
    assert!(output.stdout.contains(advice) && !output.stdout.contains("127.0.0.1"), "{output:#?}");
    output.json()
}

/// The cluster is well again, and only the one new note is left to fetch.
#[track_caller]
fn assert_goes_on(cluster: &Cluster, workspace: &Workspace) {
    cluster.adopt(workspace);
    assert_eq!(counts(&workspace.refresh()), [1, 0, 0, 3]);
    assert_eq!(workspace.titles("quince"), ["New"]);
    workspace.json(&["store", "verify"]);
}

#[test]
fn a_cluster_that_is_down_fails_every_command_by_name() {
    let workspace = notes_and_mail();
    workspace.edit_config(|config| {
        config["store"] = json!({"backend": "opensearch", "url": format!("http://127.0.0.1:{}", free_port())})
    });
    for command in [&["refresh"][..], &["search", "hedge"], &["store", "verify"], &["purge", "obsidian", "--yes"]] {
        assert_says(&workspace, command, "the cluster does not answer");
    }
    assert_eq!(codes(&workspace.json(&["status"])["datasources"][0]), ["store-error"]);
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn an_outage_in_mid_commit_loses_no_cursor_and_a_server_recovers() {
    let (cluster, workspace) = refreshed();
    let (token, state) = (workspace.token("operator", None), Arc::new(AtomicUsize::new(1)));
    let outage = Arc::clone(&state);
    let proxy = Cluster::proxy(move |request| {
        let _ = request.target.contains("_bulk") && outage.compare_exchange(1, 2, SeqCst, SeqCst).is_ok();
        (outage.load(SeqCst) == 2).then(|| Answer::new(503, "no healthy upstream"))
    });
    workspace.edit_config(|config| config["datasources"]["obsidian"]["pollingIntervalMs"] = 0.into());
    [("url", json!(proxy.url(""))), ("timeoutSeconds", json!(5)), ("leaseSeconds", json!(1))]
        .into_iter()
        .for_each(|(key, value)| set(&workspace, key, value));
    assert_says(&workspace, &["refresh", "obsidian/home"], "the cluster does not answer");

    let serving = Serving::start(&workspace);
    let ask = || serving.call("POST", "/v1/search", &token, json!({"query": "hedge"}));
    assert!(ask().expect(503)["error"].as_str().unwrap().contains("the cluster does not answer"));
    state.store(0, SeqCst);
    let search = || ask().expect(200);
    assert_eq!((search()["results"][0]["title"].take(), search()["diagnostics"].take()), (json!("Garden"), json!([])));
    drop(serving);
    // This waits for any lease that the server has left.
    workspace.json(&["store", "verify"]);
    assert_goes_on(&cluster, &workspace);
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn a_read_only_cluster_still_answers() {
    let (cluster, workspace) = refreshed();
    for (indices, block) in
        [(cluster.indices("home").join(","), "write"), (format!("{}-*", cluster.prefix), "read_only_allow_delete")]
    {
        let set_block = |on: Value| {
            cluster.call("PUT", &format!("/{indices}/_settings"), json!({format!("index.blocks.{block}"): on}))
        };
        set_block(json!(true));
        assert_says(&workspace, &["refresh"], "the cluster is read-only");
        assert_eq!(workspace.titles("hedge quince"), ["Garden"]);
        set_block(Value::Null);
    }
    assert_goes_on(&cluster, &workspace);
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn items_that_are_turned_away_are_sent_again_until_patience_ends() {
    let (cluster, workspace) = refreshed();
    let refusals = Arc::new(AtomicUsize::new(usize::MAX));
    let left = Arc::clone(&refusals);
    // The cluster takes all of a request but its first item.
    let proxy = Cluster::proxy(move |request| {
        if !request.target.contains("_bulk") || left.try_update(SeqCst, SeqCst, |left| left.checked_sub(1)).is_err() {
            return None;
        }
        let rest: Vec<u8> = request.body.split_inclusive(|byte| *byte == b'\n').skip(2).flatten().copied().collect();
        let mut items = vec![json!({"index": {"status": 429, "error": {"type": "rejected_execution_exception"}}})];
        if !rest.is_empty() {
            let answer = Cluster::forward(&crate::support::Received { body: rest, ..request.clone() });
            items.append(serde_json::from_slice::<Value>(&answer.body).unwrap()["items"].as_array_mut().unwrap());
        }
        Some(Answer::json(&json!({"errors": true, "items": items})))
    });
    set(&workspace, "url", proxy.url(""));
    set(&workspace, "timeoutSeconds", 5);
    assert_says(&workspace, &["refresh"], "the cluster is overloaded");
    assert!(workspace.titles("quince").is_empty());
    refusals.store(3, SeqCst);
    set(&workspace, "timeoutSeconds", 60);
    assert_eq!((counts(&workspace.refresh()), refusals.load(SeqCst)), ([1, 0, 0, 3], 0));
    cluster.adopt(&workspace);
    workspace.json(&["store", "verify"]);
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn an_index_that_fails_is_named_and_the_others_answer() {
    let (cluster, workspace) = refreshed();
    let home = cluster.indices("home").remove(0);
    let assert_only_home_fails = |advice| {
        let answer = assert_says(&workspace, &["search", "cut"], advice);
        assert_eq!((&answer["diagnostics"][0]["instanceId"], codes(&answer).len()), (&json!("home"), 1), "{answer}");
        assert!(answer["results"].as_array().unwrap().iter().any(|hit| hit["title"] == "Plan"), "{answer}");
    };
    set(&workspace, "timeoutSeconds", 5);
    cluster.call("POST", &format!("/{home}/_close"), Value::Null);
    assert_only_home_fails("shards of the cluster");
    assert_says(&workspace, &["refresh"], "shards of the cluster");
    cluster.call("POST", &format!("/{home}/_open"), Value::Null);

    let proxy = Cluster::proxy({
        let home = home.clone();
        move |request| {
            let is_of_home =
                request.target.contains("_msearch") && String::from_utf8_lossy(&request.body).contains(&home);
            let mut answer: Value =
                serde_json::from_slice(&is_of_home.then(|| Cluster::forward(request))?.body).unwrap();
            answer["responses"][0]["_shards"] = json!({"total": 3, "successful": 2, "failed": 0});
            Some(Answer::json(&answer))
        }
    });
    set(&workspace, "url", proxy.url(""));
    assert_only_home_fails("shards of the cluster");
    assert_goes_on(&cluster, &workspace);

    cluster.call("DELETE", &format!("/{home}"), Value::Null);
    assert_only_home_fails("an index has been deleted");
    assert_says(&workspace, &["refresh"], "an index has been deleted");
    workspace.json(&["index", "reset", "obsidian/home", "--yes"]);
    assert_eq!(counts(&workspace.refresh()), [4, 0, 0, 0]);
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn a_document_too_large_for_the_cluster_stops_no_other() {
    let (_cluster, workspace) = refreshed();
    set(&workspace, "maxRequestMb", 8);
    workspace.write("home/Huge.md", "many words ".repeat(500_000));
    let receipt = workspace.refresh();
    assert_eq!((counts(&receipt), &receipt["skipped"], &receipt["complete"]), ([1, 0, 0, 3], &json!(1), &json!(false)));
    assert!(receipt.to_string().contains("store.maxRequestMb"), "{receipt}");

    set(&workspace, "backend", "embedded");
    workspace.refresh();
    workspace.json(&["export", "backup.jsonl"]);
    set(&workspace, "backend", "opensearch");
    for command in [&["import", "backup.jsonl", "--dry-run"], &["store", "migrate", "--to=opensearch"]] {
        let report = workspace.json(&[&command[..], &["--replace", "--yes"]].concat());
        assert!(report["datasources"][0].to_string().contains("1 skipped: too large"), "{report}");
    }
    assert_eq!(workspace.titles("quince"), ["New"]);
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn a_purge_that_could_not_delete_an_index_is_finished_by_the_next() {
    let (cluster, workspace) = refreshed();
    let proxy = Cluster::proxy(|request| (request.method == "DELETE").then(|| Answer::new(403, "Forbidden")));
    set(&workspace, "url", proxy.url(""));
    workspace.edit_config(|config| {
        drop(config["datasources"]["obsidian"]["instances"].as_object_mut().unwrap().remove("home"))
    });
    workspace.run(&["purge", "obsidian/home", "--yes"]).expect_code(1);
    cluster.adopt(&workspace);
    assert_eq!(codes(&workspace.json(&["status"])), ["store-leftover"]);
    workspace.json(&["purge", "obsidian/home", "--yes"]);
    assert!(cluster.indices("home").is_empty() && codes(&workspace.json(&["status"])).is_empty());
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn tls_and_logins_come_from_the_config_and_the_environment() {
    let (_cluster, mut workspace) = refreshed();
    let proxy = Cluster::proxy(|request| {
        let logins = [Some("Basic aG9zdDp6cXhwYXNzd29yZA=="), Some("Bearer zqxpassword")];
        (!logins.contains(&request.header("authorization"))).then(|| Answer::new(401, "Unauthorized"))
    });
    let (folder, port) = (tempfile::tempdir().unwrap(), free_port());
    let mut nginx = Command::new(repository("tests/servers/tls"));
    let _nginx = Daemon::start(nginx.arg(folder.path()).args([port, proxy.port()].map(|port| port.to_string())), port);
    set(&workspace, "url", format!("https://127.0.0.1:{port}/"));
    assert_says(&workspace, &["search", "hedge"], "store.caFile");
    set(&workspace, "caFile", folder.path().join("ca.pem").to_str().unwrap());
    assert_says(&workspace, &["search", "hedge"], "refused the login");
    set(&workspace, "tokenEnv", "SECRET");
    assert_says(&workspace, &["search", "hedge"], "set SECRET");
    assert_eq!(workspace.set_env("SECRET", "zqxpassword").titles("hedge"), ["Garden"]);
    [("tokenEnv", Value::Null), ("username", json!("host")), ("passwordEnv", json!("SECRET"))]
        .into_iter()
        .for_each(|(key, value)| set(&workspace, key, value));
    assert_eq!(counts(&workspace.refresh()), [1, 0, 0, 3]);
    workspace.assert_nowhere("zqxpassword");
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn a_record_of_a_later_format_is_refused_untouched() {
    let (cluster, workspace) = refreshed();
    let record = format!("/{}-control/_doc/obsidian%2Fhome", cluster.prefix);
    cluster.call("PUT", &record, json!({"format": 3, "other": "shape"}));
    for command in [&["refresh"][..], &["search", "hedge"], &["index", "reset", "obsidian/home", "--yes"]] {
        assert_says(&workspace, command, "upgrade autorag-host");
    }
    assert_eq!(cluster.call("GET", &record, Value::Null)["_source"], json!({"format": 3, "other": "shape"}));
}
