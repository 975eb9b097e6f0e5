//! Nesting far beyond any stack, and entities that multiply, in each format that nests. All under a cap on memory.

use serde_json::{Value, json};

use super::{MEMORY_CAP_MB, Rig, message};
use crate::support::{Answer, Server, Workspace, codes};

const DEEP: usize = 100_000;

fn nested(open: &str, core: &str, close: &str, levels: usize) -> String {
    format!("{}{core}{}", open.repeat(levels), close.repeat(levels))
}

/// Refreshes one skill under the cap. Its connector must not crash.
#[track_caller]
fn refresh(workspace: &mut Workspace) -> Value {
    workspace.run(&["config", "check"]).expect_code(0);
    let output = workspace.cap_memory(MEMORY_CAP_MB).run(&["refresh", "--json", "--verbose"]);
    assert!(
        !output.stdout.contains("crashed") && !output.stdout.contains("sandbox-violation"),
        "{:.3000}",
        format!("{output:?}")
    );
    output.json()["datasources"][0].take()
}

#[test]
fn a_config_nests_64_levels() {
    let mut workspace = Workspace::empty();
    workspace.cap_memory(MEMORY_CAP_MB);
    for (levels, code, advice) in [(64, 0, ""), (65, 2, "over 64 levels deep"), (DEEP, 2, "nesting depth")] {
        for (open, close) in [("[", "]"), (r#"{"a":"#, "}")] {
            workspace.write("config.json", format!(r#"{{"parserOptions": {}}}"#, nested(open, "1", close, levels - 1)));
            let stderr = workspace.run(&["config", "check"]).expect_code(code).stderr;
            assert!(stderr.contains(advice) && stderr.len() < 300, "{stderr}");
        }
    }
}

#[test]
fn metadata_nests_64_levels() {
    let rig = Rig::new();
    let verdict = rig.misbehave("nests", "65", json!({}));
    assert_eq!((codes(&verdict.receipt), &verdict.receipt["skipped"]), (vec!["datasource-index-failed"], &json!(1)));
    assert!(verdict.output.stderr.contains("over 64 levels deep"));
    rig.misbehave("nests", "64", json!({}));
    assert!(rig.workspace.hit("loot")["metadata"]["nested"].is_array());
}

#[test]
fn a_services_answer_that_nests_without_end_fails_its_refresh_cleanly() {
    let server = Server::start(|_| {
        let deep = nested("[", "", "]", DEEP);
        Answer::new(200, format!(r#"{{"ok": true, "id": {deep}, "results": {deep}, "channels": {deep}}}"#))
    });
    for (skill, mut connector) in [
        ("slack", json!({})),
        ("notion", json!({})),
        ("github", json!({"repos": ["acme/app"]})),
        ("discord", json!({"guildId": "9"})),
    ] {
        (connector["baseUrl"], connector["tokenEnv"]) = (server.url("").into(), "TOKEN".into());
        let mut workspace = Workspace::with(json!({skill: {"connector": connector}}));
        let receipt = refresh(workspace.set_env("TOKEN", "a-token-of-some-length"));
        assert_eq!((codes(&receipt)[0], &receipt["complete"]), ("datasource-index-failed", &json!(false)), "{skill}");
    }
}

#[test]
fn the_words_of_a_deeply_nested_mail_are_found() {
    let connector = json!({"paths": ["inbox.mbox"], "includeAttachments": false});
    let mut workspace = Workspace::with(json!({"mail-export": {"connector": connector}}));
    let level = |at| format!("Content-Type: multipart/mixed; boundary=b{at}x\n\n--b{at}x\n");
    let messages = [
        message("Parts", &format!("{}\nalder", (0..5000).map(level).collect::<String>())),
        message("Forwards", &nested("Content-Type: message/rfc822\n\n", "\nbirch", "", 5000)),
        message(
            "Markup",
            &format!("Content-Type: text/html\n\n{}", nested("<div><blockquote><ul><li>", "cedar", "", 25_000)),
        ),
        message("Comments", &format!("To: {}\n\ndogwood", nested("(", "a@example.org", ")", DEEP))),
    ];
    workspace.write("inbox.mbox", messages.concat());
    assert_eq!(refresh(&mut workspace)["complete"], true);
    let found = ["alder", "birch", "cedar", "dogwood"].map(|word| workspace.titles(word));
    assert_eq!(found, [["Parts"], ["Forwards"], ["Markup"], ["Comments"]]);
}

#[test]
fn a_feed_nests_and_multiplies_in_vain() {
    let connector = json!({"feeds": [{"path": "deep.xml"}, {"path": "laughs.xml"}, {"path": "deep.json"}]});
    let mut workspace = Workspace::with(json!({"rss": {"connector": connector}}));
    let item = |title: &str, rest: &str| format!("<item><title>{title}</title>{rest}</item>");
    let deep = [item("Deep", &nested("<a>", "", "</a>", DEEP)), item("After", "")].concat();
    workspace.write("deep.xml", format!("<rss><channel>{deep}</channel></rss>"));
    workspace.write("private.txt", "diary");
    let entities: String =
        (1..30).map(|at| format!("<!ENTITY e{at} \"{}\">", format!("&e{};", at - 1).repeat(10))).collect();
    let laughs = item("Laughs", "<description>&e29; &file;</description>");
    let doctype = format!("<!DOCTYPE rss [<!ENTITY e0 \"ha\"><!ENTITY file SYSTEM \"private.txt\">{entities}]>");
    workspace.write("laughs.xml", format!("{doctype}<rss><channel>{laughs}</channel></rss>"));
    workspace.write("deep.json", format!(r#"{{"items": {}}}"#, nested("[", "", "]", DEEP)));

    let receipt = refresh(&mut workspace);
    assert!(receipt["diagnostics"].to_string().contains("feeds[2] failed"), "{receipt:#}");
    assert_eq!(workspace.all_titles(), ["After", "Deep", "Laughs"]);
    assert_eq!(workspace.hit("Laughs")["content"], "&e29; &file;");
}

#[test]
fn the_words_of_a_note_with_endless_front_matter_or_markdown_are_found() {
    let mut workspace = Workspace::with(json!({"obsidian": {"connector": {"vaultPath": "vault"}}}));
    let aliases: String =
        (1..30).map(|at| format!("a{at}: &a{at} [{}]\n", format!("*a{}, ", at - 1).repeat(9))).collect();
    let notes = [
        ("Aliases", format!("---\na0: &a0 ha\n{aliases}---\nwalnut")),
        ("Block", format!("---\na:\n{}x\n---\nwalnut", "- ".repeat(DEEP))),
        ("Flow", format!("---\na: {}\n---\nwalnut", nested("[", "", "]", DEEP))),
        ("Links", nested("![[", " walnut ", "]](a)", DEEP / 10)),
        ("Quotes", nested("> ", "walnut", "", DEEP)),
    ];
    notes.iter().for_each(|(name, text)| workspace.write(&format!("vault/{name}.md"), text));
    workspace.write("vault/Board.canvas", format!(r#"{{"nodes": {}}}"#, nested("[", "", "]", DEEP)));
    assert_eq!(refresh(&mut workspace)["skipped"], 1);
    let mut found = workspace.titles("walnut");
    found.sort();
    assert_eq!(found, notes.map(|(name, _)| name));
}
