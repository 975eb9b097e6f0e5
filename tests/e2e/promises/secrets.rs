//! Keys, credential files and backups never reach a caller.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::{Value, json};

use crate::support::{Agent, Workspace, whole};

/// Every made-up secret has this in it, so one `grep` finds any that is served.
const MARKER: &str = "Zq7Wombat4Kx";

/// Letters and digits that look generated. They are put together here, so that no scanner finds a secret in this file.
fn secret(length: usize) -> String {
    MARKER.chars().chain("R2dT8vLm5NcY3hJp9BsF6gXw".chars()).cycle().take(length).collect()
}

fn key(label: &str) -> String {
    format!("-----BEGIN {label}-----\n{0}\n{0}\n{1}==\n-----END {label}-----\n", secret(64), secret(14))
}

fn token() -> String {
    format!("ghp_{}", secret(36))
}

fn documents() -> Workspace {
    let workspace = Workspace::with(json!({"files": {"connector": {"paths": ["Documents"]}}}));
    workspace.write("Documents/Advice.txt", "Passwords\n\nUse a long password, and keep your recovery codes safe.");
    workspace
}

#[track_caller]
fn assert_not_served(workspace: &Workspace) {
    let found = Agent::start(workspace, &[]).call("grep", json!({"pattern": MARKER}));
    assert!(!found.to_string().contains(MARKER), "{found:#}");
    assert!(!json!(workspace.documents()).to_string().contains(MARKER));
    let backup = workspace.run(&["export", "-"]).expect_code(0).stdout;
    assert!(!backup.contains(MARKER), "{backup}");
}

fn secret_counts(receipt: &Value) -> Value {
    let counts = receipt["unreadFiles"].as_array().unwrap().iter().filter(|count| count["reason"] == "secret");
    counts.map(|count| json!([count["partial"], count["count"]])).collect()
}

#[test]
fn keys_and_credential_files_are_left_out_counted_and_named() {
    let (workspace, value) = (documents(), secret(40));
    let login = json!({"name": "Bank", "login": {"username": "mira", "password": value}});
    let files = [
        ("id_ed25519", key("OPENSSH PRIVATE KEY")),
        ("aws-key.pem", key("RSA PRIVATE KEY")),
        ("old laptop.txt", key("PGP PRIVATE KEY BLOCK")),
        ("prod.env", format!("DB={value}")),
        ("aws/credentials", format!("[default]\r\naws_secret_access_key = {value}\r\n")),
        (
            "Chrome Passwords.csv",
            format!("\u{FEFF}name,url,username,password,note\nBank,https://a.example,mira,{value},\n"),
        ),
        ("bitwarden_export.json", format!("{:#}", json!({"encrypted": false, "folders": [], "items": [login]}))),
        ("project-1a2b.json", json!({"type": "service_account", "private_key": key("PRIVATE KEY")}).to_string()),
        ("terraform.tfstate", json!({"version": 4, "outputs": {"db": {"value": value}}}).to_string()),
        ("github-recovery-codes.txt", format!("{MARKER}-1a2b3\n")),
        ("cluster.yaml", format!("clusters:\n- name: a\nusers:\n- user:\n    token: {value}\n")),
        ("Vault.kdbx", "\u{3}\0\0\0\0\0\0\0\0\u{1}\u{2}".to_owned()),
    ];
    files.iter().for_each(|(name, text)| workspace.write(&format!("Documents/{name}"), text));
    workspace.write("Documents/server.pem", key("CERTIFICATE").replace(MARKER, "PublicData12"));
    workspace.write("Documents/env.example", "DB_PASSWORD=hunter2");

    // The second refresh reads no file, and says the same.
    for _ in 0..2 {
        let output = workspace.run(&["refresh", "--json", "--verbose"]).expect_code(0);
        let receipt = whole(output.json()["datasources"][0].take());
        assert_eq!(receipt["skipped"], files.len(), "{receipt:#}");
        let left_out: Vec<&str> = output.stderr.lines().filter(|line| line.contains("left out")).collect();
        assert!(
            files.iter().all(|(name, _)| left_out.iter().any(|line| line.contains(&format!("{name}\"")))),
            "{left_out:#?}"
        );
        assert!(!output.stderr.contains(MARKER));
    }
    assert_eq!(workspace.all_titles(), ["Advice.txt", "env.example", "server.pem"]);
    assert_not_served(&workspace);

    workspace.write("Documents/Advice.txt", key("PRIVATE KEY"));
    workspace.write("Documents/old laptop.txt", "It was sold.");
    workspace.refresh();
    assert_eq!(workspace.all_titles(), ["env.example", "old laptop.txt", "server.pem"]);
}

#[test]
fn a_mail_loses_its_secrets_and_keeps_the_rest() {
    let workspace = Workspace::with(json!({"mail-export": {"connector": {"paths": ["mail"]}}}));
    let write = |name: &str, subject: &str, body: &str, attachments: &[(&str, &str)]| {
        let part = |(name, text): &(&str, &str)| {
            let disposition = if name.ends_with(".env") { "inline" } else { "attachment" };
            let (head, text) =
                (format!("Content-Disposition: {disposition}; filename={name}"), BASE64_STANDARD.encode(text));
            format!("--b\n{head}\nContent-Type: text/plain\nContent-Transfer-Encoding: base64\n\n{text}\n")
        };
        let parts: String = attachments.iter().map(part).collect();
        let head = format!("From: a@example.org\nSubject: {subject}\nContent-Type: multipart/mixed; boundary=b");
        workspace.write(&format!("mail/{name}.eml"), format!("{head}\n\n--b\n\n{body}\n{parts}--b--\n"));
    };
    let quoted = key("PRIVATE KEY").lines().map(|line| format!("> {line}\n")).collect::<String>();
    let (settings, runbook) = (format!("DB_PASSWORD={}", secret(20)), format!("Rotate {} in May.", token()));
    write("1", &format!("Use {}", token()), &format!("You wrote:\n{quoted}\nThe otter agrees."), &[]);
    write("2", "Settings", "For the heron.", &[("prod.env", &settings), ("runbook.txt", &runbook)]);
    assert_eq!(secret_counts(&whole(workspace.refresh())), json!([[false, 1], [true, 2]]));

    // The same bytes again are counted again, though the store has their blanked text.
    write("3", "Again", "For the stork.", &[("runbook.txt", &runbook)]);
    assert_eq!(secret_counts(&whole(workspace.refresh())), json!([[false, 1], [true, 3]]));
    assert_eq!(
        ["otter", "heron", "rotate", "label:file/secret"].map(|query| workspace.search(query).len()),
        [1, 1, 2, 3]
    );
    assert_not_served(&workspace);

    workspace.json(&["export", "backup.jsonl"]);
    workspace.json(&["index", "reset", "--yes"]);
    workspace.json(&["import", "backup.jsonl"]);
    assert_eq!(secret_counts(&whole(workspace.refresh())), json!([[false, 1], [true, 3]]));
}

#[test]
fn a_note_keeps_its_words_and_loses_its_keys_and_codes() {
    let workspace = Workspace::with(json!({"obsidian": {"connector": {"vaultPath": "vault"}}}));
    let codes: String = (1..9).map(|number| format!("- {MARKER}-a{number}b2c\n")).collect();
    workspace.write("vault/Recovery codes.md", format!("For the bank:\n\n{codes}"));
    workspace.write("vault/Deploy.md", format!("```json\n{}\n```\nAsk the otter.", json!({"key": key("PRIVATE KEY")})));
    assert_eq!(secret_counts(&whole(workspace.refresh())), json!([[true, 2]]));
    assert_eq!([workspace.titles("bank"), workspace.titles("otter")], [["Recovery codes"], ["Deploy"]]);
    assert_not_served(&workspace);
}

#[test]
fn our_own_backup_is_never_indexed_whatever_its_name_and_size() {
    let workspace = documents();
    workspace.edit_config(|config| config["datasources"]["files"]["limits"] = json!({"fileMb": 1}));
    workspace.refresh();
    workspace.json(&["export", "Documents/backup.jsonl"]);
    let backup = workspace.read("Documents/backup.jsonl");
    workspace.write("Documents/notes.txt", &backup);
    workspace.write("Documents/large.jsonl", backup.repeat((2 << 20) / backup.len()));
    assert_eq!(whole(workspace.refresh())["skipped"], 3);
    assert_eq!(workspace.all_titles(), ["Advice.txt"]);
}

#[test]
fn a_backup_that_holds_secrets_is_restored_without_them() {
    let workspace = documents();
    workspace.write("Documents/prod.txt", "Nothing yet.");
    workspace.refresh();
    let backup = workspace.run(&["export", "-"]).expect_code(0).stdout;
    // The replacements keep their lengths, as the files' offsets need.
    let backup = backup.replace("prod.txt", "prod.env").replace("Nothing yet.", MARKER);
    let backup = backup.replace("long password, and keep your recovery co", &token());
    let lines: Vec<&str> = backup.lines().filter(|line| !line.starts_with(r#"{"checksum""#)).collect();
    workspace.write("edited.jsonl", lines.join("\n"));
    workspace.json(&["index", "reset", "--yes"]);
    workspace.json(&["import", "edited.jsonl"]);
    assert!(workspace.hit("passwords")["content"].as_str().unwrap().contains("ghp_[redacted]"));
    assert_not_served(&workspace);
}
