//! Files of Drive and of an rclone remote.

use super::*;
use crate::{gdrive::rest::Mock, support::files_below};

#[cfg(unix)]
#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn a_folder_that_moves_on_an_rclone_remote_is_neither_served_nor_lost() {
    use std::{fs, os::unix::fs::PermissionsExt};

    let connector = json!({"backend": "rclone", "remote": "drive", "binaryPath": "./rclone"});
    let workspace = workspace("gdrive", connector, &["files/Diary"]);
    let rclone = crate::support::tool("rclone/bin/rclone");
    let script = format!("#!/bin/sh\n[ $1 = cat -a -e broken ] && exit 1\nexec '{}' \"$@\"\n", rclone.display());
    workspace.write("rclone", script);
    fs::set_permissions(workspace.path("rclone"), fs::Permissions::from_mode(0o755)).unwrap();
    for name in ["Diary/monday.txt", "Diary/2026/tuesday.txt", "Archive/menu.txt"] {
        workspace.write(&format!("drive/{name}"), format!("the text of {name}"));
    }
    whole(workspace.refresh());

    fs::rename(workspace.path("drive/Diary"), workspace.path("drive/Archive/Diary")).unwrap();
    workspace.write("broken", "");
    let receipt = workspace.refresh();
    assert_eq!((&receipt["complete"], &receipt["documents"]), (&json!(false), &json!(3)));

    fs::remove_file(workspace.path("broken")).unwrap();
    whole(workspace.refresh());
    workspace.write("drive/Archive/Diary/friday.txt", "a later entry");
    assert_eq!(whole(workspace.refresh())["documents"], 4);
    assert_eq!(agents_titles(&workspace), ["menu.txt"]);
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn a_file_of_drive_stays_denied_when_it_moves_and_leaves_no_name_when_it_is_purged() {
    let mock = Mock::start();
    for (name, parents) in
        [("Diary", &[][..]), ("Archive", &[]), ("monday.txt", &["Diary"]), ("menu.txt", &["Archive"])]
    {
        mock.add(name, parents);
    }
    let mut workspace = workspace("gdrive", json!({"baseUrl": mock.url}), &["files/My Drive/Diary"]);
    whole(workspace.set_env("GDRIVE_ACCESS_TOKEN", Mock::TOKEN).refresh());
    mock.send("PATCH", "files/Diary", json!({"name": "Old", "parents": ["Archive"]}));
    mock.send("PATCH", "files/monday", json!({"parents": []}));
    mock.add("friday.txt", &["Diary"]);
    assert_eq!(whole(workspace.refresh())["documents"], 3);
    assert_eq!(agents_titles(&workspace), ["menu.txt"]);
    assert_unnamed(&workspace, "/gdrive/default/documents/menu", &["Archive"]);

    workspace.run(&["purge", "/gdrive/default/documents/monday", "--yes"]).expect_code(0);
    mock.send("PATCH", "files/monday", json!({"content": "edited"}));
    assert_eq!(whole(workspace.refresh())["documents"], 2);
    for file in files_below(&workspace.path(".autorag")) {
        assert!(!String::from_utf8_lossy(&std::fs::read(&file).unwrap()).contains("monday.txt"), "{}", file.display());
    }
}
