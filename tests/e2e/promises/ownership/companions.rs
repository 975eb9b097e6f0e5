//! Mail and chat that lie among documents.

use std::fs;

use serde_json::json;

use super::{KAKAO, documents, eml, found, found_by_agent, mbox, names, refresh_all};
use crate::support::{Cluster, Serving, Workspace, counts, eventually};

const SURVEY: &str = "files/default survey.txt";

#[test]
fn mail_and_chat_that_are_dropped_into_a_folder_stay_personal() {
    let workspace = documents();
    assert_eq!(names(&refresh_all(&workspace)), ["files/default"]);
    let status = |flags: &[&str]| workspace.json(&[&["status"], flags].concat())["datasources"].take();
    assert_eq!(names(&status(&[])), ["files/default"]);

    workspace.write("Documents/Old/Inbox", mbox(["Quote"]));
    workspace.write("Documents/Old/family.txt", KAKAO);
    let all = ["files/default", "kakao/in-files", "mail-export/in-files"];
    assert_eq!(names(&refresh_all(&workspace)), all);
    assert_eq!(names(&status(&[])), all);
    let hits = found(&workspace, &[]);
    assert!(hits[1].starts_with("kakao/in-files Family"), "{hits:?}");
    assert_eq!([&hits[0], &hits[2]], [SURVEY, "mail-export/in-files Quote"]);
    assert_eq!(found_by_agent(&workspace), [SURVEY]);
    let seen = status(&["--profile", "agent"]);
    assert_eq!((names(&seen), &seen[0]["diagnostics"]), (vec![all[0].to_owned()], &json!([])));
    assert!(refresh_all(&workspace).as_array().unwrap().iter().all(|receipt| counts(receipt) == [0, 0, 0, 1]));

    fs::remove_file(workspace.path("Documents/Old/Inbox")).unwrap();
    assert_eq!(counts(&refresh_all(&workspace)[2]), [0, 0, 1, 0]);
}

fn a_folders_denials_hold_for_what_is_found_in_it(workspace: &Workspace) {
    workspace.write("Documents/Taxes/2025/notice.eml", eml("Audit"));
    workspace.write("Documents/Taxes/family.txt", KAKAO);
    workspace.write("Documents/House/quote.eml", eml("Quote"));
    workspace.edit_config(|config| {
        config["datasourceAccess"] = json!({"deniedScopes": ["/files/default/folders/Documents/Taxes"]});
        config["profiles"]["mail"] = json!({"allowedTags": ["pii"], "allowedScopes": ["/**"]});
        config["profiles"]["agent"]["allowedTags"] = json!(["files", "pii"]);
    });
    refresh_all(workspace);
    let quote = "mail-export/in-files Quote";
    assert_eq!(found(workspace, &[]), [SURVEY, quote]);
    assert_eq!(found(workspace, &["--profile", "mail"]), [quote]);
    assert_eq!(found_by_agent(workspace), [SURVEY]);
    for scope in ["/files/default/folders/Documents/House", "/mail-export/in-files/mailboxes/House"] {
        assert_eq!(found(workspace, &["--scope", scope]), [quote]);
    }
    let status = workspace.json(&["status", "--scopes", "--profile", "mail"]);
    assert_eq!(names(&status["datasources"]), ["mail-export/in-files"]);
    assert!(!status.to_string().contains("/files/"), "{status}");
    let source = workspace.hit("quote")["source"].take();
    let explain =
        |flags: &[&str]| workspace.run(&[&["access", "explain", source.as_str().unwrap(), "--json"], flags].concat());
    assert_eq!(explain(&[]).json()["visible"], true);
    assert_eq!(explain(&["--profile", "agent"]).json()["visible"], false);

    // What moves out of the folder stays denied.
    fs::rename(workspace.path("Documents/Taxes"), workspace.path("Documents/Archive")).unwrap();
    refresh_all(workspace);
    assert_eq!(found(workspace, &[]), [SURVEY, quote]);
    workspace.json(&["purge", "/files/default/folders/Documents/House", "--yes"]);
    refresh_all(workspace);
    assert_eq!(found(workspace, &[]), [SURVEY]);
}

#[test]
fn a_folders_denials_hold_in_an_embedded_store() {
    a_folders_denials_hold_for_what_is_found_in_it(&documents());
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn a_folders_denials_hold_in_a_cluster() {
    let (workspace, cluster) = (documents(), Cluster::new());
    cluster.adopt(&workspace);
    a_folders_denials_hold_for_what_is_found_in_it(&workspace);
}

#[test]
fn a_chat_export_that_moves_into_a_denied_folder_is_denied() {
    let workspace = documents();
    workspace.write("Documents/family.txt", KAKAO);
    workspace.edit_config(|config| config["datasourceAccess"] = json!({"deniedScopes": ["/files/**/Private"]}));
    refresh_all(&workspace);
    assert_eq!(found(&workspace, &[]).len(), 2);
    workspace.write("Documents/Private/family.txt", KAKAO);
    fs::remove_file(workspace.path("Documents/family.txt")).unwrap();
    refresh_all(&workspace);
    assert_eq!(found(&workspace, &[]), [SURVEY]);
}

#[test]
fn found_chat_outlives_its_export() {
    let workspace = documents();
    workspace.write("Documents/family.txt", KAKAO);
    refresh_all(&workspace);
    let before = found(&workspace, &[]);
    fs::remove_file(workspace.path("Documents/family.txt")).unwrap();
    assert!(refresh_all(&workspace)[1]["diagnostics"].to_string().contains("purge"));
    assert_eq!((before.len(), found(&workspace, &[])), (2, before));
}

#[test]
fn mail_that_was_indexed_as_plain_files_leaves_their_source_at_once() {
    let workspace = documents();
    fs::remove_file(workspace.path("Documents/survey.txt")).unwrap();
    (0..20).for_each(|number| workspace.write(&format!("Documents/{number}.eml"), eml(&format!("Quote {number}"))));
    for part in ["cur", "new", "tmp", ".Sent/cur"] {
        workspace.write(&format!("Documents/Maildir/{part}/1.host"), eml(part));
    }
    workspace
        .edit_config(|config| config["datasources"] = json!({"files": {"connector": {"separateMailAndChat": false}}}));
    assert_eq!(refresh_all(&workspace)[0]["added"], 23);
    workspace.edit_config(|config| config["datasources"] = json!({}));
    let receipts = refresh_all(&workspace);
    assert_eq!([counts(&receipts[0]), counts(&receipts[1])], [[0, 0, 23, 0], [23, 0, 0, 0]]);
    assert_eq!(found_by_agent(&workspace), [""; 0]);
    assert!(found(&workspace, &[]).contains(&"mail-export/in-files .Sent/cur".to_owned()));
}

#[test]
fn the_owners_exclusions_hold_and_take_found_mail_away_at_once() {
    for (ignore_file, exclude) in [("*.mbox", json!([])), ("", json!(["*.mbox"]))] {
        let workspace = documents();
        workspace.write("Documents/Old/all.mbox", mbox((0..30).map(|number| format!("Old {number}"))));
        workspace.write("Documents/quote.eml", eml("Quote"));
        assert_eq!(refresh_all(&workspace)[1]["added"], 31);
        workspace.write("Documents/.autoragignore", ignore_file);
        workspace.edit_config(|config| config["datasources"] = json!({"files": {"connector": {"exclude": exclude}}}));
        refresh_all(&workspace);
        assert_eq!(found(&workspace, &[]), [SURVEY, "mail-export/in-files Quote"]);
    }
}

#[test]
fn found_mail_stays_while_its_folder_cannot_be_read() {
    let workspace = documents();
    workspace.write("Documents/Old/quote.eml", eml("Quote"));
    workspace.write("Drive/bill.eml", eml("Bill"));
    workspace.edit_config(|config| config["searchPaths"] = json!(["Documents", "Drive"]));
    refresh_all(&workspace);
    let before = found(&workspace, &[]);
    let keeps_all = |mishap: &str| {
        let receipt = workspace.run(&["refresh", "--json"]).json();
        assert!(
            receipt["datasources"].as_array().unwrap().iter().any(|it| it["complete"] == false),
            "{mishap}: {receipt:#}"
        );
        assert_eq!(found(&workspace, &[]), before, "{mishap}");
    };

    workspace.write("Documents/Old/.autoragignore", b"\xB8\xDE\xB8\xF0");
    keeps_all("an ignore file cannot be read");
    fs::remove_file(workspace.path("Documents/Old/.autoragignore")).unwrap();
    fs::rename(workspace.path("Drive"), workspace.path("Unmounted")).unwrap();
    keeps_all("a path is missing");
    fs::create_dir(workspace.path("Drive")).unwrap();
    keeps_all("a path is empty");
    fs::rename(workspace.path("Unmounted"), workspace.path("Drive")).unwrap();
    fs::rename(workspace.path("Documents/Old/quote.eml"), workspace.path("Documents/Old/.quote.eml.icloud")).unwrap();
    keeps_all("iCloud has evicted it");
}

#[test]
fn a_backup_restores_found_mail_to_a_workspace_that_has_found_none_yet() {
    let workspace = documents();
    workspace.write("Documents/quote.eml", eml("Quote"));
    refresh_all(&workspace);
    assert_eq!(
        names(&workspace.json(&["export", "backup.jsonl"])["datasources"]),
        ["files/default", "mail-export/in-files"]
    );
    fs::remove_dir_all(workspace.path(".autorag")).unwrap();
    workspace.json(&["import", "backup.jsonl"]);
    assert_eq!(found(&workspace, &[]), [SURVEY, "mail-export/in-files Quote"]);
    assert_eq!(workspace.json(&["status"])["diagnostics"], json!([]));
}

#[test]
fn a_running_server_indexes_and_serves_mail_that_is_dropped_in() {
    let workspace = documents();
    let token = workspace.token("mira", None);
    let serving = Serving::start(&workspace);
    let hits = || serving.call("POST", "/v1/search", &token, json!({"query": "roof"})).expect(200)["results"].take();
    eventually("the first refresh", || hits().get(0).cloned());
    workspace.write("Documents/quote.eml", eml("Quote"));
    eventually("the mail", || names(&hits()).contains(&"mail-export/in-files".to_owned()).then_some(()));
}
