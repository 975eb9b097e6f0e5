//! What `add` takes, what it writes, and what `remove` leaves.

use serde_json::json;

use super::*;
use crate::support::{Answer, Server, counts, files_below};

#[test]
fn a_second_vault_is_a_second_instance_and_the_first_keeps_its_name_data_and_comments() {
    let workspace = home();
    let written = r#"// mine\r
{\r
\t"datasources": {\r
\t\t"obsidian": { // the first\r
\t\t\t"instanceId": "own",\r
\t\t\t"connector": { "vaultPath": "Notes", /* not yet */ "exclude": ["Home"] },\r
\t\t},\r
\t},\r
\t"datasourceAccess": { "allowedTags": ["notes"], "allowedScopes": ["/obsidian/own"] }, // me\r
\t"profiles": { "agent": { "allowedTags": ["notes"], "allowedScopes": ["/obsidian/own/folders/Work"] } },\r
}\r
"#
    .replace("\\r", "\r")
    .replace("\\t", "\t");
    workspace.write("config.json", &written);
    workspace.refresh();
    assert_eq!(workspace.json(&["add", "Second Brain"])["added"][0]["instanceId"], "default");
    let receipts = workspace.json(&["refresh"])["datasources"].take();
    assert_eq!([counts(&receipts[0]), counts(&receipts[1])], [[0, 0, 0, 2], [2, 0, 0, 0]]);
    assert_eq!([seen(&workspace, ""), seen(&workspace, "agent")], ["Diary Idea List Plan", "Idea List Plan"]);
    let text = workspace.read("config.json");
    let places =
        ["// mine", "// the first", "/* not yet */", "Second Brain", "// me", "profiles"].map(|it| text.find(it));
    assert!(places.is_sorted() && places[0].is_some() && !text.replace("\r\n", "").contains('\n'), "{text}");
}

#[test]
fn each_kind_of_link_becomes_its_source() {
    for (argument, skill, settings) in [
        ("https://github.com/acme/app.js/issues/7", "github", json!({"repos": ["acme/app.js"]})),
        ("git@github.com:acme/app.git", "github", json!({"repos": ["acme/app"]})),
        ("github.com/acme", "github", json!({"repos": ["acme/*"]})),
        (
            "https://github.com/acme/app/releases.atom",
            "rss",
            json!({"feeds": [{"url": "https://github.com/acme/app/releases.atom"}]}),
        ),
        ("https://acme.slack.com/archives/C0123ABC/p17", "slack", json!({"channels": ["C0123ABC"]})),
        (
            "https://discord.com/channels/123456789012345678/22",
            "discord",
            json!({"guildId": "123456789012345678", "channels": ["22"]}),
        ),
        (
            "https://www.notion.so/acme/Plan-0123456789abcdef0123456789abcdef?pvs=4",
            "notion",
            json!({"extraPages": ["0123456789abcdef0123456789abcdef"]}),
        ),
        (
            "https://drive.google.com/drive/u/0/folders/1AbCdEfGhIjKlMnOpQrStUv",
            "gdrive",
            json!({"folderId": "https://drive.google.com/drive/u/0/folders/1AbCdEfGhIjKlMnOpQrStUv"}),
        ),
        ("dropbox", "gdrive", json!({"backend": "rclone", "remote": "dropbox:"})),
        ("my s3:bucket/docs", "gdrive", json!({"backend": "rclone", "remote": "my s3:bucket/docs"})),
        ("mira@icloud.com", "gmail", json!({"backend": "imap", "user": "mira@icloud.com", "passwordEnv": "SECRET"})),
    ] {
        let mut workspace = Workspace::empty();
        for name in ["SECRET", "SLACK_BOT_TOKEN", "DISCORD_BOT_TOKEN", "NOTION_TOKEN", "GDRIVE_ACCESS_TOKEN"] {
            workspace.set_env(name, "a-secret");
        }
        let more = if skill == "gmail" { &["--set", "passwordEnv=SECRET"][..] } else { &[] };
        // Without --no-check, it would contact the real service.
        workspace.json(&[&["add", "--no-check", argument], more].concat());
        assert_eq!(config(&workspace)["datasources"], json!({skill: {"connector": settings}}), "{argument}");
        refused(&workspace, &[&["add", "--no-check", argument], more].concat(), 2, "already added");
    }
}

#[test]
fn bad_input_says_which_and_changes_nothing() {
    let workspace = home();
    let slack = Server::start(|_| Answer::json(&json!({"ok": false, "error": "invalid_auth"})));
    let base = format!("baseUrl={}", slack.url("/api"));
    refused(&workspace, &["add", "slack", "--yes"], 2, "slack needs `token`");
    assert!(!workspace.path(".autorag").exists());
    workspace.json(&["add", "Notes"]);
    for (arguments, code, words) in [
        (&["add", "Nots/Work"][..], 2, "does not exist"),
        (&["add", "Second Brain", "./Notes/"], 2, "already added, as obsidian/default"),
        (&["add", "obsidian", "--set", "vaultPath=Notes"], 2, "already added, as obsidian/default"),
        (&["add", "obsidian", "--set", "vaultPath=Gone"], 2, "Gone does not exist"),
        (&["add", "obsidian"], 2, "needs `vaultPath`"),
        (&["add", "slak"], 2, "did you mean `slack`?"),
        (&["add", "Second Brain", "--name", "Default"], 2, "give another name"),
        (&["add", "Second Brain", "--set", "colour=red"], 2, "colour"),
        (&["add", "Second Brain", "--for", "agnt"], 2, "did you mean `agent`?"),
        (&["add", "Second Brain", "inbox.mbox", "--name", "both"], 2, "one by one"),
        (&["add", "slack", "--set", &base, "--set", "token=xoxb-refused"], 1, "Slack refused the token"),
        (&["remove", "obsidain"], 2, "did you mean `obsidian`?"),
    ] {
        refused(&workspace, arguments, code, words);
    }
    workspace.assert_nowhere("xoxb-refused");
    for mistake in [r#"{"datasources": {"#, r#"{"profiles": {"agent": {"deniedScope": []}}}"#] {
        workspace.write("config.json", mistake);
        refused(&workspace, &["add", "Second Brain"], 2, "error: ");
    }
}

#[test]
fn edits_at_the_same_time_lose_nothing() {
    let workspace = Workspace::empty();
    (0..8).for_each(|number| workspace.write(&format!("v{number}/Note{number}.md"), format!("roof {number}")));
    std::thread::scope(|scope| {
        for number in 0..8 {
            let workspace = &workspace;
            scope.spawn(move || workspace.json(&["add", "--no-check", &format!("v{number}")]));
        }
    });
    workspace.refresh();
    assert_eq!(seen(&workspace, "agent"), "Note0 Note1 Note2 Note3 Note4 Note5 Note6 Note7");
}

#[test]
fn a_removed_source_leaves_no_grant_and_no_secret_and_its_name_goes_to_no_other() {
    let workspace = home();
    workspace.json(&["add", "Notes"]);
    let before = config(&workspace);
    workspace.json(&["add", "slack", "--no-check", "--set", "token=xoxb-typed", "--for", "agent"]);
    let [secret] = &files_below(&workspace.path(".autorag/credentials"))[..] else { panic!() };
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&secret.metadata().unwrap()) & 0o777, 0o600);
    assert!(!workspace.read("config.json").contains("xoxb"));
    workspace.json(&["remove", "slack"]);
    assert!(config(&workspace) == before && !secret.exists());

    workspace.refresh();
    workspace.json(&["remove", "obsidian"]);
    assert_eq!(workspace.json(&["add", "Second Brain"])["added"][0]["instanceId"], "second-brain");
    workspace.refresh();
    assert_eq!(seen(&workspace, ""), "Idea List");
    assert_eq!(workspace.json(&["remove", "obsidian/second-brain", "--purge"])["purged"], 2);
    assert_eq!(workspace.json(&["purge", "obsidian", "--dry-run"])["datasources"][0]["instanceId"], "default");
}

#[test]
fn a_source_inside_another_opens_nothing_when_it_comes_or_goes() {
    let workspace = home();
    workspace.json(&["add", "Notes"]);
    workspace.json(&["access", "grant", "/obsidian/**", "--for", "team"]);
    workspace.json(&["access", "deny", "Notes/Private", "--for", "team"]);
    workspace.json(&["add", "Notes/Private"]);
    workspace.refresh();
    assert_eq!(["", "agent", "team"].map(|profile| seen(&workspace, profile)), ["Diary Plan", "Plan", "Plan"]);
    workspace.json(&["remove", "obsidian/private"]);
    workspace.refresh();
    assert_eq!(["", "agent"].map(|profile| seen(&workspace, profile)), ["Plan", "Plan"]);
    workspace.json(&["add", "Notes/Private"]);
    assert_eq!(["", "agent"].map(|profile| seen(&workspace, profile)), ["Diary Plan", "Plan"]);
}

#[test]
fn without_an_argument_it_lists_what_is_in_the_usual_places() {
    let workspace = home();
    let vaults = json!({"vaults": {"a": {"path": workspace.path("Notes")}, "b": {"path": workspace.path("Gone")}}});
    workspace.write("Library/Application Support/obsidian/obsidian.json", vaults.to_string());
    workspace.write(".thunderbird/x.default/prefs.js", "");
    workspace.write(".thunderbird/x.default/Mail/Local Folders/Inbox", MAIL);
    workspace.write("Library/Mail/V10/MailData/Envelope Index", "");
    for (file, text) in [
        ("Documents/a.txt", "roof"),
        ("Downloads/old.mbox", MAIL),
        ("Downloads/one.eml", MAIL),
        ("Downloads/a.txt", "a"),
    ] {
        workspace.write(file, text);
    }
    let found = || {
        let found = workspace.json(&["add"])["found"].take();
        let home = workspace.path("").to_string_lossy().into_owned();
        Vec::from_iter(found.as_array().unwrap().iter().map(|it| it["path"].as_str().unwrap().replace(&home, "")))
    };
    assert_eq!(found(), ["Notes", ".thunderbird/x.default", "Library/Mail/V10", "Documents", "Downloads/old.mbox"]);
    assert!(!workspace.path("config.json").exists());
    workspace.json(&["add", "Notes", ".thunderbird/x.default"]);
    assert_eq!(found(), ["Library/Mail/V10", "Documents", "Downloads/old.mbox"]);
}

#[test]
fn without_a_config_each_command_says_how_to_start() {
    let workspace = Workspace::empty();
    for command in ["search roof", "refresh", "status", "health", "access show", "token list", "config check", "get 1"]
    {
        let output = workspace.run(&command.split(' ').collect::<Vec<_>>());
        assert!(output.stderr.contains("Start with `autorag-host add`"), "{command}: {output:?}");
    }
}

#[test]
fn the_check_fails_for_a_source_that_has_not_synced_well_for_too_long() {
    let workspace = home();
    refused(&workspace, &["status", "--check"], 1, "no datasource");
    workspace.json(&["add", "Notes"]);
    refused(&workspace, &["status", "--check"], 1, "obsidian/default");
    workspace.refresh();
    let age = |hours: i64| {
        const FILE: &str = ".autorag/datasources/obsidian/default/status.json";
        let mut status: Value = serde_json::from_str(&workspace.read(FILE)).unwrap();
        let then = autorag_model::time::Timestamp::now().plus(-hours * 3_600_000);
        ["beganAt", "endedAt", "succeededAt"].into_iter().for_each(|key| status[key] = json!(then));
        workspace.write(FILE, status.to_string());
    };
    let schedule =
        |cron: &str| workspace.edit_config(|config| config["datasources"]["obsidian"]["schedule"] = cron.into());
    for (hours, cron, flags, code) in [
        (23, "@hourly", "", 0),
        (25, "@hourly", "", 1),
        (100, "@weekly", "", 0),
        (400, "@weekly", "", 1),
        (3, "@hourly", "--max-age=2h", 1),
    ] {
        age(hours);
        schedule(cron);
        let output = workspace.run(&format!("status --check --json {flags}").split_whitespace().collect::<Vec<_>>());
        assert_eq!(
            (output.code, &output.json()["datasources"][0]["stale"]),
            (code, &json!(code == 1)),
            "{hours} {cron}"
        );
    }
}

#[test]
fn a_source_that_returns_with_its_documents_still_has_its_denials() {
    let workspace = home();
    workspace.write("Vault/.obsidian/app.json", "{}");
    workspace.write("Vault/hr/Pay.md", "salary");
    workspace.json(&["add", "Vault", "--name", "work"]);
    workspace.json(&["access", "deny", "/obsidian/work/folders/hr/**", "--for", "agent"]);
    workspace.refresh();
    workspace.json(&["remove", "obsidian/work"]);
    workspace.json(&["add", "Vault", "--name", "work", "--for", "agent"]);
    assert_eq!(workspace.titles("salary"), ["Pay"]);
    assert_eq!(workspace.json(&["search", "salary", "--profile", "agent"])["total"], 0);
    workspace.json(&["remove", "obsidian/work", "--purge"]);
    assert!(!config(&workspace).to_string().contains("/obsidian/work"));
}
