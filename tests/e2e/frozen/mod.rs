//! What each release promised: its stores open, its config and connectors work, and its interfaces are all still there.
//!
//! `tests/frozen/<release>` is written once, by these tests with `AUTORAG_FREEZE=<release>`.

mod interface;

use std::{
    fs,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use autorag_engine::sha256;
use serde_json::{Value, json};

use crate::{
    semantic::{embeddings, sent},
    support::{Cluster, Server, Serving, Workspace, copy_tree, counts, guest, repository, send},
};

const TOKEN: &str = "a-token-that-only-these-tests-take";

/// The skills whose connectors are built from frozen source, and their packages.
const GUESTS: [(&str, &str); 2] = [("notes", "guest-frozen-sdk"), ("plain", "guest-frozen-wit")];

const QUERIES: [&str; 11] = [
    "inspection",
    "\"roofs are\" gutter",
    "회의실",
    "仓 cafe",
    "bread",
    "from:office label:private",
    "memo -tyres",
    "line",
    "purged",
    "to:ben@example.org",
    "danksagung",
];

/// Each release's folder, and whether it is to be written now.
fn releases() -> Vec<(PathBuf, bool)> {
    let folders = fs::read_dir(repository("tests/frozen")).unwrap().map(|entry| entry.unwrap().path());
    let is_new = |folder: &Path| std::env::var_os("AUTORAG_FREEZE").is_some_and(|release| folder.ends_with(release));
    let releases: Vec<_> = folders.map(|folder| (folder.clone(), is_new(&folder))).collect();
    assert!(!releases.is_empty());
    releases
}

fn workspace_of(release: &Path, embedder: &Server) -> Workspace {
    let mut workspace = Workspace::empty();
    workspace.unset_env("AUTORAG_SEMANTIC").set_env("HOSTNAME", "host");
    let config = fs::read_to_string(release.join("config.json")).unwrap();
    workspace.write("config.json", config.replace("http://127.0.0.1:1/", &embedder.url("/")));
    if let Ok(documents) = fs::read(release.join("team.jsonl")) {
        workspace.write("team.jsonl", documents);
    }
    for (skill, package) in GUESTS {
        fs::copy(guest(package), workspace.path(&format!("{skill}.wasm"))).unwrap();
    }
    workspace
}

/// The text with this build's connectors in place of the release's. A component's bytes depend on the compiler and
/// the checkout's path, and a store reads its source again when they change.
fn as_built_here(release: &Path, text: String) -> String {
    GUESTS.into_iter().fold(text, |text, (skill, package)| {
        match frozen_json(release, &format!("data/datasources/{skill}/default/status.json"))["component"].as_str() {
            Some(hash) => text.replace(hash, &sha256(&fs::read(guest(package)).unwrap())),
            None => text,
        }
    })
}

fn adopt_connectors(workspace: &Workspace, release: &Path) {
    for (skill, _) in GUESTS {
        let file = workspace.path(&format!(".autorag/datasources/{skill}/default/status.json"));
        fs::write(&file, as_built_here(release, fs::read_to_string(&file).unwrap())).unwrap();
    }
}

fn fill(workspace: &Workspace) {
    workspace.json(&["refresh", "--method=bm25"]);
    workspace.json(&[
        "purge",
        "--yes",
        workspace.json(&["search", "purged", "--method=bm25"])["results"][0]["source"].as_str().unwrap(),
    ]);
    workspace.json(&["refresh", "--method=semantic"]);
}

/// What the stores answer, without the scores, which a release may improve.
fn hits(workspace: &Workspace) -> Value {
    let answer = |query: &str| {
        let mut hits = workspace.json(&["search", "--method=bm25", query])["results"].as_array().unwrap().clone();
        hits.sort_by_key(|hit| hit["source"].to_string());
        let kept = "source scopes documentId title content url authors createdAt metadata people threadSize";
        let fields = |hit: &Value| Value::from_iter(kept.split(' ').map(|key| (key, hit[key].clone())));
        (query.to_owned(), hits.iter().map(fields).collect::<Value>())
    };
    QUERIES.map(answer).into_iter().collect()
}

/// A value without the queries and fields that an earlier release did not have.
fn as_far_as(frozen: &Value, current: &Value) -> Value {
    match (frozen, current) {
        (Value::Object(frozen), _) => frozen.iter().map(|(key, it)| (key, as_far_as(it, &current[key]))).collect(),
        (Value::Array(frozen), Value::Array(current)) if frozen.len() == current.len() => {
            frozen.iter().zip(current).map(|(frozen, current)| as_far_as(frozen, current)).collect()
        }
        _ => current.clone(),
    }
}

fn token_file(workspace: &Workspace, secret: &str) -> PathBuf {
    workspace.path(&format!(".autorag/tokens/{}.json", sha256(secret.as_bytes())))
}

fn frozen_json(release: &Path, file: &str) -> Value {
    serde_json::from_slice(&fs::read(release.join(file)).unwrap()).unwrap()
}

/// Every document is there, with its vectors, and each connector goes on from its cursor.
fn assert_whole(workspace: &Workspace, release: &Path, embedder: &Server) {
    let frozen = frozen_json(release, "hits.json");
    assert_eq!(as_far_as(&frozen, &hits(workspace)), frozen);
    workspace.json(&["store", "verify"]);
    sent(embedder);
    let receipt = workspace.json(&["refresh"]);
    let [first, second] = [0, 1].map(|number| counts(&receipt["datasources"][number]));
    // The first has an attachment, which a newer extractor reads again.
    assert!(matches!((first, second), ([0, 1, 0, 2] | [0, 0, 0, 3], [1, 0, 0, 1])), "{receipt:#}");
    if release.join("team.jsonl").exists() {
        assert_eq!(counts(&receipt["datasources"][2]), [0, 0, 0, 3]);
        let found =
            |person: &str| workspace.json(&["search", "porch", "--method=bm25", "--as", person])["total"].take();
        assert_eq!(["ava@example.org", "ben@example.org", "cy@example.org"].map(found), [2, 1, 0]);
    }
    assert_eq!(workspace.json(&["search", "memo car", "--method=semantic"])["results"][0]["title"], "Garage");
    assert!(workspace.json(&["search", "purged", "--method=bm25"])["results"][0].is_null());
}

#[test]
fn its_embedded_store_memory_tokens_and_backup_open_whole() {
    for (release, is_new) in releases() {
        let embedder = Server::start(embeddings);
        if is_new {
            let workspace = workspace_of(&release, &embedder);
            fill(&workspace);
            fs::write(release.join("hits.json"), format!("{:#}\n", hits(&workspace))).unwrap();
            fs::write(release.join("backup.jsonl"), workspace.run(&["export", "-"]).stdout).unwrap();
            let made = workspace.token("frozen", Some("agent"));
            fs::rename(token_file(&workspace, &made), token_file(&workspace, TOKEN)).unwrap();
            workspace.json(&[
                "feedback",
                workspace.json(&["search", "tyres"])["sessionId"].as_str().unwrap(),
                "--useful=1",
            ]);
            fs::remove_dir_all(workspace.path(".autorag/memory/default/sessions")).unwrap();
            let _ = fs::remove_dir_all(release.join("data"));
            copy_tree(&workspace.path(".autorag"), &release.join("data"));
        }
        let workspace = workspace_of(&release, &embedder);
        copy_tree(&release.join("data"), &workspace.path(".autorag"));
        adopt_connectors(&workspace, &release);
        // The token was made for 90 days, and the copy has to work on any day.
        let file = token_file(&workspace, TOKEN);
        let mut token: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
        token["expiresAt"] = json!(token["expiresAt"].as_u64().unwrap() + 100 * 365 * 86_400_000);
        fs::write(file, token.to_string()).unwrap();
        assert_whole(&workspace, &release, &embedder);
        assert_eq!(sent(&embedder), ["Line ii\nA plain line.", "memo car"]);
        assert_eq!(workspace.json(&["memory", "inspect"])["verdicts"][0]["title"], "Garage");
        let seen = Serving::start(&workspace).get("/v1/documents", TOKEN).expect(200).to_string();
        assert!(seen.contains("Garage") && !seen.contains("Clinic"), "{seen}");

        let restored = workspace_of(&release, &embedder);
        restored.json(&["import", release.join("backup.jsonl").to_str().unwrap()]);
        adopt_connectors(&restored, &release);
        assert_whole(&restored, &release, &embedder);
    }
}

/// The cluster's store is kept as the requests that wrote it.
#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn its_store_in_a_cluster_opens_whole() {
    for (release, is_new) in releases() {
        let (embedder, file) = (Server::start(embeddings), release.join("cluster.jsonl"));
        if is_new {
            let (cluster, workspace, log) =
                (Cluster::new(), workspace_of(&release, &embedder), Arc::new(Mutex::new(String::new())));
            let writes = Arc::clone(&log);
            let proxy = Cluster::proxy(move |request| {
                let is_read = request.method == "GET"
                    || ["_mget", "_msearch", "_flush", "_forcemerge"].iter().any(|it| request.target.contains(it));
                let line = json!([request.method, request.target, String::from_utf8_lossy(&request.body)]);
                writes.lock().unwrap().extend((!is_read).then(|| format!("{line}\n")));
                None
            });
            cluster.adopt(&workspace);
            workspace.edit_config(|config| config["store"]["url"] = proxy.url("").into());
            fill(&workspace);
            fs::write(&file, log.lock().unwrap().replace(&cluster.prefix, "PREFIX")).unwrap();
        }
        let (cluster, workspace) = (Cluster::new(), workspace_of(&release, &embedder));
        for line in
            as_built_here(&release, fs::read_to_string(&file).unwrap()).replace("PREFIX", &cluster.prefix).lines()
        {
            let [method, target, body]: [String; 3] = serde_json::from_str(line).unwrap();
            let reply =
                send(Cluster::url(), &method, &target, &[("Content-Type", "application/json")], body.as_bytes());
            assert!(reply.status < 300, "{line}: {reply:#?}");
        }
        cluster.adopt(&workspace);
        assert_whole(&workspace, &release, &embedder);
        assert_eq!(sent(&embedder), ["Line ii\nA plain line.", "memo car"]);
    }
}

#[test]
fn an_extractor_built_for_its_wit_loads_and_keeps_its_files() {
    let workspace = Workspace::with(json!({"files": {"connector": {"paths": ["docs"]}}}));
    workspace
        .edit_config(|config| config["extractors"] = json!({"image": {"component": guest("guest-frozen-extractor")}}));
    workspace.write("docs/photo.png", crate::documents::samples::PNG);
    workspace.refresh();
    assert_eq!(workspace.search("weighs")[0]["location"]["label"], "photo.png, page 1");
}

#[test]
fn its_wit_has_only_been_added_to() {
    let declarations = |file: &Path| {
        let text = fs::read_to_string(file).unwrap();
        let lines = text.lines().map(str::trim).filter(|line| !line.starts_with("//") && !line.is_empty());
        lines.map(str::to_owned).collect::<Vec<_>>()
    };
    for file in releases().into_iter().flat_map(|(release, _)| crate::support::files_below(&release.join("wit"))) {
        let mut current = declarations(&repository("wit").join(file.file_name().unwrap())).into_iter();
        for line in declarations(&file) {
            assert!(current.any(|other| other == line), "wit/ has lost `{line}` of {}", file.display());
        }
    }
}

#[test]
fn each_of_its_flags_keys_routes_tools_and_fields_is_still_there() {
    for (release, is_new) in releases() {
        let (embedder, file) = (Server::start(embeddings), release.join("interface.txt"));
        let current = interface::list(&workspace_of(&release, &embedder));
        if is_new {
            fs::write(&file, current.iter().map(|line| format!("{line}\n")).collect::<String>()).unwrap();
        }
        let frozen = fs::read_to_string(&file).unwrap();
        let missing: Vec<&str> = frozen.lines().filter(|line| !current.contains(*line)).collect();
        assert!(missing.is_empty() && frozen.lines().count() > 500, "{missing:#?}");
    }
}
