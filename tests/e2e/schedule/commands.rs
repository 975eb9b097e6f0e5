//! Schedules without a scheduler: `refresh --due`, `watch --once`, `status` and the run log.

use std::{fs, os::unix::fs::PermissionsExt};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{feed, runs, time};
use crate::support::{Workspace, codes};

fn refreshed(receipt: &Value) -> Vec<&str> {
    receipt["datasources"].as_array().unwrap().iter().map(|instance| instance["instanceId"].as_str().unwrap()).collect()
}

#[test]
fn refresh_due_takes_what_status_calls_due() {
    let instances = json!({"yearly": {"schedule": "@yearly"}, "manual": {"pollingIntervalMs": 0}});
    let workspace = Workspace::with(json!({"obsidian": {"connector": {"vaultPath": "v"}, "instances": instances}}));
    workspace.write("v/Roof.md", "gutter");
    workspace.write("w/Roof.md", "slate");
    let status = workspace.json(&["status"]);
    assert!(time(&status["datasources"][0]["nextRefreshAt"]) <= Timestamp::now());
    assert_eq!(status["datasources"][1]["nextRefreshAt"], Value::Null);

    assert_eq!(refreshed(&workspace.json(&["refresh", "--due"])), ["yearly"]);
    let idle = workspace.run(&["refresh", "--due"]).expect_code(0);
    assert_eq!((idle.stdout.as_str(), idle.stderr.as_str()), ("", ""));
    workspace.edit_config(|config| config["datasources"]["obsidian"]["connector"]["vaultPath"] = json!("w"));
    assert_eq!(refreshed(&workspace.json(&["refresh", "--due"])), ["yearly"]);
    assert_eq!(refreshed(&workspace.json(&["watch", "--once"])), ["yearly", "manual"]);
    let triggers: Vec<Value> = runs(&workspace).iter().map(|run| run["trigger"].clone()).collect();
    assert_eq!(triggers, ["first", "config", "command", "command"]);
}

#[test]
fn status_tells_the_next_refresh_by_config_manifest_default_or_backoff() {
    let instances = json!({
        "cron": {"schedule": "30 9 * * *", "timezone": "Asia/Seoul"},
        "default": {},
        "failing": {"schedule": "@yearly", "connector": {"vaultPath": "absent"}},
    });
    let workspace = Workspace::with(json!({
        "obsidian": {"connector": {"vaultPath": "v"}, "instances": instances},
        "rss": {"connector": {"feeds": [{"path": "town.xml"}]}},
    }));
    workspace.write("v/Roof.md", "gutter");
    workspace.write("town.xml", feed("Harbour"));
    workspace.failing_refresh();
    let status = workspace.json(&["status"]);
    let now = Timestamp::now();
    let [cron, default, failing, rss] = [0, 1, 2, 3].map(|index| {
        let instance = &status["datasources"][index];
        (time(&instance["lastRefreshAt"]), time(&instance["nextRefreshAt"]))
    });
    // A time that has come is shown as now.
    let check = |(_, next): (Timestamp, Timestamp), expected: Timestamp| {
        assert!(next == expected || (expected..=now).contains(&next), "{next} is not {expected}");
    };
    let following = |last: Timestamp, period: i64, phase: i64| {
        Timestamp::from_second(((last.as_second() - phase) / period + 1) * period + phase).unwrap()
    };
    check(cron, following(cron.0, 86_400, 1800));
    check(rss, following(rss.0, 3600, 0));
    check(failing, failing.0 + SignedDuration::from_secs(30));
    assert!((10..=15).contains(&default.1.duration_since(default.0).as_mins()));
}

#[test]
fn a_bad_schedule_is_a_config_error_that_names_its_key() {
    for (key, value) in [("schedule", "*/15 * * *"), ("timezone", "Seoul"), ("pollingIntervalMs", "15m")] {
        let workspace = Workspace::with(json!({"obsidian": {"instances": {"work": {key: value}}}}));
        for command in [&["config", "check"][..], &["watch"], &["service", "install"]] {
            let complaint = workspace.run(command).expect_code(2).stderr;
            assert!(complaint.contains(&format!("datasources.obsidian.instances.work.{key}: ")), "{complaint}");
        }
    }
}

#[test]
fn every_refresh_is_logged_without_content_and_a_broken_log_stops_none() {
    let instances =
        json!({"a": {"connector": {"vaultPath": "Zebra"}}, "b": {"connector": {"vaultPath": "Zebra-absent"}}});
    let workspace = Workspace::with(json!({"obsidian": {"instances": instances}}));
    workspace.write("Zebra/Zebra/Zebra.md", "# Zebra\nzebra");
    workspace.failing_refresh();
    workspace.run(&["search", "--refresh", "zebra"]);
    workspace.run(&["health"]);
    let mut logged: Vec<String> =
        runs(&workspace).iter().map(|run| format!("{} {}", run["ok"], run["added"])).collect();
    logged.sort();
    assert_eq!(logged, ["false 0", "false 0", "true 0", "true 1"]);
    let log = ".autorag/logs/runs.jsonl";
    assert!(!workspace.read(log).to_lowercase().contains("zebra"));
    assert_eq!(workspace.path(log).metadata().unwrap().permissions().mode() & 0o777, 0o600);

    fs::remove_file(workspace.path(log)).unwrap();
    fs::create_dir(workspace.path(log)).unwrap();
    assert_eq!(codes(&workspace.json(&["refresh", "obsidian/a"])["datasources"][0]), ["run-log-failed"]);
}
