use std::{fs, os::unix::fs::PermissionsExt, process::Command};

use super::*;

/// A workspace whose rclone notes each run in `calls`.
fn workspace(remote: &str) -> Workspace {
    let workspace = super::workspace(json!({"backend": "rclone", "remote": remote, "binaryPath": "./rclone"}));
    let script = format!("#!/bin/sh\necho \"$1\" >> calls\nexec '{}' \"$@\"\n", tool("rclone/bin/rclone").display());
    workspace.write("rclone", script);
    fs::set_permissions(workspace.path("rclone"), fs::Permissions::from_mode(0o755)).unwrap();
    workspace
}

fn downloads(workspace: &Workspace) -> usize {
    workspace.read("calls").matches("cat").count()
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn any_name_stays_a_name_and_only_what_changed_is_fetched() {
    let workspace = workspace("drive");
    let names =
        ["--config=x.txt", "; rm/$(touch made).txt", "업무/계약 [최종] *.md", "two\nlines.txt", "a:b, 100%.txt"];
    for (index, name) in names.iter().enumerate() {
        workspace.write(&format!("drive/{name}"), format!("common word{index}"));
    }
    assert_eq!(counts(&whole(workspace.refresh())), [5, 0, 0, 0]);
    assert_eq!(workspace.search("common").len(), 5);
    assert_eq!(workspace.hit("word0")["documentId"], "--config=x.txt");
    assert_eq!(workspace.scopes("word1"), ["files/; rm"]);
    assert!(!workspace.path("made").exists());
    assert_eq!(counts(&whole(workspace.refresh())), [0, 0, 0, 5]);
    assert_eq!(downloads(&workspace), 5);

    workspace.write("drive/--config=x.txt", "rewritten");
    fs::remove_dir_all(workspace.path("drive/; rm")).unwrap();
    assert_eq!(counts(&whole(workspace.refresh())), [0, 1, 1, 3]);
    assert_eq!((workspace.titles("rewritten"), downloads(&workspace)), (vec!["--config=x.txt".to_owned()], 6));

    set(&workspace, "exclude", json!(["업무/**", "--config=x.txt"]));
    assert_eq!(whole(workspace.refresh())["documents"], 2);

    fs::rename(workspace.path("drive"), workspace.path("unmounted")).unwrap();
    assert_fails(&workspace, "datasource-unavailable", "connector.remote");
    set(&workspace, "remote", json!("nowhere:"));
    assert_fails(&workspace, "datasource-unavailable", "rclone listremotes");
    assert_eq!(workspace.documents().len(), 2);
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn a_configured_remote_is_read_or_says_why_not() {
    let (mut workspace, port) = (workspace("cloud:"), free_port());
    workspace.write("served/--help/minutes.txt", "the gutter leaks");
    let mut serve = Command::new(tool("rclone/bin/rclone"));
    serve.env("HOME", workspace.path("")).args(["serve", "webdav", "--read-only", "--user", "mira", "--pass", "pw"]);
    let server =
        Daemon::start(serve.args(["--addr", &format!("127.0.0.1:{port}")]).arg(workspace.path("served")), port);
    let obscured = Command::new(tool("rclone/bin/rclone")).args(["obscure", "pw"]).output().unwrap().stdout;
    let remote = format!("[cloud]\ntype = webdav\nurl = http://127.0.0.1:{port}\nuser = mira\npass = ");
    workspace.write(".config/rclone/rclone.conf", [remote.as_bytes(), &obscured].concat());

    // rclone takes no filter beside the name of one file.
    assert_fails(workspace.set_env("RCLONE_EXCLUDE", "*.bak"), "datasource-unavailable", "connector.exclude");
    assert_eq!(whole(workspace.unset_env("RCLONE_EXCLUDE").refresh())["added"], 1);
    assert_eq!(workspace.scopes("gutter"), ["files/--help"]);
    assert_fails(workspace.set_env("RCLONE_WEBDAV_USER", "joon"), "datasource-auth-error", "rclone config reconnect");
    drop(server);
    assert_fails(workspace.set_env("RCLONE_LOW_LEVEL_RETRIES", "1"), "datasource-unavailable", "check the network");
    assert_eq!(workspace.titles("gutter"), ["minutes.txt"]);
}

#[test]
fn a_missing_rclone_says_how_to_get_it() {
    let workspace = super::workspace(json!({"backend": "rclone", "remote": "drive", "binaryPath": "bin/absent"}));
    assert_fails(&workspace, "datasource-unavailable", "rclone.org");
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn a_bucket_is_listed_without_a_request_for_each_object() {
    let (workspace, port) = (workspace("cloud:bucket"), free_port());
    (0..20).for_each(|number| workspace.write(&format!("served/bucket/note{number}.txt"), "the gutter leaks"));
    workspace.write("served/bucket/film.mp4", "never read");
    let mut serve = Command::new(tool("rclone/bin/rclone"));
    serve.env("HOME", workspace.path("")).args(["serve", "s3", "--read-only", "-vv", "--log-file"]);
    serve.arg(workspace.path("log")).args(["--addr", &format!("127.0.0.1:{port}")]).arg(workspace.path("served"));
    let _server = Daemon::start(&mut serve, port);
    let remote = format!("[cloud]\ntype = s3\nprovider = Rclone\nendpoint = http://127.0.0.1:{port}\n");
    workspace.write(".config/rclone/rclone.conf", remote);

    assert_eq!((counts(&whole(workspace.refresh()))[0], downloads(&workspace)), (21, 20));
    let heads = || workspace.read("log").matches("HEAD OBJECT").count();
    let before = heads();
    assert!(before > 0, "the log shows such requests");
    assert_eq!(counts(&whole(workspace.refresh())), [0, 0, 0, 21]);
    assert_eq!(heads(), before);
}
