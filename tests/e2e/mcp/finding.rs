//! The tools that go through documents without the index, and `search --method grep`.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{each, pages, source_of, vault};
use crate::support::{Agent, Workspace, codes};

fn house() -> Workspace {
    let code = "---\ncreated: 2026-02-01\n---\n# Setup\n\n```python\n# Roof\nclass Pump:\n    def start(self):\n        \
                return 'ERR-17'\n\ndef start():\n    pass\n```\n\n## 2. The *roof* drain\nText.\n\n# Other\n";
    vault([
        ("House/Roof plan", "---\ncreated: 2026-03-01\n---\nfirst\r\nCode err-4021 costs $4 (net).\r\nlast"),
        ("House/Tools/Éclair [v2]", code),
        ("Garden", "---\ncreated: 2025-01-01\n---\nNo code here."),
    ])
}

#[test]
fn grep_finds_literals_and_expressions_newest_first() {
    let workspace = house();
    let mut agent = Agent::start(&workspace, &[]);
    for (arguments, titles) in [
        (json!({"pattern": "ERR-"}), json!(["Roof plan", "Éclair [v2]"])),
        (json!({"pattern": "ERR-", "caseSensitive": true}), json!(["Éclair [v2]"])),
        (json!({"pattern": "$4 (net"}), json!(["Roof plan"])),
        (json!({"pattern": r"err-\d{4}"}), json!([])),
        (json!({"pattern": r"err-\d{4}", "regex": true}), json!(["Roof plan"])),
        (json!({"pattern": "ERR-", "scope": "/obsidian/*/folders/House/Tools"}), json!(["Éclair [v2]"])),
        (json!({"pattern": "code", "before": "2026"}), json!(["Garden"])),
    ] {
        assert_eq!(each(&agent.call("grep", arguments.clone())["documents"], "title"), titles, "{arguments}");
    }
    let (text, _) = agent.both("grep", json!({"pattern": "4021", "context": 5}));
    assert!(text.contains("\n1- first\n2: Code err-4021 costs $4 (net).\n3- last\n"), "{text}");
    for (pattern, reason) in [("(", "unclosed group"), ("(a*){999}{999}", "cost too much"), ("", "from 1 to")] {
        assert!(agent.failure("grep", json!({"pattern": pattern, "regex": true})).contains(reason), "{pattern}");
    }
}

#[test]
fn grep_is_a_method_of_search_but_not_of_its_default() {
    let workspace = house();
    let grep = |query| workspace.json(&["search", "--method", "grep", query]);
    let found = grep(r"rr-\d+");
    assert_eq!(each(&found["results"], "title"), json!(["Roof plan", "Éclair [v2]"]));
    assert_eq!(found["results"][0]["passage"], "Code err-4021 costs $4 (net).");
    assert_eq!(found["results"][0]["highlights"], json!([[6, 13]]));
    assert_eq!(each(&grep("$4 (net)")["results"], "title"), json!(["Roof plan"]));
    let unclosed = grep("4 (ne");
    assert_eq!((each(&unclosed["results"], "title"), codes(&unclosed)), (json!(["Roof plan"]), vec!["query-warning"]));
    assert_eq!((grep("ost")["results"].as_array().unwrap().len(), workspace.search("ost").len()), (1, 0));
}

#[test]
fn cursors_give_everything_once_even_across_a_refresh() {
    let names: Vec<String> = (0..700).map(|number| format!("{}/n{number}", number % 250)).collect();
    let note = |number: usize| format!("---\ncreated: 2026-01-0{}\n---\nline {number}\n", 1 + number % 2);
    let notes: Vec<String> = (0..700).map(note).collect();
    let many = "# Same\n".repeat(250);
    let all = names.iter().zip(&notes).map(|(name, note)| (name.as_str(), note.as_str()));
    let workspace = vault(all.chain([("Many", many.as_str())]));
    let mut agent = Agent::start(&workspace, &[]);

    let mut arguments = json!({"pattern": r"^line \d*7$", "regex": true, "limit": 30});
    let mut found = vec![agent.call("grep", arguments.clone())];
    // This moves documents within the store, and leaves their old versions behind as deleted.
    for number in (0..700).step_by(3) {
        workspace.write(&format!("vault/{}.md", names[number]), note(number) + "edited");
    }
    workspace.refresh();
    arguments["cursor"] = found[0]["nextCursor"].clone();
    found.extend(pages(&mut agent, "grep", arguments));
    let titles: Vec<&Value> =
        found.iter().flat_map(|page| page["documents"].as_array().unwrap()).map(|found| &found["title"]).collect();
    assert_eq!((titles.len(), titles.iter().map(ToString::to_string).collect::<BTreeSet<_>>().len()), (70, 70));

    let source = source_of(&mut agent, "Many");
    for (tool, mut arguments, line) in
        [("grep", json!({"pattern": "same"}), "line"), ("find_definition", json!({"name": "same"}), "startLine")]
    {
        let mut found = vec![agent.call(tool, arguments.clone())];
        (arguments["source"], arguments["cursor"]) = (source.clone(), found[0]["documents"][0]["nextCursor"].clone());
        found.extend(pages(&mut agent, tool, arguments));
        let matches = found.iter().flat_map(|page| page["documents"][0]["matches"].as_array().unwrap());
        assert!(matches.map(|found| found[line].as_u64().unwrap()).eq(1..=250), "{tool}");
    }

    let (text, listed) = agent.both("list_datasources", json!({}));
    assert_eq!(
        (&listed["datasources"][0]["documents"], &listed["datasources"][0]["totalScopes"]),
        (&json!(701), &json!(251))
    );
    assert!(text.contains("load_datasource_skill lists them all"), "{text}");
    let skill = pages(&mut agent, "load_datasource_skill", json!({"name": "obsidian/default"}));
    assert_eq!(skill.iter().map(|page| page["scopes"].as_array().unwrap().len()).collect::<Vec<_>>(), [200, 52]);
    assert!(skill[0]["description"].as_str().unwrap().contains("Obsidian vault"));
}

#[test]
fn documents_are_found_by_title_path_scope_and_date() {
    let workspace = house();
    let mut agent = Agent::start(&workspace, &[]);
    for (arguments, titles) in [
        (json!({}), json!(["Roof plan", "Éclair [v2]", "Garden"])),
        (json!({"title": "PLAN roo"}), json!(["Roof plan"])),
        (json!({"title": "e\u{301}clair"}), json!(["Éclair [v2]"])),
        (json!({"path": "house/*.md"}), json!(["Roof plan"])),
        (json!({"path": "House/"}), json!(["Roof plan", "Éclair [v2]"])),
        (json!({"path": "éclair [v2].md"}), json!(["Éclair [v2]"])),
        (json!({"path": "/obsidian/**/{Garden,Shed}"}), json!(["Garden"])),
        (json!({"scope": "/obsidian/default/folders/House", "before": "2026-02-15"}), json!(["Éclair [v2]"])),
        (json!({"after": "2026-03-01", "title": null, "path": ""}), json!(["Roof plan"])),
    ] {
        assert_eq!(each(&agent.call("find_documents", arguments.clone())["documents"], "title"), titles, "{arguments}");
    }
}

#[test]
fn definitions_come_with_their_extent() {
    let workspace = house();
    let mut agent = Agent::start(&workspace, &[]);
    for (arguments, expected) in [
        (json!({"name": "Roof"}), json!([["2. The *roof* drain"], [13], [14]])),
        (json!({"name": "setup"}), json!([["Setup"], [1], [14]])),
        (json!({"name": "Pump", "kind": "class"}), json!([["Pump"], [5], [7]])),
        (json!({"name": "start()"}), json!([["Pump.start", "start"], [6, 9], [7, 10]])),
        (json!({"name": "Pump.start"}), json!([["Pump.start"], [6], [7]])),
    ] {
        let found = agent.call("find_definition", arguments.clone())["documents"][0]["matches"].take();
        assert_eq!(json!(["name", "startLine", "endLine"].map(|field| each(&found, field))), expected, "{arguments}");
    }
    for absent in [json!({"name": "Pump", "kind": "heading"}), json!({"name": "star"})] {
        assert_eq!(agent.both("find_definition", absent).0, "No document matches.");
    }
}
