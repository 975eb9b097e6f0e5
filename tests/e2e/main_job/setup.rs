//! `init`, and which config is read.

use std::fs;

use serde_json::{Value, json};

use super::{feed, message};
use crate::support::{Answer, Server, Workspace};

#[test]
fn init_recognises_its_arguments_and_writes_a_config_that_works() {
    let workspace = Workspace::empty();
    let server = Server::start(|_| Answer::new(200, feed(&["Roof grants"])));
    workspace.write("내 노트/.obsidian/app.json", "{}");
    workspace.write("내 노트/Roof.md", "tiles");
    workspace.write("Mail/Inbox", message("Roof quote", "tiles"));
    let printed = workspace.run(&["init", "내 노트", "Mail/Inbox", &server.url("/feed")]).expect_code(0).stdout;
    assert!(printed.contains("pii: mail-export"), "{printed}");
    workspace.edit_config(|config| config["minSync"] = json!(false));

    fs::create_dir(workspace.path("elsewhere")).unwrap();
    workspace.run_in("elsewhere", &["refresh"]).expect_code(0);
    assert_eq!(workspace.search("roof").len(), 3);
    assert_eq!(workspace.json(&["search", "roof", "--profile", "agent"])["results"].as_array().unwrap().len(), 2);

    let written = workspace.read("config.json");
    assert!(workspace.run(&["init", "Mail/Inbox"]).expect_code(2).stderr.contains("--force"));
    assert!(workspace.run(&["init", "--force", "no-such-thing"]).expect_code(2).stderr.contains("no-such-thing"));
    assert_eq!(workspace.read("config.json"), written);
}

#[test]
fn the_flag_outranks_the_variable_and_the_variable_the_home() {
    let mut workspace = Workspace::empty();
    for (file, id) in [
        ("flag.json", "flag"),
        ("variable.json", "variable"),
        ("config.json", "home"),
        (".autorag/config.json", "user"),
    ] {
        workspace.write(file, json!({"datasources": {"rss": {"instanceId": id}}}).to_string());
    }
    let chosen =
        |workspace: &Workspace, arguments: &[&str]| workspace.json(arguments)["datasources"][0]["instanceId"].take();
    workspace.set_env("AUTORAG_CONFIG", "variable.json");
    assert_eq!(chosen(&workspace, &["status", "--config", "flag.json"]), "flag");
    assert_eq!(chosen(&workspace, &["status"]), "variable");
    assert_eq!(chosen(workspace.unset_env("AUTORAG_CONFIG"), &["status"]), "home");
    assert_eq!(chosen(workspace.unset_env("AUTORAG_HOME"), &["status"]), "user");
    assert!(workspace.run(&["--config", "absent.json", "status"]).expect_code(2).stderr.contains("absent.json"));
}

#[test]
fn a_legacy_config_is_taken_home_on_request_with_its_paths_made_absolute() {
    let workspace = Workspace::empty();
    let legacy = json!({
        "minSync": false,
        "datasources": {"obsidian": {"connector": {"vaultPath": "vault"}}},
        "datasourceAccess": {"allowedTags": ["notes"], "allowedScopes": ["/obsidian/default/chunks/**"]},
    });
    workspace.write("project/autorag.config.json", legacy.to_string());
    workspace.write("project/vault/Roof.md", "tiles");
    workspace.json(&["init", "--from", "project/autorag.config.json", "--yes"]);
    workspace.refresh();
    assert_eq!(workspace.titles("tiles"), ["Roof"]);
    assert_eq!(workspace.read("project/autorag.config.json"), legacy.to_string());
    #[cfg(unix)]
    for (path, mode) in [("config.json", 0o600), ("project/.autorag/datasources/obsidian/default", 0o700)] {
        assert_eq!(std::os::unix::fs::MetadataExt::mode(&workspace.path(path).metadata().unwrap()) & 0o777, mode);
    }
}

#[test]
fn a_config_reads_the_same_however_an_editor_saves_it() {
    let workspace = Workspace::empty();
    let text = "{\n// 노트\n\"datasources\": {\"rss\": {\"instanceId\": \"소식\",},},\n}\n";
    let utf16 = |unit: fn(u16) -> [u8; 2]| format!("\u{FEFF}{text}").encode_utf16().flat_map(unit).collect();
    let with_bom = format!("\u{FEFF}{}", text.replace('\n', "\r\n")).into_bytes();
    for bytes in [text.into(), with_bom, utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
        workspace.write("config.json", bytes);
        assert_eq!(workspace.json(&["status"])["datasources"][0]["instanceId"], "소식");
    }
}

#[test]
fn the_schema_holds_each_connectors_settings() {
    let schema: Value = Workspace::empty().json(&["config", "schema"]);
    let mut schemas = boon::Schemas::new();
    let mut compiler = boon::Compiler::new();
    compiler.add_resource("urn:config", schema).unwrap();
    let root = compiler.compile("urn:config", &mut schemas).unwrap();
    let accepts = |entry: Value| schemas.validate(&json!({"datasources": {"obsidian": entry}}), root).is_ok();
    assert!(accepts(json!({"connector": {"vaultPath": "v", "exclude": ["a"]}, "schedule": "@daily"})));
    assert!(accepts(json!({"instances": {"work": {"connector": {"vaultPath": "v"}}}})) && accepts(json!(false)));
    assert!(!accepts(json!({"connector": {"vaultPath": "v", "exclude": "a"}})));
    assert!(!accepts(json!({"instances": {"work": {"connector": {"vaultPath": 7}}}})));
}
