use std::process::Command;

use super::*;
use crate::support::{Backlot, send_json};

const FOLDER: &str = "application/vnd.google-apps.folder";

/// google-drive-mock, which has a change log and no export.
pub struct Mock {
    pub url: String,
    _daemon: Daemon,
}

impl Mock {
    pub const TOKEN: &str = "valid-token";

    pub fn start() -> Self {
        let port = free_port();
        let mut node = Command::new("node");
        node.current_dir(tool("drive-mock"));
        node.args(["-e", &format!("require('google-drive-mock').startServer({port}, '127.0.0.1')")]);
        Self { url: format!("http://127.0.0.1:{port}/drive/v3"), _daemon: Daemon::start(&mut node, port) }
    }

    fn workspace(&self) -> Workspace {
        let mut workspace = workspace(json!({"baseUrl": self.url}));
        workspace.set_env("GDRIVE_ACCESS_TOKEN", Self::TOKEN);
        workspace
    }

    pub fn send(&self, method: &str, path: &str, body: Value) {
        send_json(Self::TOKEN, method, &format!("{}/{path}", self.url), &body);
    }

    /// Adds a folder if the name has no dot, and else a text file. Its id is its name up to the dot.
    pub fn add(&self, name: &str, parents: &[&str]) {
        let (id, media_type) = name.split_once('.').map_or((name, FOLDER), |(id, _)| (id, "text/plain"));
        let content = format!("the text of {id}");
        let file = json!({"id": id, "name": name, "mimeType": media_type, "parents": parents, "content": content});
        self.send("POST", "files", file);
    }
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn the_change_log_is_followed() {
    let mock = Mock::start();
    mock.add("Work", &[]);
    mock.add("Plans", &["Work"]);
    for name in ["edited.txt", "trashed.txt", "deleted.txt"] {
        mock.add(name, &["Work"]);
    }
    mock.add("deep.txt", &["Plans"]);
    let mut workspace = mock.workspace();
    assert_eq!(counts(&whole(workspace.refresh()))[..3], [4, 0, 0]);
    let scopes = ["documents/deep", "files/My Drive/Work/Plans/deep.txt", "folders/Plans", "folders/Work"];
    assert_eq!(workspace.scopes("deep"), scopes);
    assert_eq!(counts(&whole(workspace.refresh()))[..3], [0, 0, 0]);

    mock.send("PATCH", "files/edited", json!({"content": "예산을 고쳤다"}));
    mock.send("PATCH", "files/trashed", json!({"trashed": true}));
    mock.send("DELETE", "files/deleted", json!({}));
    mock.add("new.txt", &[]);
    assert_eq!(counts(&whole(workspace.refresh()))[..3], [1, 1, 2]);
    assert_eq!(workspace.titles("예산"), ["edited.txt"]);

    mock.send("PATCH", "files/Plans", json!({"name": "Public", "parents": []}));
    whole(workspace.refresh());
    assert_eq!(workspace.scopes("deep"), ["documents/deep", "files/My Drive/Public/deep.txt", "folders/Plans"]);
    workspace.edit_config(|it| it["datasourceAccess"]["deniedScopes"] = json!(["/gdrive/default/files/My Drive/Work"]));
    assert_eq!(workspace.all_titles(), ["new.txt"]);

    workspace.assert_nowhere(Mock::TOKEN);
    assert_fails(workspace.set_env("GDRIVE_ACCESS_TOKEN", "revoked"), "datasource-auth-error", "auth login gdrive");
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn a_folder_id_takes_in_what_is_moved_below_it() {
    let mock = Mock::start();
    for (name, parents) in [("Work", &[][..]), ("Home", &[]), ("inside.txt", &["Work"]), ("outside.txt", &["Home"])] {
        mock.add(name, parents);
    }
    let workspace = mock.workspace();
    set(&workspace, "folderId", json!("Work"));
    whole(workspace.refresh());
    assert_eq!(workspace.all_titles(), ["inside.txt"]);
    mock.send("PATCH", "files/Home", json!({"parents": ["Work"]}));
    mock.send("PATCH", "files/inside", json!({"parents": []}));
    whole(workspace.refresh());
    assert_eq!(workspace.all_titles(), ["outside.txt"]);

    mock.send("PATCH", "files/Work", json!({"trashed": true}));
    assert_fails(&workspace, "datasource-unavailable", "connector.folderId");
}

/// backlot checks the signature of a service account's request. It has no change log, so each refresh lists.
#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn a_service_account_exports_what_its_subject_may_see() {
    let file = |subtype: &str, content: &str, author: &str| {
        json!({
            "source_type": "google_drive", "folder": "Team", "subtype": subtype, "title": format!("{author}'s {subtype}"),
            "content": content, "author_email": format!("{author}@example.com"), "visibility": "private",
            "created": "2026-03-02T10:00:00Z", "updated": "2026-03-03T10:00:00Z",
        })
    };
    let backlot = Backlot::with(&[
        file("document", "the gutter leaks", "ada"),
        file("spreadsheet", "item,cost\nladder,40", "ada"),
        file("presentation", "a roadmap", "ada"),
        file("document", "salaries", "bo"),
    ]);
    let oauth = json!({"keyFile": "key.json", "subject": "ada@example.com"});
    let workspace = workspace(json!({"baseUrl": backlot.url("/drive/v3"), "oauth": oauth}));
    let key = backlot.get("/_meta/credentials", Backlot::ADMIN_TOKEN)["service_account"].take();
    assert_eq!(key["token_uri"], backlot.url("/oauth2/token"));
    workspace.write("key.json", key.to_string());
    assert_eq!(workspace.json(&["auth", "status"])["logins"][0]["flow"], "service-account");
    assert_eq!(counts(&whole(workspace.refresh())), [3, 0, 0, 0]);
    for (word, title) in [("gutter", "document"), ("ladder", "spreadsheet"), ("roadmap", "presentation")] {
        assert_eq!(workspace.titles(&format!("{word} from:ada")), [format!("ada's {title}")]);
    }
    assert_eq!(workspace.hit("gutter")["createdAt"], "2026-03-02T10:00:00Z");
    assert_eq!(counts(&whole(workspace.refresh())), [0, 0, 0, 3]);
    workspace.assert_nowhere(&backlot.token_of("ada@example.com"));

    set(&workspace, "oauth", json!({"keyFile": "key.json", "subject": "nobody@example.com"}));
    assert_fails(&workspace, "datasource-auth-error", "connector.oauth");
}
