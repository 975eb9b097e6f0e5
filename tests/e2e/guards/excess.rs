//! Connectors that take too much time, memory or disk.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    process::{Command, Stdio},
};

use serde_json::json;

use super::Rig;
use crate::support::{Answer, Workspace, codes, counts};

const STOPPED: &[&str] = &["datasource-sandbox-violation"];

#[test]
fn a_loop_or_a_sleep_is_stopped_whatever_progress_it_claims() {
    let rig = Rig::new();
    for fault in ["spins", "sleeps", "reports-progress"] {
        rig.misbehave(fault, "", json!({"stallSeconds": 1})).failed(STOPPED, "limits.stallSeconds");
    }
}

#[test]
fn a_loop_through_the_host_is_stopped_with_no_limit_set() {
    let rig = Rig::new();
    rig.misbehave("repeats-a-checkpoint", "", json!({})).failed(STOPPED, "in a circle");
    rig.misbehave("pages-in-a-circle", "", json!({})).failed(STOPPED, "in a circle");
    assert_eq!(rig.server.take_requests().len(), 3 + 1000);
}

#[test]
fn a_loop_that_never_repeats_itself_and_an_endless_wait_meet_the_limit_on_a_sync() {
    let rig = Rig::serving(|_| Answer::new(429, "").header("retry-after", "3000"));
    for fault in ["checkpoints-for-ever", "pages-in-a-circle"] {
        rig.misbehave(fault, "", json!({"syncSeconds": 1})).failed(STOPPED, "limits.syncSeconds");
    }
    rig.workspace.write("tool", "#!/bin/sh\nexec sleep 3000\n");
    rig.misbehave("fills-a-slot", "a", json!({"syncSeconds": 1})).failed(STOPPED, "limits.syncSeconds");
}

#[test]
fn a_memory_hog_is_stopped_in_its_own_memory_and_in_the_hosts() {
    let rig = Rig::serving(|_| Answer::new(200, vec![b'a'; 4 << 20]));
    // The program that the connector waits for prints when all have begun, and so when half have ended.
    let wait = "while [ $2 = 0 ] && [ $(ls | grep -c ^begun) -lt 32 ]; do sleep 0.1; done";
    rig.workspace.write("tool", format!("#!/bin/sh\ntouch begun$2\n{wait}\nhead -c 4194304 /dev/zero\n"));
    for fault in ["hogs-memory", "hoards-answers", "hoards-output"] {
        rig.misbehave(fault, "", json!({"memoryMb": 32})).failed(STOPPED, "ran out of memory; raise limits.memoryMb");
    }
    for fault in ["floods-the-state", "floods-with-ids"] {
        rig.misbehave(fault, "", json!({"memoryMb": 4})).failed(STOPPED, "may keep track of");
    }
}

#[test]
fn an_answer_or_an_output_counts_as_memory_before_it_is_whole() {
    let rig = Rig::serving(|_| Answer::new(200, vec![b'a'; 8 << 20]));
    rig.workspace.write("tool", "#!/bin/sh\nhead -c 5000000 /dev/zero\nexec sleep 3000\n");
    for fault in ["pages-in-a-circle", "fills-a-slot"] {
        rig.misbehave(fault, "a", json!({"memoryMb": 4, "responseMb": 6})).failed(STOPPED, "raise limits.memoryMb");
    }
}

#[test]
fn a_flood_of_documents_is_stopped_and_goes_with_the_next_sound_sync() {
    let rig = Rig::new();
    let flood =
        || rig.misbehave("floods-with-text", "", json!({"storeMb": 1})).failed(&["store-error"], "limits.storeMb");
    let stored = flood().receipt["documents"].as_u64().unwrap();
    assert!(stored > 1);
    assert_eq!(flood().receipt["documents"], stored, "a full store takes no more");
    assert_eq!(counts(&rig.misbehave("", "", json!({})).receipt), [0, 0, stored - 1, 1]);
}

#[test]
fn a_flood_of_log_lines_is_cut_and_then_stopped() {
    let verdict = Rig::new().misbehave("floods-the-log", "", json!({"stallSeconds": 5}));
    let log = verdict.failed(STOPPED, "limits.stallSeconds").output.stderr;
    let own = log.lines().filter(|line| line.contains(r#""message":"line "#) && line.contains("unruly/default"));
    // A line of JSON has some 110 bytes, so the 10,000 that are kept have just over a MiB.
    assert!((1..10_000).contains(&own.count()) && log.len() < 2 << 20, "{} bytes", log.len());
}

#[test]
fn a_panic_is_shown_only_to_the_operator() {
    let rig = Rig::new();
    let verdict = rig.misbehave("panics", "a private matter", json!({})).failed(STOPPED, "crashed; run with --verbose");
    assert!(verdict.output.stderr.contains("it has lost a private matter"));
    assert!(!format!("{:?}", rig.workspace.run(&["refresh"])).contains("private matter"));
    rig.misbehave("overflows-its-stack", "", json!({})).failed(STOPPED, "crashed");
}

#[test]
fn a_signal_ends_a_read_from_a_mail_server_that_has_gone_silent() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut workspace = Workspace::with(json!({"gmail": {"connector": {
        "backend": "imap", "host": "127.0.0.1", "port": listener.local_addr().unwrap().port(), "tls": "none",
        "user": "me", "passwordEnv": "PASSWORD", "timeoutMs": u32::MAX,
    }}}));
    let mut command = workspace.set_env("PASSWORD", "password").command();
    let refresh = command.args(["refresh", "--json"]).stdout(Stdio::piped()).spawn().unwrap();
    let mut socket = listener.accept().unwrap().0;
    socket.write_all(b"* PREAUTH [CAPABILITY IMAP4rev1] hello\r\n").unwrap();
    let mut lines = BufReader::new(&socket).lines();
    lines.next().unwrap().unwrap();

    assert!(Command::new("kill").arg(refresh.id().to_string()).status().unwrap().success());
    let output = refresh.wait_with_output().unwrap();
    let receipt: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!((output.status.code(), codes(&receipt["datasources"][0])), (Some(1), vec!["datasource-skipped"]));
}
