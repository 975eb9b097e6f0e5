//! Edits of the config and changes at the source, which must neither lose an archive nor open one.

use super::*;
use crate::support::{Answer, Server, codes, counts, whole};

fn configure(workspace: &Workspace, skill: &str, key: &str, value: Value) {
    workspace.edit_config(|config| config["datasources"][skill]["connector"][key] = value);
}

#[test]
fn a_feed_keeps_its_archive_through_any_edit() {
    let server = Server::start(|request| match request.target.as_str() {
        "/other" => Answer::new(200, feed(&["other"]).replace("Town", "Other")),
        "/right" => Answer::new(200, feed(&["third", "fourth"])),
        _ => Answer::new(404, ""),
    });
    let other = json!(server.url("/other"));
    let workspace = workspace(json!({"rss": {"connector": {"feeds": [{"path": "town.xml"}, other]}}}));
    for titles in [["first", "second"], ["second", "third"]] {
        workspace.write("town.xml", feed(&titles));
        workspace.refresh();
    }
    fs::rename(workspace.path("town.xml"), workspace.path("moved.xml")).unwrap();
    configure(&workspace, "rss", "feeds", json!([{"path": "moved.xml"}, other]));
    assert_eq!(counts(&whole(workspace.refresh())), [0, 0, 0, 4]);

    for feeds in [json!([other]), json!([server.url("/wrong"), other])] {
        configure(&workspace, "rss", "feeds", feeds);
        let receipt = workspace.run(&["refresh", "--force", "--json"]).json()["datasources"][0].take();
        assert!(receipt["deleted"] == 0 && codes(&receipt).contains(&"datasource-orphaned"), "{receipt:#}");
    }
    configure(&workspace, "rss", "feeds", json!([server.url("/right"), other]));
    assert!(!codes(&whole(workspace.refresh())).contains(&"datasource-orphaned"));
    assert_eq!(texts(&workspace), ["first", "fourth", "other", "second", "third"]);

    configure(&workspace, "rss", "feeds", json!([other]));
    workspace.refresh();
    workspace.json(&["purge", "--yes", "rss", "--orphaned"]);
    assert_eq!(texts(&workspace), ["other"]);
}

#[test]
fn a_room_that_is_left_out_goes_only_if_its_exports_are_there() {
    let workspace = workspace(json!({"kakao": {"connector": {"exportPath": "kakao"}}}));
    for room in ["wanted", "exported", "only"] {
        write_kakao(&workspace, room, &format!("{room} 3"), &[("1:00", room)]);
    }
    workspace.refresh();
    fs::remove_file(workspace.path("kakao/only.txt")).unwrap();
    configure(&workspace, "kakao", "chats", json!(["wanted 3"]));
    let receipt = workspace.refresh();
    assert_eq!(texts(&workspace), ["민수: only", "민수: wanted"]);
    assert!(codes(&whole(receipt)).contains(&"datasource-orphaned"));
}

#[test]
fn a_new_member_lifts_neither_an_exclusion_nor_a_denial() {
    let workspace = workspace(json!({"kakao": {"connector": {"exportPath": "kakao", "excludeChats": ["가족 4"]}}}));
    workspace.edit_config(|config| config["datasourceAccess"]["deniedScopes"] = json!(["/kakao/*/chats/회사 9"]));
    for (time, counts) in [("1:00", [4, 9, 2]), ("5:00", [5, 8, 3])] {
        for (room, count) in ["가족", "회사", "동기 2024"].iter().zip(counts) {
            write_kakao(&workspace, room, &format!("{room} {count}"), &[(time, room)]);
        }
        whole(workspace.refresh());
    }
    assert_eq!(texts(&workspace), ["민수: 동기 2024"; 2]);
    assert!(workspace.documents().iter().all(|hit| hit["scopes"] == json!(["/kakao/default/chats/동기 2024"])));
    assert_eq!(workspace.refresh()["documents"], 4);
}

#[test]
fn a_relative_link_carries_no_token_of_the_feeds_path() {
    let server = Server::start(|_| Answer::new(200, feed(&["news"])));
    let workspace = workspace(json!({"rss": {"connector": {"feeds": [server.url("/private/T0KEN/feed.xml")]}}}));
    assert_eq!(whole(workspace.refresh())["added"], 1);
    assert!(!workspace.hit("news").to_string().contains("T0KEN"));
    assert_erased(&workspace, &["T0KEN"]);
}

#[test]
fn what_nobody_can_mend_is_counted_in_every_complete_receipt() {
    let workspace = workspace(json!({"slack": {"connector": {"exportPath": "slack"}}}));
    let join = json!({"ts": ts(2), "subtype": "channel_join"});
    write_slack(&workspace, "1", &[said(1, "hello"), join, json!({"text": "no time"})]);
    for _ in 0..2 {
        assert_eq!(whole(workspace.refresh())["skipped"], 2);
    }
}
