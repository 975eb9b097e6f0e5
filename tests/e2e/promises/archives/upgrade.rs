//! The feeds and chats of release 0.1, whose state still had what was purged.
//!
//! `tests/frozen/0.1/archives` was written once by [`freeze`], with `AUTORAG_BIN` naming that release's binary.

use std::path::PathBuf;

use super::*;
use crate::support::{Answer, Server, codes, copy_tree, repository, whole};

/// The words of purged documents, some of which that release had let back in, and the token of the feed's address.
const ERASED: [&str; 11] =
    ["walrus", "narwhal", "ocelot", "lemur", "gecko", "iguana", "tapir", "Layoffs", "wombat", "quokka", "T0KEN"];

const KEPT: [&str; 9] = [
    "Ana: hello",
    "approved",
    "harvest",
    "market",
    "morning",
    "pumpkin | saffron",
    "민수: 김치",
    "민수: 등산",
    "민수: 등산",
];

fn frozen(name: &str) -> PathBuf {
    repository("tests/frozen/0.1/archives").join(name)
}

fn configured(feed_url: &str) -> Workspace {
    workspace(json!({
        "slack": {"connector": {"exportPath": "slack"}},
        "kakao": {"connector": {"exportPath": "kakao"}},
        "discord": {"connector": {"exportPath": "discord"}},
        "rss": {"connector": {"feeds": [feed_url]}},
    }))
}

fn write_first_exports(workspace: &Workspace) {
    let conversations =
        [(0, "pumpkin"), (1, "saffron"), (100, "walrus"), (101, "narwhal"), (500, "gecko"), (501, "iguana")];
    let rest = [said(300, "ocelot"), replied(300, 301, "lemur"), said(700, "tapir")];
    write_slack(workspace, "1", &[&conversations.map(|(minute, text)| said(minute, text))[..], &rest].concat());
    write_kakao(workspace, "family", "가족 4", &[("1:00", "김치"), ("3:00", "wombat")]);
    write_kakao(workspace, "club", "모임 7", &[("1:00", "등산"), ("4:00", "quokka")]);
    let channel = json!({"id": "10", "type": "GuildTextChat", "name": "lobby"});
    let thread =
        json!({"id": "20", "type": "GuildPublicThread", "name": "Layoffs", "categoryId": "10", "category": "lobby"});
    for (channel, id, text) in [(channel, "11", "hello"), (thread, "21", "soon")] {
        let message = json!({"id": id, "type": "Default", "timestamp": "2026-03-02T09:00:00Z", "content": text, "author": {"id": "1", "name": "Ana"}});
        let export = json!({"guild": {"id": "900"}, "channel": channel, "messages": [message]});
        workspace.write(&format!("discord/{}.json", channel["name"].as_str().unwrap()), export.to_string());
    }
}

fn freeze() {
    let mut bodies = [feed(&["harvest", "walrus"]), feed(&["market"])].into_iter();
    let server = Server::start(move |_| Answer::new(200, bodies.next().unwrap()));
    let mut workspace = configured(&server.url("/private/T0KEN/feed.xml"));
    workspace.set_env("HOSTNAME", "host");
    write_first_exports(&workspace);
    workspace.refresh();
    for hit in workspace.search("walrus ocelot gecko tapir Layoffs wombat quokka") {
        workspace.json(&["purge", "--yes", hit["source"].as_str().unwrap()]);
    }
    write_slack(&workspace, "2", &[replied(500, 900, "approved"), said(690, "morning")]);
    write_kakao(&workspace, "club", "모임 8", &[("1:00", "등산"), ("4:00", "quokka")]);
    workspace.refresh();
    assert_eq!(workspace.search("gecko iguana tapir quokka").len(), 4);
    copy_tree(&workspace.path(".autorag/datasources"), &frozen("datasources"));
    fs::write(frozen("backup.jsonl"), workspace.run(&["export", "-"]).stdout).unwrap();
}

/// The old stores, without any of their exports.
fn old_store(feed_url: &str) -> Workspace {
    let workspace = configured(feed_url);
    copy_tree(&frozen("datasources"), &workspace.path(".autorag/datasources"));
    workspace
}

#[test]
fn a_store_and_a_backup_open_whole_and_without_what_was_purged() {
    if std::env::var_os("AUTORAG_FREEZE").is_some_and(|release| release == "0.1") {
        return freeze();
    }
    let server = Server::start(|_| Answer::new(200, feed(&["market", "walrus"])));
    let imported = configured(&server.url("/feed"));
    imported.json(&["import", frozen("backup.jsonl").to_str().unwrap()]);
    for workspace in [old_store(&server.url("/feed")), imported] {
        assert_eq!(texts(&workspace), KEPT);
        assert_erased(&workspace, &ERASED);
        workspace.json(&["store", "verify"]);

        // Only messages that the upgrade has kept can make these documents again.
        write_first_exports(&workspace);
        fs::remove_dir_all(workspace.path("slack")).unwrap();
        let news = [said(2, "cumin"), said(101, "narwhal"), replied(101, 950, "answer"), replied(300, 960, "late")];
        write_slack(&workspace, "3", &news);
        write_kakao(&workspace, "family", "가족 5", &[("1:01", "찌개"), ("3:00", "wombat")]);
        write_kakao(&workspace, "club", "모임 9", &[("1:00", "등산"), ("4:00", "quokka")]);
        for arguments in [&["refresh"][..], &["refresh", "--force"]] {
            for receipt in workspace.json(arguments)["datasources"].as_array().unwrap() {
                assert!(!codes(&whole(receipt.clone())).contains(&"datasource-orphaned"), "{receipt:#}");
            }
        }
        let changed = ["answer", "late", "pumpkin | saffron | cumin", "민수: 김치 | 민수: 찌개"];
        let mut expected = [&KEPT[..5], &KEPT[7..], &changed].concat();
        expected.sort_unstable();
        assert_eq!(texts(&workspace), expected);
        assert_eq!(workspace.scopes("찌개"), ["chats/가족", "chats/가족 4"]);
        assert_erased(&workspace, &ERASED);

        workspace.edit_config(|config| config["datasourceAccess"]["deniedScopes"] = json!(["/kakao/*/chats/모임 7"]));
        assert!(workspace.search("등산").is_empty());
    }
}

#[test]
fn a_purge_before_the_first_refresh_reaches_the_old_state() {
    let workspace = old_store("http://127.0.0.1:1/");
    workspace.json(&["purge", "--yes", "/*/*/chats/가족 4"]);
    purge(&workspace, "pumpkin");
    purge(&workspace, "harvest");
    assert_erased(&workspace, &["김치", "pumpkin", "saffron", "harvest"]);
}

/// It tries a sample of the moments, and with `AUTORAG_CRASHES=all` every one.
#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs Python"]
fn an_upgrade_that_is_killed_is_finished_by_the_next_command() {
    let killed_at = |number: usize| {
        let workspace = old_store("http://127.0.0.1:1/");
        let (faults, folder) = (repository("tests/faults"), workspace.path(".autorag/datasources/slack"));
        let through =
            ["/usr/bin/python3", faults.to_str().unwrap(), folder.to_str().unwrap(), "kill", &number.to_string()];
        let output = workspace.command_through(&through).args(["search", "pumpkin"]).output().unwrap();
        let changes: usize = String::from_utf8(output.stderr).unwrap().lines().last().unwrap().parse().unwrap();
        println!("killed at {number}");
        assert_eq!(texts(&workspace), KEPT);
        assert_erased(&workspace, &ERASED);
        changes
    };
    let changes = killed_at(usize::MAX);
    assert!(changes > 20, "{changes}");
    let is_thorough = std::env::var("AUTORAG_CRASHES").is_ok_and(|extent| extent == "all");
    for number in (1..=changes).step_by(if is_thorough { 1 } else { changes / 5 }) {
        killed_at(number);
    }
}
