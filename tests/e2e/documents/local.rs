//! The `files` skill and `searchPaths`.

use std::fs;

use serde_json::{Value, json};

use super::{locations, refresh_counting, samples::*, unread, with_docs};
use crate::support::{Workspace, codes, counts};

#[test]
fn a_hit_names_its_file_and_page_also_after_a_rebuild() {
    let workspace = with_docs();
    let mut pages = vec!["nothing much"; 13];
    pages[11] = "The gutters overflow";
    workspace.write("docs/2026/report.pdf", pdf(&pages));
    workspace.write("docs/scan-7.pdf", pdf_with(&["Rent is due monthly"], "/Info<</Title(Harbour lease)>>"));
    assert_eq!(counts(&workspace.refresh()), [2, 0, 0, 0]);

    let hit = workspace.search("gutters").remove(0);
    assert_eq!(hit["location"], json!({"file": "report.pdf", "page": 12, "label": "report.pdf, page 12"}));
    assert_eq!((&hit["title"], &hit["scopes"]), (&json!("report.pdf"), &json!(["/files/default/folders/docs/2026"])));
    assert_eq!(hit["content"].as_str().unwrap().trim(), "The gutters overflow");
    assert!(workspace.run(&["search", "gutters"]).stdout.contains("report.pdf, page 12"));
    for query in ["rent", "scan-7.pdf", "harbour label:pdf"] {
        assert_eq!(workspace.titles(query)[0], "Harbour lease", "{query}");
    }
    workspace.run(&["index", "rebuild"]).expect_code(0);
    assert_eq!(locations(&workspace, "gutters"), ["report.pdf, page 12"]);
}

#[test]
fn the_content_decides_when_the_name_lies() {
    let workspace = with_docs();
    let utf16: Vec<u8> = "\u{FEFF}walnut in wide letters".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let files = [
        ("a.jpg", pdf(&["walnut"])),
        ("b.pdf", docx("walnut")),
        ("c", docx("walnut tree")),
        ("d.docx", b"<html><body><p>wal<b>nut</b></p>".to_vec()),
        ("e.dat", utf16),
        ("f.txt", pdf(&["", "walnut"])),
    ];
    files.iter().for_each(|(name, bytes)| workspace.write(&format!("docs/{name}"), bytes));
    assert_eq!(unread(&workspace.refresh()), [""; 0]);
    assert_eq!(locations(&workspace, "walnut"), ["a.jpg, page 1", "b.pdf", "c", "d.docx", "e.dat", "f.txt, page 2"]);
}

#[test]
fn identical_bytes_are_extracted_once_across_copies_moves_and_refreshes() {
    let workspace = with_docs();
    for name in ["a.pdf", "copy of a.pdf", "old/a"] {
        workspace.write(&format!("docs/{name}"), pdf(&["first", "walnut"]));
    }
    let (receipt, runs) = refresh_counting(&workspace, &[]);
    assert_eq!((counts(&receipt), runs), ([3, 0, 0, 0], 1));

    fs::remove_file(workspace.path("docs/copy of a.pdf")).unwrap();
    fs::rename(workspace.path("docs/a.pdf"), workspace.path("docs/b.pdf")).unwrap();
    let (receipt, runs) = refresh_counting(&workspace, &[]);
    assert_eq!((counts(&receipt), runs), ([1, 0, 2, 1], 0));
    assert_eq!(locations(&workspace, "walnut"), ["a, page 2", "b.pdf, page 2"]);

    workspace.write("docs/b.pdf", pdf(&["chestnut"]));
    let (receipt, runs) = refresh_counting(&workspace, &[]);
    assert_eq!((counts(&receipt), runs), ([0, 1, 0, 1], 1));
    assert_eq!(locations(&workspace, "chestnut"), ["b.pdf, page 1"]);
}

#[test]
fn an_extractor_is_compiled_only_when_a_file_needs_it() {
    let mut workspace = with_docs();
    let cache = workspace.path("cache");
    workspace.set_env("AUTORAG_CACHE", &cache).write("docs/photo.png", PNG);
    let compiled = || {
        let folders = fs::read_dir(cache.join("compiled/modules")).unwrap();
        let files = folders.flat_map(|folder| fs::read_dir(folder.unwrap().path()).unwrap());
        files.filter(|file| file.as_ref().unwrap().path().extension().is_none()).count()
    };
    workspace.refresh();
    assert_eq!(compiled(), 1);
    workspace.write("docs/a.txt", "words");
    workspace.refresh();
    assert_eq!(compiled(), 2);
}

#[cfg(unix)]
#[test]
fn hidden_ignored_excluded_and_linked_files_are_left_out() {
    let (workspace, outside) = (Workspace::empty(), Workspace::empty());
    workspace.set_datasources(json!({"files": {"connector": {"paths": ["."], "exclude": ["drafts"]}}}));
    outside.write("private/a.txt", "walnut");
    workspace.write(".gitignore", "*.log\n");
    for name in ["kept.txt", ".hidden.txt", ".git/a.txt", "~$open.txt", "sub/run.log", "sub/Drafts/a.txt"] {
        workspace.write(name, "walnut");
    }
    for (target, link) in
        [(outside.path("private"), "far"), (outside.path("private/a.txt"), "b.txt"), (".".into(), "loop")]
    {
        std::os::unix::fs::symlink(target, workspace.path(link)).unwrap();
    }
    workspace.refresh();
    let receipt = workspace.refresh();
    assert_eq!((counts(&receipt), &receipt["skipped"], &receipt["complete"]), ([0, 0, 0, 1], &json!(5), &json!(true)));
    assert_eq!(workspace.titles("walnut"), ["kept.txt"]);
}

#[test]
fn search_paths_are_granted_to_the_default_caller_and_nothing_else_is() {
    let workspace = Workspace::empty();
    for name in ["open/a.txt", "100% *too*/b.txt", "open/private/c.txt", "closed/d.txt", "vault/e.md"] {
        workspace.write(name, "walnut");
    }
    workspace.set_config(&json!({
        "searchPaths": ["open", "100% *too*"],
        "datasources": {"files": {"connector": {"paths": ["closed"]}}, "obsidian": {"connector": {"vaultPath": "vault"}}},
        "datasourceAccess": {"allowedTags": ["notes"], "allowedScopes": ["/**"], "deniedScopes": ["/files/**/private/**"]},
        "profiles": {"agent": {}, "trusted": {"allowedTags": ["files"], "allowedScopes": ["/files/default/folders/open"]}},
    }));
    assert_eq!(codes(&workspace.json(&["refresh"])), [""; 0]);
    let seen = |flags: &[&str]| {
        let answer = workspace.json(&[&["search", "walnut"], flags].concat());
        let mut titles: Vec<Value> =
            answer["results"].as_array().unwrap().iter().map(|hit| hit["title"].clone()).collect();
        titles.sort_by_key(Value::to_string);
        titles
    };
    assert_eq!(seen(&[]), ["a.txt", "b.txt", "e"]);
    assert_eq!(seen(&["--profile", "agent"]), [""; 0]);
    assert_eq!(seen(&["--profile", "trusted"]), ["a.txt"]);
    let explained = workspace.json(&["access", "explain", "/files/default/folders/open"]);
    assert_eq!((&explained["verdict"], &explained["visibleDocuments"]), (&json!("listed"), &json!(1)));

    workspace.edit_config(|config| config["searchPaths"] = json!(["open"]));
    assert_eq!(seen(&[]), ["a.txt", "e"], "taking a path out needs no refresh");
    workspace.edit_config(|config| config["datasources"]["files"]["connector"]["paths"] = json!(["closed/open"]));
    assert!(workspace.run(&["search", "walnut"]).expect_code(2).stderr.contains("searchPaths[0]"));
}

#[test]
fn local_documents_rank_among_the_others_and_a_missing_path_loses_nothing() {
    let workspace = Workspace::empty();
    workspace.write("docs/best.pdf", pdf(&["walnut walnut harvest"]));
    workspace.write("docs/worst.txt", format!("walnut {}", "and so on ".repeat(60)));
    workspace.write("vault/middle.md", "one walnut among other words");
    workspace.set_config(&json!({
        "searchPaths": ["docs"],
        "datasources": {"obsidian": {"connector": {"vaultPath": "vault"}}},
        "datasourceAccess": {"allowedTags": ["notes"], "allowedScopes": ["/obsidian"]},
    }));
    workspace.refresh();
    assert_eq!(workspace.titles("walnut harvest"), ["best.pdf", "middle", "worst.txt"]);
    fs::rename(workspace.path("docs"), workspace.path("unmounted")).unwrap();
    assert!(workspace.run(&["refresh"]).expect_code(1).stderr.contains("mount its volume"));
    assert_eq!(workspace.titles("walnut").len(), 3);
}

#[test]
fn init_takes_a_plain_folder_for_local_documents() {
    let workspace = Workspace::empty();
    for name in ["Papers/README.md", "code/main.rs", "Notes/a.md", "Vault/.obsidian/workspace.json"] {
        workspace.write(name, "walnut");
    }
    for name in ["Papers/2026/a.pdf", "Vault/b.pdf", "c.pdf"] {
        workspace.write(name, pdf(&["walnut"]));
    }
    let done = workspace.json(&["init", "Papers", "code", "c.pdf", "Notes", "Vault"]);
    let skills: Vec<&Value> = done["sources"].as_array().unwrap().iter().map(|source| &source["skill"]).collect();
    assert_eq!(skills, ["files", "files", "files", "obsidian", "obsidian"]);
    workspace.edit_config(|config| config["minSync"] = json!(false));
    workspace.refresh();
    assert_eq!(workspace.search("walnut").len(), 6);
}
