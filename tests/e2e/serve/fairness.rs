//! One caller, or a crowd of strangers, takes nothing from the others.

use std::{
    fs,
    io::{Read, Write},
    net::TcpStream,
    time::Duration,
};

use serde_json::{Value, json};

use crate::support::{Serving, Workspace, eventually};

/// With 256 descriptors there are 128 connections, of which one caller may keep 32 busy.
const DESCRIPTORS: &str = "-n 256";
const IN_FLIGHT: usize = 32;

/// It matches nothing, and takes the better part of a minute over the long note.
const COSTLY: &str = r"(?s)[a-m].{900}\d\d";
const LONG_NOTE_BYTES: usize = 9 << 20;

fn cores() -> usize {
    std::thread::available_parallelism().unwrap().get()
}

fn vault() -> Workspace {
    let workspace = Workspace::with(json!({"obsidian": {"connector": {"vaultPath": "vault"}}}));
    workspace.edit_config(|config| config["server"] = json!({"requestsPerSecond": 0, "auditLog": true}));
    workspace.write("vault/Roof.md", "gutter");
    workspace
}

fn vault_with_a_long_note() -> Workspace {
    let mut chance = fastrand::Rng::with_seed(1);
    let words: Vec<String> = (0..500).map(|_| (0..30).map(|_| chance.lowercase()).collect()).collect();
    let mut text = String::new();
    while text.len() < LONG_NOTE_BYTES {
        text.extend([&*words[chance.usize(..words.len())], if chance.u8(..9) == 0 { "\n" } else { " " }]);
    }
    let workspace = vault();
    workspace.write("vault/Long.md", text);
    workspace.refresh();
    workspace
}

fn serve(workspace: &Workspace, limit: &str) -> Serving {
    Serving::start_with(workspace.command_with_ulimit(limit))
}

fn connect(serving: &Serving) -> TcpStream {
    let stream = TcpStream::connect(serving.url.trim_start_matches("http://")).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(180))).unwrap();
    stream
}

/// Sends a request and reads nothing.
fn request(mut stream: TcpStream, route: &str, token: &str, body: &str) -> TcpStream {
    let kinds = "Content-Type: application/json\r\nAccept: application/json, text/event-stream";
    let head = format!("{route} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\n{kinds}");
    stream.write_all(format!("{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len()).as_bytes()).unwrap();
    stream
}

/// The status of an answer that has begun.
fn status(stream: &TcpStream) -> Option<u16> {
    let mut start = [0; 12];
    stream.set_nonblocking(true).unwrap();
    let peeked = stream.peek(&mut start);
    stream.set_nonblocking(false).unwrap();
    peeked.ok().and_then(|_| str::from_utf8(&start[9..]).ok()?.parse().ok())
}

/// As many requests as one caller may have in flight. The refusal of one more shows that all have arrived.
fn flood(serving: &Serving, route: &str, token: &str, body: &str) -> Vec<TcpStream> {
    let mut streams: Vec<_> = (0..=IN_FLIGHT).map(|_| request(connect(serving), route, token, body)).collect();
    streams.remove(eventually("one too many", || streams.iter().position(|stream| status(stream) == Some(429))));
    streams
}

fn search(serving: &Serving, token: &str, query: &str) -> Value {
    serving.call("POST", "/v1/search", token, json!({"query": query})).expect(200)["results"].take()
}

fn audited(workspace: &Workspace, action: &str) -> usize {
    workspace.read(".autorag/logs/audit.jsonl").matches(&format!(r#""action":"{action}""#)).count()
}

#[test]
fn a_flood_of_greps_holds_up_nobody_and_ends_with_its_client_or_its_token() {
    let workspace = vault_with_a_long_note();
    let [greedy, hasty, other] = ["greedy", "hasty", "other"].map(|name| workspace.token(name, None));
    let serving = serve(&workspace, DESCRIPTORS);

    let greps = flood(&serving, "POST /v1/search", &greedy, &json!({"query": COSTLY, "method": "grep"}).to_string());
    assert_eq!(search(&serving, &other, "gutter")[0]["title"], "Roof");
    serving.get("/healthz", "").expect(200);
    workspace.json(&["token", "revoke", "greedy"]);
    for grep in &greps {
        assert_eq!(eventually("a refusal", || status(grep)), 401);
    }
    assert_eq!(audited(&workspace, "search"), 1);

    let params = json!({"name": "grep", "arguments": {"pattern": COSTLY, "regex": true}});
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    let greps = flood(&serving, "POST /mcp", &hasty, &call.to_string());
    assert_eq!(search(&serving, &other, "gutter")[0]["title"], "Roof");
    greps.into_iter().rev().for_each(drop);
    // This waits behind whatever is left of its caller's calls, and each that has begun is in the audit log.
    eventually("a turn", || (serving.get("/v1/status", &hasty).status == 200).then_some(()));
    let begun = audited(&workspace, "grep");
    assert!((1..IN_FLIGHT / 2 + cores() / 2).contains(&begun), "{begun}");
}

#[test]
fn unread_answers_do_not_pile_up_and_go_with_their_token() {
    let workspace = vault_with_a_long_note();
    let [idle, other] = ["idle", "other"].map(|name| workspace.token(name, None));
    let serving = serve(&workspace, DESCRIPTORS);
    let source = search(&serving, &other, "title:Long")[0]["source"].take();
    let path = format!("/v1/documents{}", source.as_str().unwrap());

    let mut readers = flood(&serving, &format!("GET {path}"), &idle, "");
    let count_begun = |readers: &[TcpStream]| readers.iter().filter(|reader| status(reader) == Some(200)).count();
    // Three fit into the 32 MiB, and each turn holds one more.
    let made = (3 + (cores() / 2).max(2)).min(IN_FLIGHT);
    eventually("the first answers", || (count_begun(&readers) >= 3).then_some(()));
    eventually("each turn to be taken", || (audited(&workspace, "getDocument") >= made).then_some(()));
    assert!(serving.get(&path, &other).body.len() > LONG_NOTE_BYTES);
    assert_eq!((count_begun(&readers), audited(&workspace, "getDocument")), (3, made + 1));

    // Reading one makes room for the next.
    let mut read = readers.remove(readers.iter().position(|reader| status(reader) == Some(200)).unwrap());
    read.read_exact(&mut vec![0; LONG_NOTE_BYTES]).unwrap();
    eventually("the next answer", || (count_begun(&readers) == 3).then_some(()));

    workspace.json(&["token", "revoke", "idle"]);
    for reader in &readers {
        let has_ended = || status(reader) == Some(401) || reader.peer_addr().is_err();
        eventually("a refusal or a reset", || has_ended().then_some(()));
    }
}

#[test]
fn idle_connections_lock_nobody_out_and_leave_descriptors_to_refreshes() {
    let workspace = vault();
    let token = workspace.token("olga", None);
    let serving = serve(&workspace, DESCRIPTORS);
    serving.settle(&token);
    let ask = |stream| {
        let mut stream = request(stream, "POST /v1/count", &token, "");
        assert_eq!(eventually("an answer", || status(&stream)), 200);
        assert!(stream.read(&mut [0; 10_000]).unwrap() > 0);
        stream
    };
    let kept = ask(connect(&serving));

    let _strangers: Vec<_> = (0..300).map(|_| connect(&serving)).collect();
    workspace.write("vault/Coast.md", "lighthouse");
    eventually("the new note", || search(&serving, &token, "lighthouse").get(0).map(drop));
    ask(kept);

    // Nor do a good token's own, which it leaves open.
    let left_open = |_| {
        let stream = request(connect(&serving), "POST /v1/count", &token, "");
        stream.peek(&mut [0]).unwrap();
        stream
    };
    let _known: Vec<_> = (0..150).map(left_open).collect();
    serving.get("/healthz", "").expect(200);
    assert!(!serving.output().contains("too many files"));
}

#[test]
fn the_soft_limit_of_descriptors_is_raised_and_a_hard_one_is_named() {
    let workspace = vault();
    let refresh = |limit: &str| workspace.command_with_ulimit(limit).args(["refresh", "--json"]).output().unwrap();
    assert!(refresh("-Sn 8").status.success());
    let mut failures = 0;
    for limit in 8..18 {
        workspace.write("vault/Roof.md", format!("gutter {limit}"));
        let output = refresh(&format!("-n {limit}"));
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(output.status.success() || said.contains("ulimit -Hn"), "{limit}: {said}");
        assert!(["permissions", "free space", "damaged"].iter().all(|wrong| !said.contains(wrong)), "{limit}: {said}");
        failures += usize::from(!output.status.success());
    }
    assert!(failures > 0);
}

#[test]
fn many_vaults_share_a_few_threads_and_each_is_watched() {
    const VAULTS: usize = 40;
    let instance = |number| (format!("v{number}"), json!({"connector": {"vaultPath": format!("vaults/{number}")}}));
    let instances: Value = (0..VAULTS).map(instance).collect();
    let workspace = Workspace::with(json!({"obsidian": {"schedule": "@yearly", "instances": instances}}));
    workspace.edit_config(|config| config["server"] = json!({"requestsPerSecond": 0}));
    (0..VAULTS).for_each(|number| workspace.write(&format!("vaults/{number}/Roof.md"), format!("gutter {number}")));
    let token = workspace.token("olga", None);
    let serving = serve(&workspace, "-n 1024");
    let status = serving.settle(&token);
    assert!(status["datasources"].as_array().unwrap().iter().all(|it| it["ok"] == true && it["watching"] == true));
    let threads = || fs::read_dir(format!("/proc/{}/task", serving.id())).unwrap().count();
    eventually("the refreshes' threads to end", || (threads() < 32 + 2 * cores()).then_some(()));

    // Those that shared a watcher with it go on being watched.
    workspace.edit_config(|it| _ = it["datasources"]["obsidian"]["instances"].as_object_mut().unwrap().remove("v0"));
    for (word, count) in [("lighthouse", VAULTS - 1), ("harbour", 3)] {
        (0..=count).for_each(|number| workspace.write(&format!("vaults/{number}/New.md"), format!("{word} {number}")));
        let total = || serving.call("POST", "/v1/count", &token, json!({"query": word})).expect(200)["total"].take();
        eventually(word, || (total() == count).then_some(()));
    }
}

#[test]
fn health_fails_while_no_search_can_be_answered() {
    let workspace = vault();
    let token = workspace.token("olga", None);
    let serving = Serving::start(&workspace);
    serving.settle(&token);
    let health = |status| eventually("health", || Some(serving.get("/healthz", "")).filter(|it| it.status == status));
    health(200);
    for (file, cause) in
        [(".autorag/datasources/obsidian/default/index/meta.json", "no store"), (".autorag/logs/audit.jsonl", "audit")]
    {
        let (file, aside) = (workspace.path(file), workspace.path("aside"));
        fs::rename(&file, &aside).and_then(|()| fs::create_dir(&file)).unwrap();
        let refusal = health(503).body;
        assert!(refusal.contains(cause) && !refusal.contains("obsidian"), "{refusal}");
        fs::remove_dir(&file).and_then(|()| fs::rename(&aside, &file)).unwrap();
        health(200);
    }
}
