//! A running scheduler: ticks, reloads, shell commands beside it, and signals.

use std::{fs, os::unix::fs::PermissionsExt};

use serde_json::json;

use super::{Background, feed, feed_at, held_feed, runs, time};
use crate::support::{Answer, Server, Workspace, codes};

#[test]
fn a_real_cron_tick_fetches_what_is_new() {
    let mut titles = ["Harbour"].into_iter();
    let server = Server::start(move |_| Answer::new(200, feed(titles.next().unwrap_or("Lighthouse"))));
    let rss = json!({"schedule": "* * * * *", "timezone": "Asia/Kathmandu", "connector": feed_at(&server)});
    let workspace = Workspace::with(json!({"rss": rss}));
    let mut watch = Background::start(&workspace, &["watch"]);
    let first = watch.run_with(json!({"trigger": "first", "added": 1}));
    let tick = watch.run_with(json!({"trigger": "schedule", "added": 1}));
    assert!(time(&tick["startedAt"]).as_second() / 60 > time(&first["startedAt"]).as_second() / 60);
    assert_eq!(workspace.titles("lighthouse"), ["Lighthouse"]);
    assert_eq!(watch.terminate(), Some(0));
}

#[test]
fn a_config_loads_without_a_restart_and_a_broken_one_changes_nothing() {
    let vault = |path| json!({"connector": {"vaultPath": path}});
    let workspace = Workspace::with(json!({"obsidian": vault(json!("one"))}));
    workspace.write("one/1.md", "alpha");
    workspace.write("two/Other.md", "omega");
    let watch = Background::start(&workspace, &["watch"]);
    watch.run_with(json!({"documents": 1}));

    let bad_schedule = json!({"datasources": {"obsidian": {"schedule": "0 25 * * *"}}}).to_string();
    let bad_setting = json!({"datasources": {"obsidian": vault(json!(5))}}).to_string();
    for (documents, config, complaint) in [
        (2, "{\"datasources\": [", "the previous config stays in effect"),
        (3, &bad_schedule, "datasources.obsidian.schedule: "),
        (4, &bad_setting, "datasources.obsidian.connector.vaultPath"),
    ] {
        workspace.write("config.json", config);
        watch.until(|| watch.output().contains(complaint));
        workspace.write(&format!("one/{documents}.md"), "beta");
        watch.run_with(json!({"documents": documents}));
    }

    workspace.set_datasources(json!({"obsidian": {"instances": {"new": vault(json!("two"))}}}));
    watch.run_with(json!({"instanceId": "new", "trigger": "first"}));
    workspace.write("one/5.md", "gamma");
    workspace.write("two/More.md", "omega");
    watch.run_with(json!({"instanceId": "new", "documents": 2}));
    assert!(runs(&workspace).iter().all(|run| run["ok"] == true && run["documents"] != 5));
}

#[test]
fn a_hung_source_holds_up_no_other_and_a_shell_refresh_waits_its_turn() {
    let (server, release) = held_feed();
    let workspace =
        Workspace::with(json!({"rss": {"connector": feed_at(&server)}, "obsidian": {"connector": {"vaultPath": "v"}}}));
    workspace.write("v/Roof.md", "gutter");
    let watch = Background::start(&workspace, &["watch"]);
    watch.until(|| !server.take_requests().is_empty());
    watch.run_with(json!({"skill": "obsidian", "added": 1}));
    assert_eq!(workspace.titles("gutter"), ["Roof"]);
    assert_eq!(workspace.json(&["refresh", "obsidian"])["ok"], true);
    assert_eq!(workspace.json(&["refresh", "--due"])["datasources"], json!([]));

    let mut shell = Background::start(&workspace, &["refresh", "rss"]);
    shell.until(|| shell.output().contains("waiting for a refresh"));
    drop(release);
    assert_eq!(shell.exit_code(), Some(0));
    watch.run_with(json!({"skill": "rss", "trigger": "first", "added": 1}));
    watch.run_with(json!({"skill": "rss", "trigger": "command", "unchanged": 1}));
    assert!(runs(&workspace).iter().all(|run| run["ok"] == true));
}

#[test]
fn sigterm_does_not_wait_for_a_hung_program() {
    let connector = json!({"backend": "himalaya", "binaryPath": "./himalaya", "timeoutMs": 600_000});
    let workspace = Workspace::with(json!({"gmail": {"connector": connector}}));
    workspace.write("himalaya", "#!/bin/sh\ntouch started\nsleep 600\n");
    fs::set_permissions(workspace.path("himalaya"), fs::Permissions::from_mode(0o755)).unwrap();
    let mut refresh = Background::start(&workspace, &["refresh"]);
    refresh.until(|| workspace.path("started").exists());
    assert_eq!(refresh.terminate(), Some(1));
    assert_eq!(codes(&refresh.run_with(json!({"ok": true, "complete": false}))), ["datasource-skipped"]);
}

#[test]
fn sigterm_keeps_what_was_read_and_the_next_start_goes_on() {
    for (command, code) in [("watch", 0), ("refresh", 1)] {
        let quick = Server::start(|_| Answer::new(200, feed("Lighthouse")));
        let (held, release) = held_feed();
        let connector = json!({"feeds": [quick.url("/a"), held.url("/b")], "timeoutMs": 600_000});
        let rss = json!({"schedule": "@yearly", "limits": {"parallelism": 1}, "connector": connector});
        let workspace = Workspace::with(json!({"rss": rss}));
        let mut first = Background::start(&workspace, &[command]);
        first.until(|| !held.take_requests().is_empty());
        assert_eq!(first.terminate(), Some(code));
        let stopped = first.run_with(json!({"ok": true, "complete": false, "added": 1}));
        assert_eq!(codes(&stopped), ["datasource-skipped"]);
        assert_eq!(workspace.titles("lighthouse harbour"), ["Lighthouse"]);

        drop((release, first));
        let second = Background::start(&workspace, &["watch"]);
        second.run_with(json!({"trigger": "catch-up", "complete": true, "added": 1, "unchanged": 1}));
    }
}
