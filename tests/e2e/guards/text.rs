//! Text from a source stays text: at a terminal, in a browser, in a scope and in a label.

use std::process::Command;

use regex::Regex;
use serde_json::{Value, json};

use super::{Rig, message};
use crate::support::{Output, Serving, Workspace, guest, repository, tool};

/// It would set the title, clear the screen in 7 and in 8 bits, hide text, rub some out and turn the line round.
const ESCAPES: &str = "on\u{1b}]0;title\u{7}\u{1b}[2J\u{9b}2J\u{1b}[8m\u{8}\u{7f}\r\u{202e}off";

/// Asserts that the only control characters are line ends and the product's own styles, and answers with the text.
#[track_caller]
fn harmless(Output { stdout, stderr, .. }: Output, arguments: &[&str]) -> String {
    let styles = Regex::new("\u{1b}\\[(0|1|2|3[123])m").unwrap();
    let text = styles.replace_all(&(stdout + &stderr), "").into_owned();
    let is_harmful = |character: char| (character.is_control() && character != '\n') || character == '\u{202e}';
    assert!(!text.contains(is_harmful), "{arguments:?}: {text:?}");
    text
}

#[test]
fn no_command_passes_an_escape_on_to_the_terminal() {
    let mut rig = Rig::new();
    rig.misbehave("says", ESCAPES, json!({}));
    let workspace = &mut rig.workspace;
    // Without a terminal, every escape would be stripped on the way out.
    workspace.set_env("CLICOLOR_FORCE", "1");
    workspace.write(&format!("vault/{ESCAPES}/{ESCAPES}.md"), format!("loot {ESCAPES}"));
    workspace.write("inbox.mbox", message("=?utf-8?q?on=1B[2J=C2=9B2Joff?=", &format!("\nloot {ESCAPES}")));
    workspace.edit_config(|config| {
        config["datasources"]["mail-export"] = json!({"instanceId": ESCAPES, "connector": {"paths": ["inbox.mbox"]}});
        config["datasources"]["mail-export"]["tags"] = json!(["obsidian", ESCAPES]);
        config["profiles"][ESCAPES] = json!({"allowedTags": ["unruly"], "allowedScopes": ["/**", ESCAPES]});
        config[ESCAPES] = true.into();
    });
    workspace.refresh();
    let found = workspace.json(&["search", "loot"]);
    let hits = found["results"].as_array().unwrap();
    assert!(hits.len() == 3 && hits.iter().any(|hit| hit["title"] == ESCAPES), "JSON keeps the text: {hits:?}");
    assert!(workspace.run(&["search", "loot"]).stdout.contains("\u{1b}[1m"));

    let (component, session) = (guest("guest-unruly"), found["sessionId"].as_str().unwrap());
    let component = component.to_str().unwrap();
    let (url, target) = (format!("baseUrl={}", rig.server.url("")), format!("target={ESCAPES}"));
    let settings = ["--set", "path=granted", "--set", &url, "--set", "fault=says", "--set", &target];
    let (other_config, vault) = (format!("{ESCAPES}/config.json"), format!("vault/{ESCAPES}"));
    workspace.run(&["feedback", session, "--useful", "1,2,3"]).expect_code(0);
    let mut commands = vec![
        vec!["refresh", "--force"],
        vec!["watch", "--once"],
        vec!["health"],
        vec!["status", "--scopes"],
        vec!["search", "loot", "--explain"],
        vec!["search", "loot", "--method", "grep"],
        vec!["search", "loot", "--method", ESCAPES],
        vec!["context", "loot", "--force"],
        vec!["memory", "inspect"],
        vec!["access", "show", "--profile", ESCAPES],
        vec!["config", "check"],
        vec!["config", "schema"],
        vec!["index", "rebuild"],
        vec!["index", "reset"],
        vec!["token", "create", ESCAPES, "--profile", ESCAPES],
        vec!["token", "list"],
        vec!["auth", "login", ESCAPES],
        vec!["connector", "list"],
        vec!["connector", "inspect", component],
        [&["connector", "run", component, "--yes"][..], &settings].concat(),
        vec!["init", "--force", "--config", &other_config, &vault],
        [&["connector", "add", component, "--config", &other_config][..], &settings].concat(),
    ];
    for source in hits.iter().map(|hit| hit["source"].as_str().unwrap()) {
        commands.extend([vec!["get", source], vec!["access", "explain", source]]);
    }
    let mut silent = Vec::new();
    for command in &commands {
        let shown = [&[][..], &["--verbose"], &["--json"]].map(|flags| {
            let arguments = [flags, command].concat();
            harmless(workspace.run(&arguments), &arguments)
        });
        silent.extend((!shown[0].contains("2J")).then(|| command[..2].join(" ")));
    }
    assert_eq!(silent, ["config schema", "connector list"], "the others show the text");
}

#[test]
fn query_and_glob_syntax_in_a_scope_or_label_means_itself() {
    let names = [
        "*", "**", "a*", "ab", "a?", "[a-z]b", "{ab,ba}", "!ab", "-ab", "ab OR ba", "from:ab", "%61b", "a#b", "(?i).*",
    ];
    let workspace = Workspace::with(json!({"rss": {"connector": {}}}));
    let mut feeds = Vec::new();
    for (number, name) in names.iter().enumerate() {
        let item =
            json!({"id": "1", "title": number.to_string(), "content_text": format!("news {number}"), "tags": [name]});
        workspace.write(
            &format!("{number}.json"),
            json!({"version": "https://jsonfeed.org/version/1.1", "title": name, "items": [item]}).to_string(),
        );
        feeds.push(json!({"path": format!("{number}.json")}));
    }
    workspace.edit_config(|config| config["datasources"]["rss"]["connector"]["feeds"] = feeds.into());
    workspace.refresh();
    let titles = |arguments: &[&str]| {
        let results = workspace.json(&[&["search"], arguments].concat())["results"].take();
        Vec::from_iter(results.as_array().unwrap().iter().map(|hit| hit["title"].as_str().unwrap().to_owned()))
    };
    for (number, name) in names.iter().enumerate() {
        let (own, label) = ([number.to_string()], format!("label:\"{name}\""));
        let scope = workspace.hit(&label)["scopes"][0].as_str().unwrap().to_owned();
        workspace.edit_config(|config| {
            config["profiles"] = json!({
                "only": {"allowedTags": ["rss"], "allowedScopes": [scope]},
                "but": {"allowedTags": ["rss"], "allowedScopes": ["/**"], "deniedScopes": [scope]},
            });
        });
        assert_eq!(titles(&["news", "--scope", &scope]), own, "{scope}");
        assert_eq!(titles(&["news", "--profile", "only"]), own, "{scope}");
        for others in [titles(&["news", "--profile", "but"]), titles(&["news", &format!("-{label}")])] {
            assert!(others.len() == names.len() - 1 && !others.contains(&own[0]), "{name}: {others:?}");
        }
    }
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn markup_in_any_field_stays_text_in_chromium() {
    let markup = r#""'></b><img src=x onerror=alert(1)><svg onload=alert(2)><style>*{display:none}</style>"#;
    let rig = Rig::new();
    let workspace = &rig.workspace;
    workspace.edit_config(|config| {
        config["datasources"]["unruly"]["instanceId"] = markup.into();
        config[markup] = Value::Null;
    });
    rig.misbehave("says", markup, json!({}));
    let token = workspace.token(markup, None);
    let serving = Serving::start(workspace);
    serving.settle(&token);
    let mut node = Command::new("node");
    node.arg(repository("tests/clients/markup.mjs")).env("NODE_PATH", tool("web/node_modules"));
    let output = node.env("PAGE", &serving.url).env("OPERATOR", &token).env("MARKUP", markup).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&[output.stdout, output.stderr].concat()));
}
