//! Ignore files, and Obsidian's excluded files.

use serde_json::{Value, json};

use super::{found, mbox, refresh_all};
use crate::support::Workspace;

/// The paths below `d` of the documents that are found.
fn paths(workspace: &Workspace) -> Vec<String> {
    let path = |hit: &Value| hit["metadata"]["path"].as_str().unwrap().rsplit("/d/").next().unwrap().to_owned();
    let mut paths: Vec<String> = workspace.search("roof").iter().map(path).collect();
    paths.sort();
    paths
}

fn write_all(workspace: &Workspace, paths: &[&str]) {
    paths.iter().for_each(|path| workspace.write(path, format!("roof {path}")));
}

#[test]
fn a_code_folder_is_no_vault_and_keeps_out_what_it_ignores() {
    for ignore_file in [".gitignore", ".autoragignore"] {
        let workspace = Workspace::empty();
        write_all(&workspace, &["app/README.md", "app/local.yml"]);
        workspace.write(&format!("app/{ignore_file}"), "local.yml\n");
        workspace.json(&["init", "app"]);
        assert_eq!(refresh_all(&workspace)[0]["skipped"], 1);
        assert_eq!(found(&workspace, &[]), ["files/default README.md"]);
    }
}

#[test]
fn ignore_files_follow_git_through_either_connector() {
    for (skill, mut connector) in [("files", json!({"paths": ["d"]})), ("obsidian", json!({"vaultPath": "d"}))] {
        let workspace = Workspace::with(json!({skill: {"connector": connector}}));
        let hangul = "\u{1112}\u{1161}\u{11AB}.txt";
        workspace
            .write("d/.gitignore", format!("\u{feff}*.log\r\n/top.txt\r\nbuild/\r\n[z-a]\r\n# comment\r\n{hangul}"));
        workspace.write("d/.autoragignore", "!wanted.log\nprivate.txt");
        workspace.write("d/sub/.ignore", "!keep.log\n/own.txt\n!private.txt");
        write_all(&workspace, &["d/a.log", "d/build/x.txt", "d/sub/b.log", "d/sub/own.txt", "d/top.txt", "d/한.txt"]);
        write_all(&workspace, &["d/own.txt", "d/sub/build", "d/sub/keep.log", "d/sub/top.txt", "d/wanted.log"]);
        write_all(&workspace, &["d/sub/private.txt"]);
        assert_eq!(refresh_all(&workspace)[0]["skipped"], 7);
        assert_eq!(paths(&workspace), ["own.txt", "sub/build", "sub/keep.log", "sub/top.txt", "wanted.log"]);
        connector["useIgnoreFiles"] = false.into();
        workspace.set_datasources(json!({skill: {"connector": connector}}));
        assert_eq!(refresh_all(&workspace)[0]["added"], 7);
    }
}

#[test]
fn the_ignore_files_above_a_path_and_gits_other_ones_count() {
    let workspace = Workspace::with(json!({"files": {"connector": {"paths": ["repo/d", "repo/built/d"]}}}));
    workspace.write(".autoragignore", "above.txt\nd/");
    workspace.write(".gitignore", "outside.txt");
    workspace.write(".config/git/ignore", "global.txt");
    workspace.write("repo/.git/info/exclude", "info.txt");
    workspace.write("repo/.gitignore", "d/top.txt\nbuilt\nbuilt/**");
    write_all(&workspace, &["repo/d/above.txt", "repo/d/global.txt", "repo/d/info.txt", "repo/d/top.txt"]);
    write_all(&workspace, &["repo/d/outside.txt", "repo/built/d/named.txt"]);
    refresh_all(&workspace);
    assert_eq!(paths(&workspace), ["named.txt", "outside.txt"]);
}

#[test]
fn a_vault_honours_its_own_exclusions_and_not_gits() {
    let workspace = Workspace::with(json!({"obsidian": {"connector": {"vaultPath": "d"}}}));
    let filters = json!({"userIgnoreFilters": ["private/", r"/(?<!keep)\.draft\.md$/", "/(/", ""]});
    workspace.write("d/.obsidian/app.json", filters.to_string());
    workspace.write("d/.gitignore", "unpushed.md");
    workspace.write("d/.autoragignore", "diary.md");
    write_all(&workspace, &["d/Private/a.md", "d/a.draft.md", "d/diary.md"]);
    write_all(&workspace, &["d/Work/Private/b.md", "d/keep.draft.md", "d/unpushed.md"]);
    assert_eq!(refresh_all(&workspace)[0]["skipped"], 3);
    assert_eq!(paths(&workspace), ["Work/Private/b.md", "keep.draft.md", "unpushed.md"]);

    workspace.write("d/.obsidian/app.json", "{\"userIgnoreFilters\": [");
    assert!(workspace.failing_refresh()["diagnostics"].to_string().contains("app.json"));
    assert_eq!(paths(&workspace).len(), 3);
}

#[test]
#[cfg(unix)]
fn a_vault_whose_settings_are_linked_from_elsewhere_is_indexed_and_says_so() {
    let workspace = Workspace::with(json!({"obsidian": {"connector": {"vaultPath": "d"}}}));
    write_all(&workspace, &["d/plan.md"]);
    workspace.write("shared/app.json", "{}");
    std::os::unix::fs::symlink("../shared", workspace.path("d/.obsidian")).unwrap();
    let receipt = workspace.refresh();
    assert!(receipt["added"] == 1 && receipt["diagnostics"].to_string().contains("useExcludedFiles"), "{receipt:#}");
}

#[test]
fn a_new_rule_takes_most_or_all_of_a_source_away_at_once() {
    let workspace = Workspace::with(json!({
        "obsidian": {"connector": {"vaultPath": "d"}},
        "mail-export": {"connector": {"paths": ["Mail"]}},
    }));
    (0..120).for_each(|number| write_all(&workspace, &[&format!("d/Diary/{number}.md")]));
    workspace.write("Mail/HR.mbox", mbox((0..30).map(|number| format!("Warning {number}"))));
    workspace.write("Mail/Inbox.mbox", mbox(["Quote"]));
    refresh_all(&workspace);
    workspace.write(".autoragignore", "Diary\nHR.mbox");
    refresh_all(&workspace);
    assert_eq!(found(&workspace, &[]), ["mail-export/default Quote"]);
}
