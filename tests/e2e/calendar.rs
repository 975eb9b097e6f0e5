//! The `calendar` connector, with files, a published address and a real Radicale.

use std::process::Command;

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};

use crate::support::{Answer, Daemon, Server, Workspace, assert_fails, counts, free_port, send, whole};

fn calendar(events: &[(&str, &str)]) -> String {
    let event = |(title, lines): &(&str, &str)| {
        format!("BEGIN:VEVENT\nUID:{title}\nDTSTAMP:20260301T080000Z\nSUMMARY:{title}\n{lines}\nEND:VEVENT\n")
    };
    format!("BEGIN:VCALENDAR\nVERSION:2.0\nPRODID:test\n{}END:VCALENDAR\n", String::from_iter(events.iter().map(event)))
}

const ONCE: &str = "DTSTART:20200310T080000Z";
const WEEKLY: &str = "DTSTART;TZID=Europe/Berlin:20200317T190000\nRRULE:FREQ=WEEKLY;COUNT=30\n\
    EXDATE;TZID=Europe/Berlin:20200324T190000\nORGANIZER;CN=Ava Lind:mailto:ava@example.org\n\
    ATTENDEE;CN=Ben Okafor:mailto:ben@example.org";

fn datasources(workspace: &Workspace) -> Value {
    serde_json::from_str::<Value>(&workspace.read("config.json")).unwrap()["datasources"].take()
}

#[test]
fn a_file_is_added_as_a_calendar_and_then_left_out_of_its_folder() {
    let workspace = Workspace::empty();
    workspace.write("Documents/plan.txt", "The plan.");
    workspace.write("Documents/home.ics", calendar(&[("Roof", ONCE), ("Choir", WEEKLY)]));
    workspace.json(&["add", "Documents"]);
    workspace.refresh();
    assert_eq!(workspace.hit("roof")["skill"], "files");
    workspace.json(&["add", "Documents/home.ics"]);
    workspace.refresh();
    assert_eq!(workspace.hit("roof")["skill"], "calendar");

    assert!(workspace.search("choir after:2020-03-23 before:2020-03-27").is_empty());
    let hit = workspace.hit("choir from:ava with:okafor after:2020-03-30 before:2020-04-03");
    assert!(hit.to_string().contains("2020-03-31T17:00:00"), "{hit:#}");

    // The series is most of the source, and its end is still no accident.
    workspace.write("Documents/home.ics", calendar(&[("Roof", ONCE)]));
    workspace.refresh();
    assert!(workspace.search("choir").is_empty());
}

#[test]
fn add_knows_a_folder_of_calendars_and_their_links() {
    for (argument, url) in [
        ("webcal://town.example/events", Some("https://town.example/events")),
        ("https://town.example/a,b/basic.ics?key=1", Some("https://town.example/a,b/basic.ics?key=1")),
        ("Export", None),
    ] {
        let workspace = Workspace::empty();
        workspace.write("Export/Work/a.ics", calendar(&[("Roof", ONCE)]));
        workspace.json(&["add", "--no-check", argument]);
        let settings = &datasources(&workspace)["calendar"]["connector"];
        assert!(settings.is_object() && settings["urls"][0].as_str() == url, "{argument}: {settings}");
    }
}

#[test]
fn a_published_calendar_is_downloaded_once() {
    let server = Server::start(|request| match request.header("if-none-match") {
        Some("\"1\"") => Answer::new(304, ""),
        _ => Answer::new(200, calendar(&[("Roof", ONCE)])).header("etag", "\"1\""),
    });
    let workspace = Workspace::with(json!({"calendar": {"connector": {"urls": [server.url("/private-k3y/a.ics")]}}}));
    assert_eq!(counts(&whole(workspace.refresh()))[0], 1);
    server.take_requests();
    whole(workspace.refresh());
    assert!(matches!(&server.take_requests()[..], [only] if only.header("if-none-match").is_some()));
    assert!(!workspace.hit("roof").to_string().contains("private-k3y"));
}

struct Radicale {
    url: String,
    daemon: Daemon,
    _folder: Workspace,
}

impl Radicale {
    fn start() -> Self {
        let (folder, port) = (Workspace::empty(), free_port());
        folder.write("users", "mira:right-password\n");
        let mut command = Command::new("/usr/bin/radicale");
        command.args(["--config", "", "--server-hosts", &format!("127.0.0.1:{port}"), "--logging-level", "info"]);
        command.args(["--auth-type", "htpasswd", "--auth-htpasswd-encryption", "plain", "--auth-delay", "0"]);
        command.arg("--auth-htpasswd-filename").arg(folder.path("users"));
        command.arg("--storage-filesystem-folder").arg(folder.path("collections"));
        Self { url: format!("http://127.0.0.1:{port}"), daemon: Daemon::start(&mut command, port), _folder: folder }
    }

    #[track_caller]
    fn call(&self, method: &str, path: &str, body: &str) {
        let login = format!("Basic {}", STANDARD.encode("mira:right-password"));
        let reply = send(&self.url, method, path, &[("Authorization", &login)], body.as_bytes());
        assert!(reply.status < 300, "{method} {path}: {reply:?}");
    }

    fn rename(&self, path: &str, name: &str) {
        let update = format!("<set><prop><displayname>{name}</displayname></prop></set>");
        self.call("PROPPATCH", path, &format!("<propertyupdate xmlns='DAV:'>{update}</propertyupdate>"));
    }

    /// A refresh's `[added, updated, deleted]`, and its requests by the server's own log.
    fn refresh(&mut self, workspace: &Workspace) -> ([u64; 3], usize) {
        let before = self.daemon.output().matches(" request for ").count();
        let [added, updated, deleted, _] = counts(&whole(workspace.refresh()));
        ([added, updated, deleted], self.daemon.output().matches(" request for ").count() - before)
    }
}

#[test]
#[ignore = "needs Radicale"]
fn radicale_is_followed_through_its_changes() {
    let mut server = Radicale::start();
    server.call("MKCALENDAR", "/mira/home/", "");
    server.call("PUT", "/mira/home/choir.ics", &calendar(&[("Choir", WEEKLY)]));
    server.call("PUT", "/mira/home/r%C3%B6of%20&@.ics", &calendar(&[("Roof", ONCE)]));
    let titles = Vec::from_iter((0..101).map(|number| format!("Shift{number}")));
    server.call("PUT", "/mira/work/", &calendar(&Vec::from_iter(titles.iter().map(|title| (title.as_str(), ONCE)))));
    server.rename("/mira/home/", "Family");

    let mut workspace = Workspace::empty();
    let urls = format!("urls={}", server.url);
    let add = ["add", "caldav", "--set", &urls, "--set", "user=mira", "--set", "passwordEnv=PASSWORD"];
    let refused = workspace.set_env("PASSWORD", "wrong-password").run(&add).expect_code(1);
    assert!(refused.stderr.contains("refused the login"), "{refused:?}");
    workspace.set_env("PASSWORD", "right-password").json(&add);

    // Three requests find the calendars. Each that has changed is listed, and gives 100 objects to a request.
    assert_eq!(server.refresh(&workspace), ([131, 0, 0], 3 + 2 + 3));
    assert_eq!(server.refresh(&workspace), ([0, 0, 0], 3));
    workspace.hit("choir with:okafor after:2020-03-30 before:2020-04-03");
    assert_eq!(workspace.scopes("roof"), ["calendars/Family", "calendars/home"]);

    server.call("PUT", "/mira/home/dentist.ics", &calendar(&[("Dentist", ONCE)]));
    server.call("PUT", "/mira/home/r%C3%B6of%20&@.ics", &calendar(&[("Roof", &format!("{ONCE}\nLOCATION:Porch"))]));
    server.call("DELETE", "/mira/home/choir.ics", "");
    assert_eq!(server.refresh(&workspace), ([1, 1, 29], 3 + 2));
    assert_eq!(workspace.titles("porch"), ["Roof"]);

    server.rename("/mira/home/", "House");
    server.refresh(&workspace);
    assert_eq!(workspace.scopes("roof"), ["calendars/House", "calendars/home"]);

    assert_fails(workspace.set_env("PASSWORD", "wrong-password"), "datasource-auth-error", "refused the login");
    workspace.set_env("PASSWORD", "right-password");
    for (path, requests) in [("/mira/", 2), ("/mira/work/", 1)] {
        let connector = json!({"urls": [format!("{}{path}", server.url)], "user": "mira", "passwordEnv": "PASSWORD"});
        let mut other = Workspace::with(json!({"calendar": {"connector": connector}}));
        assert!(server.refresh(other.set_env("PASSWORD", "right-password")).0[0] >= 101);
        assert_eq!(server.refresh(&other), ([0, 0, 0], requests));
    }

    server.call("DELETE", "/mira/home/", "");
    assert_eq!(server.refresh(&workspace), ([0, 0, 2], 3 + 1));
    workspace.assert_nowhere("right-password");
}
