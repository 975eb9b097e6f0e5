//! A source that is missing or broken is reported, and nothing stored is lost.

use std::{
    fs,
    sync::{
        Arc,
        atomic::{AtomicU16, Ordering::Relaxed},
    },
};

use serde_json::json;

use super::{feed, message, vault};
use crate::support::{Answer, Server, Workspace, codes, counts};

#[test]
fn an_unmounted_vault_deletes_nothing_until_forced() {
    let workspace = vault(&[("Roof.md", "tiles")]);
    workspace.refresh();
    fs::remove_dir_all(workspace.path("vault")).unwrap();
    let missing = workspace.failing_refresh();
    assert_eq!((codes(&missing), counts(&missing)), (vec!["datasource-unavailable"], [0, 0, 0, 1]));
    assert!(!missing.to_string().contains(workspace.path("").to_str().unwrap()), "{missing}");
    workspace.run(&["refresh", "--force"]).expect_code(1);

    fs::create_dir(workspace.path("vault")).unwrap();
    let empty = workspace.failing_refresh();
    assert!(empty["complete"] == false && empty["diagnostics"][0]["message"].as_str().unwrap().contains("--force"));
    assert_eq!(workspace.titles("tiles"), ["Roof"]);
    assert_eq!(workspace.json(&["status"])["datasources"][0]["diagnostics"], empty["diagnostics"]);

    assert_eq!(counts(&workspace.json(&["refresh", "--force"])["datasources"][0]), [0, 0, 1, 0]);
}

#[test]
fn a_placeholder_or_a_broken_note_is_counted_and_keeps_what_was_stored() {
    let canvas = json!({"nodes": [{"id": "1", "type": "text", "text": "felt", "x": 0, "y": 0}]}).to_string();
    let workspace = vault(&[("Roof.md", "tiles"), ("Shed.canvas", &canvas)]);
    workspace.refresh();
    fs::rename(workspace.path("vault/Roof.md"), workspace.path("vault/.Roof.md.icloud")).unwrap();
    workspace.write("vault/Shed.canvas", "{\"nodes\": [");
    workspace.write("vault/New.md", "valve");
    let receipt = workspace.refresh();
    assert_eq!((counts(&receipt), &receipt["skipped"], &receipt["complete"]), ([1, 0, 0, 2], &json!(2), &json!(false)));
    assert_eq!(workspace.search("tiles felt valve").len(), 3);
}

#[test]
fn a_mistyped_mail_path_deletes_nothing_and_stops_no_other_source() {
    let sources = |path: &str| json!({"mail-export": {"connector": {"paths": [path]}}, "obsidian": {"connector": {"vaultPath": "vault"}}});
    let workspace = Workspace::with(sources("inbox.mbox"));
    workspace.write("inbox.mbox", message("Quote", "tiles"));
    workspace.write("vault/Roof.md", "slate");
    workspace.refresh();
    workspace.set_datasources(sources("inbx.mbox"));
    workspace.write("vault/Shed.md", "felt");
    let receipt = workspace.run(&["refresh", "--json"]).expect_code(1).json();
    assert_eq!((counts(&receipt["datasources"][0]), counts(&receipt["datasources"][1])), ([0, 0, 0, 1], [1, 0, 0, 1]));
    assert!(receipt["datasources"][0]["diagnostics"].to_string().contains("paths[0]"), "{receipt}");
    assert_eq!(workspace.titles("tiles"), ["Quote"]);
}

#[test]
fn a_dead_feed_is_named_by_its_key_and_keeps_its_items() {
    let status = Arc::new(AtomicU16::new(200));
    let failing = Arc::clone(&status);
    let server = Server::start(move |request| match (request.target.as_str(), failing.load(Relaxed)) {
        ("/sound", _) => Answer::new(200, feed(&["Bins"])),
        (_, 200) => Answer::new(200, feed(&["Grants"])),
        (_, 203) => Answer::new(200, "<!doctype html><html><body>This domain is for sale</body></html>"),
        (_, status) => Answer::new(status, "no"),
    });
    let workspace =
        Workspace::with(json!({"rss": {"connector": {"feeds": [server.url("/sound"), server.url("/dead")]}}}));
    workspace.refresh();
    for code in [404, 500, 203, 410] {
        status.store(code, Relaxed);
        let receipt = workspace.refresh();
        assert_eq!((counts(&receipt), &receipt["complete"]), ([0, 0, 0, 2], &json!(false)), "{code}");
        let message = receipt["diagnostics"][0]["message"].as_str().unwrap();
        assert!(message.starts_with("feeds[1] failed") && !message.contains("127.0.0.1"), "{message}");
    }
}

#[test]
fn a_config_mistake_names_its_key_and_exits_with_2() {
    let workspace = Workspace::empty();
    let obsidian = |entry| json!({"datasources": {"obsidian": entry}});
    for (config, expected) in [
        (obsidian(json!(true)), "vaultPath"),
        (obsidian(json!({"connector": {"vaultPath": 7}})), "datasources.obsidian.connector.vaultPath"),
        (obsidian(json!({"connector": {"vaultPath": "v", "exclude": ["[a"]}})), "connector.exclude[0]"),
        (obsidian(json!({"tags": "notes"})), "datasources.obsidian.tags"),
        (obsidian(json!({"connector": {"token": "s3cret"}})), "tokenEnv"),
        (json!({"datasources": {"obsidain": true}}), "`obsidian`"),
        (json!({"datasourceAccess": {"deniedScope": []}}), "deniedScopes"),
        (json!({"profiles": {"agent": {"allowedScopes": [""]}}}), "profiles.agent.allowedScopes[0]"),
        (json!([]), "object"),
    ] {
        workspace.set_config(&config);
        let output = workspace.run(&["refresh"]).expect_code(2);
        assert!(output.stderr.contains(expected) && !output.stderr.contains("s3cret"), "{config}: {output:?}");
    }
    workspace.write("config.json", "{\n  \"datasources\": {\n    rss: }\n}");
    assert!(workspace.run(&["status"]).expect_code(2).stderr.contains("line 3"));
    assert!(workspace.run(&["search", "--json", "--bogus"]).expect_code(2).stderr.starts_with("{\"ok\":false"));
    assert!(!workspace.path(".autorag/datasources").exists());
}

#[test]
fn an_unknown_key_is_a_warning_with_the_nearest_known_one() {
    let workspace = vault(&[("Roof.md", "tiles")]);
    workspace
        .edit_config(|config| config["datasources"]["obsidian"]["connector"]["includeAttachmentFiles"] = json!(true));
    let receipt = workspace.json(&["refresh"]);
    assert_eq!(codes(&receipt), ["config-unknown-key"]);
    assert!(receipt["diagnostics"][0]["message"].as_str().unwrap().contains("`includeAttachments`"));
}
