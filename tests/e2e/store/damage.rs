//! An embedded store whose files are not what was written.

use std::fs;

use super::*;
use crate::support::{copy_tree, files_below};

const HOME: &str = ".autorag/datasources/obsidian/home";

#[test]
fn damage_to_any_file_is_named_and_the_other_instances_answer() {
    let workspace = notes_and_mail();
    ["Note", "Other"].into_iter().for_each(|name| workspace.write(&format!("home/{name}.md"), "cut"));
    workspace.refresh();
    workspace.json(&["purge", "--yes", workspace.hit("hedge")["source"].as_str().unwrap()]);
    fs::remove_file(workspace.path("home/Other.md")).unwrap();
    workspace.refresh();
    workspace.json(&["export", "backup.jsonl"]);
    let (home, sound, stored) = (workspace.path(HOME), workspace.path("sound"), workspace.stored());
    copy_tree(&home, &sound);

    let mut kinds = std::collections::BTreeSet::new();
    let mut files = files_below(&home);
    files.retain(|file| {
        let name = file.file_name().unwrap().to_str().unwrap();
        let kind = if name.len() > 32 { name.rsplit('.').next().unwrap() } else { name };
        !name.starts_with('.') && !["lock", "status.json"].contains(&name) && kinds.insert(kind.to_owned())
    });
    assert!(files.len() >= 10, "{kinds:?}");
    type Harm = fn(Vec<u8>) -> Option<Vec<u8>>;
    let flip: Harm = |mut bytes| {
        let (start, end) = (bytes.len() / 8, bytes.len() / 3);
        bytes[start..=end].iter_mut().for_each(|byte| *byte ^= 0x55);
        Some(bytes)
    };
    let harms: [Harm; 3] = [flip, |bytes| Some(bytes[..bytes.len() / 2].to_vec()), |_| None];
    for (file, (number, harm)) in files.iter().flat_map(|file| harms.iter().enumerate().map(move |harm| (file, harm))) {
        // Without a list, nothing has been purged.
        if number == 2 && file.ends_with("purged") {
            continue;
        }
        println!("harm {number} to {}", file.display());
        harm(fs::read(file).unwrap()).map_or_else(|| fs::remove_file(file), |bytes| fs::write(file, bytes)).unwrap();
        let report = workspace.run(&["store", "verify", "--json"]).expect_code(1).json();
        let verdicts: Vec<_> = report["datasources"].as_array().unwrap().iter().map(|it| it["ok"] == true).collect();
        let name = file.file_name().unwrap().to_str().unwrap();
        assert!(verdicts == [false, true, true] && report["datasources"][0].to_string().contains(name), "{report}");

        let search = workspace.run(&["search", "--json", "cut zqxsecret \"a day\" -label:none"]);
        assert!(search.code <= 1 && !search.stderr.contains("panicked"), "{search:#?}");
        let search = workspace.run(&["search", "--json", "cut zqxsecret"]);
        assert!(search.stdout.contains("Cut the budget") && !search.stderr.contains("panicked"), "{search:#?}");
        assert!(
            search.json()["diagnostics"].as_array().unwrap().iter().all(|it| it["instanceId"] == "home"),
            "{search:#?}"
        );
        fs::remove_dir_all(&home).unwrap();
        copy_tree(&sound, &home);
    }

    let source = workspace.hit("diagnosis")["source"].as_str().unwrap().to_owned();
    fs::write(home.join("index/meta.json"), "{").unwrap();
    let unread = workspace.run(&["get", &source, "--json"]).expect_code(1);
    assert!(format!("{unread:?}").contains("damaged") && !format!("{unread:?}").contains("no document"), "{unread:#?}");
    assert!(workspace.failing_refresh().to_string().contains("damaged"));
    workspace.json(&["import", "backup.jsonl", "obsidian/home", "--replace", "--yes"]);
    assert_eq!(workspace.stored(), stored);
}

#[test]
fn a_commit_point_that_is_altered_but_still_json_is_named() {
    let workspace = notes_and_mail();
    workspace.refresh();
    let path = format!("{HOME}/index/meta.json");
    let sound = workspace.read(&path);
    for name in ["\"max_doc\"", "\"ordinal\""] {
        workspace.write(&path, sound.replace(name, "\"other\""));
        let report = workspace.run(&["store", "verify", "--json"]).expect_code(1);
        assert!(report.stdout.contains("meta.json is altered"), "{name}: {report:#?}");
    }
}

#[test]
fn a_damaged_list_of_purged_documents_costs_no_store() {
    let workspace = notes_and_mail();
    workspace.refresh();
    workspace.json(&["export", "backup.jsonl"]);
    workspace.write(&format!("{HOME}/purged"), "not a list");
    workspace.write("home/New.md", "Plant the quince.");
    for command in [&["refresh"][..], &["store", "verify"], &["import", "backup.jsonl", "--replace", "--yes"]] {
        let output = workspace.run(&[command, &["--json"]].concat()).expect_code(1);
        assert!(output.stdout.contains("purge --readmit") && !output.stdout.contains("index reset"), "{output:#?}");
    }
    assert_eq!(workspace.titles("hedge"), ["Garden"]);
    workspace.json(&["purge", "obsidian/home", "--readmit"]);
    assert_eq!(workspace.refresh()["added"], 1);
}

#[test]
fn a_store_of_a_later_format_is_refused_untouched() {
    let workspace = notes_and_mail();
    workspace.refresh();
    workspace.json(&["export", "backup.jsonl"]);
    let meta = format!("{HOME}/index/meta.json");
    workspace.write(&meta, workspace.read(&meta).replace(r#"\"format\":2"#, r#"\"format\":3"#));
    let files = || {
        let files = files_below(&workspace.path(HOME)).into_iter().filter(|file| !file.ends_with("lock"));
        files.map(|file| (fs::read(&file).unwrap(), file)).collect::<std::collections::BTreeSet<_>>()
    };
    let before = files();
    for command in [
        "refresh --force",
        "search hedge",
        "store verify",
        "index rebuild",
        "index reset obsidian/home --yes",
        "purge obsidian/home --yes",
        "purge obsidian/home --readmit",
        "import backup.jsonl --replace --yes",
        "export -",
    ] {
        let output = workspace.run(&command.split(' ').collect::<Vec<_>>()).expect_code(1);
        assert!(output.stderr.contains("format 3, from a later release"), "{command}: {output:#?}");
    }
    assert_eq!(files(), before);
}
