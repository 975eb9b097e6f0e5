//! Pacing, retries, and waits short and long.

use std::{
    collections::HashMap,
    process::Command,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use serde_json::json;

use super::{slack, workspace};
use crate::support::{Answer, Daemon, Server, codes, counts};

fn too_many(seconds: &str) -> Answer {
    Answer::new(429, r#"{"ok":false,"error":"ratelimited"}"#).header("retry-after", seconds)
}

#[test]
fn partitions_share_one_pace() {
    let arrivals = Arc::<Mutex<Vec<Instant>>>::default();
    let log = Arc::clone(&arrivals);
    let server = Server::start(move |request| {
        log.lock().unwrap().push(Instant::now());
        slack(request, 4, 4, "word")
    });
    workspace("slack", json!({"baseUrl": server.url("")}), json!({"requestsPerSecond": 20})).refresh();
    let arrivals = arrivals.lock().unwrap();
    assert_eq!(arrivals.len(), 3 + 4 + 16);
    assert!(arrivals[22] - arrivals[0] >= Duration::from_millis(21 * 50));
}

/// As Slack treats a distributed app, with 40 ms for its minute.
#[test]
fn no_request_starves_when_one_at_a_time_is_allowed() {
    let mut last_accepted: HashMap<String, Instant> = HashMap::new();
    let server = Server::start(move |request| {
        let method = request.target.split('?').next().unwrap().to_owned();
        if last_accepted.get(&method).is_some_and(|last| last.elapsed() < Duration::from_millis(40)) {
            return too_many("0.04");
        }
        last_accepted.insert(method, Instant::now());
        slack(request, 4, 12, "word")
    });
    let receipt = workspace("slack", json!({"baseUrl": server.url("")}), json!({"retries": 2})).refresh();
    assert_eq!((&receipt["complete"], counts(&receipt)), (&json!(true), [48, 0, 0, 0]), "{receipt:#}");
    let (needed, sent) = (3 + 4 + 48, server.take_requests().len());
    assert!(sent <= 3 * needed, "{sent} requests");
}

#[test]
fn a_passing_fault_is_retried() {
    let mut faults = vec![500, 503];
    let server = Server::start(move |request| {
        faults.pop().map_or_else(|| slack(request, 1, 1, "word"), |status| Answer::new(status, "<html>"))
    });
    assert_eq!(workspace("slack", json!({"baseUrl": server.url("")}), json!({})).refresh()["complete"], true);
}

#[test]
fn a_wait_at_the_first_request_shows_on_a_terminal() {
    let mut refusal = Some(too_many("3"));
    let server = Server::start(move |request| refusal.take().unwrap_or_else(|| slack(request, 1, 1, "word")));
    let workspace = workspace("slack", json!({"baseUrl": server.url("")}), json!({}));
    let binary = workspace.command();
    let mut terminal = Command::new("script");
    terminal.env_clear().envs(binary.get_envs().filter_map(|(name, value)| Some((name, value?))));
    terminal.env("TERM", "xterm").env("BINARY", binary.get_program()).current_dir(workspace.path(""));
    let output = terminal.args(["-qec", r#"stty cols 120 rows 24; "$BINARY" refresh"#, "/dev/null"]).output().unwrap();
    let screen = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && screen.contains("seconds for the service"), "{screen}");
}

#[test]
fn during_a_long_wait_what_is_read_is_searchable_and_a_killed_sync_goes_on_from_there() {
    let mut refusal = Some(too_many("3000"));
    let server = Server::start(move |request| {
        let refusal = refusal.take_if(|_| request.parameter("channel") == Some("C2"));
        refusal.unwrap_or_else(|| slack(request, 3, 2, "lighthouse"))
    });
    let workspace = workspace("slack", json!({"baseUrl": server.url("")}), json!({"parallelism": 1}));
    let mut refresh = Daemon::spawn(workspace.command().arg("refresh"));
    let deadline = Instant::now() + Duration::from_secs(300);
    while !refresh.output().contains("slack/default: waiting 50 minutes for the service")
        || workspace.search("lighthouse").len() < 4
    {
        assert!(Instant::now() < deadline, "{}", refresh.output());
        std::thread::sleep(Duration::from_millis(500));
    }
    refresh.kill();

    server.take_requests();
    assert_eq!(counts(&workspace.refresh()), [2, 0, 0, 4]);
    let threads_read = server.take_requests().iter().filter(|request| request.target.contains("replies")).count();
    assert_eq!(threads_read, 2);
}

#[test]
fn health_does_not_sit_out_a_quota() {
    let server = Server::start(|_| too_many("3000"));
    let workspace = workspace("slack", json!({"baseUrl": server.url("")}), json!({}));
    let health = workspace.run(&["health", "--json"]).expect_code(1).json()["datasources"][0].take();
    assert_eq!(codes(&health), ["datasource-rate-limited"]);
    assert!(health.to_string().contains("try again later"), "{health}");
}
