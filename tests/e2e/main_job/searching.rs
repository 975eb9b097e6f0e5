//! The forms of a query and of its answer.

use std::process::Command;

use serde_json::{Value, json};

use super::{message, vault};
use crate::support::{Workspace, copy_tree, repository};

fn quickstart() -> Workspace {
    let workspace = Workspace::empty();
    for folder in ["vault", "mail", "feeds"] {
        copy_tree(&repository("examples/quickstart").join(folder), &workspace.path(folder));
    }
    workspace.write("config.json", std::fs::read(repository("examples/quickstart/config.json")).unwrap());
    let receipt = workspace.json(&["refresh"]);
    assert_eq!(receipt["diagnostics"], json!([]));
    assert!(receipt["datasources"].as_array().unwrap().iter().all(|instance| instance["complete"] == true));
    workspace
}

#[test]
fn the_quickstart_answers_each_kind_of_query() {
    let workspace = quickstart();
    for (query, expected) in [
        (
            "\"roof inspection\" -tiles",
            &["Grants for insulation and solar panels", "Your roof inspection on 9 March"][..],
        ),
        ("flashing from:roofing", &["Quote 4821: tiles and chimney flashing"]),
        ("roof label:garden", &["Rain barrel"]),
        ("roof after:2026-03-19 before:2026-03-21", &["Storm damage: what we need from you"]),
        ("지붕을 점검", &["분기 계획"]),
        ("radiator) AND ^\"", &["Maintenance calendar"]),
    ] {
        let mut titles = workspace.titles(query);
        titles.sort();
        assert_eq!(titles, expected, "{query}");
    }
    let as_agent = workspace.json(&["search", "roof", "--profile", "agent"]).to_string();
    assert!(as_agent.contains("Rain barrel") && !as_agent.contains("Budget") && !as_agent.contains("mail-export"));

    let hit = &workspace.search("excess")[0];
    let keys = "number source scopes skill instanceId documentId title content score url authors createdAt metadata";
    assert!(keys.split(' ').all(|key| !hit[key].is_null()), "{hit}");
    assert_eq!(hit["createdAt"], "2026-03-20T11:05:00Z");

    workspace.write("queries.txt", "\u{FEFF}excess\r\n\r\nradiators\r\n");
    let lines = workspace.run(&["search", "--queries", "queries.txt"]).expect_code(0).stdout;
    let found = |line| serde_json::from_str::<Value>(line).unwrap()["results"].as_array().unwrap().len();
    assert_eq!(lines.lines().map(found).collect::<Vec<_>>(), [1, 0, 1]);
}

/// What a person sees of a command at a terminal, which util-linux's `script` provides.
fn at_a_terminal(workspace: &Workspace, arguments: &str) -> String {
    let binary = workspace.command();
    let line = format!("stty cols 120 rows 40; '{}' {arguments}", binary.get_program().display());
    let mut script = Command::new("script");
    script.args(["--quiet", "--return", "--command", &line, "/dev/null"]).current_dir(workspace.path(""));
    script.env_clear().envs(binary.get_envs().filter_map(|(name, value)| Some((name, value?)))).env("TERM", "xterm");
    let output = script.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn a_terminal_gets_a_bar_and_highlights_but_no_escape_from_a_mail() {
    let workspace = Workspace::with(json!({"mail-export": {"connector": {"paths": ["inbox.mbox"]}}}));
    workspace.write("inbox.mbox", message("Quote \u{1b}]0;owned\u{7}", "New tiles \u{1b}[2J today"));
    assert!(at_a_terminal(&workspace, "refresh").contains('─'));
    let shown = at_a_terminal(&workspace, "search tile");
    assert!(shown.contains("mtiles\u{1b}[0m") && shown.contains("2026-03-02"), "{shown:?}");
    assert!(!shown.contains("\u{1b}]") && !shown.contains("\u{1b}[2J"), "{shown:?}");
    assert!(!workspace.run(&["search", "tile"]).stdout.contains('\u{1b}'));
}

#[test]
fn a_search_needs_no_sandbox_and_no_lock() {
    let mut workspace = vault(&[("Roof.md", "tiles")]);
    workspace.refresh();
    let lock = std::fs::File::open(workspace.path(".autorag/datasources/obsidian/default/lock")).unwrap();
    lock.lock().unwrap();
    // Starting the sandbox would make this folder.
    let cache = workspace.path("cache");
    workspace.set_env("AUTORAG_CACHE", &cache);
    assert_eq!(workspace.titles("tiles"), ["Roof"]);
    workspace.json(&["status"]);
    assert!(!cache.exists());
}
